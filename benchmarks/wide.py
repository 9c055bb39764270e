"""Far more columns than rows: python -m benchmarks.wide [PART…]"""

from functools import partial

import numpy as np
import pandas as pd

import pyplsgroup as pls
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.io.opening import read_table
from pyplsgroup.r import bridge

from . import data
from .harness import main, race


def _blocks(n, p, q):
    """Three latent variables, each behind 500 columns of X and a third of Y, up to 500."""
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(n, 3)) * [2, 1.5, 1]
    blocks = rng.normal(size=(n, p)), rng.normal(size=(n, q))
    for block in blocks:
        size = min(500, block.shape[1] // 3)
        block[:, : 3 * size] += np.repeat(latent, size, axis=1) * rng.normal(size=3 * size)
    return blocks


def _selection(weights):
    return ", ".join(map(str, np.count_nonzero(weights, axis=0)))


def our_groups(p=50_000):
    X, Y = _blocks(200, p, 10)
    model = pls.PLSR(3, x_groups=np.arange(p) // 50, x_penalty=pls.SparseGroupLasso(10, 0.5))
    return lambda: model.fit(X, Y), lambda _: _selection(model.x_weights_)


def sgpls_groups():
    bridge.version("sgPLS")
    X, Y = map(bridge.to_r, _blocks(200, 50_000, 10))
    options = {"ncomp": 3, "keepX": [10] * 3, "alpha.x": [0.5] * 3, "ind.block.x": np.arange(50, 50_000, 50)}
    work = partial(bridge.call, "sgPLS", "sgPLS", X, Y, **options)
    return work, lambda fit: _selection(bridge.from_r(fit)["loadings"]["X"])


def groups():
    contestants = {"pyplsgroup": our_groups, "sgPLS": sgpls_groups}
    contestants["pyplsgroup, ten times the columns"] = partial(our_groups, 500_000)
    race("sgPLS on 200 × 50,000, with 10 responses", contestants, "Columns selected")


def our_two_blocks():
    X, Y = _blocks(23, 242_714, 15_846)
    model = pls.PLSR(3, x_penalty=pls.Lasso(100), y_penalty=pls.Lasso(50))
    return lambda: model.fit(X, Y), lambda _: f"{_selection(model.x_weights_)}; {_selection(model.y_weights_)}"


def two_blocks():
    race("sPLS on 23 × 242,714 against 23 × 15,846", {"pyplsgroup": our_two_blocks}, "Columns selected")


def our_reading(turned, features):
    path, options = data.wide_table(turned, features), ReadOptions(samples_in="columns" if turned else "rows")
    return lambda: read_table(path, options).block(), lambda block: "{:,} × {:,}".format(*block.shape)


def pandas_reading(turned, features):
    path = data.wide_table(turned, features)
    return partial(pd.read_csv, path, index_col=0), lambda frame: "{:,} × {:,}".format(*frame.shape)


def _race_reading(turned, features):
    readers = {"pyplsgroup": our_reading, "pandas.read_csv": pandas_reading}
    contestants = {name: partial(reader, turned, features) for name, reader in readers.items()}
    title = f"Reading a CSV file of {features:,} features, with 138 samples in {'columns' if turned else 'rows'}"
    race(title, contestants, "Shape")


def reading():
    for turned in (False, True):
        _race_reading(turned, 300_000)


def lines():
    _race_reading(True, 60_000)


if __name__ == "__main__":
    main(groups, two_blocks, reading, lines)
