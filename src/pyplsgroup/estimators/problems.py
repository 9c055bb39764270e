"""Estimators and pipelines as problems for validation."""

from dataclasses import dataclass, replace
from functools import partial
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..data.chunks import Execution
from ..data.matching import match, source_of
from ..data.readers import open_table
from ..data.sparse import is_sparse
from ..data.study import Study, from_arguments
from ..data.types import Data
from ..engine.model import Model, model_of
from ..errors import PLSError, listing
from ..prepare.gaps import gaps_per_row
from ..prepare.imputation import usable_rows
from ..validation.outputs import Outputs
from ..validation.problem import AnyProblem, ForeignProblem, Problem, Search, for_resampling
from .base import Estimator, as_response, holding


def _front_of(pipeline: Pipeline) -> Pipeline:
    """Its steps but the last, unfitted."""
    return Pipeline([*clone(pipeline).steps[:-1], ("pyplsgroup step", "passthrough")])


@dataclass(frozen=True, eq=False)
class _Outsider:
    """An unfitted scikit-learn model, with X as it was given. Its studies have a stand-in for X."""

    model: BaseEstimator
    X: Data
    study: Study

    def _x(self, study: Study) -> Data:
        return _safe_indexing(self.X, study.x.stored_rows())

    def _y(self, study: Study) -> np.ndarray:
        if study.labels is not None:
            return study.labels.classes[study.labels.codes]
        return study.y[:][:, 0] if study.vector else study.y[:]

    def front(self, training: Study, test: Study) -> tuple[Study, Study]:
        """For a pipeline that ends in PLS."""
        steps = _front_of(self.model)
        x = open_table(steps.fit_transform(self._x(training), self._y(training)), "X").block()
        sources = [source_of(x, "X")]
        test_x = match(steps.transform(self._x(test)), sources, type(self.model[-1]).__name__)
        return replace(training, x=x, x_sources=sources), replace(test, x=test_x, x_sources=sources)

    def fitted_pipeline(self, tuned: Model) -> Pipeline:
        """It is fitted again, since its earlier steps may be random."""
        pipeline = clone(self.model)
        last = holding(pipeline[-1], tuned)
        pipeline.fit(self._x(self.study), self._y(self.study))
        holding(last, replace(model_of(last), provenance=tuned.provenance, calibration=tuned.calibration))
        return pipeline

    def predict(self, training: Study, test: Study) -> Outputs:
        """For any other model."""
        model, new = clone(self.model).fit(self._x(training), self._y(training)), self._x(test)
        predicted = np.asarray(model.predict(new))
        if test.classes is None:
            return Outputs(predicted.reshape(len(test), -1))
        classes = pd.Index(test.classes)
        codes = classes.get_indexer(predicted)
        method = getattr(model, "predict_proba", None) or getattr(model, "decision_function", None)
        if method is None:
            return Outputs(np.eye(len(classes))[codes], codes)
        strengths = np.asarray(method(new))
        if strengths.ndim == 1:
            strengths = np.column_stack([-strengths, strengths])
        values = np.full((len(test), len(classes)), -np.inf)
        values[:, classes.get_indexer(model.classes_)] = strengths
        return Outputs(values, codes)


def _outsider(model: BaseEstimator, X: Data, y: Data | None, by: ArrayLike | None, missing: str = "error") -> _Outsider:
    """`missing` is that of the PLS step. Rows that it would drop from any fold are dropped from all."""
    X = X.tocsr() if is_sparse(X) else X  # not every format can give some of its rows
    marks = np.zeros((np.shape(cast(np.ndarray, X))[0], 1))
    if missing == "drop":
        marks[gaps_per_row(open_table(_front_of(model).fit_transform(X, y), "X").block(), Execution()) > 0] = np.nan
    stand_in = pd.DataFrame(marks, X.index if isinstance(X, pd.DataFrame) else None)
    study = usable_rows(from_arguments(stand_in, y, is_classifier(model)), missing, Execution())
    return _Outsider(clone(model), X, for_resampling(study, by))


def _fitted_clone(estimator: Estimator, model: Model) -> Estimator:
    return holding(clone(estimator), model)


def problem_for(
    model: BaseEstimator, X: Data, y: Data | None, by: ArrayLike | None, search: Search | None
) -> AnyProblem:
    """A model that came out of tuning is tuned again wherever it is refitted, unless `search` says otherwise."""
    if not hasattr(model, "fit"):
        raise PLSError(f"Expected a formula or an estimator, not {model!r:.60}.")
    last = model[-1] if isinstance(model, Pipeline) else model
    if not isinstance(last, Estimator):
        if search is not None:
            raise PLSError("Tuning needs a pyplsgroup estimator, or a pipeline that ends in one.")
        outsider = _outsider(model, X, y, by)
        return ForeignProblem(outsider.study, outsider.predict)
    method = last.__pls_method__()
    tuned_by = model_of(last).provenance.tuned_by if last.__sklearn_is_fitted__() else None
    if search is None and tuned_by is not None:
        method, search = method.with_params(tuned_by.start), Search.repeating(tuned_by)
    if last is model:
        study = for_resampling(method.study_of(X, as_response(y, method)), by, method.roles)
        return Problem(method, study, partial(_fitted_clone, clone(last)), search)
    method.check()
    if names := method.roles.for_training:
        raise PLSError(f"The steps of a pipeline do not pass on {listing(names)}. Use x_transform in their place.")
    outsider = _outsider(model, X, y, by, method.missing)
    return Problem(method, outsider.study, outsider.fitted_pipeline, search, outsider.front)
