"""One block's standardised rows, as the solver of several blocks multiplies by them.

Each row counts times the root of its weight. Vectors are models × vectors × length.
"""

import operator
from dataclasses import dataclass
from functools import partial

import numpy as np

from ...data.chunks import Execution, sparse_chunk, stays_sparse
from ...data.matrix import CHUNK_CELLS, Matrix, spans
from ...products import kernels
from ...products.moments import Scaling, weighted_rows
from ...products.pool import BatchProducts
from ...products.projection import centred_product
from ...products.sides import FUSED
from ...products.sparse import Split
from ...runtime.parallel import map_tasks, reduce_tasks

SPARSE = 8  # with this many columns for each that has a weight, picking those out beats a plain product
WIDE = 4  # columns for each row, from which XXᵀ is worth forming
MOST_ROWS, MOST_SLABS = 1500, 32  # beyond these, forming XXᵀ costs more than the passes that it spares
SLAB_CELLS = 2**24  # the most that are held at once to form it


class SingleRows:
    """For one model. A block of more than one chunk is read anew for each product."""

    def __init__(self, block: Matrix, scaling: Scaling, execution: Execution) -> None:
        self.block, self._scaling, self.scaling, self.threads = block, scaling, scaling.take(None), execution.threads
        self.roots = np.sqrt(block.row_weights())
        rows, width = block.shape
        self._runs = spans(rows, execution.rows_per_chunk(width, least=16))
        self._long_runs = spans(rows, execution.rows_per_chunk(width, least=64))
        is_small = rows * width <= CHUNK_CELLS and len(self._runs) == 1
        self._whole = weighted_rows(block, scaling) if is_small else None
        self._product_runs = spans(rows, execution.rows_per_sparse_chunk(block)) if stays_sparse(block) else self._runs

    def take(self, models: np.ndarray) -> "SingleRows":
        return self

    @property
    def nbytes(self) -> int:
        """With XXᵀ, if it is worth forming."""
        return (0 if self._whole is None else self._whole.nbytes) + 8 * len(self.block) ** 2 * self.is_wide

    def _slabs(self) -> list[slice]:
        """Runs of columns, each of which takes at most a quarter of a large block's memory."""
        rows, width = self.block.shape
        quarter = rows * width * self.block.values.dtype.itemsize // 32
        return spans(width, max(1, min(SLAB_CELLS, max(quarter, CHUNK_CELLS // 4)) // rows))

    @property
    def is_wide(self) -> bool:
        """Whether `row_products` is worth its cost. Unless the block is read in place, each slab takes a pass."""
        rows, width = self.block.shape
        if width < WIDE * rows or rows > MOST_ROWS or stays_sparse(self.block):
            return False
        return self.block.in_place or len(self._slabs()) <= MOST_SLABS

    def row_products(self, copies: np.ndarray) -> np.ndarray:
        """XXᵀ, where X has so many copies of each column."""
        factors = np.sqrt(copies) / self._scaling.divisor
        products = sum(self._slab_products(columns, factors) for columns in self._slabs())
        return products * np.outer(self.roots, self.roots)

    def _slab_products(self, columns: slice, factors: np.ndarray) -> np.ndarray:
        rows, width = len(self.block), columns.stop - columns.start
        slab = np.empty((rows, width))

        def fill(run: slice) -> None:
            np.subtract(self.block.chunk(run)[:, columns], self._scaling.mean[columns], out=slab[run])
            slab[run] *= factors[columns]

        map_tasks(fill, self._runs, self.threads)
        tiles = [slab[:, tile] for tile in spans(width, CHUNK_CELLS // rows)]
        return reduce_tasks(lambda tile: tile @ tile.T, tiles, operator.iadd, self.threads)

    def times(self, w: np.ndarray) -> np.ndarray:
        """Xw, for each row of `w`."""
        if self._whole is not None:
            return w @ self._whole.T
        return self._times(w[0])[None]

    def _times(self, w: np.ndarray) -> np.ndarray:
        used = np.flatnonzero(w.any(axis=0))
        if not len(used):
            return np.zeros((len(w), len(self.block)))
        columns = used if SPARSE * len(used) < w.shape[1] and not stays_sparse(self.block) else slice(None)
        mean, matrix = self._scaling.mean[columns], (w / self._scaling.divisor)[:, columns].T

        def work(run: slice) -> np.ndarray:
            if stays_sparse(self.block):
                return centred_product(sparse_chunk(self.block, run), mean, matrix)
            return centred_product(np.ascontiguousarray(self.block.chunk(run)[:, columns]), mean, matrix)

        return np.concatenate(map_tasks(work, self._product_runs, self.threads)).T * self.roots

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        """Xᵀt, for each row of `t`."""
        if self._whole is not None:
            return t @ self._whole
        work = partial(self._chunk_transposed_times, t[0] * self.roots)
        runs = self._product_runs
        if self.block.in_place and t.shape[1] <= FUSED:  # nothing is copied, and each run's result is as large as a row
            runs = self._long_runs
        return reduce_tasks(work, runs, operator.iadd, self.threads)[None] / self._scaling.divisor

    def _chunk_transposed_times(self, t: np.ndarray, run: slice) -> np.ndarray:
        if stays_sparse(self.block):
            split = Split.of(sparse_chunk(self.block, run), self.roots[run] ** 2)
            return split.transposed_times(self._scaling.mean, t[:, run].T).T
        chunk, own, mean = self.block.chunk(run), t[:, run], self._scaling.mean
        if len(t) > FUSED:
            centred = np.empty(chunk.shape)
            kernels.subtract(chunk, mean, centred)
            return own @ centred
        products = np.zeros((len(t), chunk.shape[1]))
        origin, _, _ = kernels.thin_cross(chunk, np.ascontiguousarray(own.T), products)  # about the chunk's first row
        return products + np.outer(own.sum(axis=1), origin - mean)


@dataclass(frozen=True, eq=False)
class PooledRows:
    """For a batch of resamples. A held-out row has weight 0. Each one's XXᵀ would cost more than it saved."""

    products: BatchProducts
    roots: np.ndarray

    @property
    def scaling(self) -> Scaling:
        return self.products.scaling

    @property
    def nbytes(self) -> int:
        return self.products.rows.nbytes

    def take(self, models: np.ndarray) -> "PooledRows":
        return PooledRows(self.products.take(models), self.roots[models])

    def times(self, w: np.ndarray) -> np.ndarray:
        return self.products.scores(w) * self.roots

    def transposed_times(self, t: np.ndarray) -> np.ndarray:
        return self.products.transposed_times(self.products.residuals(t / np.where(self.roots > 0, self.roots, 1.0)))


Rows = SingleRows | PooledRows
