"""Finding the keys that two tables have in common."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .block import CHUNK_CELLS, spans
from .ids import LIKE_AN_ID, column_key, joint_key, with_key
from .keys import Key, are_whole
from .table import Table, as_text

PROBED_ROWS = 200  # the rows that show which columns are worth reading whole
MOST_CANDIDATES = 50  # columns of a table that are looked for in another
BEYOND_CHANCE = 10  # two columns of numbers with this many values in common are not alike by chance


@dataclass(frozen=True, eq=False)
class Link:
    """A key of each of two tables."""

    first: Key
    second: Key

    def flipped(self) -> "Link":
        return Link(self.second, self.first)

    @cached_property
    def common(self) -> int:
        return min(self.first.in_common(self.second), self.second.in_common(self.first))

    @property
    def overlap(self) -> float:
        """The share of the shorter table's rows that are in the other."""
        return self.common / max(1, min(len(self.first.labels), len(self.second.labels)))

    @property
    def in_step(self) -> bool:
        """Whether the two have the same labels in the same order."""
        return self.first.labels.equals(self.second.labels) or self.first.comparable.equals(self.second.comparable)

    @property
    def is_declared(self) -> bool:
        return self.first.declared and self.second.declared

    @property
    def weakness(self) -> int:
        """0 for two keys with names or words, 1 for row numbers on both sides, and 2 for one of each."""
        numbered = self.first.is_row_numbers + self.second.is_row_numbers
        return (0, 2, 1)[numbered]

    def holds(self) -> bool:
        """Whether two keys name the same samples."""
        first, second = self.first, self.second
        if first.levels != second.levels and sorted(first.levels) == sorted(second.levels):
            return False
        if self.is_declared:
            return self.common > 0
        if self.weakness == 2 and any(key.is_row_numbers and key.counts_up for key in (first, second)):
            return False
        if first.has_header_of(second):
            return self.common > 0
        return self.overlap > 0.5 if first.numbers is None else self.overlap == 1


def links_between(first: Table, second: Table) -> list[Link]:
    """The pairs of keys that name the same samples, the best first."""
    pairs = [Link(mine, theirs) for mine in first.keys for theirs in second.keys]
    links = [link for link in pairs if link.holds()]
    return sorted(links, key=lambda link: (link.weakness, not link.is_declared, -link.common))


