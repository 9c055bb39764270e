"""Tables from objects in memory: arrays, data frames and their Dask twins.

A merge, a sort or a new index moves rows between partitions, and Dask does not promise the order in which they arrive.
Two columns of such a frame match row for row only if they come from one computation.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, cast

import numpy as np
import pandas as pd

from ..errors import PLSError, require
from .join.ids import with_ids, with_index
from .matrix import CHUNK_CELLS
from .sparse import SparseRows, is_sparse
from .stores import FrameRows, Store, as_pandas, holds_numbers, is_dask, keeps_its_order, lazily_unmasked, unmasked
from .table import Table, TextCell, as_text, check_distinct

if TYPE_CHECKING:
    import dask.array as da
    import dask.dataframe as dd

LAZY_TEXT = TextCell(0, "text")  # stands for a cell of a Dask column of text, which is not computed to find one


class CellTypeError(PLSError, TypeError):
    """A cell holds an object that is neither a number nor text."""


@dataclass(frozen=True, eq=False)
class FrameNumbers:
    """A frame's numbers, with NaN for text."""

    values: Store
    text: dict[int, TextCell]  # the first text cell of each column that has one


def _is_one_array(frame: pd.DataFrame) -> bool:
    """Whether the columns lie in one array, so that `to_numpy` gives a view."""
    if not frame.size or len(set(frame.dtypes)) != 1:
        return False
    first_row = frame.iloc[:1].to_numpy()
    first_cell = frame.iloc[:1, 0].to_numpy()
    return np.may_share_memory(first_row, first_cell)


def _store(frame: pd.DataFrame) -> Store:
    """A numeric frame as a store. One that is large and tall is never copied whole."""
    if _is_one_array(frame):
        return frame.to_numpy()
    rows = FrameRows(frame)
    if frame.size > CHUNK_CELLS and len(frame) > frame.shape[1]:
        return rows
    return rows[:]


def _text_columns(frame: "pd.DataFrame | dd.DataFrame") -> list[int]:
    """The positions of the columns whose type is not numeric."""
    return [j for j, dtype in enumerate(frame.dtypes) if not holds_numbers(dtype)]


def frame_numbers(frame: pd.DataFrame, name: str) -> FrameNumbers:
    """Read every cell as a number where that is possible, and note where it is not."""
    if any(dtype.kind == "c" for dtype in set(frame.dtypes)):
        raise PLSError(f"Complex data not supported, in {name}.")
    text_columns = _text_columns(frame)
    if text_columns:
        frame = frame.copy(deep=False)
    text = {}
    for j in text_columns:
        cells = frame.iloc[:, j].astype(object)
        numbers = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        text_rows = np.flatnonzero(np.isnan(numbers) & cells.notna().to_numpy())
        if len(text_rows):
            row = int(text_rows[0])
            text[j] = TextCell(row, str(cells.iloc[row]))
        frame.isetitem(j, numbers)
    return FrameNumbers(_store(frame), text)


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    """The index gives the sample IDs, unless it is just unnamed row numbers."""
    columns = as_text(frame.columns)
    check_distinct(columns, "column names", name)
    numbers = frame_numbers(frame, name)
    table = Table(
        name,
        numbers.values,
        columns,
        text=numbers.text,
        cells=lambda j: frame.iloc[:, j].to_numpy(),
        factors=frozenset(str(frame.columns[j]) for j in _text_columns(frame) if frame.dtypes.iloc[j] == "category"),
    )
    return with_ids(with_index(table, frame.index), None)


def _from_dask_frame(data: "dd.DataFrame | dd.Series", name: str) -> Table:
    frame = data.to_frame() if data.ndim == 1 else data
    lengths = tuple(frame.map_partitions(len).compute())
    text_columns = _text_columns(frame)
    blanked = {frame.columns[j]: np.nan for j in text_columns}
    numeric = frame.assign(**blanked).astype(float)
    return Table(
        name,
        numeric.to_dask_array(lengths=lengths),
        as_text(frame.columns),
        text=dict.fromkeys(text_columns, LAZY_TEXT),
        cells=lambda j: frame[frame.columns[j]].to_dask_array(lengths=lengths),
        vector=data.ndim == 1,
        lazy=cast("dd.DataFrame", frame),
    )


def _from_dask_array(array: "da.Array", name: str) -> Table:
    if np.isnan(array.shape[0]):
        array = array.copy().compute_chunk_sizes()
    array = lazily_unmasked(array)
    matrix = array[:, None] if array.ndim == 1 else array.reshape(array.shape[0], -1)
    text = {}
    if not holds_numbers(array.dtype):
        text = dict.fromkeys(range(matrix.shape[1]), LAZY_TEXT)
    whole_rows = matrix.rechunk({1: -1})
    return Table(name, whole_rows, text=text, vector=array.ndim == 1)


