"""What a design adds to resampling, and how costs grow: python -m benchmarks.designs [PART…]

`chunk.rows` makes every fold an ordinary fit, which must give the same answer.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

import pyplsgroup as pls

from . import blocks
from .harness import main, race
from .resampling import simulated

ONE_BY_ONE = ", chunk.rows=100000"
OPTIONS = ["adjust=age + bmi", "study=lab", "multilevel=person", "weights=balanced", "transform.x=variable(50)"]


def _metabolites():
    """The shape of the sacurine study."""
    X, Y = simulated(183, 109, 3)
    rows = np.arange(len(X))
    sheet = {"gender": np.where(Y[:, 0] > np.sort(Y[:, 0])[99], "F", "M"), "age": Y[:, 1], "bmi": Y[:, 2]}
    return {"X": X, "samples": pd.DataFrame(sheet | {"lab": rows % 3, "person": rows // 3})}


def _permuting(formula, make_data):
    warnings.simplefilter("ignore", pls.PLSWarning)
    return partial(pls.permutation_test, formula, make_data(), folds=5), lambda result: f"{result.null.mean():.6f}"


def permutations():
    formula = "gender ~ X, method=sPLS-DA, ncomp=2, keepX=20"
    contestants = {"plain": partial(_permuting, formula, _metabolites)}
    for option in [*OPTIONS, ", ".join(OPTIONS[:2] + OPTIONS[3:])]:
        contestants[f"`{option}`"] = partial(_permuting, f"{formula}, {option}", _metabolites)
        contestants[f"`{option}`, one by one"] = partial(_permuting, f"{formula}, {option}{ONE_BY_ONE}", _metabolites)
    race("199 permutations × 5 folds of sPLS-DA, 183 × 109", contestants, "Mean null error")


def diablo():
    formula = "y ~ mrna + mirna + protein, method=DIABLO, ncomp=2, keepX=10"
    ways = {"side by side": formula, "one by one": formula + ONE_BY_ONE}
    contestants = {name: partial(_permuting, text, blocks.tcga) for name, text in ways.items()}
    race("199 permutations × 5 folds of DIABLO on TCGA", contestants, "Mean null error")


def _fitting(formula, data):
    return partial(pls.fit, formula, data), lambda model: f"{model.n_features_in_:,}"


def _with_levels(count):
    X, Y = simulated(20_000, 100)
    return _fitting("y ~ X, adjust=factor(plate)", {"X": X, "y": Y[:, 0], "plate": np.arange(len(X)) % count})


def _with_blocks(count):
    rng, y = np.random.default_rng(0), np.arange(60) % 3
    data = {f"b{k}": rng.normal(size=(60, 20)) + rng.normal(size=(3, 20))[y] for k in range(count)}
    return _fitting(f"y ~ {' + '.join(data)}, method=DIABLO, keepX=5", data | {"y": y})


def _with_gaps(width):
    X, Y = simulated(100, width)
    X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    return _fitting("y ~ X, missing=knn", {"X": X, "y": Y[:, 0]})


def growth():
    jobs = {
        "Levels of a covariate, 20,000 × 100": (_with_levels, 20, 200, 2000),
        "Blocks of 60 × 20": (_with_blocks, 3, 30, 300),
        "Columns, with 100 rows and `missing=knn`": (_with_gaps, 500, 5000),
    }
    for title, (job, *sizes) in jobs.items():
        race(title, {f"{size:,}": partial(job, size) for size in sizes}, "Columns")


if __name__ == "__main__":
    main(permutations, diablo, growth)
