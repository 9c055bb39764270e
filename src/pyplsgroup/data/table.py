"""Data as the user has them: numbers and text side by side, with names."""

import re
import unicodedata
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..errors import PLSError, listing, nearest, warn
from ..runtime.files import PathLike
from .chunked import Chunked
from .join.keys import Key
from .matrix import Matrix, Origin
from .sparse import SparseRows
from .stores import Stacked, Store, pick

if TYPE_CHECKING:
    import dask.dataframe as dd

ID_ADVICE = " If this column names the samples, say so with the read option `id`."
# One table. Memory maps and Dask collections are array-like.
Data: TypeAlias = ArrayLike | pd.DataFrame | pd.Series | PathLike | Sequence[PathLike]
# A label per column, a feature → group mapping, or a group → features mapping.
Grouping: TypeAlias = ArrayLike | pd.Series | Mapping[Hashable, Hashable] | Mapping[Hashable, Iterable[Hashable]]
MOST_SHOWN = 3  # sets of lookalikes in a message
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula whose result the workbook does not hold
SHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|UNCALCULATED!)|Err:\d{3}")
SHORT_LINE = "#SHORT LINE "  # followed by `3 has 5 cells`, it stands for a cell that the line lacks at its end
FILL_ADVICE = "Complete the line or, if it only lacks empty cells at its end, say so with the read option `fill: true`."


class TextCell(NamedTuple):
    """A cell that is neither a number nor missing."""

    row: int
    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """Samples by columns. Text cells are NaN in `values`; `cells` gives a column as it was typed."""

    name: str
    values: Store
    columns: pd.Index | None = None
    ids: pd.Index | None = None
    id_name: str | None = None  # the header that the IDs had
    text: dict[int, TextCell] = field(default_factory=dict)  # the first text cell of each column that has one
    cells: Callable[[int], np.ndarray] | None = None
    notes: tuple[str, ...] = ()
    paths: tuple[Path, ...] = ()  # the files that were read
    vector: bool = False  # given with one dimension
    padded: frozenset[str] = frozenset()  # numeric columns written like codes, such as 01
    respelt: Callable[[], Iterable[str]] = tuple  # finds the numeric columns that may have 1.10 beside 1.1
    factors: frozenset[str] = frozenset()  # columns whose type says that they hold labels, even if those are numbers
    metadata: dict[str, np.ndarray] = field(default_factory=dict)  # which its blocks carry; see metadata.py
    keys: tuple[Key, ...] = ()  # all that tells the rows apart; the first gives `ids`
    id_columns: frozenset[str] = frozenset()  # keys that are still among the columns, and are not data
    sample_columns: frozenset[str] = frozenset()  # columns that describe the samples, and are data only where named
    features: pd.DataFrame | None = None  # what the file says about its features, by their names
    dropped: tuple[str, ...] = ()
    format: str | None = None  # as the read option of that name has it
    layers: dict[str, pd.Index] = field(
        default_factory=dict
    )  # the full names of the samples in each, if none was chosen
    members: dict[str, list[str]] = field(default_factory=dict)  # the columns of each matrix in an R data frame or list
    id_given: bool = False  # whether the read option `id` has settled what the ID is
    row_numbers: pd.Index | None = None  # an index of whole numbers that has no name
    unordered: PLSError | None = None  # the refusal to match its rows by position, but to a table with the same one
    shared_numbers: frozenset[str] = frozenset()  # columns that join it to another table, and may be IDs or data
    lazy: "dd.DataFrame | None" = None  # a Dask frame whose order and index have not been looked at yet
    origin: Origin = field(default_factory=Origin)
    alleles: Mapping[str, str] = field(default_factory=dict)  # as in a `Matrix`

    def __len__(self) -> int:
        return self.values.shape[0]

    @property
    def width(self) -> int:
        return self.values.shape[1]

    @property
    def by_position(self) -> bool:
        """Whether it was read with `id: false`."""
        return self.id_given and self.ids is None

    def data_columns(self, needed: Sequence[str] | pd.Index = ()) -> np.ndarray:
        """The positions of the columns that are neither IDs nor about samples, or that are `needed` all the same."""
        aside = self.id_columns | self.sample_columns
        if self.columns is None or not aside:
            return np.arange(self.width)
        return np.flatnonzero(~self.columns.isin(aside) | self.columns.isin(needed))

    def position(self, column: str) -> int:
        """Where the column of this name is, from 0."""
        names = pd.Index([]) if self.columns is None else self.columns
        if column not in names:
            raise PLSError(f"{self.name} has no column {column!r}. {nearest(column, names)}")
        return names.get_loc(column)

    def labels(self, column: int) -> np.ndarray:
        """One column as class or group labels; a missing label is None or NaN. Dask data give a Dask array."""
        if self.cells is not None:
            return self.cells(column)
        one_column = pick(self.values, np.array([column]))
        return one_column[:][:, 0]

    def block(self, columns: np.ndarray | None = None, rows: np.ndarray | None = None) -> Matrix:
        """Some columns and rows, which must hold no text, as numbers."""
        if columns is None:
            columns = self.data_columns()
        self.refuse_text(columns, rows)
        names = None if self.columns is None else self.columns[columns]
        block = Matrix(
            pick(self.values, columns),
            self.name,
            names,
            self.ids,
            metadata=self.metadata,
            origin=self.origin,
            alleles=self.alleles,
        )
        return block if rows is None else block.take(rows)

    def refuse_text(self, columns: np.ndarray | None = None, rows: np.ndarray | None = None) -> None:
        """Raise an error that places the first text cell in these columns and rows, if they have one."""
        if not self.text:
            return
        if columns is None:
            columns = np.arange(self.width)
        for column in columns[np.isin(columns, list(self.text))]:
            cell = self.text[column] if rows is None else self._first_text(column, rows)
            if cell is None:
                continue
            refuse_short_lines([cell.text], self.name)
            advice = number_advice(cell.text)
            if not advice and column == 0 and self.ids is None:
                advice = ID_ADVICE
            place = Matrix(self.values, self.name, self.columns, self.ids, origin=self.origin).place(cell.row, column)
            raise PLSError(f"{place} holds {cell.text!r}, which is not a number.{advice}")

    def _first_text(self, column: int, rows: np.ndarray) -> TextCell | None:
        """The first text cell of a column among these rows."""
        typed = self.labels(column)[rows]
        one_column = pick(self.values, np.array([column]))
        is_text = np.isnan(one_column[rows][:, 0]) & ~pd.isna(typed)
        if not is_text.any():
            return None
        return TextCell(rows[is_text][0], str(typed[is_text][0]))


