"""A fitted model of several blocks: each predicts alone, and those that a row has then vote."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ...data.chunks import map_rows
from ...data.matrix import Matrix
from ...data.study import Study
from ...data.table import Data
from ...errors import PLSError, warn
from ...model.layout import NamedBlock, with_singleton_warnings
from ...model.model import Model, NewData, Provenance, ScorePair, count_for
from ...model.options import links_of
from ...model.persistence.reading import assembled, require
from ...model.task import Task, task_for
from ...preprocessing.missing import gap_warnings
from ...preprocessing.recipe import Chain
from ...preprocessing.step import has_shapes
from ...products import costs, routes
from ...products.moments import Scaling, Wanted, is_single, weighted_rows
from ...products.routes import Products
from ...runtime.parallel import own_property, serial_blas
from ...solver.prediction import Ballot, Vote, vote
from ...solver.settings import Settings
from .method import Multiblock, partition
from .products import Rows, SingleRows
from .rows import block_rows, joined, rows_with
from .solution import MultiblockSolution, stacked_solutions
from .solver import MultiblockRows, MultiblockSettings, MultiblockSolver


@dataclass(frozen=True, eq=False)
class Answers:
    """What each block says of some rows. The first axis is the block, and an absent block's entries are 0."""

    present: np.ndarray
    values: np.ndarray  # responses or class indicators
    classes: np.ndarray | None
    ballot: Ballot


@dataclass(frozen=True, eq=False)
class MultiblockModel(Model):
    method: Multiblock
    solution: MultiblockSolution
    members: dict[str, Model] = field(default_factory=dict)

    @property
    def blocks(self) -> dict[str, Model]:
        return self.members

    @property
    def vote(self) -> Vote:
        solution, names = self.solution, list(self.blocks)
        weights = dict(zip(names, solution.weights().tolist(), strict=True))
        return Vote(solution.rule, weights, solution.agreements, links_of(self.method.options.design, names))

    def with_y_chain(self, chain: Chain) -> "MultiblockModel":
        members = {name: own.with_y_chain(chain) for name, own in self.members.items()}
        return replace(self, preparation=replace(self.preparation, y=chain), members=members)

    def needed(self) -> np.ndarray:
        needed = np.zeros(self.layout.x.width, bool)
        for name, model in self.blocks.items():
            needed[self.layout.named_blocks[name].columns] = model.needed()
        return needed

    def _matched(self, data: NewData) -> Matrix:
        return block_rows(data, self.layout_for_new_rows, self.method)

    def presence(self, rows: Matrix) -> np.ndarray:
        present = np.array([rows_with(block.of(rows)) for block in self.layout.named_blocks.values()])
        if not present.any(axis=0).all():
            raise PLSError(f"{rows.place(int(present.any(axis=0).argmin()))} has no value in any block.")
        return present

    def _each(self, rows: Matrix, present: np.ndarray, work: Callable[[Model, Matrix], np.ndarray]) -> np.ndarray:
        """What each block's model makes of the rows that have that block."""
        found = {}
        for j, (name, model) in enumerate(self.blocks.items()):
            own = self.layout.named_blocks[name].of(rows)
            if present[j].any():
                found[j] = np.asarray(work(model, own if present[j].all() else own.take(np.flatnonzero(present[j]))))
        some = next(iter(found.values()))
        out = np.zeros((*present.shape, *some.shape[1:]), some.dtype)
        for j, values in found.items():
            out[j, present[j]] = values
        return out

    def answers(self, data: NewData, n_components: int | None = None, distance: str | None = None) -> Answers:
        rows, count = self.rows(data), self.checked_count(n_components)
        present, distance = self.presence(rows), distance or self.method.distance
        values = self._each(rows, present, lambda model, own: model.responses(own, count_for(model, count)))
        classes = None
        if self.method.classifies and distance == "max":
            classes = values.argmax(axis=-1)
        elif self.method.classifies:
            classes = self._each(
                rows, present, lambda model, own: model.class_codes(own, count_for(model, count), distance)
            )
        weights = self.solution.weights(count)[:, None] * present
        return Answers(present, values, classes, vote(str(self.method.param("vote")), weights, values, classes))

    def decisions(self, data: NewData, n_components: int | None = None, distance: str | None = None) -> np.ndarray:
        """Each class's share of the vote or, with vote=average, its mean indicator."""
        return self.answers(data, n_components, distance).ballot.support

    def responses(self, data: NewData, n_components: int | None = None) -> np.ndarray:
        return self.answers(data, n_components, "max").ballot.values

    def class_codes(self, data: NewData, n_components: int | None = None, distance: str | None = None) -> np.ndarray:
        return self.decisions(data, n_components, distance).argmax(axis=1)

    def block_scores(self, data: NewData) -> np.ndarray:

        def padded(model: Model, own: Matrix) -> np.ndarray:
            return np.pad(np.asarray(model.scores(own)), ((0, 0), (0, self.components - model.components)))

        rows = self.rows(data)
        present = self.presence(rows)
        return np.where(present[..., None], self._each(rows, present, padded), np.nan)

    def scores(self, data: NewData) -> np.ndarray:
        """The mean over the blocks that a row has."""
        return np.nanmean(self.block_scores(data), axis=0)

    def score_pair(self, X: NewData | Study, y: Data | Matrix | None = None) -> ScorePair:
        """Y loses the mean of what each block's earlier scores explain, over the blocks that a row has."""
        study = self.study_of(X, y)
        x_scores = self.block_scores(study.x)
        y_scores = map_rows(self.solution.y.project, self.y_block(study), self.method.execution)
        explained = np.nanmean(x_scores @ self.solution.y_overlaps, axis=0)
        return ScorePair(np.nanmean(x_scores, axis=0), y_scores - explained)

    def x_block(self, data: NewData) -> Matrix:
        """For rows that have every block."""
        rows, prepared = self.rows(data), {}
        for name, model in self.blocks.items():
            prepared[name] = _Chunks(model.x_block(self.layout.named_blocks[name].of(rows)))
        return replace(rows, values=joined(prepared, self.layout, len(rows)), rows=None, ids=rows.sample_ids)

    def complete(self, rows: Matrix) -> np.ndarray:
        """Gaps that are whole blocks do not count."""
        parts = [block.of(rows) for block in self.layout.named_blocks.values()]
        present = np.array([rows_with(part) for part in parts])
        whole = np.array([model.complete(part) for model, part in zip(self.blocks.values(), parts, strict=True)])
        return present.any(axis=0) & (whole | ~present).all(axis=0)


