"""Running a task over chunks of rows, on threads or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar, cast

import numpy as np

from ..runtime.parallel import map_tasks, reduce_tasks
from . import cluster
from .block import CHUNK_CELLS, Block, spans
from .stores import is_dask

R = TypeVar("R")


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


def reduce_rows(
    task: Callable[..., R],
    blocks: Sequence[Block],
    merge: Callable[[R, R], R],
    execution: Execution,
    label: str | None = None,
    rows: int | None = None,
) -> R:
    """Merge, in row order, what the task makes of each chunk of the blocks."""
    if not rows:
        rows = execution.rows_per_chunk(sum(block.shape[1] for block in blocks))
    if cluster.is_wanted(blocks):
        on_partition = partial(_reduce_here, task=task, merge=merge, rows=rows, threads=1, label=None)
        return cluster.reduce_partitions(on_partition, blocks, merge)
    return _reduce_here(*blocks, task=task, merge=merge, rows=rows, threads=execution.threads, label=label)


def _reduce_here(
    *blocks: Block,
    task: Callable[..., R],
    merge: Callable[[R, R], R],
    rows: int,
    threads: int | None,
    label: str | None,
) -> R:
    """The reduction in this process, in chunks of at most `rows` rows."""

    def work(span: slice) -> R:
        chunks = [block.chunk(span) for block in blocks]
        return task(*chunks)

    return reduce_tasks(work, spans(len(blocks[0]), rows), merge, threads, label)


def map_rows(
    task: Callable[[np.ndarray], np.ndarray], block: Block, execution: Execution, label: str | None = None
) -> np.ndarray:
    """The task's results for each chunk, stacked. For a Dask block, a lazy Dask array stands in for the array."""
    if is_dask(block.values):
        on_partition = partial(map_rows, task, execution=replace(execution, threads=1))
        return cast(np.ndarray, cluster.map_partitions(on_partition, block))
    rows = execution.rows_per_chunk(4 * block.shape[1], least=16)  # a quarter of a chunk stays in the cache
    runs = spans(len(block), rows)

    def result(span: slice) -> np.ndarray:
        chunk = block.chunk(span)
        values = task(chunk)
        # A bad cell shows in the result, which is smaller than the chunk, unless the result is empty.
        checked = values if values.size else chunk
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
