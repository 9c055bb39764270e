"""M = XᵀY, as a matrix or as two factors."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.sparse.linalg import eigsh

from . import kernels

SPENT = 1e-12  # a correlation this small is rounding error
LANCZOS_FROM = 128


def _top_eigenvector(matrix: np.ndarray) -> np.ndarray:
    if len(matrix) < LANCZOS_FROM or not matrix.any():
        return np.linalg.eigh(matrix)[1][:, -1]
    start = np.random.default_rng(0).standard_normal(len(matrix))
    return eigsh(matrix, k=1, which="LA", v0=start, tol=0)[1][:, 0]


def _unit(vector: np.ndarray) -> np.ndarray:
    largest = np.abs(vector).max()
    return vector if largest == 0 else (vector / largest) / np.linalg.norm(vector / largest)


def _kernel(rows: np.ndarray) -> np.ndarray:
    """rows·rowsᵀ, up to a positive factor that keeps extreme units in range."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrix = rows @ rows.T
    if not 1e-100 < matrix.diagonal().max() < 1e100 and rows.any():
        rows = rows / np.abs(rows).max()
        matrix = rows @ rows.T
    return matrix / (matrix.diagonal().max() or 1.0)


@dataclass(frozen=True)
class Cross:
    """M = aᵀb. A plain matrix has `a` = Mᵀ and no `b`; otherwise both have a row per sample."""

    a: np.ndarray
    b: np.ndarray | None = None

    def times(self, v: np.ndarray) -> np.ndarray:
        """Mv, for a vector or each row of a matrix."""
        return (v if self.b is None else v @ self.b.T) @ self.a

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        """Mᵀu, for a vector or each row of a matrix."""
        return u @ self.a.T if self.b is None else (u @ self.a.T) @ self.b

    def mapped(self, x_map: Callable[[np.ndarray], np.ndarray], y_map: Callable[[np.ndarray], np.ndarray]) -> "Cross":
        """A new M, for blocks whose rows have passed through these linear maps."""
        if self.b is None:
            return Cross(np.array(y_map(x_map(self.a).T).T, order="C"))
        return Cross(np.array(x_map(self.a), order="C"), np.array(y_map(self.b), order="C"))

    def deflate_x(self, c: np.ndarray, u: np.ndarray) -> None:
        """M ← (I − Σ cuᵀ) M in place, over the rows of `c` and `u`."""
        if len(c) == 1:
            kernels.subtract_outer(self.a, self.a @ u[0], c[0])
        else:
            np.subtract(self.a, (self.a @ u.T) @ c, out=self.a)

    def deflate_y(self, e: np.ndarray, v: np.ndarray) -> None:
        """M ← M (I − veᵀ) in place."""
        if self.b is None:
            kernels.subtract_outer(self.a, e, v @ self.a)
        else:
            kernels.subtract_outer(self.b, self.b @ v, e)

    def leading_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit singular vectors, signed so that the entry of u largest in size is positive."""
        # With bᵀ = QR, Ra has the left vectors of M in at most n rows. Going through aaᵀ instead would lose
        # the faint components, in which the product of the factors nearly cancels.
        a = self.a if self.b is None else np.linalg.qr(self.b.T, "r") @ self.a
        u = _unit(_top_eigenvector(_kernel(a)) @ a if len(a) <= a.shape[1] else _top_eigenvector(_kernel(a.T)))
        size = np.abs(u)
        if u[np.argmax(size >= size.max() * (1 - 1e-9))] < 0:  # the first of equals, whatever the rounding
            u = -u
        return u, _unit(self.transposed_times(u))

    def is_spent(self, v: np.ndarray, x_norms: np.ndarray, y_norms: np.ndarray) -> bool:
        """Whether no column of X is still correlated with one of Y. Factors are tested along the leading v."""
        if self.b is None:
            return not kernels.any_above(self.a, SPENT * y_norms, x_norms)
        return not np.any(np.abs(self.times(v)) > SPENT * (np.abs(v) @ y_norms) * x_norms)
