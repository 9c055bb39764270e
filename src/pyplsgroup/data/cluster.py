"""Work on Dask. Data that fit a worker are sent once, and each worker takes whole batches of resamples.

Of larger data, each partition is summarised where it lies, and only summaries travel.
"""

import copy
import hashlib
import io
import math
import mmap
import pickle
import secrets
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from itertools import pairwise
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np

from ..errors import PLSError, require
from ..runtime import memory
from ..runtime.parallel import without_threads
from .chunked import Chunked
from .genotypes import Genotypes
from .matrix import CHUNK_CELLS, Matrix, spans
from .sparse import SparseRows
from .stores import Coded, Padded, Picked, Rows, SideBySide, Stacked, Store, is_dask

if TYPE_CHECKING:
    import dask.array as da
    from dask.delayed import Delayed
    from distributed import Client, Future

T = TypeVar("T")
R = TypeVar("R")

FAN_IN = 4  # summaries merged by one task
PARTITION_CELLS = 5 * CHUNK_CELLS

SENT_BYTES = 2**28  # the most that is sent whole, if that is no more than a tenth of each worker's memory
SHARED_BYTES = 2**16  # from which an array travels by itself, and so only once


@dataclass(frozen=True)
class _Connection:
    client: "Client"
    room: float  # in bytes, for data that are sent whole
    sent: dict[str, "Future"] = field(default_factory=dict)  # by checksum

    def send(self, contents: bytes | memoryview) -> "Future":
        """The scheduler keeps them, so that they outlive any worker."""
        if (key := hashlib.sha256(contents).hexdigest()) not in self.sent:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                self.sent[key] = self.client.submit(bytes, bytes(contents), key=f"data-{key}")
        return self.sent[key]


_connected: ContextVar[_Connection | None] = ContextVar("connected", default=None)
_loaded: dict[str, Callable] = {}  # on a worker: the latest work, by its key
_loading = threading.Lock()


@contextmanager
def connect(address: str | None) -> Iterator[None]:
    """Send this thread's work to a running cluster, whatever holds the rows."""
    if address is None:
        yield
        return
    distributed = require("distributed", "dask")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise PLSError(f"Cannot reach the Dask scheduler at {address}: {error}") from None
    limits = [worker["memory_limit"] / 10 for worker in client.scheduler_info()["workers"].values()]
    token = _connected.set(_Connection(client, min([SENT_BYTES, *filter(None, limits)])))
    try:
        with client:
            yield
    finally:
        _connected.reset(token)


def is_wanted(blocks: Sequence[Matrix]) -> bool:
    """Whether reductions over these blocks go to Dask."""
    is_connected = _connected.get() is not None
    return any(is_dask(block.values) for block in blocks) or (is_connected and not takes_batches(blocks))


def _stored_bytes(values: Store) -> float:
    if isinstance(values, SparseRows):
        return 12 * values.matrix.nnz
    if isinstance(values, Matrix | Picked | Coded | Padded):
        return _stored_bytes(values.values)
    if isinstance(values, SideBySide | Stacked):
        return sum(map(_stored_bytes, values.parts))
    return 0 if isinstance(values, Genotypes) else math.prod(values.shape) * values.dtype.itemsize


def takes_batches(blocks: Sequence[Matrix]) -> bool:
    """Whether there is a cluster, each of whose workers can have these blocks. It maps large genotypes itself."""
    if (connection := _connected.get()) is None or any(is_dask(block.values) for block in blocks):
        return False
    return sum(_stored_bytes(block.values) for block in blocks) <= connection.room


def in_memory_if_small(block: Matrix) -> Matrix:
    """For a Dask block that is about to be read many times."""
    if not is_dask(block.values) or block.values.nbytes > SENT_BYTES or not memory.fits(block.values.nbytes, 0.1):
        return block
    return replace(block, values=block.values.compute())


def _on_worker(key: str, item: T, work: bytes, *arrays: bytes) -> object:
    with _loading:
        if key not in _loaded:
            _loaded.clear()
            _loaded[key] = pickle.loads(work, buffers=map(bytearray, arrays))
        loaded = _loaded[key]
    with without_threads():
        return loaded(item)


def on_workers(work: Callable[[T], R], items: Sequence[T]) -> Generator[R, None, None]:
    """The result for each item, in order. The task of a worker that is lost goes to another."""
    connection, arrays, file = _connected.get(), [], io.BytesIO()
    assert connection is not None
    room = connection.room

    class Pickler(require("cloudpickle", "dask").Pickler):  # type: ignore[misc]
        def reducer_override(self, value: Any) -> object:
            if (mapped := _as_mapped(value)) and value.nbytes > room:
                return mapped.whole, ()
            return (
                (np.asarray, (np.asarray(value),)) if isinstance(value, np.memmap) else super().reducer_override(value)
            )

    def stays_within(array: pickle.PickleBuffer) -> bool:
        if array.raw().nbytes >= SHARED_BYTES:
            arrays.append(connection.send(array.raw()))
        return array.raw().nbytes < SHARED_BYTES

    Pickler(file, 5, buffer_callback=stays_within).dump(work)
    sent, key = connection.send(file.getvalue()), secrets.token_hex(8)
    ahead, pending = 4 * max(1, sum(connection.client.nthreads().values())), deque["Future"]()
    for item in items:
        pending.append(connection.client.submit(_on_worker, key, item, sent, *arrays, pure=False))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(frozen=True)
