"""Finding the columns of two tables that hold the same distinct values, without reading every column."""

import numpy as np
import pandas as pd

from ..block import CHUNK_CELLS, spans
from ..table import Table
from .ids import LIKE_AN_ID, column_key
from .keys import Key, are_whole
from .links import BEYOND_CHANCE, Link

PROBED_ROWS = 200  # the rows that show which columns are worth reading whole
MOST_CANDIDATES = 50  # columns of a table that are looked for in another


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
