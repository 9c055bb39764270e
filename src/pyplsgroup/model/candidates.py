"""Scoring a whole grid for the next component, from a batch's M and its earlier components."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ..data.matrix import spans
from ..products.sides import GramProducts
from ..responses.base import Measure, Outputs
from ..solver.alternation import Candidates
from ..solver.prediction import ClassScores, append_candidates
from ..solver.sample_space import Scores
from .batches import Batch
from .pooled import PooledFolds

CELLS_AT_ONCE = 2_000_000


class Sparsities(NamedTuple):
    """Those of X and of Y, with a row for each candidate or component."""

    x: np.ndarray
    y: np.ndarray


class Path(ABC):
    """A batch's components so far, from which the candidates for the next are scored."""

    batch: Batch
    means: np.ndarray  # what is predicted with no component

    @property
    @abstractmethod
    def size(self) -> int:
        """Roughly the bytes that it will hold."""

    @abstractmethod
    def catch_up(self, chosen: list[Sparsities]) -> None:
        """Add the components that have been chosen since the last call."""

    @abstractmethod
    def tallies(self, grid: Sparsities, measure: Measure) -> np.ndarray:
        """For each candidate. A fold that holds no further component answers with those that it has."""


class Regressed(NamedTuple):
    """What each candidate would add. Each array starts with models × candidates."""

    scores: np.ndarray  # of the held-out rows
    y_loadings: np.ndarray
    squares: np.ndarray
    classes: ClassScores | None


class SolverPath(Path):
    """A batch's solver, with the scores that its accepted components give on the held-out rows."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.solver = batch.method.solver(batch.products, batch.settings)
        self.means = batch.baseline(np.atleast_2d(batch.products.y.scaling.mean))
        self._symmetric = not batch.method.response.predicts
        self._steps = 0
        self._scores = np.zeros((*batch.truth.present.shape, 0))

    @property
    def size(self) -> int:
        products, solver = self.batch.products, self.solver
        size = 3 * products.cross.a.nbytes + 3 * self.batch.settings.components * solver.x.norms.nbytes
        if products.cross.b is not None:
            size += 2 * products.cross.b.nbytes
        if isinstance(products.x, GramProducts) and products.x.matrix is not None:
            size += products.x.matrix.nbytes
        return size

    def catch_up(self, chosen: list[Sparsities]) -> None:
        solver = self.solver
        for x_sparsity, y_sparsity in chosen[self._steps :]:
            solver.advance(x_sparsity, y_sparsity)
        self._steps = len(chosen)
        new = solver.x.adjusted[:, self._scores.shape[-1] :]
        if new.size and not self._symmetric:
            self._scores = np.concatenate([self._scores, self.batch.x_scores(solver.x.rotations(new))], axis=-1)

    def tallies(self, grid: Sparsities, measure: Measure) -> np.ndarray:
        cells = self.solver.x.norms.size + self.solver.y.norms.size + self.batch.truth.present.size // 8
        tallies = []
        for run in spans(len(grid.x), max(1, CELLS_AT_ONCE // cells)):
            found = self.solver.propose(grid.x[run], grid.y[run])
            tallies.append(self._correlations(found, measure) if self._symmetric else self._errors(found, measure))
        return np.concatenate(tallies)

    def _correlations(self, found: Candidates, measure: Measure) -> np.ndarray:
        x, y = self.solver.x, self.solver.y
        x_scores = self.batch.x_scores(x.rotations(x.adjust(found.u)))
        y_scores = self.batch.y_scores(y.rotations(y.adjust(found.v)))
        pairs = np.stack([np.moveaxis(x_scores, -1, 0), np.moveaxis(y_scores, -1, 0)], axis=-1)
        return measure.tally(Outputs(pairs), self.batch.truth)

    def _regressed(self, found: Candidates) -> Regressed:
        new = self.solver.regress(found)
        scores, classes = self.batch.x_scores(new.rotations), self.batch.class_scores(new.rotations)
        return Regressed(scores.mT, new.y_loadings, new.squares, classes)

    def _class_scores(self, new: ClassScores | None) -> ClassScores | None:
        """For the earlier components, and then each candidate."""
        if new is None:
            return None
        earlier = self.batch.class_scores(self.solver.x.rotations(self.solver.x.adjusted))
        assert earlier is not None
        return ClassScores(new.weights, append_candidates(earlier.sums.mT, new.sums.swapaxes(0, 1)).mT)

    def _errors(self, found: Candidates, measure: Measure) -> np.ndarray:
        truth, new = self.batch.truth, self._regressed(found)
        new_scores = new.scores.swapaxes(0, 1)  # candidates first
        predictor = self.solver.predictor().with_candidates(new.y_loadings.swapaxes(0, 1), new.squares.T)
        predictor = replace(predictor, given_classes=self._class_scores(new.classes))
        tallies = []
        most = max(1, CELLS_AT_ONCE // predictor.head.size) if measure.is_additive else truth.present.shape[1]
        for rows in spans(truth.present.shape[1], most):
            scores = append_candidates(self._scores[:, rows], new_scores[..., rows])
            outputs = self.batch.method.response.outputs(predictor, scores, self.batch.restorer.rows(rows))
            tallies.append(measure.tally(outputs, truth.rows(rows)))
        return np.sum(tallies, axis=0)


class PooledPath(SolverPath):
    """A candidate is deflated by its scores, which are shorter than its weights where that matters."""

    batch: PooledFolds

    def __init__(self, batch: PooledFolds) -> None:
        super().__init__(batch)
        self._earlier = Scores(batch.y)

    def _regressed(self, found: Candidates) -> Regressed:
        x, rows = self.solver.x, self.batch.x["X"]
        for h in range(self._earlier.all.squares.shape[1], x.count):
            self._earlier.append(rows.scores(x.summed(x.adjusted[:, h : h + 1])))
        new = self._earlier.candidates(rows.scores(x.summed(found.u)))
        held_out = self.batch.held_out(new.scores.mT).mT
        return Regressed(held_out, new.y_loadings, new.squares, self.batch.class_sums(new.scores))


@singledispatch
def path_of(batch: Batch) -> Path:
    """Another kind of batch registers its own."""
    return SolverPath(batch)


path_of.register(PooledFolds, PooledPath)
