"""What a notebook shows of estimators and results."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import pyplsgroup as pls

from ..helpers import latent

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
X, Y = latent()
MARKUP = "<img src=x>"


def test_a_fitted_estimator_shows_its_model_and_any_other_is_scikit_learns():
    model = pls.PLSR(2, x_penalty=pls.Lasso(3))
    assert "sk-estimator" in model._repr_mimebundle_()["text/html"] and "sk-estimator" in model._repr_html_()
    bundle = model.fit(X, Y)._repr_mimebundle_(include=None, exclude=None)
    assert bundle == {"text/plain": repr(model), "text/html": model._repr_html_()}
    assert "sPLS with 2 components" in bundle["text/html"] and bundle["text/html"].count("<table") == 2
    with config_context(display="text"):
        assert list(model._repr_mimebundle_()) == ["text/plain"] and not hasattr(model, "_repr_html_")
    assert "sk-estimator" in make_pipeline(StandardScaler(), model).fit(X, Y)._repr_mimebundle_()["text/html"]


def test_a_stream_that_cannot_be_solved_yet():
    assert "at least 2 samples" in pls.PLSR(1).partial_fit(X[:1], Y[:1])._repr_mimebundle_()["text/html"]


def test_every_result_has_tables_and_keeps_users_text_inert(files):
    pd.read_csv("genes.csv", index_col=0).add_suffix(MARKUP).add_suffix(MARKUP, axis=0).to_csv("genes.csv")
    samples = pd.read_csv("samples.csv", index_col=0).add_suffix(MARKUP, axis=0)
    samples.assign(**{"class": samples["class"].astype(str) + MARKUP}).to_csv("samples.csv")
    Path("spec.yaml").write_text("""model: class ~ X, method=sPLS-DA, keepX=tune(2, 4)
data: {X: genes.csv, s: samples.csv}
validate: {folds: 3}
test: {fraction: 0.25}
permutation: {n: 3}
stability: {n: 5}
bootstrap: {n: 20}""")
    a = pls.run("spec.yaml")
    for result in (a, a.model, a.validation, a.test, a.stability, a.bootstrap, a.tuning, a.permutation):
        html = result._repr_html_()
        assert "<table" in html and "<img" not in html and "mathjax_ignore" in html
        assert ("&lt;img" in html) == (result not in (a.tuning, a.permutation))
        assert not re.search(r"[;\"]color:|#[0-9a-f]{3}", html)  # the theme's own are used


def test_long_tables_are_cut():
    rng = np.random.default_rng(0)
    result = pls.cross_validate(pls.PLSDA(20), rng.normal(size=(600, 30)), np.arange(600) % 200, folds=3)
    html = result._repr_html_()
    assert "200 × 200 in all" in html and html.count("<tr") < 35 and len(html) < 20_000


def test_a_result_in_the_style_of_r():
    html = pls.r.sPLS(X, Y, ncomp=2, keepX=[3, 3])._repr_html_()
    assert "sPLS with 2 components" in html and "loadings" in html and "<table" in html
