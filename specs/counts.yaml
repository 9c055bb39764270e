# A chain of steps: simulated microbiome counts lose their rare taxa, and become log-ratios. Taxa 1 to 5 differ.
model: diet ~ ., method=sPLS-DA, ncomp=1, keepX=5, transform.x=c(present(0.5), clr(1))
data: {dataset: simulated.counts}
validate: {folds: 5}
