"""Signs that two tables were joined wrongly, when nothing shows how to join them better."""

import numpy as np
import pandas as pd

from ...errors import listing, warn
from ..table import Table, as_text
from .ids import LIKE_AN_ID
from .keys import Key, counts_up
from .links import BEYOND_CHANCE, Link, links_between
from .lookalikes import alike, is_copied

MOST_COMPARED = 20  # columns under the same header in both tables

WAYS_OUT = (
    "To join by a column, name it with the read option `id`, or make it each frame's index. "
    "To keep the order of the rows, set `id: false`, or pass arrays."
)


def _numbers_disagree(mine: pd.Index, theirs: pd.Index) -> bool:
    """For the unnamed indexes of two tables of one length."""
    if mine.equals(theirs):
        return False
    for fresh, other in ((mine, theirs), (theirs, mine)):
        if counts_up(fresh.to_numpy()) and other.is_monotonic_increasing:  # one was filtered, and the other renumbered
            return False
    if mine.is_unique and theirs.is_unique:
        return True
    return mine.sort_values().equals(theirs.sort_values())  # an index that restarts in each part says little


def _indexes_disagree(first: Table, second: Table) -> bool:
    """An unnamed index, against the other table's or else against its keys."""
    if first.row_numbers is not None and second.row_numbers is not None:
        return _numbers_disagree(first.row_numbers, second.row_numbers)
    numbers, keys = (second.row_numbers, first.keys) if first.row_numbers is None else (first.row_numbers, second.keys)
    for key in keys:
        if numbers is None or key.numbers is None or not key.is_whole:
            continue
        theirs = pd.Index(key.numbers)
        if (key.is_row_numbers or numbers.isin(theirs).all()) and _numbers_disagree(numbers, theirs):
            return True
    return False


def warn_of_index(series: pd.Series, name: str, row_numbers: pd.Index | None) -> None:
    """For a value per row that is taken by position, such as the weights. `row_numbers` are those of X."""
    index = series.index
    if row_numbers is not None and index.dtype.kind in "iu" and _numbers_disagree(row_numbers, index):
        warn(_of_indexes("X", name))


def _of_indexes(first: str, second: str) -> str:
    return (
        f"The rows of {first} and {second} were matched by position, but an unnamed index says otherwise. "
        'To join by the index, name it in both, as with rename_axis("id"). '
        "To keep the order of the rows, use reset_index(drop=True), or `id: false` for a file."
    )


def _reordered_column(first: Table, second: Table) -> str | None:
    """A column that both tables have, with the same values in another order."""
    if first.columns is None or second.columns is None:
        return None
    shared = first.columns.intersection(second.columns).tolist()
    shared.sort(key=lambda header: not LIKE_AN_ID.fullmatch(header))
    for header in shared[:MOST_COMPARED]:
        columns = [table.position(header) for table in (first, second)]
        is_label = columns[0] in first.text or LIKE_AN_ID.fullmatch(header) is not None
        if not is_label and len(shared) > MOST_COMPARED:  # two blocks with the same features
            break
        if is_copied(first, columns[0], second):
            continue
        mine, theirs = (_cells(table, column) for table, column in zip((first, second), columns, strict=True))
        if _is_reordering(mine, theirs, is_label or (len(shared) == 1 and mine.nunique() == 2)):
            return f"their columns {header!r} hold the same values in different orders"
    return None


def _is_reordering(mine: pd.Index, theirs: pd.Index, is_label: bool) -> bool:
    """Labels must be the same in all. Nearly distinct values may differ in a few, as an ID with a slip in it does."""
    if mine.equals(theirs):
        return False
    if mine.sort_values().equals(theirs.sort_values()):
        return is_label or (mine.nunique() > 3 and not Key(None, mine).is_count)
    moved = (mine != theirs) & mine.isin(theirs) & theirs.isin(mine)
    return len(mine.intersection(theirs)) >= max(BEYOND_CHANCE, 0.9 * len(mine)) and moved.sum() > 1


def _cells(table: Table, column: int) -> pd.Index:
    cells = np.asarray(table.labels(column))
    return as_text(cells if column in table.text else pd.to_numeric(cells)).fillna("")


def _possible_id(first: Table, second: Table) -> str | None:
    """Two columns that could be the same ID under different headers, or be alike by chance."""
    links = [link for link in alike(first, second) if link.overlap == 1]
    if len(links) != 1 or links[0].in_step:
        return None
    link = links[0]
    if link.weakness and not (link.first in first.keys and link.second in second.keys):
        return None  # any column of ranks has the values of the row numbers
    return f"{link.first.described()} and {link.second.described()} hold the same values in different orders"


def _unrelated_ids(first: Table, second: Table) -> str | None:
    if not first.keys or not second.keys or first.keys[0].is_row_numbers or second.keys[0].is_row_numbers:
        return None
    mine, theirs = first.keys[0], second.keys[0]
    return f"their IDs differ: {listing(mine.labels, 2)} against {listing(theirs.labels, 2)}"


def doubt_of_position(first: Table, second: Table) -> str | None:
    """A warning, if anything in two tables of one length says that their rows are in different orders."""
    if first.by_position or second.by_position or first is second:
        return None
    if first.unordered != second.unordered:
        return (
            f"The rows of {first.name} and {second.name} were matched by position, but Dask has shuffled one of them. "
            "To join by a column, give it to both. To keep the order of the rows, call persist() on the Dask frame "
            "before taking the other table from it."
        )
    sign = _reordered_column(first, second) or _possible_id(first, second) or _unrelated_ids(first, second)
    if sign is None:
        return _of_indexes(first.name, second.name) if _indexes_disagree(first, second) else None
    return f"The rows of {first.name} and {second.name} were matched by position, but {sign}. {WAYS_OUT}"


def doubt_of_link(first: Table, second: Table, used: Link) -> str | None:
    """A warning, if another pair of keys would join the tables differently."""
    if used.in_step and used.first.counts_up and used.weakness:  # which is a join by position
        return doubt_of_position(first, second)
    for link in links_between(first, second):
        is_rival = not link.weakness or used.weakness
        if not is_rival or (link.first is used.first and link.second is used.second):
            continue
        if not all(key.labels.is_unique for key in (link.first, link.second, used.second)):
            continue
        if link.first.counts_up and link.second.counts_up:
            continue
        rows, other_rows = (each.second.comparable.get_indexer(each.first.comparable) for each in (used, link))
        if ((rows != other_rows) & (rows >= 0) & (other_rows >= 0)).any():
            return (
                f"{first.name} and {second.name} were joined by {used.first.described()}, but "
                f"{link.first.described()} would pair their rows differently. {WAYS_OUT}"
            )
    return None
