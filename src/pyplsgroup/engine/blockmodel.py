"""A fitted model of several blocks: each predicts alone, and those that a row has then vote."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..data.block import Block
from ..data.chunks import map_rows
from ..data.study import Study
from ..data.types import Data
from ..errors import PLSError
from ..solver.stacking import StackedSolution
from ..solver.vote import Ballot, vote
from .blockrows import block_rows, joined, rows_with
from .blocks import Blocks
from .model import Model, NewData, ScorePair


@dataclass(frozen=True, eq=False)
class Answers:
    """What each block says of some rows. The first axis is the block, and an absent block's entries are 0."""

    present: np.ndarray
    values: np.ndarray  # responses or class indicators
    classes: np.ndarray | None
    ballot: Ballot


def count_for(block: Model, count: int | None) -> int | None:
    """A block that has fewer components than that uses all of its own."""
    return count if count is not None and count < block.components else None


@dataclass(frozen=True, eq=False)
class BlockModel(Model):
    method: Blocks
    solution: StackedSolution
    blocks: dict[str, Model] = field(default_factory=dict)  # each an ordinary model of Y on that block alone

    def needed(self) -> np.ndarray:
        needed = np.zeros(self.layout.x.width, bool)
        for name, model in self.blocks.items():
            needed[self.layout.blocks[name].columns] = model.needed()
        return needed

    def _matched(self, data: NewData) -> Block:
        return block_rows(data, self.layout_for_new_rows, self.method)

    def presence(self, rows: Block) -> np.ndarray:
        """Blocks × rows: whether the row has the block."""
        present = np.array([rows_with(block.of(rows)) for block in self.layout.blocks.values()])
        if not present.any(axis=0).all():
            raise PLSError(f"{rows.place(int(present.any(axis=0).argmin()))} has no value in any block.")
        return present

    def _each(self, rows: Block, present: np.ndarray, work: Callable[[Model, Block], np.ndarray]) -> np.ndarray:
        """What each block's model makes of the rows that have that block."""
        found = {}
        for j, (name, model) in enumerate(self.blocks.items()):
            own = self.layout.blocks[name].of(rows)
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
        """Blocks × rows × components, with NaN where a row lacks a block, and 0 where a block lacks a component."""

        def padded(model: Model, own: Block) -> np.ndarray:
            return np.pad(np.asarray(model.scores(own)), ((0, 0), (0, self.components - model.components)))

        rows = self.rows(data)
        present = self.presence(rows)
        return np.where(present[..., None], self._each(rows, present, padded), np.nan)

    def scores(self, data: NewData) -> np.ndarray:
        """The mean over the blocks that a row has."""
        return np.nanmean(self.block_scores(data), axis=0)

    def score_pair(self, X: NewData | Study, y: Data | Block | None = None) -> ScorePair:
        """Y loses the mean of what each block's earlier scores explain, over the blocks that a row has."""
        study = self.study_of(X, y)
        x_scores = self.block_scores(study.x)
        y_scores = map_rows(self.solution.y.project, self.y_block(study), self.method.execution)
        explained = np.nanmean(x_scores @ self.solution.extras["y_overlaps"], axis=0)
        return ScorePair(np.nanmean(x_scores, axis=0), y_scores - explained)

    def x_block(self, data: NewData) -> Block:
        """For rows that have every block."""
        rows, prepared = self.rows(data), {}
        for name, model in self.blocks.items():
            prepared[name] = _Chunks(model.x_block(self.layout.blocks[name].of(rows)))
        return replace(rows, values=joined(prepared, self.layout, len(rows)), rows=None, ids=rows.sample_ids)

    def complete(self, rows: Block) -> np.ndarray:
        """Gaps that are whole blocks do not count."""
        parts = [block.of(rows) for block in self.layout.blocks.values()]
        present = np.array([rows_with(part) for part in parts])
        whole = np.array([model.complete(part) for model, part in zip(self.blocks.values(), parts, strict=True)])
        return present.any(axis=0) & (whole | ~present).all(axis=0)


class _Chunks:
    """A block after its steps, as a store."""

    def __init__(self, block: Block) -> None:
        self.block, self.shape, self.dtype = block, block.shape, block.dtype

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.block.chunk(rows) if isinstance(rows, slice) else self.block.take(rows).chunk()
