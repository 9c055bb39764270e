# Several blocks (DIABLO): simulated genes in groups of five, miRNAs and proteins, each with its own selection.
model: subtype ~ (gene* | blocks(5)) + mir* + protein*, method=block.gPLS-DA, ncomp=2, design=0.1, distance=centroid,
  keepX=list(gene*=1, mir*=tune(1, 2, 10), protein*=c(1, 2))
data: {dataset: simulated.omics}
test: {fraction: 0.2}
validate: {folds: 5}
