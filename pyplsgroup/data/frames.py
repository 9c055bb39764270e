"""Tables from objects in memory: arrays, data frames and their Dask twins."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError
from .block import CHUNK_CELLS
from .stores import FrameRows, is_dask
from .table import Table, as_text, check_distinct, with_ids


class CellTypeError(PLSError, TypeError):
    """A cell holds an object that is neither a number nor text."""


def _numbers(column: pd.Series) -> tuple[np.ndarray, tuple[int, str] | None]:
    """A column of objects as numbers, with its first cell that is not one."""
    cells = column.astype(object)
    numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    for row in np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy())[:1]:
        return numbers, (int(row), str(cells.iloc[row]))
    return numbers, None


def _store(frame: pd.DataFrame) -> Any:
    if (
        frame.size
        and len(set(frame.dtypes)) == 1
        and np.may_share_memory(frame.iloc[:1].to_numpy(), frame.iloc[:1, 0].to_numpy())
    ):
        return frame.to_numpy()  # one array underneath: this is a view
    rows = FrameRows(frame)
    return rows if frame.size > CHUNK_CELLS and len(frame) > frame.shape[1] else rows[:]


def frame_numbers(frame: pd.DataFrame, name: str) -> tuple[Any, dict[int, tuple[int, str]]]:
    """A store of the frame's numbers, and the first text cell of each column that has one."""
    if any(dtype.kind == "c" for dtype in set(frame.dtypes)):
        raise PLSError(f"Complex data not supported, in {name}.")
    text = {}
    if others := [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]:
        frame = frame.copy(deep=False)
        for j in others:
            numbers, cell = _numbers(frame.iloc[:, j])
            frame.isetitem(j, numbers)
            if cell:
                text[j] = cell
    return _store(frame), text


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """The index gives the sample IDs, unless it is just unnamed row numbers."""
    columns = None if isinstance(frame.columns, pd.RangeIndex) else as_text(frame.columns)
    if columns is not None:
        check_distinct(columns, "column names", name)
    values, text = frame_numbers(frame, name)
    indexed = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    table = Table(
        name,
        values,
        columns,
        ids=as_text(frame.index) if indexed else None,
        id_name=None if frame.index.name is None else str(frame.index.name),
        text=text,
        cells=lambda j: frame.iloc[:, j].to_numpy(),
    )
    return table if columns is None else with_ids(table, None)


def _from_dask(data: Any, name: str) -> Table:
    if hasattr(data, "to_dask_array"):
        frame = data.to_frame() if data.ndim == 1 else data
        lengths = tuple(frame.map_partitions(len).compute())
        text = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "biuf"]
        numeric = frame.assign(**{frame.columns[j]: np.nan for j in text}).astype(float)
        return Table(
            name,
            numeric.to_dask_array(lengths=lengths),
            as_text(frame.columns),
            text=dict.fromkeys(text, (0, "text")),
            cells=lambda j: frame[frame.columns[j]].to_dask_array(lengths=lengths),
            vector=data.ndim == 1,
        )
    if np.isnan(data.shape[0]):
        data = data.copy().compute_chunk_sizes()
    matrix = data[:, None] if data.ndim == 1 else data.reshape(data.shape[0], -1)
    words = {} if data.dtype.kind in "biuf" else dict.fromkeys(range(matrix.shape[1]), (0, "text"))
    return Table(name, matrix.rechunk({1: -1}), text=words, vector=data.ndim == 1)


def from_array(array: np.ndarray, name: str) -> Table:
    """Dimensions after the first are flattened, so that a stack of images is one row per image."""
    if array.ndim == 0 or array.dtype.kind == "V":
        raise PLSError(f"{name} must be an array or a table of samples, not {array!r:.60}.")
    if array.dtype.kind == "c":
        raise PLSError(f"Complex data not supported, in {name}.")
    matrix = array.reshape(len(array), int(np.prod(array.shape[1:])))
    if array.dtype.kind in "biuf":
        return Table(name, matrix, vector=array.ndim == 1)
    if array.dtype == object and (odd := [cell for cell in array.flat if isinstance(cell, dict | list | set)]):
        kind = type(odd[0]).__name__
        raise CellTypeError(f"{name} holds a {kind}, but each argument must be a string or a real number.")
    values, text = frame_numbers(pd.DataFrame(matrix), name)
    return Table(name, values, text=text, cells=lambda j: matrix[:, j], vector=array.ndim == 1)


def from_object(data: Any, name: str) -> Table:
    if is_dask(data):
        return _from_dask(data, name)
    if isinstance(data, pd.DataFrame):
        return from_frame(data, name)
    if isinstance(data, pd.Series):
        return replace(from_frame(data.to_frame(name if data.name is None else data.name), name), vector=True)
    if isinstance(data, Iterator):
        raise PLSError(f"{name} is an iterator, which only `fit` of a linear method can read.")
    if hasattr(data, "toarray"):
        raise PLSError(f"{name} is a sparse matrix, which centring would fill. Pass {name}.toarray().")
    if isinstance(data, np.ma.MaskedArray):
        data = np.ma.filled(data.astype(float if data.dtype.kind in "biuf" else object), np.nan)
    try:
        array = data if isinstance(data, np.memmap) else np.asarray(data)
        if array.dtype.kind == "U" and isinstance(data, list | tuple) and (array == "nan").any():
            array = np.asarray(data, dtype=object)  # NumPy would make the text "nan" of a missing label
    except ValueError as error:
        raise PLSError(f"{name} is not a rectangular array: {error}") from None
    return from_array(array, name)
