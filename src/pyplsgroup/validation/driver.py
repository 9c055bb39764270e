"""The one driver of all resampling. It cuts folds into batches, and alone knows of pools, threads and workers.

It also shows the progress, and keeps each finished batch for a run that may be resumed.
"""

import copy
import math
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import accumulate, chain, groupby
from typing import NamedTuple, TypeVar

import numpy as np

from ..data import cluster
from ..data.chunks import is_far
from ..data.matrix import spans
from ..data.study import Fold
from ..model.batches import Batch, SingleFold, fold_of
from ..model.pooled import Pool
from ..products import costs, routes
from ..products.gathering import gather_parts
from ..products.moments import Moments, merge
from ..runtime.journal import outermost_journal
from ..runtime.parallel import checkpoint, default_threads, map_tasks, on_threads, progress, serial_blas
from .problem import AnyProblem, Problem

R = TypeVar("R")
LIGHT_CELLS = 500_000  # of X, times the candidates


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


def _is_light(problem: AnyProblem) -> bool:
    """Whether its tuning is mostly Python, for which threads would only queue."""
    if not isinstance(problem, Problem) or problem.search is None or not problem.method.nested:
        return False
    candidates = math.prod(len(values) for name, values in problem.search.grid.items() if "penalty" in name)
    return math.prod(problem.study.x.shape) * max(candidates, 10) < LIGHT_CELLS


def _work_through(
    problem: AnyProblem,
    work: Callable[[slice], R],
    runs: list[slice],
    take: Callable[[R], None],
    threads: int | None,
    label: str,
) -> None:
    """The work is done in parallel. Its results are handed to `take` in order, so that they need not be kept."""
    with outermost_journal() as journal:
        place = "" if journal is None else journal.place(label)
        names = [f"{place}, {run.start} to {run.stop}" for run in runs]
        left = [run for run, name in zip(runs, names, strict=True) if journal is None or name not in journal]
        if len(left) > 1 and cluster.takes_batches([problem.study.x, problem.study.y]):
            results = cluster.on_workers(work, left)
        else:  # where each pass goes to a cluster, that has all the work it can take
            is_serial = is_far(problem.study.x) or _is_light(problem)
            results = on_threads(work, left, 1 if is_serial else threads or default_threads())
        with serial_blas, closing(results), progress(label, len(left)) as tick:
            for name in names:
                if journal is not None and name in journal:
                    take(journal[name])
                    continue
                result = next(results)
                if journal is not None:
                    journal[name] = result
                take(result)
                tick()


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

        if is_far(prepared.x) and method.execution.device == "cpu":
            of_row = np.empty(len(prepared.x), np.int32)
            for k, fold in enumerate(folds):
                of_row[fold.test] = k
            parts = gather_parts(prepared.x, prepared.y, of_row, method.mode.wanted, method.execution)
        else:
            parts = map_tasks(measure, folds, self._threads(len(folds)), "Cross-products")
        self._moments += _all_but_each(parts)
        if self.all_moments is None:
            self.all_moments = merge(self._moments[0], parts[0])

    def _threads(self, tasks: int) -> int:
        """A few large folds are taken in turn, so that the threads go to their rows."""
        threads = self.problem.threads or default_threads()
        x = self.problem.study.x
        few = self.pooling is None and (tasks < 2 * threads or x.stays_packed) and len(x.spans()) > 2 * threads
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
        method, own = problem.method, self.problem.method
        shared = bool(self._moments) and (method.recipe, method.mode) == (own.recipe, own.mode)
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

    def map_runs(self, work: Callable[[slice], list[R]], label: str, runs: list[slice] | None = None) -> list[R]:
        """The results of the work for each run, end to end."""
        found: list[R] = []
        _work_through(self.problem, work, runs or self.runs, found.extend, self._threads(len(runs or self.runs)), label)
        return found

    def map_batches(self, work: Callable[[Batch], R], label: str) -> list[R]:
        """The work for each batch, in the order of the folds."""
        return self.map_runs(lambda run: [work(batch) for batch in self.batches(run)], label)

    def map_folds(self, work: Callable[[int], R], label: str) -> list[R]:
        """The work for each fold's number."""
        return self.map_runs(lambda run: [work(run.start)], label, spans(len(self.folds), 1))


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
        """The results are handed to `take` in order."""
        if pooling is None and isinstance(problem, Problem) and problem.search is None:
            pooling = Pooling.of(problem, self.count * self.fits, self.count * self.passes)

        def run(span: slice) -> R:
            draws = range(self.count)[span]
            own, folds = problem, self.folds(draws)
            if pooling is None and (order := folds[0].permutation_indices) is not None:  # so that tuning sees it too
                own = problem.inner(problem.study.with_responses_of(order))
                folds = [replace(fold, permutation_indices=None) for fold in folds]
            return work(Run(own, folds, len(draws), pooling))

        runs = spans(self.count, 1 if pooling is None else max(1, pooling.size // self.fits))
        _work_through(problem, run, runs, take, problem.threads, self.label)

    def results(
        self, problem: AnyProblem, work: Callable[[Run], np.ndarray], pooling: Pooling | None = None
    ) -> np.ndarray:
        """For work that gives a row for each draw."""
        parts: list[np.ndarray] = []
        self.each_run(problem, work, parts.append, pooling)
        return np.concatenate(parts)
