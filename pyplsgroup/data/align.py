"""Bringing the rows of several tables together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import PLSError, counted, listing
from .table import Table, as_text, check_distinct


@dataclass(frozen=True)
class Alignment:
    rows: list[np.ndarray | None]  # per table, its rows in the order of the first; None for all, as they are
    notes: list[str]


def _check_position(lead: Table, table: Table) -> None:
    """Refuse a join by position that is, or may be, wrong."""
    if len(table) != len(lead):
        raise PLSError(
            f"{lead.name} has {counted(len(lead), 'row')} but {table.name} has {len(table):,}. Blocks without sample "
            "IDs need the same samples in the same order; see also the read options `header`, `samples_in` and `id`."
        )
    for named, other in ((lead, table), (table, lead)):
        if named.ids is None or other.columns is None or other.width < 2:
            continue
        suspects = {0, *list(other.text)[:20], *np.flatnonzero(other.columns == named.id_name)}
        for column in suspects:
            labels = as_text(np.asarray(other.labels(column)))
            if labels.isin(named.ids).mean() > 0.5 and labels.nunique() > len(labels) / 2:
                check_distinct(labels, "sample IDs", other.name)
                raise PLSError(
                    f"The column {other.columns[column]!r} of {other.name} holds the sample IDs of {named.name}. "
                    "Name it with the read option `id`, so that the rows are joined by ID."
                )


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
        place = None
        if anchor.ids is None or table.ids is None:
            _check_position(lead, table)
            if (anchor.ids is None) != (table.ids is None):
                bare = lead if anchor.ids is None else table
                notes.append(f"{bare.name} has no sample IDs, so its rows were matched by position.")
            anchor = anchor if table.ids is None else table
        elif not anchor.ids.equals(table.ids):
            for each in (anchor, table):
                check_distinct(each.ids, "sample IDs", each.name)
            place = table.ids.get_indexer(anchor.ids)
            absent = keep & (place < 0)
            if absent.any():
                count, names = counted(absent.sum(), "sample"), listing(anchor.ids[absent])
                lack = f"{table.name} lacks {count} of {anchor.name}: {names}."
                if (place < 0).all():
                    raise PLSError(
                        f"{lack} Its own IDs are {listing(table.ids, 3)}; see the read options `id` and `samples_in`."
                    )
                if not drop:
                    raise PLSError(f"{lack} Use missing=drop to leave them out.")
                notes.append(f"{lack} They were dropped.")
                keep &= ~absent
            if extra := len(table) - int((place >= 0).sum()):
                notes.append(f"{table.name}: ignored {counted(extra, 'row')} with no sample in {anchor.name}.")
        places.append(place)
    if keep.all():
        return Alignment(places, notes)
    rows = np.flatnonzero(keep)
    return Alignment([rows if place is None else place[rows] for place in places], notes)
