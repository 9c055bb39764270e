"""Bringing the rows of several tables together."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ...errors import PLSError, counted, listing, warn
from ..lazy import in_one_order
from ..table import Table, as_text, check_distinct
from .doubts import doubt_of_link, doubt_of_position
from .ids import with_own_keys
from .links import Link, links_between
from .shared_ids import with_shared_keys


@dataclass(frozen=True)
class Alignment:
    """Which rows of each table make up the samples."""

    tables: list[Table]  # with their IDs found
    rows: list[np.ndarray | None]  # per table, its rows in the order of the first; None for all, as they are
    notes: list[str]
    doubts: list[str]  # these are among the notes
    identity: str  # what the ID was, in words; empty if there was none


def identify(tables: Sequence[Table]) -> list[Table]:
    """The tables with their keys: those that each shows by itself, and those that two of them share."""
    found = [with_own_keys(table) for table in in_one_order(tables)]
    for j, k in combinations(range(len(found)), 2):
        if tables[j] is not tables[k]:
            found[j], found[k] = with_shared_keys(found[j], found[k])
    return found


def _check_position(lead: Table, table: Table) -> None:
    """Refuse a join by position that is, or may be, wrong."""
    if len(table) != len(lead):
        raise PLSError(
            f"{lead.name} has {counted(len(lead), 'row')} but {table.name} has {len(table):,}. Blocks without sample "
            "IDs need the same samples in the same order; see also the read options `header`, `samples_in` and `id`."
        )
    if not (lead.by_position or table.by_position):
        _refuse_unused_ids(named=lead, other=table)
        _refuse_unused_ids(named=table, other=lead)


def _refuse_unused_ids(named: Table, other: Table) -> None:
    """Refuse a table that has another's sample IDs in a column that could not be taken as its own."""
    if named.ids is None or other.columns is None or other.width < 2:
        return
    searched = {*list(other.text)[:20], *np.flatnonzero(other.columns == named.id_name).tolist()}
    if named.keys[0].declared:
        searched.add(0)
    for column in sorted(searched):
        labels = as_text(np.asarray(other.labels(column)))
        if labels.equals(named.ids):
            continue
        if labels.isin(named.ids).mean() > 0.5 and labels.nunique() > len(labels) / 2:
            check_distinct(labels.dropna(), "sample IDs", other.name)
            raise PLSError(
                f"The column {other.columns[column]!r} of {other.name} holds the sample IDs of {named.name}. Name it "
                "with the read option `id`, so that the rows are joined by ID, or set `id: false` to keep their order."
            )


def _best_link(anchor: Table, table: Table) -> Link | None:
    """IDs that were declared, or that have one header, are a link even with no sample in common: that is an error."""
    links = links_between(anchor, table)
    if links:
        return links[0]
    for link in (Link(mine, theirs) for mine in anchor.keys for theirs in table.keys):
        if link.is_declared or link.first.has_header_of(link.second):
            return link
    return None


