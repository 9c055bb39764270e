"""Bringing the rows of several tables together: by the IDs that they share, or else by position if nothing objects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from ...errors import LeftOut, PLSError, counted, listing
from ..frames import in_one_order
from ..table import Table, as_text, check_distinct
from .ids import column_key, holds_counts, is_distinct, joint_key, possible_ids, with_key, with_own_keys
from .keys import BEYOND_CHANCE, Key, Link

MOST_SHARED = 20  # tables with more headers in common are blocks with the same features

WAYS_OUT = (
    "To join by IDs, spell them alike in both, and name them with the read option `id` or make them each frame's "
    "named index. If the rows are in one order, set `id: false`, or pass arrays."
)


@dataclass(frozen=True)
class Alignment:
    """Which rows of each table make up the samples."""

    tables: list[Table]  # with their IDs found
    rows: list[np.ndarray | None]  # per table, its rows in the order of the first; None for all, as they are
    notes: list[str]
    identity: str  # what the ID was, in words; empty if there was none


def _links(mine: Sequence[Key], theirs: Sequence[Key]) -> list[Link]:
    """The pairs of keys that name the same samples, the best first."""
    return sorted(filter(Link.holds, (Link(a, b) for a in mine for b in theirs)), key=Link.weakness)


def _shared_headers(first: Table, second: Table) -> list[str]:
    """But for the numbers that pandas gives to any frame's columns."""
    if first.columns is None or second.columns is None:
        return []
    return [header for header in first.columns.intersection(second.columns).tolist() if not header.isdecimal()]


def _candidates(first: Table, second: Table) -> tuple[list[Key], list[Key]]:
    """Each table's keys, and its columns that could be IDs."""
    shared = _shared_headers(first, second)
    fractions = shared if len(shared) <= MOST_SHARED else []
    theirs = [*second.keys, *possible_ids(second, first.keys, fractions)]
    if not theirs:
        return list(first.keys), theirs
    return [*first.keys, *possible_ids(first, theirs, fractions)], theirs


def _with_levels_of(table: Table, other: Table) -> Table:
    """With a key from the columns that have the names of the levels of the other table's index."""
    for levels in {key.levels for key in other.keys if key.levels}:
        if table.columns is not None and set(levels) <= set(table.columns):
            table = with_key(table, joint_key(column_key(table, table.position(name)) for name in levels))
    return table


def _are_linked(first: Table, second: Table) -> bool:
    """By more than a count of the rows."""
    return any(
        link.common and not link.has_row_numbers and not (link.first.counts_up and link.second.counts_up)
        for link in _links(first.keys, second.keys)
    )


def _is_an_id(link: Link) -> bool:
    """For numbers that two tables share, which may instead be a measurement that both record."""
    return any(key.is_serial or (key.is_code and not link.in_step) for key in (link.first, link.second))


def _with_shared_keys(first: Table, second: Table) -> tuple[Table, Table]:
    """The two tables, with any column of distinct values that they share as a key of each."""
    if first.by_position or second.by_position or _are_linked(first, second):
        return first, second
    first, second = _with_levels_of(first, second), _with_levels_of(second, first)
    if _are_linked(first, second):
        return first, second
    links = [
        link for link in _links(*_candidates(first, second)) if is_distinct(link.first) and is_distinct(link.second)
    ]
    ids = [link for link in links if link.first.numbers is None or link.first.is_marked or link.second.is_marked]
    counters = [link for link in links if link.is_position]
    is_excerpt = len(_shared_headers(first, second)) == min(first.width, second.width)  # as Y may be part of X
    numeric = [link for link in links if link not in ids + counters]
    numeric = [link for link in numeric if not link.in_step or (link.first.is_whole and not is_excerpt)]
    serial = [link for link in numeric if link.first.is_serial or link.second.is_serial]
    numeric = serial or list(filter(_is_an_id, numeric)) or numeric
    if len(numeric) == 1 and not any(link.common and not link.has_row_numbers for link in ids):
        if _is_an_id(link := numeric[0]):
            ids.append(link)
        elif link.overlap == 1:
            first, second = _ordered_by(first, link.first), _ordered_by(second, link.second)
    for link in ids + counters:
        first, second = with_key(first, link.first), with_key(second, link.second)
    return first, second


def _ordered_by(table: Table, key: Key) -> Table:
    """A column that joins the rows, though it may be data. With fractions it is, and whole numbers leave that open."""
    open_to_doubt = {str(key.name)} if key.is_whole else set()
    return replace(table, keys=(*table.keys, key), shared_numbers=table.shared_numbers | open_to_doubt)


