"""A fitted model of several blocks: each predicts alone, and those that a row has then vote."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np

from ..data.block import Matrix
from ..data.chunks import map_rows
from ..data.partition import partition
from ..data.study import Study
from ..data.types import Data
from ..errors import PLSError
from ..prepare.step import has_shapes
from ..solver.stacking import MultiblockSolution
from ..solver.vote import Ballot, Vote, vote
from .blockrows import block_rows, joined, rows_with
from .blocks import Multiblock
from .files.integrity import require
from .files.reading import assembled
from .layout import NamedBlock
from .links import links_of
from .model import Model, NewData, ScorePair, count_for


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
