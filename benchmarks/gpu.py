"""The GPU beside the CPU routes, on simulated classes: python -m benchmarks.gpu [PART…]"""

from functools import partial

import numpy as np

import pyplsgroup as pls
from pyplsgroup.data.matrix import spans
from pyplsgroup.runtime.gpu import open_cupy
from pyplsgroup.runtime.parallel import map_tasks

from .harness import main, race

COMPONENTS, CLASSES = 20, 10
TALL, WIDE = (240_000, 784), (200_000, 8_000)
JUDGED = 2000  # rows on which the accuracies are compared


def simulated(shape, dtype):
    """Noise from 0 to 199, and a faint pattern for each class."""
    X, y = np.empty(shape, dtype), np.arange(shape[0]) % CLASSES
    patterns = np.random.default_rng(0).integers(12, size=(CLASSES, shape[1]), dtype=np.uint8)
    patterns[:, 784:] = 0

    def fill(run):
        noise = np.random.default_rng(run.stop).integers(200, size=X[run].shape, dtype=np.uint8)
        X[run] = noise + patterns[y[run]]

    map_tasks(fill, spans(len(X), 2000))
    return X, y


def _prepared(shape, dtype, params):
    if params.get("device") == "cuda":
        open_cupy()  # says so if there is no GPU
    return pls.PLSDA(COMPONENTS, **params), *simulated(shape, dtype)


def one_fit(shape, dtype, **params):
    model, X, y = _prepared(shape, dtype, params)
    return lambda: model.fit(X, y), lambda _: f"{model.score(X[:JUDGED], y[:JUDGED]):.2%}"


def ten_folds(shape, dtype, **params):
    model, X, y = _prepared(shape, dtype, params)
    return partial(pls.cross_validate, model, X, y, folds=10), lambda result: f"{result.metrics['error']:.2%}"


def ikpls_jax(shape, dtype):
    import jax
    from ikpls.jax import PLS

    jax.config.update("jax_enable_x64", True)
    if jax.default_backend() != "gpu":
        raise ImportError("JAX sees no GPU")
    X, y = simulated(shape, dtype)
    model, Y = PLS(algorithm=2, ddof=1), np.eye(CLASSES)[y]

    def work():
        model.fit(X, Y, COMPONENTS)
        jax.block_until_ready(model.B)

    return work, lambda _: f"{np.mean(np.asarray(model.predict(X[:JUDGED], COMPONENTS)).argmax(1) == y[:JUDGED]):.2%}"


def _race_fits(shape, dtype):
    contestants = {"device=cuda": partial(one_fit, shape, dtype, device="cuda")}
    for route in ("moments", "passes"):
        contestants[f"route={route}"] = partial(one_fit, shape, dtype, route=route)
    contestants["ikpls on JAX, algorithm 2"] = partial(ikpls_jax, shape, dtype)
    race(f"One fit of {shape[0]:,} × {shape[1]:,} {dtype}", contestants, "Accuracy")


def tall():
    _race_fits(TALL, "uint8")
    _race_fits(TALL, "float64")


def wide():
    _race_fits(WIDE, "float32")


def folds():
    contestants = {f"device={name}": partial(ten_folds, WIDE, "float32", device=name) for name in ("cuda", "cpu")}
    race(f"Ten folds of {WIDE[0]:,} × {WIDE[1]:,} float32", contestants, "Error")


if __name__ == "__main__":
    main(tall, wide, folds)
