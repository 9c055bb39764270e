"""The benchmarks' data. Large files are made once, in PYPLSGROUP_BENCHMARK_DATA or a temporary folder."""

import os
import tempfile
from pathlib import Path

import numpy as np

from pyplsgroup.data.readers import open_table
from pyplsgroup.r import bridge
from pyplsgroup.runtime.files import replacing

FOLDER = Path(os.environ.get("PYPLSGROUP_BENCHMARK_DATA", Path(tempfile.gettempdir(), "pyplsgroup-benchmarks")))
FASHION = Path("/usr/share/datasets/fashion-mnist")  # Debian's dataset-fashion-mnist


def mapped(name, make):
    """A read-only memory map of the array that `make` returns."""
    path = FOLDER / f"{name}.npy"
    if not path.exists():
        with replacing(path) as scratch:
            np.save(scratch, make())
    return np.load(path, mmap_mode="r")


def fashion(part="train"):
    """The images and labels of "train" or "t10k"."""
    X, y = (open_table(FASHION / f"{part}-{kind}-ubyte.gz", "X").block()[:] for kind in ("images-idx3", "labels-idx1"))
    return X, y[:, 0]


def tall(dtype, copies=4):
    """Fashion-MNIST's training set, stacked. Four copies have the shape of EMNIST's digits."""
    X, y = fashion()
    return mapped(f"fashion-{copies}-{dtype}", lambda: np.tile(X, (copies, 1)).astype(dtype)), np.tile(y, copies)


def from_mixomics(name):
    """One of the data sets that come with mixOmics, as an R list."""
    bridge.version("mixOmics")
    return bridge.evaluate("function(name) get(utils::data(list = name, package = 'mixOmics'))")(bridge.to_r(name))
