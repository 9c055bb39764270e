"""Many resamples of the same rows at once.

A fold or resample is a row of weights, and a permutation a choice of responses. So one matrix product with X serves a
whole batch of models, each with its own centring and scaling.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.matrix import Matrix
from .cross import Cross
from .moments import SampleSize, Scale, Scaling, is_single
from .routes import Products
from .sides import SideProducts

GATHER = 20  # copying a row costs as much as multiplying it by about this many vectors
CALL = 100_000  # and a product of its own costs a model as much as this many cells
TYPICAL_OF = 9  # rows, whose median is the origin
CANCELLING = 1e3  # the most by which a column's squares about the origin may exceed those about a model's mean


@dataclass(frozen=True, eq=False)
class Resamples:
    """Each array is models × rows."""

    counts: np.ndarray  # how often each row is trained on
    permutation_indices: np.ndarray  # the row whose response and weight each row has


class SharedRows(SideProducts):
    """Each model weights the same rows in its own way."""

    def __init__(self, rows: np.ndarray, weights: np.ndarray, offset: np.ndarray, scaling: Scaling) -> None:
        self.rows, self.scaling = rows, scaling
        self.weights = weights[:, None]
        self.shares = self.weights / self.weights.sum(axis=-1, keepdims=True)
        self.offset = offset  # each model's means, less the origin of the rows
        self.factor = 1 / scaling.divisor[:, None]

    def _scores(self, w: np.ndarray) -> np.ndarray:
        """Of every row. They are centred after the product, where that costs least."""
        unscaled = (w * self.factor).reshape(-1, w.shape[-1])
        scores = (unscaled @ self.rows.T).reshape(*w.shape[:-1], len(self.rows))
        scores -= np.vecdot(scores, self.shares)[..., None]
        return scores

    def transposed_times(self, centred: np.ndarray) -> np.ndarray:
        """Xᵀt, weighted, for each row t of `centred`."""
        weighted = (centred * self.weights).reshape(-1, len(self.rows))
        products = (weighted @ self.rows).reshape(*centred.shape[:-1], self.rows.shape[1])
        products *= self.factor
        return products

    def gram(self, w: np.ndarray) -> np.ndarray:
        return self.transposed_times(self._scores(w))

    def squares(self, w: np.ndarray) -> np.ndarray:
        scores = self._scores(w)
        return np.vecdot(scores * self.weights, scores)

    def score_gram(self, w: np.ndarray) -> np.ndarray:
        scores = self._scores(w)
        return (scores * self.weights) @ scores.mT

    def scores_of(self, places: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Models × places × weights: the scores of each model's own choice of rows."""
        if w.shape[1] * len(self.rows) <= GATHER * places.shape[1] + CALL / w.shape[2]:
            return np.take_along_axis(self._scores(w), places[:, None], axis=-1).mT
        unscaled = w * self.factor
        scores = np.array([self.rows[own] @ weights.T for own, weights in zip(places, unscaled, strict=True)])
        return scores - np.vecdot(unscaled, self.offset[:, None])[:, None]


class OwnRows(SideProducts):
    """Each model has its own standardised copy of a narrow block: models × columns × rows."""

    def __init__(self, columns: np.ndarray, weights: np.ndarray, scaling: Scaling) -> None:
        self.columns, self.weights, self.scaling = columns, weights[:, None], scaling

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray, freedom: np.ndarray, scale: Scale, single: bool) -> "OwnRows":
        """`values` is overwritten. Measuring from a training row keeps a constant column exactly zero."""
        origin = np.take_along_axis(values, weights.argmax(axis=1)[:, None, None], axis=-1)
        values -= origin
        offset = np.vecdot(values, weights[:, None]) / weights.sum(axis=1, keepdims=True)
        values -= offset[..., None]
        squares = np.vecdot(values * weights[:, None], values)
        scaling = Scaling.of(origin[..., 0] + offset, squares, freedom, scale, single)
        values /= scaling.divisor[..., None]
        return cls(values, weights, scaling)

    def gram(self, w: np.ndarray) -> np.ndarray:
        return (w @ self.columns * self.weights) @ self.columns.mT

    def scores_of(self, places: np.ndarray, w: np.ndarray) -> np.ndarray:
        """As in `SharedRows`."""
        return (w @ np.take_along_axis(self.columns, places[:, None], axis=-1)).mT


@dataclass(frozen=True)
class PooledProducts(Products):
    x: SharedRows
    y: OwnRows


class Pool:
    """Two blocks, held in float64. X is measured from a typical row, which no outlier can move."""

    def __init__(self, x: Matrix, y: Matrix, x_scale: Scale, y_scale: Scale) -> None:
        self.x_scale, self.y_scale, self.weights = x_scale, y_scale, x.row_weights()
        self.x_is_single, self.y_is_single = is_single(x), is_single(y)
        self.y = np.ascontiguousarray(y.chunk().T, float)
        self.x = np.empty(x.shape)
        sample = x.take(np.linspace(0, len(x) - 1, TYPICAL_OF).astype(int)).chunk()
        self.origin = np.sort(sample, axis=0)[TYPICAL_OF // 2].astype(float)
        with np.errstate(invalid="ignore", over="ignore"):
            for span in x.spans():
                np.subtract(x.chunk(span), self.origin, out=self.x[span])
            self.x_squared = np.square(self.x)

    @cached_property
    def is_finite(self) -> bool:
        with np.errstate(invalid="ignore", over="ignore"):
            return bool(np.isfinite(self.x_squared.sum()) and np.isfinite(np.vdot(self.y, self.y)))

    def products(self, resamples: Resamples) -> PooledProducts | None:
        """None if a model lies so far from the origin that it would lose digits."""
        weights = resamples.counts * self.weights[resamples.permutation_indices]
        totals, rows = weights.sum(axis=1), resamples.counts.sum(axis=1)
        sizes = list(map(SampleSize, rows.tolist(), totals.tolist()))
        freedom = np.array([size.freedom for size in sizes])[:, None]
        offset = (weights / totals[:, None]) @ self.x
        about_origin = weights @ self.x_squared
        squares = about_origin - totals[:, None] * np.square(offset)
        cancelled = about_origin > CANCELLING * squares
        for m in np.flatnonzero(cancelled.any(axis=1)):
            if np.ptp(self.x[np.ix_(weights[m] > 0, cancelled[m])], axis=0).any():
                return None
            squares[m, cancelled[m]] = 0.0  # those columns are constant in this model
        scaling = Scaling.of(self.origin + offset, squares, freedom, self.x_scale, self.x_is_single)
        x = SharedRows(self.x, weights, offset, scaling)
        responses = np.ascontiguousarray(self.y[:, resamples.permutation_indices].swapaxes(0, 1))
        y = OwnRows.of(responses, weights, freedom, self.y_scale, self.y_is_single)
        return PooledProducts(x, y, Cross(x.transposed_times(y.columns)), sizes, "pooled")
