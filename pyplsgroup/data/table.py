"""Data as the user has them: numbers and text side by side, with names."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, listing, nearest
from .block import Block
from .stores import Stacked, pick

ID_HEADERS = ("", "id", "sample")
ID_ADVICE = " If this column names the samples, say so with the read option `id`."


@dataclass(frozen=True, eq=False)
class Table:
    """Samples by columns. Text cells are NaN in `values`; `cells` gives a column as it was typed."""

    name: str
    values: Any
    columns: pd.Index | None = None
    ids: pd.Index | None = None
    id_name: str | None = None
    text: dict[int, tuple[int, str]] = field(default_factory=dict)  # column: its first text cell (row, text)
    cells: Callable[[int], Any] | None = None
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()
    vector: bool = False  # given with one dimension
    padded: frozenset[str] = frozenset()  # numeric columns written like codes, such as 01

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    def position(self, column: str) -> int:
        names = pd.Index([]) if self.columns is None else self.columns
        if column not in names:
            raise PLSError(f"{self.name} has no column {column!r}. {nearest(column, names)}")
        return names.get_loc(column)

    def labels(self, column: int) -> Any:
        """One column as class or group labels; a missing label is None or NaN."""
        if self.cells is not None:
            return self.cells(column)
        return pick(self.values, np.array([column]))[:][:, 0]

    def block(self, columns: np.ndarray | None = None, rows: np.ndarray | None = None) -> Block:
        """Some columns as numbers."""
        columns = np.arange(self.width) if columns is None else columns
        whole = Block(self.values, self.name, self.columns, self.ids)
        for column in columns[np.isin(columns, list(self.text))] if self.text else ():
            row, cell = self.text[column]
            if rows is not None:  # only the rows in use must be numbers
                typed = self.labels(column)[rows]
                gaps = np.isnan(pick(self.values, np.array([column]))[rows][:, 0]) & ~pd.isna(typed)
                if not gaps.any():
                    continue
                row, cell = rows[gaps][0], str(typed[gaps][0])
            advice = number_advice(cell) or ID_ADVICE * bool(column == 0 and self.ids is None)
            raise PLSError(f"{whole.place(row, column)} holds {cell!r}, which is not a number.{advice}")
        names = None if self.columns is None else self.columns[columns]
        block = replace(whole, values=pick(self.values, columns), columns=names)
        return block if rows is None else block.take(rows)


def number_advice(cell: str) -> str:
    """For text that was probably meant as a number."""
    if re.fullmatch(r"[+-]?[0-9][0-9,. ]*", cell):
        return " Set the decimal mark with the read option `decimal`, and remove thousands separators."
    plain = " Write it with plain digits and a plain minus sign (-) in front, and no unit."
    return plain if re.fullmatch(r"\W*\d[\d\W]*", cell) else ""


def check_distinct(names: pd.Index, what: str, source: str) -> None:
    if not names.is_unique:
        raise PLSError(f"{source} has duplicate {what}: {listing(names[names.duplicated()].unique())}.")


def as_text(labels: Any) -> pd.Index:
    """Labels as text, so that 7, 7.0 and "7" are one ID or name."""
    index = pd.Index(labels, tupleize_cols=False)
    if index.dtype.kind == "f":
        return pd.Index([f"{value:.0f}" if value.is_integer() else str(value) for value in index])
    return index.to_flat_index().astype(str)


def with_ids(table: Table, id_column: str | None) -> Table:
    """Take the sample IDs out of the columns: the one named, or a first column that looks the part."""
    if id_column is not None and id_column != table.id_name:
        column = table.position(id_column)
    elif table.ids is None and table.width > 1 and _first_is_id(table):
        column = 0
    else:
        return table
    labels = table.labels(column)
    for row in np.flatnonzero(pd.isna(labels))[:1]:
        raise PLSError(f"{table.name}, row {row + 1} has no sample ID.")
    rest = np.delete(np.arange(table.width), column)
    return replace(
        table,
        values=pick(table.values, rest),
        columns=None if table.columns is None else table.columns[rest],
        ids=as_text(labels),
        id_name=None if table.columns is None else table.columns[column],
        text={j - (j > column): cell for j, cell in table.text.items() if j != column},
        cells=lambda j: table.labels(int(rest[j])),
    )


def _first_is_id(table: Table) -> bool:
    if table.columns is not None and table.columns[0].lower() in (*ID_HEADERS, "unnamed: 0"):
        return True
    if 0 not in table.text:
        return False
    labels = pd.Series(table.labels(0)).dropna()
    # A numeric column with a stray word in it is a fault to report, not an ID.
    return labels.is_unique and pd.to_numeric(labels[:1000], errors="coerce").isna().mean() > 0.5


def transposed(table: Table) -> Table:
    """The table with its columns as samples. Its text cells are left to the caller."""
    if table.ids is not None:
        check_distinct(table.ids, "feature names", table.name)
    values = table.values if isinstance(table.values, np.ndarray) else table.values[:]
    return Table(table.name, values.T, table.ids, table.columns, notes=table.notes, paths=table.paths)


def stack(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one under the other."""
    first = tables[0]
    orders = []
    for table in tables:
        order = np.arange(table.width)
        if first.columns is not None and table.columns is not None:
            if len(odd := first.columns.symmetric_difference(table.columns)):
                raise PLSError(f"{first.name} and {table.name} differ in the columns {listing(odd)}.")
            order = table.columns.get_indexer(first.columns)
        elif table.width != first.width:
            raise PLSError(f"{table.name} has {table.width} columns, but {first.name} has {first.width}.")
        if (table.ids is None) != (first.ids is None):
            raise PLSError(f"Only one of {first.name} and {table.name} has sample IDs. Set the read option `id`.")
        orders.append(order)
    pairs = list(zip(tables, orders, strict=True))
    values = Stacked([pick(table.values, order) for table, order in pairs])
    text: dict[int, tuple[int, str]] = {}
    for (table, order), start in zip(pairs, values.starts, strict=False):
        places = np.argsort(order)
        text = {int(places[j]): (start + row, cell) for j, (row, cell) in table.text.items()} | text
    return replace(
        first,
        name=f"{first.name} and the files after it" if len(tables) > 1 else first.name,
        values=values,
        ids=None if first.ids is None else first.ids.append([table.ids for table in tables[1:]]),
        text=text,
        cells=lambda j: np.concatenate([table.labels(int(order[j])) for table, order in pairs]),
        notes=sum((table.notes for table in tables), ()),
        paths=sum((table.paths for table in tables), ()),
    )
