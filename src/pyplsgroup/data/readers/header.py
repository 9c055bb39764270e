"""Telling names from data in the first row or column of a table."""

import re

import numpy as np

from ...errors import PLSError
from ..join.ids import ID_HEADERS
from .cells import MISSING, PROBED, Row, is_number, is_text

# What the top left cell may say when there are names both beside it and below it.
CORNERS = (*ID_HEADERS, "gene", "feature", "probe", "name", "sample_id", "sampleid", "sample id")
# What may stand before a row of numbers that describe the columns.
AXES = re.compile(
    r"(?i)(wave[ _.]?(length|number)s?|raman[ _.]shift|retention[ _.]time|m/z|cm-1|ppm)([\W_].*)?|nm|mz|rt|mass"
)


def _columns_below(rows: list[Row]) -> list[list[str]]:
    """The cells under each of the first row's."""
    width = min(len(rows[0].cells), PROBED)
    return [[row.cells[j] for row in rows[1:] if j < len(row.cells)] for j in range(width)]


def is_surely_header(rows: list[Row]) -> bool:
    """Whether the first row starts with a corner cell, or has a word above numbers."""
    top, columns = rows[0].cells, _columns_below(rows)
    if top[0].lower() in CORNERS:
        # An empty corner could instead be a missing value, if it stands over numbers and beside other gaps.
        other_gaps = any(cell in MISSING for cell in top[1:])
        if top[0] or _is_mostly_text(columns[0]) or not other_gaps:
            return True
    return any(is_text(cell) and not _is_mostly_text(column) for cell, column in zip(top, columns, strict=False))


def is_header(rows: list[Row], name: str) -> bool:
    """Whether the first row names the columns. Numbers that could be either names or data are an error."""
    if is_surely_header(rows):
        return True
    top, columns = rows[0].cells, _columns_below(rows)
    has_words = [_is_mostly_text(column) for column in columns]
    numeric = [j for j in range(len(columns)) if not has_words[j]]
    if any(has_words[j] and top[j] in columns[j] for j in range(len(columns))):
        return False  # a class label, not a name
    if not numeric:
        return True

    numbers = np.array([_as_numbers(row.cells, numeric) for row in rows])
    too_large = (np.abs(numbers) > 1e150).any()  # for the arithmetic that follows, and for a name
    if too_large or not look_like_names(numbers[0], numbers[1:]):
        return False
    raise PLSError(
        f"{name}, line {rows[0].line} holds numbers that could be column names ({', '.join(top[:4])}) or a sample. "
        "Say which with the read option `header: true` or `header: false`."
    )


def is_second_header(rows: list[Row]) -> bool:
    """Whether the first row of data has numbers that describe the columns, as wavelengths do."""
    top, columns = rows[0].cells, _columns_below(rows)
    numeric = [j for j, column in enumerate(columns) if is_number(top[j]) and not _is_mostly_text(column)]
    if len(rows) < 3 or len(numeric) < 2:
        return False
    if AXES.fullmatch(top[0]) and not any(AXES.fullmatch(cell) for cell in columns[0]):
        return True
    numbers = np.array([_as_numbers(row.cells, numeric) for row in rows])
    if len(numeric) < 3 or (np.abs(numbers) > 1e150).any():
        return False
    first, below = numbers[0], numbers[1:]
    if not _is_ordered(first) or _is_ordered(below).mean() > 0.5:
        return False
    # Order can arise by chance, so the numbers must also lie far from the data, or be many and evenly spaced.
    least, most = np.fmin.reduce(below), np.fmax.reduce(below)
    is_far = (first > most + 3 * (most - least)) | (first < least - 3 * (most - least))
    if is_far.mean() > 0.9 and len(below) > 3:
        return True
    return len(first) > 7 and np.ptp(np.diff(first)) <= 0.02 * abs(first[1] - first[0])


def _is_mostly_text(cells: list[str]) -> bool:
    return sum(map(is_text, cells)) > sum(map(is_number, cells))


def _as_numbers(cells: list[str], positions: list[int]) -> list[float]:
    """Some of a row's cells as numbers, with NaN for the others and for those that the row lacks."""
    numbers = []
    for j in positions:
        if j < len(cells) and is_number(cells[j]):
            numbers.append(float(cells[j].replace(",", ".")))
        else:
            numbers.append(np.nan)
    return numbers


def look_like_names(top: np.ndarray, below: np.ndarray) -> bool:
    """Whether numbers could be names: in order like wavelengths, or whole like gene IDs, unlike the rest."""
    if len(top) < 2 or np.isnan(top).any() or len(np.unique(top)) < len(top):
        return False
    complete = ~np.isnan(below).any(axis=1)
    below = below[complete]
    if not len(below):
        return False
    if np.all(top == np.floor(top)) and np.mean(below == np.floor(below)) < 0.5:
        return True
    if not _is_ordered(top):
        return False

    # Order can arise by chance, so the fewer the numbers, the more is asked of them.
    evenly_spaced = np.ptp(np.diff(top)) <= 0.02 * abs(top[1] - top[0])
    if len(top) > 3 and evenly_spaced:
        return True
    outside_the_data = np.all((top > below.max(axis=0)) | (top < below.min(axis=0)))
    if len(top) > 2 and outside_the_data:
        return True
    return len(top) > 5 and not _is_ordered(below).any()


def _is_ordered(values: np.ndarray) -> np.ndarray | np.bool_:
    """Whether each row only rises or only falls."""
    steps = np.diff(values)
    return (steps > 0).all(axis=-1) | (steps < 0).all(axis=-1)
