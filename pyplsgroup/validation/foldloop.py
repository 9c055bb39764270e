"""The one loop over folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate, groupby
from typing import TypeVar

import numpy as np

from ..data.block import Block
from ..data.chunks import map_rows
from ..data.study import Study
from ..estimators.task import Task
from ..products import plan, routes
from ..products.moments import Moments, merge
from ..products.routes import Products
from ..runtime.parallel import default_threads, map_tasks
from ..solver.solution import Solution
from .design import Design
from .folds import Fold

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Part:
    """One fold: everything that is learnt comes from `task`."""

    task: Task
    test: Study
    moments: Moments | None

    def products(self) -> Products:
        task = self.task
        if self.moments is None:
            return task.products()
        return routes.from_moments(self.moments, task.scale, task.execution, task.blocks())

    def test_block(self, side: str, mean: np.ndarray) -> Block:
        """Missing cells get the training means."""
        block = self.test.x if side == "X" else self.test.y
        return replace(block, fill=mean) if self.test.imputed or self.task.samples.imputed else block

    def scores(self, model: Solution) -> np.ndarray:
        return np.asarray(map_rows(model.scores, self.test_block("X", model.x.mean), self.task.execution))

    def y_scores(self, model: Solution) -> np.ndarray:
        return np.asarray(map_rows(model.y_scores, self.test_block("Y", model.y.mean), self.task.execution))


def _all_but_each(parts: list[Moments]) -> list[Moments]:
    """Merged, never subtracted: a column that is constant in a training fold stays exactly so."""
    before = list(accumulate(parts[:-1], merge))
    after = list(accumulate(parts[:0:-1], merge))[::-1]
    return [after[0], *map(merge, before, after[1:]), before[-1]]


class FoldLoop:
    """Where it pays, one pass per repeat gathers the moments of every training fold."""

    def __init__(self, design: Design, folds: list[Fold]) -> None:
        self.design, self.folds = design, folds
        self.moments: list[Moments | None] = [None] * len(folds)
        if self._can_share():
            self.moments = [
                sums for _, repeat in groupby(folds, lambda fold: fold.repeat) for sums in self._gather(list(repeat))
            ]

    def _can_share(self) -> bool:
        design, folds = self.design, self.folds
        if design.raw is not None or design.samples.imputed or not design.model._linear:
            return False
        covered = np.bincount([fold.repeat for fold in folds], [len(fold.test) for fold in folds])
        if any(fold.given_train is not None for fold in folds) or np.any(covered != len(design.samples)):
            return False
        task = design.task
        return plan.shares_moments(
            *task.blocks(), task.settings.mode, task.settings.components, task.execution, len(folds)
        )

    def _gather(self, folds: list[Fold]) -> list[Moments]:
        task = self.design.task
        (x, y), wanted, execution = task.blocks(), plan.wanted_for(task.settings.mode), task.execution

        def measure(fold: Fold) -> Moments:
            return routes.measure(x.take(fold.test), y.take(fold.test), wanted, execution)

        return _all_but_each(map_tasks(measure, folds, self._threads(len(folds)), "Cross-products"))

    def _threads(self, tasks: int) -> int:
        """A few large folds are taken in turn, so that the threads go to their rows."""
        threads, x = self.design.threads or default_threads(), self.design.samples.x
        few = tasks < 2 * threads and len(x.spans()) > 2 * threads
        return 1 if few or getattr(self.design.pls, "device", "cpu") == "cuda" else threads

    def part(self, k: int, design: Design | None = None) -> Part:
        """Fold k, for this design or one that differs only in the solver's settings."""
        design, fold = design or self.design, self.folds[k]
        return Part(*design.part(fold.train(len(design.samples)), fold.test), self.moments[k])

    def map(self, work: Callable[[int], R], label: str) -> list[R]:
        return map_tasks(work, range(len(self.folds)), self._threads(len(self.folds)), label)
