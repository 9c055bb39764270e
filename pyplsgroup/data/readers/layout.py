"""Working out, from the first rows of a text table or sheet, where its header and numbers are."""

import re
import statistics
from dataclasses import dataclass

import numpy as np

from ...errors import PLSError, counted
from ..table import ID_HEADERS
from .options import ReadOptions

Row = tuple[int, list[str]]  # line number, cells

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
CORNERS = (*ID_HEADERS, "gene", "feature", "probe", "name", "sample_id", "sampleid", "sample id", "unnamed: 0")
PROBED = 2000  # columns looked at

_number = re.compile(NUMBER, re.ASCII).match
_commas = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?").fullmatch
_points = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?").fullmatch
_thousands = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}").fullmatch


@dataclass(frozen=True)
class Layout:
    first_line: int  # of the data
    left: int
    right: int
    header: list[str] | None
    decimal: str
    notes: tuple[str, ...]


def _is_number(cell: str) -> bool:
    return len(cell) < 400 and bool(_number(cell.replace(",", ".")))


def _is_text(cell: str) -> bool:
    return cell not in MISSING and not _is_number(cell)


def _extent(cells: list[str]) -> int:
    return next((j + 1 for j in range(len(cells) - 1, -1, -1) if cells[j]), 0)


def look_like_names(top: np.ndarray, below: np.ndarray) -> bool:
    """Whether numbers could be names: in order like wavelengths, or whole like gene IDs, unlike the rest."""
    if len(top) < 2 or np.isnan(top).any() or len(np.unique(top)) < len(top):
        return False

    def ordered(values: np.ndarray) -> np.ndarray | np.bool_:
        steps = np.diff(values)
        return (steps > 0).all(axis=-1) | (steps < 0).all(axis=-1)

    below = below[~np.isnan(below).any(axis=1)]
    if not len(below):
        return False
    if np.all(top == np.floor(top)) and np.mean(below == np.floor(below)) < 0.5:
        return True
    even = len(top) > 3 and np.ptp(np.diff(top)) <= 0.02 * abs(top[1] - top[0])
    outside = np.all((top > below.max(axis=0)) | (top < below.min(axis=0)))
    return bool(ordered(top) and (even or (len(top) > 2 and outside) or (len(top) > 5 and not ordered(below).any())))


def _is_header(rows: list[Row], name: str) -> bool:
    (line, top), below = rows[0], [cells for _, cells in rows[1:]]
    columns = [[cells[j] for cells in below if j < len(cells)] for j in range(min(len(top), PROBED))]
    worded = [sum(map(_is_text, column)) > sum(map(_is_number, column)) for column in columns]
    if top[0].lower() in CORNERS and (top[0] or worded[0] or not any(cell in MISSING for cell in top[1:])):
        return True
    numeric = [j for j, words in enumerate(worded) if not words]
    if any(_is_text(top[j]) for j in numeric):
        return True
    if any(words and top[j] in columns[j] for j, words in enumerate(worded)):
        return False  # a class label, not a name
    if not numeric:
        return True
    grid = np.array(
        [
            [float(cells[j].replace(",", ".")) if j < len(cells) and _is_number(cells[j]) else np.nan for j in numeric]
            for cells in (top, *below)
        ]
    )
    if np.isinf(grid).any() or np.abs(np.nan_to_num(grid)).max() > 1e150 or not look_like_names(grid[0], grid[1:]):
        return False
    raise PLSError(
        f"{name}, line {line} holds numbers that could be column names ({', '.join(top[:4])}) or a sample. "
        "Say which with the read option `header: true` or `header: false`."
    )


def _decimal(rows: list[Row], name: str, separator: str) -> str:
    cells = [(line, cell) for line, row in rows for cell in row[len(row) > 1 : PROBED]]
    commas = [pair for pair in cells if _commas(pair[1])]
    points = [pair for pair in cells if _points(pair[1])]
    marked = commas if len(commas) > len(points) else points
    if marked and (marked is commas or separator == ";") and all(_thousands(cell) for _, cell in marked):
        line, cell = marked[0]
        raise PLSError(
            f"{name}, line {line}: {cell} could have a decimal mark or a thousands separator. "
            'Give the decimal mark with the read option `decimal: ","` or `decimal: "."`.'
        )
    return "," if marked is commas else "."


def _titles(rows: list[Row], width: int) -> int:
    """How many leading rows are too short to be the header."""

    def is_short(cells: list[str]) -> bool:
        filled = sum(map(bool, cells))
        return _extent(cells) < width and (len(cells) < width or filled <= width / 2) and any(map(_is_text, cells))

    return next((k for k, (_, cells) in enumerate(rows) if not is_short(cells)), 0)


def find_layout(sample: list[Row], name: str, options: ReadOptions, separator: str) -> Layout:
    rows = [(line, [cell.strip() for cell in cells]) for line, cells in sample]
    if not rows:
        raise PLSError(f"{name} holds no data.")
    tail = rows[len(rows) // 2 :]
    length = statistics.mode(len(cells) for _, cells in (*tail[::-1], *rows[1:]))
    width = min(length, max(_extent(cells) for _, cells in rows)) or 1
    start = _titles(rows, width) if options.skip is None and options.header is not False else 0
    left = min(next(j for j, cell in enumerate(cells) if cell) for _, cells in rows[start:])
    body = [(line, cells[left:width] or [""]) for line, cells in rows[start:]]

    # R's write.table leaves the corner cell out.
    at = max(start - 1, 0)
    short = len(rows[at][1]) == width - 1 and left == 0 and options.header is not False and len(rows) > at + 1
    if short and separator == "," and width == 2 and all(cell.isdecimal() for _, row in tail for cell in row[1:]):
        short = not all(row[0].lstrip("+-").isdecimal() for _, row in tail)  # one column with decimal commas
    headed = options.header
    if short and (not start or not _is_header(body, name)):
        start, headed = at, True
        body = [(rows[at][0], ["", *rows[at][1]]), *rows[at + 1 :]]
    if headed is None:
        headed = _is_header(body, name)
    if (start and not headed) or (headed and len(body[0][1]) < width - left):
        line, cells = rows[at]
        raise PLSError(
            f"{name}, line {line} has {counted(_extent(cells), 'cell')}, but the rows below it have {width}. "
            "If it is a title, "
            "pass over it with the read option `skip`; otherwise see `header`, `sep` and `decimal`."
        )
    if headed and _extent(rows[start][1]) > width:
        raise PLSError(
            f"{name}, line {body[0][0]} names {_extent(rows[start][1])} columns, but the rows below it have {width}."
        )
    data = body[headed:]
    if not data:
        raise PLSError(f"{name} has a header but no rows.")
    notes = (f"{name}: passed over {counted(start, 'title line')} above the header.",) * bool(start)
    decimal = options.decimal or _decimal(data, name, separator)
    return Layout(data[0][0], left, width, body[0][1] if headed else None, decimal, notes)
