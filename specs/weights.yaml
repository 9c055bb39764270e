# Weights: the 212 malignant tumours count for as much as the 357 benign ones.
model: target ~ ., method=PLS-DA, ncomp=2, weights=balanced
data: {dataset: breast_cancer}
validate: {folds: 5}
