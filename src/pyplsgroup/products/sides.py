"""What the solver may ask of one standardised block."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from ..data.chunks import Execution, reduce_rows, stays_sparse
from ..data.genotypes import PackedRows
from ..data.matrix import Matrix
from ..data.sparse import Chunk, SparseChunk
from ..data.stores import is_dask
from ..runtime.memory import reserve
from . import gathering, kernels, sparse
from .moments import Scaling, Wanted, weighted_rows
from .projection import CACHED_CELLS, centred_product

FUSED = 3  # up to this many vectors, fused passes beat centring a copy for BLAS


def is_small(block: Matrix) -> bool:
    """Whether it is best read once and kept, and is not worth handing out in chunks."""
    n, p = block.shape
    return n * p <= CACHED_CELLS * 4 and block.weights is None and not (is_dask(block.values) or block.stays_packed)


class Spectrum(NamedTuple):
    """Of XᵀX. The directions left out have eigenvalue zero."""

    values: np.ndarray
    vectors: np.ndarray  # as rows


class SideProducts(ABC):
    """A centred and scaled block, here called X whichever block it is.

    Weights are the last axis of `w`. For a batch of models, the first axis is the model.
    """

    scaling: Scaling
    explicit = False  # whether `gram` multiplies by a stored XᵀX, which loses digits on faint scores

    @abstractmethod
    def gram(self, w: np.ndarray) -> np.ndarray:
        """XᵀXw, for each row of `w`."""

    def squares(self, w: np.ndarray) -> np.ndarray:
        """‖Xw‖², for each row of `w`."""
        return np.vecdot(w, self.gram(w))

    def score_gram(self, w: np.ndarray) -> np.ndarray:
        """The products with each other of the scores Xw, for the rows of `w`."""
        return w @ self.gram(w).mT

    @property
    def spectrum(self) -> Spectrum:
        """For one model, not a batch."""
        raise NotImplementedError

    def by_rows(self) -> "SideProducts | None":
        """The same block read from its rows, if they can be read again."""
        return None


def spectrum_of_rows(rows: np.ndarray) -> Spectrum:
    _, values, vectors = np.linalg.svd(rows, full_matrices=False)
    return Spectrum(values**2, vectors)


def _spectrum_of_gram(gram: np.ndarray, scale: np.ndarray) -> Spectrum:
    values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
    return Spectrum(np.maximum(values, 0), vectors.T)


def _gram_times(mean: np.ndarray, w: np.ndarray, chunk: Chunk, weights: np.ndarray | None = None) -> np.ndarray:
    if isinstance(chunk, SparseChunk):
        return sparse.gram_times(mean, w, chunk, weights)
    if isinstance(chunk, PackedRows):
        return chunk.transposed_times(mean, chunk.times(mean, w.T) * (1.0 if weights is None else weights))
    if len(w) <= FUSED:
        flat = None if weights is None else weights.ravel()
        products = np.empty(w.shape)
        for k in range(len(w)):
            products[k] = kernels.gram_times(chunk, mean, w[k], flat)
        return products
    centred = np.empty(chunk.shape)
    kernels.subtract(chunk, mean, centred)
    scores = w @ centred.T
    return (scores if weights is None else scores * weights.T) @ centred


def _squares(mean: np.ndarray, w: np.ndarray, chunk: Chunk, weights: np.ndarray | None = None) -> np.ndarray:
    squares = np.square(centred_product(chunk, mean, w.T))
    return (squares if weights is None else squares * weights).sum(axis=0)


class RowProducts(SideProducts):
    """Each product is a pass over the stored values."""

    def __init__(self, block: Matrix, scaling: Scaling, execution: Execution) -> None:
        self.block, self.scaling, self.execution = block, scaling, execution
        self._read = [block] if block.weights is None else [block, Matrix(block.weights[:, None])]

    @cached_property
    def _whole(self) -> np.ndarray | None:
        block = self.block
        return block.chunk() if is_small(block) and not self.execution.chunk_rows else None

    def _unscaled(self, w: np.ndarray) -> np.ndarray:
        """A matrix of weights for the centred block."""
        return np.ascontiguousarray(w / self.scaling.divisor).reshape(-1, w.shape[-1])

    def gram(self, w: np.ndarray) -> np.ndarray:
        weights, width = self._unscaled(w), w.shape[-1]
        if self._whole is not None:
            return _gram_times(self.scaling.mean, weights, self._whole).reshape(w.shape) / self.scaling.divisor
        # Views cost no memory, so they can be long enough that handing them out takes no time.
        long = self.block.in_place and len(weights) <= FUSED and len(self.block.spans()) > 32
        rows = self.execution.rows_per_chunk(max(1, width // 4) if long else width)
        if stays_sparse(self.block):
            rows = self.execution.rows_per_sparse_chunk(self.block, len(weights))
        task = partial(_gram_times, self.scaling.mean, weights)
        return self._summed(task, rows).reshape(w.shape) / self.scaling.divisor

    def _summed(self, task: Callable[..., np.ndarray], rows: int | None = None) -> np.ndarray:
        if self.block.stays_packed:
            return task(self.block.packed(self.execution.threads), self.block.row_weights()[:, None])
        return reduce_rows(task, self._read, operator.add, self.execution, rows=rows, takes_sparse=True)

    def squares(self, w: np.ndarray) -> np.ndarray:
        return self._summed(partial(_squares, self.scaling.mean, self._unscaled(w))).reshape(w.shape[:-1])

    @cached_property
    def spectrum(self) -> Spectrum:
        n, p = self.block.shape
        reserve(32 * p * min(n, p), f"Whitening {self.block.name}")
        if p > n:
            return spectrum_of_rows(weighted_rows(self.block, self.scaling))
        nothing = Matrix(np.zeros((n, 1), np.uint8))
        gram = gathering.gather(self.block, nothing, Wanted(xx=True), self.execution).x.gram
        assert gram is not None
        return _spectrum_of_gram(gram, self.scaling.divisor)


class GramProducts(SideProducts):
    """Each product uses the stored XᵀX."""

    explicit = True

    def __init__(self, matrix: np.ndarray | None, scaling: Scaling, rows: RowProducts | None) -> None:
        self.matrix, self.scaling, self.rows = matrix, scaling, rows

    def gram(self, w: np.ndarray) -> np.ndarray:
        return (w / self.scaling.divisor) @ self.matrix / self.scaling.divisor

    @cached_property
    def spectrum(self) -> Spectrum:
        assert self.matrix is not None
        return _spectrum_of_gram(self.matrix, self.scaling.divisor)

    def by_rows(self) -> SideProducts | None:
        return self.rows


class CopiedProducts(SideProducts):
    """Another block with its columns reordered, repeated or left out, through an index map."""

    def __init__(self, block: SideProducts, members: np.ndarray) -> None:
        self.block, self.members = block, members
        self.scaling, self.explicit = block.scaling.columns(members), block.explicit
        self.width = block.scaling.norms.shape[-1]

    def collapse(self, w: np.ndarray) -> np.ndarray:
        """Weights on the columns, from weights on their copies."""
        sums = [np.bincount(self.members, row, self.width) for row in w.reshape(-1, len(self.members))]
        return np.array(sums).reshape(*w.shape[:-1], self.width)

    def gram(self, w: np.ndarray) -> np.ndarray:
        return self.block.gram(self.collapse(w)).take(self.members, axis=-1)

    def squares(self, w: np.ndarray) -> np.ndarray:
        return self.block.squares(self.collapse(w))

    @cached_property
    def spectrum(self) -> Spectrum:
        values, vectors = self.block.spectrum
        if np.array_equal(np.sort(self.members), np.arange(self.width)):
            return Spectrum(values, vectors[:, self.members])
        return spectrum_of_rows(np.sqrt(values)[:, None] * vectors[:, self.members])

    def by_rows(self) -> SideProducts | None:
        rows = self.block.by_rows()
        return None if rows is None else CopiedProducts(rows, self.members)
