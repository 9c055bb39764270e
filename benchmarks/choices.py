"""Error rates of choosing among models and of `fdr`: python -m benchmarks.choices [chains] [fdr] [--share 0.1]

`chains` runs the verdict of `grid` with a nested choice among 12 chains, under each feature alone. `fdr` counts the
false discoveries among 300 features, of which the first 10 are real or none is. The level is 10%.
"""

import argparse
import sys
import warnings
import zlib

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import pyplsgroup as pls

from . import grid

CHAINS = "tune(none, snv, median), tune(none, detrend, savgol(5, 2), savgol(7, 2, deriv=1))"
ROWS, WIDTH, REAL, LEVEL = 60, 300, 10, 0.1
SIZES = [5, 5, *[2, 3, 5, 10, 38] * 5]  # of the groups. The real features are the first two.
MODELS = {
    "one component": "X, method=sPLS{}, ncomp=1, keepX=15",
    "three components": "X, method=sPLS{}, ncomp=3, keepX=15",
    "tuned": "X, method=sPLS{}, ncomp=1, keepX=tune(5, 15, 50)",
    "adjusted": "X, method=sPLS{}, ncomp=2, keepX=15, adjust=age",
    "groups of unequal size": "X | groups, method=gPLS{}, ncomp=2, keepX=3",
    "groups of a lasso": "X | groups, method=sPLS{}, ncomp=1, keepX=15",
    "two blocks": "A + B, method=block.sPLS{}, ncomp=2, keepX=10, design=0",
    "two linked blocks": "A + B, method=block.sPLS{}, ncomp=2, keepX=10, design=1",
}


def chains(name, response, k):
    """On noise: whether the nested winner beats the baseline, and whether the intervals of the rest hold 0."""
    study = grid.Cell((name,), response).study(np.random.default_rng([zlib.crc32(name.encode()), k]), 0)
    settings = {key: value for key, value in study.settings.items() if key != "transform.x"}
    formula = f"{study.formula}, transform.x=c({CHAINS}, {study.settings.get('transform.x', 'none')})"
    others = pls.tune(formula, study.data, **settings).alternatives.query("not chosen")
    beats = pls.cross_validate(formula, study.data, **settings).beats_baseline
    return {"verdict": beats, "told apart": np.mean(others["lower"] * others["upper"] > 0)}


def discoveries(name, response, structure, effect, k):
    """With a `structure`, a third of the features, real ones among them, share a factor that the response lacks."""
    rng = np.random.default_rng([zlib.crc32(f"{name} {response} {structure}".encode()), k])
    own = np.tile([-1.0, 1.0], ROWS // 2) if response == "classes" else rng.normal(size=ROWS)
    X = rng.normal(size=(ROWS, WIDTH)) + effect * np.outer(own, np.arange(WIDTH) < REAL)
    X += structure * np.outer(rng.normal(size=ROWS), rng.random(WIDTH) < 1 / 3)
    age = rng.normal(size=ROWS) + own * (response == "classes") / 2
    if name == "adjusted":
        X, own = X + np.outer(age, rng.normal(size=WIDTH)), own + age * (response == "numbers")
    data = {
        "X": X,
        "A": X[:, ::2],
        "B": X[:, 1::2],
        "y": own,
        "age": age,
        "groups": np.repeat(range(len(SIZES)), SIZES),
    }
    formula = "y ~ " + MODELS[name].format("-DA" * (response == "classes"))
    result = pls.stability(formula, data, n=30, fdr=LEVEL, shuffles=20, seed=k, threads=1)
    if "groups" in name:
        found, real = result.groups["q_value"].to_numpy() <= LEVEL, np.arange(len(SIZES)) < 2
    else:
        places = np.r_[0:WIDTH:2, 1:WIDTH:2] if "blocks" in name else np.arange(WIDTH)
        found, real = result.features["q_value"].to_numpy() <= LEVEL, places < REAL
    false = np.sum(found & ~(real & bool(effect))) / max(found.sum(), 1)
    return {"fdr": false, "power": found[real].mean() if effect else np.nan}


def rates(trial, cell, studies):
    """The mean of each outcome, and the standard error of the first. A refusal gives none."""
    with warnings.catch_warnings(action="ignore", category=pls.PLSWarning):
        try:
            found = pd.DataFrame([trial(*cell, k) for k in range(studies)]).astype(float)
        except pls.PLSError as error:
            return {"refused": str(error)[:40]}
    return found.mean().to_dict() | {"se": found.iloc[:, 0].sem()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=["chains", "fdr"])
    parser.add_argument("--share", type=float, default=1.0)
    given, responses, failed = parser.parse_args(), ("classes", "numbers"), False
    parts = {
        "chains": (chains, [(name, response) for name in grid.FEATURES for response in responses], 60, 0.05),
        "fdr": (
            discoveries,
            [
                (name, response, structure, effect)
                for name in MODELS
                for response in responses
                for structure in (0, 2)
                for effect in (0, 0.8)
            ],
            40,
            LEVEL,
        ),
    }
    for trial, cells, studies, level in map(parts.get, given.words):
        found = Parallel(-1)(delayed(rates)(trial, cell, max(2, round(studies * given.share))) for cell in cells)
        table = pd.DataFrame(found, pd.MultiIndex.from_tuples(cells))
        print(table.round(3).to_string(na_rep=""), end="\n\n")
        failed |= bool((table.iloc[:, 0] > level + 3 * table["se"]).any())
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
