"""Matrices that are assembled a chunk of rows at a time."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

Rows = slice | np.ndarray


class Store(Protocol):
    """A matrix that gives some of its rows as an array. NumPy arrays, memory maps and Dask arrays are stores."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __getitem__(self, rows: Rows, /) -> np.ndarray: ...


def is_dask(values: Any) -> bool:
    return hasattr(values, "__dask_graph__")


class Picked:
    """Some columns of a store."""

    def __init__(self, values: Any, columns: np.ndarray | slice, width: int) -> None:
        self.values, self.columns = values, columns
        self.shape, self.dtype = (values.shape[0], width), values.dtype

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self.values[rows][:, self.columns]


def pick(values: Any, columns: np.ndarray) -> Any:
    """Some columns of a store, without a copy."""
    run = len(columns) > 0 and bool(np.all(np.diff(columns) == 1))
    if run and len(columns) == values.shape[1]:
        return values
    if isinstance(values, SideBySide) and len(columns) and columns.min() >= (skip := values.parts[0].shape[1]):
        return pick(side_by_side(values.parts[1:]), columns - skip)
    index = slice(columns[0], columns[-1] + 1) if run else columns
    if is_dask(values) or (run and isinstance(values, np.ndarray)):
        return values[:, index]
    return Picked(values, index, len(columns))


class SideBySide:
    """Stores with the same rows, as one."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts
        self.shape = (parts[0].shape[0], sum(part.shape[1] for part in parts))
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return np.hstack([np.asarray(part[rows]) for part in self.parts])


def side_by_side(parts: Sequence[Any]) -> Any:
    return parts[0] if len(parts) == 1 else SideBySide(parts)


class Stacked:
    """Stores with the same columns, one under the other."""

    def __init__(self, parts: Sequence[Any]) -> None:
        self.parts = parts
        self.starts = np.cumsum([0, *(part.shape[0] for part in parts)])
        self.shape = (int(self.starts[-1]), parts[0].shape[1])
        self.dtype = np.result_type(*(part.dtype for part in parts))

    def __getitem__(self, rows: Rows) -> np.ndarray:
        index = np.arange(*rows.indices(self.shape[0])) if isinstance(rows, slice) else rows
        owners = np.searchsorted(self.starts, index, side="right") - 1
        pieces = {k: self.parts[k][index[owners == k] - self.starts[k]] for k in np.unique(owners)}
        out = np.empty((len(index), self.shape[1]), np.result_type(self.dtype, *pieces.values()))
        for k, piece in pieces.items():
            out[owners == k] = piece
        return out


class Indicator:
    """The 0/1 matrix of class numbers."""

    def __init__(self, codes: np.ndarray, classes: int) -> None:
        self.codes = codes
        self.shape, self.dtype = (len(codes), classes), np.dtype(np.uint8)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return (self.codes[rows, None] == np.arange(self.shape[1])).view(np.uint8)


class Coded:
    """A matrix in which one value stands for a missing cell."""

    def __init__(self, values: np.ndarray, code: float) -> None:
        self.values, self.code = values, code
        self.shape, self.dtype = values.shape, values.dtype

    def __getitem__(self, rows: Rows) -> np.ndarray:
        chunk = self.values[rows]
        missing = chunk == self.code
        return np.where(missing, np.nan, chunk) if missing.any() else chunk


class FrameRows:
    """A numeric data frame whose columns do not lie in one array."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.shape, self.dtype = frame.shape, np.dtype(float)

    def __getitem__(self, rows: Rows) -> np.ndarray:
        return self.frame.iloc[rows].to_numpy(float, na_value=np.nan)