class _Joining:
    """Tables being joined to the first, one at a time."""

    def __init__(self, tables: list[Table], keep: np.ndarray | None, drop: bool) -> None:
        self.tables, self.drop = tables, drop
        self.keep = np.ones(len(tables[0]), bool) if keep is None else keep.copy()
        self.places: dict[int, np.ndarray | None] = {0: None}  # -1 for a sample that a table lacks
        self.joined_by: dict[int, str] = {}
        self.notes: list[str] = []
        self.doubts: list[str | None] = []

    def add_next(self) -> None:
        """A table that is linked to one already joined or, if there is none, the next one by position."""
        waiting = [k for k in range(len(self.tables)) if k not in self.places]
        pairs = [(j, k) for k in waiting for j in self.places]
        links = {(j, k): link for j, k in pairs if (link := _best_link(self.tables[j], self.tables[k]))}
        if not links:
            self._by_position(waiting[0])
            return
        j, k = min(links, key=lambda pair: (links[pair].common == 0, links[pair].weakness))
        self._by_link(j, k, links[j, k])

    def _by_position(self, k: int) -> None:
        lead, table = self.tables[0], self.tables[k]
        _check_position(lead, table)
        in_order = [self.tables[j] for j, rows in self.places.items() if rows is None]
        self.doubts.append(next(filter(None, (doubt_of_position(each, table) for each in in_order)), None))
        has_ids = any(each.ids is not None for each in in_order)
        if has_ids != (table.ids is not None) and not self.doubts[-1]:
            self.notes.append(
                f"{(table if has_ids else lead).name} has no sample IDs, so its rows were matched by position."
            )
        self.places[k] = None

    def _by_link(self, j: int, k: int, link: Link) -> None:
        anchor, table = self.tables[j], self.tables[k]
        self.joined_by.setdefault(j, link.first.described())
        self.joined_by[k] = link.second.described()
        self.places[k] = self.places[j] if link.in_step else self._rows(anchor, table, link, self.places[j])
        self.doubts.append(doubt_of_link(anchor, table, link))

    def _rows(self, anchor: Table, table: Table, link: Link, anchor_rows: np.ndarray | None) -> np.ndarray:
        """Find the anchor's samples in a table. Lacking one that is kept is an error, unless `drop` is set."""
        check_distinct(link.first.labels, "sample IDs", anchor.name)
        check_distinct(link.second.labels, "sample IDs", table.name)
        ids, rows = link.first.labels, link.second.labels.get_indexer(link.first.labels)
        if (rows < 0).any() and link.common > (rows >= 0).sum():
            rows = link.second.comparable.get_indexer(link.first.comparable)
        if anchor_rows is not None:
            ids, rows = ids[anchor_rows], np.where(anchor_rows < 0, -1, rows[anchor_rows])
        found = rows >= 0
        absent = self.keep & ~found
        if absent.any():
            lack = f"{table.name} lacks {counted(absent.sum(), 'sample')} of {anchor.name}: {listing(ids[absent])}."
            if not found.any():
                raise PLSError(
                    f"{lack} Its own IDs are {listing(link.second.labels, 3)}; see the read options `id` and "
                    "`samples_in`. With `id: false`, rows are joined by position."
                )
            if not self.drop:
                raise PLSError(f"{lack} Use missing=drop to leave them out.")
            self.notes.append(f"{lack} They were dropped.")
        extra = len(table) - int(found.sum())
        if extra:
            self.notes.append(f"{table.name}: ignored {counted(extra, 'row')} with no sample in {anchor.name}.")
        self.keep &= found
        return rows

    def identity(self) -> str:
        holders: dict[str, list[str]] = {}
        unused = []
        for k, table in enumerate(self.tables):
            if table.keys:
                holders.setdefault(self.joined_by.get(k, table.keys[0].described()), []).append(table.name)
            unused += [name for name in sorted(table.id_columns) if repr(name) not in holders and name]
        text = "; ".join(f"{key} of {' and '.join(dict.fromkeys(names))}" for key, names in holders.items())
        return f"{text}; also IDs, and not data: {listing(dict.fromkeys(unused))}" if unused else text

    def result(self) -> Alignment:
        places = [self.places[k] for k in range(len(self.tables))]
        if not self.keep.all():
            rows = np.flatnonzero(self.keep)
            places = [rows if place is None else place[rows] for place in places]
        doubts = list(filter(None, self.doubts))
        return Alignment(self.tables, places, self.notes + doubts, doubts, self.identity())


def join_rows(tables: Sequence[Table], keep: np.ndarray | None = None, drop: bool = False) -> Alignment:
    """Join identified tables to the first: by ID where they share one, else by position.

    `keep` limits the rows of the first table. With `drop`, samples that another table lacks are left out.
    """
    joining = _Joining(list(tables), keep, drop)
    for _ in tables[1:]:
        joining.add_next()
    return joining.result()


def align(tables: Sequence[Table], drop: bool = False) -> Alignment:
    """Identify the tables and join them, with a warning for each doubt. Take the rows from the result's tables."""
    joined = join_rows(identify(tables), drop=drop)
    for doubt in joined.doubts:
        warn(doubt)
    return joined