def number_advice(cell: str) -> str:
    """A sentence of advice for text that was probably meant as a number, and otherwise nothing."""
    if re.fullmatch(r"[+-]?[0-9][0-9,. ]*", cell):
        return " Set the decimal mark with the read option `decimal`, and remove thousands separators."
    if re.fullmatch(r"\W*\d[\d\W]*", cell):
        return " Write it with plain digits and a plain minus sign (-) in front, and no unit."
    return ""


def check_distinct(names: pd.Index, what: str, source: str) -> None:
    """Refuse names that occur twice."""
    if not names.is_unique:
        raise PLSError(f"{source} has duplicate {what}: {listing(names[names.duplicated()].unique())}.")


def as_text(labels: Iterable[object]) -> pd.Index:
    """Labels as text, so that 7, 7.0 and "7" are one ID or name."""
    index = pd.Index(labels, tupleize_cols=False)
    if index.dtype.kind == "f":
        return pd.Index([f"{value:.0f}" if value.is_integer() else str(value) for value in index])
    return index.to_flat_index().astype(str)


def transposed(table: Table) -> Table:
    """The table with its columns as samples. Its text cells are left to the caller."""
    if table.ids is not None:
        check_distinct(table.ids, "feature names", table.name)
    values: Store
    if isinstance(table.values, SparseRows | Chunked):
        values = table.values.transposed()
    else:
        values = (table.values if isinstance(table.values, np.ndarray) else table.values[:]).T
    origin = Origin(turned=True, line_of_name=table.origin.line_of_name)
    return Table(table.name, values, table.ids, table.columns, notes=table.notes, paths=table.paths, origin=origin)