def identify(tables: Sequence[Table]) -> list[Table]:
    """The tables with their keys: those that each shows by itself, and those that two of them share."""
    found = [with_own_keys(table) for table in in_one_order(tables)]
    for j, k in combinations(range(len(found)), 2):
        if tables[j] is not tables[k]:
            found[j], found[k] = _with_shared_keys(found[j], found[k])
    return found


def _could_name(ids: Key, column: Key, table: Table) -> bool:
    """Whether a column of `table` could hold the samples of another's IDs, spelt in some other way."""
    digits = Key(None, ids.labels.str.replace(r"\D", "", regex=True).str.lstrip("0"))
    if Link(ids, column).overlap > 0.5:
        check_distinct(column.labels[column.labels != ""], "sample IDs", table.name)
        return True
    if len(table) < BEYOND_CHANCE / 2 or column.labels.nunique() < 0.9 * len(table):
        return False
    if column.numbers is None:
        return not Key(None, column.labels[column.labels != ""]).is_whole or Link(digits, column).overlap > 0.5
    looks_the_part = column.is_serial or column.is_code
    return Link(digits, column).overlap > 0.9 or (looks_the_part and not holds_counts(table))


def _unmatched_ids(first: Table, second: Table, counter: Link | None) -> Iterator[Link]:
    """IDs in one table with IDs, or what could be IDs, in the other."""
    used = () if counter is None else (counter.first, counter.second)
    mine, theirs = (
        [key for key in each.keys if not key.is_row_numbers and key not in used] for each in (first, second)
    )
    yield from (Link(a, b) for a in mine for b in theirs)
    yield from (
        Link(ids, key) for ids in mine[:1] for key in possible_ids(second, mine) if _could_name(ids, key, second)
    )
    yield from (
        Link(key, ids) for ids in theirs[:1] for key in possible_ids(first, theirs) if _could_name(ids, key, first)
    )


def _reordered_columns(first: Table, second: Table) -> Iterator[Link]:
    """Columns with the same values in different orders: under one header, or as the only pair that could be IDs."""
    shared = _shared_headers(first, second)
    labelled = [header for header in shared if first.position(header) in first.text]
    all_reordered = len(shared) <= MOST_SHARED and all(
        _cells(first, header).sort_values().equals(_cells(second, header).sort_values()) for header in shared
    )
    for header in shared if len(shared) <= MOST_SHARED else labelled[:MOST_SHARED]:
        mine, theirs = (_cells(table, header) for table in (first, second))
        moved = (mine != theirs) & mine.isin(theirs) & theirs.isin(mine) & mine.notna() & theirs.notna()
        if moved.sum() < 2:
            continue
        link = Link(*(column_key(table, table.position(header)) for table in (first, second)))
        surplus = mine.value_counts().sub(theirs.value_counts(), fill_value=0).abs().sum() / (2 * len(mine))
        is_varied = mine.nunique() > 3 and not link.first.is_count
        is_telling = len(shared) == 1 or is_varied or (all_reordered and not link.first.is_count)
        allowed = 0.1 if mine.nunique() > len(mine) / 4 else 0  # few values can have the same tallies by chance
        if header in labelled or link.first.is_marked or (is_telling and surplus <= allowed):
            yield link
    keys, others = _candidates(first, second)
    alike = [link for a in keys for b in others if (link := Link(a, b)).overlap > 0.5]
    if len(alike) == 1 and not (link := alike[0]).in_step:
        pair = (link.first, link.second)
        if all(key.is_marked if link.has_row_numbers else key.is_serial or key.is_code for key in pair):
            yield link


def _cells(table: Table, header: str) -> pd.Index:
    column = table.position(header)
    cells = np.asarray(table.labels(column))
    return as_text(cells).where(pd.notna(cells)) if column in table.text else pd.Index(pd.to_numeric(cells))


