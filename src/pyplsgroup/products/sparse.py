"""Products with a centred sparse chunk, from its stored values alone.

The mean is taken off after the product, as in Xw − mean·w. That loses at most a bit or two for a column that is zero in
half the rows or more, whose spread is at least its mean. A fuller column is made dense, and is centred first.

A score is (x − mean)·w over the row's stored values, less mean·w over its zeros. The second sum is found as that over
all columns less that over the stored ones. So that nothing is lost there, each term is split into a coarse part, whose
sums are exact, and a fine part, which is as small as a rounding error.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..data.sparse import SparseChunk
from ..runtime.jit import kernel, summing_kernel
from . import kernels


@kernel
def _stored_weights(
    columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Add up, for each column, the weights of the rows that store it."""
    for i in range(len(starts)):
        weight = weights[i]
        for j in columns[starts[i] : stops[i]]:
            out[j] += weight


@kernel
def _set_apart(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    places: np.ndarray,
    dense: np.ndarray,
    other_values: np.ndarray,
    other_columns: np.ndarray,
    other_starts: np.ndarray,
) -> None:
    """Write the columns that have a place into `dense`, and the others into CSR arrays."""
    count = 0
    for i in range(len(starts)):
        row, own = values[starts[i] : stops[i]], columns[starts[i] : stops[i]]
        for e in range(len(row)):
            if places[own[e]] >= 0:
                dense[i, places[own[e]]] = row[e]
            else:
                other_values[count], other_columns[count] = row[e], own[e]
                count += 1
        other_starts[i + 1] = count


