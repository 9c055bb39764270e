"""The leading eigenvectors of a batch of symmetric matrices with no negative eigenvalue."""

from functools import cache, partial

import numpy as np

from ..runtime.parallel import serial_blas

LANCZOS_FROM = 128


@cache
def _load_scipy() -> None:
    """SciPy brings a BLAS of its own, which must be held to one thread too."""
    import scipy.linalg  # noqa: F401

    serial_blas.find_libraries()


def _by_lanczos(matrix: np.ndarray) -> np.ndarray:
    _load_scipy()
    from scipy.linalg.blas import dsymv
    from scipy.sparse.linalg import LinearOperator, eigsh

    times = LinearOperator(matrix.shape, partial(dsymv, 1.0, matrix.T), dtype=float)  # reads only half the matrix
    start = np.random.default_rng(0).standard_normal(len(matrix))
    return eigsh(times, k=1, which="LA", v0=start, tol=0)[1].T


def top_eigenvectors(matrices: np.ndarray) -> np.ndarray:
    """As one row for each matrix. The largest entry of a matrix should be about 1, unless all are 0."""
    if matrices.shape[-1] < LANCZOS_FROM or not matrices.diagonal(0, 1, 2).any(axis=1).all():
        return np.linalg.eigh(matrices)[1].mT[:, -1:]
    return np.array([_by_lanczos(matrix) for matrix in matrices])
