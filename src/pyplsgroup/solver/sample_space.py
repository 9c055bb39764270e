"""Regression on scores alone, for a batch of resamples. Held-out rows have weight 0, and ride along in the scores."""

from dataclasses import dataclass

import numpy as np

from ..products.cross import Cross, top_eigenvectors
from ..products.pool import BatchProducts
from ..runtime.parallel import checkpoint
from .components import SPENT, holds_more, too_few
from .kernels import every, some
from .prediction import Predictor
from .settings import Settings
from .side import EXHAUSTED_BY_ROWS

WIDE = 4  # columns for each row, from which weights and loadings cost more than they save
MOST_RESPONSES = 2  # each takes a product with X for each component
SAFE = 1e60  # the columns' norms must be within this factor of 1, since their fourth powers are formed


@dataclass(frozen=True, eq=False)
class NewScores:
    """Each array starts with models × candidates. A candidate that holds nothing is all zeros."""

    scores: np.ndarray  # of every row
    squares: np.ndarray
    y_loadings: np.ndarray


class Scores:
    """Each model's orthogonal X scores, as models × components × rows."""

    def __init__(self, y: BatchProducts) -> None:
        self.y, self.weights = y, y.weights
        (models, rows, responses), self.responses = y.rows.shape, y.standardised()
        self.all = NewScores(np.zeros((models, 0, rows)), np.zeros((models, 0)), np.zeros((models, 0, responses)))

    def _divisors(self, squares: np.ndarray) -> np.ndarray:
        return np.where(squares > 0, squares, np.inf)[..., None]

    def residuals(self, t: np.ndarray) -> np.ndarray:
        """What the scores so far leave of each row of `t`."""
        regressors = self.all.scores * self.weights / self._divisors(self.all.squares)
        for _ in range(2 if regressors.size else 0):  # the second round removes rounding error
            t = t - (t @ regressors.mT) @ self.all.scores
        return t

    def candidates(self, raw: np.ndarray) -> NewScores:
        """From the scores Xu of the undeflated X."""
        scores = self.residuals(raw)
        weighted = scores * self.weights
        squares = np.vecdot(weighted, scores)
        holds = squares > EXHAUSTED_BY_ROWS * np.vecdot(raw * self.weights, raw)
        squares *= holds
        return NewScores(scores * holds[..., None], squares, weighted @ self.responses.mT / self._divisors(squares))

    def append(self, raw: np.ndarray) -> None:
        """One for each model."""
        parts = zip(vars(self.all).values(), vars(self.candidates(raw)).values(), strict=True)
        self.all = NewScores(*(np.concatenate(pair, axis=1) for pair in parts))

    def predictor(self) -> Predictor:
        scaling, totals = self.y.scaling, self.weights.sum(axis=(1, 2))
        return Predictor.of_orthogonal(scaling.mean, scaling.scale, totals, self.all.y_loadings, self.all.squares)


class SampleSolver(Scores):
    """PLS with no penalty on wide rows. A score is XXᵀr for the residual response r, so no weights are kept."""

    def __init__(self, x: BatchProducts, y: BatchProducts, settings: Settings) -> None:
        super().__init__(y)
        self.x, self.settings = x, settings
        self.warnings: list[list[str]] = [[] for _ in self.weights]
        self._bounds = SPENT * np.linalg.norm(x.scaling.norms, axis=1)[:, None] * y.scaling.norms

    @staticmethod
    def suits(x: BatchProducts, y: BatchProducts, settings: Settings) -> bool:
        if settings.is_penalised or settings.x.members is not None or settings.y.members is not None:
            return False
        largest = np.array([side.scaling.norms.max(axis=1) for side in (x, y)])
        is_wide = x.rows.shape[-1] >= WIDE * x.rows.shape[-2] and y.rows.shape[-1] <= MOST_RESPONSES
        return is_wide and every((largest > 1 / SAFE) & (largest < SAFE))

    def _explained(self) -> np.ndarray:
        """Of X's sum of squares."""
        return (np.square(self.x.transposed_times(self.all.scores)) / self._divisors(self.all.squares)).sum(axis=(1, 2))

    def _next_scores(self) -> np.ndarray:
        """Zeros for a model that is spent."""
        cross = self.x.transposed_times(self.x.residuals(self.residuals(self.responses)))
        square = cross @ cross.mT
        v = top_eigenvectors(square / self._divisors(square.trace(0, 1, 2))[..., None])
        lengths = np.sqrt(np.maximum(np.vecdot(v @ square, v), 0.0))  # of Mv
        alive = lengths[:, 0] > np.vecdot(np.abs(v[:, 0]), self._bounds)  # which is enough for some entry of M
        if not every(alive):
            alive = holds_more(Cross(cross), v, self.x.scaling.norms, self.y.scaling.norms, self._explained)
        u = cross if cross.shape[1] == 1 else v @ cross
        return self.x.scores(u) * alive[:, None, None] / self._divisors(lengths)

    def run(self) -> "SampleSolver":
        alive = np.ones((len(self.weights), 1, 1), bool)
        while self.all.squares.shape[1] < self.settings.components and some(alive):
            self.append(self._next_scores() * alive)
            alive = self.all.squares[:, -1:, None] > 0
            checkpoint()
        for m in np.flatnonzero(~alive):
            self.warnings[m].append(too_few(int(np.count_nonzero(self.all.squares[m])), self.settings))
        return self
