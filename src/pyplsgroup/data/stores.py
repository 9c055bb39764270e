"""Matrices that are assembled a chunk of rows at a time."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol, TypeGuard

import numpy as np
import pandas as pd
import pyarrow as pa

from .genotypes import Genotypes
from .sparse import SparseRows

if TYPE_CHECKING:
    import dask.array as da

Rows = slice | np.ndarray
REORDERING = re.compile(r"SORT BY|(?:AGGREGATE|UNIQUE)\[maintain_order: false|JOIN:|\.shuffle\(|\.sample\(")


class Store(Protocol):
    """A matrix that gives some of its rows as an array. NumPy arrays, memory maps and Dask arrays are stores."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: Rows, /) -> np.ndarray: ...


def is_dask(values: object) -> TypeGuard["da.Array"]:
    """Whether this is a Dask collection, found without importing Dask. Among stores, that is a Dask array."""
    return hasattr(values, "__dask_graph__")


def holds_numbers(dtype: np.dtype) -> bool:
    """Whether a type is boolean, integer or floating point."""
    return dtype.kind in "biuf"


class Picked:
    """Some columns of a store."""

    def __init__(self, values: Store, columns: np.ndarray | slice, width: int) -> None:
        self.values = values
        self.columns = columns
        self.shape = (values.shape[0], width)
        self.dtype = values.dtype

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self.values[rows][:, self.columns]


def pick(values: Store, columns: np.ndarray) -> Store:
    """Some columns of a store, without a copy."""
    consecutive = len(columns) > 0 and bool((columns[1:] == columns[:-1] + 1).all())
    if consecutive and len(columns) == values.shape[1]:
        return values
    if isinstance(values, SparseRows | Genotypes):
        return values.pick(columns)
    if isinstance(values, Coded):
        return Coded(pick(values.values, columns), values.code)
    if isinstance(values, SideBySide) and len(columns) > 0:
        first, last = np.searchsorted(values.starts, [columns.min(), columns.max()], side="right") - 1
        if last - first + 1 < len(values.parts):  # the others are not needed
            return pick(side_by_side(values.parts[first : last + 1]), columns - values.starts[first])
    index = slice(columns[0], columns[-1] + 1) if consecutive else columns
    if is_dask(values):
        return values[:, index]
    if consecutive and isinstance(values, np.ndarray):
        return values[:, index]  # a view
    return Picked(values, index, len(columns))


class SideBySide:
    """Stores with the same rows, as one."""

    def __init__(self, parts: Sequence[Store]) -> None:
        self.parts = parts
        self.starts = np.cumsum([0, *(part.shape[1] for part in parts)])
        self.shape = (parts[0].shape[0], int(self.starts[-1]))
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return np.hstack([np.asarray(part[rows]) for part in self.parts])


def side_by_side(parts: Sequence[Store]) -> Store:
    """Stores with the same rows, as one. A single store stays as it is."""
    return parts[0] if len(parts) == 1 else SideBySide(parts)


class Stacked:
    """Stores with the same columns, one under the other."""

    def __init__(self, parts: Sequence[Store]) -> None:
        self.parts = parts
        self.starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = (int(self.starts[-1]), parts[0].shape[1])
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __getitem__(self, rows: Rows) -> np.ndarray:
        index = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        owners = np.searchsorted(self.starts, index, side="right") - 1
        pieces = {}
        for k in np.unique(owners):
            own_rows = index[owners == k] - self.starts[k]
            pieces[k] = self.parts[k][own_rows]
        # A piece may be of a wider type than its store, as when integers have missing cells.
        dtype = np.result_type(self.dtype, *pieces.values())
        out = np.empty((len(index), self.shape[1]), dtype)
        for k, piece in pieces.items():
            out[owners == k] = piece
        return out


class Padded:
    """A store's rows in other places. A place of -1 stands for a row of missing cells."""

    def __init__(self, values: Store, places: np.ndarray) -> None:
        self.values = values
        self.places = places
        self.shape = (len(places), values.shape[1])
        self.dtype = np.result_type(values.dtype, np.float32)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        places = self.places[rows]
        out = np.full((len(places), self.shape[1]), np.nan, self.dtype)
        if (present := places >= 0).any():
            out[present] = self.values[places[present]]
        return out


def holds_sparse(values: Store) -> bool:
    """Whether any of its values are in a sparse matrix."""
    if isinstance(values, SideBySide | Stacked):
        return any(map(holds_sparse, values.parts))
    return holds_sparse(values.values) if isinstance(values, Picked | Padded) else isinstance(values, SparseRows)


