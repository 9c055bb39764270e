"""Reading a block of sparse values without filling in its zeros."""

import numpy as np

from .block import CellError, Matrix, Stage
from .sparse import SparseChunk, SparseRows

CHUNK_VALUES = 1_000_000  # stored values in a chunk


def stays_sparse(block: Matrix) -> bool:
    """Whether its values are sparse, and all its stages keep them so."""
    return isinstance(block.values, SparseRows) and all(stage.keeps_zeros for stage in block.stages)


def stored_per_row(block: Matrix) -> float:
    """For a block that stays sparse: how many values are read for a row, on average, and at least 1."""
    assert isinstance(block.values, SparseRows)
    return max(1.0, block.values.stored_per_row)


def sparse_chunk(block: Matrix, span: slice) -> SparseChunk:
    """What `Block.chunk` gives, for a block that stays sparse."""
    assert isinstance(block.values, SparseRows)
    rows = span if block.rows is None else block.rows[span]
    if not block.stages:
        return block.values.chunk(rows)
    matrix, width = block.values.sparse(rows), block.values.shape[1]
    with np.errstate(all="ignore"):  # what is not finite is found, and placed, later
        values, columns, starts = np.multiply(matrix.data, 1.0, dtype=float), matrix.indices, matrix.indptr
        for stage in block.stages:
            if stage.columns is None:
                values = _changed(values, stage, block, span)
            elif len(stage.columns) < width:
                kept = np.flatnonzero(_places(stage.columns, width)[columns] >= 0)
                values, columns, starts = values[kept], columns[kept], np.searchsorted(kept, starts)
    if block.shape[1] < width:
        columns = _places(block.stored_columns(), width)[columns].astype(columns.dtype)
    return SparseChunk.of(values, columns, starts[:-1], starts[1:], block.shape[1])


def _places(columns: np.ndarray, width: int) -> np.ndarray:
    """Where each stored column is among these, or -1."""
    places = np.full(width, -1, np.int32)
    places[columns] = np.arange(len(columns))
    return places


def _changed(values: np.ndarray, stage: Stage, block: Matrix, span: slice) -> np.ndarray:
    try:
        return stage.change(values[None])[0]
    except CellError:
        for row in range(*span.indices(len(block))):
            block.chunk(slice(row, row + 1))  # which raises it again, with its place
        raise