class _Mapped:
    """A memory map by its path, for workers that share the file system."""

    path: str
    dtype: np.dtype
    shape: tuple[int, ...]
    offset: int
    order: Literal["C", "F"]

    def read(self, rows: Rows) -> np.ndarray:
        return self.whole()[rows]

    def whole(self) -> np.ndarray:
        try:
            return np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)
        except OSError as error:
            raise PLSError(f"A Dask worker cannot open {self.path}: {error.strerror}.") from None


def _as_mapped(values: Store) -> _Mapped | None:
    """How a worker can map these values itself, if they are a whole memory map of a named file."""
    if not isinstance(values, np.memmap) or not values.filename:
        return None
    if not isinstance(values.base, mmap.mmap):  # a view, whose offset is still its parent's
        return None
    if values.mode == "c":  # copy on write: the file may not hold what the map does
        return None
    order: Literal["C", "F"] = "C" if values.flags.c_contiguous else "F"
    return _Mapped(str(values.filename), values.dtype, values.shape, values.offset, order)


def _partition_rows(blocks: Sequence[Matrix]) -> list[slice]:
    """The rows of each partition: those of the first Dask block, or else near-equal runs."""
    for block in blocks:
        if is_dask(block.values):
            edges = np.cumsum([0, *block.values.chunks[0]]).tolist()
            return [slice(start, stop) for start, stop in pairwise(edges) if stop > start]
    rows, width = blocks[0].shape
    return spans(rows, max(1, PARTITION_CELLS // width))


def _pieces(block: Matrix, runs: list[slice]) -> "list[Delayed] | list[np.ndarray]":
    """A block's values in each run of rows: as a task that makes them where possible, and else as they are."""
    if is_dask(block.values):
        sizes = tuple(run.stop - run.start for run in runs)
        return list(block.values.rechunk((sizes, -1)).to_delayed()[:, 0])
    mapped = _as_mapped(block.values)
    if mapped is None and not isinstance(block.values, Chunked):
        return [block[run] for run in runs]
    read = require("dask", "dask").delayed(block.values.__getitem__ if mapped is None else mapped.read)
    if block.rows is None:
        return [read(run) for run in runs]
    return [read(block.rows[run]) for run in runs]


def _on_partition(work: Callable[..., R], templates: list[Matrix], start: int, *pieces: np.ndarray) -> R:
    """On a worker, make each piece a block again and do the work."""
    blocks = []
    for template, piece in zip(templates, pieces, strict=True):
        blocks.append(replace(template, values=piece, first_row=start))
    return work(*blocks)


def _merge_copies(merge: Callable[[R, R], R], first: R, *rest: R) -> R:
    # Merging works in place, and a task may be run again if its worker dies.
    return reduce(merge, rest, copy.deepcopy(first))


def _template(block: Matrix) -> Matrix:
    """A block without its rows, which is cheap to send to a worker."""
    return replace(block, values=np.empty((0, block.values.shape[1])), ids=None, rows=None, metadata={}, weights=None)


def reduce_partitions(work: Callable[..., R], blocks: Sequence[Matrix], merge: Callable[[R, R], R]) -> R:
    """Do the work on each partition of the blocks, and merge the results in row order, as a tree."""
    dask = require("dask", "dask")
    runs = _partition_rows(blocks)
    pieces = [_pieces(block, runs) for block in blocks]
    templates = [_template(block) for block in blocks]
    summarise = dask.delayed(partial(_on_partition, work, templates), pure=False)
    level = []
    for k, run in enumerate(runs):
        partition = [of_block[k] for of_block in pieces]
        level.append(summarise(run.start, *partition))
    join = dask.delayed(partial(_merge_copies, merge), pure=False)
    while len(level) > 1:
        level = [join(*level[k : k + FAN_IN]) for k in range(0, len(level), FAN_IN)]
    return level[0].compute()


def _map_partition(
    work: Callable[[Matrix], R], template: Matrix, piece: np.ndarray, block_info: dict | None = None
) -> R:
    """Dask passes `block_info`, which says where the piece of each input lies in the whole."""
    assert block_info is not None
    row_range = block_info[0]["array-location"][0]
    return _on_partition(work, [template], row_range[0], piece)


def map_partitions(work: Callable[[Matrix], np.ndarray], block: Matrix) -> "da.Array":
    """For a Dask block, a lazy array of the work's results, which must have a row per row."""
    assert is_dask(block.values)
    values = block.values.rechunk({1: -1})
    sample = work(Matrix(np.zeros((1, block.shape[1]))))  # shows the shape and type of a row's result
    other_chunks = [(size,) for size in sample.shape[1:]]
    return values.map_blocks(
        partial(_map_partition, work, _template(block)),
        chunks=(values.chunks[0], *other_chunks),
        drop_axis=[1] if sample.ndim == 1 else [],
        meta=sample[:0],
    )
