"""What every estimator does: hand its parameters and data to the engine, and keep what comes back."""

import copy
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import fields, replace
from typing import ClassVar, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags, column_or_1d
from sklearn.utils.metaestimators import available_if

from ..data.join.align import identify
from ..data.study import Study
from ..data.table import Data, Table
from ..errors import PLSError
from ..io.arguments import match
from ..io.opening import open_table
from ..model.layout import Layout
from ..model.method import Method
from ..model.model import Model, NewData, ScorePair
from ..model.persistence import reading
from ..model.persistence.writing import save, to_bytes
from ..model.risk import Risk
from ..model.stream import Stream, absorb, fit_chunks
from ..model.summary import card, model_card
from ..preprocessing.design import SAMPLE_WEIGHT, checked_weights, with_sample_weight
from ..preprocessing.missing import imputation_for, usable_rows
from ..responses.concordance import EVENT, Concordance
from ..responses.intervals import Sample
from ..runtime.files import PathLike
from ..validation.prevalidation import fit_study
from .attributes import Attributes, Trusting
from .docstrings import takes_rows

# These are read when a model is used, so changing one takes effect without a new fit.
USED_WHEN_PREDICTING = ("distance", "chunk_rows", "threads")


class Holder(Attributes, Trusting, TransformerMixin, BaseEstimator):
    """Parameters and, once fitted, the engine's model."""

    _method_type: ClassVar[type[Method]]
    _fitted: Model | Stream  # a stream is solved when first used

    def __pls_method__(self) -> Method:
        """The method, with the parameters as they are now."""
        options = fields(self._method_type.options_type)
        return self._method_type.of({each.name: getattr(self, each.name) for each in options})

    def __pls_model__(self) -> Model:
        return self._model

    def __getstate__(self) -> dict[str, object]:
        """A pickle holds a model file, which every later release reads, with any moments for `partial_fit`."""
        state = dict(super().__getstate__())
        if (fitted := state.get("_fitted")) is not None:
            lends_moments = isinstance(fitted, Model) and fitted.moments is not None and not fitted.streamed
            state["_fitted"] = to_bytes(replace(fitted, streamed=True) if lends_moments else fitted), lends_moments
        return state

    def __setstate__(self, state: dict) -> None:
        super().__setstate__(state)
        if "_fitted" in state:
            stored, lent_moments = state["_fitted"]
            fitted = reading.load("in a pickle", stored)
            self._fitted = replace(fitted, streamed=False) if isinstance(fitted, Model) and lent_moments else fitted

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags, method = super().__sklearn_tags__(), self.__pls_method__()
        tags.target_tags.required = not method.response.is_absent
        tags.target_tags.multi_output = not method.response.reads_labels
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = imputation_for(str(method.missing)) is not None
        if method.response.reads_labels:
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        elif method.response.predicts and not method.response.is_outcome:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def _require_fitted(self) -> Model | Stream:
        if not hasattr(self, "_fitted"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call `fit` first.")
        return self._fitted

    @property
    def _layout(self) -> Layout:
        return self._require_fitted().layout

    @property
    def _model(self) -> Model:
        model = self._require_fitted()
        if isinstance(model, Stream):
            model = self._fitted = model.solve(self.__pls_method__())
        now = {name: getattr(self, name) for name in USED_WHEN_PREDICTING if hasattr(self, name)}
        if all(value is model.method.param(name) for name, value in now.items()):
            return model
        method = model.method.with_params(now)
        method.check()
        return replace(model, method=method)

    def _has_card(self) -> bool:
        """scikit-learn keeps the display before a fit, and where its `display` is set to "text"."""
        return self.__sklearn_is_fitted__() and get_config()["display"] == "diagram"

    def _card(self) -> str:
        try:
            model = self._model
        except PLSError as error:  # a stream that cannot be solved yet
            return card(repr(self), [str(error)])
        return model_card(model) if model.provenance.formula else model_card(model, repr(self))

    @property
    def _repr_html_(self) -> Callable[[], str]:
        return self._card if self._has_card() else super()._repr_html_

    def _repr_mimebundle_(self, **options: object) -> dict[str, str]:
        """Jupyter prefers this to `_repr_html_`."""
        if self._has_card():
            return {"text/plain": repr(self), "text/html": self._card()}
        return super()._repr_mimebundle_(**options)


class Estimator(Holder):
    """A subclass also inherits its method's options, which are its parameters."""

    @takes_rows
    def fit(self, X: Data, y: Data | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to arrays, sparse matrices, memory maps, data frames, Dask collections, a path or a list of paths.

        Parameters
        ----------
        X : array-like, DataFrame or path
            Samples × features.

        Returns
        -------
        self
            The estimator.
        """
        method = method_for(self.__pls_method__(), y)
        self._fitted = fit_study(method, method.study_of(X, as_response(y, method), sample_weight))
        return self

    @takes_rows
    def transform(self, X: NewData, y: Data | None = None) -> np.ndarray | ScorePair:
        """The X scores or, given `y`, the pair of X and Y scores.

        Parameters
        ----------
        y : array-like, DataFrame or path, optional
            Their responses or classes.

        Returns
        -------
        ndarray or (ndarray, ndarray)
            Samples × components.
        """
        model = self._model
        return model.scores(X) if y is None or model.method.response.is_absent else model.score_pair(X, y)

    @takes_rows
    def predict(self, X: NewData, n_components: int | None = None) -> np.ndarray:
        """Responses in their original units, or classes.

        Returns
        -------
        ndarray
            A value per row or, if the model was fitted to a table of responses, a column for each.
        """
        return self._model.predict(X, n_components)

    @available_if(lambda estimator: estimator.__pls_method__().classifies)
    @takes_rows
    def decision_function(self, X: NewData, n_components: int | None = None) -> np.ndarray:
        """Per class, the predicted indicator or minus the squared distance.

        Returns
        -------
        ndarray
            Samples × classes. For two classes, one value per row: the second less the first.
        """
        values = self._model.decisions(X, n_components)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    @takes_rows
    def score(self, X: NewData, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy for classes, R² for numbers, C for survival, and for symmetric methods the scores' mean correlation.

        Returns
        -------
        float
            Larger is better.
        """
        return score(self._model, X, y, sample_weight)

    def save(self, path: PathLike) -> None:
        """Write the model as arrays and JSON, for `pyplsgroup.load`.

        Parameters
        ----------
        path : str or Path
            The file to write, such as "model.npz".
        """
        fitted = self._require_fitted()
        if isinstance(fitted, Model):
            fitted = self._model
        else:
            with suppress(PLSError):  # a stream may be saved before it can be solved
                fitted = self._model
        save(fitted, path)


def method_for(method: Method, y: Data | None) -> Method:
    """A method that takes numbers or classes sees which it has been given."""
    if y is None or (for_classes := method.for_classes()) is None:
        return method
    (table,) = identify([open_table(y, "Y")])
    columns = table.data_columns()
    is_categorical = table.factors or isinstance(y, pd.Categorical)
    return for_classes if len(columns) == 1 and (columns[0] in table.text or is_categorical) else method


def as_response(y: Data | None, method: Method) -> Data | None:
    """scikit-learn's convention for a column of classes, and scikit-survival's for an event and its time."""
    if method.response.is_outcome and isinstance(y, np.ndarray) and len(y.dtype.names or ()) == 2:
        return np.column_stack(
            [y[name] for name in sorted(y.dtype.names or (), key=lambda name: y[name].dtype == bool)]
        )
    if method.response.reads_labels and isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        return column_or_1d(y, warn=True)
    return y


E = TypeVar("E", bound=Estimator)


def holding(estimator: E, fitted: Model | Stream) -> E:
    """Give an estimator a fitted model, and that model's parameters."""
    for name, value in fitted.method.params().items():
        setattr(estimator, name, copy.copy(value))
    estimator._fitted = fitted  # noqa: SLF001
    return estimator


def _weights(sample_weight: ArrayLike | None, given: Study, study: Study) -> np.ndarray:
    """For the rows that are scored, from a weight for each row that was given."""
    if sample_weight is None:
        return np.ones(len(study))
    x = given.x
    metadata = with_sample_weight(Table(x.name, x.values, x.columns, x.ids), sample_weight).metadata
    scored = replace(study.x, metadata={SAMPLE_WEIGHT: metadata[SAMPLE_WEIGHT][study.x.stored_rows()]})
    return checked_weights(scored, [SAMPLE_WEIGHT])


def _r2(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """The mean over the responses, each on the rows that have it."""
    scores = []
    for observed, values in zip(truth.T, predicted.T, strict=True):
        if (present := ~np.isnan(observed)).any():
            scores.append(r2_score(observed[present], values[present], sample_weight=weights[present]))
    return float(np.mean(scores))


def score(model: Model, X: NewData, y: Data, sample_weight: ArrayLike | None) -> float:
    """Rows that a fit would leave out are left out here too, and a missing response is never scored."""
    method, policy = model.method, model.method.missing
    given = model.study_of(X, as_response(y, method))
    if model.layout.classes is None:
        given = replace(given, y=match(given.y, model.layout.y.sources, method.name, "Y"))
    given = replace(given, x=match(given.x, model.layout.x.sources, method.name))
    study = usable_rows(given, policy, method.execution)
    weights = _weights(sample_weight, given, study)
    if (outcomes := method.response.truth(study, method.design)) is not None:
        if np.isnan(outcomes).any():
            study.y.refuse_non_finite()
        outputs = Risk.of(model).outputs(study.x)
        if outputs.classes is not None:
            return accuracy_score(outcomes[:, EVENT], outputs.classes, sample_weight=weights)
        rows = np.arange(len(study))
        return Concordance("cindex").parts(Sample(rows, rows, False, weights), outcomes, outputs).score
    if method.mode.symmetric:
        t, w = (np.asarray(scores) for scores in model.score_pair(study))
        return float(np.mean(weights @ (t * w) / np.sqrt((weights @ t**2) * (weights @ w**2))))
    if model.layout.classes is not None:
        labels = study.with_classes(model.layout.classes, strict=False).labels
        assert labels is not None
        return accuracy_score(np.asarray(labels.codes), np.asarray(model.class_codes(study.x)), sample_weight=weights)
    modelled = ~model.preparation.y.filtered_out(model.layout.y.width)
    truth = model.observed(study)[:, modelled]
    if np.isinf(truth).any() or (policy == "error" and np.isnan(truth).any()):
        study.y.refuse_non_finite()
    return _r2(truth, np.asarray(model.responses(study.x))[:, modelled], weights)


class LinearEstimator(Estimator):
    """One that needs only the moments, and so can take its rows a chunk at a time."""

    @takes_rows
    def fit(
        self,
        X: Data | Iterator[object],
        y: Data | Iterator[object] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Fit to arrays, sparse matrices, memory maps, data frames, Dask collections, a path or a list of paths.

        Parameters
        ----------
        X : array-like, DataFrame, path or iterator
            Samples × features, or an iterator of (X, y) chunks, which is read once.
        y : array-like, DataFrame, path or iterator, optional
            The responses or classes, unless X's chunks hold them. An iterator, if X is one.

        Returns
        -------
        self
            The estimator.
        """
        if not isinstance(X, Iterator):
            return super().fit(X, y, sample_weight)
        if sample_weight is not None:
            raise PLSError("With an iterator, name a column of the chunks as `weights`, or use partial_fit.")
        if y is not None and not isinstance(y, Iterable):
            raise PLSError("X is an iterator, so y must be one too, or else be in X's chunks.")
        self._fitted = fit_chunks(self.__pls_method__(), X if y is None else zip(X, y, strict=True))
        return self

    @takes_rows
    def partial_fit(
        self,
        X: Data,
        y: Data | None = None,
        classes: Iterable[object] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Add rows. The model is that of one fit to all rows so far, and is worked out when next used.

        Parameters
        ----------
        X : array-like, DataFrame or path
            Further samples × features.
        classes : array-like, optional
            The classes. They need not be given, since a class may first appear in any chunk.

        Returns
        -------
        self
            The estimator.
        """
        method, earlier = self.__pls_method__(), getattr(self, "_fitted", None)
        if isinstance(earlier, Model):
            earlier = Stream.continuing(earlier)
        stream = absorb(method, earlier, X, as_response(y, method), classes, sample_weight)
        if stream is not None:
            self._fitted = stream
        return self