def from_array(array: np.ndarray, name: str) -> Table:
    """Dimensions after the first are flattened, so that a stack of images is one row per image."""
    if array.ndim == 0 or array.dtype.kind == "V":
        raise PLSError(f"{name} must be an array or a table of samples, not {array!r:.60}.")
    if array.dtype.kind == "c":
        raise PLSError(f"Complex data not supported, in {name}.")
    matrix = array.reshape(len(array), math.prod(array.shape[1:]))
    if holds_numbers(array.dtype):
        return Table(name, matrix, vector=array.ndim == 1)
    if array.dtype == object:
        for cell in array.flat:
            if isinstance(cell, (dict, list, set)):
                kind = type(cell).__name__
                raise CellTypeError(f"{name} holds a {kind}, but each argument must be a string or a real number.")
    numbers = frame_numbers(pd.DataFrame(matrix), name)
    return Table(name, numbers.values, text=numbers.text, cells=lambda j: matrix[:, j], vector=array.ndim == 1)


def from_object(data: object, name: str) -> Table:
    """A table from anything in memory that holds samples. `name` stands for it in messages."""
    if is_dask(data):
        if hasattr(data, "to_dask_array"):
            return _from_dask_frame(cast("dd.DataFrame | dd.Series", data), name)
        return _from_dask_array(data, name)
    given, data = data, as_pandas(data)
    if isinstance(data, pd.DataFrame):
        table = from_frame(data, name)
        if keeps_its_order(given, data):
            return table
        fault = PLSError(
            f"{name} is a lazy frame whose rows come in no fixed order, so they cannot be matched by position. "
            "Call collect() before taking the tables from it, or give both a column of IDs."
        )
        return replace(table, unordered=fault)
    if isinstance(data, pd.Series):
        frame = data.to_frame(name if data.name is None else data.name)
        return replace(from_frame(frame, name), vector=True)
    if isinstance(data, Iterator):
        raise PLSError(f"{name} is an iterator, which only `fit` of a linear method can read.")
    if is_sparse(data):
        return Table(name, SparseRows.of(data, name), vector=data.ndim == 1)
    return from_array(_as_array(data, name), name)


def _as_array(data: object, name: str) -> np.ndarray:
    """An array in which masked and missing cells are NaN. A memory map stays one."""
    if isinstance(data, np.ma.MaskedArray):
        data = unmasked(data)
    if isinstance(data, np.memmap):
        return data
    try:
        array = np.asarray(data)
        if array.dtype.kind == "U" and isinstance(data, list | tuple) and (array == "nan").any():
            return np.asarray(data, dtype=object)  # NumPy would make the text "nan" of a missing label
    except ValueError as error:
        raise PLSError(f"{name} is not a rectangular array: {error}") from None
    return array


def _is_shuffled(frame: "dd.DataFrame") -> bool:
    return any(
        word in type(step).__name__ for step in frame.expr.lower_completely().walk() for word in ("Shuffle", "P2P")
    )


def _held_together(frames: "list[dd.DataFrame]") -> "list[dd.DataFrame]":
    """Computed once, and kept where they lie. Optimising would give each frame a shuffle of its own."""
    dask, dd = require("dask", "dask"), require("dask.dataframe", "dask")
    held = dask.persist(*(frame.to_delayed(optimize_graph=False) for frame in frames), optimize_graph=False)
    return [
        dd.from_delayed(parts, meta=dd.utils.make_meta(frame), verify_meta=False).persist()
        for frame, parts in zip(frames, held, strict=True)
    ]


def _with_its_index(table: Table, frame: "dd.DataFrame", compared: bool) -> Table:
    """An index is gathered only to be `compared` with another table. One that repeats is no ID."""
    table = replace(table, lazy=None)
    if not compared:
        return table
    index: pd.Index = frame.index.compute()
    is_numbers = index.name is None and index.dtype.kind in "iu"
    return with_index(table, index) if is_numbers or index.is_unique else table


def in_one_order(tables: Sequence[Table]) -> list[Table]:
    """The tables, with each Dask frame's rows in an order that is the same for every column and every pass."""
    frames = {k: table.lazy for k, table in enumerate(tables) if table.lazy is not None}
    found = list(tables)
    shuffled = [k for k, frame in frames.items() if _is_shuffled(frame)]
    if shuffled:
        fault = PLSError(
            f"Dask has shuffled the rows of {tables[shuffled[0]].name}, so they cannot be matched by position. Give "
            "both tables a column of IDs, or call persist() on the Dask frame before taking the other table from it."
        )
        for k, held in zip(shuffled, _held_together([frames[k] for k in shuffled]), strict=True):
            frames[k] = held
            found[k] = replace(from_object(held, tables[k].name), vector=tables[k].vector, unordered=fault)
    compared = sum(table.columns is not None or table.ids is not None for table in tables) > 1
    for k, frame in frames.items():
        found[k] = _with_its_index(found[k], frame, compared)
    return found
