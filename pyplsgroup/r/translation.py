"""The R call that fits the same model as an estimator."""

from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from ..estimators.task import Task
from ..solver import kernels
from ..solver.settings import Shrinkage

FUNCTIONS = {kernels.NONE: "sPLS", kernels.LASSO: "sPLS", kernels.GROUP: "gPLS", kernels.SPARSE_GROUP: "sgPLS"}
REGULARISED = {
    kernels.NONE: "none",
    kernels.LASSO: "sparse",
    kernels.GROUP: "group",
    kernels.SPARSE_GROUP: "sparse group",
}


@dataclass(frozen=True, eq=False)
class Translation:
    package: str
    function: str
    arguments: dict[str, Any]
    columns: dict[str, np.ndarray]  # by side, ours in the order that R gets them
    X: np.ndarray
    Y: Any


def _refuse(reason: str) -> NoReturn:
    raise PLSError(f"R cannot fit this model: {reason}.")


def _columns(shrinkage: Shrinkage, varies: np.ndarray, names: pd.Index) -> np.ndarray:
    """R needs contiguous groups, with a copy of a column for each, and fails on a constant column."""
    if shrinkage.groups is None:
        return np.flatnonzero(varies)
    if not varies.all():
        _refuse(
            f"it fails on the constant columns {listing(names[~varies], 3)}, "
            "and leaving them out would change the group sizes"
        )
    if len(shrinkage.groups) < 2:
        _refuse("it needs at least two groups")
    return shrinkage.groups.members


def _penalty(shrinkage: Shrinkage, side: str, width: int, count: int) -> dict[str, Any]:
    if shrinkage.kind == kernels.NONE:
        return {}
    rules = shrinkage.rules[:count]
    arguments = {f"keep{side}": np.minimum(rules[:, 0], width)}
    if shrinkage.groups is not None:
        arguments[f"ind.block.{side.lower()}"] = shrinkage.groups.pointer[1:-1]
    return arguments | ({f"alpha.{side.lower()}": rules[:, 1]} if shrinkage.kind == kernels.SPARSE_GROUP else {})


def _bigsgpls(task: Task, kind: int, count: int, arguments: dict[str, Any]) -> dict[str, Any]:
    settings = task.settings
    if not task.scale:
        _refuse("bigsgPLS always scales")
    if settings.rules != "bigsgPLS" and kind in (kernels.LASSO, kernels.SPARSE_GROUP):
        _refuse("only bigsgPLS has PLS-SVD, and it shrinks and stops differently. Set rules=bigsgPLS")
    for name in arguments.keys() & {"alpha.x", "alpha.y"}:
        if np.ptp(arguments[name]):
            _refuse(f"bigsgPLS takes one {name} for all components")
        arguments[name] = arguments[name][0]
    case = {"svd": 1, "canonical": 2, "regression": 4}[settings.mode]
    return arguments | {"regularised": REGULARISED[kind], "H": count, "case": case, "epsilon": settings.tol}


def translate(estimator: Any, task: Task) -> Translation:
    settings, model, count = task.settings, estimator._model, estimator.n_components_
    kinds = {settings.x.kind, settings.y.kind} - {kernels.NONE}
    if not estimator._nested:
        _refuse("gradient PLS and attention PLS are in neither sgPLS nor bigsgPLS")
    if kernels.SUBGROUP in kinds:
        _refuse("neither sgPLS nor bigsgPLS has the subgroup penalty")
    if task.scale == "pareto":
        _refuse("neither sgPLS nor bigsgPLS has Pareto scaling")
    if not count:
        _refuse("the data hold no component")
    kind, columns, blocks = max(kinds, default=kernels.NONE), {}, {}
    arguments: dict[str, Any] = {}
    for side, shrinkage, half, block in zip(
        "XY", (settings.x, settings.y), (model.x, model.y), task.blocks(), strict=True
    ):
        columns[side] = _columns(shrinkage, half.norms > 0, task.fitted.names(side))
        blocks[side] = block.chunk()[:, columns[side]].astype(float)
        arguments |= _penalty(shrinkage, side, len(columns[side]), count)
    X, Y = blocks.values()
    if settings.mode == "cca":
        if kinds:
            _refuse("bigsgPLS's case 3 does not run, and no other package has this sparse CCA")
        X, Y = X / model.x.scale[columns["X"]], Y / model.y.scale[columns["Y"]]
        if not any(settings.ridge):
            return Translation("stats", "cancor", {}, columns, X, Y)
        return Translation(
            "mixOmics",
            "rcc",
            {"ncomp": count, "lambda1": settings.ridge[0], "lambda2": settings.ridge[1]},
            columns,
            X,
            Y,
        )
    if settings.mode == "svd" or settings.rules == "bigsgPLS":
        return Translation("bigsgPLS", "bigsgpls", _bigsgpls(task, kind, count, arguments), columns, X, Y)
    arguments |= {"ncomp": count, "max.iter": settings.max_iter, "tol": settings.tol}
    if kind == kernels.SPARSE_GROUP:
        arguments["upper.lambda"] = 1e9
    if task.samples.classes is not None and task.scale:
        return Translation(
            "sgPLS", FUNCTIONS[kind] + "da", arguments, columns, X, pd.Categorical(np.asarray(task.samples.codes))
        )
    return Translation(
        "sgPLS", FUNCTIONS[kind], arguments | {"mode": settings.mode, "scale": bool(task.scale)}, columns, X, Y
    )
