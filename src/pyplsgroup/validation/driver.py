"""The one driver of all resampling. It cuts folds into batches, and alone knows of pools, threads and progress."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby
from typing import NamedTuple, TypeVar

import numpy as np

from ..data.matrix import spans
from ..data.study import Fold
from ..model.batches import Batch, SingleFold, fold_of
from ..model.pooled import Pool
from ..products import costs, routes
from ..products.moments import Moments, merge
from ..runtime.parallel import checkpoint, default_threads, map_tasks, reduce_tasks
from .problem import AnyProblem, Problem

R = TypeVar("R")


def _all_but_each(parts: list[Moments]) -> list[Moments]:
    """Merged, never subtracted: a column that is constant in a training fold stays exactly so."""
    before = list(accumulate(parts[:-1], merge))
    after = list(accumulate(parts[:0:-1], merge))[::-1]
    return [after[0], *map(merge, before, after[1:]), before[-1]]


def _are_partitions(folds: list[Fold], rows: int) -> bool:
    """Whether each repeat tests every row once, and trains on all the others."""
    tested = np.bincount([fold.repeat for fold in folds], [len(fold.test) for fold in folds])
    return bool(np.all(tested == rows)) and all(
        fold.given_train is None and fold.permutation_indices is None for fold in folds
    )


def _can_share(problem: Problem) -> bool:
    """Whether every fold would prepare a row alike, and needs only products of the rows."""
    return problem.front is None and problem.method.from_products and problem.fold_task.recipe.is_row_wise


class Pooling(NamedTuple):
    pool: Pool
    size: int  # of a batch

    @classmethod
    def of(cls, problem: Problem, models: int, passes: int) -> "Pooling | None":
        """For so many folds or resamples, if solving them side by side is possible and pays."""
        pool = Pool.of(problem.fold_task) if problem.front is None and problem.method.nested else None
        size = None if pool is None else pool.batch_size(models, passes, problem.is_inner)
        return None if pool is None or size is None else cls(pool, size)


class FoldLoop:
    """Gives the folds in batches, by the fastest of three ways.

    They are solved side by side from a pool; or one pass per repeat gathers the moments of every training fold; or
    each is fitted alone.
    """

    def __init__(self, problem: Problem, folds: list[Fold], pooling: Pooling | None = None) -> None:
        self.problem, self.folds, self.pooling = problem, folds, pooling
        self.runs = spans(len(folds), 1 if pooling is None else pooling.size)  # the folds that are worked on together
        self.all_moments: Moments | None = None  # of every row, if the folds share a pass
        self._moments: list[Moments] = []
        if pooling is None and self._shares_moments():
            for _, repeat in groupby(folds, lambda fold: fold.repeat):
                self._gather(list(repeat))

    @classmethod
    def of(cls, problem: Problem, folds: list[Fold]) -> "FoldLoop":
        """With a pool of its own, if one pays."""
        passes = folds[-1].repeat + 1 if _are_partitions(folds, len(problem.study)) else len(folds)
        return cls(problem, folds, Pooling.of(problem, len(folds), passes))

    def _shares_moments(self) -> bool:
        problem = self.problem
        if not _can_share(problem) or not _are_partitions(self.folds, len(problem.study)):
            return False
        task = problem.fold_task
        x, y, demand = task.prepared.x, task.prepared.y, task.settings.demand
        passes = self.folds[-1].repeat + 1
        return costs.shares_moments(x, y, demand, problem.method.execution, len(self.folds), passes)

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
        few = self.pooling is None and tasks < 2 * threads and len(self.problem.study.x.spans()) > 2 * threads
        return 1 if few or self.problem.method.execution.device == "cuda" else threads

    def for_problem(self, problem: Problem) -> "FoldLoop":
        """The same folds of the same study, with other parameters. What was shared is kept if it still holds."""
        if problem.method.recipe != self.problem.method.recipe:
            return FoldLoop.of(problem, self.folds)
        loop = copy.copy(self)
        loop.problem = problem
        return loop

    def single(self, k: int, problem: Problem | None = None) -> SingleFold:
        """Fold k alone, for this problem or for one with other parameters."""
        problem, fold = problem or self.problem, self.folds[k]
        shared = bool(self._moments) and problem.method.recipe == self.problem.method.recipe
        if fold.permutation_indices is not None:
            problem = problem.with_study(problem.study.with_responses_of(fold.permutation_indices))
        return fold_of(*problem.split(fold), self._moments[k] if shared else None)

    def batches(self, run: slice) -> Iterator[Batch]:
        """Those of one of the `runs`: all its folds together if that can be, and otherwise each alone."""
        pooled = None if self.pooling is None else self.pooling.pool.batch(self.problem.fold_task, self.folds[run])
        if pooled is not None:
            yield pooled
            return
        for k in range(run.start, run.stop):
            checkpoint()
            yield self.single(k)

    def map_runs(self, work: Callable[[slice], list[R]], label: str | None) -> list[R]:
        """The results of the work for each run, end to end."""
        return list(chain.from_iterable(map_tasks(work, self.runs, self._threads(len(self.runs)), label)))

    def map_batches(self, work: Callable[[Batch], R], label: str | None) -> list[R]:
        """The work for each batch, in the order of the folds."""
        return self.map_runs(lambda run: [work(batch) for batch in self.batches(run)], label)

    def map_folds(self, work: Callable[[int], R], label: str) -> list[R]:
        """The work for each fold's number."""
        return map_tasks(work, range(len(self.folds)), self._threads(len(self.folds)), label)


