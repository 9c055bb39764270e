"""Refitting on resampled rows, for stability and the bootstrap."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from ..data.study import Fold
from ..errors import PLSError
from ..model.batches import Batch, SingleFold
from ..model.layout import Columns
from ..model.task import Task
from ..solver.shrinkage import Shrinkage
from ..solver.solution import SideSolution, Solution
from .driver import Draws, Run
from .problem import AnyProblem, require_pls
from .search import as_tuned, ready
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


@dataclass(frozen=True)
class Side:
    """It is known by its names, so that a result from another process is still found under it."""

    columns: Columns = field(compare=False)
    shrinkage: Shrinkage = field(compare=False)
    name: str  # of the block, or Y
    is_response: bool = False

    def part(self, solution: Solution) -> SideSolution:
        if self.is_response:
            return solution.y
        return solution.blocks[self.name].x.with_components(solution.components)


def sides_of_x(task: Task) -> list[Side]:
    return [Side(own.layout.x, own.settings.x, name) for name, own in task.blocks.items()]


def side_of_y(task: Task) -> Side:
    return Side(task.layout.y, task.settings.y, "Y", is_response=True)


def notes_of_links(task: Task) -> list[str]:
    """Why resampling states no count for chance, if it cannot."""
    if not task.settings.links_blocks:
        return []
    return [
        "The blocks are linked, so a feature can stand out for agreeing with another block, even if it has nothing to "
        "do with Y. So there is no count of what chance would give. With design=0, only Y counts."
    ]


def as_one(task: Task, tables: Mapping[Side, pd.DataFrame]) -> pd.DataFrame:
    """The table of X or Y, or those of the blocks with a column `block`."""
    side, table = next(iter(tables.items()))
    return table if side.is_response else task.layout.stacked({side.name: table for side, table in tables.items()})
