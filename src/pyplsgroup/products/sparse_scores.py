"""Scores of sparse rows. A row's scores do not depend on its chunk, so rows that a model cannot tell apart tie exactly.

A score is (x − mean)·w over the row's stored values, less mean·w over its zeros. The second sum is found as that over
all columns less that over the stored ones. So that nothing is lost there, each term is split into a coarse part, whose
sums are exact, and a fine part, which is as small as a rounding error.
"""

import numpy as np

from ..data.sparse import SparseChunk
from ..runtime.jit import kernel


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
