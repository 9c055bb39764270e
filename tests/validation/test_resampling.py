"""Stability, permutation tests and the bootstrap."""

import numpy as np
import pytest

import pyplsgroup as pls

from ..helpers import classes, close, latent, planted

FORMULA = "y ~ X | blocks(10), method=gPLS, ncomp=1, keepX=2"


def test_stability_finds_planted_groups():
    result = pls.stability(FORMULA, planted(), n=40)
    frequency = result.groups["frequency"]
    assert list(frequency.index[frequency > 0.9]) == ["2", "5"] and frequency.sum() == pytest.approx(2)
    close(result.features["frequency"], np.repeat(frequency, 10))
    assert "2 groups selected in at least 80%" in result.summary()


def test_stability_of_both_sides_and_of_a_tuned_model():
    X, Y = latent()
    result = pls.stability("Y ~ X, method=sPLS, keepX=tune(4, 4), keepY=c(2, 3)", {"X": X, "Y": Y}, n=10)
    close(result.features.filter(like="comp").sum(), [4, 4])
    close(result.y_features.filter(like="comp").sum(), [2, 3])
    with pytest.raises(pls.PLSError, match="needs a sparse or group method"):
        pls.stability(pls.PLSR(), X, Y)


def test_a_real_effect_beats_every_permutation():
    result = pls.permutation_test(FORMULA, planted(), n=19)
    assert result.p_value == 1 / 20 and result.score == pytest.approx(pls.cross_validate(FORMULA, planted()).score)
    assert len(set(result.null)) == 19


def test_permutations_respect_subjects():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(12), 5)
    X, y = rng.normal(size=(12, 30))[subject] + rng.normal(size=(60, 30)) / 10, subject % 2
    assert pls.permutation_test(pls.PLSDA(), X, y, n=39).p_value == 1 / 40  # it recognises the subjects
    assert pls.permutation_test(pls.PLSDA(), X, y, n=39, by=subject).p_value > 0.1


def test_pls_svd_is_tested_per_component():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(100, 1))
    X, Y = shared + rng.normal(size=(100, 6)), shared + rng.normal(size=(100, 4))
    table = pls.permutation_test(pls.PLSC(3), X, Y, n=49).components
    close(table["singular_value"], np.linalg.svd(np.corrcoef(X.T, Y.T)[:6, 6:])[1][:3])
    assert table["p_value"][1] == 1 / 50 and table["p_value"][1:].min() > 0.1


def test_bootstrap_errors_of_a_full_model_are_those_of_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    table = pls.bootstrap(pls.PLSR(3), X, X @ [1, -2, 0] + rng.normal(size=400), n=300).coefficients
    close(table["se"], np.full(3, 400**-0.5), 0.2)
    close(table["upper"] - table["lower"], 2 * 1.96 * table["se"], 0.15)
    assert np.all((table["lower"] < [1, -2, 0]) & (table["upper"] > [1, -2, 0]))


def test_bootstrap_signs_are_aligned():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(200, 1))  # two weights of equal size: which is the larger sets each fit's sign
    X, Y = shared * [1, -1] + rng.normal(size=(200, 2)), shared + rng.normal(size=(200, 2))
    table = pls.bootstrap(pls.PLSC(1), X, Y, n=50).x_weights
    assert table["ratio"].abs().min() > 8 and table["ratio"].prod() < 0


@pytest.mark.parametrize(
    ("function", "part"), [(pls.stability, "features"), (pls.bootstrap, "x_weights"), (pls.permutation_test, "null")]
)
def test_one_seed_gives_one_result_for_any_thread_count(function, part):
    a, b, other = (
        getattr(function(pls.PLSDA(x_penalty=pls.Lasso(5), threads=threads), *classes(), n=9, seed=seed), part)
        for threads, seed in [(1, 1), (3, 1), (3, 2)]
    )
    assert np.array_equal(a, b, equal_nan=True) and not np.array_equal(a, other, equal_nan=True)
