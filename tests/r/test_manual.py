"""The forms of argument that the manuals of sgPLS and bigsgPLS use, and an R-style fit at the prompt."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pyplsgroup as pls
from pyplsgroup import plot, r

from ..helpers import classes, close, latent

CUTS = range(4, 21, 4)
GROUPS = {"ind_block_x": CUTS, "ind_block_y": [3, 6]}


@pytest.mark.parametrize(
    ("function", "arguments"),
    [(r.sPLSda, {}), (r.gPLSda, {"ind_block_x": [4]}), (r.sgPLSda, {"ind_block_x": [4], "alpha_x": [0.3, 0.9]})],
)
def test_perf_of_a_discriminant_fit_ignores_criterion(function, arguments):
    fit = function(*classes(), ncomp=2, keepX=[1, 1], **arguments)
    rates = r.perf(fit, criterion="all", validation="loo")["error.rate"]
    assert rates.shape == (2, 3)
    close(rates, r.perf(fit, validation="loo")["error.rate"], 0)
    with pytest.raises(pls.PLSError, match="criterion cannot be"):
        r.perf(fit, criterion="max.dist")


def test_values_beyond_the_last_component_are_ignored():
    X, Y = latent()
    long = {"keepX": [2, 5], "keepY": np.array([1, 3]), "alpha_x": [0.2, 0.9], "alpha_y": [0.4, 0.1]}
    short = {name: values[0] for name, values in long.items()}
    for function, arguments in ((r.sgPLS, {"ncomp": 1}), (r.bigsgpls, {"regularised": "sparse group", "H": 1})):
        fits = [function(X, Y, **arguments, **GROUPS, **given) for given in (long, short)]
        for side in "XY":
            close(fits[0]["loadings"][side], fits[1]["loadings"][side], 0)


def test_too_few_values_are_refused():
    with pytest.raises(pls.PLSError, match="keepX has 2 values for 3 components"):
        r.sPLS(*latent(), 3, keepX=[2, 5])


@pytest.mark.parametrize(
    ("function", "grid"),
    [
        (r.tuning_sPLS_X, {"grid_X": [4, 12]}),
        (r.tuning_gPLS_X, {"grid_X": range(1, 4), "ind_block_x": CUTS}),
        (r.tuning_sgPLS_X, {"grid_gX": range(2, 4), "grid_alpha_X": [0.1, 0.8], "ind_block_x": CUTS}),
    ],
)
def test_tuning_one_component_after_another_with_both_choices_of_validation(function, grid):
    X, Y = latent()
    first = function(X, Y, folds=5, validation=["Mfold", "loo"], ncomp=1, keepX=None, progressBar=False, **grid)
    close(first["MSEP"], function(X, Y, folds=5, validation="Mfold", ncomp=1, **grid)["MSEP"], 0)
    fixed = {"keepX": first["keepX"]} | ({"alpha_x": first["alphaX"]} if "alphaX" in first else {})
    second = function(X, Y, folds=5, validation=["Mfold", "loo"], ncomp=2, **fixed, **grid)
    assert second["MSEP"].min() < first["MSEP"].min()


def test_bigsgpls_on_files_without_headers_agrees_with_gpls(tmp_path):
    X, Y = latent()
    np.savetxt(tmp_path / "X.csv", X, delimiter=",")
    np.savetxt(tmp_path / "Y.csv", Y, delimiter=",")
    keeps = {"keepX": [2, 2], "keepY": [2, 2]} | GROUPS
    big = r.bigsgpls(tmp_path / "X.csv", tmp_path / "Y.csv", "group", H=1, case=4, epsilon=10**-6, ng=100, **keeps)
    close(abs(big["variates"]["X"]), abs(r.gPLS(X, Y, ncomp=2, **keeps)["variates"]["X"][:, :1]), 1e-5)


def test_per_variance_is_about_the_selected_responses():
    X, Y = latent()
    whole, sparse = r.sPLS(X, Y, 1), r.sPLS(X, Y, 1, keepY=2)
    close(r.per_variance(whole)["perX"], whole.estimator.explained_variance()["y"])
    kept = Y[:, r.select_spls(sparse)["select.Y.total"] - 1]
    correlations = np.corrcoef(sparse["variates"]["X"].T, kept.T)[0, 1:]
    close(r.per_variance(sparse)["perX"], [np.mean(correlations**2)])


def test_a_fit_prints_briefly():
    for fit in (r.sPLS(*latent(), 2), r.bigsgpls(*latent(), "sparse", H=2, case=4)):
        lines = str(fit).splitlines()
        assert lines[0] == "sPLS with 2 components: 60 samples, 24 features, 9 responses"
        assert len(lines) <= 4 and all(key in repr(fit) for key in fit)


@pytest.mark.parametrize("kind", ["sgPLS", "da", 1, 2, 3, 4])
def test_a_fit_draws_as_its_estimator_does(kind):
    X, Y = latent()
    if kind == "da":
        X, y = classes()
        Y = pd.Categorical(y, ["c", "a", "b"])
        fit = r.sPLSda(X, Y, keepX=3)
    elif kind == "sgPLS":
        fit = r.sgPLS(X, Y, 2, keepX=2, keepY=2, alpha_x=0.5, alpha_y=0.5, **GROUPS)
    else:
        fit = r.bigsgpls(X, Y, H=2, case=kind)

    def drawn(function, model, *data):
        ax = function(model, *data, ax=Figure().add_subplot())
        marks = [np.ravel(dots.get_offsets()) for dots in ax.collections] + [line.get_ydata() for line in ax.lines]
        return np.concatenate([*marks, [patch.get_extents().width for patch in ax.patches]])

    for function in (plot.weights, plot.correlation_circle, plot.explained_variance):
        close(drawn(function, fit), drawn(function, fit.estimator), 0)
    close(drawn(plot.scores, fit, X, Y), drawn(plot.scores, fit.estimator, X, Y), 0)
    close(drawn(plot.paired_scores, fit, X, Y).reshape(-1, 2)[:, 0], fit["variates"]["X"][:, 0])
