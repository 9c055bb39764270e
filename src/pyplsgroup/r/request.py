"""A call to one of the six fitting functions of sgPLS: its method, and its result under R's keys."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Study
from ..errors import check_count
from ..methods.pls import Canonical, Discriminant, Regression
from ..model.method import Method
from ..model.model import Model
from ..model.task import fit as fit_method
from ..products.moments import standardised
from ..runtime.docstrings import parameters_from
from ..runtime.memory import reserve
from .arguments import BlockArguments, Regularised, SgplsFit, matched, whole

NO_ARGUMENTS = BlockArguments()
PARAMETERS = """
X, Y : array-like, data frame or path
    The two blocks, with a row per sample.
mode : {"regression", "canonical"}, default "regression"
    Whether Y is deflated by the X scores or by its own.
max_iter : int, default 500
    The most iterations for a component.
tol : float, default 1e-6
    The change in the X weights at which a component has converged.
ind_block_x : sequence of int
    The last column of each group of X but the final one, counting from 1.
ind_block_y : sequence of int, optional
    The same for Y. Without it, Y has no penalty.
alpha_x : float or sequence of float
    From 0 to 1: how much the columns within the kept groups of X are thinned.
upper_lambda : float, default 1e5
    In R, the bound of a root search. The roots are exact here, so it has no effect.
scale : bool, default True
    Whether to give each column unit variance. Columns are always centred.
folds : int or sequence of sequences of int, default 10
    The number of folds, or the rows of each, counting from 1.
validation : {"Mfold", "loo"}, default "Mfold"
    Use `folds`, or leave one row out at a time.
setseed : int, default 1
    It gives the folds that R gives.
progressBar : bool, default False
    It has no effect: a bar appears on a terminal when work is long.
X : array-like, data frame or path
    The predictors, with a row per sample.
Y : array-like or path
    Each sample's class. Classes are numbered in a Categorical's order, and otherwise sorted.
"""
documented = parameters_from(PARAMETERS)


@dataclass(frozen=True, eq=False)
class Request:
    """If the study has classes, it is for the function's da form."""

    kind: Regularised
    study: Study
    ncomp: int
    x: BlockArguments
    y: BlockArguments = NO_ARGUMENTS
    mode: str = "regression"
    max_iter: int = 500
    tol: float = 1e-6
    scale: bool = True
    upper_lambda: float | None = None

    @property
    def function(self) -> str:
        return self.kind.function + ("" if self.study.labels is None else "da")

    def method(self) -> Method:
        (mode,) = matched("mode", self.mode, ("regression", "canonical"))
        components = check_count("ncomp", whole(self.ncomp))
        params: dict[str, object] = {
            "n_components": components,
            "max_iter": whole(self.max_iter),
            "tol": self.tol,
            "scale": self.scale,
        }
        params |= self.x.first(components).params(self.kind, "x", self.study.x.shape[1])
        if self.study.labels is not None:
            return Discriminant.of(params)
        params |= self.y.first(components).params(self.kind, "y", self.study.y.shape[1])
        return Regression.of(params) if mode == "regression" else Canonical.of(params)

    def fit(self) -> SgplsFit:
        study = self.study
        cells = len(study) * (study.x.shape[1] + study.y.shape[1])
        reserve(8 * cells, f"The copy of X and Y in {self.function}'s result", "Use bigsgpls or a formula.")
        method = self.method()
        model = fit_method(method, method.study_of(study, None))
        entries = self._shared_entries(model) | self._group_entries(model.components)
        if study.labels is not None:
            entries["ind.mat"] = study.y[:].astype(float)
        return SgplsFit(entries, model, study)

    def _shared_entries(self, model: Model) -> dict[str, object]:
        study, solution = self.study, model.solution
        x, y, scores = solution.x, solution.y, model.score_pair(study)
        symmetric, absent = solution.mode.symmetric, np.full(y.loadings.shape, np.nan)
        return {
            "call": self.function,
            "X": standardised(study.x, x.mean, x.scale),
            "Y": standardised(study.y, y.mean, y.scale),
            "ncomp": model.components,
            "mode": solution.mode.name,
            "keepX": _kept(model, "X"),
            "keepY": _kept(model, "Y"),
            "mat.c": x.loadings,
            "mat.d": absent if symmetric else y.loadings,
            "mat.e": y.loadings if symmetric else absent,
            "loadings": {"X": x.weights, "Y": y.weights},
            "variates": {"X": scores.x, "Y": scores.y},
            "names": {
                "X": model.layout.x.names.tolist(),
                "Y": model.layout.y.names.tolist(),
                "indiv": study.x.sample_names().tolist(),
            },
            "tol": self.tol,
            "max.iter": whole(self.max_iter),
            "iter": solution.iterations,
        }

    def _group_entries(self, count: int) -> dict[str, object]:
        entries: dict[str, object] = {}
        if self.kind is not Regularised.SPARSE:
            entries["ind.block.x"] = None if self.x.cuts is None else np.atleast_1d(self.x.cuts)
            entries["ind.block.y"] = None if self.y.cuts is None else np.atleast_1d(self.y.cuts)
        if self.kind is Regularised.SPARSE_GROUP:
            entries["alpha.x"] = _per_component(self.x.alpha, count)
            entries["alpha.y"] = _per_component(self.y.alpha, count)
            entries["upper.lambda"] = self.upper_lambda
        return entries


def _per_component(values: ArrayLike | None, count: int) -> np.ndarray | None:
    return None if values is None else np.resize(values, count)


def _kept(model: Model, side: str) -> np.ndarray:
    """The number of groups, or else of columns, that each component keeps."""
    penalty, columns = model.method.penalties.get(side), model.columns(side)
    if penalty is not None and penalty.keep is not None:
        return np.resize(penalty.keep, model.components).astype(int)
    return np.full(model.components, columns.width if columns.groups is None else len(columns.groups))
