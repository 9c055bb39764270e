"""What a fold's model says about the rows that it has not seen."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..solver.classes import winners
from ..solver.solution import Solution
from .design import Design
from .foldloop import Part
from .folds import Fold


@dataclass(frozen=True)
class Outputs:
    """Responses or class indicators; for symmetric methods, one component's X and Y scores as two columns."""

    values: np.ndarray
    classes: np.ndarray | None = None


@dataclass
class HeldOut:
    """Scores are kept, and predictions for any component count are made from them when asked for."""

    models: dict[int, tuple[Solution, np.ndarray]]  # by count; the last also serves the counts that it nests
    distance: str | None = None
    y_scores: np.ndarray | None = None
    chosen: int | None = None  # the count to report, where tuning chose it
    params: dict[str, Any] = field(default_factory=dict)
    fixed: Outputs | None = None  # from an estimator that has no components
    mean: np.ndarray | None = None  # of the training responses

    @property
    def warnings(self) -> list[str]:
        return [message for model, _ in self.models.values() for message in model.warnings]

    def at(self, count: int | None = None) -> Outputs:
        """By default, for the model as specified or as tuned."""
        if self.fixed is not None:
            return self.fixed
        count = count or self.chosen or max(self.models)
        model, scores = self.models.get(count) or self.models[max(self.models)]
        if self.y_scores is not None:
            if count > model.components:
                return Outputs(np.zeros((len(scores), 2)))
            return Outputs(np.c_[scores[:, count - 1], self.y_scores[:, count - 1]])
        values = model.responses(scores, count)
        if self.distance is None:
            return Outputs(values)
        decisions = values if self.distance == "max" else model.decisions(scores, self.distance, count)
        return Outputs(values, winners(decisions))


def hold_out(design: Design, part: Part, every_count: bool = True) -> HeldOut:
    pls, task = design.needs_pls("This"), part.task
    most, products = task.settings.components, part.products() if pls._linear else None
    held = HeldOut({}, pls._distance if design.kind == "classes" else None)
    for count in range(1, most + 1) if every_count and pls._linear and not pls._nested else [most]:
        model = pls._solve(replace(task, settings=replace(task.settings, components=count)), products)
        held.models[count], held.mean = (model.slim(), part.scores(model)), model.y.mean
    if design.kind == "symmetric":
        held.y_scores = part.y_scores(model)
    return held


def hold_out_foreign(design: Design, fold: Fold) -> HeldOut:
    """For an estimator or pipeline that does not end in PLS."""
    samples = design.samples
    training = samples.take(fold.train(len(samples)))
    model = clone(design.model).fit(*design.as_given(training))
    new = design.as_given(samples.take(fold.test))[0]
    predicted = np.asarray(model.predict(new))
    if samples.classes is None:
        return HeldOut({}, fixed=Outputs(predicted.reshape(len(fold.test), -1)), mean=training.y[:].mean(axis=0))
    index = pd.Index(samples.classes)
    codes = index.get_indexer(predicted)
    values = np.eye(len(index))[codes]
    if method := getattr(model, "predict_proba", None) or getattr(model, "decision_function", None):
        strengths = np.asarray(method(new))
        values[:] = -np.inf
        values[:, index.get_indexer(model.classes_)] = (
            np.c_[-strengths, strengths] if strengths.ndim == 1 else strengths
        )
    return HeldOut({}, fixed=Outputs(values, codes))
