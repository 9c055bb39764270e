"""What the names in a formula refer to."""

import fnmatch
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.join.align import align, identify
from ..data.join.subjects import SUBJECT_HEADER, is_subject_header
from ..data.spectral import places_of
from ..data.table import Data
from ..errors import PLSError, listing, nearest
from ..io.omics.single_cell import H5AD, is_anndata
from .inputs import ONLY_TABLE, Named, NamedData
from .nodes import Term
from .words import error_at, pointing_at

ID = -1  # the position that stands for a table's sample IDs
MAX_SUGGESTED = 5000  # columns of each table that are searched for a near miss


@dataclass(frozen=True, eq=False)
class Pick:
    """Some columns of one table, by position."""

    table: str
    columns: np.ndarray
    whole: bool = False  # named as a block, rather than by its columns
    is_factor: bool = False  # whether its one column stands for an indicator of each level


class Scope(NamedData):
    """Finds the columns that a term means among the named data."""

    def __init__(self, data: Mapping[str, Named] | Data | None, folder: Path | None = None) -> None:
        super().__init__(data, folder)
        self.about_features: set[str] = set()  # names of tables that hold groups, not samples

    def candidates(self, features: bool = False) -> list[str]:
        """The names whose columns a bare name may mean. With `features`, the tables of groups are among them."""
        names = list(self.data)
        if not features:
            names = [name for name in names if name not in self.about_features]
        return [name for name in names if self.has_columns(name)]

    def find(self, term: Term, features: bool = False, skip: tuple[str, ...] = ()) -> Pick:
        """The columns that a term means. `skip` names the blocks that `.` and wildcards pass over."""
        is_bare_name = term.table is None and not term.pattern and not term.last
        if is_bare_name and term.name in self.data:
            return Pick(term.name, np.arange(self.table(term.name).width), whole=True)
        searched = self._tables_to_search(term, features, skip)
        picks = []
        for name in searched:
            columns = self._within(term, name)
            if len(columns):
                picks.append(Pick(name, columns))
        picks = [pick for pick in picks if not self._is_about_samples(pick)] or picks  # a sample sheet comes first
        if len(picks) == 1:
            return picks[0]
        if picks and not term.pattern and self._are_ids(picks):  # joined tables have the same IDs
            return picks[0]
        found = [pick.table for pick in picks]
        if term.is_dot:
            raise error_at(
                term.name, f"`.` needs exactly one table of samples, and there are {len(found)}: {listing(found)}."
            )
        if found:
            raise error_at(
                term.name, f"{str(term.name)!r} is ambiguous: it is in {listing(found)}. Write {found[0]}${term}."
            )
        matrices = searched if searched == [ONLY_TABLE] else list(filter(self._is_anndata, searched))
        if is_bare_name and term.name == "X" and len(matrices) == 1:
            return self.find(Term(matrices[0]))
        raise self._not_found(term, searched)

    def _is_anndata(self, name: str) -> bool:
        return is_anndata(self.data[name]) or self.table(name).format == H5AD.format

    def _is_about_samples(self, pick: Pick) -> bool:
        """Whether it is among what an omics file says about its samples."""
        described = self.table(pick.table).sample_columns
        return bool(described) and bool(self._columns(pick.table)[pick.columns].isin(described).all())

    def _are_ids(self, picks: list[Pick]) -> bool:
        tables = identify([self.table(pick.table) for pick in picks])
        return not any(
            np.isin(pick.columns, table.data_columns()).any() for pick, table in zip(picks, tables, strict=True)
        )

    def identify(self, names: Sequence[str]) -> None:
        """Find the IDs of the tables that are to be joined. No column moves."""
        self.follow_layers(names)
        self._tables |= zip(names, identify([self.table(name) for name in names]), strict=True)

    def find_labels(self, name: str) -> Pick:
        """One column, for `by` or `where`. It may be written `table$column`."""
        table, dollar, column = name.partition("$")
        term = Term(column, table) if dollar and table in self.data else Term(name)
        with pointing_at(name):
            pick = self.find(term)
        if len(pick.columns) != 1:
            raise error_at(name, f"{str(name)!r} must be one column, but it has {len(pick.columns)}.")
        return pick

    def subject_columns(self) -> dict[str, Pick]:
        """By `table$column`, those whose headers name subjects. A lone column may go by its table's name."""
        found = {}
        for name in self.data:
            if is_subject_header(name) and name not in self.about_features and self.table(name).width == 1:
                found[str(name)] = Pick(name, np.arange(1))
        for name in self.candidates():
            table, columns = self.table(name), self._columns(name)
            if is_subject_header(table.id_name):
                found[f"{name}${table.id_name}"] = Pick(name, np.array([ID]))
            for j in np.flatnonzero(columns.str.fullmatch(SUBJECT_HEADER.pattern, case=False)):
                found[f"{name}${columns[j]}"] = Pick(name, np.array([j]))
        return found

    def labels_for(self, pick: Pick, rows: Mapping[str, np.ndarray | None]) -> np.ndarray | None:
        """For the samples that have these rows in some tables. None if the pick's table cannot be joined to them."""
        labels, lead = self.labels(pick), next(iter(rows))
        if pick.table not in rows:
            try:
                mine, theirs = align([self.table(lead), self.table(pick.table)], drop=True).rows
            except PLSError:
                return None
            of_lead = np.full(len(self.table(lead)), None)
            of_lead[slice(None) if mine is None else mine] = labels if theirs is None else labels[theirs]
            labels = of_lead
        own = rows.get(pick.table, rows[lead])
        return labels if own is None else labels[own]

    def labels(self, pick: Pick) -> np.ndarray:
        """The cells of the pick's first column, as they were typed."""
        table = self.table(pick.table)
        if pick.columns[0] == ID:
            return np.asarray(table.ids)
        return np.asarray(table.labels(int(pick.columns[0])))

    def _tables_to_search(self, term: Term, features: bool, skip: tuple[str, ...]) -> list[str]:
        if term.table is not None:
            if term.table not in self.data:
                raise error_at(term.table, f"No table is named {str(term.table)!r}. {nearest(term.table, self.data)}")
            return [term.table]
        names = self.candidates(features)
        if term.pattern:
            return [name for name in names if name not in skip]
        return names

    def _columns(self, name: str) -> pd.Index:
        columns = self.table(name).columns
        return pd.Index([], dtype=str) if columns is None else columns

    def _within(self, term: Term, name: str) -> np.ndarray:
        """The columns of one table that a term names; none if it has no such name."""
        table = self.table(name)
        columns = self._columns(name)
        if term.is_dot:
            return np.arange(table.width)
        if term.pattern:
            pattern = re.compile(fnmatch.translate(term.name))
            return np.flatnonzero([pattern.match(column) is not None for column in columns.tolist()])
        if term.name in table.members and not term.last:
            return np.flatnonzero(columns.isin(table.members[term.name]))
        first, last = (places_of([end], columns)[0] for end in (term.name, term.last or term.name))
        if first < 0:
            if term.name == table.id_name and not term.last:
                return np.array([ID])
            return np.array([], int)
        if not term.last:
            return np.array([first])
        if last < 0:
            raise error_at(term.last, f"{table.name} has no column {str(term.last)!r}. {nearest(term.last, columns)}")
        if term.name in table.sample_columns and not term.minus:
            raise error_at(term.name, f"{term.name} describes the samples, so it starts no range. Name each column.")
        if last < first:
            raise error_at(term.last, f"{term.last} comes before {term.name} in {table.name}.")
        return np.arange(first, last + 1)

    def _not_found(self, term: Term, searched: list[str]) -> PLSError:
        if term.pattern:
            fault = "matches no column"
        elif term.table:
            fault = f"is not a column of {term.table}"
        else:
            fault = "is neither a block nor a column"
        choices = [] if term.table else list(self.data)
        notes: list[str] = []  # that a workbook has another sheet, say
        for name in searched:
            choices.extend(self._columns(name)[:MAX_SUGGESTED])
            notes.extend(self.table(name).notes)
            if (features := self.table(name).features) is not None:
                choices.extend(features.columns)
                if term.name in features:
                    notes.append(f"{term} describes the features of {name}, so it can only follow `|`.")
        return error_at(term.name, f"{str(term.name)!r} {fault}. {nearest(term.name, choices)} {' '.join(notes)}")
