"""What every estimator does: hand its parameters and data to the engine, and keep what comes back."""

import copy
from contextlib import suppress
from typing import Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import column_or_1d
from sklearn.utils.metaestimators import available_if

from ..data.types import Data
from ..engine.files.writing import save
from ..engine.method import Method
from ..engine.model import Model, NewData, ScorePair
from ..engine.stream import Stream
from ..engine.task import fit as fit_method
from ..errors import PLSError
from ..runtime.files import PathLike
from .holder import Holder
from .scoring import score


class Estimator(Holder):
    """A subclass also inherits its method's options, which are its parameters."""

    def fit(self, X: Data, y: Data | None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit to arrays, sparse matrices, memory maps, data frames, Dask collections, a path or a list of paths.

        Parameters
        ----------
        X : array-like, DataFrame or path
            Samples × features.
        y : array-like, DataFrame or path
            The responses or classes.
        sample_weight : array-like, optional
            A weight for each row. A whole number counts as that many copies of the row.

        Returns
        -------
        self
            The estimator.
        """
        method = self.__pls_method__()
        self._fitted = fit_method(method, method.study_of(X, as_response(y, method), sample_weight))
        return self

    def transform(self, X: NewData, y: Data | None = None) -> np.ndarray | ScorePair:
        """The X scores or, given `y`, the pair of X and Y scores.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.
        y : array-like, DataFrame or path, optional
            Their responses or classes.

        Returns
        -------
        ndarray or (ndarray, ndarray)
            Samples × components.
        """
        return self._model.scores(X) if y is None else self._model.score_pair(X, y)

    def predict(self, X: NewData, n_components: int | None = None) -> np.ndarray:
        """Responses in their original units, or classes.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.
        n_components : int, optional
            Use only the first so many components.

        Returns
        -------
        ndarray
            A value per row or, if the model was fitted to a table of responses, a column for each.
        """
        return self._model.predict(X, n_components)

    @available_if(lambda estimator: estimator.__pls_method__().classifies)
    def decision_function(self, X: NewData, n_components: int | None = None) -> np.ndarray:
        """Per class, the predicted indicator or minus the squared distance.

        Parameters
        ----------
        X : array-like, DataFrame, path or mapping
            Rows with the columns of the training X, or a mapping of the formula's names.
        n_components : int, optional
            Use only the first so many components.

        Returns
        -------
        ndarray
            Samples × classes. For two classes, one value per row: the second less the first.
        """
        values = self._model.decisions(X, n_components)
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def score(self, X: NewData, y: Data, sample_weight: ArrayLike | None = None) -> float:
        """Accuracy for classes, R² for regression, and for symmetric methods the scores' mean correlation.

        Parameters
        ----------
        X : array-like, DataFrame or path
            Rows with the columns of the training X.
        y : array-like, DataFrame or path
            The responses or classes.
        sample_weight : array-like, optional
            A weight per row.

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


def as_response(y: Data | None, method: Method) -> Data | None:
    """scikit-learn's convention for a column of classes."""
    if method.classifies and isinstance(y, np.ndarray) and y.shape[1:] == (1,):
        return column_or_1d(y, warn=True)
    return y


E = TypeVar("E", bound=Estimator)


def holding(estimator: E, fitted: Model | Stream) -> E:
    """Give an estimator a fitted model, and that model's parameters."""
    for name, value in fitted.method.params().items():
        setattr(estimator, name, copy.copy(value))
    estimator._fitted = fitted  # noqa: SLF001
    return estimator