@summing_kernel
def _times(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """Add X @ matrix to `out`."""
    count, vector = matrix.shape[1], matrix.ravel()
    for i in range(len(starts)):
        row, own = values[starts[i] : stops[i]], columns[starts[i] : stops[i]]
        if count == 1:
            total = 0.0
            for e in range(len(row)):
                total += row[e] * vector[own[e]]
            out[i, 0] += total
            continue
        for e in range(len(row)):
            value, j = row[e], own[e]
            for k in range(count):
                out[i, k] += value * matrix[j, k]


@summing_kernel
def _transposed_times(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, matrix: np.ndarray, out: np.ndarray
) -> None:
    """Add Xᵀ @ matrix to `out`."""
    count = matrix.shape[1]
    for i in range(len(starts)):
        row, own = values[starts[i] : stops[i]], columns[starts[i] : stops[i]]
        if count == 1:
            factor = matrix[i, 0]
            for e in range(len(row)):
                out[own[e], 0] += row[e] * factor
            continue
        for e in range(len(row)):
            value, j = row[e], own[e]
            for k in range(count):
                out[j, k] += value * matrix[i, k]


@kernel
def _column_sums(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Add each column's weighted values and their squares to its row of `out`."""
    for i in range(len(starts)):
        row, own, weight = values[starts[i] : stops[i]], columns[starts[i] : stops[i]], weights[i]
        for e in range(len(row)):
            weighted = weight * row[e]
            out[own[e], 0] += weighted
            out[own[e], 1] += weighted * row[e]


@kernel
def _gram(
    values: np.ndarray, columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Write the weighted XᵀX, but for its diagonal, into zeros."""
    for i in range(len(starts)):
        row, own = values[starts[i] : stops[i]], columns[starts[i] : stops[i]]
        for a in range(len(row)):
            weighted, line = weights[i] * row[a], out[own[a]]
            for b in range(a):
                line[own[b]] += weighted * row[b]
    for j in range(len(out)):
        for k in range(j):
            out[j, k] = out[k, j] = out[j, k] + out[k, j]


class SparseSums(NamedTuple):
    """As in `SideMoments`, with the products with Y."""

    origin: np.ndarray
    offset: np.ndarray
    squares: np.ndarray
    gram: np.ndarray | None
    yx: np.ndarray


@dataclass(frozen=True, eq=False)
class Split:
    """A sparse chunk whose full columns are held apart."""

    rest: SparseChunk  # in which the full columns are zero
    full: np.ndarray  # their positions
    dense: np.ndarray  # and their values
    weights: np.ndarray  # of the rows

    @classmethod
    def of(cls, chunk: SparseChunk, weights: np.ndarray | None = None) -> "Split":
        weights = np.ones(len(chunk)) if weights is None else weights.astype(float).ravel()
        stored = np.zeros(chunk.width)
        _stored_weights(chunk.columns, chunk.starts, chunk.stops, weights, stored)
        full = np.flatnonzero(stored > weights.sum() / 2)
        dense = np.zeros((len(chunk), len(full)))
        if not len(full):
            return cls(chunk, full, dense, weights)
        places = np.full(chunk.width, -1)
        places[full] = np.arange(len(full))
        size = int((chunk.stops - chunk.starts).sum())
        values, columns = np.empty(size, chunk.values.dtype), np.empty(size, chunk.columns.dtype)
        starts = np.zeros(len(chunk) + 1, np.int64)
        _set_apart(*chunk.arrays, places, dense, values, columns, starts)
        return cls(SparseChunk.of(values, columns, starts[:-1], starts[1:], chunk.width), full, dense, weights)

    def times(self, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """(chunk − mean) @ matrix."""
        matrix, other_means = np.array(matrix, float, order="C"), mean.copy()
        other_means[self.full] = 0.0
        out = (self.dense - mean[self.full]) @ matrix[self.full] - other_means @ matrix
        _times(*self.rest.arrays, matrix, out)
        return out

    def _rest_transposed_times(self, matrix: np.ndarray) -> np.ndarray:
        out = np.zeros((self.rest.width, matrix.shape[1]))
        _transposed_times(*self.rest.arrays, np.array(matrix, float, order="C"), out)
        return out

    def transposed_times(self, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """(chunk − mean)ᵀ @ matrix."""
        out = self._rest_transposed_times(matrix)
        out -= np.outer(mean, matrix.sum(axis=0))
        out[self.full] = (self.dense - mean[self.full]).T @ matrix
        return out

    def sums(self, y: np.ndarray, gram: bool) -> SparseSums:
        """About the chunk's own means. `y` is centred, and each of its rows is times the root of its weight."""
        width, total, roots = self.rest.width, self.weights.sum(), np.sqrt(self.weights)[:, None]
        raw = np.zeros((width, 2))
        _column_sums(*self.rest.arrays, self.weights, raw)
        origin, offset = np.zeros(width), raw[:, 0] / total
        squares = raw[:, 1] - raw[:, 0] * offset

        centred = np.empty(self.dense.shape)
        own = kernels.centre_weighted(self.dense, self.weights, centred)
        yx = self._rest_transposed_times(y * roots)  # since y sums to zero, X need not be centred
        yx[self.full] = centred.T @ y
        xx = None
        if gram:
            xx = np.zeros((width, width))
            _gram(*self.rest.arrays, self.weights, xx)
            rooted = (offset * np.sqrt(total))[None]
            kernels.subtract_outers(xx[None], rooted, rooted)
            np.fill_diagonal(xx, squares)
            with_full = self._rest_transposed_times(centred * roots)
            with_full[self.full] = centred.T @ centred
            xx[:, self.full], xx[self.full] = with_full, with_full.T
        origin[self.full], offset[self.full], squares[self.full] = own
        return SparseSums(origin, offset, squares, xx, np.ascontiguousarray(yx.T))


def gram_times(mean: np.ndarray, w: np.ndarray, chunk: SparseChunk, weights: np.ndarray | None = None) -> np.ndarray:
    """Xᵀ(Xw) for X = chunk − mean and each row of `w`. If the rows have `weights`, Xw is multiplied by them."""
    split = Split.of(chunk, weights)
    return split.transposed_times(mean, split.times(mean, w.T) * split.weights[:, None]).T


@kernel
def _scores(
    values: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    mean: np.ndarray,
    used: np.ndarray,
    terms: np.ndarray,
    totals: np.ndarray,
    out: np.ndarray,
) -> None:
    """A column's row of `terms` has its weights, then the coarse parts, then the fine ones. `totals` are their sums."""
    count = out.shape[1]
    sums = np.empty(3 * count)
    for i in range(len(starts)):
        row, own = values[starts[i] : stops[i]], columns[starts[i] : stops[i]]
        for k in range(3 * count):
            sums[k] = 0.0
        check = 0.0  # NaN if any value is not finite, even in a column with no weight
        for e in range(len(row)):
            j = own[e]
            check += row[e] * 0.0
            if used[j] and row[e] != 0:
                centred = row[e] - mean[j]
                for k in range(count):
                    sums[k] += centred * terms[j, k]
                for k in range(count, 3 * count):
                    sums[k] += terms[j, k]
        for k in range(count):
            coarse, fine = count + k, 2 * count + k
            out[i, k] = sums[k] - ((totals[coarse] - sums[coarse]) + (totals[fine] - sums[fine])) + check


def sparse_scores(chunk: SparseChunk, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(chunk − mean) @ matrix."""
    used = np.count_nonzero(matrix, axis=1) > 0
    with np.errstate(invalid="ignore", over="ignore"):
        products = mean[:, None] * matrix
        above = np.ldexp(2.0, np.frexp(np.abs(products).sum(axis=0))[1])  # a power of 2 that no sum reaches
        coarse = (products + above) - above
        terms = np.ascontiguousarray(np.hstack([matrix, coarse, products - coarse]), float)
        out = np.empty((len(chunk), matrix.shape[1]))
        _scores(*chunk.arrays, np.array(mean, float), used, terms, terms.sum(axis=0), out)
    return out
