"""R's results on real data, where a folder of them is at hand."""

import json

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from tests.helpers import REFERENCE, close, fashion_mnist, needs_reference, reference_tables

from .cases import Case
from .checking import check

pytestmark = needs_reference


def load(path):
    about = json.loads(path.read_text())
    X, Y = (pd.read_csv(REFERENCE / "data" / about[side], index_col=0) for side in "xy")
    if column := about.get("y_column"):
        Y = Y[[column]] if Y[column].dtype.kind in "if" else Y[column]
    steps, perf = tuple(about["expected"]), about.get("perf", {})
    case = Case(
        about["id"],
        about["package"],
        about["function"],
        about["args"] or {},
        X.to_numpy(),
        Y.to_numpy(),
        steps,
        perf,
        about["hold_out_every_5th"],
    )
    return case, about["expected"]


KINDS = ("combined", "survival", "binomial", "factor", "pca")
STUDIES = [path for kind in KINDS for path in sorted(REFERENCE.glob(f"studies/{kind}-*.json"))]


@pytest.mark.parametrize("path", sorted(REFERENCE.glob("cases/*.json")), ids=lambda path: path.stem)
def test_reference_case(path):
    check(*load(path))


@pytest.mark.parametrize("path", STUDIES, ids=lambda path: path.stem)
def test_designs_outcomes_and_factors_give_the_weights_of_r(path):
    case = json.loads(path.read_text())
    data, expected = reference_tables(case["data"]), np.array(case["expected"]["x_weights"])
    model = pls.fit(case["formula"], data)
    signs = np.sign(np.sum(model.x_weights_ * expected, axis=0))
    close(model.x_weights_ * signs, expected, 1e-8)
    if isinstance(model, pls.PCA):
        close(model.transform(data) * signs, np.array(case["expected"]["scores"]), 1e-8)


def test_fashion_mnist_stacked_four_times_gives_the_classes_of_r():
    images, labels, test = fashion_mnist()
    model = pls.fit("Y ~ X, method=PLS-DA, ncomp=20", {"X": [images] * 4, "Y": [labels] * 4})
    assert "240,000 samples, 784 features" in model.summary()
    assert np.array_equal(model.predict(test), np.loadtxt(REFERENCE / "fashion_mnist_classes.txt"))
