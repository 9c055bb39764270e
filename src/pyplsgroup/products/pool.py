"""Many resamples of the same rows at once.

A fold or resample is a row of weights, and a permutation a choice of responses. So one matrix product with X serves a
whole batch of models, each with its own centring, scaling, filter and covariates. Where that cannot be, each model
gets its own copy of the rows.
"""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from operator import add

import numpy as np

from ..data.chunks import Execution, reduce_rows
from ..data.matrix import Matrix, spans
from . import kernels
from .costs import BATCH_CELLS
from .moments import SampleSize, Scale, Scaling
from .sides import SideProducts

GATHER = 20  # copying a row costs as much as multiplying it by about this many vectors
CALL = 100_000  # and a product of its own costs a model as much as this many cells
SPARSE, SPARSE_VECTORS = 6, 4  # with so many columns for each weight, and so many vectors, picking them out pays
SLAB, SLAB_CELLS = 32, 2**16  # columns and cells that are squared at once, to stay in the cache
TYPICAL_OF = 9  # rows, whose median is the origin
CANCELLING = 1e3  # the most by which a column's squares about the origin may exceed those that a model leaves


class NeedsSingleFolds(Exception):
    """A batch has met something that only a fold by itself can deal with, or explain."""


@dataclass(frozen=True, eq=False)
class Resamples:
    """Each array is models × rows."""

    counts: np.ndarray  # how often each row is trained on
    is_tested: np.ndarray
    row_weights: np.ndarray
    permutation_indices: np.ndarray  # the row whose response and weight each row has

    @cached_property
    def weights(self) -> np.ndarray:
        """In training."""
        return self.counts * self.row_weights

    @cached_property
    def totals(self) -> np.ndarray:
        return self.weights.sum(axis=1, keepdims=True)

    @cached_property
    def sizes(self) -> list[SampleSize]:
        return list(map(SampleSize, self.counts.sum(axis=1).tolist(), self.totals[:, 0].tolist()))

    @cached_property
    def freedom(self) -> np.ndarray:
        return np.array([size.freedom for size in self.sizes])[:, None]


