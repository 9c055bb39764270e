"""Deciding which of the columns that two tables share are sample IDs."""

import numpy as np

from ..table import Table, as_text
from .ids import LIKE_AN_ID, joint_key, with_key
from .keys import Key
from .links import BEYOND_CHANCE, Link, links_between
from .lookalikes import alike


def _is_no_accident(link: Link) -> bool:
    first, second = link.first, link.second
    if first.numbers is None:
        return True
    if first.has_header_of(second):
        return link.overlap == 1 or link.common >= BEYOND_CHANCE
    if first.is_count or second.is_count:  # ranks, say, or the order of a run
        return False
    return link.overlap == 1 and (link.common >= BEYOND_CHANCE or first.declared or second.declared)


def _shared_ids(first: Table, second: Table) -> list[Link]:
    """Of the columns that two tables share, those that are IDs and not measurements."""
    links = [link for link in alike(first, second) if _is_no_accident(link)]
    counters = [link for link in links if link.first.counts_up and link.second.counts_up]
    links = [link for link in links if link not in counters]
    names = {key.name for key in (*first.keys, *second.keys)}
    plain = [
        link
        for link in links
        if link.first.numbers is None
        or any(key.name in names or LIKE_AN_ID.fullmatch(key.name or "") for key in (link.first, link.second))
    ]
    if plain:
        return plain + counters
    whole = [link for link in links if link.first.is_whole]
    # Fractions are taken for measurements, unless the join needs them.
    numeric = whole or [link for link in links if not link.in_step]
    return (numeric if len(numeric) == 1 else []) + counters


def _with_levels_of(table: Table, other: Table) -> Table:
    """With a key from the columns that have the names of the levels of the other table's index."""
    for levels in {key.levels for key in other.keys if key.levels}:
        if table.columns is None or not set(levels) <= set(table.columns):
            continue
        cells = {name: np.asarray(table.labels(table.position(name))) for name in levels}
        table = with_key(table, joint_key(Key(name, as_text(labels)) for name, labels in cells.items()))
    return table


def _is_part_of(part: Table, whole: Table) -> bool:
    return part.columns is not None and whole.columns is not None and bool(part.columns.isin(whole.columns).all())


def _are_linked(first: Table, second: Table) -> bool:
    """By more than a count of the rows."""
    links = links_between(first, second)
    return any(not link.weakness and not (link.first.counts_up and link.second.counts_up) for link in links)


def with_shared_keys(first: Table, second: Table) -> tuple[Table, Table]:
    """The two tables, with any ID that they share as a key of each."""
    if first.by_position or second.by_position or _are_linked(first, second):
        return first, second
    first, second = _with_levels_of(first, second), _with_levels_of(second, first)
    if _are_linked(first, second):
        return first, second
    is_excerpt = _is_part_of(first, second) or _is_part_of(second, first)  # as Y may be some of X's columns
    for link in _shared_ids(first, second):
        if is_excerpt and link.in_step and link.first.numbers is not None and not link.first.counts_up:
            continue
        first = first if link.first in first.keys else with_key(first, link.first)
        second = second if link.second in second.keys else with_key(second, link.second)
    return first, second
