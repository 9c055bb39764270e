"""The R call that fits the same model."""

from dataclasses import dataclass, replace
from typing import NoReturn

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..errors import PLSError, listing
from ..methods.pls import MeanCentred, Pca, Penalised
from ..model.method import Method
from ..model.model import Model
from ..model.task import Task
from ..preprocessing.levels import ByStudy, Levels, Multilevel
from ..preprocessing.missing import Imputation
from ..preprocessing.recipe import Chain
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
LEFT_TO_R = (Multilevel, ByStudy)


@dataclass(frozen=True, eq=False)
class RBlock:
    """A prepared block as R gets it."""

    columns: np.ndarray  # ours, in R's order
    values: np.ndarray
    arguments: dict[str, np.ndarray]  # those of its penalty


@dataclass(frozen=True)
class Handover:
    """The one column that sorts the rows into subjects or studies."""

    option: str  # `multilevel` or `study`, which mixOmics calls the same
    column: str

    @classmethod
    def of(cls, method: Method) -> "Handover | None":
        """Refuses the designs that R lacks."""
        design = method.design
        if design.covariates:
            refuse("sgPLS, bigsgPLS and mixOmics have no `adjust`")
        if design.weights is not None:
            refuse("sgPLS, bigsgPLS and mixOmics have no `weights`")
        if design.subject is not None and design.study is not None:
            refuse("mixOmics takes `multilevel` or `study`, but not both")
        if design.subject is not None:
            return cls("multilevel", design.subject)
        return None if design.study is None else cls("study", design.study)

    def levels(self, rows: Matrix) -> pd.Categorical:
        """Each row's subject or study."""
        levels = Levels.of(rows, self.column)
        return pd.Categorical(levels.names[levels.codes])

    def fit_arguments(self, rows: Matrix) -> dict[str, object]:
        levels = self.levels(rows)
        return {"study": levels} if self.option == "study" else {"multilevel": pd.DataFrame({"sample": levels})}

    def predict_arguments(self, rows: Matrix) -> dict[str, object]:
        return {"study.test": self.levels(rows)} if self.option == "study" else self.fit_arguments(rows)


@dataclass(frozen=True, eq=False)
class Translation:
    package: str
    function: str
    arguments: dict[str, object]
    X: np.ndarray
    Y: np.ndarray | pd.Categorical
    columns: dict[str, np.ndarray]  # by side, ours in the order that R gets them
    kind: Regularised
    handover: Handover | None = None


def _kind(shrinkage: Shrinkage) -> Regularised:
    if shrinkage.penalty is None:
        return Regularised.NONE
    penalty = stored_kind(shrinkage.penalty)
    if penalty not in IN_R:
        name = "subgroup" if penalty.needs_subgroups else penalty.__name__
        refuse(f"neither sgPLS nor bigsgPLS has the {name} penalty")
    return IN_R[penalty]


def _joint_kind(settings: Settings) -> Regularised:
    """R takes one kind of penalty for both blocks."""
    return max(_kind(settings.x), _kind(settings.y), key=list(Regularised).index)


def _columns(shrinkage: Shrinkage, varies: np.ndarray, names: pd.Index) -> np.ndarray:
    """R needs contiguous groups, with a copy of a column for each, and fails on a constant column."""
    used = np.arange(len(varies)) if shrinkage.used is None else shrinkage.used
    if shrinkage.groups is None:
        return used[varies[used]]
    constant = used[~varies[used]]
    if len(constant):
        refuse(
            f"it fails on the constant columns {listing(names[constant], 3)}, "
            "and leaving them out would change the group sizes"
        )
    if len(shrinkage.groups) < 2:
        refuse("it needs at least two groups")
    return shrinkage.groups.members


def _r_block(model: Model, side: str, shrinkage: Shrinkage, block: Matrix) -> RBlock:
    chain = model.preparation.x if side == "X" else model.preparation.y
    block = done_here(chain).on(block, model.method.execution)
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
        refuse("bigsgPLS's case 3 does not run, and no other package has this sparse CCA")
    X, Y = x.values / model.solution.x.scale[x.columns], y.values / model.solution.y.scale[y.columns]
    columns = {"X": x.columns, "Y": y.columns}
    if not (settings.x_ridge or settings.y_ridge):
        return Translation("stats", "cancor", {}, X, Y, columns, Regularised.NONE)
    arguments: dict[str, object] = {"ncomp": model.components, "lambda1": settings.x_ridge, "lambda2": settings.y_ridge}
    return Translation("mixOmics", "rcc", arguments, X, Y, columns, Regularised.NONE)


def _bigsgpls(model: Model, settings: Settings, kind: Regularised, x: RBlock, y: RBlock) -> Translation:
    if not model.method.options.scale:
        refuse("bigsgPLS always scales")
    if settings.rules != "bigsgPLS" and kind in (Regularised.SPARSE, Regularised.SPARSE_GROUP):
        refuse("only bigsgPLS has PLS-SVD, and it shrinks and stops differently. Set rules=bigsgPLS")
    arguments: dict[str, object] = {}
    for name, values in (x.arguments | y.arguments).items():
        is_alpha = name.startswith("alpha")
        if is_alpha and np.ptp(values):
            refuse(f"bigsgPLS takes one {name} for all components")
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


