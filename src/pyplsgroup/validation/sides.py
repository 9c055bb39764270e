"""The sets of weights that resampling reports on: those of X or of each of its blocks, and those of Y."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ..engine.layout import Columns
from ..engine.task import Task
from ..solver.shrinkage import Shrinkage
from ..solver.solution import SideSolution, Solution


@dataclass(frozen=True, eq=False)
class Side:
    columns: Columns
    shrinkage: Shrinkage
    name: str  # of the block, or Y

    def part(self, solution: Solution) -> SideSolution:
        if self.columns.side == "Y":
            return solution.y
        return solution.blocks[self.name].x.with_components(solution.components)


def sides_of_x(task: Task) -> list[Side]:
    return [Side(own.layout.x, own.settings.x, name) for name, own in task.blocks.items()]


def side_of_y(task: Task) -> Side:
    return Side(task.layout.y, task.settings.y, "Y")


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
    return (
        table if side.columns.side == "Y" else task.layout.stacked({side.name: table for side, table in tables.items()})
    )
