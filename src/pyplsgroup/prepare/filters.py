"""The steps that leave columns out. Later steps do not see them, and the model gives them weight 0."""

from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from ..data.block import Matrix, Stage
from ..data.chunks import Execution, reduce_rows
from ..data.sparse import Chunk, SparseChunk
from ..errors import PLSError
from ..parameters import Count, Number, Option, Simpler, required
from .columns import Present, column_squares
from .step import Learnt
from .transforms import Transform


@dataclass(frozen=True)
class Filter(Transform):
    learns = ("passes",)  # 1 or 0 for each column

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        raise NotImplementedError

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        passes = self.passing(block, execution)
        if not passes.any():
            raise PLSError(f"No column of {block.name} passes the filter {self.written()}.")
        return {"passes": passes.astype(np.uint8)}

    def kept(self, learnt: Learnt) -> np.ndarray:
        return np.flatnonzero(learnt["passes"])

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        kept = self.kept(learnt)
        return Stage(partial(np.take, indices=kept, axis=1), columns=block.stored_columns()[kept], keeps_zeros=True)

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        return super().is_valid(learnt, width) and set(np.unique(learnt["passes"])) - {0} == {1}

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{self.written()} kept {len(self.kept(learnt)):,} of {len(learnt['passes']):,} columns of {block}"


def _weight_found(chunk: Chunk, weights: np.ndarray) -> np.ndarray:
    if isinstance(chunk, SparseChunk):
        rows, columns, values = chunk.cells()
        return np.bincount(columns, weights[rows, 0] * ((values > 0) | (values < 0)), chunk.width)
    return weights[:, 0] @ ((chunk > 0) | (chunk < 0))


@dataclass(frozen=True)
class PresentFilter(Filter):
    """Keeps the columns that are neither missing nor zero in at least this share of the rows."""

    share: float = required(Option("share", Number(0, 1), Simpler.LARGER))

    name = "present"
    in_prose = "retention of those that were present and not zero in at least {share:.1%} of the samples"

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        blocks = [block, Matrix(block.row_weights()[:, None])]
        found = reduce_rows(_weight_found, blocks, add, execution, takes_sparse=True)
        return found >= self.share * block.row_weights().sum() * (1 - 1e-12)


@dataclass(frozen=True)
class VariableFilter(Filter):
    """Keeps this many columns of the largest variance. Of those that tie, the earlier stay."""

    count: int = required(Option("count", Count(1), Simpler.SMALLER))

    name = "variable"
    in_prose = "retention of the {count:,} with the largest variance"

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        present = Present.of(block, execution)
        squares = column_squares(block, present, execution)
        if not np.isfinite(squares).all():
            block.refuse_non_finite()
        freedom = present.count - min(1.0, block.row_weights().mean())
        variances = squares / np.where(freedom > 0, freedom, np.inf)
        passes = np.zeros(len(variances), bool)
        passes[np.argsort(-variances, kind="stable")[: self.count]] = True
        return passes
