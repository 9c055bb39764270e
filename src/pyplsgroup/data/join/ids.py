"""The sample IDs of one table, the columns that could be IDs, and those that are no predictors."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import PLSError, listing
from ..matrix import CHUNK_CELLS
from ..stores import SideBySide, pick
from ..table import Table, as_text
from .keys import BEYOND_CHANCE, LIKE_AN_ID, NO_NAME, Key, are_whole

ID_HEADERS = ("", "id", "sample", "unnamed: 0")  # a first column with one of these is the ID even if it repeats
PROBED_ROWS = 200  # these show which columns are worth reading whole
MOST_READ = 5  # columns of numbers that are read whole, for each table


def with_index(table: Table, index: pd.Index) -> Table:
    """A frame's index gives the sample IDs, unless it is just unnamed row numbers. Its levels make one ID."""
    names = [None if name is None else str(name) for name in index.names]
    if not isinstance(index, pd.MultiIndex):
        if index.name is None and index.dtype.kind in "iu":
            return replace(table, row_numbers=index)
        return _declaring(table, Key(names[0], as_text(index), declared=True))
    levels = [Key(name, as_text(index.get_level_values(k))) for k, name in enumerate(names)]
    headers = tuple(map(str, names)) if all(names) else ()
    whole = Key(" and ".join(headers) or None, as_text(index), declared=True, levels=headers)
    keys = (whole, *(level for level in levels if level.labels.is_unique), *([joint_key(levels)] if headers else []))
    return replace(table, ids=whole.labels, keys=keys)


def joint_key(parts: Iterable[Key]) -> Key:
    """Several named columns as one key, which does not depend on their order."""
    first, *rest = ordered = sorted(parts, key=lambda part: str(part.name))
    headers = tuple(str(part.name) for part in ordered)
    return Key(" and ".join(headers), first.labels.str.cat([part.labels for part in rest], sep=" / "), levels=headers)


def _declaring(table: Table, key: Key) -> Table:
    return replace(table, ids=key.labels, id_name=key.name, keys=(key, *table.keys))


def _with_ids_as_key(table: Table) -> Table:
    """A reader may have given the table its IDs and no key."""
    return table if table.ids is None or table.keys else _declaring(table, Key(table.id_name, table.ids, declared=True))


def with_ids(table: Table, id_column: str | bool | None) -> Table:
    """Take the sample IDs out of the columns: the one named, or a first column that looks the part.

    With False the table has no IDs, and loses only row names that could not be data.
    """
    table = _with_ids_as_key(table)
    if id_column is None:
        return _take_out_ids(table, 0) if _first_is_id(table) else table
    if isinstance(id_column, str):
        if id_column != table.id_name:
            table = _take_out_ids(table, table.position(id_column))
        return replace(table, keys=table.keys[:1], row_numbers=None, id_given=True)
    if _first_is_id(table) and (0 in table.text or table.columns is None or NO_NAME.fullmatch(table.columns[0])):
        table = without_columns(table, [0])
    return replace(table, ids=None, id_name=None, keys=(), row_numbers=None, id_given=True)


def _first_is_id(table: Table) -> bool:
    """Whether the first column holds distinct words, or has an ID's header and holds no measurements."""
    if table.ids is not None or table.width < 2:
        return False
    header = None if table.columns is None else table.columns[0].lower()
    if header not in ID_HEADERS:
        return _holds_distinct_words(table, 0)
    if 0 in table.text or NO_NAME.fullmatch(str(header)):
        return True
    numbers = pd.to_numeric(pd.Series(table.labels(0)), errors="coerce").dropna()
    return bool(are_whole(numbers.to_numpy(float)).all()) and (header == "id" or numbers.nunique() >= len(numbers) / 2)


def _holds_distinct_words(table: Table, column: int) -> bool:
    if column not in table.text:
        return False
    labels = pd.Series(np.asarray(table.labels(column))).dropna()
    return labels.is_unique and is_mostly_words(labels[:1000])  # numbers with a stray word are a fault to report


def is_mostly_words(labels: pd.Series) -> bool:
    """Whether more than half of the labels are not numbers."""
    return pd.to_numeric(labels, errors="coerce").isna().mean() > 0.5


def _take_out_ids(table: Table, column: int) -> Table:
    unnamed = np.flatnonzero(pd.isna(table.labels(column)))
    if len(unnamed):
        raise PLSError(f"{table.name}, {table.origin.of_sample(unnamed[0], None)} has no sample ID.")
    return _declaring(without_columns(table, [column]), replace(column_key(table, column), declared=True))


