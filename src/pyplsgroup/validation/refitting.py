"""Refitting on resampled rows, for stability and the bootstrap."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..data.block import spans
from ..errors import PLSError
from ..runtime.parallel import reduce_tasks
from ..solver.solution import Solution
from .batches import Batch, SingleFold
from .foldloop import FoldLoop, Pooling
from .folds import Fold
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
        return Fold(rows[:1], given_train=rows)  # its test row is never looked at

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
        pooling = Pooling.of(self.problem, n, n)

        def work(run: slice) -> list[R]:
            folds = [self._resample(draw(k)) for k in range(n)[run]]
            batches = FoldLoop(self.problem, folds, pooling).batches(slice(0, len(folds)))
            return [read(solution) for batch in batches for solution in self._solutions(batch)]

        def hand_on(earlier: list[R], later: list[R]) -> list[R]:
            for each in earlier:
                take(each)
            return later

        runs = spans(n, 1 if pooling is None else pooling.size)
        hand_on(reduce_tasks(work, runs, hand_on, self.problem.threads, self.what), [])


def with_components(matrix: np.ndarray, components: int) -> np.ndarray:
    """With this many columns: cut short, or padded with zeros."""
    if matrix.shape[1] >= components:
        return matrix[:, :components]
    return np.pad(matrix, ((0, 0), (0, components - matrix.shape[1])))
