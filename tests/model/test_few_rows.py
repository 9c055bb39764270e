"""A few rows of an array are predicted as they are in a table."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import classes, close, latent

X, Y = latent()
X = np.exp(X / 9)
MODELS = [
    pls.PLSR(3),
    pls.PLSR(2, x_transform=["savgol(5, 2)", "snv"]),
    pls.PLSR(2, x_transform=["variable(9)", "log"], x_penalty=pls.Lasso(3), missing="knn"),
    pls.PLSC(2),
]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", [float, np.float32])
def test_numbers(model, kind):
    rows = np.asfortranarray(X[:3], kind)
    before = rows.copy()
    close(model.fit(X, Y).predict(rows), model.predict(pd.DataFrame(rows)))
    assert np.array_equal(rows, before)


def test_a_transformed_response():
    model = pls.PLSR(2, y_transform="log").fit(X, np.exp(Y[:, 0] / 9))
    close(model.predict(X[:1]), model.predict(pd.DataFrame(X))[:1])


@pytest.mark.parametrize("distance", ["max", "centroid", "mahalanobis"])
def test_classes(distance):
    x, y = classes()
    model = pls.PLSDA(2, distance=distance).fit(x, y)
    assert np.array_equal(model.predict(x[:9]), model.predict(pd.DataFrame(x[:9])))
    close(model.decision_function(x[:9]), model.decision_function(pd.DataFrame(x[:9])))


@pytest.mark.parametrize(("value", "message"), [(np.nan, "missing value"), (np.inf, "infinite"), (0, "log needs")])
def test_a_bad_cell_is_placed(value, message):
    rows = X[:2].copy()
    rows[1, 4] = value
    with pytest.raises(pls.PLSError, match=f"{message}.*row 2, column 5|row 2, column 5.*{message}"):
        pls.PLSR(2, x_transform="log").fit(X, Y).predict(rows)
