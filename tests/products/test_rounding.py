"""Data whose sizes differ so much that rounding could end a fit, or be fitted."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyplsgroup as pls

from .. import oracle
from ..helpers import BY_MODE, ROUTES, close, latent


def signal(n=600, p=30):
    X = np.random.default_rng(0).normal(size=(n, p))
    return X, 2 * X[:, :1] - X[:, 1:2]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("row", [0, 7])
@pytest.mark.parametrize(("value", "in_y"), [(9999999, False), (-1e9, False), (9999999, True)])
def test_one_wild_row_does_not_end_the_fit(route, row, value, in_y):
    X, y = signal()
    X[row] = value
    y[row] = value if in_y else y[row]
    model = pls.PLSR(4, route=route).fit(X, y)
    ordinary = np.arange(600) != row
    close(model.predict(X)[ordinary], oracle.fit(X, y, 4).fitted[ordinary], 1e-3)


@pytest.mark.parametrize("penalty", [None, pls.Lasso(10)])
@pytest.mark.parametrize("size", [1e6, 1e8])
def test_a_common_factor_does_not_end_the_fit(penalty, size):
    X, y = signal()
    X += size * np.random.default_rng(1).normal(size=(600, 1))
    model = pls.PLSR(6, x_penalty=penalty).fit(X, y)
    x = None if penalty is None else {"kind": "lasso", "keep": 10}
    assert model.score(X, y) > 0.9 * (1 - np.var(oracle.fit(X, y, 6, x=x).fitted - y) / np.var(y)) > 0.7
    assert pls.cross_validate(model, X, y).metrics["r2"] > 0.7


@pytest.mark.parametrize("route", ROUTES)
def test_the_rank_still_ends_it(route):
    X, Y = latent(60, 4)
    X = X @ np.random.default_rng(0).normal(size=(4, 24))
    with pytest.warns(pls.PLSWarning, match="only 4 components"):
        model = pls.PLSR(10, route=route).fit(X, Y)
    close(model.predict(X), LinearRegression().fit(X, Y).predict(X))


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("mode", BY_MODE)
@pytest.mark.parametrize(("dtype", "level"), [("f8", 0.3), ("f8", -7e20), ("f4", 0.3)])
def test_a_column_that_is_constant_but_for_rounding_has_weight_zero(route, mode, dtype, level):
    X, Y = (block.astype(dtype) for block in latent(q=4))
    level = np.array(level, dtype)
    X[:, 5], Y[:, 2] = (np.where(column > 0, level, np.nextafter(level, 1)) for column in (Y[:, 0], X[:, 0]))
    model = BY_MODE[mode](3, route=route).fit(X, Y)
    assert not model.x_weights_[5].any() and not model.coef_[:, 5].any() and not model.y_weights_[2].any()
    close(np.delete(model.x_weights_, 5, 0), BY_MODE[mode](3).fit(np.delete(X, 5, 1), np.delete(Y, 2, 1)).x_weights_)
    assert "X has 1 constant column" in model.summary()


def test_a_small_but_real_spread_is_kept():
    X, y = signal(100, 3)
    X[:, 0] += 1e12
    assert pls.PLSR(3).fit(X, y).score(X, y) > 0.999


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_a_pipeline_treats_gaps_as_its_last_step_does(missing):
    X, y = signal(60, 5)
    X[30, 2] = y[11] = np.nan
    alone = pls.cross_validate(pls.PLSR(missing=missing), X, y)
    piped = pls.cross_validate(make_pipeline(StandardScaler(), pls.PLSR(missing=missing)), X, y)
    close(piped.predictions()["predicted"], alone.predictions()["predicted"])


@pytest.mark.parametrize("missing", ["mean", "drop"])
def test_score_leaves_out_missing_responses(missing):
    X, y = signal(60, 5)
    y[3], weights = np.nan, np.arange(60.0)
    model, kept = pls.PLSR(1, missing=missing).fit(X, y), np.arange(60) != 3
    assert model.score(X, y, weights) == model.score(X[kept], y[kept], weights[kept])
    with pytest.raises(pls.PLSError, match="row 4"):
        pls.PLSR(1).fit(X[kept], y[kept]).score(X, y)
    labels = np.where(X[:, 0] > 0, "a", "b").astype(object)
    labels[3] = None
    model = pls.PLSDA(missing=missing).fit(X, labels)
    assert model.score(X, labels) == model.score(X[kept], labels[kept])


@pytest.mark.parametrize("mode", ["regression", "canonical", "svd"])
@pytest.mark.parametrize(("p", "q"), [(140, 130), (130, 140)])
@pytest.mark.parametrize("decay", [1.0, 0.3])
def test_a_large_m_keeps_its_digits_as_it_shrinks(mode, p, q, decay):
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(200, 14)) * decay ** np.arange(14)
    X, Y = (scores @ rng.normal(size=(14, k)) + 1e-8 * rng.normal(size=(200, k)) for k in (p, q))
    model, expected = BY_MODE[mode](8, route="passes").fit(X, Y), oracle.fit(X, Y, 8, mode)
    close(model.x_weights_, expected.u, 1e-7 if decay < 1 else 1e-11)
    close(model.predict(X), expected.fitted, 1e-9)


def test_smooth_spectra_keep_their_digits_against_many_responses():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(((np.linspace(0, 1, 200) - rng.uniform(size=(25, 1))) / 0.08) ** 2))
    amounts = rng.uniform(size=(300, 25))
    X = amounts @ peaks + 1e-6 * rng.normal(size=(300, 200))
    Y = amounts @ rng.normal(size=(25, 130)) + 0.01 * rng.normal(size=(300, 130))
    close(pls.PLSR(40, route="passes").fit(X, Y).predict(X), oracle.fit(X, Y, 40).fitted, 5e-9)


@pytest.mark.parametrize("unit", [1e-70, 1e-20, 1e20, 1e70])
def test_a_large_m_bears_any_units(unit):
    X, Y = latent(200, 140, 130)
    model = pls.PLSR(5, scale=False, route="passes")
    expected = model.fit(X, Y).x_weights_
    close(model.fit(X * unit, Y * unit).x_weights_, expected)
