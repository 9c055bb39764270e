"""The sets of weights that resampling reports on: those of X or of each of its blocks, and those of Y."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ..engine.blocktask import BlockTask
from ..engine.layout import Columns
from ..engine.selection import with_block
from ..engine.task import Task
from ..solver.shrinkage import Shrinkage
from ..solver.solution import BlockSolution, Solution
from ..solver.stacking import StackedSolution


@dataclass(frozen=True, eq=False)
class Side:
    columns: Columns
    shrinkage: Shrinkage
    block: str | None = None  # if X is several

    @property
    def name(self) -> str:
        return self.block or self.columns.side

    def part(self, solution: Solution) -> BlockSolution:
        if self.block is not None and isinstance(solution, StackedSolution):
            return solution.blocks[self.block].x.with_components(solution.components)
        return solution.x if self.columns.side == "X" else solution.y


def sides_of_x(task: Task) -> list[Side]:
    if isinstance(task, BlockTask):
        return [Side(own.layout.x, own.settings.x, name) for name, own in task.blocks.items()]
    return [Side(task.layout.x, task.settings.x)]


def side_of_y(task: Task) -> Side:
    return Side(task.layout.y, task.settings.y)


def notes_of_links(task: Task) -> list[str]:
    """Why resampling states no count for chance, if it cannot."""
    if not isinstance(task, BlockTask) or not task.settings.links.any():
        return []
    return [
        "The blocks are linked, so a feature can stand out for agreeing with another block, even if it has nothing to "
        "do with Y. So there is no count of what chance would give. With design=0, only Y counts."
    ]


def as_one(tables: Mapping[Side, pd.DataFrame]) -> pd.DataFrame:
    """The table of X or Y, or those of the blocks with a column `block`."""
    side, table = next(iter(tables.items()))
    return table if side.block is None else with_block({side.name: table for side, table in tables.items()})
