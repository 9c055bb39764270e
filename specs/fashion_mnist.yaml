# Fashion-MNIST, where Debian's package dataset-fashion-mnist puts it: 60,000 training images.
model: Y ~ X, method=PLS-DA, ncomp=20
data:
  X: /usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz
  Y: /usr/share/datasets/fashion-mnist/train-labels-idx1-ubyte.gz
test:
  X: /usr/share/datasets/fashion-mnist/t10k-images-idx3-ubyte.gz
  Y: /usr/share/datasets/fashion-mnist/t10k-labels-idx1-ubyte.gz
