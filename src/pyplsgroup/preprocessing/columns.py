"""Weighted summaries of a block's columns, passing over gaps. A whole-number weight counts as so many rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from ..data.chunks import Execution, reduce_rows
from ..data.genotypes import GAP
from ..data.matrix import Matrix, spans
from ..runtime.memory import reserve

R = TypeVar("R")

SLAB_CELLS = 8_000_000  # held at once to find medians


def reduce_weighted(
    task: Callable[[np.ndarray, np.ndarray], R], block: Matrix, merge: Callable[[R, R], R], execution: Execution
) -> R:
    """The task gets each chunk, and its weights as a column."""
    return reduce_rows(task, [block, Matrix(block.row_weights()[:, None])], merge, execution)


def _total(values: np.ndarray, weights: np.ndarray, present: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return weights[:, 0] @ (values if present.all() else np.where(present, values, 0.0))


@dataclass(frozen=True, eq=False)
class Present:
    """Of each column's cells that are not missing."""

    count: np.ndarray  # their weight
    total: np.ndarray
    least: np.ndarray
    greatest: np.ndarray

    @classmethod
    def of_chunk(cls, chunk: np.ndarray, weights: np.ndarray) -> "Present":
        present = ~np.isnan(chunk)
        with np.errstate(invalid="ignore"):
            # Not fmin and fmax: they do not skip a signalling NaN, which is how R stores NA.
            least = np.minimum.reduce(chunk, 0, float, where=present, initial=np.inf)
            greatest = np.maximum.reduce(chunk, 0, float, where=present, initial=-np.inf)
        return cls(weights[:, 0] @ present, _total(chunk, weights, present), least, greatest)

    @classmethod
    def of(cls, block: Matrix, execution: Execution) -> "Present":
        if block.stages or not block.stays_packed:
            return reduce_weighted(cls.of_chunk, block, cls.merged, execution)
        rows = block.packed(execution.threads)
        tallies, counts = (
            np.delete(each, GAP, axis=1) for each in (rows.tallies(block.row_weights()), rows.store.counts())
        )
        least, greatest = (
            counts.min(1, initial=np.inf, where=tallies > 0),
            counts.max(1, initial=-np.inf, where=tallies > 0),
        )
        return cls(tallies.sum(axis=1), np.vecdot(tallies, counts), least, greatest)

    def merged(self, other: "Present") -> "Present":
        with np.errstate(invalid="ignore"):
            total = self.total + other.total
        least, greatest = np.minimum(self.least, other.least), np.maximum(self.greatest, other.greatest)
        return Present(self.count + other.count, total, least, greatest)

    @property
    def mean(self) -> np.ndarray:
        """Exact for a constant column, and 0 for an empty one."""
        mean = np.clip(self.total / np.where(self.count > 0, self.count, 1), self.least, self.greatest)
        return np.where(np.isfinite(mean), mean, 0.0)


def _squares_about(mean: np.ndarray, chunk: np.ndarray, weights: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        deviations = chunk - mean
        return _total(np.square(deviations, out=deviations), weights, ~np.isnan(chunk))


def column_squares(block: Matrix, present: Present, execution: Execution) -> np.ndarray:
    """Each column's sum of squares about its mean."""
    return reduce_weighted(partial(_squares_about, present.mean), block, add, execution)


def whole(block: Matrix, what: str, copies: int = 1) -> np.ndarray:
    """The block in memory, for a step that cannot work a chunk at a time."""
    reserve(8 * copies * len(block) * block.shape[1], what, "Use missing=mean or missing=median.")
    out = np.empty(block.shape)
    for span in block.spans():
        out[span] = block.chunk(span)
    return out


def _medians_of_rows(values: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Midway between the lowest value with half the weight at or below it, and the lowest with more than half."""
    rows = np.arange(len(values))
    if weights is None:
        values.sort(axis=1)  # gaps go last
        counts = np.count_nonzero(~np.isnan(values), axis=1)
        return (values[rows, np.maximum(counts - 1, 0) // 2] + values[rows, counts // 2]) / 2
    order = np.argsort(values, axis=1)
    values = np.take_along_axis(values, order, axis=1)
    below = np.cumsum(np.where(np.isnan(values), 0.0, weights[order]), axis=1)
    half = below[:, -1:] / 2
    lower, upper = np.argmax(below >= half * (1 - 1e-12), axis=1), np.argmax(below > half * (1 + 1e-12), axis=1)
    return (values[rows, lower] + values[rows, upper]) / 2


def column_medians(block: Matrix) -> np.ndarray:
    """0 for an empty column. A large block is read several times, for a slab of its columns each time."""
    rows, width = block.shape
    medians = np.empty(width)
    for columns in spans(width, max(1, SLAB_CELLS // rows)):
        slab = np.empty((columns.stop - columns.start, rows))
        for span in block.spans():
            slab[:, span] = block.chunk(span)[:, columns].T
        with np.errstate(invalid="ignore"):
            medians[columns] = _medians_of_rows(slab, block.weights)
    return np.where(np.isfinite(medians), medians, 0.0)