def _reordered_indexes(first: Table, second: Table) -> Iterator[Link]:
    """An unnamed index that disagrees with the other table's, or with whole numbers that are its keys."""
    for table, other in ((first, second), (second, first)):
        if (mine := table.row_numbers) is None:
            continue
        rivals = [pd.Index(key.numbers, name=key.name) for key in other.keys if key.is_row_numbers or key.is_whole]
        rivals = [each for each in rivals if not each.name or mine.isin(each).all()]
        for theirs in rivals if other.row_numbers is None else [other.row_numbers]:
            is_renumbered = (
                mine.is_monotonic_increasing and theirs.is_monotonic_increasing and min(mine[0], theirs[0]) < 2
            )
            restarts = not ((mine.is_unique and theirs.is_unique) or mine.sort_values().equals(theirs.sort_values()))
            if not (mine.equals(theirs) or is_renumbered or restarts):  # a filter or a concat explains these
                keys = Key(None, as_text(mine)), Key(theirs.name, as_text(theirs))
                yield Link(*keys) if table is first else Link(*reversed(keys))


def _both_sides(first: Table, second: Table, link: Link) -> str:
    """From the first row in which they differ."""
    shorter = min(len(first), len(second))
    start = int(np.argmax(link.first.labels[:shorter] != link.second.labels[:shorter]))
    sides = [
        f"{table.name} has {listing(key.labels[start : start + 3])} in {key.described()}"
        for table, key in ((first, link.first), (second, link.second))
    ]
    return f"from row {start + 1}, {sides[0]}, and {sides[1]}"


def _check_position(first: Table, second: Table, counter: Link | None) -> None:
    """Refuse a join by position that is, or may be, wrong. `counter` is any count of the rows that both have."""
    if first is second:
        return
    if not (first.by_position or second.by_position or len(first) == len(second) == 1):
        signs = [_unmatched_ids(first, second, counter)]
        if len(first) == len(second):
            signs += [_reordered_columns(first, second), _reordered_indexes(first, second)]
        for link in (link for links in signs for link in links):
            raise PLSError(
                f"{first.name} and {second.name} share no sample IDs, and their rows may be in different orders: "
                f"{_both_sides(first, second, link)}. {WAYS_OUT}"
            )
        if (fault := first.unordered or second.unordered) and first.unordered is not second.unordered:
            raise fault
    if len(first) != len(second):
        raise PLSError(
            f"{first.name} has {counted(len(first), 'row')} but {second.name} has {len(second):,}. Blocks without "
            "sample IDs need the same samples in the same order; see also the read options `header`, `samples_in` and "
            "`id`."
        )


def _check_rivals(first: Table, second: Table, used: Link) -> None:
    """Refuse two pairs of IDs that would join the tables differently."""
    for link in _links(first.keys, second.keys):
        differ = (link.rows != used.rows) & (link.rows >= 0) & (used.rows >= 0)
        if differ.any() and not (link.has_row_numbers or link.is_position) and link.second.labels.is_unique:
            row = int(differ.argmax())
            raise PLSError(
                f"Row {row + 1} of {first.name} is row {used.rows[row] + 1} of {second.name} by "
                f"{used.second.described()} ({used.first.labels[row]!r}), but row {link.rows[row] + 1} by "
                f"{link.second.described()} ({link.first.labels[row]!r}). Name the right one with the read option "
                "`id`, or leave the other out."
            )