class Run(NamedTuple):
    """The folds of a few draws, which are worked on together."""

    problem: AnyProblem
    folds: list[Fold]
    draws: int
    pooling: Pooling | None

    def batches(self, settle: Callable[[Problem], Problem] | None = None) -> Iterator[Batch]:
        """`settle` does any tuning first."""
        assert isinstance(self.problem, Problem)
        loop = FoldLoop(self.problem if settle is None else settle(self.problem), self.folds, self.pooling)
        return chain.from_iterable(map(loop.batches, loop.runs))


@dataclass(frozen=True)
class Draws:
    """Permutations, subsamples or bootstrap resamples. Each is one fold or several."""

    count: int
    folds: Callable[[range], list[Fold]]  # of these draws, end to end
    label: str
    fits: int = 1  # in each draw
    passes: int = 1  # over the rows, that each would take alone

    def each_run(
        self, problem: AnyProblem, work: Callable[[Run], R], take: Callable[[R], None], pooling: Pooling | None = None
    ) -> None:
        """The work is done in parallel. Its results are handed to `take` in order, so that they need not be kept."""
        if pooling is None and isinstance(problem, Problem) and problem.search is None:
            pooling = Pooling.of(problem, self.count * self.fits, self.count * self.passes)

        def run(span: slice) -> R:
            draws = range(self.count)[span]
            own, folds = problem, self.folds(draws)
            if pooling is None and (order := folds[0].permutation_indices) is not None:  # so that tuning sees it too
                own = problem.inner(problem.study.with_responses_of(order))
                folds = [replace(fold, permutation_indices=None) for fold in folds]
            return work(Run(own, folds, len(draws), pooling))

        def hand_on(earlier: R, later: R) -> R:
            take(earlier)
            return later

        runs = spans(self.count, 1 if pooling is None else max(1, pooling.size // self.fits))
        take(reduce_tasks(run, runs, hand_on, problem.threads, self.label))

    def results(
        self, problem: AnyProblem, work: Callable[[Run], np.ndarray], pooling: Pooling | None = None
    ) -> np.ndarray:
        """For work that gives a row for each draw."""
        parts: list[np.ndarray] = []
        self.each_run(problem, work, parts.append, pooling)
        return np.concatenate(parts)
