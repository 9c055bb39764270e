"""SciPy's sparse matrices as stores, and their chunks. `scipy.sparse` is imported only once there is one."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias, TypeGuard

import numpy as np

from ..errors import PLSError
from ..runtime.jit import kernel
from .genotypes import PackedRows

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray
    from typing_extensions import TypeIs


def is_sparse(data: object) -> TypeGuard["sparray"]:
    """Whether this is one of SciPy's sparse matrices or arrays, found without importing SciPy."""
    return hasattr(data, "tocsr") and hasattr(data, "toarray")


def is_mapping(data: object) -> "TypeIs[Mapping]":
    """Whether this holds data by name. A sparse matrix in DOK format is a `dict` too."""
    return isinstance(data, Mapping) and not is_sparse(data)


def _read_only(array: np.ndarray, dtype: np.dtype | str) -> np.ndarray:
    view = np.require(array, requirements=["C", "A"]).view(dtype)
    view.flags.writeable = False
    return view


class StoredCells(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True, eq=False)
class SparseChunk:
    """Rows as kernels want them. Row i has `values[starts[i]:stops[i]]`, in any order, and zeros elsewhere."""

    values: np.ndarray
    columns: np.ndarray  # of each value
    starts: np.ndarray
    stops: np.ndarray
    width: int

    @classmethod
    def of(
        cls, values: np.ndarray, columns: np.ndarray, starts: np.ndarray, stops: np.ndarray, width: int
    ) -> "SparseChunk":
        """In few types, so that few kernels are compiled. Unsigned columns spare them a test for negative ones."""
        values = _read_only(values, "u1" if values.dtype == bool else values.dtype)
        columns = _read_only(columns, f"u{columns.itemsize}")
        return cls(values, columns, starts.astype(np.int64), stops.astype(np.int64), width)

    @classmethod
    def of_rows(cls, matrix: "csr_array", rows: slice | np.ndarray = slice(None)) -> "SparseChunk":
        """No value is copied."""
        return cls.of(matrix.data, matrix.indices, matrix.indptr[:-1][rows], matrix.indptr[1:][rows], matrix.shape[1])

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.width

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The first arguments of a kernel."""
        return self.values, self.columns, self.starts, self.stops

    def cells(self) -> StoredCells:
        """A copy, for NumPy to work on."""
        sizes = self.stops - self.starts
        places = np.repeat(self.stops - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
        return StoredCells(
            np.repeat(np.arange(len(self)), sizes), self.columns[places].astype(int), self.values[places]
        )


Chunk: TypeAlias = np.ndarray | SparseChunk | PackedRows


@kernel
def _repeats_a_cell(columns: np.ndarray, starts: np.ndarray, width: int) -> bool:
    last_row = np.full(width, -1)
    for i in range(len(starts) - 1):
        for j in columns[starts[i] : starts[i + 1]]:
            if last_row[j] == i:
                return True
            last_row[j] = i
    return False


class SparseRows:
    """Some columns of a CSR matrix that stores no cell twice. It is never written, and may be the user's own."""

    def __init__(self, matrix: "csr_array", columns: np.ndarray | None = None) -> None:
        self.matrix = matrix
        self.columns = columns  # None for all
        self.shape = (int(matrix.shape[0]), int(matrix.shape[1]) if columns is None else len(columns))
        self.dtype = matrix.dtype

    @classmethod
    def of(cls, data: "sparray", name: str) -> "SparseRows":
        """From any format. A CSR matrix is copied only if it stores a cell twice: the two are then added."""
        from scipy.sparse import csr_array

        if data.dtype.kind == "c":
            raise PLSError(f"Complex data not supported, in {name}.")
        try:
            # An object of our own, since even SciPy's checks write to the one that they check.
            matrix = csr_array(data if data.ndim == 2 else data.reshape(data.shape[0], -1))
            matrix.check_format()  # kernels trust the indices
        except ValueError as error:
            raise PLSError(f"{name} is not a valid sparse matrix: {error}.") from None
        if not matrix.has_canonical_format and _repeats_a_cell(matrix.indices, matrix.indptr, matrix.shape[1]):
            matrix = matrix.copy()
            matrix.sum_duplicates()
        if matrix.dtype.itemsize > 8:
            matrix.data = matrix.data.astype(float)
        matrix.data, matrix.indices = (_read_only(array, array.dtype) for array in (matrix.data, matrix.indices))
        return cls(matrix)

    @cached_property
    def stored_per_row(self) -> float:
        """On average, in all the columns of the matrix."""
        return self.matrix.nnz / max(1, self.shape[0])

    def sparse(self, rows: slice | np.ndarray) -> "csr_array":
        """A copy of some rows, still sparse."""
        chunk = self.matrix[rows]
        return chunk if self.columns is None else chunk[:, self.columns]

    def chunk(self, rows: slice | np.ndarray) -> SparseChunk:
        if self.columns is None:
            return SparseChunk.of_rows(self.matrix, rows)
        return SparseChunk.of_rows(self.sparse(rows))

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.sparse(rows).toarray()

    def pick(self, columns: np.ndarray) -> "SparseRows":
        return SparseRows(self.matrix, columns if self.columns is None else self.columns[columns])

    def transposed(self) -> "SparseRows":
        return SparseRows(self.sparse(slice(None)).T.tocsr())
