"""Tuning beside mixOmics and sgPLS, on the data that come with mixOmics: python -m benchmarks.tuning [PART…]"""

import warnings
from functools import partial

import numpy as np
import pandas as pd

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
    main(srbct, nested, liver)
