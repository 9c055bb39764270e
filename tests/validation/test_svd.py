"""PLS-SVD: aligned bootstraps, shares of covariance, correlations with the scores, and restricted permutations."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes

import pyplsgroup as pls
from benchmarks import simulated
from pyplsgroup.model.model import model_of
from pyplsgroup.model.summary import component_table
from pyplsgroup.validation.bootstrap import Resampler
from pyplsgroup.validation.units import Units

from ..helpers import close

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
SVD = "Y ~ X, method=PLS-SVD, ncomp=2"


def rng():
    return np.random.default_rng(0)


def decomposed(X, Y):
    X, Y = ((block - block.mean(0)) / block.std(0, ddof=1) for block in (X, Y))
    return X, Y, np.linalg.svd(X.T @ Y / (len(X) - 1), full_matrices=False)


@pytest.mark.parametrize("route", ["auto", "moments"])
def test_procrustes_ratios_and_correlations_are_those_of_a_plain_loop(route):
    data = simulated.two_factors(rng(), n=40, p=30, real=5)
    result, fit = pls.bootstrap(SVD, data, n=20, align="procrustes", route=route), pls.fit(SVD, data)
    every = pls.fit("Y ~ X, method=PLS-SVD", data, ncomp=data["Y"].shape[1])
    other = pls.bootstrap("Y ~ X, method=PLS-SVD, ncomp=1", data, n=20, align="procrustes", route=route)
    close(other.ratios(), result.ratios()[:, :1])
    resampler, saliences, correlations = Resampler(Units(np.arange(40), np.zeros(40, int), None, ""), 0), [], []
    for k in range(20):
        rows = np.repeat(np.arange(40), resampler.counts(k))
        X, Y, (u, s, vt) = decomposed(data["X"][rows], data["Y"][rows])
        saliences.append((u * s @ orthogonal_procrustes(vt.T, every.y_weights_)[0])[:, :2])
        correlations.append(np.corrcoef(Y.T, (X @ saliences[-1]).T)[:-2, -2:])
    X, Y, (_, s, _) = decomposed(data["X"], data["Y"])
    close(result.ratios(), fit.x_weights_ * s[:2] / np.std(saliences, axis=0, ddof=1))
    close(result.x_weights["estimate"], fit.x_weights_.ravel())
    close(result.y_correlations["estimate"], np.corrcoef(Y.T, (X @ fit.x_weights_).T)[:-2, -2:].ravel())
    close(result.y_correlations["lower"], np.quantile(correlations, 0.025, axis=0).ravel())


def test_rotation_is_suggested_for_close_components_and_finds_more():
    data = simulated.two_factors(rng(), p=400, real=100)
    plain, rotated = (pls.bootstrap(SVD, data, n=60, align=align) for align in ("signs", "procrustes"))
    assert 'align="procrustes"' in plain.summary() and "align=" not in rotated.summary()
    assert np.mean(np.abs(rotated.ratios()[:200]) > 3) > 1.3 * np.mean(np.abs(plain.ratios()[:200]) > 3)
    assert "align=" not in pls.bootstrap(SVD, simulated.factor(rng(), n=200, p=20), n=30).summary()


@pytest.mark.parametrize("formula", ["Y ~ X", "Y ~ X, method=sPLS, mode=svd, keepX=3"])
def test_only_plain_pls_svd_is_rotated(formula):
    with pytest.raises(pls.PLSError, match="PLS-SVD with no penalty"):
        pls.bootstrap(formula, simulated.factor(rng()), align="procrustes")


def test_ratios_follow_the_columns_of_x_and_not_the_blocks():
    data = simulated.factor(rng(), p=4)
    X = pd.DataFrame(data["X"], columns=list("zyxw"))
    result = pls.bootstrap(pls.BlockPLSR(1, blocks=list("baba")), X, data["y"], n=5)
    close(result.ratios()[:, 0], result.x_weights["ratio"].droplevel("component")[X.columns])


@pytest.mark.parametrize(("p", "q"), [(6, 4), (90, 70)])
def test_shares_of_covariance_are_of_all_the_singular_values_and_are_saved(p, q, tmp_path):
    X, Y = rng().normal(size=(20, p)), rng().normal(size=(20, q + 1))[:, 1:]
    squares = decomposed(X, Y)[2].S ** 2
    pls.PLSC(2).fit(X, Y).save(tmp_path / "m.npz")
    close(component_table(model_of(pls.load(tmp_path / "m.npz")))["covariance share"], squares[:2] / squares.sum())


@pytest.mark.parametrize("design", [{"by": "lab"}, {"study": "lab"}])
@pytest.mark.parametrize("p", [2, 30])
def test_singular_values_are_permuted_within_a_design(design, p):
    data = {"X": rng().normal(size=(6, p)), "Y": rng().normal(size=(6, 3)) ** 3, "lab": np.repeat([1, 2], 3)}
    result = pls.permutation_test(SVD, data, n=19, folds="none", **design)
    X, Y = data["X"], data["Y"]
    if "study" in design:
        first, second = decomposed(X[:3], Y[:3]), decomposed(X[3:], Y[3:])
        X, Y = np.vstack([first[0], second[0]]), np.vstack([first[1], second[1]])
    orders = [[*first, *second] for first in permutations(range(3)) for second in permutations(range(3, 6))]
    if "by" in design:  # subjects of one size also exchange whole sets
        orders += [order[3:] + order[:3] for order in orders]
    possible = np.array([decomposed(X, Y[order])[2].S[0] for order in orders])
    assert np.abs(result.null[:, None] / result.score - possible / possible[0]).min(axis=1).max() < 1e-9
    assert np.ptp(result.null) > 0 and "lab" in result.shuffled


def test_a_spec_aligns(tmp_path):
    spec = "{model: 'Weight + Waist + Pulse ~ ., method=PLS-SVD', data: {dataset: linnerud}, bootstrap: %s}"
    (tmp_path / "a.yaml").write_text(spec % "{n: 10, align: procrustes}")
    assert pls.run(tmp_path / "a.yaml").metrics["bootstrap"]["align"] == "procrustes"
