"""What calibration needs of each fold's held-out rows. Nothing here runs unless a model is being calibrated."""

from dataclasses import dataclass

import numpy as np

from ..data.chunks import map_rows
from ..engine.method import Method
from ..engine.subspace import Subspace
from ..engine.uncertainty import prepared_decisions
from ..solver.solution import Solution
from .batches import Batch
from .folds import generator


@dataclass(frozen=True, eq=False)
class CalibrationRows:
    """The held-out rows of one fold."""

    distances: np.ndarray  # rows × blocks × 2: T² and Q. A model that is not linear has no blocks here.
    decisions: np.ndarray  # as `prepared_decisions` gives them
    truth: np.ndarray  # the classes' codes, or the prepared responses with NaN for gaps


@dataclass(frozen=True, eq=False)
class CalibrationRequest:
    """A request to look at the held-out rows on behalf of one fitted model."""

    method: Method  # the model's, as tuned on all the rows
    components: int  # the model's. Distances are comparable only at the same count, whatever a fold has chosen.
    share: float  # of each fold's rows that are looked at

    def _chosen(self, rows: int) -> np.ndarray:
        if self.share == 1:
            return np.arange(rows)
        return np.sort(generator(0).choice(rows, int(np.ceil(self.share * rows)), replace=False))

    def collect(self, batch: Batch, solutions: list[Solution], count: int | None) -> list[CalibrationRows]:
        """For each fold of the batch. `count` is the number of components that it predicts with."""
        method, found = batch.method, []
        distance, execution = method.distance if method.classifies else "max", method.execution
        for solution, test in zip(solutions, batch.prepared_tests(), strict=True):
            rows = self._chosen(len(test.truth))
            blocks = [block.take(rows) for block in test.blocks]
            distances = np.zeros((len(rows), len(blocks) if method.linear else 0, 2))
            for j, own in enumerate(solution.blocks.values() if method.linear else []):
                distances[:, j] = map_rows(Subspace(own, self.components).distances, blocks[j], execution)
            decisions = prepared_decisions(solution, blocks, distance, execution, count)
            if method.classifies and distance == "max":
                decisions = test.shares.rows(rows)(decisions)
            found.append(CalibrationRows(distances, decisions, test.truth[rows]))
        return found
