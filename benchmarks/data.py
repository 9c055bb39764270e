"""The benchmarks' data. Large files are made once, in PYPLSGROUP_BENCHMARK_DATA or a temporary folder."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from pyplsgroup.io.opening import open_table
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


def wide_table(turned, features):
    """A CSV file of 138 samples, in rows or in columns."""
    path = FOLDER / f"wide-{features}-{'columns' if turned else 'rows'}.csv"
    if not path.exists():
        values = np.random.default_rng(0).random((138, features)).round(5)
        frame = pd.DataFrame(values).add_prefix("s", axis=0).add_prefix("cg", axis=1)
        with replacing(path) as scratch:
            (frame.T if turned else frame).to_csv(scratch, chunksize=2000)
    return path


def from_mixomics(name, *parts):
    """Parts of a data set that comes with mixOmics, as matrices."""
    bridge.version("mixOmics")
    read = bridge.evaluate(
        "function(name, parts) lapply(get(utils::data(list = name, package = 'mixOmics'))[parts],"
        " function(part) data.matrix(as.data.frame(part)))"
    )
    return list(bridge.from_r(read(bridge.to_r(name), bridge.to_r(list(parts)))).values())
