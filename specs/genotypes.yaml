# Genes as groups of variants, on simulated genotypes with missing calls.
# For your own cohort, give G: chr*.bed, a sample sheet, and gene: genes.bed.
data:
  G: {dataset: simulated.genotypes}
model: height ~ G | gene, method=gPLS, ncomp=1, keepX=tune(1:6), adjust=age + sex + PC1:PC3, missing=mean
validate: {folds: 5}
tuning: {rule: 1se}
