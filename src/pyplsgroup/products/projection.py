"""Multiplying centred rows by a matrix."""

import numpy as np

from ..data.genotypes import PackedRows
from ..data.sparse import Chunk, SparseChunk
from . import kernels
from .sparse import sparse_scores

CACHED_CELLS = 50_000  # a centred tile of this size stays in cache for the product that follows


def centred_product(chunk: Chunk, mean: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """(chunk − mean) @ matrix."""
    if isinstance(chunk, PackedRows):
        return chunk.times(mean, matrix)
    if isinstance(chunk, SparseChunk):
        return sparse_scores(chunk, mean, matrix)
    out = np.empty((len(chunk), matrix.shape[1]))
    step = max(16, CACHED_CELLS // chunk.shape[1])
    buffer = np.empty((min(step, len(chunk)), chunk.shape[1]))
    with np.errstate(invalid="ignore", over="ignore"):
        for start in range(0, len(chunk), step):
            tile = buffer[: len(chunk) - start]
            kernels.subtract(chunk[start : start + step], mean, tile)
            np.matmul(tile, matrix, out=out[start : start + step])
    return out
