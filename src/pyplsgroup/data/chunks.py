"""Running a task over chunks of rows, on threads or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

import numpy as np

from ..runtime.parallel import map_tasks, reduce_tasks, serial_blas
from . import cluster
from .chunked import Chunked
from .matrix import CHUNK_CELLS, CellError, Matrix, Stage, spans
from .sparse import Chunk, SparseChunk, SparseRows
from .stores import is_dask

R = TypeVar("R")
CHUNK_VALUES = 1_000_000  # stored values in a chunk


@dataclass(frozen=True)
class Execution:
    """Where and in what pieces the work is done. None of it changes a model beyond rounding."""

    route: str | None = None
    chunk_rows: int | None = None
    threads: int | None = None
    device: str = "cpu"

    @classmethod
    def of(cls, route: str | None, chunk_rows: int | None, threads: int | None, device: str) -> "Execution":
        """From options, in which the route "auto" leaves the choice open."""
        return cls(None if route == "auto" else route, chunk_rows, threads, device)

    def rows_per_chunk(self, width: int, least: int = 1) -> int:
        """The user's choice, or else as many rows of this width as fill a chunk."""
        if self.chunk_rows:
            return self.chunk_rows
        return max(least, CHUNK_CELLS // width)

    def rows_per_sparse_chunk(self, block: Matrix, beside: int = 0, least_values: int = 0) -> int:
        """The same for a block that stays sparse, and is read beside so many dense columns."""
        rows = int(max(CHUNK_VALUES, least_values) / stored_per_row(block))
        return self.chunk_rows or max(1, min(rows, CHUNK_CELLS // max(beside, 64)))


def is_far(block: Matrix) -> bool:
    """Whether a pass costs more than its arithmetic, so that all the models should share each one."""
    return isinstance(block.values, Chunked) or cluster.is_wanted([block])


def chunk_of(block: Matrix, span: slice, sparse: bool) -> Chunk:
    return sparse_chunk(block, span) if sparse else block.chunk(span)


def reduce_rows(
    task: Callable[..., R],
    blocks: Sequence[Matrix],
    merge: Callable[[R, R], R],
    execution: Execution,
    label: str | None = None,
    rows: int | None = None,
    takes_sparse: bool = False,
) -> R:
    """Merge, in row order, what the task makes of each chunk of the blocks.

    A task that `takes_sparse` gets the first block as a `SparseChunk`, if it stays sparse.
    """
    sparse = takes_sparse and stays_sparse(blocks[0]) and not cluster.is_wanted(blocks)
    if not rows:
        widths = [block.shape[1] for block in blocks]
        rows = execution.rows_per_chunk(sum(widths))
        rows = execution.rows_per_sparse_chunk(blocks[0], sum(widths[1:])) if sparse else rows
    if cluster.is_wanted(blocks):
        on_partition = partial(_reduce_here, task=task, merge=merge, rows=rows, threads=1, label=None)
        return cluster.reduce_partitions(on_partition, blocks, merge)
    return _reduce_here(
        *blocks, task=task, merge=merge, rows=rows, threads=execution.threads, label=label, sparse=sparse
    )


def _reduce_here(
    *blocks: Matrix,
    task: Callable[..., R],
    merge: Callable[[R, R], R],
    rows: int,
    threads: int | None,
    label: str | None,
    sparse: bool = False,
) -> R:
    """The reduction in this process, in chunks of at most `rows` rows."""

    def work(span: slice) -> R:
        return task(chunk_of(blocks[0], span, sparse), *(block.chunk(span) for block in blocks[1:]))

    return reduce_tasks(work, spans(len(blocks[0]), rows), merge, threads, label)


def map_rows(
    task: Callable[..., np.ndarray],
    block: Matrix,
    execution: Execution,
    label: str | None = None,
    takes_sparse: bool = False,
) -> np.ndarray:
    """The task's results for each chunk, stacked. For a Dask block, a lazy Dask array stands in for the array.

    `takes_sparse` is as in `reduce_rows`. Such a task must give at least one value for each row, and also takes
    `PackedRows`.
    """
    if is_dask(block.values):
        on_partition = partial(map_rows, task, execution=replace(execution, threads=1))
        return cast(np.ndarray, cluster.map_partitions(on_partition, block))
    if takes_sparse and block.stays_packed:
        with serial_blas:
            values = task(block.packed(execution.threads))
        return values if np.isfinite(values).all() else block.refuse_non_finite()
    rows = execution.rows_per_chunk(4 * block.shape[1], least=16)  # a quarter of a chunk stays in the cache
    sparse = takes_sparse and stays_sparse(block)
    runs = spans(len(block), execution.rows_per_sparse_chunk(block) if sparse else rows)

    def result(span: slice) -> np.ndarray:
        chunk = chunk_of(block, span, sparse)
        values = task(chunk)
        # A bad cell shows in the result, which is smaller than the chunk, unless the result is empty.
        checked = chunk if not values.size and isinstance(chunk, np.ndarray) else values
        if not np.isfinite(checked).all():
            block.refuse_non_finite()
        return values

    if len(runs) == 1:
        return map_tasks(result, runs)[0]  # which holds BLAS to one thread, as for several chunks
    first_row = result(slice(0, 1))
    out = np.empty((len(block), *first_row.shape[1:]), first_row.dtype)

    def write(span: slice) -> None:
        np.copyto(out[span], result(span))

    map_tasks(write, runs, execution.threads, label)
    return out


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