def stack(tables: Sequence[Table]) -> Table:
    """Tables with the same columns, one under the other, in the first one's order of columns."""
    first = tables[0]
    orders = []
    for table in tables:
        orders.append(_column_order(table, first))
        if (table.ids is None) != (first.ids is None):
            raise PLSError(f"Only one of {first.name} and {table.name} has sample IDs. Set the read option `id`.")

    parts: list[Store] = []
    text: dict[int, TextCell] = {}
    notes: list[str] = []
    paths: list[Path] = []
    start = 0
    for table, order in zip(tables, orders, strict=True):
        parts.append(pick(table.values, order))
        places = np.argsort(order)  # where each of this table's columns goes
        found = {int(places[j]): TextCell(start + cell.row, cell.text) for j, cell in table.text.items()}
        text = found | text  # a cell of an earlier table wins
        notes += table.notes
        paths += table.paths
        start += len(table)

    def cells(column: int) -> np.ndarray:
        return np.concatenate([table.labels(int(order[column])) for table, order in zip(tables, orders, strict=True)])

    return replace(
        first,
        name=f"{first.name} and the files after it" if len(tables) > 1 else first.name,
        values=Stacked(parts),
        ids=None if first.ids is None else first.ids.append([table.ids for table in tables[1:]]),
        keys=_stacked_keys(tables),
        row_numbers=None,
        padded=frozenset().union(*(table.padded for table in tables)),
        factors=frozenset().union(*(table.factors for table in tables)),
        respelt=lambda: [name for table in tables for name in table.respelt()],
        origin=Origin(first.origin.turned),
        text=text,
        cells=cells,
        notes=tuple(notes),
        paths=tuple(paths),
    )


def _stacked_keys(tables: Sequence[Table]) -> tuple[Key, ...]:
    """The keys that all the tables have. IDs are stacked even if their headers differ."""
    keys = []
    for parts in zip(*(table.keys for table in tables), strict=False):
        first, *rest = parts
        if first.declared or all(part.name == first.name for part in rest):
            keys.append(replace(first, labels=first.labels.append([part.labels for part in rest])))
    return tuple(keys)


def _column_order(table: Table, first: Table) -> np.ndarray:
    """Where a table has each column of the first table: by name if both have names, else by position."""
    if first.columns is None or table.columns is None:
        if table.width != first.width:
            raise PLSError(f"{table.name} has {table.width} columns, but {first.name} has {first.width}.")
        return np.arange(table.width)
    unshared = first.columns.symmetric_difference(table.columns)
    if len(unshared):
        raise PLSError(f"{first.name} and {table.name} differ in the columns {listing(unshared)}.")
    return table.columns.get_indexer(first.columns)


def refuse_short_lines(cells: Iterable[object], name: str) -> None:
    """A line may end early, but not before a cell that is used."""
    for cell in cells:
        if isinstance(cell, str) and cell.startswith(SHORT_LINE):
            raise PLSError(f"{name}, line {cell.removeprefix(SHORT_LINE)}, and lacks one that is used. {FILL_ADVICE}")


def refuse_sheet_errors(labels: Iterable[object], name: str) -> None:
    """A failed formula is no class or group, and nor is a cell that a short line lacks."""
    labels = list(labels)
    refuse_short_lines(labels, name)
    errors = [label for label in labels if isinstance(label, str) and SHEET_ERROR.fullmatch(label)]
    if errors:
        raise PLSError(f"{name} holds the spreadsheet error {listing(errors)}. Correct or empty those cells.")


def comparable(text: str) -> str:
    """The form in which labels are compared: no surrounding spaces, and é as one character, not as e and an accent."""
    return unicodedata.normalize("NFC", text.strip())


def one_form_each(labels: np.ndarray) -> np.ndarray:
    """Distinct labels, less those that are another with surrounding spaces or in a different Unicode form.

    The one that stays is a spelling that was given, so that predictions equal the user's own labels.
    """
    if labels.dtype.kind not in "OU":
        return labels
    chosen: dict[str, int] = {}
    for k, label in enumerate(map(str, labels)):
        if comparable(label) not in chosen or comparable(label) == label:
            chosen[comparable(label)] = k
    return labels[sorted(chosen.values())]


def _look(label: str) -> str:
    """Without case, spaces, invisible characters and typographic variants such as full-width letters."""
    folded = unicodedata.normalize("NFKD", label).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and unicodedata.category(letter) != "Cf")


def lookalike_warnings(classes: Iterable[object], name: str) -> list[str]:
    """A message if some classes are probably one class typed in several ways."""
    by_look: dict[str, list[str]] = {}
    for label in classes:
        if isinstance(label, str):
            by_look.setdefault(_look(label), []).append(label)
    alike = [listing(labels) for labels in by_look.values() if len(labels) > 1]
    if not alike:
        return []
    shown = "; ".join(alike[:MOST_SHOWN]) + ("; …" if len(alike) > MOST_SHOWN else "")
    return [
        f"{name} has labels that differ only in case, spaces or lookalike characters ({shown}). "
        "They count as different classes: if they are one, spell them alike."
    ]


def warn_of_lookalikes(classes: Iterable[object], name: str) -> None:
    for message in lookalike_warnings(classes, name):
        warn(message)