class SharedRows:
    """One side of a study, in float64, for all the batches."""

    def __init__(self, block: Matrix) -> None:
        self.block = block

    def less(self, origin: np.ndarray | float) -> np.ndarray:
        out = np.empty(self.block.shape)
        for span in self.block.spans():
            np.subtract(self.block.chunk(span), origin, out=out[span], dtype=float)
        return out

    @cached_property
    def values(self) -> np.ndarray:
        return self.less(0.0)

    @cached_property
    def origin(self) -> np.ndarray:
        """A typical row, which no outlier can move."""
        sample = self.block.take(np.linspace(0, len(self.block) - 1, TYPICAL_OF).astype(int)).chunk()
        return np.sort(sample, axis=0)[TYPICAL_OF // 2].astype(float)

    @cached_property
    def shifted(self) -> np.ndarray:
        return self.less(self.origin)

    @cached_property
    def columns(self) -> np.ndarray:
        return np.ascontiguousarray(self.shifted.T)

    def times(self, w: np.ndarray) -> np.ndarray:
        """Of the rows about the origin, as are the next two."""
        return _times(w, self.shifted.T)

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        return _times(t, self.shifted)

    def sums(self, weights: np.ndarray) -> np.ndarray:
        """Of the columns and of their squares, for each row of weights."""
        slabs = spans(self.shifted.shape[1], max(SLAB, SLAB_CELLS // len(self.shifted)))
        return np.array(
            [weights @ self.shifted, np.hstack([weights @ np.square(self.shifted[:, slab]) for slab in slabs])]
        )

    def products(self, weights: np.ndarray, scaling: Scaling, basis: np.ndarray | None) -> "BatchProducts":
        return HeldProducts(self, weights, scaling, basis)


class StreamedRows(SharedRows):
    """Rows that are too many to hold. Each product is one pass, for all the models of a batch."""

    def __init__(self, block: Matrix, execution: Execution) -> None:
        self.block, self.execution = block, execution

    def less(self, origin: np.ndarray | float) -> np.ndarray:
        raise NeedsSingleFolds

    def times(self, w: np.ndarray) -> np.ndarray:
        origin, flat = self.origin, w.reshape(-1, w.shape[-1])
        parts = reduce_rows(lambda chunk: [flat @ (chunk - origin).T], [self.block], add, self.execution)
        return np.hstack(parts).reshape(*w.shape[:-1], len(self.block))

    def _summed(self, t: np.ndarray, powers: tuple[int, ...]) -> np.ndarray:
        origin, by_row = self.origin, Matrix(t.reshape(-1, len(self.block)).T)

        def task(chunk: np.ndarray, own: np.ndarray) -> np.ndarray:
            return np.array([own.T @ (chunk - origin) ** power for power in powers])

        return reduce_rows(task, [self.block, by_row], add, self.execution).reshape(
            len(powers), *t.shape[:-1], len(origin)
        )

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        return self._summed(t, (1,))[0]

    def sums(self, weights: np.ndarray) -> np.ndarray:
        return self._summed(weights, (1, 2))

    def products(self, weights: np.ndarray, scaling: Scaling, basis: np.ndarray | None) -> "BatchProducts":
        return SharedProducts(self, weights, scaling, basis)


@dataclass(frozen=True, eq=False)
class ColumnSums:
    """Models × columns, over the training rows."""

    mean: np.ndarray
    squares: np.ndarray  # about the mean


class BatchRows:
    """One side's rows, training and held-out, as the steps so far have left them in each model of a batch.

    The models share the rows for as long as they can. Filters and covariates are then only noted, and applied to
    the products.
    """

    def __init__(self, shared: SharedRows, resamples: Resamples, is_response: bool, twins: Collection[str]) -> None:
        self.block, self.resamples, self.is_response, self._twins = shared.block, resamples, is_response, twins
        self.passes: np.ndarray | None = None  # models × columns, after a filter
        self._shared = shared
        self._basis: np.ndarray | None = None  # models × directions × rows, to be taken out of the shared rows
        self._sums: ColumnSums | None = None  # of the shared rows, less those directions
        self._own = shared.values.take(resamples.permutation_indices, axis=0) if is_response else None

    def by_model(self, values: np.ndarray, name: str) -> np.ndarray:
        """What comes from this column of metadata, with a first axis for the model. It may go with the response."""
        if self.is_response or name in self._twins:
            return values.take(self.resamples.permutation_indices, axis=0)
        return np.broadcast_to(values, (len(self.resamples.counts), *values.shape))

    def values(self) -> np.ndarray:
        """To be read only, and only in the columns that have passed the filters. It may lack the model's axis."""
        return self._shared.values if self._own is None and self._basis is None else self.own()

    def own(self) -> np.ndarray:
        """Models × rows × columns, to be changed in place."""
        if self._own is None:
            models, values = len(self.resamples.counts), self._shared.values
            if models * values.size > BATCH_CELLS:
                raise NeedsSingleFolds
            self._own = np.repeat(values[None], models, axis=0)
            if self.passes is not None:
                self.keep(self.passes)
            if self._basis is not None:
                self.centre()
                self._own -= self._basis.mT @ ((self._basis * self.resamples.weights[:, None]) @ self._own)
        return self._own

    def centre(self) -> ColumnSums:
        """Take each model's means off its own rows."""
        own = self.own()
        sums = ColumnSums(np.empty(own.shape[::2]), np.empty(own.shape[::2]))
        kernels.centre_each(own, self.resamples.weights, sums.mean, sums.squares)
        if not np.isfinite(sums.squares).all():
            raise NeedsSingleFolds
        return sums

    def keep(self, passes: np.ndarray) -> None:
        """Each model's other columns become zeros."""
        self.passes = passes
        if self._own is not None:
            np.copyto(self._own, 0.0, where=~passes[:, None])

    def take_out(self, basis: np.ndarray) -> bool:
        """Leave the residuals from centred, orthonormal directions, if the shared rows can give them."""
        sums = self._shared_sums(basis) if self._own is None and self._basis is None else None
        if sums is not None:
            self._basis, self._sums = basis, sums
        return sums is not None

    def _shared_sums(self, basis: np.ndarray | None = None) -> ColumnSums | None:
        """None if a model lies so far from the origin, or so near the basis, that it would lose digits."""
        shared, weights, totals = self._shared, self.resamples.weights, self.resamples.totals
        sums, about_origin = shared.sums(weights)
        offset = sums / totals
        if not np.isfinite(about_origin).all():
            raise NeedsSingleFolds
        squares = about_origin - totals * np.square(offset)
        if basis is not None:
            squares -= np.square(shared.transposed_times(basis * weights[:, None])).sum(axis=1)
        cancelled = about_origin > CANCELLING * squares
        for m in np.flatnonzero(cancelled.any(axis=1)):
            if np.ptp(shared.shifted[np.ix_(weights[m] > 0, cancelled[m])], axis=0).any():
                return None
            squares[m, cancelled[m]] = 0.0  # those columns are constant in this model
        return ColumnSums(shared.origin + offset, squares)

    def _sums_if_shared(self) -> ColumnSums | None:
        if self._own is None and self._sums is None:
            self._sums = self._shared_sums()
        return self._sums if self._own is None else None

    def squares(self) -> np.ndarray:
        """Of each model's columns, about their means."""
        if (sums := self._sums_if_shared()) is None:
            sums = self.centre()
            self.own()[:] += sums.mean[:, None]
        return sums.squares

    def products(self, scale: Scale, single: bool) -> "BatchProducts":
        """After the last step."""
        resamples, sums = self.resamples, self._sums_if_shared()
        if sums is None:
            sums = self.centre()
            scaling = Scaling.of(sums.mean, sums.squares, resamples.freedom, scale, single)
            return BatchProducts(self.own(), resamples.weights, scaling)
        mean, squares = sums.mean if self._basis is None else np.zeros(sums.mean.shape), sums.squares
        if self.passes is not None:
            mean, squares = mean * self.passes, squares * self.passes
        scaling = Scaling.of(mean, squares, resamples.freedom, scale, single)
        return self._shared.products(resamples.weights, scaling, self._basis)


def _times(vectors: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """A matrix that the models share takes all their vectors in one product."""
    if matrix.ndim == 3:
        return vectors @ matrix
    return (vectors.reshape(-1, len(matrix)) @ matrix).reshape(*vectors.shape[:-1], matrix.shape[1])


class BatchProducts(SideProducts):
    """Each model has its own centred rows, and its own weights for them."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray, scaling: Scaling) -> None:
        self.rows, self.weights, self.scaling = rows, weights[:, None], scaling
        self.factor = 1 / scaling.divisor[:, None]

    def take(self, models: np.ndarray) -> "BatchProducts":
        return BatchProducts(self.rows[models], self.weights[models, 0], self.scaling.take(models))

    def standardised(self) -> np.ndarray:
        """Models × columns × rows, for rows that are the models' own."""
        return np.multiply(self.rows.mT, self.factor.mT, order="C")

    def residuals(self, t: np.ndarray) -> np.ndarray:
        """Each row of `t`, without anything that is still to be taken out of the rows."""
        return t

    def scores(self, w: np.ndarray) -> np.ndarray:
        """Of every row."""
        return self.residuals(_times(w * self.factor, self.rows.mT))

    def transposed_times(self, residuals: np.ndarray) -> np.ndarray:
        """Xᵀt, weighted, for each row t of `residuals`."""
        products = _times(np.multiply(residuals, self.weights, order="C"), self.rows)
        products *= self.factor
        return products

    def gram(self, w: np.ndarray) -> np.ndarray:
        return self.transposed_times(self.scores(w))

    def squares(self, w: np.ndarray) -> np.ndarray:
        scores = self.scores(w)
        return np.vecdot(scores * self.weights, scores)

    def score_gram(self, w: np.ndarray) -> np.ndarray:
        scores = self.scores(w)
        return (scores * self.weights) @ scores.mT

    def scores_of(self, places: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Models × places × weights: the scores of each model's own choice of rows."""
        return np.take_along_axis(self.scores(w), places[:, None], axis=-1).mT


class SharedProducts(BatchProducts):
    """The means and the covariates come out of the scores, where that costs least."""

    def __init__(self, shared: SharedRows, weights: np.ndarray, scaling: Scaling, basis: np.ndarray | None) -> None:
        super().__init__(np.empty((len(shared.block), 0)), weights, scaling)
        self.shared = shared
        self.shares, self.basis = self.weights / self.weights.sum(axis=-1, keepdims=True), basis

    def take(self, models: np.ndarray) -> "SharedProducts":
        basis = None if self.basis is None else self.basis[models]
        return type(self)(self.shared, self.weights[models, 0], self.scaling.take(models), basis)

    def residuals(self, t: np.ndarray) -> np.ndarray:
        t = t - np.vecdot(t, self.shares)[..., None]
        if self.basis is not None:
            t -= (t @ (self.basis * self.weights).mT) @ self.basis
        return t

    def scores(self, w: np.ndarray) -> np.ndarray:
        return self.residuals(self.shared.times(w * self.factor))

    def transposed_times(self, residuals: np.ndarray) -> np.ndarray:
        products = self.shared.transposed_times(np.multiply(residuals, self.weights, order="C"))
        products *= self.factor
        return products


class HeldProducts(SharedProducts):
    """With the rows in memory, a product need read only some of the columns, or only some of the rows."""

    def __init__(self, shared: SharedRows, weights: np.ndarray, scaling: Scaling, basis: np.ndarray | None) -> None:
        super().__init__(shared, weights, scaling, basis)
        self.rows = shared.shifted

    def scores(self, w: np.ndarray) -> np.ndarray:
        if w.shape[1] < SPARSE_VECTORS or SPARSE * np.count_nonzero(w[0]) > w[0].size:
            return super().scores(w)
        scores = np.empty((*w.shape[:-1], len(self.rows)))
        kernels.sparse_scores(np.ascontiguousarray(w), self.factor[:, 0], self.shared.columns, scores)
        return self.residuals(scores)

    @cached_property
    def _offset(self) -> np.ndarray:
        return _times(self.shares, self.rows)

    def scores_of(self, places: np.ndarray, w: np.ndarray) -> np.ndarray:
        if self.basis is not None or w.shape[1] * len(self.rows) <= GATHER * places.shape[1] + CALL / w.shape[2]:
            return super().scores_of(places, w)
        unscaled = w * self.factor
        scores = np.array([self.rows[own] @ weights.T for own, weights in zip(places, unscaled, strict=True)])
        return scores - np.vecdot(unscaled, self._offset)[:, None]
