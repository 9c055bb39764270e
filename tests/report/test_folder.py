"""The results folder and its page."""

import errno
import html
import json
import os
import re

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.report import analysis as writing

from ..helpers import cli, close, contents, run_text, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'
SECTIONS = """
test(fraction=0.25, by=none)
validate(folds=3, repeats=2, by=none)
stability(n=5, by=none)
permutation(n=5, by=none)
bootstrap(n=5, by=none)"""


@pytest.mark.parametrize(
    ("formula", "plots"),
    [
        ("class ~ X | pathway, method=gPLS-DA, keepX=tune(1:3)", ["Confusion", "ROC", "Tuning", "Stability", "Scores"]),
        ("fat + protein ~ X, method=sPLS, keepX=3", ["fat, held out", "protein, test set", "between X and Y"]),
        ("fat + protein ~ X, method=sPLS, mode=svd, keepX=3, keepY=1", ["Component 1: correlation", "Y weights"]),
    ],
)
def test_a_full_run_and_its_repetition_from_the_page(files, formula, plots):
    result = run_text(files, DATA + formula + SECTIONS, out="out")
    text = (files / "out" / "report.html").read_text()
    titles = " ".join(re.findall(r'alt="(.*?)"', text))
    assert [title for title in plots if title not in titles] == []
    assert text.index("How well it predicts") < text.index("<img") < text.rindex("To repeat it")
    for covariance in getattr(result.model, "singular_values_", ()):
        assert f"<td>{covariance:.4g}</td>" in text.partition("Cross-validation by number")[0]
    assert not re.search(r'(src|href)="(?!data:|#)', text)

    weights = pd.read_csv("out/weights_x.csv", index_col="feature")
    assert list(weights.index) == list(study()[0].columns)
    close(weights[["comp1", "comp2"]], result.model.x_weights_, 1e-15)
    assert list(pd.read_csv("out/selected.csv")["feature"]) == list(result.model.selected()["feature"])
    assert set(pd.read_csv("out/predictions.csv")["sample"]).isdisjoint(pd.read_csv("out/scores_x.csv")["sample"])

    again = run_text(files, html.unescape(re.findall(r"<pre>(.*?)</pre>", text, re.S)[-1]), "again.pls")
    written = json.loads((files / "out" / "metrics.json").read_text())
    assert written == again.metrics | {"files": written["files"]}


@pytest.mark.parametrize(
    ("formula", "plot"),
    [
        ("fat + protein ~ X, method=gradPLS, ncomp=3", "Loss"),
        ("class ~ X, method=attnPLS-DA, epochs=2", "attends to"),
        ("fat + protein ~ X, method=CCA, ridge.x=0.1, ncomp=1", "Y weights"),
    ],
)
def test_every_kind_of_model_has_a_report(files, formula, plot):
    run_text(files, DATA + formula, out="out")
    assert plot in " ".join(re.findall(r'alt="(.*?)"', (files / "out" / "report.html").read_text()))


def test_names_stay_text(files):
    genes, samples, _ = study()
    names = {"g1": "=SUM(A1)", "g2": "<b>", "g3": r"$\nonsense$", "g4": "@x", "g5": 'a,"b"', "g6": "-7"}
    genes.rename(columns=names).to_csv("genes.csv")
    samples.replace({"a": "<script>", "b": "+cmd"}).to_csv("samples.csv")
    run_text(files, DATA + "class ~ X, method=PLS-DA\ntest(fraction=0.3)", out="out")
    assert list(pd.read_csv("out/weights_x.csv")["feature"][:6]) == [
        "'=SUM(A1)",
        "<b>",
        r"$\nonsense$",
        "'@x",
        'a,"b"',
        "-7",
    ]
    for path in (files / "out").rglob("*.csv"):
        assert not re.search(r'(^|,)"?[=@+]', path.read_text(), re.M), path.name
    text = (files / "out" / "report.html").read_text()
    assert "&lt;b&gt;" in text
    assert "<b>" not in text and text.count("<script") == 1  # the page's own


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_the_earlier_results(files, no_plots, monkeypatch, fault):
    run_text(files, DATA + "fat ~ X", out="out")
    before = contents(files / "out")

    def fail(frame, path, threads):
        path.write_text("half")
        raise fault

    monkeypatch.setattr(writing, "write_csv", fail)
    with pytest.raises((pls.PLSError, KeyboardInterrupt), match=r"No space left|^$"):
        run_text(files, DATA + "protein ~ X", out="out")
    assert contents(files / "out") == before


def test_a_failure_while_moving_is_undone(files, no_plots, monkeypatch):
    run_text(files, DATA + "fat ~ X", out="out")
    before, replace = contents(files / "out"), os.replace
    faults = [OSError(errno.EIO, "Input/output error")]

    def flaky(source, target):
        if target.as_posix() == "out/report.html" and faults:
            raise faults.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", flaky)
    with pytest.raises(pls.PLSError, match="Nothing was replaced"):
        run_text(files, DATA + "protein ~ X", out="out")
    assert contents(files / "out") == before


def test_stale_tables_go_and_other_files_stay(files, no_plots):
    run_text(files, DATA + "fat ~ X\nvalidate()", out="out")
    (files / "out" / "mine.csv").write_text("mine")
    assert (files / "out" / "validation.csv").exists()
    run_text(files, DATA + "fat ~ X", out="out")
    assert not (files / "out" / "validation.csv").exists()
    assert (files / "out" / "mine.csv").read_text() == "mine"


def test_an_input_is_never_overwritten(files, no_plots):
    (files / "genes.csv").rename("selected.csv")
    before = contents(files)
    assert "is an input" in cli("fit 'fat ~ X' X=selected.csv S=samples.csv --out .", status=2).stderr
    assert contents(files) == before


def test_the_coefficients_table_predicts(files, no_plots):
    model = run_text(files, DATA + "fat + protein ~ X", out="out").model
    genes = study()[0]
    close(np.c_[np.ones(36), genes] @ pd.read_csv("out/coefficients.csv", index_col=0), model.predict(genes))


def test_the_model_is_one_estimator(files):
    plain = run_text(files, DATA + "fat ~ X")
    assert isinstance(plain.model, pls.PLSR) and plain.model is plain.model
    tuned = run_text(files, DATA + "fat ~ X, ncomp=tune(1:2)")
    assert isinstance(tuned.model, pls.PLSR) and tuned.model is tuned.tuning.model


def test_a_weight_that_never_varies_has_no_bootstrap_ratio(files):
    formula = "fat + protein ~ X, method=sPLS, mode=svd, keepX=3, keepY=1\n"
    formula += "test(fraction=0.25, by=none)\nbootstrap(n=5, by=none)"
    table = run_text(files, DATA + formula).bootstrap.y_weights
    close(table["lower"], table["upper"], 1e-14)
    assert (table["se"] == 0).all() and table["ratio"].isna().all()
