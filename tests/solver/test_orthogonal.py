"""OPLS."""

import json

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..helpers import REFERENCE, ROUTES, classes, close, latent, needs_reference, run_text

X, Y = latent(q=2)
NEW = latent(seed=1)[0]
PENALTIES = [
    {},
    {"x_penalty": pls.Lasso(7), "y_penalty": pls.Lasso(1)},
    {"x_penalty": pls.SparseGroupLasso(2, 0.5), "x_groups": np.arange(24) // 4},
    {"x_penalty": pls.GroupLasso(2), "x_groups": {"a": range(8), "b": range(5, 14), "c": range(12, 24)}},
]
FRAME = pd.DataFrame(X)


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("params", PENALTIES)
def test_it_turns_a_regression_and_changes_no_prediction(params, route):
    turned, plain = pls.PLSR(ortho=3, route=route, **params).fit(FRAME, Y), pls.PLSR(5, **params).fit(FRAME, Y)
    for count in (None, 3):
        close(turned.predict(NEW, count), plain.predict(NEW, count))
    close(turned.coef_, plain.coef_)
    scores = turned.transform(X)
    assert np.abs(np.corrcoef(scores.T, Y.T)[2:5, 5:]).max() < 1e-12
    close(np.corrcoef(scores.T), np.eye(5))
    close(turned.x_weights_.T @ turned.x_weights_, np.eye(5))
    close(turned.explained_variance().sum(), plain.explained_variance().sum())
    assert np.array_equal(turned.x_weights_.any(axis=1), plain.x_weights_.any(axis=1))


def test_scores_and_loadings_come_from_taking_the_orthogonal_weights_out_first():
    model, span = pls.PLSR(ortho=2).fit(X, Y), pls.PLSR(4).fit(X, Y).x_weights_
    rest, y = ((block - block.mean(axis=0)) / block.std(axis=0, ddof=1) for block in (X, Y))
    close(np.abs(model.x_weights_[:, :2]), np.abs(np.linalg.svd(span @ span.T @ rest.T @ y)[0][:, :2]))
    for h in (2, 3, 0, 1):
        t = rest @ model.x_weights_[:, h]
        close(model.transform(X)[:, h], t)
        close(model.x_loadings_[:, h], rest.T @ t / (t @ t))
        rest = rest - np.outer(t, model.x_loadings_[:, h])


@pytest.mark.parametrize("distance", ["max", "centroid", "mahalanobis"])
@pytest.mark.parametrize(("design", "predictive"), [("", 3), (", study=lab", 4)])
@pytest.mark.filterwarnings("ignore:Y. as it was prepared")  # each study scales the indicators in its own way
def test_classes_by_every_distance_and_from_a_file(tmp_path, distance, design, predictive):
    values, labels = classes(k=4)
    data = {"X": values, "y": labels, "S": pd.DataFrame({"lab": np.arange(60) // 30})}
    options = f"keepX=6, distance={distance}{design}"
    turned = pls.fit(f"y ~ X, method=sOPLS-DA, ortho=2, {options}", data)
    plain = pls.fit(f"y ~ X, method=sPLS-DA, ncomp=5, {options}", data)
    turned.save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").decision_function(data), plain.decision_function(data))
    assert turned.summary().startswith("sOPLS-DA with 5 components")
    assert turned.summary().count(" orthogonal  ") == 5 - predictive


def test_one_predictive_component_cannot_be_had_for_two_responses():
    assert "ncomp=1 was not used" in pls.PLSR(1, ortho=1).fit(X, Y).summary()


def test_distances_are_those_of_the_regression():
    close(pls.PLSR(ortho=2).fit(X, Y).diagnostics(NEW), pls.PLSR(4).fit(X, Y).diagnostics(NEW))


def test_a_stream_is_turned_too():
    model = pls.PLSR(ortho=1).partial_fit(X[:25], Y[:25]).partial_fit(X[25:], Y[25:])
    close(model.x_weights_, pls.PLSR(ortho=1).fit(X, Y).x_weights_)


def test_tuning_and_resampling():
    data = {"X": X, "y": Y[:, 0]}
    tuning = pls.tune("y ~ X, method=OPLS, ortho=tune(0:3)", data)
    by_count = pls.tune("y ~ X, ncomp=tune(1:4)", data)
    assert tuning.best == {"ortho": by_count.best["ncomp"] - 1}
    close(tuning.model.predict(NEW), by_count.model.predict(NEW))
    nested = pls.cross_validate("y ~ X, method=OPLS, ortho=tune(0:3)", data)
    assert nested.score == pytest.approx(pls.cross_validate("y ~ X, ncomp=tune(1:4)", data).score)
    assert pls.cross_validate(tuning.model, X, Y[:, 0]).score == pytest.approx(nested.score)
    first, one = (pls.bootstrap(f"y ~ X, {own}", data, n=20).x_weights for own in ("method=OPLS", "ncomp=1"))
    close(first.xs(1, level="component")["se"], one["se"])


def test_responses_that_follow_from_others_are_reported():
    with pytest.warns(pls.PLSWarning, match="has 2 independent dimensions.* 2 orthogonal instead of 1"):
        pls.PLSR(ortho=1).fit(X, np.column_stack([Y, Y.sum(axis=1)]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("method=OPLS, ncomp=7", "ncomp=7 does not apply"),
        ("method=OPLS, ncomp=tune(1:3)", "tune that instead"),
        ("method=PLS-SVD, ortho=1", "ortho does not apply"),
        ("method=OPLS, mode=canonical", "does not apply"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(f"Y ~ X, {options}", {"X": X, "Y": Y})


def test_the_report_has_its_plots(files):
    text = 'X = read("genes.csv")\nS = read("samples.csv")\nclass ~ X, method=OPLS-DA, scale=pareto\nvalidate()'
    model = run_text(files, text, out=files / "out").model
    assert "S-plot of component 1" in (files / "out/report.html").read_text("utf-8")
    genes = pd.read_csv("genes.csv", index_col=0)
    assert pls.plot.orthogonal_scores(model, genes).get_ylabel().startswith("Orthogonal 1")
    points = pls.plot.s_plot(model).collections[0].get_offsets()
    close(points[:, 1], genes.corrwith(pd.Series(model.transform(genes)[:, 0], genes.index)))


@needs_reference
@pytest.mark.parametrize("path", sorted(REFERENCE.glob("studies/opls-*.json")), ids=lambda path: path.stem)
def test_results_are_those_of_ropls(path):
    case = json.loads(path.read_text())
    tables = {name: pd.read_csv(REFERENCE / "data" / file, index_col=0) for name, file in case["data"].items()}
    model, expected = pls.fit(case["formula"], tables), case["expected"]
    signs = np.sign(np.sum(model.x_weights_ * expected["x_weights"], axis=0))
    found = {"x_weights": model.x_weights_, "x_loadings": model.x_loadings_, "scores": model.transform(tables["X"])}
    for name, values in found.items():
        close(values * signs, expected[name], 1e-8)
    close(model.vip(), expected["vip"], 1e-8)
    if path.stem == "opls-gender":
        assert model.explained_variance().sum().round(3).tolist() == [0.275, 0.730]
