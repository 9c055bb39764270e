"""What is being validated: an estimator or a pipeline, its samples, and any tuning that it involves."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..data.chunks import Execution
from ..data.matching import match, source_of
from ..data.readers import open_table
from ..data.study import Study, from_arguments, gathered
from ..errors import PLSError, counted
from ..estimators.base import Estimator
from ..estimators.task import Task, check_enough, treat_missing
from .folds import Scheme


@dataclass(frozen=True)
class Search:
    """What to tune, by the estimator's parameter names, and how."""

    grid: dict[str, list[Any]]
    scheme: Scheme
    measure: str | None = None
    rule: str = "best"

    def as_data(self) -> dict[str, Any]:
        """For the model to carry. Given folds fit only the rows that they were made for, so they are not kept."""
        folds = self.scheme.folds if isinstance(self.scheme.folds, str | int | np.integer) else 5
        return {
            "grid": self.grid,
            "scheme": [folds, self.scheme.repeats, self.scheme.seed],
            "measure": self.measure,
            "rule": self.rule,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Search":
        return cls(data["grid"], Scheme(*data["scheme"]), data["measure"], data["rule"])


@dataclass(frozen=True, eq=False)
class Design:
    model: Any  # unfitted
    samples: Study
    raw: Any = None  # for a pipeline or a foreign estimator, X as it was given
    search: Search | None = None
    known: Task | None = None  # the task for other rows of the same columns, which saves checking again

    @property
    def pls(self) -> Estimator | None:
        last = self.model[-1] if isinstance(self.model, Pipeline) else self.model
        return last if isinstance(last, Estimator) else None

    def needs_pls(self, what: str) -> Estimator:
        if self.pls is None:
            raise PLSError(f"{what} needs a pyplsgroup estimator, or a pipeline that ends in one.")
        return self.pls

    @property
    def kind(self) -> str:
        if self.samples.classes is not None:
            return "classes"
        return "symmetric" if self.pls is not None and self.pls._symmetric else "regression"

    @property
    def threads(self) -> int | None:
        return None if self.pls is None else self.pls.threads

    @cached_property
    def task(self) -> Task:
        """For all the rows."""
        if self.raw is not None:
            return self.part(np.arange(len(self.samples)), np.arange(1))[0]
        return self.model._task_on(self.samples) if self.known is None else replace(self.known, samples=self.samples)

    def with_samples(self, samples: Study) -> "Design":
        return replace(self, samples=samples, known=self.task if self.raw is None else None)

    def with_params(self, params: dict[str, Any]) -> "Design":
        model = clone(self.model)
        (model[-1] if isinstance(model, Pipeline) else model).set_params(**params)
        return Design(model, self.samples, self.raw)

    def as_given(self, samples: Study) -> tuple[Any, np.ndarray]:
        """The X and y that a foreign estimator expects."""
        y = samples.y[:] if samples.classes is None else samples.classes[samples.codes]
        return _safe_indexing(self.raw, samples.x.stored_rows()), y[:, 0] if samples.vector and y.ndim > 1 else y

    def part(self, train: np.ndarray, test: np.ndarray) -> tuple[Task, Study]:
        """The PLS step's training task and test rows. Earlier steps of a pipeline are fitted on `train` alone."""
        if self.raw is None:
            return self.task.take(train), self.samples.take(test)
        pls = self.needs_pls("This")
        training, testing = self.samples.take(train), self.samples.take(test)
        steps = Pipeline([*clone(self.model).steps[:-1], ("pyplsgroup step", "passthrough")])
        x = open_table(steps.fit_transform(*self.as_given(training)), "X").block()
        sources = [source_of(x, "X")]
        new = match(steps.transform(self.as_given(testing)[0]), sources, type(pls).__name__)
        task = pls._task_on(pls._samples(replace(training, x=x, x_sources=sources), None))
        return task, replace(testing, x=replace(new, transform=pls.x_transform))

    def fit(self) -> Any:
        """A new model, fitted to all the rows."""
        model = clone(self.model)
        return model._fit_task(self.task) if self.raw is None else model.fit(*self.as_given(self.samples))


def _with_subjects(samples: Study, by: Any) -> Study:
    if isinstance(by, str):
        raise PLSError(f"With an estimator, `by` is a value per row of X, not a name such as {by!r}.")
    ids = samples.x.sample_ids
    if isinstance(by, pd.Series) and ids is not None and by.index.dtype.kind not in "iu" and by.index.is_unique:
        subjects = by.set_axis(by.index.astype(str)).reindex(ids).to_numpy()
    else:
        subjects, rows = np.asarray(by).reshape(-1), samples.x.values.shape[0]
        if len(subjects) != rows:
            raise PLSError(f"`by` has {counted(len(subjects), 'value')} for {counted(rows, 'row')}.")
        subjects = subjects[samples.x.stored_rows()]
    return replace(samples, subjects=subjects)


def design_for(model: Any, X: Any, y: Any = None, by: Any = None, search: Search | None = None) -> Design:
    """A model that came out of tuning is tuned again wherever it is refitted."""
    if not hasattr(model, "fit"):
        raise PLSError(f"Expected a formula or an estimator, not {model!r:.60}.")
    last = model[-1] if isinstance(model, Pipeline) else model
    tuned = last._state.search if isinstance(last, Estimator) and last.__sklearn_is_fitted__() else None
    if isinstance(model, Estimator):
        samples, raw = model._samples(X, y), None
    else:
        stand_in = pd.DataFrame(np.zeros((np.shape(X)[0], 1)), X.index if isinstance(X, pd.DataFrame) else None)
        samples, raw = from_arguments(stand_in, y, is_classifier(model)), X
        samples = treat_missing(samples, "error", Execution())
    check_enough(len(samples), samples.classes, samples.y.name)
    samples = gathered(samples if by is None else _with_subjects(samples, by))
    for row in np.flatnonzero(pd.isna(samples.subjects))[:1] if samples.subjects is not None else ():
        raise PLSError(f"`by` has no value for {samples.x.place(row)}.")
    design = Design(clone(model), samples, raw)
    if tuned and search is None:
        return replace(design.with_params(tuned["start"]), search=Search.from_data(tuned))
    return replace(design, search=search)
