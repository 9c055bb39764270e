"""A method that is defined here, and nowhere else, is fitted and resampled by its own code."""

from dataclasses import replace

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.estimators.loading import ESTIMATORS
from pyplsgroup.methods.pls import Regression
from pyplsgroup.model.method import METHODS, Method
from pyplsgroup.model.options import Options
from pyplsgroup.solver.components import Solver, solve
from pyplsgroup.solver.modes import REGRESSION

from .helpers import close, latent

X, Y = latent()
DATA = {"X": X, "y": Y[:, 0]}


@pytest.fixture(params=["halfPLS", "firstPLS"])
def toy(request):
    """The method's name, and what it predicts from some training rows. It is forgotten afterwards."""

    class Half(Method):
        """It predicts half of what PLS does, and has no solver."""

        name, family, mode, options_type = "Half", "halfPLS", REGRESSION, Options

        def solve_products(self, products, settings):
            return [
                replace(each, y=replace(each.y, loadings=each.y.loadings / 2)) for each in solve(products, settings)
            ]

    class FirstColumn(Solver):
        def propose(self, *sparsities):
            found = super().propose(*sparsities)
            found.u[:] = np.arange(found.u.shape[-1]) == self.counts[:, None, None]
            return found

    class First(Regression):
        """Its own solver takes the columns in turn, so it is least squares on the first few."""

        name, family, shorthand = "First", "firstPLS", None

        def solver(self, products, settings):
            return FirstColumn(products, settings)

    def halved(x, y, new):
        return (pls.PLSR(2).fit(x, y).predict(new) + y.mean()) / 2

    def least_squares(x, y, new):
        return (new[:, :2] - x[:, :2].mean(axis=0)) @ np.linalg.lstsq(x[:, :2] - x[:, :2].mean(axis=0), y)[0] + y.mean()

    for kind in (Half, First):
        ESTIMATORS[kind.name] = type(kind.name, (pls.PLSR,), {"_method_type": kind})
    yield request.param, halved if request.param == "halfPLS" else least_squares
    for kind in (Half, First):
        del METHODS[kind.name], ESTIMATORS[kind.name]


def test_it_is_fitted_saved_and_loaded(toy, tmp_path):
    name, predict = toy
    pls.fit(f"y ~ X, method={name}", DATA).save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").predict(X), predict(X, DATA["y"], X))


def test_it_is_cross_validated_tuned_and_permuted(toy):
    name, predict = toy
    result = pls.cross_validate(f"y ~ X, method={name}", DATA)
    table = result.predictions()
    for fold in range(1, 6):
        test = (table["fold"] == fold).to_numpy()
        close(table["predicted"][test], predict(X[~test], DATA["y"][~test], X[test]))
    close(pls.tune(f"y ~ X, method={name}, ncomp=tune(1:2)", DATA).table["rmse"].iloc[-1], result.score)
    permuted, stock = (pls.permutation_test(f"y ~ X, method={each}", DATA, n=19) for each in (name, "PLS"))
    close(permuted.score, result.score)
    assert permuted.p_value == 0.05 and np.abs(permuted.null - stock.null).min() > 1e-6
