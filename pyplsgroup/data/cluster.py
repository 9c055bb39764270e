"""Reductions on Dask: each partition is summarised where it lies, and only summaries travel."""

import copy
import mmap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np

from ..errors import PLSError, require
from .block import CHUNK_CELLS, Block, spans
from .stores import is_dask

R = TypeVar("R")

FAN_IN = 4
PARTITION_CELLS = 5 * CHUNK_CELLS

_connected: ContextVar[bool] = ContextVar("connected", default=False)


@contextmanager
def connect(address: str | None) -> Iterator[None]:
    """Send this thread's reductions to a running cluster, whatever holds the rows."""
    if address is None:
        yield
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise PLSError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    token = _connected.set(True)
    try:
        with client:
            yield
    finally:
        _connected.reset(token)


def is_wanted(blocks: Sequence[Block]) -> bool:
    return _connected.get() or any(is_dask(block.values) for block in blocks)


@dataclass(frozen=True)
class _Mapped:
    """A memory map by its path, for workers that share the file system."""

    path: str
    layout: dict[str, Any]

    def read(self, rows: slice | np.ndarray) -> np.ndarray:
        try:
            return np.memmap(self.path, mode="r", **self.layout)[rows]
        except OSError as error:
            raise PLSError(f"A Dask worker cannot open {self.path}: {error.strerror}.") from None


def _local_pieces(dask: Any, block: Block, runs: list[slice]) -> list[Any]:
    values = block.values
    if isinstance(values, np.memmap) and isinstance(values.base, mmap.mmap) and values.filename and values.mode != "c":
        order = "C" if values.flags.c_contiguous else "F"
        layout = {"dtype": values.dtype, "shape": values.shape, "offset": values.offset, "order": order}
        read = dask.delayed(_Mapped(str(values.filename), layout).read)
        return [read(run if block.rows is None else block.rows[run]) for run in runs]
    return [block[run] for run in runs]


def _on_partition(work: Callable[..., R], templates: list[Block], start: int, *pieces: np.ndarray) -> R:
    return work(
        *(replace(block, values=piece, first_row=start) for block, piece in zip(templates, pieces, strict=True))
    )


def _merge_copies(merge: Callable[[R, R], R], first: R, *rest: R) -> R:
    # Merging works in place, and a task may be run again if its worker dies.
    return reduce(merge, rest, copy.deepcopy(first))


def _template(block: Block) -> Block:
    return replace(block, values=None, ids=None, rows=None)


def reduce_partitions(work: Callable[..., R], blocks: Sequence[Block], merge: Callable[[R, R], R]) -> R:
    dask = require("dask", "dask")
    lazy = [block.values for block in blocks if is_dask(block.values)]
    if lazy:
        runs = [slice(a, b) for a, b in pairwise(np.cumsum([0, *lazy[0].chunks[0]]).tolist()) if b > a]
    else:
        runs = spans(len(blocks[0]), max(1, PARTITION_CELLS // blocks[0].shape[1]))
    sizes = tuple(run.stop - run.start for run in runs)
    pieces = [
        block.values.rechunk((sizes, -1)).to_delayed()[:, 0]
        if is_dask(block.values)
        else _local_pieces(dask, block, runs)
        for block in blocks
    ]
    summarise = dask.delayed(partial(_on_partition, work, [_template(block) for block in blocks]), pure=False)
    level = [summarise(run.start, *parts) for run, *parts in zip(runs, *pieces, strict=True)]
    join = dask.delayed(partial(_merge_copies, merge), pure=False)
    while len(level) > 1:
        level = [join(*level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)]
    return level[0].compute()


def _map_partition(work: Callable[[Block], R], template: Block, piece: np.ndarray, block_info: Any = None) -> R:
    return _on_partition(work, [template], block_info[0]["array-location"][0][0], piece)


def map_partitions(work: Callable[[Block], np.ndarray], block: Block) -> Any:
    """A lazy array of the work's results, which must have a row per row."""
    values = block.values.rechunk({1: -1})
    sample = work(Block(np.zeros((1, block.shape[1]))))
    return values.map_blocks(
        partial(_map_partition, work, _template(block)),
        chunks=(values.chunks[0], *((size,) for size in sample.shape[1:])),
        drop_axis=[1] * (sample.ndim == 1),
        meta=sample[:0],
    )
