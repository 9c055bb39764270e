"""SciPy's sparse matrices as stores. `scipy.sparse` is imported only once there is one."""

from typing import TYPE_CHECKING, TypeGuard

import numpy as np

from ..errors import PLSError

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray


def is_sparse(data: object) -> TypeGuard["sparray"]:
    """Whether this is one of SciPy's sparse matrices or arrays, found without importing SciPy."""
    return hasattr(data, "tocsr") and hasattr(data, "toarray")


class SparseRows:
    """Some columns of a CSR matrix that stores no cell twice. It is never written, and may be the user's own."""

    def __init__(self, matrix: "csr_array", columns: np.ndarray | None = None) -> None:
        self.matrix = matrix
        self.columns = columns  # None for all
        self.shape = (int(matrix.shape[0]), int(matrix.shape[1]) if columns is None else len(columns))
        self.dtype = matrix.dtype

    @classmethod
    def of(cls, data: "sparray", name: str) -> "SparseRows":
        """From any format. A CSR matrix in canonical form is not copied."""
        from scipy.sparse import csr_array

        if data.dtype.kind == "c":
            raise PLSError(f"Complex data not supported, in {name}.")
        try:
            # An object of our own, since even SciPy's checks write to the one that they check.
            matrix = csr_array(data if data.ndim == 2 else data.reshape(data.shape[0], -1))
            matrix.check_format()
        except ValueError as error:
            raise PLSError(f"{name} is not a valid sparse matrix: {error}.") from None
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        return cls(matrix)

    def sparse(self, rows: slice | np.ndarray) -> "csr_array":
        """A copy of some rows, still sparse."""
        chunk = self.matrix[rows]
        return chunk if self.columns is None else chunk[:, self.columns]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.sparse(rows).toarray()

    def pick(self, columns: np.ndarray) -> "SparseRows":
        return SparseRows(self.matrix, columns if self.columns is None else self.columns[columns])

    def transposed(self) -> "SparseRows":
        return SparseRows(self.sparse(slice(None)).T.tocsr())
