"""The R call that fits the same model."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pandas as pd

from ..data.block import Block
from ..engine.model import Model
from ..engine.task import Task
from ..errors import PLSError, listing
from ..solver import modes
from ..solver.penalties import GroupLasso, Lasso, Penalty, SparseGroupLasso, stored_kind
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from .arguments import Regularised
from .big import CASES

IN_R: dict[type[Penalty], Regularised] = {
    Lasso: Regularised.SPARSE,
    GroupLasso: Regularised.GROUP,
    SparseGroupLasso: Regularised.SPARSE_GROUP,
}


@dataclass(frozen=True, eq=False)
class RBlock:
    """A prepared block as R gets it."""

    columns: np.ndarray  # ours, in R's order
    values: np.ndarray
    arguments: dict[str, np.ndarray]  # those of its penalty


@dataclass(frozen=True, eq=False)
class Translation:
    package: str
    function: str
    arguments: dict[str, object]
    X: np.ndarray
    Y: np.ndarray | pd.Categorical
    columns: dict[str, np.ndarray]  # by side, ours in the order that R gets them
    kind: Regularised


def _refuse(reason: str) -> NoReturn:
    raise PLSError(f"R cannot fit this model: {reason}.")


def _kind(shrinkage: Shrinkage) -> Regularised:
    if shrinkage.penalty is None:
        return Regularised.NONE
    penalty = stored_kind(shrinkage.penalty)
    if penalty not in IN_R:
        name = "subgroup" if penalty.needs_subgroups else penalty.__name__
        _refuse(f"neither sgPLS nor bigsgPLS has the {name} penalty")
    return IN_R[penalty]


def _columns(shrinkage: Shrinkage, varies: np.ndarray, names: pd.Index) -> np.ndarray:
    """R needs contiguous groups, with a copy of a column for each, and fails on a constant column."""
    used = np.arange(len(varies)) if shrinkage.used is None else shrinkage.used
    if shrinkage.groups is None:
        return used[varies[used]]
    constant = used[~varies[used]]
    if len(constant):
        _refuse(
            f"it fails on the constant columns {listing(names[constant], 3)}, "
            "and leaving them out would change the group sizes"
        )
    if len(shrinkage.groups) < 2:
        _refuse("it needs at least two groups")
    return shrinkage.groups.members


def _r_block(model: Model, side: str, shrinkage: Shrinkage, block: Block) -> RBlock:
    columns = _columns(shrinkage, model.part(side).norms > 0, model.columns(side).names)
    arguments, count = {}, model.components
    if shrinkage.penalty is not None:
        arguments[f"keep{side}"] = np.minimum(shrinkage.values("keep")[:count], len(columns))
    if shrinkage.groups is not None:
        arguments[f"ind.block.{side.lower()}"] = shrinkage.groups.pointer[1:-1]
    if _kind(shrinkage) is Regularised.SPARSE_GROUP:
        arguments[f"alpha.{side.lower()}"] = shrinkage.values("alpha")[:count]
    return RBlock(columns, block.chunk()[:, columns].astype(float), arguments)


def _cca(model: Model, settings: Settings, x: RBlock, y: RBlock) -> Translation:
    if settings.is_penalised:
        _refuse("bigsgPLS's case 3 does not run, and no other package has this sparse CCA")
    X, Y = x.values / model.solution.x.scale[x.columns], y.values / model.solution.y.scale[y.columns]
    columns = {"X": x.columns, "Y": y.columns}
    if not (settings.x_ridge or settings.y_ridge):
        return Translation("stats", "cancor", {}, X, Y, columns, Regularised.NONE)
    arguments: dict[str, object] = {"ncomp": model.components, "lambda1": settings.x_ridge, "lambda2": settings.y_ridge}
    return Translation("mixOmics", "rcc", arguments, X, Y, columns, Regularised.NONE)


def _bigsgpls(model: Model, settings: Settings, kind: Regularised, x: RBlock, y: RBlock) -> Translation:
    if not model.method.options.scale:
        _refuse("bigsgPLS always scales")
    if settings.rules != "bigsgPLS" and kind in (Regularised.SPARSE, Regularised.SPARSE_GROUP):
        _refuse("only bigsgPLS has PLS-SVD, and it shrinks and stops differently. Set rules=bigsgPLS")
    arguments: dict[str, object] = {}
    for name, values in (x.arguments | y.arguments).items():
        is_alpha = name.startswith("alpha")
        if is_alpha and np.ptp(values):
            _refuse(f"bigsgPLS takes one {name} for all components")
        arguments[name] = values[0] if is_alpha else values
    cases = {method.mode: case for case, method in CASES.items()}
    arguments |= {
        "regularised": kind.value,
        "H": model.components,
        "case": cases[settings.mode],
        "epsilon": settings.tol,
    }
    return Translation("bigsgPLS", "bigsgpls", arguments, x.values, y.values, {"X": x.columns, "Y": y.columns}, kind)


def _sgpls(model: Model, task: Task, kind: Regularised, x: RBlock, y: RBlock) -> Translation:
    settings, labels, scale = task.settings, task.study.labels, model.method.options.scale
    columns = {"X": x.columns, "Y": y.columns}
    arguments: dict[str, object] = {**x.arguments, **y.arguments}
    arguments |= {"ncomp": model.components, "max.iter": settings.max_iter, "tol": settings.tol}
    if kind is Regularised.SPARSE_GROUP:
        arguments["upper.lambda"] = 1e9
    if labels is not None and scale:  # the da forms always scale
        classes = pd.Categorical(np.asarray(labels.codes))
        return Translation("sgPLS", kind.function + "da", arguments, x.values, classes, columns, kind)
    arguments |= {"mode": settings.mode.name, "scale": bool(scale)}
    return Translation("sgPLS", kind.function, arguments, x.values, y.values, columns, kind)


def translate(model: Model, task: Task) -> Translation:
    """For the model that the task gives."""
    settings = task.settings
    if not model.method.nested:
        _refuse("gradient PLS and attention PLS are in neither sgPLS nor bigsgPLS")
    kind = max(_kind(settings.x), _kind(settings.y), key=list(Regularised).index)
    if model.method.options.scale == "pareto":
        _refuse("neither sgPLS nor bigsgPLS has Pareto scaling")
    if not model.components:
        _refuse("the data hold no component")
    x = _r_block(model, "X", settings.x, task.prepared.x)
    y = _r_block(model, "Y", settings.y, task.prepared.y)
    if settings.mode is modes.CCA:
        return _cca(model, settings, x, y)
    if settings.mode is modes.SVD or settings.rules == "bigsgPLS":
        return _bigsgpls(model, settings, kind, x, y)
    return _sgpls(model, task, kind, x, y)
