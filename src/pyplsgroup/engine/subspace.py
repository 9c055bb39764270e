"""The part of X that a model's components span, and how far rows lie along it and off it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..products import kernels
from ..products.projection import CACHED_CELLS
from ..solver.modes import CCA, GRADIENT
from ..solver.solution import Solution

ROUNDING = 1e-20  # a row's Q is 0 if it is less than this share of its squares


@dataclass(frozen=True, eq=False)
class Subspace:
    """Of a linear solution's first `count` components. Chunks are prepared rows of X."""

    solution: Solution
    count: int | None = None

    @cached_property
    def _precision(self) -> np.ndarray:
        """(TᵀT)⁻¹ of the training scores."""
        gram = self.solution.score_gram()[: self.count, : self.count]
        lengths = np.sqrt(gram.diagonal())
        outer = np.where(np.outer(lengths, lengths) > 0, np.outer(lengths, lengths), 1.0)
        return np.linalg.pinv(gram / outer, hermitian=True) / outer

    @cached_property
    def loadings(self) -> np.ndarray:
        """C. Where the method's own loadings do not rebuild X, it is the regression of X on the scores."""
        x = self.solution.x
        if self.solution.mode not in (CCA, GRADIENT):
            return x.loadings[:, : self.count]
        assert x.products is not None
        return x.products[:, : self.count] @ self._precision

    def rebuilt(self, scores: np.ndarray) -> np.ndarray:
        """The prepared rows that these scores stand for."""
        x = self.solution.x
        return scores @ (self.loadings.T * x.scale) + x.mean

    def _standardised(self, chunk: np.ndarray) -> np.ndarray:
        rows = np.empty(chunk.shape)
        kernels.subtract(chunk, self.solution.x.mean, rows)
        rows /= self.solution.x.scale
        return rows

    def _take_off(self, rows: np.ndarray) -> np.ndarray:
        """The scores of standardised rows, which become their residuals."""
        scores, squares = rows @ self.solution.x.rotations[:, : self.count], np.vecdot(rows, rows)
        rows -= scores @ self.loadings.T
        rows[np.vecdot(rows, rows) < ROUNDING * squares] = 0.0
        return scores

    def squared_residuals(self, chunk: np.ndarray) -> np.ndarray:
        """Of each cell, in standardised units."""
        with np.errstate(invalid="ignore", over="ignore"):
            rows = self._standardised(chunk)
            self._take_off(rows)
            return np.square(rows, out=rows)

    def distances(self, chunk: np.ndarray) -> np.ndarray:
        """Two columns: T² and Q."""
        out, step = np.empty((len(chunk), 2)), max(16, CACHED_CELLS // chunk.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(chunk), step):
                rows = self._standardised(chunk[start : start + step])
                scores = self._take_off(rows)
                out[start : start + step, 0] = np.vecdot(scores @ self._precision, scores) * self.solution.size.freedom
                out[start : start + step, 1] = np.vecdot(rows, rows)
        return out

    def leverage(self, t2: np.ndarray) -> np.ndarray:
        """For a training row, its diagonal entry in the hat matrix of the scores and a constant.

        The row has weight 1 or, where the weights are relative, their mean.
        """
        size = self.solution.size
        return (1 / size.weight + t2 / size.freedom) * min(1.0, size.weight / size.rows)
