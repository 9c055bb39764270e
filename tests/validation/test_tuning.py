import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyplsgroup as pls

from ..helpers import ROUTES, classes, close, latent, planted, same_model

SPLITTER = KFold(4, shuffle=True, random_state=0)
GROUPS = np.arange(24) // 4
NAMES = {
    "keepX": "x_penalty__keep",
    "keepY": "y_penalty__keep",
    "alpha.x": "x_penalty__alpha",
    "subgroup.x": "x_penalty__subgroup",
}
KEEP = {"x_penalty__keep": [1, 3, 5]}
CASES = {
    "both sides": (pls.PLSR(x_penalty=pls.Lasso(), y_penalty=pls.Lasso()), KEEP | {"y_penalty__keep": [2, 9]}),
    "sparse group": (pls.PLSR(x_penalty=pls.SparseGroupLasso()), KEEP | {"x_penalty__alpha": [0.1, 0.9]}),
    "subgroup": (
        pls.PLSR(x_penalty=pls.SubgroupLasso(2, 0.2), x_subgroups=np.arange(24) // 2),
        {"x_penalty__subgroup": [0.1, 0.7]},
    ),
    "max": (pls.PLSDA(x_penalty=pls.Lasso()), KEEP),
    "centroid": (pls.PLSDA(x_penalty=pls.GroupLasso(), distance="centroid"), KEEP),
    "mahalanobis": (pls.PLSDA(x_penalty=pls.Lasso(), distance="mahalanobis"), KEEP),
    "canonical": (pls.PLSW2A(x_penalty=pls.Lasso()), KEEP),
    "svd": (pls.PLSC(x_penalty=pls.GroupLasso()), KEEP),
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", CASES)
def test_every_score_in_the_table_is_that_of_plain_refits(name, route):
    estimator, grid = CASES[name]
    estimator = clone(estimator).set_params(x_groups=GROUPS, route=route)
    X, y = classes(signal=0.6) if isinstance(estimator, pls.PLSDA) else latent()
    result = pls.tune(estimator, X, y, grid=grid, folds=SPLITTER)
    tuned = [option for option in NAMES if option in result.table]
    for row in result.table.to_dict("records"):
        h = row["component"]
        params = {NAMES[option]: [*result.best[option][: h - 1], row[option]] for option in tuned}
        plain = pls.cross_validate(clone(estimator).set_params(n_components=h, **params), X, y, folds=SPLITTER)
        assert row[result.measure] == pytest.approx(plain.table.loc[h, result.measure], abs=1e-9)
    sign = 1 if result.measure == "balanced_error" else -1
    for _, rows in result.table.groupby("component"):
        assert (sign * rows[result.measure][rows["chosen"]]).item() == pytest.approx(
            (sign * rows[result.measure]).min()
        )
    same_model(
        result.model, clone(estimator).set_params(**{NAMES[option]: result.best[option] for option in tuned}).fit(X, y)
    )


def test_ridge_and_ncomp():
    X, Y = latent(40)
    data = {"X": X, "Y": Y}
    result = pls.tune("Y ~ X, method=CCA, ncomp=1, ridge.x=tune(0.001, 1), ridge.y=0.1", data, folds=SPLITTER)
    plain = [
        pls.cross_validate(pls.RCCA(1, x_ridge=ridge, y_ridge=0.1), X, Y, folds=SPLITTER).score for ridge in (1, 0.001)
    ]
    close(result.table["correlation"], plain)
    assert result.best["ridge.x"] == result.model.x_ridge == 1
    curve = pls.cross_validate("Y ~ X, ncomp=8", data).table["r2"]
    assert pls.fit("Y ~ X, ncomp=tune(1:8)", data).n_components == curve.idxmax() > 1


def test_ties_go_to_the_simpler_model():
    X, y = classes(k=2)
    X[:, 0] += 50 * (y == "a")
    result = pls.tune("y ~ X, method=sPLS-DA, ncomp=tune(1:3), keepX=tune(3, 1, 2)", {"X": X, "y": y})
    assert set(result.table["balanced_error"]) == {0} and result.best == {"ncomp": 1, "keepX": [1]}
    assert "optimistic" in result.summary()


def test_the_one_standard_error_rule():
    X, Y = latent()
    best, simple = (
        pls.tune("y ~ X, method=sPLS, ncomp=1, keepX=tune(1:24)", {"X": X, "y": Y[:, 1]}, rule=rule)
        for rule in ("best", "1se")
    )
    table = best.table.set_index("keepX")
    top = table.loc[best.best["keepX"][0]]
    assert simple.best["keepX"] == [table.index[table["rmse"] <= top["rmse"] + top["se"]].min()] < best.best["keepX"]


@pytest.mark.parametrize("settings", [{"folds": "loo"}, {"repeats": 1}, {"repeats": 3}])
def test_planted_groups_are_found(settings):
    result = pls.tune("y ~ X | blocks(10), method=gPLS, ncomp=1, keepX=tune(1:8)", planted(), rule="1se", **settings)
    assert {2, 5} <= set(result.model.selected(by="group")["group"].astype(int)) and result.best["keepX"][0] <= 3


def test_one_seed_gives_one_result_for_any_thread_count():
    X, y = classes(signal=0.5)
    formula = "y ~ X, method=sPLS-DA, keepX=tune(1:9)"
    a, b = (pls.tune(formula, {"X": X, "y": y}, repeats=3, seed=4, threads=threads).table for threads in (1, 3))
    assert a.equals(b)


@pytest.mark.parametrize("as_pipeline", [False, True])
def test_validating_a_tuned_model_is_nested(as_pipeline):
    X, Y = latent()
    estimator, grid = pls.PLSR(x_penalty=pls.Lasso()), KEEP | {"n_components": [1, 2, 3]}
    estimator = make_pipeline(StandardScaler(), estimator) if as_pipeline else estimator
    expected = np.empty(Y.shape)
    for train, test in SPLITTER.split(X):
        expected[test] = pls.tune(estimator, X[train], Y[train], grid=grid, folds=4).model.predict(X[test])
    result = pls.cross_validate(pls.tune(estimator, X, Y, grid=grid, folds=4).model, X, Y, folds=SPLITTER)
    assert result.nested and len(result.choices) == 4
    close(result.predictions().filter(like="predicted"), expected)


def test_on_noise_the_tuner_is_optimistic_and_nested_error_is_at_chance():
    formula, nested, optimistic, p_values = "y ~ X, method=sPLS-DA, keepX=tune(1, 5, 20, 100)", [], [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        data = {"X": rng.normal(size=(60, 2000)), "y": rng.permutation(60) % 2}
        result = pls.cross_validate(formula, data)
        assert result.nested and "The baseline is not beaten" in result.summary()
        nested.append(result.score)
        optimistic.append(pls.tune(formula, data).optimistic_score)
        p_values.append(pls.permutation_test("y ~ X, method=sPLS-DA, keepX=20", data, n=39).p_value)
    assert np.mean(optimistic) < np.mean(nested) == pytest.approx(0.5, abs=0.06)
    assert np.median(p_values) > 0.2 and min(p_values) > 0.025


def test_folds_that_do_not_fit_in_memory_are_rebuilt(monkeypatch):
    X, y = classes(signal=0.6)
    kept = pls.tune(pls.PLSDA(3, x_penalty=pls.Lasso()), X, y, grid=KEEP).table
    monkeypatch.setattr("pyplsgroup.runtime.memory.fits", lambda size, share=1: share > 0.5)
    assert pls.tune(pls.PLSDA(3, x_penalty=pls.Lasso()), X, y, grid=KEEP).table.equals(kept)
