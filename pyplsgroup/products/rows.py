"""Products with a standardised block itself, for a solver that works with scores."""

import operator
from functools import partial

import numpy as np

from ..data.block import CHUNK_CELLS, Block, spans
from ..data.chunks import Execution
from ..runtime.parallel import map_tasks, reduce_tasks
from . import kernels
from .blocks import FUSED, Scaling, weighted_rows
from .projection import centred_product

SPARSE = 8  # with this many columns for each that has a weight, picking those out beats a plain product


class Rows:
    """Each row counts times the root of its weight. A block of more than one chunk is read anew for each product."""

    def __init__(self, block: Block, scaling: Scaling, execution: Execution) -> None:
        self.block, self.scaling, self.threads = block, scaling, execution.threads
        self.roots = np.sqrt(block.row_weights())
        rows, width = block.shape
        self._runs = spans(rows, execution.rows_per_chunk(width, least=16))
        is_small = rows * width <= CHUNK_CELLS and len(self._runs) == 1
        self._whole = weighted_rows(block, scaling) if is_small else None

    @property
    def nbytes(self) -> int:
        return 0 if self._whole is None else self._whole.nbytes

    def times(self, w: np.ndarray) -> np.ndarray:
        """Xw, for each row of `w`."""
        if self._whole is not None:
            return w @ self._whole.T
        used = np.flatnonzero(w.any(axis=0))
        if not len(used):
            return np.zeros((len(w), len(self.block)))
        columns = used if SPARSE * len(used) < w.shape[1] else slice(None)
        mean, matrix = self.scaling.mean[columns], (w / self.scaling.divisor)[:, columns].T

        def work(run: slice) -> np.ndarray:
            return centred_product(np.ascontiguousarray(self.block.chunk(run)[:, columns]), mean, matrix)

        return np.concatenate(map_tasks(work, self._runs, self.threads)).T * self.roots

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        """Xᵀt, for each row of `t`."""
        if self._whole is not None:
            return t @ self._whole
        work = partial(self._chunk_transposed_times, t * self.roots)
        return reduce_tasks(work, self._runs, operator.iadd, self.threads) / self.scaling.divisor

    def _chunk_transposed_times(self, t: np.ndarray, run: slice) -> np.ndarray:
        chunk, own, mean = self.block.chunk(run), t[:, run], self.scaling.mean
        if len(t) > FUSED:
            centred = np.empty(chunk.shape)
            kernels.subtract(chunk, mean, centred)
            return own @ centred
        products = np.zeros((len(t), chunk.shape[1]))
        origin, _, _ = kernels.thin_cross(chunk, np.ascontiguousarray(own.T), products)  # about the chunk's first row
        return products + np.outer(own.sum(axis=1), origin - mean)
