# EMNIST digits: 240,000 training and 40,000 test images. Needs NIST's four IDX files beside this spec.
# They are in gzip.zip, at https://www.nist.gov/itl/products-and-services/emnist-dataset
model: Y ~ X, method=PLS-DA, ncomp=20
data:
  X: emnist-digits-train-images-idx3-ubyte.gz
  Y: emnist-digits-train-labels-idx1-ubyte.gz
test:
  X: emnist-digits-test-images-idx3-ubyte.gz
  Y: emnist-digits-test-labels-idx1-ubyte.gz
