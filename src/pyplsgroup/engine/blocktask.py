"""A method for several blocks, checked against a study."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..data.block import Matrix
from ..errors import warn
from ..prepare.gaps import gap_warnings
from ..products import plan, routes
from ..products.moments import Wanted
from ..products.routes import Products
from ..products.rows import Rows
from ..products.scaling import Scaling, is_single, weighted_rows
from ..runtime.parallel import serial_blas
from ..solver.multiblock import MultiblockRows, MultiblockSettings, MultiblockSolver
from ..solver.settings import Settings
from ..solver.stacking import MultiblockSolution, stacked_solution
from .blockmodel import MultiblockModel
from .blockrows import rows_with
from .blocks import Multiblock
from .model import Model
from .provenance import Provenance
from .singletons import with_singleton_warnings
from .task import Task, task_for


@dataclass(frozen=True, eq=False)
class MultiblockTask(Task):
    """Its own `prepared` is for Y and the weights. Each block's task prepares that block."""

    method: Multiblock
    settings: MultiblockSettings

    @cached_property
    def blocks(self) -> dict[str, Task]:
        tasks = {}
        for name, method in self.method.of_blocks(self.layout).items():
            block = self.layout.named_blocks[name]
            study = replace(self.study, x=block.of(self.study.x), x_sources=block.layout.x.sources)
            tasks[name] = Task(method, study, block.layout, method.settings(block.layout), method.recipe)
        return tasks

    @cached_property
    def prepared_settings(self) -> MultiblockSettings:
        own = [task.prepared_settings for task in self.blocks.values()]
        blocks = {name: settings.x for name, settings in zip(self.blocks, own, strict=True)}
        return replace(self.settings, blocks=blocks, y=own[0].y)

    def imputed_cells(self) -> int:
        return sum(task.imputed_cells() for task in self.blocks.values())

    def plan(self) -> plan.Plan:
        """Every block is read in passes."""
        demand, execution = self.settings.demand, replace(self.method.execution, route="passes")
        plans = [plan.choose(task.prepared.x, self.prepared.y, demand, execution) for task in self.blocks.values()]
        return replace(plans[0], seconds=sum(each.seconds for each in plans), bytes=sum(each.bytes for each in plans))

    def check_values(self) -> None:
        self.block_rows()

    def check_new_rows(self, x: Matrix) -> None:
        for name, task in self.blocks.items():
            own = self.layout.named_blocks[name].of(x)
            if (present := rows_with(own)).any():
                task.check_new_rows(own.take(np.flatnonzero(present)))

    def block_rows(self) -> MultiblockRows:
        y, execution, x = self.prepared.y, self.method.execution, {}
        for name, task in self.blocks.items():
            block = task.prepared.x
            sums = routes.measure(block, y, Wanted(yx=False), execution)
            scaling = Scaling.of(sums.x.mean, sums.x.squares, sums.size.freedom, task.recipe.scale, is_single(block))
            x[name] = Rows(block, scaling, execution)
        scaling = Scaling.of(sums.y.mean, sums.y.squares, sums.size.freedom, self.recipe.scale, is_single(y))
        indicators = None if self.study.labels is None else self.study.y[:] * np.sqrt(y.row_weights())[:, None]
        return MultiblockRows(x, weighted_rows(y, scaling), scaling, sums.size, indicators)

    def block_solver(self) -> MultiblockSolver:
        return MultiblockSolver(self.block_rows(), self.prepared_settings)

    def solve(self, products: Products | None = None, settings: Settings | None = None) -> MultiblockSolution:
        columns = {name: block.columns for name, block in self.layout.named_blocks.items()}
        with serial_blas:
            return stacked_solution(self.block_solver().run(), columns, self.method.options.vote)

    def fit(self) -> MultiblockModel:
        solution, blocks = self.solve(), {}
        for name, task in self.blocks.items():
            own = with_singleton_warnings(solution.blocks[name], task.settings)
            solution.warnings += [f"In the block {name!r}: {message}" for message in own.warnings]
            blocks[name] = Model(task.method, task.layout, task.prepared.preparation, own, Provenance([]))
        solution.warnings += gap_warnings(self.study, self.method.missing, self.method.execution)
        for message in solution.warnings:
            warn(message)
        return MultiblockModel(
            self.method, self.layout, self.prepared.preparation, solution, self.provenance, members=blocks
        )


task_for.register(Multiblock, MultiblockTask.of)
