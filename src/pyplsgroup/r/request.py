"""A call to one of the six fitting functions of sgPLS: its method, and its result under R's keys."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..data.study import Study
from ..engine.method import Method
from ..engine.model import Model
from ..engine.penalised import Canonical, Discriminant, Regression
from ..engine.task import fit as fit_method
from ..errors import check_count
from ..products.scaling import standardised
from ..runtime.memory import reserve
from .arguments import BlockArguments, Regularised, matched, whole
from .result import SgplsFit

NO_ARGUMENTS = BlockArguments()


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
