"""The one loop over folds."""

import copy
from collections.abc import Callable
from itertools import accumulate, groupby
from typing import TypeVar

import numpy as np

from ..products import plan, routes
from ..products.moments import Moments, merge
from ..runtime.parallel import default_threads, map_tasks
from .batches import Batch, SingleFold
from .folds import Fold
from .problem import Problem

R = TypeVar("R")


def _all_but_each(parts: list[Moments]) -> list[Moments]:
    """Merged, never subtracted: a column that is constant in a training fold stays exactly so."""
    before = list(accumulate(parts[:-1], merge))
    after = list(accumulate(parts[:0:-1], merge))[::-1]
    return [after[0], *map(merge, before, after[1:]), before[-1]]


def _are_partitions(folds: list[Fold], rows: int) -> bool:
    """Whether each repeat tests every row once, and trains on all the others."""
    tested = np.bincount([fold.repeat for fold in folds], [len(fold.test) for fold in folds])
    return bool(np.all(tested == rows)) and all(fold.given_train is None for fold in folds)


class FoldLoop:
    """Gives the folds in batches. Where it pays, one pass per repeat gathers the moments of every training fold."""

    def __init__(self, problem: Problem, folds: list[Fold]) -> None:
        self.problem, self.folds = problem, folds
        self.runs = [range(k, k + 1) for k in range(len(folds))]  # the folds of each batch
        self.all_moments: Moments | None = None  # of every row, if the folds share a pass
        self._moments: list[Moments] = []
        if self._shares_moments():
            for _, repeat in groupby(folds, lambda fold: fold.repeat):
                self._gather(list(repeat))

    def _shares_moments(self) -> bool:
        problem = self.problem
        if problem.front is not None or not problem.method.linear or not problem.fold_task.recipe.is_row_wise:
            return False
        if not _are_partitions(self.folds, len(problem.study)):
            return False
        task = problem.fold_task
        x, y, demand = task.prepared.x, task.prepared.y, task.settings.demand
        return plan.shares_moments(x, y, demand, problem.method.execution, len(self.folds))

    def _gather(self, folds: list[Fold]) -> None:
        method, prepared = self.problem.method, self.problem.fold_task.prepared

        def measure(fold: Fold) -> Moments:
            x, y = prepared.x.take(fold.test), prepared.y.take(fold.test)
            return routes.measure(x, y, method.mode.wanted, method.execution)

        parts = map_tasks(measure, folds, self._threads(len(folds)), "Cross-products")
        self._moments += _all_but_each(parts)
        if self.all_moments is None:
            self.all_moments = merge(self._moments[0], parts[0])

    def _threads(self, tasks: int) -> int:
        """A few large folds are taken in turn, so that the threads go to their rows."""
        threads = self.problem.threads or default_threads()
        few = tasks < 2 * threads and len(self.problem.study.x.spans()) > 2 * threads
        return 1 if few or self.problem.method.execution.device == "cuda" else threads

    def for_problem(self, problem: Problem) -> "FoldLoop":
        """The same folds of the same study, with other parameters. What was shared is kept if it still holds."""
        if problem.method.recipe != self.problem.method.recipe:
            return FoldLoop(problem, self.folds)
        loop = copy.copy(self)
        loop.problem = problem
        return loop

    def single(self, k: int, problem: Problem | None = None) -> SingleFold:
        """Fold k alone, for this problem or for one with other parameters."""
        problem, fold = problem or self.problem, self.folds[k]
        shared = bool(self._moments) and problem.method.recipe == self.problem.method.recipe
        split = problem.split(fold.train(len(problem.study)), fold.test)
        return SingleFold(split, self._moments[k] if shared else None)

    def batch(self, i: int) -> Batch:
        return self.single(self.runs[i].start)

    def map_batches(self, work: Callable[[int], R], label: str) -> list[R]:
        """The work for each batch's number."""
        return map_tasks(work, range(len(self.runs)), self._threads(len(self.runs)), label)

    def map_folds(self, work: Callable[[int], R], label: str) -> list[R]:
        """The work for each fold's number."""
        return map_tasks(work, range(len(self.folds)), self._threads(len(self.folds)), label)