def without_columns(table: Table, columns: list[int]) -> Table:
    if not columns:
        return table
    kept = np.delete(np.arange(table.width), columns)
    return replace(
        table,
        values=pick(table.values, kept),
        columns=None if table.columns is None else table.columns[kept],
        text={int(np.searchsorted(kept, j)): cell for j, cell in table.text.items() if j not in columns},
        cells=lambda j: table.labels(int(kept[j])),
    )


def with_ids_as_column(table: Table) -> Table:
    """The table with its IDs as its last column, if they are numbers that were taken out under a header."""
    if table.ids is None or table.columns is None or table.id_name is None or table.id_name in table.columns:
        return table
    ids, numbers = table.ids, Key(table.id_name, table.ids).numbers
    if numbers is None:
        return table
    return replace(
        table,
        values=SideBySide([table.values, numbers[:, None]]),
        columns=table.columns.append(pd.Index([table.id_name])),
        cells=lambda j: table.labels(j) if j < table.width else ids.to_numpy(),
        ids=None,
        id_name=None,
        keys=(),
    )


def column_key(table: Table, column: int) -> Key:
    """Its labels may repeat, and a missing one is empty."""
    cells = np.asarray(table.labels(column))
    return Key(None if table.columns is None else table.columns[column], as_text(cells).where(pd.notna(cells), ""))


def is_distinct(key: Key) -> bool:
    return key.labels.is_unique and "" not in key.labels


def with_key(table: Table, key: Key) -> Table:
    """The table with one more key, whose columns are then not data. It is the ID if there was no better one."""
    id_columns = table.id_columns | set(key.levels or [str(key.name)])
    if key in table.keys or (table.columns is not None and table.columns.isin(id_columns).all()):
        return table
    table = replace(table, id_columns=id_columns)
    if table.id_given or any(own.name == key.name and own.labels.equals(key.labels) for own in table.keys):
        return table
    if not table.keys or (table.keys[0].is_row_numbers and not key.is_row_numbers):
        return _declaring(table, key)
    return replace(table, keys=(*table.keys, key))


def with_id_named(table: Table, header: str | None) -> Table:
    """The table with the column that was the ID in training as a key, if it has that column."""
    if table.by_position or header is None or table.columns is None or header not in table.columns:
        return table
    key = column_key(table, table.position(header))
    return table if "" in key.labels else with_key(table, key)


def _under_id_headers(table: Table) -> list[int]:
    """The columns that are still data under such a header. The likeliest to name the samples come first."""
    if table.columns is None or table.vector or table.by_position:
        return []
    headers = [each for each in table.columns.tolist() if LIKE_AN_ID.fullmatch(each) or each == table.id_name]
    headers.sort(key=lambda header: (header.lower() != "id", "sample" not in header.lower(), header))
    return [table.position(header) for header in headers if header not in table.id_columns]


def with_own_keys(table: Table) -> Table:
    """The table with the keys that it shows by itself: distinct whole numbers or words under an ID's header."""
    table = _with_ids_as_key(table)
    columns = _under_id_headers(table)
    if table.keys and table.keys[0].is_row_numbers and not table.id_given and table.columns is not None:
        columns += [0] if 0 in table.text else []  # the first column but for the row numbers
    for column in columns:
        key = column_key(table, column)
        if is_distinct(key) and (key.is_whole or _holds_distinct_words(table, column)):
            table = with_key(table, key)
    return table


