"""Finding the column that names the samples of one table."""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from ...errors import PLSError, warn
from ..stores import SideBySide, pick
from ..table import Table, as_text
from .keys import NO_NAME, Key, are_whole

ID_HEADERS = ("", "id", "sample", "unnamed: 0")  # a first column with one of these is the ID even if it repeats

_UNIT = "(?:sample|subject|patient|participant|specimen|individual|donor|animal|mouse)"
_GAP = "[ _.-]"
# Words that merely end in "id", as lipid and the gene BID do, are not among these.
SAYS_ID = re.compile(
    rf"(?i:id|.+{_GAP}id|id{_GAP}?{_UNIT}|{_UNIT}{_GAP}?(?:ids?|name|no|nr|num|number|code)\.?)|.*[a-z]I[Dd]"
)
LIKE_AN_ID = re.compile(rf"{SAYS_ID.pattern}|(?i:{_UNIT}s?|barcode|{NO_NAME.pattern})")


def with_index(table: Table, index: pd.Index) -> Table:
    """A frame's index gives the sample IDs, unless it is just unnamed row numbers."""
    if isinstance(index, pd.MultiIndex):
        return _with_levels(table, index)
    if index.name is None and index.dtype.kind in "iu":
        return replace(table, row_numbers=index)
    return _declaring(table, Key(None if index.name is None else str(index.name), as_text(index), declared=True))


def _with_levels(table: Table, index: pd.MultiIndex) -> Table:
    """The levels together are the ID. One that is distinct by itself can also join the table to another."""
    names = [None if name is None else str(name) for name in index.names]
    levels = [Key(name, as_text(index.get_level_values(k))) for k, name in enumerate(names)]
    headers = tuple(name for name in names if name is not None) if all(names) else ()
    whole = Key(" and ".join(headers) or None, as_text(index), declared=True, levels=headers)
    keys = [whole, *(level for level in levels if level.labels.is_unique)]
    if headers:
        keys.append(joint_key(levels))
    return replace(table, ids=whole.labels, keys=tuple(keys))


def joint_key(parts: Iterable[Key]) -> Key:
    """Several named columns as one key, which does not depend on their order."""
    first, *rest = ordered = sorted(parts, key=lambda part: str(part.name))
    headers = tuple(str(part.name) for part in ordered)
    labels = first.labels.str.cat([part.labels for part in rest], sep=" / ")
    return Key(" and ".join(headers), labels, levels=headers)


def _declaring(table: Table, key: Key) -> Table:
    return replace(table, ids=key.labels, id_name=key.name, keys=(key, *table.keys))


def _with_ids_as_key(table: Table) -> Table:
    """A reader may have given the table its IDs and no key."""
    if table.ids is None or table.keys:
        return table
    return _declaring(table, Key(table.id_name, table.ids, declared=True))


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
    if _first_is_id(table) and (0 in table.text or NO_NAME.fullmatch(_first_header(table) or "")):
        table = _without_column(table, 0)
    return replace(table, ids=None, id_name=None, keys=(), row_numbers=None, id_given=True)


def _first_header(table: Table) -> str | None:
    return None if table.columns is None else table.columns[0]


def _first_is_id(table: Table) -> bool:
    """Whether the first column has an ID's header and holds no measurements, or holds distinct words."""
    if table.ids is not None or table.width < 2:
        return False
    header = _first_header(table)
    if header is not None and header.lower() in ID_HEADERS:
        return 0 in table.text or NO_NAME.fullmatch(header) is not None or not _is_measured(table, header)
    return _holds_distinct_words(table, 0)


def _is_measured(table: Table, header: str) -> bool:
    """Whether a first column of numbers has fractions or, unless it is called `id`, mostly repeats itself."""
    numbers = pd.to_numeric(pd.Series(table.labels(0)), errors="coerce").dropna()
    if not are_whole(numbers.to_numpy(float)).all():
        return True
    return header.lower() != "id" and numbers.nunique() < len(numbers) / 2


def _holds_distinct_words(table: Table, column: int) -> bool:
    if column not in table.text:
        return False
    labels = pd.Series(np.asarray(table.labels(column))).dropna()
    # A numeric column with a stray word in it is a fault to report, not an ID.
    return labels.is_unique and is_mostly_words(labels[:1000])


def is_mostly_words(labels: pd.Series) -> bool:
    """Whether more than half of the labels are not numbers."""
    return pd.to_numeric(labels, errors="coerce").isna().mean() > 0.5


