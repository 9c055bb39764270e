"""Gradient PLS against the answers that theory gives."""

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.stats import zscore
from sklearn.utils.estimator_checks import check_estimator

import pyplsgroup as pls

from ..helpers import ROUTES, classes, close, latent

X, Y = (zscore(block, ddof=1) for block in latent(200, 10, 6))


def loss(P, D, Q, alpha, beta):
    terms = X @ P @ D - Y @ Q, X @ P @ P.T - X, Y @ Q @ Q.T - Y
    return np.dot([1, alpha, beta], [np.sum(term**2) for term in terms]) / 2


def nudged(basis, rng, size):
    q, r = np.linalg.qr(basis + size * rng.normal(size=basis.shape))
    return q * np.sign(r.diagonal())


def test_pls_svd_maximises_the_trace_and_is_the_start():
    start, rng = pls.PLSC(3).fit(X, Y), np.random.default_rng(0)
    P, Q = start.x_weights_, start.y_weights_
    best = np.trace((X @ P).T @ Y @ Q)
    close(best, np.linalg.svd(X.T @ Y)[1][:3].sum())
    assert all(
        np.trace((X @ nudged(P, rng, size)).T @ Y @ nudged(Q, rng, size)) < best for size in np.geomspace(1e-3, 10, 200)
    )
    D = np.linalg.lstsq(X @ P, Y @ Q)[0]
    close(pls.GradientPLS(3, x_recon=0.3).fit(X, Y).loss_curve_[0], loss(P, D, Q, 0.3, 1))


def test_without_x_reconstruction_it_is_reduced_rank_regression():
    fitted = X @ np.linalg.lstsq(X, Y)[0]
    top = np.linalg.svd(fitted, full_matrices=False)[2][:2]
    close(pls.GradientPLS(2, x_recon=0, tol=1e-8).fit(X, Y).predict(X), fitted @ top.T @ top, 1e-5)


def test_large_weights_give_principal_components():
    model = pls.GradientPLS(2, x_recon=1e6, y_recon=1e6).fit(X, Y)
    for block, basis in ((X, model.x_weights_), (Y, model.y_weights_)):
        assert subspace_angles(basis, np.linalg.svd(block)[2][:2].T).max() < 1e-4


@pytest.mark.parametrize(("count", "diagonal"), [(3, False), (3, True), (8, False)])
def test_the_fit_is_an_orthonormal_minimum_of_the_stated_loss(count, diagonal):
    model, rng = (
        pls.GradientPLS(count, x_recon=0.2, y_recon=0.7, diagonal=diagonal).fit(X, Y),
        np.random.default_rng(0),
    )
    P, D, Q = model.x_weights_, model.core_, model.y_weights_
    assert D.shape == (count, min(count, 6)) and np.all(np.diff(model.loss_curve_) <= 0)
    assert np.array_equal(D, D * np.eye(*D.shape)) == diagonal
    close(P.T @ P, np.eye(count), 1e-10)
    close(Q.T @ Q, np.eye(len(Q.T)), 1e-10)
    close(model.predict(X), X @ P @ D @ Q.T)
    close(model.loss_curve_[-1], least := loss(P, D, Q, 0.2, 0.7))
    assert all(loss(nudged(P, rng, 1e-2), D, nudged(Q, rng, 1e-2), 0.2, 0.7) > least for _ in range(50))


def test_routes_and_streams_agree():
    stream = pls.GradientPLS(3, tol=1e-8).fit((X[k::4], Y[k::4]) for k in range(4))
    for route in ROUTES:
        close(pls.GradientPLS(3, tol=1e-8, route=route).fit(X, Y).predict(X), stream.predict(X), 1e-6)


def test_warnings_and_refusals():
    with pytest.warns(pls.PLSWarning, match="did not converge in 2 iterations"):
        pls.GradientPLS(max_iter=2).fit(X, Y)
    with pytest.raises(pls.PLSError, match="Y has rank 1"):
        pls.GradientPLS(diagonal=True).fit(X, Y[:, 0])


def test_a_constant_column_gets_no_weight():
    model = pls.GradientPLS(3).fit(np.c_[X, np.full(200, 0.1)], Y[:, 0])
    assert not model.x_weights_[-1].any()


def test_tuning_and_validation():
    data = dict(zip("Xy", classes(signal=1), strict=True))
    result = pls.tune(
        "y ~ X, method=gradPLS-DA, ncomp=tune(1:2), recon.x=tune(0.001, 1), recon.y=tune(1, 2)", data, folds=3
    )
    assert len(result.table) == 8 and result.best["ncomp"] == 2
    assert pls.cross_validate("y ~ X, method=gradPLS-DA", data, folds=3, **result.best).score == pytest.approx(
        result.optimistic_score
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("discriminant", [False, True])
def test_scikit_learn_checks(discriminant):
    check_estimator(pls.GradientPLS(discriminant=discriminant))


@pytest.mark.parametrize("rounding", [-1e-15, 0, 1e-15])
def test_the_first_of_equal_weights_is_positive(rounding):
    X = np.random.default_rng(0).normal(size=(30, 4))
    y = X[:, 0] + X[:, 1]
    for seed in range(5):
        rows = np.random.default_rng(seed).permutation(30)
        model = pls.GradientPLS(1).fit(X[rows], np.c_[y, -y * (3 + rounding)][rows])
        assert model.y_weights_[0, 0] > 0 > model.y_weights_[1, 0]
