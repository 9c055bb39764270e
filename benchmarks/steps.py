"""What steps and designs add to PLS-DA on a 240,000 × 784 float64 memory map: python -m benchmarks.steps [PART…]"""

from functools import partial

import numpy as np
import pandas as pd

import pyplsgroup as pls

from . import data
from .harness import main, race

FORMULA = "label ~ X, method=PLS-DA, ncomp=20"
ROW_WISE = ["log1p", "sqrt", "snv", "tss", "logcpm", "clr(1)", "savgol(11, 2)", "c(savgol(11, 2, deriv=1), snv)"]


def samples(labels):
    """A sample sheet, whose other columns are unrelated to the images."""
    rng, rows = np.random.default_rng(0), len(labels)
    columns = {
        "label": labels,
        "age": rng.uniform(20, 80, rows),
        "sex": rng.integers(2, size=rows),
        "lab": rng.integers(6, size=rows),
        "count": rng.integers(1, 5, rows),
    }
    return pd.DataFrame(columns)


def fit(formula):
    X, labels = data.tall("float64")
    return partial(pls.fit, formula, {"X": X, "samples": samples(labels)}), lambda model: model.route_


def against_plain(title, options):
    contestants = {f"`{option}`": partial(fit, f"{FORMULA}, {option}") for option in options}
    race(title, {"plain": partial(fit, FORMULA), **contestants}, "Route")


def row_wise():
    against_plain("Steps that change each row alone", [f"transform.x={step}" for step in ROW_WISE])


def designs():
    against_plain("Designs", ["adjust=c(age, factor(sex))", "study=lab", "weights=count", "weights=balanced"])


def learnt():
    options = ["transform.x=msc", "transform.x=pqn", "transform.x=variable(300)", "missing=mean", "missing=median"]
    against_plain("Steps that learn from the rows first", options)


if __name__ == "__main__":
    main(row_wise, designs, learnt)