class _Joining:
    """Tables being joined to the first, one at a time."""

    def __init__(self, tables: list[Table], keep: np.ndarray | None, drop: bool) -> None:
        self.tables, self.drop = tables, drop
        self.keep = np.ones(len(tables[0]), bool) if keep is None else keep.copy()
        self.places: dict[int, np.ndarray | None] = {0: None}  # -1 for a sample that a table lacks
        self.joined_by: dict[int, str] = {}
        self.notes: list[str] = []
        self._best: dict[int, tuple[int, Link]] = {}  # for a table that waits, its best link to one that is joined

    def leave_out_unnamed(self) -> None:
        """If a sheet's samples are all found, those that no sheet names are left out, of a cohort or among columns."""
        lead, *others = self.tables
        sheets = [table for table in others if not table.origin.turned] or others
        links = [link for sheet in sheets for link in _links(lead.keys, sheet.keys)[:1]]
        if not any(link.common == len(link.second.labels) for link in links):
            return
        named = np.any([link.rows >= 0 for link in links], axis=0)
        if not named.all():
            self.keep &= named
            self.notes.append(
                f"{lead.name}: left out {counted((~named).sum(), 'column' if lead.origin.turned else 'sample')} "
                "that the sample sheet does not name: "
                f"{listing(lead.keys[0].labels[~named], 30)}."
            )

    def add_next(self) -> None:
        """A table that is linked to one already joined or, if there is none, the next one by position."""
        waiting = [k for k in range(len(self.tables)) if k not in self.places]
        newest = next(reversed(self.places))
        for k in waiting:
            for link in _links(self.tables[newest].keys, self.tables[k].keys)[:1]:
                if k not in self._best or link.weakness() < self._best[k][1].weakness():
                    self._best[k] = newest, link
        if not self._best:
            self._by_position(waiting[0])
            return
        k = min(self._best, key=lambda k: (self._best[k][1].weakness(), k))
        j, link = self._best.pop(k)
        anchor, table = self.tables[j], self.tables[k]
        if link.is_position:
            _check_position(anchor, table, link)
        self.joined_by.setdefault(j, link.first.described())
        self.joined_by[k] = link.second.described()
        self.places[k] = self.places[j] if link.in_step else self._rows(anchor, table, link, self.places[j])
        _check_rivals(anchor, table, link)

    def _by_position(self, k: int) -> None:
        lead, table = self.tables[0], self.tables[k]
        in_order = [self.tables[j] for j, rows in self.places.items() if rows is None]
        for each in in_order:
            _check_position(each, table, None)
        has_ids = any(each.ids is not None for each in in_order)
        if has_ids != (table.ids is not None):
            unnamed = table if has_ids else lead
            self.notes.append(f"{unnamed.name} has no sample IDs, so its rows were matched by position.")
        self.places[k] = None

    def _rows(self, anchor: Table, table: Table, link: Link, anchor_rows: np.ndarray | None) -> np.ndarray:
        """Find the anchor's samples in a table. Lacking one that is kept is an error, unless `drop` is set."""
        check_distinct(link.first.labels, "sample IDs", anchor.name)
        check_distinct(link.second.labels, "sample IDs", table.name)
        ids, rows = link.first.labels, link.rows
        if anchor_rows is not None:
            ids, rows = ids[anchor_rows], np.where(anchor_rows < 0, -1, rows[anchor_rows])
        found = rows >= 0
        absent, extra = self.keep & ~found, link.second.labels.delete(rows[found])
        if absent.any():
            lack = f"{table.name} lacks {counted(absent.sum(), 'sample')} of {anchor.name}: {listing(ids[absent])}."
            if not found.any():
                raise PLSError(f"{lack} Its own IDs are {listing(extra, 3)}; see also `samples_in`. {WAYS_OUT}")
            if not self.drop:
                instead = f" It has {listing(extra, 3)}, which {anchor.name} lacks." if len(extra) else ""
                raise PLSError(f"{lack}{instead} Correct the IDs, or use missing=drop to leave those samples out.")
            self.notes.append(
                LeftOut.of(f"{lack} They were dropped.", int(absent.sum()), f"that were not in {table.name}")
            )
        if len(extra):
            what = counted(len(extra), "column" if table.origin.turned else "row")
            names = f": {listing(extra, 30)}" if table.origin.turned else ""
            self.notes.append(f"{table.name}: ignored {what} with no sample in {anchor.name}{names}.")
        self.keep &= found
        return rows

    def identity(self) -> str:
        holders: dict[str, list[str]] = {}
        unused = []
        for k, table in enumerate(self.tables):
            if table.ids is not None and table.keys:
                holders.setdefault(self.joined_by.get(k, table.keys[0].described()), []).append(table.name)
            unused += [name for name in sorted(table.id_columns) if repr(name) not in holders and name]
        text = "; ".join(f"{key} of {' and '.join(dict.fromkeys(names))}" for key, names in holders.items())
        return f"{text}; also IDs, and not data: {listing(dict.fromkeys(unused))}" if unused else text


def join_rows(tables: Sequence[Table], keep: np.ndarray | None = None, drop: bool = False) -> Alignment:
    """Join identified tables to the first: by ID where they share one, else by position.

    `keep` limits the rows of the first table. With `drop`, samples that another table lacks are left out.
    """
    joining = _Joining(list(tables), keep, drop)
    if tables[0].origin.turned or tables[0].alleles:
        joining.leave_out_unnamed()
    for _ in tables[1:]:
        joining.add_next()
    places = [joining.places[k] for k in range(len(tables))]
    if not joining.keep.all():
        rows = np.flatnonzero(joining.keep)
        places = [rows if place is None else place[rows] for place in places]
    return Alignment(joining.tables, places, joining.notes, joining.identity())


def align(tables: Sequence[Table], drop: bool = False) -> Alignment:
    """Identify the tables and join them. Take the rows from the result's tables.

    As in scikit-learn, a frame's unnamed integer index has no say here.
    """
    return join_rows([each if each.paths else replace(each, row_numbers=None) for each in identify(tables)], drop=drop)
