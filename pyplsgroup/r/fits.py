"""sPLS, gPLS, sgPLS and their discriminant forms."""

from typing import Any

import numpy as np

from ..data.study import Study
from ..estimators.linear import PLSDA, PLSR, PLSW2A
from ..products.blocks import standardised
from ..runtime.memory import reserve
from .arguments import Fit, class_samples, matched, numeric_samples, penalty, required, whole

KINDS = {"sPLS": "sparse", "gPLS": "group", "sgPLS": "sparse group"}


def estimator_for(name: str, samples: Study, ncomp: int, given: dict[str, Any]) -> Any:
    kind, (mode,) = (
        KINDS[name.removesuffix("da")],
        matched("mode", given.get("mode", "regression"), ("regression", "canonical")),
    )
    params = {
        "n_components": whole(ncomp),
        "max_iter": whole(given.get("max_iter", 500)),
        "tol": given.get("tol", 1e-6),
        "scale": given.get("scale", True),
    }
    for side, block in (("x", samples.x), ("y", samples.y))[: 1 + (samples.classes is None)]:
        keep, cuts, alpha = (given.get(key) for key in (f"keep{side.upper()}", f"ind_block_{side}", f"alpha_{side}"))
        params |= penalty(side, kind, block.shape[1], keep, cuts, alpha)
    return (PLSDA if samples.classes is not None else PLSR if mode == "regression" else PLSW2A)(**params)


def _fit(name: str, X: Any, Y: Any, ncomp: int, **given: Any) -> Fit:
    samples = class_samples(X, Y) if name.endswith("da") else numeric_samples(X, Y)
    reserve(
        8 * len(samples) * (samples.x.shape[1] + samples.y.shape[1]),
        f"The copy of X and Y in {name}'s result",
        "Use bigsgpls or a formula.",
    )
    estimator = estimator_for(name, samples, ncomp, given).fit(samples)
    model, count = estimator._model, estimator.n_components_
    regression, absent = model.mode == "regression", np.full(model.y.loadings.shape, np.nan)

    def each(value: Any) -> Any:
        return None if value is None else np.resize(value, count)

    def kept(side: str, width: int) -> np.ndarray:
        groups, chosen = estimator._state.groups.get(side), getattr(estimator, f"{side.lower()}_penalty")
        return each(
            chosen.keep if chosen is not None and chosen.keep is not None else len(groups) if groups else width
        ).astype(int)

    fit = Fit(
        {
            "call": name,
            "X": standardised(samples.x, model.x.mean, model.x.scale),
            "Y": standardised(samples.y, model.y.mean, model.y.scale),
            "ncomp": count,
            "mode": model.mode,
            "keepX": kept("X", samples.x.shape[1]),
            "keepY": kept("Y", samples.y.shape[1]),
            "mat.c": model.x.loadings,
            "mat.d": model.y.loadings if regression else absent,
            "mat.e": absent if regression else model.y.loadings,
            "loadings": {"X": model.x.weights, "Y": model.y.weights},
            "variates": dict(zip("XY", estimator.transform(samples, samples), strict=True)),
            "names": {side: estimator._state.names(side).tolist() for side in "XY"}
            | {"indiv": samples.x.sample_names().tolist()},
            "tol": estimator.tol,
            "max.iter": estimator.max_iter,
            "iter": model.iterations,
        }
    )
    if not name.startswith("sPLS"):
        fit |= {
            f"ind.block.{side}": None if (cuts := given.get(f"ind_block_{side}")) is None else np.atleast_1d(cuts)
            for side in "xy"
        }
    if name.startswith("sgPLS"):
        fit |= {f"alpha.{side}": each(given.get(f"alpha_{side}")) for side in "xy"} | {
            "upper.lambda": given["upper_lambda"]
        }
    if samples.classes is not None:
        fit["ind.mat"] = samples.y[:].astype(float)
    fit.estimator, fit.samples = estimator, samples
    return fit


def sPLS(
    X: Any, Y: Any, ncomp: int, mode: str = "regression", max_iter: int = 500, tol: float = 1e-6,
    keepX: Any = None, keepY: Any = None, scale: bool = True,
) -> Fit:  # fmt: skip
    """Sparse PLS. `keepX` and `keepY` count columns; by default all are kept."""
    return _fit("sPLS", **locals())


def gPLS(
    X: Any, Y: Any, ncomp: int, mode: str = "regression", max_iter: int = 500, tol: float = 1e-6,
    keepX: Any = None, keepY: Any = None, ind_block_x: Any = None, ind_block_y: Any = None, scale: bool = True,
) -> Fit:  # fmt: skip
    """Group PLS. `ind_block_x` lists the last column of each group but the final one; `keepX` counts groups."""
    required(keepX=keepX)
    return _fit("gPLS", **locals())


def sgPLS(
    X: Any, Y: Any, ncomp: int, mode: str = "regression", max_iter: int = 500, tol: float = 1e-6,
    keepX: Any = None, keepY: Any = None, ind_block_x: Any = None, ind_block_y: Any = None,
    alpha_x: Any = None, alpha_y: Any = None, upper_lambda: float = 1e5, scale: bool = True,
) -> Fit:  # fmt: skip
    """Sparse group PLS. `upper_lambda` bounds R's root search; the roots are exact here, so it has no effect."""
    required(keepX=keepX, alpha_x=alpha_x)
    return _fit("sgPLS", **locals())


def sPLSda(X: Any, Y: Any, ncomp: int = 2, keepX: Any = None, max_iter: int = 500, tol: float = 1e-6) -> Fit:
    """Sparse PLS discriminant analysis of the classes in Y."""
    return _fit("sPLSda", **locals())


def gPLSda(
    X: Any, Y: Any, ncomp: int = 2, keepX: Any = None, max_iter: int = 500, tol: float = 1e-6, ind_block_x: Any = None
) -> Fit:
    """Group PLS discriminant analysis."""
    return _fit("gPLSda", **locals())


def sgPLSda(
    X: Any, Y: Any, ncomp: int = 2, keepX: Any = None, max_iter: int = 500, tol: float = 1e-6,
    ind_block_x: Any = None, alpha_x: Any = None, upper_lambda: float = 1e5,
) -> Fit:  # fmt: skip
    """Sparse group PLS discriminant analysis."""
    required(alpha_x=alpha_x)
    return _fit("sgPLSda", **locals())
