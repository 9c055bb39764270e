"""Resamples that are solved side by side give what they give one by one, which naming a route asks for."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.model.pooled import Pool

from ..helpers import classes, cli, close, latent, run_text

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")

GROUPS = np.arange(24) // 4
MODELS = {
    "PLS": lambda **more: pls.PLSR(3, **more),
    "unscaled": lambda **more: pls.PLSR(3, scale=False, **more),
    "both sparse": lambda **more: pls.PLSR(2, x_penalty=pls.Lasso(3), y_penalty=pls.Lasso(4), **more),
    "groups": lambda **more: pls.PLSR(2, x_groups=GROUPS, x_penalty=pls.SparseGroupLasso(2, 0.5), **more),
    "canonical": lambda **more: pls.PLSW2A(2, x_penalty=pls.Lasso(8), **more),
    "svd": lambda **more: pls.PLSC(3, scale="pareto", **more),
    "sparse svd": lambda **more: pls.PLSC(2, x_penalty=pls.Lasso(6), **more),
}


@pytest.fixture
def served(monkeypatch):
    """For each batch that was asked of a pool, whether the pool served it."""
    answers, batch = [], Pool.batch

    def watched(*arguments):
        found = batch(*arguments)
        answers.append(found is not None)
        return found

    monkeypatch.setattr(Pool, "batch", watched)
    return answers


def both_ways(served, analysis, make, *data, **settings):
    alone = analysis(make(route="passes"), *data, **settings)
    assert not served
    together = analysis(make(), *data, **settings)
    assert served
    return together, alone


def same_table(first, second):
    pd.testing.assert_frame_equal(first, second, rtol=1e-8, atol=1e-10)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("scheme", [{"folds": 7, "repeats": 2}, {"folds": "loo"}])
def test_cross_validation(served, name, scheme):
    together, alone = both_ways(served, pls.cross_validate, MODELS[name], *latent(), **scheme)
    assert all(served)
    same_table(together.table, alone.table)
    same_table(together.predictions(), alone.predictions())


@pytest.mark.parametrize("distance", ["max", "centroid", "mahalanobis"])
def test_tuning_classes(served, distance):
    def make(**more):
        return pls.PLSDA(3, x_penalty=pls.Lasso(), distance=distance, **more)

    grid = {"x_penalty__keep": [1, 3, 10, 24]}
    together, alone = both_ways(served, pls.tune, make, *classes(signal=0.7), grid=grid, folds=7, repeats=3)
    same_table(together.table, alone.table)


@pytest.mark.parametrize("name", MODELS)
def test_permutations(served, name):
    together, alone = both_ways(served, pls.permutation_test, MODELS[name], *latent(), n=12, repeats=2)
    close(together.null, alone.null)


def test_permutations_of_classes_by_subject(served):
    X, y = classes()
    subjects = np.arange(60) % 30
    together, alone = both_ways(served, pls.permutation_test, pls.PLSDA, X, y, n=25, by=subjects)
    close(together.null, alone.null)


@pytest.mark.parametrize("name", MODELS)
def test_the_bootstrap(served, name):
    together, alone = both_ways(served, pls.bootstrap, MODELS[name], *latent(), n=30)
    same_table(together.x_weights.drop(columns="ratio"), alone.x_weights.drop(columns="ratio"))


def test_stability(served):
    together, alone = both_ways(served, pls.stability, MODELS["groups"], *latent(), n=30)
    same_table(together.features, alone.features)


def test_weights_and_a_transform(served):
    X, Y = latent()
    data = {"X": np.exp(X / 9), "Y": Y, "S": pd.DataFrame({"w": np.linspace(0.2, 3, 60)})}

    def make(route="auto"):
        return f"Y ~ X, ncomp=3, weights=w, transform.x=log, route={route}"

    together, alone = both_ways(served, pls.cross_validate, make, data, folds=6)
    same_table(together.predictions(), alone.predictions())
    served.clear()
    together, alone = both_ways(served, pls.permutation_test, make, data, n=9)
    close(together.null, alone.null)


@pytest.mark.parametrize("row", [0, 17])
@pytest.mark.parametrize("size", [1e6, 1e12])
def test_a_wild_cell_costs_the_other_folds_no_digits(served, row, size):
    X, Y = latent()
    X[row, :3] = size
    X[:, 4] = np.where(np.arange(60) == row, 5, 0.1)  # constant when that row is held out
    together, alone = both_ways(served, pls.cross_validate, MODELS["PLS"], X, Y, folds="loo")
    assert all(served)
    same_table(together.predictions(), alone.predictions())


def test_a_large_offset_costs_no_digits(served):
    X, Y = latent()
    X = np.round(X * 64)
    far, near = (pls.cross_validate(MODELS["PLS"](), X + offset, Y).predictions() for offset in (2.0**40, 0))
    assert served == [True, True]
    same_table(far, near)


def test_a_fold_far_from_most_rows_loses_no_digits(served):
    X, Y = latent()
    X[:45, 0] += 1e8
    folds = [(np.arange(45, 60), np.arange(45)), (np.arange(45), np.arange(45, 60))]
    together, alone = both_ways(served, pls.cross_validate, MODELS["PLS"], X, Y, folds=folds)
    same_table(together.predictions(), alone.predictions())


def test_a_fold_that_runs_out_of_components_leaves_the_others_theirs(served):
    X, Y = latent(p=3)
    X[1:, 2] = X[1:, 0] - X[1:, 1]
    together, alone = both_ways(served, pls.cross_validate, MODELS["PLS"], X, Y, folds=6)
    assert together.notes == alone.notes
    assert "In 1 of 6 training folds" in together.notes[0]
    same_table(together.table, alone.table)


def test_threads_change_no_bit():
    X, Y = latent(p=3000)
    one, four = (pls.cross_validate(pls.PLSR(3, threads=t), X, Y, repeats=8).predictions() for t in (1, 4))
    pd.testing.assert_frame_equal(one, four, check_exact=True)


def test_a_missing_cell_is_named():
    X, Y = latent()
    X[41, 4] = np.nan
    with pytest.raises(pls.PLSError, match="row 42, column 5"):
        pls.cross_validate(pls.PLSR(2), X, Y)


@pytest.mark.parametrize("p", [24, 400])
def test_singular_values_alone(served, p):
    X, Y = latent(p=p)
    together, alone = both_ways(served, pls.permutation_test, MODELS["svd"], X, Y, n=40, folds="none")
    close(together.null, alone.null)
    same_table(together.components, alone.components)
    same_table(together.components, pls.permutation_test(MODELS["svd"](), X, Y, n=40).components)
    x, y = ((block - block.mean(axis=0)) / np.sqrt(block.std(axis=0, ddof=1)) for block in (X, Y))
    assert together.score == pytest.approx(np.linalg.norm(x.T @ y / 59, 2))
    assert together.p_value == together.components["p_value"].iloc[0] == 1 / 41


def test_singular_values_alone_from_a_spec(files):
    data = 'X = read("genes.csv")\nS = read("samples.csv")\n'
    text = data + "fat + protein ~ X, method=sPLS, mode=svd, keepX=tune(2:4)\npermutation(n=19, folds=none)"
    assert "first singular value" in run_text(files, text, out=files / "out").permutation.summary()
    cli("check spec.pls")
    with pytest.raises(pls.PLSError, match="only PLS-SVD"):
        run_text(files, data + "fat ~ X\npermutation(folds=none)")
