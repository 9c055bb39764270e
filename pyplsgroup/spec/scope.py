"""What the names in a formula refer to."""

import fnmatch
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.readers import is_path, open_table, options_for, read_table
from ..data.readers.datasets import load_dataset
from ..data.readers.gmt import is_gmt, read_gmt
from ..data.readers.options import ReadOptions
from ..data.stores import is_dask
from ..data.table import Table, stack
from ..errors import PLSError, listing, nearest
from .nodes import Input, Term
from .sections import ONLY_TABLE
from .words import error_at, pointing_at

ID = -1  # the position that stands for a table's sample IDs


@dataclass(frozen=True, eq=False)
class Pick:
    table: str
    columns: np.ndarray
    whole: bool = False  # named as a block, rather than by its columns


class Scope:
    """The bound data. Each file is read once, when it is first needed."""

    def __init__(self, data: Any, folder: Path | None = None) -> None:
        if data is None:
            raise PLSError(
                "A formula needs data: a mapping of names to arrays, data frames or paths, or one data frame."
            )
        self.data: dict[str, Any] = dict(data) if isinstance(data, Mapping) else {ONLY_TABLE: data}
        self.folder = folder or Path()
        self.about_features: set[str] = set()  # names of tables that hold groups, not samples
        self._tables: dict[str, Table] = {}

    def read_options(self, name: str) -> ReadOptions:
        return self.data[name].read if isinstance(self.data[name], Input) else ReadOptions()

    def paths(self, name: str) -> list[Path]:
        source = self.data[name]
        given = source.paths if isinstance(source, Input) else [source] if is_path(source) else []
        return [
            self.folder / Path(path).expanduser() if str(path).startswith("~/") else self.folder / path
            for path in given
        ]

    def mapping(self, name: str) -> Mapping[Any, Any] | None:
        """What a name holds, if that is a GMT file or a Python mapping."""
        paths = self.paths(name)
        if len(paths) == 1 and is_gmt(paths[0]):
            return read_gmt(paths[0], self.read_options(name).encoding)
        return self.data[name] if isinstance(self.data[name], Mapping) else None

    def table(self, name: str) -> Table:
        if name not in self._tables:
            source = self.data[name]
            if not isinstance(source, Input):
                self._tables[name] = open_table(source, str(name))
            elif source.dataset:
                self._tables[name] = load_dataset(source.dataset)
            else:
                tables = [read_table(path, source.read) for path in self.paths(name)]
                self._tables[name] = tables[0] if len(tables) == 1 else stack(tables)
        return self._tables[name]

    def check_read_options(self) -> None:
        for name in self.data:
            for option in self.read_options(name).given():
                for path in self.paths(name):
                    if option not in (("encoding",) if is_gmt(path) else options_for(path)):
                        raise error_at(name, f"The read option `{option}` does not apply to {path.name}.")

    def candidates(self, features: bool = False) -> list[str]:
        """The names whose columns a bare name may mean."""

        def has_columns(name: str) -> bool:
            source = self.data[name]
            if isinstance(source, Mapping) or any(map(is_gmt, self.paths(name))):
                return False
            return (
                isinstance(source, Input | pd.DataFrame | list | tuple)
                or is_path(source)
                or is_dask(source)
                or np.ndim(source) > 1
            )

        return [name for name in self.data if (features or name not in self.about_features) and has_columns(name)]

    def _columns(self, name: str) -> pd.Index:
        columns = self.table(name).columns
        return pd.Index([], dtype=str) if columns is None else columns

    def _within(self, term: Term, name: str) -> np.ndarray:
        """The columns of one table that a term names; none if it has no such name."""
        columns = self._columns(name)
        if term.name == "." and term.pattern:
            return np.arange(self.table(name).width)
        if term.pattern:
            matches = re.compile(fnmatch.translate(term.name)).match
            return np.flatnonzero([bool(matches(column)) for column in columns.tolist()])
        if term.name not in columns:
            return np.array([ID] if term.name == self.table(name).id_name and not term.last else [], int)
        first = columns.get_loc(term.name)
        with pointing_at(term.last):
            last = self.table(name).position(term.last) if term.last else first
        if last < first:
            raise error_at(term.last, f"{term.last} comes before {term.name} in {self.table(name).name}.")
        return np.arange(first, last + 1)

    def find(self, term: Term, features: bool = False, skip: tuple[str, ...] = ()) -> Pick:
        """`skip` names the blocks that `.` and wildcards pass over."""
        if term.table is None and term.name in self.data and not (term.pattern or term.last):
            return Pick(term.name, np.arange(self.table(term.name).width), whole=True)
        if term.table is not None and term.table not in self.data:
            raise error_at(term.table, f"No table is named {str(term.table)!r}. {nearest(term.table, self.data)}")
        names = (
            [term.table]
            if term.table
            else [name for name in self.candidates(features) if not (term.pattern and name in skip)]
        )
        found = {name: columns for name in names if len(columns := self._within(term, name))}
        if len(found) == 1 or {int(columns[0]) for columns in found.values()} == {ID}:  # joined IDs agree
            return Pick(*next(iter(found.items())))
        if term.name == "." and term.pattern:
            raise error_at(
                term.name, f"`.` needs exactly one table of samples, and there are {len(found)}: {listing(found)}."
            )
        if found:
            raise error_at(
                term.name,
                f"{str(term.name)!r} is ambiguous: it is in {listing(found)}. Write {next(iter(found))}${term}.",
            )
        choices = [
            *(() if term.table else self.data),
            *(column for name in names for column in self._columns(name)[:5000]),
        ]
        what = (
            "matches no column"
            if term.pattern
            else f"is not a column of {term.table}"
            if term.table
            else "is neither a block nor a column"
        )
        notes = " ".join(note for name in names for note in self.table(name).notes)  # another sheet, say
        raise error_at(term.name, f"{str(term.name)!r} {what}. {nearest(term.name, choices)} {notes}")

    def find_labels(self, name: str) -> Pick:
        """One column, for `by` or `where`."""
        table, qualified, column = name.partition("$")
        with pointing_at(name):
            pick = self.find(Term(column, table) if qualified and table in self.data else Term(name))
        if len(pick.columns) != 1:
            raise error_at(name, f"{str(name)!r} must be one column, but it has {len(pick.columns)}.")
        return pick

    def labels(self, pick: Pick) -> np.ndarray:
        table = self.table(pick.table)
        return np.asarray(table.ids if pick.columns[0] == ID else table.labels(int(pick.columns[0])))
