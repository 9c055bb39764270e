"""Moments on a GPU, in float64, with CuPy. While one chunk is multiplied, the next is read and sent."""

from types import ModuleType
from typing import TYPE_CHECKING

from ..data.chunks import Execution
from ..data.matrix import Matrix, spans
from ..data.stores import is_dask
from ..runtime.gpu import Upload, cuda_errors, open_cupy
from ..runtime.parallel import map_tasks, progress
from .moments import Moments, SampleSize, SideMoments, Wanted

if TYPE_CHECKING:
    from cupy import ndarray as DeviceArray

CHUNK_CELLS = 2**25  # 256 MB as float64
PIECE_BYTES = 2**24  # the part of a chunk that one thread reads and sends


class _Sender:
    """Brings a block to the GPU in its stored type, a chunk at a time. Each chunk overwrites the last."""

    def __init__(self, cupy: ModuleType, block: Matrix, most_rows: int, threads: int | None) -> None:
        first_row = block.chunk(slice(0, 1))
        self.block, self.threads = block, threads
        self.upload = Upload(cupy, most_rows, block.shape[1], first_row.dtype)
        # Dask would compute a partition again for each piece of it.
        self.piece_rows = most_rows if is_dask(block.values) else max(1, PIECE_BYTES // first_row.nbytes)

    def chunk(self, run: slice) -> "DeviceArray":
        def send(piece: slice) -> None:
            self.upload.send(piece, self.block.chunk(slice(run.start + piece.start, run.start + piece.stop)))

        rows = run.stop - run.start
        try:
            map_tasks(send, spans(rows, self.piece_rows), self.threads)
        finally:
            matrix = self.upload.arrived()  # no copy may outlive its buffers, even after an error
        return matrix[:rows]


class _BlockSums:
    """One block's running moments on the GPU."""

    def __init__(self, cupy: ModuleType, width: int, with_gram: bool) -> None:
        self.cupy = cupy
        self.rows = 0
        self.origin = cupy.zeros(width)
        self.offset = cupy.zeros(width)
        self.squares = cupy.zeros(width)
        self.gram = cupy.zeros((width, width)) if with_gram else None

    def centre(self, chunk: "DeviceArray") -> "DeviceArray":
        """Take a chunk into the means. Returns it centred, with one more row whose products correct for merging it."""
        cupy = self.cupy
        rows, width = chunk.shape
        if self.rows == 0:
            self.origin[:] = chunk[0]
        extended = cupy.empty((rows + 1, width))
        centred = extended[:rows]
        cupy.subtract(chunk, self.origin, out=centred)
        offset = cupy.ones(rows) @ centred / rows
        centred -= offset
        gap = offset - self.offset
        share = rows / (self.rows + rows)
        extended[rows] = gap * (self.rows * share) ** 0.5
        self.offset += gap * share
        self.rows += rows
        return extended

    def add_products(self, centred: "DeviceArray") -> None:
        if self.gram is None:
            self.squares += self.cupy.ones(len(centred)) @ (centred * centred)
        else:
            self.gram += centred.T @ centred
            self.squares[:] = self.gram.diagonal()

    def to_host(self) -> SideMoments:
        fetch = self.cupy.asnumpy
        gram = None if self.gram is None else fetch(self.gram)
        return SideMoments(fetch(self.origin), fetch(self.offset), fetch(self.squares), gram)


def gather(x: Matrix, y: Matrix, wanted: Wanted, execution: Execution) -> Moments:
    """One pass over the rows, on the GPU."""
    cupy = open_cupy()
    p, q = x.shape[1], y.shape[1]
    runs = spans(len(x), execution.chunk_rows or max(1, CHUNK_CELLS // (p + q)))
    most_rows = max(run.stop - run.start for run in runs)
    x_sender = _Sender(cupy, x, most_rows, execution.threads)
    y_sender = _Sender(cupy, y, most_rows, execution.threads)
    with cuda_errors():
        x_sums = _BlockSums(cupy, p, wanted.xx)
        y_sums = _BlockSums(cupy, q, wanted.yy)
        yx = cupy.zeros((q, p))
    with progress("Cross-products", len(runs)) as tick:
        for run in runs:
            x_chunk = x_sender.chunk(run)
            y_chunk = y_sender.chunk(run)
            with cuda_errors():
                x_centred = x_sums.centre(x_chunk)
                y_centred = y_sums.centre(y_chunk)
                cupy.cuda.get_current_stream().synchronize()  # the next chunks may now overwrite these
                x_sums.add_products(x_centred)
                y_sums.add_products(y_centred)
                yx += y_centred.T @ x_centred
            tick()
    with cuda_errors():
        return Moments(SampleSize.of(len(x)), x_sums.to_host(), y_sums.to_host(), cupy.asnumpy(yx))
