"""Refitting on resampled rows, for stability and the bootstrap."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..data.study import Fold
from ..errors import PLSError
from ..solver.solution import Solution
from .batches import Batch, SingleFold
from .foldloop import Draws, Run
from .grid import ready
from .problem import AnyProblem, require_pls
from .search import as_tuned
from .units import check_classes, units_of

R = TypeVar("R")


class Refitter:
    """A tuned model is refitted with the values that tuning chose on all the rows. `what` names the analysis."""

    def __init__(self, given: AnyProblem, what: str) -> None:
        check_classes(given.study)
        problem = require_pls(given, what)
        if not problem.method.linear:
            raise PLSError(f"{what} does not apply to attention PLS, whose weights act on learnt features.")
        problem = as_tuned(ready(problem))
        self.problem, self.what = problem, what
        self.task = problem.task  # for all the rows
        self.units = units_of(problem.study)

    def _resample(self, counts: np.ndarray) -> Fold:
        rows = self.units.rows(counts)
        if len(rows) < 2:
            raise PLSError(f"{self.what} needs at least 2 rows in each resample.")
        return Fold.refit(rows)

    def _solutions(self, batch: Batch) -> list[Solution]:
        if isinstance(batch, SingleFold) and not batch.task.layout.x.names.equals(self.task.layout.x.names):
            raise PLSError(f"{self.what} needs a pipeline that gives the same columns for every resample.")
        batch.settings = replace(batch.settings, predicts=False)
        return batch.solutions()

    def in_turn(
        self, n: int, draw: Callable[[int], np.ndarray], read: Callable[[Solution], R], take: Callable[[R], None]
    ) -> None:
        """`draw(k)` gives how often each unit is in resample k.

        The solutions are found and `read` in parallel. What is read is handed to `take`, one by one and in order.
        """

        def work(run: Run) -> list[R]:
            return [read(solution) for batch in run.batches() for solution in self._solutions(batch)]

        def take_each(found: list[R]) -> None:
            for each in found:
                take(each)

        Draws(n, lambda ks: [self._resample(draw(k)) for k in ks], self.what).each_run(self.problem, work, take_each)


def with_components(matrix: np.ndarray, components: int) -> np.ndarray:
    """With this many columns: cut short, or padded with zeros."""
    if matrix.shape[1] >= components:
        return matrix[:, :components]
    return np.pad(matrix, ((0, 0), (0, components - matrix.shape[1])))