@assembled.register
def _(method: Multiblock, model: Model, members: list[Model]) -> MultiblockModel:
    layout, solution, count = model.layout, cast(MultiblockSolution, model.solution), model.components
    columns = partition(method.options.blocks, layout.x.sources, layout.x.names)
    blocks = dict(zip(columns, members, strict=True))
    shapes = {"agreements": (len(blocks), count), "y_overlaps": (len(blocks), count, count)}
    require(has_shapes(solution.further_arrays(), shapes), "vote")
    for name, block in blocks.items():
        widths = block.layout.x.width, block.layout.y.width, max(block.components, count)
        require(widths == (len(columns[name]), layout.y.width, count), "blocks")
    named = {name: NamedBlock(name, columns[name], block.layout) for name, block in blocks.items()}
    solutions = {name: block.solution for name, block in blocks.items()}
    solution = replace(solution, members=solutions, columns=columns, rule=method.options.vote)
    layout = replace(layout, named_blocks=named)
    return MultiblockModel(method, layout, model.preparation, solution, model.provenance, members=blocks)


class _Chunks:
    """A block after its steps, as a store."""

    def __init__(self, block: Matrix) -> None:
        self.block, self.shape, self.dtype = block, block.shape, block.dtype

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.block.chunk(rows) if isinstance(rows, slice) else self.block.take(rows).chunk()


@dataclass(frozen=True, eq=False)
class MultiblockTask(Task):
    """Its own `prepared` is for Y and the weights. Each block's task prepares that block."""

    method: Multiblock
    settings: MultiblockSettings

    @own_property
    def blocks(self) -> dict[str, Task]:
        tasks = {}
        for name, method in self.method.of_blocks(self.layout).items():
            block = self.layout.named_blocks[name]
            study = replace(self.study, x=block.of(self.study.x), x_sources=block.layout.x.sources)
            tasks[name] = Task(method, study, block.layout, method.settings(block.layout), method.recipe)
        return tasks

    @own_property
    def prepared_settings(self) -> MultiblockSettings:
        own = [task.prepared_settings for task in self.blocks.values()]
        blocks = {name: settings.x for name, settings in zip(self.blocks, own, strict=True)}
        return replace(self.settings, blocks=blocks, y=own[0].y)

    def imputed_cells(self) -> int:
        return sum(task.imputed_cells() for task in self.blocks.values())

    def plan(self) -> costs.Plan:
        """Every block is read in passes."""
        demand, execution = self.settings.demand, replace(self.method.execution, route="passes")
        plans = [costs.choose(task.prepared.x, self.prepared.y, demand, execution) for task in self.blocks.values()]
        return replace(plans[0], seconds=sum(each.seconds for each in plans), bytes=sum(each.bytes for each in plans))

    def check_values(self) -> None:
        self.block_rows()

    def check_new_rows(self, x: Matrix) -> None:
        for name, task in self.blocks.items():
            own = self.layout.named_blocks[name].of(x)
            if (present := rows_with(own)).any():
                task.check_new_rows(own.take(np.flatnonzero(present)))

    def block_rows(self) -> MultiblockRows:
        y, execution = self.prepared.y, self.method.execution
        x: dict[str, Rows] = {}
        for name, task in self.blocks.items():
            block = task.prepared.x
            sums = routes.measure(block, y, Wanted(yx=False), execution)
            scaling = Scaling.of(sums.x.mean, sums.x.squares, sums.size.freedom, task.recipe.scale, is_single(block))
            x[name] = SingleRows(block, scaling, execution)
        scaling = Scaling.of(sums.y.mean, sums.y.squares, sums.size.freedom, self.recipe.scale, is_single(y))
        indicators = None if self.study.labels is None else self.study.y[:] * np.sqrt(y.row_weights())[None, :, None]
        return MultiblockRows(x, weighted_rows(y, scaling)[None], scaling.take(None), [sums.size], indicators)

    def block_solver(self) -> MultiblockSolver:
        return MultiblockSolver(self.block_rows(), self.prepared_settings)

    def solve(self, products: Products | None = None, settings: Settings | None = None) -> MultiblockSolution:
        with serial_blas:
            return stacked_solutions(self.block_solver().run(), self.layout, self.method.options.vote)[0]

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