class Turned:
    """Genotypes of which some columns count the other allele."""

    def __init__(self, values: Store, columns: np.ndarray) -> None:
        self.values, self.columns = values, columns
        self.shape, self.dtype = values.shape, values.dtype

    def __getitem__(self, rows: Rows) -> np.ndarray:
        chunk = self.values[rows]
        return np.where(self.columns, 2 - chunk, chunk)


class Indicator:
    """The 0/1 matrix of class numbers."""

    def __init__(self, codes: np.ndarray, classes: int) -> None:
        self.codes = codes
        self.shape = (len(codes), classes)
        self.dtype = np.dtype(np.uint8)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        codes = self.codes[rows]
        matrix = np.zeros((len(codes), self.shape[1]), np.uint8)
        matrix[np.arange(len(codes)), codes] = codes >= 0  # a missing label has no class
        return matrix


class Coded:
    """A matrix in which one value stands for a missing cell."""

    def __init__(self, values: Store, code: float) -> None:
        self.values = values
        self.code = code
        self.shape = values.shape
        self.dtype = values.dtype

    def __getitem__(self, rows: Rows) -> np.ndarray:
        chunk = self.values[rows]
        missing = chunk == self.code
        return np.where(missing, np.nan, chunk) if missing.any() else chunk


class FrameRows:
    """A numeric data frame whose columns do not lie in one array."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.shape = frame.shape
        self.dtype = np.dtype(float)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self.frame.iloc[rows].to_numpy(float, na_value=np.nan)


def _wrapped(data: object) -> object:
    """A data frame or series as narwhals sees it. Anything else stays as it is."""
    import narwhals.stable.v2 as nw

    if isinstance(data, pa.RecordBatch):
        data = pa.table(data)
    return nw.from_native(data, pass_through=True, allow_series=True)


def is_frame(data: object) -> bool:
    """Whether this is a data frame of any library."""
    if is_dask(data):
        return hasattr(data, "columns")
    import narwhals.stable.v2 as nw

    return isinstance(_wrapped(data), nw.DataFrame | nw.LazyFrame)


def as_pandas(data: object) -> object:
    """Another library's data frame or series as that of pandas, with its names. Dask's stay lazy."""
    if isinstance(data, np.ndarray | pd.DataFrame | pd.Series) or is_dask(data):
        return data
    import narwhals.stable.v2 as nw

    wrapped = _wrapped(data)
    if isinstance(wrapped, nw.LazyFrame):
        wrapped = wrapped.collect()
    if isinstance(wrapped, nw.DataFrame):
        return wrapped.to_pandas()
    if isinstance(wrapped, nw.Series) and not wrapped.dtype.is_nested():  # a series of arrays is a matrix
        return wrapped.to_pandas().rename(wrapped.name or None)
    return data


def keeps_its_order(data: object, collected: pd.DataFrame) -> bool:
    """False for a lazy frame that may give its rows in another order each time, as one of Polars does after a join."""
    if not (type(data).__module__.startswith("polars") and hasattr(data, "explain")):
        return True
    steps = REORDERING.findall(data.explain(optimized=False))  # the last step comes first
    if set(steps) <= {"SORT BY"}:
        return True
    return steps[0] == "SORT BY" and collected.equals(as_pandas(data))  # a sort leaves ties as they came


def _type_with_gaps(dtype: np.dtype) -> np.dtype:
    """A type that can hold these values and NaN."""
    if dtype.kind in "fc":
        return dtype
    return np.dtype(float if holds_numbers(dtype) else object)


def unmasked(array: np.ndarray) -> np.ndarray:
    """With NaN for masked cells."""
    if not isinstance(array, np.ma.MaskedArray):
        return array
    return np.ma.filled(array.astype(_type_with_gaps(array.dtype), copy=False), np.nan)


def lazily_unmasked(array: "da.Array") -> "da.Array":
    """With NaN for masked cells. Floats are always looked at, since delayed chunks need not declare their masks."""
    from dask.array.utils import meta_from_array

    if array.dtype.kind != "f" and not isinstance(meta_from_array(array), np.ma.MaskedArray):
        return array
    dtype = _type_with_gaps(array.dtype)
    return array.astype(dtype).map_blocks(unmasked, meta=np.empty((0,) * array.ndim, dtype))
