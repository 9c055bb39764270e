"""The estimators that can be fitted a chunk of rows at a time."""

from collections.abc import Iterable, Iterator
from typing import Self

from numpy.typing import ArrayLike

from ..data.types import Data
from ..engine.model import Model
from ..engine.stream import Stream, absorb, fit_chunks
from ..errors import PLSError
from .base import Estimator, as_response


class LinearEstimator(Estimator):
    """One that needs only the moments, and so can take its rows a chunk at a time."""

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
        sample_weight : array-like, optional
            A weight for each row. A whole number counts as that many copies of the row.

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

    def partial_fit(
        self, X: Data, y: Data, classes: Iterable[object] | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The model is that of one fit to all rows so far, and is worked out when next used.

        Parameters
        ----------
        X : array-like, DataFrame or path
            Further samples × features.
        y : array-like, DataFrame or path
            The responses or classes.
        classes : array-like, optional
            The classes. They need not be given, since a class may first appear in any chunk.
        sample_weight : array-like, optional
            A weight for each row. A whole number counts as that many copies of the row.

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