def _take_out_ids(table: Table, column: int) -> Table:
    labels = table.labels(column)
    unnamed = np.flatnonzero(pd.isna(labels))
    if len(unnamed):
        raise PLSError(f"{table.name}, {table.origin.of_sample(unnamed[0], None)} has no sample ID.")
    header = None if table.columns is None else table.columns[column]
    return _declaring(_without_column(table, column), Key(header, as_text(labels), declared=True))


def _without_column(table: Table, column: int) -> Table:
    rest = np.delete(np.arange(table.width), column)
    text = {}
    for j, cell in table.text.items():
        if j < column:
            text[j] = cell
        elif j > column:
            text[j - 1] = cell
    return replace(
        table,
        values=pick(table.values, rest),
        columns=None if table.columns is None else table.columns[rest],
        text=text,
        cells=lambda j: table.labels(int(rest[j])),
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


def column_key(table: Table, column: int) -> Key | None:
    """A column as a key, if no cell of it is missing. Its labels may repeat."""
    cells = np.asarray(table.labels(column))
    if pd.isna(cells).any():
        return None
    return Key(None if table.columns is None else table.columns[column], as_text(cells))


def with_key(table: Table, key: Key) -> Table:
    """The table with one more key, whose columns are then not data. It is the ID if there was no better one."""
    id_columns = table.id_columns | set(key.levels or [str(key.name)])
    if table.columns is not None and table.columns.isin(id_columns).all():
        return table
    table = replace(table, id_columns=id_columns)
    if table.id_given or any(own.name == key.name and own.labels.equals(key.labels) for own in table.keys):
        return table
    if not table.keys or (table.keys[0].is_row_numbers and not key.is_row_numbers):
        return replace(table, ids=key.labels, id_name=key.name, keys=(key, *table.keys))
    return replace(table, keys=(*table.keys, key))


def with_id_named(table: Table, header: str | None) -> Table:
    """The table with the column that was the ID in training as a key, if it has that column."""
    if table.by_position or header is None or table.columns is None or header not in table.columns:
        return table
    key = column_key(table, table.position(header))
    return table if key is None else with_key(table, key)


def _headers_like_ids(table: Table) -> list[str]:
    """Those of the columns that are still data. The likeliest to name the samples come first."""
    if table.columns is None or table.vector or table.by_position:
        return []
    headers = [each for each in table.columns.tolist() if LIKE_AN_ID.fullmatch(each) and each not in table.id_columns]
    return sorted(headers, key=lambda header: (header.lower() != "id", "sample" not in header.lower(), header))


def with_own_keys(table: Table) -> Table:
    """The table with the keys that it shows by itself: distinct whole numbers or text under an ID-like header."""
    table = _with_ids_as_key(table)
    if table.id_name is not None and table.columns is not None and table.id_name in table.columns:
        copy = column_key(table, table.position(table.id_name))  # an index that was kept as a column too
        if copy is not None and copy.labels.equals(table.ids) and copy.labels.is_unique:
            table = with_key(table, copy)
    for header in _headers_like_ids(table):
        column = table.position(header)
        key = column_key(table, column)
        if key is None or not key.labels.is_unique:
            continue
        if key.is_whole or (column in table.text and is_mostly_words(key.labels[:1000].to_series())):
            table = with_key(table, key)
    follows_row_numbers = bool(table.keys) and table.keys[0].is_row_numbers and not table.id_given
    if follows_row_numbers and table.columns is not None and _holds_distinct_words(table, 0):
        key = column_key(table, 0)
        table = table if key is None else with_key(table, key)
    return table


def warn_of_id_predictors(table: Table, columns: np.ndarray) -> None:
    """For a column that would have been an ID, had none of its numbers been repeated or missing."""
    for header in _headers_like_ids(table):
        column = table.position(header)
        if column not in columns or column in table.text:
            continue
        numbers = pd.to_numeric(pd.Series(np.asarray(table.labels(column)))).dropna()
        looks_the_part = SAYS_ID.fullmatch(header) or numbers.nunique() > 0.9 * len(table)
        if looks_the_part and are_whole(numbers.to_numpy(float)).all():
            warn(
                f"The column {header!r} of {table.name} looks like an ID, but has repeated or missing values, so it "
                "is used as a predictor. Leave it out or, if it is a measurement, name it in the formula or rename it."
            )
