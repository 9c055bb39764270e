# Handwritten digits that come with scikit-learn: sparse PLS-DA, with no download.
model: Y ~ X | groups, method=sPLS-DA, ncomp=20, keepX=20
data:
  X: {dataset: digits.data}
  Y: {dataset: digits.target}
  groups: {dataset: digits.groups}   # the eight rows of pixels
test: {fraction: 0.25}
validate: {folds: 5}
