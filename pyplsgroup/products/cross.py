"""M = XᵀY, as a matrix or as two factors. Every array's first axis is the model, and its last a block's columns."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import kernels

LANCZOS_FROM = 128


def _top_eigenvectors(matrices: np.ndarray) -> np.ndarray:
    """As one row for each matrix."""
    size = matrices.shape[-1]
    if size < LANCZOS_FROM or not matrices.any(axis=(1, 2)).all():
        return np.linalg.eigh(matrices)[1].mT[:, -1:]
    from scipy.sparse.linalg import eigsh

    start = np.random.default_rng(0).standard_normal(size)
    return np.array([eigsh(matrix, k=1, which="LA", v0=start, tol=0)[1].T for matrix in matrices])


def _over(values: np.ndarray, divisors: np.ndarray) -> np.ndarray:
    """Zeros stay zero."""
    return values / np.where(divisors > 0, divisors, 1.0)


def unit(rows: np.ndarray, signs: bool = False) -> np.ndarray:
    """Each row with length 1 and, with `signs`, with its entry of largest size positive. Zeros stay zero."""
    rows = np.array(rows, order="C")
    kernels.make_unit(rows, signs)
    return rows


def _squared(rows: np.ndarray) -> np.ndarray:
    """rows·rowsᵀ, up to a positive factor that keeps extreme units in range."""
    with np.errstate(over="ignore", invalid="ignore"):
        matrices = rows @ rows.mT
    largest = matrices.diagonal(0, 1, 2).max(axis=1)
    if not np.all((largest > 1e-100) & (largest < 1e100)):
        rows = _over(rows, np.abs(rows).max(axis=(1, 2), keepdims=True))
        matrices = rows @ rows.mT
        largest = matrices.diagonal(0, 1, 2).max(axis=1)
    return _over(matrices, largest[:, None, None])


@dataclass(frozen=True)
class Cross:
    """M = aᵀb. A plain matrix has `a` = Mᵀ and no `b`; otherwise both have a row per sample."""

    a: np.ndarray
    b: np.ndarray | None = None

    def times(self, v: np.ndarray) -> np.ndarray:
        """Mv, for each row of `v`."""
        return (v if self.b is None else v @ self.b.mT) @ self.a

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        """Mᵀu, for each row of `u`."""
        return u @ self.a.mT if self.b is None else (u @ self.a.mT) @ self.b

    def mapped(self, x_map: Callable[[np.ndarray], np.ndarray], y_map: Callable[[np.ndarray], np.ndarray]) -> "Cross":
        """A new M, for blocks whose rows have passed through these linear maps."""
        if self.b is None:
            return Cross(np.array(y_map(x_map(self.a).mT).mT, order="C"))
        return Cross(np.array(x_map(self.a), order="C"), np.array(y_map(self.b), order="C"))

    def deflate_x(self, c: np.ndarray, u: np.ndarray) -> None:
        """M ← (I − Σ cuᵀ) M in place, over the rows of `c` and `u`."""
        along = self.a @ u.mT
        if c.shape[1] == 1:
            _subtract_outers(self.a, along[:, :, 0], c[:, 0])
        else:
            np.subtract(self.a, along @ c, out=self.a)

    def deflate_y(self, e: np.ndarray, v: np.ndarray) -> None:
        """M ← M (I − veᵀ) in place, for one row of `e` and `v`."""
        if self.b is None:
            _subtract_outers(self.a, e[:, 0], (v @ self.a)[:, 0])
        else:
            _subtract_outers(self.b, (v @ self.b.mT)[:, 0], e[:, 0])

    def leading_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit singular vectors u and v, as one row for each model."""
        # With bᵀ = QR, Ra has the left vectors of M in at most n rows. Going through aaᵀ instead would lose
        # the faint components, in which the product of the factors nearly cancels.
        a = self.a if self.b is None else np.linalg.qr(self.b.mT, "r") @ self.a
        rows, width = a.shape[1:]
        if rows == 1:
            u = a
        elif rows <= width:
            u = _top_eigenvectors(_squared(a)) @ a
        else:
            u = _top_eigenvectors(_squared(a.mT))
        u = unit(u, signs=True)
        return u, unit(self.transposed_times(u))

    def exceeds(self, v: np.ndarray, x_bounds: np.ndarray, y_bounds: np.ndarray) -> np.ndarray:
        """Whether some entry of M is above the product of its two bounds. Factors are tested along the leading v."""
        found = np.empty(len(self.a), bool)
        if self.b is None:
            kernels.any_above(self.a, y_bounds, x_bounds, found)
        else:
            kernels.any_above(self.times(v), np.vecdot(np.abs(v), y_bounds[:, None]), x_bounds, found)
        return found


def _subtract_outers(matrices: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    kernels.subtract_outers(matrices, np.ascontiguousarray(left), np.ascontiguousarray(right))
