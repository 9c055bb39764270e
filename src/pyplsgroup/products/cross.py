"""M = XᵀY, as a matrix or as two factors. Every array's first axis is the model, and its last a block's columns."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from ..runtime.parallel import serial_blas
from . import kernels

SHRUNK = 0.5  # the share of its peak at which an updated square is formed again, since its errors keep their size
NOTICEABLE = 4e-15  # the relative rounding error in a large M that is worth removing
LANCZOS_FROM = 128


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


class Cross:
    """M = aᵀb. A plain matrix has `a` = Mᵀ and no `b`; otherwise both have a row per sample."""

    def __init__(self, a: np.ndarray, b: np.ndarray | None = None) -> None:
        self.a, self.b = a, b

    def times(self, v: np.ndarray) -> np.ndarray:
        """Mv, for each row of `v`."""
        return (v if self.b is None else v @ self.b.mT) @ self.a

    def transposed_times(self, u: np.ndarray) -> np.ndarray:
        """Mᵀu, for each row of `u`."""
        return u @ self.a.mT if self.b is None else (u @ self.a.mT) @ self.b

    def mapped(self, x_map: Callable[[np.ndarray], np.ndarray], y_map: Callable[[np.ndarray], np.ndarray]) -> "Cross":
        """A new M, for blocks whose rows have passed through these linear maps."""
        if self.b is not None:
            return Cross(np.array(x_map(self.a), order="C"), np.array(y_map(self.b), order="C"))
        a = np.array(y_map(x_map(self.a).mT).mT, order="C")
        return LargeCross(a) if LargeCross.suits(a) else Cross(a)

    def _subtract_from_a(self, left: np.ndarray, right: np.ndarray) -> None:
        _subtract_outers(self.a, left, right)

    def deflate_x(self, c: np.ndarray, u: np.ndarray) -> None:
        """M ← (I − cuᵀ) M in place, for one row of `c` and `u`."""
        self._subtract_from_a((u @ self.a.mT)[:, 0], c[:, 0])

    def deflate_y(self, e: np.ndarray, v: np.ndarray) -> None:
        """M ← M (I − veᵀ) in place, for one row of `e` and `v`."""
        if self.b is None:
            self._subtract_from_a(e[:, 0], (v @ self.a)[:, 0])
        else:
            _subtract_outers(self.b, (v @ self.b.mT)[:, 0], e[:, 0])

    def remove_rounding(self, c: np.ndarray, w: np.ndarray) -> None:
        """M ← (I − Σ cwᵀ) M in place, over components that have been taken out already."""
        self.a -= (self.a @ w.mT) @ c

    def _square(self, short: np.ndarray) -> np.ndarray:
        """The products of the rows of `short`, which is `a` or its transpose, up to a factor."""
        return _squared(short)

    def _reduced(self) -> np.ndarray:
        """With bᵀ = QR, Ra has the left vectors and singular values of M in at most n rows.

        Going through aaᵀ instead would lose the faint components, in which the product of the factors nearly cancels.
        """
        return self.a if self.b is None else np.linalg.qr(self.b.mT, "r") @ self.a

    def norms(self) -> np.ndarray:
        """The root of the sum of each M's squared entries, which is also that of its squared singular values."""
        a = self._reduced()
        peaks = np.abs(a).max(axis=(1, 2), keepdims=True)
        return peaks[:, 0, 0] * np.linalg.norm(_over(a, peaks), axis=(1, 2))

    def row_squares(self) -> np.ndarray:
        """For each column of X, the sum of its squared entries in M."""
        return np.square(self._reduced()).sum(axis=1)

    def leading_pair(self) -> tuple[np.ndarray, np.ndarray]:
        """Unit singular vectors u and v, as one row for each model."""
        a = self._reduced()
        rows, width = a.shape[1:]
        if rows == 1:
            u = a.copy()
        elif rows <= width:
            u = top_eigenvectors(self._square(a)) @ a
        else:
            u = top_eigenvectors(self._square(a.mT)).copy()
        kernels.make_unit(u, True)
        v = self.transposed_times(u)
        kernels.make_unit(v, False)
        return u, v

    def exceeds(self, v: np.ndarray, x_bounds: np.ndarray, y_bounds: np.ndarray) -> np.ndarray:
        """Whether some entry of M is above the product of its two bounds. Factors are tested along the leading v."""
        found = np.empty(len(self.a), bool)
        if self.b is None:
            kernels.any_above(self.a, y_bounds, x_bounds, found)
        else:
            kernels.any_above(self.times(v), np.vecdot(np.abs(v), y_bounds[:, None]), x_bounds, found)
        return found


