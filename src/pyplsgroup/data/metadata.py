"""Sample metadata: the columns that describe the rows, such as covariates, subjects, studies and weights.

Each is an array of floats, with NaN for a gap, or of text, with None. It goes by its name in the formula.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from ..errors import PLSError, listing, nearest
from .join.align import align
from .join.ids import without_columns
from .stores import pick
from .table import Table, as_text, comparable, refuse_sheet_errors

MARKERS = "os^DvP*X<>hpd"
FEW_NUMBERS = 10


def column_of(name: str) -> str:
    """The name without any `factor(…)` around it, which asks for numbers to be read as labels."""
    wrapped = re.fullmatch(r"factor\((.+)\)", name)
    return wrapped[1] if wrapped else name


class LabelName(str):
    """The name of a column of subjects or studies. They may be typed as numbers, yet 1.1 and 1.10 are two."""


def as_labels(values: np.ndarray) -> np.ndarray:
    """A column as `comparable` text, so that 7, 7.0, "7" and "7 " are one label. A blank is missing."""
    codes, distinct = pd.factorize(values)
    if distinct.dtype == object:
        distinct = np.array(distinct.tolist())  # numbers held as objects get their own type
    return np.array([*(comparable(label) or None for label in as_text(distinct)), None], object)[codes]


def read_metadata(table: Table, column: int, name: str) -> np.ndarray:
    """Numbers if the column holds only those and is not marked as labels, and otherwise text."""
    header = None if table.columns is None else table.columns[column]
    if column in table.text or header in table.padded or header in table.factors or column_of(name) != name:
        labels = as_labels(np.asarray(table.labels(column)))
        refuse_sheet_errors(pd.unique(labels), f"{table.name}, column {column_of(name)!r}")
        return labels
    cells = np.asarray(pick(table.values, np.array([column]))[:])[:, 0]
    if cells.dtype.kind in "iu" and np.abs(cells).max(initial=0) > 2**53:  # codes that floats cannot tell apart
        return as_labels(cells)
    numbers = cells.astype(float)
    if isinstance(name, LabelName):
        labels = as_labels(np.asarray(table.labels(column)))
        if not _are_plain_numbers(labels, numbers):
            return labels
    return numbers


def _are_plain_numbers(labels: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the numbers say all that the labels do: each is typed in one way, as 7 or 7.0 and not as 07 or 7.10."""
    is_first = ~pd.Index(labels).duplicated() & pd.notna(labels)
    plain = as_text(numbers[is_first])
    return plain.is_unique and plain.tolist() == [label.removesuffix(".0") for label in labels[is_first]]


def _position(table: Table, name: str) -> int | None:
    """Of the column with this name or, for `table$column`, with its second part."""
    if table.columns is None:
        return None
    for header in (column_of(name), column_of(name).partition("$")[2]):
        if header in table.columns:
            return table.columns.get_loc(header)
    return None


def _absent(name: str, tables: Sequence[Table]) -> PLSError:
    headers = [header for table in tables if table.columns is not None for header in table.columns[:5000]]
    where = listing(table.name for table in tables)
    advice = nearest(column_of(name), headers)
    if len(headers) > 16 and not advice.startswith("Did you mean"):  # a list of features is no help
        advice = ""
    return PLSError(
        f"The model needs the column {column_of(name)!r} for each row, and it is not in {where}. "
        "Add it as a named column, or also give the table that has it, under a name: in a mapping, in a spec's "
        f"`test`, or as samples=FILE on the command line. {advice}".strip()
    )


def with_metadata(table: Table, names: Sequence[str], others: Mapping[str, Table] | None = None) -> Table:
    """The table with these metadata, found by name in it or in other tables. A row that no sheet names gets gaps."""
    others, metadata = others or {}, dict(table.metadata)
    joined = cache(lambda holder: align([table, holder]).rows)
    for name in names:
        if name not in metadata:
            holder, column = holder_of(name, table, others)
            values = read_metadata(holder, column, name)
            named, rows = (None, None) if holder is table else joined(holder)
            metadata[name] = np.full(len(table), None, values.dtype)
            metadata[name][slice(None) if named is None else named] = values if rows is None else values[rows]
    return replace(table, metadata=metadata)


def holder_of(name: str, table: Table, others: Mapping[str, Table]) -> tuple[Table, int]:
    """The table that has a metadata column, and its place there."""
    alone = others.get(column_of(name))
    if alone is not None and alone.width == 1:
        return alone, 0
    named = others.get(column_of(name).partition("$")[0])
    searched = [named] if named is not None else list(dict.fromkeys([table, *others.values()]))
    found = [(each, column) for each in searched if (column := _position(each, name)) is not None]
    if not found:
        raise _absent(name, searched)
    if len(found) > 1:
        raise PLSError(f"{column_of(name)!r} is ambiguous: it is in {listing(each.name for each, _ in found)}.")
    return found[0]


def split_off(table: Table, names: Sequence[str]) -> Table:
    """The table with these columns as metadata, and no longer among its own."""
    columns = [_position(table, name) for name in names]
    return without_columns(with_metadata(table, names), [column for column in columns if column is not None])


def only_columns(table: Table, names: pd.Index | None) -> Table:
    """Without the columns that have other names than these."""
    if table.columns is None or names is None:
        return table
    return without_columns(table, np.flatnonzero(~table.columns.isin(names)).tolist())


def are_amounts(column: pd.Series) -> bool:
    """A few whole numbers are taken for categories, such as batches."""
    known = column.dropna()
    return column.dtype.kind in "fiu" and bool(known.nunique() > FEW_NUMBERS or (known % 1).any())


def check_markers(column: pd.Series) -> None:
    if (count := column.nunique()) > len(MARKERS):
        raise PLSError(f"{column.name} has {count:,} values, and there are {len(MARKERS)} markers. Use it as `colour`.")
