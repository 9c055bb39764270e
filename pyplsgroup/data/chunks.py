"""Running a task over chunks of rows, on threads or on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ..runtime.parallel import map_tasks, reduce_tasks
from . import cluster
from .block import CHUNK_CELLS, Block, spans

R = TypeVar("R")


@dataclass(frozen=True)
class Execution:
    """Where and in what pieces the work is done. None of it changes a model beyond rounding."""

    route: str | None = None
    chunk_rows: int | None = None
    threads: int | None = None
    device: str = "cpu"

    def rows_per_chunk(self, width: int, least: int = 1) -> int:
        return self.chunk_rows or max(least, CHUNK_CELLS // width)


def reduce_rows(
    task: Callable[..., R],
    blocks: Sequence[Block],
    merge: Callable[[R, R], R],
    execution: Execution,
    label: str | None = None,
    rows: int | None = None,
) -> R:
    """Merge, in row order, what the task makes of each chunk of the blocks."""
    rows = rows or execution.rows_per_chunk(sum(block.shape[1] for block in blocks))
    here = partial(_reduce_here, task, merge, rows)
    if cluster.is_wanted(blocks):
        return cluster.reduce_partitions(partial(here, 1, None), blocks, merge)
    return here(execution.threads, label, *blocks)


def _reduce_here(
    task: Callable[..., R],
    merge: Callable[[R, R], R],
    rows: int,
    threads: int | None,
    label: str | None,
    *blocks: Block,
) -> R:
    def work(span: slice) -> R:
        return task(*(block.chunk(span) for block in blocks))

    return reduce_tasks(work, spans(len(blocks[0]), rows), merge, threads, label)


def map_rows(
    task: Callable[[np.ndarray], np.ndarray], block: Block, execution: Execution, label: str | None = None
) -> Any:
    """The task's results for each chunk, stacked. For a Dask block, a lazy Dask array."""
    if cluster.is_dask(block.values):
        return cluster.map_partitions(partial(map_rows, task, execution=replace(execution, threads=1)), block)
    first, *rest = spans(len(block), execution.rows_per_chunk(4 * block.shape[1], least=16))  # within cache

    def result(span: slice) -> np.ndarray:
        chunk = block.chunk(span)
        values = task(chunk)
        if not np.isfinite(values if values.size else chunk).all():
            block.refuse_non_finite()
        return values

    if not rest:
        return map_tasks(result, [first])[0]
    sample = result(slice(0, 1))
    out = np.empty((len(block), *sample.shape[1:]), sample.dtype)
    map_tasks(lambda span: np.copyto(out[span], result(span)), [first, *rest], execution.threads, label)
    return out