class LargeCross(Cross):
    """A plain M so long both ways that only work in proportion to its size is affordable for each component.

    Its square is therefore updated for as long as it keeps its size, and rounding errors are removed only when a
    random mixture of M's columns shows some.
    """

    def __init__(self, a: np.ndarray) -> None:
        super().__init__(a)
        self._kept: np.ndarray | None = None  # the square, over `_units`
        self._units = np.ones((len(a), 1))
        self._mixture = np.random.default_rng(0).standard_normal(a.shape[1:2])
        self._peaks = np.zeros(len(a))  # of the kept square's trace

    @staticmethod
    def suits(a: np.ndarray) -> bool:
        """Whether it is large, and in units whose squares stay in range."""
        if min(a.shape[1:]) < LANCZOS_FROM:
            return False
        largest = np.abs(a).max(axis=(1, 2))
        return bool(np.all((largest > 1e-50) & (largest < 1e50)))

    def _subtract_from_a(self, left: np.ndarray, right: np.ndarray) -> None:
        if self._kept is not None:
            if self.a.shape[1] <= self.a.shape[2]:
                self._update_square(self._kept, self.a, left, right)
            else:
                self._update_square(self._kept, self.a.mT, right, left)
        super()._subtract_from_a(left, right)

    def _update_square(self, square: np.ndarray, short: np.ndarray, x: np.ndarray, y: np.ndarray) -> None:
        """(S − xyᵀ)(S − xyᵀ)ᵀ = SSᵀ − xzᵀ − zxᵀ, where z = Sy − x·yᵀy / 2."""
        self._peaks = np.maximum(self._peaks, square.trace(0, 1, 2))
        z = ((short @ y[..., None])[..., 0] - x * np.vecdot(y, y)[:, None] / 2) / self._units
        _subtract_outers(square, x, z)
        _subtract_outers(square, z, x)

    def remove_rounding(self, c: np.ndarray, w: np.ndarray) -> None:
        mixed = _over(self._mixture, np.sqrt(np.vecdot(self.a, self.a)))[:, None] @ self.a  # small columns count alike
        error = (mixed @ w.mT) @ c
        if np.any(np.vecdot(error, error) > NOTICEABLE**2 * np.vecdot(mixed, mixed)):
            super().remove_rounding(c, w)
            self._kept = None

    def _square(self, short: np.ndarray) -> np.ndarray:
        if self._kept is None or np.any(self._kept.trace(0, 1, 2) < SHRUNK * self._peaks):
            square = short @ short.mT
            self._units = square.diagonal(0, 1, 2).max(axis=1, keepdims=True).clip(min=1e-300)
            self._kept, self._peaks[:] = square / self._units[..., None], 0.0
        return self._kept


def _subtract_outers(matrices: np.ndarray, left: np.ndarray, right: np.ndarray) -> None:
    kernels.subtract_outers(matrices, np.ascontiguousarray(left), np.ascontiguousarray(right))


@cache
def _load_scipy() -> None:
    """SciPy brings a BLAS of its own, which must be held to one thread too."""
    import scipy.linalg  # noqa: F401

    serial_blas.find_libraries()


def top_of_square(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to so many of the largest eigenvalues of a symmetric matrix, and their vectors as rows."""
    _load_scipy()
    from scipy.linalg import eigh

    values, vectors = eigh(matrix, subset_by_index=(max(len(matrix) - count, 0), len(matrix) - 1))
    return values[::-1], vectors.T[::-1]


def top_of_operator(
    times: Callable[[np.ndarray], np.ndarray], start: np.ndarray, count: int, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """The same by Lanczos's method, from the matrix's products with vectors."""
    _load_scipy()
    from scipy.sparse.linalg import LinearOperator, eigsh

    if count >= len(start):
        return top_of_square(np.array([times(row) for row in np.eye(len(start))]), count)
    operator = LinearOperator((len(start), len(start)), times, dtype=float)
    values, vectors = eigsh(operator, count, which="LA", v0=start, tol=tol)
    return values[::-1], vectors.T[::-1]


def _by_lanczos(matrix: np.ndarray) -> np.ndarray:
    from scipy.linalg.blas import dsymv  # which reads only half the matrix

    return top_of_operator(partial(dsymv, 1.0, matrix.T), np.random.default_rng(0).standard_normal(len(matrix)), 1, 0)[
        1
    ]


def top_eigenvectors(matrices: np.ndarray) -> np.ndarray:
    """As one row for each matrix. The largest entry of a matrix should be about 1, unless all are 0."""
    if matrices.shape[-1] < LANCZOS_FROM or not matrices.diagonal(0, 1, 2).any(axis=1).all():
        return np.linalg.eigh(matrices)[1].mT[:, -1:]
    return np.array([_by_lanczos(matrix) for matrix in matrices])