def _shrinks(block: RBlock, side: str) -> np.ndarray:
    """For each component, whether the lasso drops any column."""
    return block.arguments.get(f"keep{side}", np.inf) < np.array([len(block.columns)])


def _mixomics(model: Model, task: Task, kind: Regularised, handover: Handover, x: RBlock, y: RBlock) -> Translation:
    settings, labels, only = task.settings, task.study.labels, f"only mixOmics has `{handover.option}`"
    if (_shrinks(y, "Y") & ~_shrinks(x, "X")).any():
        refuse(f"{only}, and with keepY alone it iterates, where sgPLS and pyplsgroup take one step")
    arguments: dict[str, object] = {**x.arguments, **y.arguments, **handover.fit_arguments(task.study.x)}
    arguments |= {"ncomp": model.components, "max.iter": settings.max_iter, "tol": settings.tol}
    arguments |= {"mode": settings.mode.name, "scale": bool(model.method.options.scale)}
    function = "mint.spls" if handover.option == "study" else "spls"
    columns = {"X": x.columns, "Y": y.columns}
    if labels is None:
        return Translation("mixOmics", function, arguments, x.values, y.values, columns, kind, handover)
    classes = pd.Categorical(np.asarray(labels.codes) + 1)  # it predicts labels, where sgPLS predicts their numbers
    return Translation("mixOmics", function + "da", arguments, x.values, classes, columns, kind, handover)


def check_method(method: Method) -> Handover | None:
    """Refuse what R lacks whatever the data are, before any work. Returns the design that R is to apply."""
    if method.votes:
        raise PLSError(
            f"`compare` does not take {method.label}: mixOmics starts its block methods elsewhere, and may "
            "converge to another answer that is just as valid. See docs/blocks.md."
        )
    if not isinstance(method, Penalised) or isinstance(method, Pca | MeanCentred) or method.response.is_outcome:
        refuse(f"{method.name} is in neither sgPLS nor bigsgPLS")
    if method.ortho is not None:
        refuse("neither sgPLS nor bigsgPLS has orthogonal components")
    if method.options.scale == "pareto":
        refuse("neither sgPLS nor bigsgPLS has Pareto scaling")
    return Handover.of(method)


def check_design(handover: Handover, settings: Settings) -> None:
    """Refuse the modes and penalties that mixOmics lacks."""
    kind, only = _joint_kind(settings), f"only mixOmics has `{handover.option}`"
    if settings.mode.symmetric and settings.mode is not modes.CANONICAL:
        refuse(f"{only}, and not with mode={settings.mode.name}")
    if kind not in (Regularised.NONE, Regularised.SPARSE):
        refuse(f"{only}, and it has no {kind.value} penalty")
    if kind is Regularised.SPARSE and settings.rules != "sgPLS":
        refuse(f"{only}, and it does not shrink as rules={settings.rules} does")


def translate(model: Model, task: Task) -> Translation:
    """For the model that the task gives. Any design must have passed `check_design`."""
    settings, handover = task.settings, check_method(model.method)
    kind = _joint_kind(settings)
    if not model.components:
        refuse("the data hold no component")
    x = _r_block(model, "X", settings.x, task.study.x)
    y = _r_block(model, "Y", settings.y, task.study.y)
    if handover is not None:
        return _mixomics(model, task, kind, handover, x, y)
    if settings.mode is modes.CCA:
        return _cca(model, settings, x, y)
    if settings.mode is modes.SVD or settings.rules == "bigsgPLS":
        return _bigsgpls(model, settings, kind, x, y)
    return _sgpls(model, task, kind, x, y)


def refuse(reason: str) -> NoReturn:
    raise PLSError(f"R cannot fit this model: {reason}.")


def done_here(chain: Chain) -> Chain:
    """The steps whose result R gets in place of the data."""
    return Chain(tuple(fitted for fitted in chain.steps if not isinstance(fitted.step, LEFT_TO_R)))


def left_to_r(chain: Chain) -> Chain:
    """As mixOmics does them, which leaves a new study's responses standardised."""
    steps = []
    for fitted in chain.steps:
        if isinstance(fitted.step, ByStudy):
            steps.append(replace(fitted, step=ByStudy(fitted.step.study, fitted.step.scale)))
        elif isinstance(fitted.step, Multilevel):
            steps.append(fitted)
    return Chain(tuple(steps))


def unchecked_steps(model: Model, has_gaps: bool) -> list[str]:
    """In words, what was done to the data before R got them."""
    words = []
    for side, chain in (("X", model.preparation.x), ("Y", model.preparation.y)):
        for fitted in done_here(chain).steps:
            if has_gaps or not isinstance(fitted.step, Imputation):
                words.append(fitted.step.words(side, fitted.learnt))
    return words
