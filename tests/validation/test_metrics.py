"""R2X, R2Y and cumulative Q², against their definitions."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

import pyplsgroup as pls
from benchmarks import simulated
from pyplsgroup.validation.driver import Pooling

from ..helpers import close

FOLD = np.arange(30) % 4


def study():
    data = simulated.plain(np.random.default_rng(0), p=12, classes=3, effect=1.5)
    data["c"][:4] = 1
    return data | {"Y": (data["Y"] + data["X"][:, :4]) * [1, 3, 10, 0.2]}


@pytest.mark.parametrize(("scale", "power"), [(True, 1), ("pareto", 0.5), (False, 0)])
@pytest.mark.parametrize("classes", [False, True])
def test_the_figures_are_their_definitions(scale, power, classes):
    data = study()
    X, Y = data["X"], np.eye(3)[data["c"]] if classes else data["Y"]
    model = (pls.PLSDA if classes else pls.PLSR)(3, scale=scale)
    table = pls.cross_validate(model, X, data["c"] if classes else Y, folds=FOLD).table
    x, y = ((block - block.mean(0)) / block.std(0, ddof=1) ** power for block in (X, Y))
    for count in (1, 3):
        plain, held = pls.PLSR(count, scale=scale), np.empty(Y.shape)
        for fold in range(4):
            held[fold == FOLD] = plain.fit(X[fold != FOLD], Y[fold != FOLD]).predict(X[fold == FOLD])
        basis = np.linalg.qr(plain.fit(X, Y).transform(X)).Q
        press = np.square((held - Y) / Y.std(0, ddof=1) ** power).sum()
        fitted = [np.square(basis.T @ block).sum() / np.square(block).sum() for block in (x, y)]
        close(table.loc[count, ["R2X", "R2Y", "Q2_cumulative"]], [*fitted, 1 - press / np.square(y).sum()])


@pytest.mark.parametrize("formula", ["c ~ X, method=sPLS-DA, keepX=4", "Y ~ X, scale=FALSE"])
def test_permuted_figures_are_the_same_side_by_side_and_alone(formula, monkeypatch):
    pooled = pls.permutation_test(formula, study(), n=19, folds=3, repeats=2)
    metrics = pls.cross_validate(formula, study(), folds=3, repeats=2).metrics
    close(pooled.figures["observed"], [metrics["R2Y"], metrics["Q2_cumulative"]])
    close(pooled.figures["p_value"], (1 + (pooled.null_figures >= pooled.figures["observed"]).sum()) / 20)
    monkeypatch.setattr(Pooling, "of", lambda *arguments: None)
    close(pls.permutation_test(formula, study(), n=19, folds=3, repeats=2).null_figures, pooled.null_figures)


def test_a_tuned_model_s_r2y_is_that_of_its_choice():
    formula = "Y ~ X, ncomp=tune(1, 12)"
    chosen = pls.cross_validate("Y ~ X", study(), **pls.tune(formula, study()).best)
    close(pls.permutation_test(formula, study(), n=2).figures["observed"]["R2Y"], chosen.metrics["R2Y"])


def test_covariates_earn_no_q2():
    metrics = pls.cross_validate("y ~ X, adjust=age", simulated.ages(np.random.default_rng(0))).metrics
    assert metrics["Q2_cumulative"] < 0 < metrics["r2"]


def test_indicators_that_a_study_changes_are_judged_as_changed():
    data = simulated.labs(np.random.default_rng(0), effect=1.5)
    classes = pls.cross_validate("c ~ X, method=PLS-DA, study=lab", data, folds=KFold(4, shuffle=True, random_state=0))
    numbers = pls.cross_validate(
        "y ~ X, study=lab", data | {"y": data["c"].astype(float)}, folds=KFold(4, shuffle=True, random_state=0)
    )
    close(classes.table["Q2_cumulative"], numbers.table["Q2_cumulative"])


def test_the_two_q2_are_told_apart_in_all_that_a_run_gives(tmp_path):
    data = study()
    pd.DataFrame(data["X"]).add_prefix("x").assign(y=data["Y"][:, 0]).to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "a.yaml").write_text("{model: y ~ ., data: d.csv, validate: {folds: 3}, permutation: {n: 5}}")
    analysis = pls.run(tmp_path / "a.yaml", tmp_path / "out")
    for text in (analysis.summary(details=True), (tmp_path / "out/report.html").read_text("utf-8")):
        assert all(words in text for words in ("R2X", "R2Y", "Q²(cum) is 1 − PRESS/TSS", "q2(one comp.) is"))
    metrics = json.loads((tmp_path / "out/metrics.json").read_text())
    assert "R2X {R2X:.3f}, R2Y {R2Y:.3f}.".format(**metrics["validation"]) in analysis.summary()
    assert "Q²(cum)" in analysis.summary() and "q2" not in analysis.summary()
    assert {"q2", "Q2_cumulative"} <= metrics["validation"].keys() & metrics["validation"]["meanings"].keys()
    close(metrics["model"]["R2Y"], metrics["validation"]["R2Y"])
    assert pd.read_csv(tmp_path / "out/permutation_null.csv").shape == (5, 2)
