"""Tuning beside mixOmics and sgPLS, on the data that come with mixOmics: python -m benchmarks.tuning [PART…]"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import savgol_filter
from scipy.stats import zscore
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

import pyplsgroup as pls
from pyplsgroup.r import bridge

from . import data
from .harness import main, race

KEEPS = [*range(1, 11), *range(20, 301, 10)]
GROUPS, ALPHAS, CUTS = [2, 5, 10, 20, 40], [0.1, 0.5, 0.9], np.arange(20, 3116, 20)


def _srbct():
    warnings.filterwarnings("ignore", "Tuning chose")
    X, y = data.from_mixomics("srbct", "gene", "class")
    return X, y[:, 0].astype(int)


def our_srbct():
    X, y = _srbct()
    model, grid = pls.PLSDA(4, x_penalty=pls.Lasso()), {"x_penalty__keep": KEEPS}
    work = partial(pls.tune, model, X, y, grid=grid, folds=5, repeats=10, seed=1)
    return work, lambda result: f"{result.optimistic_score:.4f}"


def mixomics_srbct():
    X, y = _srbct()
    options = {"ncomp": 4, "test.keepX": KEEPS, "folds": 5, "nrepeat": 10, "dist": "max.dist", "measure": "BER"}
    bridge.call("base", "set.seed", 1)
    work = partial(bridge.call, "mixOmics", "tune.splsda", X, pd.Categorical(y), progressBar=False, **options)
    return work, lambda result: f"{bridge.from_r(result)['error.rate'][:, -1].min():.4f}"


def srbct():
    contestants = {"pyplsgroup": our_srbct, "mixOmics::tune.splsda": mixomics_srbct}
    race("SRBCT: 4 components, 39 values of keepX, 5 folds × 10 repeats", contestants, "Balanced error rate")


def our_nested():
    X, y = _srbct()
    formula, data = f"y ~ X, method=sPLS-DA, ncomp=3, keepX=tune({', '.join(map(str, KEEPS))})", {"X": X, "y": y}

    def work():
        return pls.fit(formula, data), pls.cross_validate(formula, data), pls.permutation_test(formula, data, n=199)

    return work, lambda results: f"{results[1].score:.4f}, p = {results[2].p_value:.3f}"


def nested():
    title = "SRBCT: 3 components tuned over 39 values, nested 5 × 5 folds, 199 permutations"
    race(title, {"pyplsgroup": our_nested}, "Balanced error rate")


def stable(**settings):
    X, y = _srbct()
    work = partial(pls.stability, "y ~ X, method=sPLS-DA, ncomp=3, keepX=50", {"X": X, "y": y}, **settings)
    return work, lambda result: result.discoveries()


def fdr():
    race("SRBCT: 100 subsamples", {"Stability": stable, "With fdr, from 50 shuffles": partial(stable, fdr=0.1)})


def _gasoline():
    warnings.filterwarnings("ignore", "Tuning chose")
    X, y = bridge.from_r(bridge.evaluate("list(unclass(pls::gasoline$NIR), pls::gasoline$octane)"))
    return X, y, list(KFold(5, shuffle=True, random_state=0).split(X))


def our_chains():
    X, y, folds = _gasoline()
    chains = "c(tune(none, snv, msc), tune(none, detrend, savgol(11, 2, deriv=1), savgol(15, 2, deriv=2)))"
    work = partial(pls.cross_validate, f"y ~ X, ncomp=tune(1:10), transform.x={chains}", {"X": X, "y": y}, folds=folds)
    return work, lambda result: f"{result.score:.3f}"


class Msc(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.reference_ = X.mean(axis=0)
        return self

    def transform(self, X):
        slopes, levels = np.polyfit(self.reference_, X.T, 1)[:, :, None]
        return (X - levels) / slopes


def grid_search_chains():
    X, y, folds = _gasoline()
    basis = np.linalg.qr(np.vander(np.linspace(-1, 1, X.shape[1]), 3))[0]
    filters = [
        partial(savgol_filter, window_length=window, polyorder=2, deriv=deriv) for window, deriv in ((11, 1), (15, 2))
    ]
    grid = {
        "scatter": ["passthrough", FunctionTransformer(partial(zscore, axis=1, ddof=1)), Msc()],
        "baseline": ["passthrough", *map(FunctionTransformer, [lambda X: X - X @ basis @ basis.T, *filters])],
        "pls__n_components": range(1, 11),
    }
    steps = Pipeline([("scatter", "passthrough"), ("baseline", "passthrough"), ("pls", PLSRegression())])
    search = GridSearchCV(steps, grid, scoring="neg_mean_squared_error", cv=KFold(5, shuffle=True, random_state=0))
    work = partial(cross_validate, search, X, y, cv=folds, scoring="neg_mean_squared_error")
    return work, lambda result: f"{np.sqrt(-result['test_score'].mean()):.3f}"


def chains():
    contestants = {"pyplsgroup": our_chains, "GridSearchCV in cross_validate": grid_search_chains}
    race("Gasoline: 12 chains and 10 components, nested 5 × 5 folds", contestants, "RMSE")


def _choice(result):
    return f"{np.ravel(result['keepX'])[0]:g}, {np.ravel(result['alphaX'])[0]:g}, {result['MSEP'].min():.6f}"


def our_liver():
    X, Y = data.from_mixomics("liver.toxicity", "gene", "clinic")
    return partial(pls.r.tuning_sgPLS_X, X, Y, ncomp=1, grid_gX=GROUPS, grid_alpha_X=ALPHAS, ind_block_x=CUTS), _choice


def sgpls_liver():
    bridge.version("sgPLS")
    X, Y = data.from_mixomics("liver.toxicity", "gene", "clinic")
    options = {"ncomp": 1, "grid.gX": GROUPS, "grid.alpha.X": ALPHAS, "ind.block.x": CUTS, "setseed": 1}
    work = partial(bridge.call, "sgPLS", "tuning.sgPLS.X", X, Y, folds=10, validation="Mfold", **options)
    return work, lambda result: _choice(bridge.from_r(result))


def liver():
    contestants = {"pyplsgroup": our_liver, "sgPLS::tuning.sgPLS.X": sgpls_liver}
    race("Liver: 5 numbers of groups × 3 alphas, 10 folds", contestants, "Groups, alpha and MSEP chosen")


if __name__ == "__main__":
    main(chains, fdr, srbct, nested, liver)
