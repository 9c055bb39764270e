"""One fit with very many classes, and one of very little data: python -m benchmarks.extremes [PART…]"""

from functools import partial

import numpy as np

import pyplsgroup as pls

from . import data
from .harness import main, race
from .resampling import simulated

ROWS, COLUMNS, CLASSES, COMPONENTS = 100_000, 1024, 1000, 100
SMALL_FITS = 1000


def _embeddings():
    """The class means favour no direction. So M's singular values lie close together, which is the slow case."""
    codes = np.arange(ROWS) % CLASSES

    def make():
        rng = np.random.default_rng(0)
        means = 0.3 * rng.standard_normal((CLASSES, COLUMNS), np.float32)
        return rng.standard_normal((ROWS, COLUMNS), np.float32) + means[codes]

    return data.mapped(f"classes-{ROWS}", make), codes


def _size(values):
    return f"{np.linalg.norm(values):.9f}"


def our_classes():
    X, codes = _embeddings()
    model = pls.PLSDA(COMPONENTS)
    return partial(model.fit, X, codes), lambda _: _size(model.decision_function(X[:1000]))


def ikpls_classes(algorithm):
    from ikpls.numpy import PLS

    X, codes = _embeddings()
    model, Y = PLS(algorithm=algorithm, ddof=1), np.eye(CLASSES)[codes]
    return partial(model.fit, X, Y, COMPONENTS), lambda _: _size(model.predict(X[:1000], COMPONENTS))


def classes():
    contestants = {"pyplsgroup": our_classes} | {f"ikpls, algorithm {k}": partial(ikpls_classes, k) for k in (1, 2)}
    title = f"{ROWS:,} × {COLUMNS:,} float32, {CLASSES:,} classes, {COMPONENTS} components"
    race(title, contestants, "Norm of the predictions")


def _repeated(fit):
    def work():
        for _ in range(SMALL_FITS):
            fit()

    return work


def our_small():
    X, Y = simulated(60, 401)
    model = pls.PLSR(10)
    return _repeated(partial(model.fit, X, Y)), lambda _: _size(model.predict(X))


def ikpls_small(algorithm):
    from ikpls.numpy import PLS

    X, Y = simulated(60, 401)
    model = PLS(algorithm=algorithm, ddof=1)
    return _repeated(partial(model.fit, X, Y, 10)), lambda _: _size(model.predict(X, 10))


def small():
    contestants = {"pyplsgroup": our_small} | {f"ikpls, algorithm {k}": partial(ikpls_small, k) for k in (1, 2)}
    race(f"{SMALL_FITS:,} fits of 60 × 401, 10 components", contestants, "Norm of the predictions")


def our_row():
    X, Y = simulated(60, 401)
    predict = partial(pls.PLSR(10, x_transform=["savgol(11, 2)", "snv"]).fit(X, Y).predict, X[:1])
    return _repeated(predict), lambda _: _size(predict())


def ikpls_row():
    from ikpls.numpy import PLS
    from scipy.signal import savgol_filter

    def prepared(rows):
        rows = savgol_filter(rows, 11, 2)
        return (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, ddof=1, keepdims=True)

    def predict():
        return model.predict(prepared(X[:1]), 10)

    (X, Y), model = simulated(60, 401), PLS(algorithm=1, ddof=1)
    model.fit(prepared(X), Y, 10)
    return _repeated(predict), lambda _: _size(predict())


def row():
    contestants = {"pyplsgroup": our_row, "SciPy, NumPy and ikpls": ikpls_row}
    race(f"{SMALL_FITS:,} predictions of one row, after savgol and snv", contestants, "Norm of the prediction")


if __name__ == "__main__":
    main(classes, small, row)
