"""Estimators and pipelines as problems for validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from ..data.chunks import Execution
from ..data.join.align import align
from ..data.join.ids import as_predictors
from ..data.matrix import Matrix
from ..data.sources import source_of
from ..data.sparse import is_sparse
from ..data.stores import as_pandas, is_frame, pick
from ..data.study import Study
from ..data.table import Data, Table, as_text
from ..errors import PLSError, listing
from ..io.arguments import from_arguments, match
from ..io.opening import open_table
from ..model.method import CHAINS, Method
from ..model.model import Model, model_of
from ..preprocessing.missing import gaps_per_row, usable_rows
from ..preprocessing.transforms import as_parameter, as_transforms
from ..responses.base import Outputs
from ..validation.problem import Alternative, AnyProblem, ForeignProblem, Problem, Search, for_resampling
from ..validation.search import tunable
from .base import Estimator, as_response, holding, method_for
from .loading import estimator_of

ALTERNATIVES = ("method", "x_penalty", "y_penalty", "scale", "distance", *CHAINS)  # what a grid may give as wholes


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
        owner = type(self.model[-1]).__name__
        test_x = match(steps.transform(self._x(test)), sources, owner) if len(test) else test.x
        return replace(training, x=x, x_sources=sources), replace(test, x=test_x, x_sources=sources)

    def rows_with_gaps(self) -> np.ndarray:
        """Those of X that still have one when they reach the last step."""
        x = open_table(_front_of(self.model).fit_transform(self._x(self.study), self._y(self.study)), "X").block()
        return self.study.x.stored_rows()[gaps_per_row(x, Execution()) > 0]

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


def _without_ids(model: BaseEstimator, X: Data, predictors: pd.Index) -> Data:
    """A ColumnTransformer may count columns, so it gets zeros in place of IDs, but for those that it names."""
    frame = cast(pd.DataFrame, as_pandas(X))
    is_id = ~as_text(frame.columns).isin(predictors)
    if not is_id.any():
        return X
    first = model[0] if isinstance(model, Pipeline) else model
    if not isinstance(first, ColumnTransformer):
        return frame.loc[:, ~is_id]
    named = [name for _, _, columns in first.transformers for name in np.ravel(columns) if isinstance(name, str)]
    frame = frame.copy(deep=False)
    for column in np.flatnonzero(is_id & ~frame.columns.isin(named)):
        frame.isetitem(column, np.zeros(len(frame)))
    return frame


def _numbers(X: Data, table: Table, study: Study) -> Matrix | None:
    """The study's rows of X, with gaps for any text. None unless X is a table."""
    if not is_frame(X):
        if getattr(X, "ndim", 0) != 2 or np.dtype(getattr(X, "dtype", object)).kind not in "biuf":
            return None
        table = open_table(X, "X")
    columns = table.data_columns()
    names = None if table.columns is None else table.columns[columns]
    return Matrix(pick(table.values, columns), columns=names).take(study.x.stored_rows())


def _outsider(model: BaseEstimator, X: Data, y: Data | None, by: ArrayLike | None, missing: str = "error") -> _Outsider:
    """X and y are joined as for an estimator. Rows that the PLS step's `missing` would drop from any fold leave all."""
    X = X.tocsr() if is_sparse(X) else X  # not every format can give some of its rows
    response: Data | Table | None = y
    if is_frame(X) and y is not None:
        table, response = align([open_table(X, "X"), open_table(y, "Y")], drop=missing != "error").tables
        table, columns = as_predictors(table, table.data_columns())
        X = _without_ids(model, X, cast(pd.Index, table.columns)[columns])
    else:
        table = Table("X", np.zeros((np.shape(cast(np.ndarray, X))[0], 1)))

    def study_with(marks: np.ndarray) -> Study:
        stand_in = replace(table, values=marks, columns=None, text={}, cells=None)
        study = from_arguments(stand_in, response, is_classifier(model), missing != "error")
        return usable_rows(study, missing, Execution())

    marks = np.zeros((len(table), 1))
    outsider = _Outsider(clone(model), X, study_with(marks))
    if missing == "drop":
        marks[outsider.rows_with_gaps()] = np.nan
        outsider = replace(outsider, study=study_with(marks))
    return replace(outsider, study=for_resampling(outsider.study, by, x=_numbers(X, table, outsider.study)))


def _fitted_clone(estimator: Estimator, model: Model) -> Estimator:
    return (
        holding(clone(estimator), model)
        if model.method.name == estimator.__pls_method__().name
        else estimator_of(model)
    )


def _label(name: str, value: object) -> object:
    if name in CHAINS:
        return as_parameter(as_transforms(value, name)) or "none"
    return value if isinstance(value, str | bool) else "none" if value is None else repr(value)


def _with_alternatives(search: Search, method: Method) -> Search:
    """From the entries of a grid that are not numbers. A number is tuned in each alternative that has it."""
    choices: dict = {name: values for name, values in search.grid.items() if name in ALTERNATIVES}
    if not choices:
        return search
    for name, values in choices.items():
        if isinstance(values, str) or not isinstance(values, Sequence) or not values:
            raise PLSError(f"The grid of {name} must be a list of the values to try.")
    numbers, found = {name: values for name, values in search.grid.items() if name not in choices}, []
    names = {name: option.name for name, option in method.described().items()}
    for values in product(*choices.values()):
        params = dict(zip(choices, values, strict=True))
        labels = {str(names.get(name, name)): _label(name, value) for name, value in params.items()}
        if not isinstance(given := params.pop("method", None), Estimator | None):
            raise PLSError(f"In an estimator's grid a method is an estimator, such as PLSDA(), not {given!r:.60}.")
        own = method if given is None else given.__pls_method__()
        if own.design != method.design or own.missing != method.missing:
            raise PLSError("Alternatives are fitted to the same rows, so they need the same design and `missing`.")
        own = own.of(own.params() | params)
        found.append(Alternative(labels, own, {name: grid for name, grid in numbers.items() if name in tunable(own)}))
    if idle := [name for name in numbers if not any(name in each.grid for each in found)]:
        raise PLSError(f"{listing(idle)} cannot be tuned for any of these alternatives.")
    return replace(search, grid=found[0].grid, alternatives=tuple(found))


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
    method = method_for(last.__pls_method__(), y)
    tuned_by = model_of(last).provenance.tuned_by if last.__sklearn_is_fitted__() else None
    if search is None and tuned_by is not None:
        method, search = method.with_params(tuned_by.start), Search.repeating(tuned_by, method)
    elif search is not None:
        search = _with_alternatives(search, method)
    if last is model:
        study = for_resampling(method.study_of(X, as_response(y, method)), by, method.design)
        return Problem(method, study, partial(_fitted_clone, clone(last)), search)
    method.check()
    if method.response.is_outcome:
        raise PLSError("An outcome's final model needs every step inside its folds. Use x_transform, not a pipeline.")
    if names := method.design.for_training:
        raise PLSError(f"The steps of a pipeline do not pass on {listing(names)}. Use x_transform in their place.")
    outsider = _outsider(model, X, y, by, method.missing)
    return Problem(method, outsider.study, outsider.fitted_pipeline, search, outsider.front)