def _head(table: Table, rows: int = PROBED_ROWS) -> np.ndarray:
    head = np.asarray(table.values[: min(rows, max(BEYOND_CHANCE, CHUNK_CELLS // table.width))], float)
    return np.where(np.isnan(head), np.nan, head)  # R's NA would signal


def _distinct_share(head: np.ndarray) -> np.ndarray:
    """For each column, its distinct values over its rows."""
    return (1 + (np.diff(np.sort(head, axis=0), axis=0) > 0).sum(axis=0)) / len(head)


def possible_ids(table: Table, sought: Iterable[Key] = (), fractions: Iterable[str] = ()) -> list[Key]:
    """The columns, other than its keys, of mostly distinct text or whole numbers, and any such among `fractions`.

    Where many hold numbers, those with values of the `sought` keys are taken first, then those near either end.
    """
    if table.columns is None or table.width < 2 or not len(table) or table.by_position:
        return []
    is_free = ~table.columns.isin(table.id_columns)
    texts = [j for j in table.text if len(pd.unique(np.asarray(table.labels(j)[:20]))) > min(20, len(table)) / 2]
    head = _head(table)
    is_whole = (are_whole(head) | np.isnan(head)).all(axis=0)
    columns = np.setdiff1d(np.flatnonzero(is_whole | table.columns.isin(fractions)), list(table.text)).astype(int)
    columns = columns[is_free[columns] & (_distinct_share(head[:, columns]) > 0.9)]
    if len(columns) > MOST_READ:
        known = np.concatenate([[], *(key.numbers for key in sought if key.numbers is not None)])
        found = np.isin(head[:, columns], known).mean(axis=0).round(1)
        columns = columns[np.lexsort([np.minimum(columns, table.width - 1 - columns), -found])]
    keys = [column_key(table, j) for j in [*texts, *columns[:MOST_READ].tolist()] if is_free[j]]
    return [key for key in keys if key.labels.nunique() > len(table) / 2]


def holds_counts(table: Table) -> bool:
    """Whether so many columns are whole numbers that such a column is no sign of an ID."""
    head = _head(table)
    whole = head[:, are_whole(head).all(axis=0)]
    return whole.shape[1] > 20 or (_distinct_share(whole) > 0.9).sum() > 3


def _run_on(numbers: np.ndarray) -> np.ndarray:
    """Which columns mostly go up by one from row to row. A filter leaves gaps, and stacked files start again."""
    steps = np.diff(numbers, axis=0)
    return ((steps == 1).sum(axis=0) > max(6, len(steps) / 2)) & ((steps > 0).sum(axis=0) >= 0.95 * len(steps))


def _running_numbers(table: Table, columns: np.ndarray, any_start: bool) -> list[int]:
    """Those of the columns that number the rows, as they stand or as they stood before a sort."""
    head = _head(table, 2 * BEYOND_CHANCE)[:, columns]
    is_whole = are_whole(head).all(axis=0)
    columns, head = columns[is_whole], head[:, is_whole]
    in_order = columns[_run_on(head) & (any_start | np.isin(head[0], (0, 1)))]
    found = [j for j in in_order.tolist() if _run_on(table.block(np.array([j]))[:])[0]]
    if len(table) >= 2 * BEYOND_CHANCE:
        within = columns[(_distinct_share(head) == 1) & (head.min(axis=0) >= 0) & (head.max(axis=0) <= len(table))]
        counts = [j for j in within[:MOST_READ].tolist() if j not in found and column_key(table, j).is_count]
        found += counts if len(counts) == 1 else []  # several are ranks
    if table.columns is not None and table.columns[0] == "X" and 0 in columns:  # R's name for row names read back
        found += [0] if len(table) >= BEYOND_CHANCE and is_distinct(column_key(table, 0)) else []
    return found


def _numbers_units(table: Table, column: int) -> bool:
    """For a column under an ID's header whose values repeat. `patient` may be 0 or 1, and `sample` an amount."""
    key = column_key(table, column)
    known = Key(key.name, key.labels[key.labels != ""].unique())
    is_vague = str(key.name).lower() == "sample" or NO_NAME.fullmatch(str(key.name))
    return known.is_whole and len(known.labels) > (0.9 * len(table) if is_vague else 2)


def as_predictors(table: Table, columns: np.ndarray, in_formula: bool = False) -> tuple[Table, np.ndarray]:
    """Of columns that nobody asked for by name, those that do not number the rows or subjects. A note names the rest.

    A formula can name a column, so there numbers may run on from any start. Elsewhere they must start at 0 or 1.
    """
    if table.columns is None or table.width < 2 or not len(table) or not len(columns):
        return table, columns
    for header in table.shared_numbers.intersection(table.columns[columns]):
        raise PLSError(
            f"{header!r} of {table.name} has the same distinct numbers as a column of another table, so it could be "
            "the sample ID or a measurement. If it is the ID, name it with the read option `id`, or make it the "
            "index. If it is a predictor, name it in the formula, or take it out of the other table."
        )
    numeric = np.setdiff1d(columns, list(table.text)).astype(int)
    found = _running_numbers(table, numeric, in_formula and not table.by_position)
    found += [j for j in _under_id_headers(table) if j in numeric and _numbers_units(table, j)]
    if not found:
        return table, columns
    note = (
        f"{table.name}: left out {listing(table.columns[np.unique(found)])}, as a running number or an ID. "
        "To use such a column as a predictor, name it in a formula."
    )
    return replace(table, notes=tuple(dict.fromkeys([*table.notes, note]))), columns[~np.isin(columns, found)]
