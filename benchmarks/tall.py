"""PLS-DA with 20 components on 240,000 × 784: python -m benchmarks.tall [PART…]"""

from functools import partial

import numpy as np
from sklearn.cross_decomposition import PLSRegression

import pyplsgroup as pls
from pyplsgroup.r import bridge

from . import data
from .harness import main, race

COMPONENTS = 20
ONE_HOT = np.eye(10)


def _accuracy(classify):
    X, y = data.fashion("t10k")
    return lambda model: f"{np.mean(classify(model, X.astype(float)) == y):.2%}"


def ours(dtype, **params):
    X, y = data.tall(dtype)
    model = pls.PLSDA(COMPONENTS, **params)
    return lambda: model.fit(X, y), _accuracy(pls.PLSDA.predict)


def ikpls(dtype, algorithm, precision=np.float64):
    from ikpls.numpy import PLS

    X, y = data.tall(dtype)
    model, Y = PLS(algorithm=algorithm, ddof=1, dtype=precision), ONE_HOT[y]
    return lambda: model.fit(X, Y, COMPONENTS), _accuracy(lambda _, new: model.predict(new, COMPONENTS).argmax(1))


def fastpls():
    from fastpls import PLS

    X, y = data.tall("float64")
    model, Y = PLS(COMPONENTS, method="simpls", scaling="autoscaling"), ONE_HOT[y]
    return lambda: model.fit(X, Y), _accuracy(lambda _, new: model.predict(new).argmax(1))


def scikit_learn():
    X, y = data.tall("float64")
    model, Y = PLSRegression(COMPONENTS), ONE_HOT[y]
    return lambda: model.fit(X, Y), _accuracy(lambda _, new: model.predict(new).argmax(1))


def bigsgpls():
    bridge.version("bigsgPLS")
    X, y = data.tall("float64")
    blocks = [bridge.call("bigmemory", "as.big.matrix", block) for block in (X, ONE_HOT[y])]

    def classify(fit, new):
        return bridge.from_r(bridge.call("stats", "predict", fit, new))["pred"][:, :, -1].argmax(1)

    return lambda: bridge.call("bigsgPLS", "bigsgpls", *blocks, H=COMPONENTS, case=4, ng=100), _accuracy(classify)


def fit():
    for dtype in ("float64", "uint8"):
        contestants = {"pyplsgroup": partial(ours, dtype)}
        contestants |= {f"ikpls, algorithm {k}": partial(ikpls, dtype, k) for k in (1, 2)}
        race(f"One fit from {dtype}", contestants, "Test accuracy")


def single_precision():
    contestants = {"pyplsgroup": partial(ours, "float32")}
    for precision in ("float64", "float32"):
        for k in (1, 2):
            contestants[f"ikpls, algorithm {k} in {precision}"] = partial(ikpls, "float32", k, np.dtype(precision).type)
    race("One fit from float32", contestants, "Test accuracy")


def slow_peers():
    contestants = {"pyplsgroup": partial(ours, "float64"), "fastpls": fastpls}
    race("One fit from float64", contestants | {"scikit-learn": scikit_learn, "bigsgPLS": bigsgpls}, "Test accuracy")


def threads():
    for dtype in ("float64", "uint8"):
        contestants = {f"threads={k}": partial(ours, dtype, threads=k) for k in (2, 1)}
        race(f"Threads, from {dtype}", contestants, "Test accuracy")


def _fold_numbers(X, y):
    """Ours, which keep the copies of an image together."""
    return pls.cross_validate(pls.PLSDA(1), X, y, folds=10).folds["fold"].to_numpy()


def our_folds(dtype):
    X, y = data.tall(dtype)
    work = partial(pls.cross_validate, pls.PLSDA(COMPONENTS), X, y, folds=10)
    return work, lambda result: f"{result.metrics['error']:.2%}"


def ikpls_folds(jobs):
    from ikpls.fast_cross_validation.numpy import PLS

    def errors(truth, predicted):
        return np.mean(predicted.argmax(-1) != truth.argmax(-1), axis=-1)

    X, y = data.tall("float64")
    model = PLS(algorithm=2, ddof=1)
    work = partial(model.cross_validate, X, ONE_HOT[y], COMPONENTS, _fold_numbers(X, y), errors, n_jobs=jobs, verbose=0)
    return work, lambda result: f"{np.mean([fold[-1] for fold in result.values()]):.2%}"


def bare_product():
    X, _ = data.tall("float64")
    return lambda: X.T @ X, lambda _: ""


def folds():
    contestants = {
        "NumPy's bare `X.T @ X`": bare_product,
        "pyplsgroup, one fit": partial(ours, "float64"),
        "pyplsgroup, one fit with route=moments": partial(ours, "float64", route="moments"),
        "pyplsgroup, 10 folds": partial(our_folds, "float64"),
    }
    contestants |= {f"ikpls fast cross-validation, n_jobs={k}": partial(ikpls_folds, k) for k in (1, 2)}
    race("Ten-fold cross-validation from float64", contestants, "Accuracy (fit) or error (folds)")


if __name__ == "__main__":
    main(fit, single_precision, slow_peers, folds, threads)
