"""Bringing the rows of several tables together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import PLSError, counted, listing
from .table import Table, as_text, check_distinct


@dataclass(frozen=True)
class Alignment:
    """Which rows of each table make up the samples."""

    rows: list[np.ndarray | None]  # per table, its rows in the order of the first; None for all, as they are
    notes: list[str]


def _check_position(lead: Table, table: Table) -> None:
    """Refuse a join by position that is, or may be, wrong."""
    if len(table) != len(lead):
        raise PLSError(
            f"{lead.name} has {counted(len(lead), 'row')} but {table.name} has {len(table):,}. Blocks without sample "
            "IDs need the same samples in the same order; see also the read options `header`, `samples_in` and `id`."
        )
    _refuse_unused_ids(named=lead, other=table)
    _refuse_unused_ids(named=table, other=lead)


def _refuse_unused_ids(named: Table, other: Table) -> None:
    """Refuse a table that has another's sample IDs in one of its ordinary columns."""
    if named.ids is None or other.columns is None or other.width < 2:
        return
    text_columns = list(other.text)[:20]
    same_header = np.flatnonzero(other.columns == named.id_name).tolist()
    for column in {0, *text_columns, *same_header}:
        labels = as_text(np.asarray(other.labels(column)))
        if labels.isin(named.ids).mean() > 0.5 and labels.nunique() > len(labels) / 2:
            check_distinct(labels, "sample IDs", other.name)
            raise PLSError(
                f"The column {other.columns[column]!r} of {other.name} holds the sample IDs of {named.name}. "
                "Name it with the read option `id`, so that the rows are joined by ID."
            )


@dataclass(frozen=True)
class _Join:
    """One table's rows in the order of another's."""

    rows: np.ndarray  # -1 for a sample that the table lacks
    notes: list[str]


def _join_by_id(anchor: Table, table: Table, keep: np.ndarray, drop: bool) -> _Join:
    """Find the anchor's samples in a table. Lacking one that `keep` marks is an error, unless `drop` is set."""
    assert anchor.ids is not None and table.ids is not None
    check_distinct(anchor.ids, "sample IDs", anchor.name)
    check_distinct(table.ids, "sample IDs", table.name)
    rows = table.ids.get_indexer(anchor.ids)
    found = rows >= 0
    absent = keep & ~found
    notes = []
    if absent.any():
        lack = f"{table.name} lacks {counted(absent.sum(), 'sample')} of {anchor.name}: {listing(anchor.ids[absent])}."
        if not found.any():
            raise PLSError(
                f"{lack} Its own IDs are {listing(table.ids, 3)}; see the read options `id` and `samples_in`."
            )
        if not drop:
            raise PLSError(f"{lack} Use missing=drop to leave them out.")
        notes.append(f"{lack} They were dropped.")
    extra = len(table) - int(found.sum())
    if extra:
        notes.append(f"{table.name}: ignored {counted(extra, 'row')} with no sample in {anchor.name}.")
    return _Join(rows, notes)


def align(tables: Sequence[Table], keep: np.ndarray | None = None, drop: bool = False) -> Alignment:
    """Join tables to the first: by ID where both have IDs, else by position.

    `keep` limits the rows of the first table. With `drop`, samples that another table lacks are left out.
    """
    lead = tables[0]
    keep = np.ones(len(lead), bool) if keep is None else keep.copy()
    places: list[np.ndarray | None] = [None]
    notes = []
    anchor = lead  # the first table with IDs, whose rows lie in the order of the lead's
    for table in tables[1:]:
        if anchor.ids is None or table.ids is None:
            _check_position(lead, table)
            places.append(None)
            if anchor.ids is not None:
                notes.append(f"{table.name} has no sample IDs, so its rows were matched by position.")
            elif table.ids is not None:
                notes.append(f"{lead.name} has no sample IDs, so its rows were matched by position.")
                anchor = table
        elif anchor.ids.equals(table.ids):
            places.append(None)
        else:
            joined = _join_by_id(anchor, table, keep, drop)
            places.append(joined.rows)
            notes += joined.notes
            keep &= joined.rows >= 0
    if keep.all():
        return Alignment(places, notes)
    rows = np.flatnonzero(keep)
    return Alignment([rows if place is None else place[rows] for place in places], notes)
