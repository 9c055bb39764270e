"""What the solver may ask of one standardised block."""

import operator
from abc import ABC, abstractmethod
from functools import cached_property, partial

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution, reduce_rows
from ..runtime.memory import reserve
from . import kernels, moments
from .moments import BlockMoments, Wanted
from .projection import centred_product

FUSED = 3  # up to this many vectors, fused passes beat centring a copy for BLAS

Scale = bool | str
Spectrum = tuple[np.ndarray, np.ndarray]


class BlockProducts(ABC):
    """A centred and scaled block, here called X whichever block it is."""

    explicit = False  # whether `gram` multiplies by a stored XᵀX, which loses digits on faint scores

    def __init__(self, n: int, margin: BlockMoments, scale: Scale) -> None:
        self.n, self.mean, self.varies = n, margin.mean, margin.squares > 0
        deviation = np.where(self.varies, np.sqrt(margin.squares / max(n - 1, 1)), 1.0)
        self.scale = deviation ** (0.5 if scale == "pareto" else float(scale))
        self.norms = np.sqrt(margin.squares) / self.scale

    @abstractmethod
    def gram(self, w: np.ndarray) -> np.ndarray:
        """XᵀXw, for each row of `w`."""

    def squares(self, w: np.ndarray) -> np.ndarray:
        """‖Xw‖², for each row of `w`."""
        return np.einsum("ij,ij->i", w, self.gram(w))

    @property
    @abstractmethod
    def spectrum(self) -> Spectrum:
        """Eigenvalues of XᵀX, and eigenvectors as rows. Those left out have eigenvalue zero."""

    def by_rows(self) -> "BlockProducts | None":
        """The same block read from its rows, if they can be read again."""
        return None


def spectrum_of_rows(rows: np.ndarray) -> Spectrum:
    _, values, vectors = np.linalg.svd(rows, full_matrices=False)
    return values**2, vectors


def _spectrum_of_gram(gram: np.ndarray, scale: np.ndarray) -> Spectrum:
    values, vectors = np.linalg.eigh(gram / scale / scale[:, None])
    return np.maximum(values, 0), vectors.T


def standardised(block: Block, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    out = np.empty(block.shape)
    for span in block.spans():
        kernels.subtract(block.chunk(span), mean, out[span])
    out /= scale
    return out


def _gram_times(mean: np.ndarray, w: np.ndarray, chunk: np.ndarray) -> np.ndarray:
    if len(w) <= FUSED:
        return np.array([kernels.gram_times(chunk, mean, row) for row in w]).reshape(w.shape)
    centred = np.empty(chunk.shape)
    kernels.subtract(chunk, mean, centred)
    return (w @ centred.T) @ centred


def _squares(mean: np.ndarray, w: np.ndarray, chunk: np.ndarray) -> np.ndarray:
    return np.square(centred_product(chunk, mean, w.T)).sum(axis=0)


class RowProducts(BlockProducts):
    """Each product is a pass over the stored values."""

    def __init__(self, block: Block, margin: BlockMoments, scale: Scale, execution: Execution) -> None:
        super().__init__(len(block), margin, scale)
        self.block, self.execution = block, execution

    def gram(self, w: np.ndarray) -> np.ndarray:
        task = partial(_gram_times, self.mean, np.ascontiguousarray(w / self.scale))
        # Views cost no memory, so they can be long enough that handing them out takes no time.
        long = self.block.in_place and len(w) <= FUSED and len(self.block.spans()) > 32
        rows = self.execution.rows_per_chunk(max(1, self.block.shape[1] // (4 if long else 1)))
        return reduce_rows(task, [self.block], operator.add, self.execution, rows=rows) / self.scale

    def squares(self, w: np.ndarray) -> np.ndarray:
        return reduce_rows(partial(_squares, self.mean, w / self.scale), [self.block], operator.add, self.execution)

    @cached_property
    def spectrum(self) -> Spectrum:
        n, p = self.block.shape
        reserve(32 * p * min(n, p), f"Whitening {self.block.name}")
        if p > n:
            return spectrum_of_rows(standardised(self.block, self.mean, self.scale))
        nothing = Block(np.zeros((n, 1), np.uint8))
        gram = moments.gather(self.block, nothing, Wanted(xx=True), self.execution).x.gram
        assert gram is not None
        return _spectrum_of_gram(gram, self.scale)


class GramProducts(BlockProducts):
    """Each product uses the stored XᵀX."""

    explicit = True

    def __init__(self, n: int, margin: BlockMoments, scale: Scale, rows: RowProducts | None) -> None:
        super().__init__(n, margin, scale)
        self.matrix, self.rows = margin.gram, rows

    def gram(self, w: np.ndarray) -> np.ndarray:
        return (w / self.scale) @ self.matrix / self.scale

    @cached_property
    def spectrum(self) -> Spectrum:
        assert self.matrix is not None
        return _spectrum_of_gram(self.matrix, self.scale)

    def by_rows(self) -> BlockProducts | None:
        return self.rows


class CopiedProducts(BlockProducts):
    """Another side with its columns reordered or repeated, through an index map."""

    def __init__(self, side: BlockProducts, members: np.ndarray) -> None:
        self.side, self.members = side, members
        self.n, self.explicit = side.n, side.explicit
        self.varies, self.norms = side.varies[members], side.norms[members]

    def collapse(self, w: np.ndarray) -> np.ndarray:
        """Weights on the columns, from weights on their copies."""
        width = len(self.side.norms)
        return np.array([np.bincount(self.members, row, width) for row in w]).reshape(len(w), width)

    def gram(self, w: np.ndarray) -> np.ndarray:
        return self.side.gram(self.collapse(w))[:, self.members]

    def squares(self, w: np.ndarray) -> np.ndarray:
        return self.side.squares(self.collapse(w))

    @cached_property
    def spectrum(self) -> Spectrum:
        values, vectors = self.side.spectrum
        if len(self.members) == len(self.side.norms):
            return values, vectors[:, self.members]
        return spectrum_of_rows(np.sqrt(values)[:, None] * vectors[:, self.members])

    def by_rows(self) -> BlockProducts | None:
        rows = self.side.by_rows()
        return None if rows is None else CopiedProducts(rows, self.members)
