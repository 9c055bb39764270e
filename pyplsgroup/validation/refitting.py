"""Refitting on resampled rows, for stability and the bootstrap."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from ..errors import PLSError
from ..runtime.parallel import reduce_tasks
from ..solver.solution import Solution
from .grid import ready
from .problem import AnyProblem, require_pls
from .search import run_search
from .units import check_classes, units_of

R = TypeVar("R")


class Refitter:
    """A tuned model is refitted with the values that tuning chose on all the rows. `what` names the analysis."""

    def __init__(self, given: AnyProblem, what: str) -> None:
        check_classes(given.study)
        problem = require_pls(given, what)
        if not problem.method.linear:
            raise PLSError(f"{what} does not apply to attention PLS, whose weights act on learnt features.")
        problem = ready(problem)
        if problem.search is not None:
            problem = problem.with_params(run_search(problem, problem.search).final_params(problem.method))
        self.problem, self.what = problem, what
        self.task = problem.task  # for all the rows
        self.units = units_of(problem.study)

    def _refit(self, counts: np.ndarray) -> Solution:
        rows = self.units.rows(counts)
        task = self.problem.split(rows, rows[:1]).task
        if task.layout is not self.task.layout and not task.layout.x.names.equals(self.task.layout.x.names):
            raise PLSError(f"{self.what} needs a pipeline that gives the same columns for every resample.")
        if len(rows) < 2:
            raise PLSError(f"{self.what} needs at least 2 rows in each resample.")
        return task.solve()

    def reduce(
        self, n: int, draw: Callable[[int], np.ndarray], read: Callable[[int, Solution], R], merge: Callable[[R, R], R]
    ) -> R:
        """`draw(k)` gives how often each unit is in resample k. What is `read` from the solutions is merged."""

        def work(k: int) -> R:
            return read(k, self._refit(draw(k)))

        return reduce_tasks(work, range(n), merge, self.problem.threads, self.what)

    def in_turn(self, n: int, draw: Callable[[int], np.ndarray], take: Callable[[Solution], None]) -> None:
        """The solutions are found in parallel, and handed to `take` one by one, in order."""

        def hand_on(earlier: Solution, later: Solution) -> Solution:
            take(earlier)
            return later

        take(self.reduce(n, draw, lambda _, solution: solution, hand_on))


def with_components(matrix: np.ndarray, components: int) -> np.ndarray:
    """With this many columns: cut short, or padded with zeros."""
    if matrix.shape[1] >= components:
        return matrix[:, :components]
    return np.pad(matrix, ((0, 0), (0, components - matrix.shape[1])))