def _probe(table: Table) -> np.ndarray:
    rows = min(PROBED_ROWS, max(BEYOND_CHANCE, CHUNK_CELLS // table.width))
    return np.asarray(table.values[:rows], float)


def _may_hold_keys(table: Table) -> bool:
    return table.columns is not None and not table.vector and table.width > 1 and len(table) > 0


def _text_keys(table: Table) -> list[Key]:
    """The columns of distinct text."""
    keys = []
    for column in list(table.text)[:MOST_CANDIDATES]:
        if pd.Index(np.asarray(table.labels(column)[:PROBED_ROWS])).is_unique:
            keys.append(column_key(table, column))
    return [key for key in keys if key is not None and key.labels.is_unique]


def _distinct_columns(probe: np.ndarray) -> np.ndarray:
    """Which columns have neither a gap nor a repeat."""
    return np.isfinite(probe).all(axis=0) & (np.diff(np.sort(probe, axis=0), axis=0) != 0).all(axis=0)


def _echoes(probe: np.ndarray, headers: pd.Index, other: Table) -> np.ndarray:
    """For each distinct column, how many values the other table's column of that name repeats in its first rows."""
    counts = np.zeros(len(headers), int)
    if other.columns is not None:
        places = other.columns.get_indexer(headers)
        theirs = _probe(other)[:, places[places >= 0]]
        both = np.sort(np.vstack([probe[:, places >= 0], theirs]), axis=0)
        counts[places >= 0] = (np.diff(both, axis=0) == 0).sum(axis=0) * _distinct_columns(theirs)
    return counts


def _numeric_candidates(table: Table, other: Table) -> dict[int, np.ndarray]:
    """Columns of distinct numbers, by position: whole ones, and any under a header that the other table has too."""
    assert table.columns is not None
    probe = _probe(table)
    headers = [key.name for key in other.keys] + ([] if other.columns is None else other.columns.tolist())
    is_shared, is_whole = table.columns.isin(headers), np.asarray(are_whole(probe).all(axis=0))
    columns = np.flatnonzero(is_shared | is_whole)
    columns = np.setdiff1d(columns[_distinct_columns(probe[:, columns])], list(table.text))
    if len(columns) > MOST_CANDIDATES:
        echoes = _echoes(probe[:, columns], table.columns[columns], other)
        columns = columns[np.lexsort([~is_shared[columns], ~is_whole[columns], -echoes])]
    likeliest = columns[:MOST_CANDIDATES]
    if not len(likeliest):
        return {}
    block = table.block(likeliest)
    numbers = np.vstack([block[run] for run in spans(len(table), max(1, CHUNK_CELLS // table.width))])
    return dict(zip(likeliest.tolist(), numbers.T, strict=True))


def _mostly_among(probe: pd.DataFrame, numbers: np.ndarray, share: float) -> pd.DataFrame:
    """The columns in which more than half of the expected `share` of the cells are among these numbers."""
    found = pd.Index(probe.to_numpy().ravel()).isin(numbers).reshape(probe.shape)
    return probe.loc[:, found.mean(axis=0) > share / 2]


def _columns_among(table: Table, probe: pd.DataFrame, numbers: np.ndarray) -> list[Key]:
    """The columns of distinct numbers, a good part of which are among these. The probe's labels are positions."""
    columns = _mostly_among(probe, numbers, min(1, len(numbers) / len(table))).columns
    keys = [column_key(table, column) for column in columns[:2].tolist()]  # with more than one, none is an ID
    return [key for key in keys if key is not None and key.labels.is_unique]


def is_copied(table: Table, column: int, other: Table) -> bool:
    """Whether the other table has this column under the same header, cell for cell, and it is no ID by its name."""
    assert table.columns is not None
    header = table.columns[column]
    if other.columns is None or header not in other.columns or LIKE_AN_ID.fullmatch(header):
        return False
    mine, theirs = np.asarray(table.labels(column)), np.asarray(other.labels(other.position(header)))
    return pd.Index(mine).equals(pd.Index(theirs))


def _alike(narrow: Table, wide: Table) -> list[Link]:
    """Pairs of a column or key from each table that mostly hold the same distinct values."""
    own = list(narrow.keys) + (_text_keys(narrow) if _may_hold_keys(narrow) else [])
    candidates = _numeric_candidates(narrow, wide) if _may_hold_keys(narrow) else {}
    if not len(narrow) or not len(wide) or not (own or candidates):
        return []
    sought = [*candidates.values(), *(key.numbers for key in own if key.numbers is not None)]
    probe = pd.DataFrame(np.empty((1, 0)))
    if sought and _may_hold_keys(wide):
        probe = _mostly_among(pd.DataFrame(_probe(wide)), np.concatenate(sought), min(1, len(narrow) / len(wide)))
        probe = probe.loc[:, _distinct_columns(probe.to_numpy())]
    texts = _text_keys(wide) if _may_hold_keys(wide) else []
    pairs = [Link(key, other) for key in own for other in (*wide.keys, *texts)]
    for key in own:
        if key.numbers is not None:
            pairs += [Link(key, other) for other in _columns_among(wide, probe, key.numbers)]
    for column, numbers in candidates.items():
        if not are_whole(numbers).all() and is_copied(narrow, column, wide):
            continue
        others = [key for key in wide.keys if key.numbers is not None and np.isin(numbers, key.numbers).any()]
        others += _columns_among(wide, probe, numbers)
        if others and (found := column_key(narrow, column)) and found.labels.is_unique:
            pairs += [Link(found, other) for other in others]
    distinct = {(link.first.name, link.second.name): link for link in reversed(pairs)}
    return [link for link in distinct.values() if link.overlap > 0.5]


def alike(first: Table, second: Table) -> list[Link]:
    """The columns that the tables may share, with each other or with a key."""
    if first.width <= second.width:
        return _alike(first, second)
    return [link.flipped() for link in _alike(second, first)]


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
