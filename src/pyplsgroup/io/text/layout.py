"""Working out, from the first rows of a text table or sheet, where its header and numbers are."""

import re
import statistics
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ...data.join.ids import ID_HEADERS
from ...data.read_options import ReadOptions
from ...errors import PLSError, counted
from .cells import MISSING, PROBED, Row, find_decimal, is_number, is_text

# What the top left cell may say when there are names both beside it and below it.
CORNERS = (*ID_HEADERS, "gene", "feature", "probe", "name", "sample_id", "sampleid", "sample id")
# What may stand before a row of numbers that describe the columns.
AXES = re.compile(
    r"(?i)(wave[ _.]?(length|number)s?|raman[ _.]shift|retention[ _.]time|m/z|cm-1|ppm)([\W_].*)?|nm|mz|rt|mass"
)


@dataclass(frozen=True)
class Layout:
    """The data are the cells `left:right` of each row from `first_line` on."""

    first_line: int
    left: int
    right: int
    header: list[str] | None
    decimal: str
    notes: tuple[str, ...]
    fill: bool = False  # whether the cells that a short line lacks are missing
    keeps_places: bool = True  # an empty cell between spaces leaves no trace, so a short line may lack any

    @property
    def width(self) -> int:
        return self.right - self.left


def find_layout(sample: list[Row], name: str, options: ReadOptions, separator: str) -> Layout:
    """The layout of a table, from its first rows that are not blank."""
    if not sample:
        raise PLSError(f"{name} holds no data.")
    rows = [Row(row.line, [cell.strip() for cell in row.cells]) for row in sample]
    width = _width(rows)
    if separator != " " or options.fill:
        width = _width_of_header(rows, width)
    titles = 0
    if options.skip is None and options.header is not False:
        titles = _count_titles(rows, width)
    left = min(row.first_filled() for row in rows[titles:])
    body = [_cropped(row, left, width) for row in rows[titles:]]

    # R's write.table leaves the corner cell out, so its header is a cell short and may have passed for a title.
    short = max(titles - 1, 0)
    lacks_corner = left == 0 and options.header is not False and _is_one_cell_short(rows, short, width, separator)
    if lacks_corner and (titles == 0 or not _has_own_header(body, name, separator)):
        titles = short
        has_header = True
        header = Row(rows[short].line, ["", *rows[short].cells])
        body = [header, *rows[short + 1 :]]
    elif options.header is None:
        has_header = is_header(body, name)
    else:
        has_header = options.header

    titles_without_header = titles > 0 and not has_header
    header_too_short = has_header and len(body[0].cells) < width - left
    if titles_without_header or header_too_short:
        raise PLSError(
            f"{name}, line {rows[short].line} has {counted(rows[short].extent(), 'cell')}, "
            f"but the rows below it have {width}. If it is a title, "
            "pass over it with the read option `skip`; otherwise see `header`, `sep` and `decimal`."
        )
    if has_header and rows[titles].extent() > width:
        raise PLSError(
            f"{name}, line {body[0].line} names {rows[titles].extent()} columns, but the rows below it have {width}."
        )
    data = body[1:] if has_header else body
    if not data:
        raise PLSError(f"{name} has a header but no rows.")
    if has_header and options.header is None and options.samples_in != "columns" and is_second_header(data):
        raise PLSError(
            f"{name}, line {data[0].line} looks like a second header row of numbers ({', '.join(data[0].cells[:4])}). "
            f"Remove it, or make it the header with the read options `skip: {body[0].line}` "
            "and `header: true`. If it is a sample, say `header: true` alone."
        )
    corner = body[0].cells[0] if has_header and width - left > 1 else None
    starts_with_names = corner is not None and (corner.lower() in CORNERS or corner == options.id)
    notes = []
    if titles:
        notes.append(f"{name}: passed over {counted(titles, 'title line')} above the header.")
    return Layout(
        first_line=data[0].line,
        left=left,
        right=width,
        header=body[0].cells if has_header else None,
        decimal=options.decimal or find_decimal(data, name, separator, starts_with_names),
        notes=tuple(notes),
        fill=bool(options.fill),
        keeps_places=separator != " ",
    )


def _has_own_header(body: list[Row], name: str, separator: str) -> bool:
    """Whether a short row above these is a title. Where the file looks like write.table's, that needs more proof."""
    if separator == " " or _starts_a_series(body):
        return is_surely_header(body)
    return is_header(body, name)


def _starts_a_series(rows: list[Row]) -> bool:
    """Whether the first two rows start with names that differ only in their digits, such as S1 and S2."""
    stems = [re.sub(r"\d+", "0", row.cells[0]) for row in rows[:2]]
    return len(stems) == 2 and stems[0] == stems[1] and is_text(stems[0])


def _later_half(rows: list[Row]) -> list[Row]:
    """The rows that are surest to be data."""
    return rows[len(rows) // 2 :]


def _width(rows: list[Row]) -> int:
    """The commonest number of cells in a row, less any columns on the right that are always empty."""
    # The later rows vote twice, and from the last one back, since a tie goes to the first vote.
    voters = _later_half(rows)[::-1] + rows[1:]
    commonest = statistics.mode(len(row.cells) for row in voters)
    filled = max(row.extent() for row in rows)
    return max(1, min(commonest, filled))


def _width_of_header(rows: list[Row], commonest: int) -> int:
    """Lines may have lost their empty last cells, so the first that is long enough says how many columns there are.

    It is a title, and says nothing, if there is a header below it.
    """
    first = next((k for k, row in enumerate(rows) if row.extent() >= commonest), len(rows) - 1)
    below = rows[first + 1 :]
    if rows[first].extent() <= commonest or not below or (len(below) > 1 and _has_word_above_numbers(below)):
        return commonest
    return rows[first].extent()


def _has_word_above_numbers(rows: list[Row]) -> bool:
    columns = zip(*(row.cells for row in rows), strict=False)
    return any(is_text(top) and all(map(is_number, rest)) for top, *rest in columns)


def _cropped(row: Row, left: int, right: int) -> Row:
    """A row's cells between two columns, or one empty cell if it has none there."""
    cells = row.cells[left:right]
    return Row(row.line, cells if cells else [""])


def _count_titles(rows: list[Row], width: int) -> int:
    """How many leading rows are too short to be the header. If all are, none is a title."""
    for count, row in enumerate(rows):
        if not _is_title(row, width):
            return count
    return 0


def _is_title(row: Row, width: int) -> bool:
    """Whether a row has words and ends early. If it is padded to the width, at most half of it may be filled."""
    if row.extent() >= width:
        return False
    filled = len(row.cells) - row.cells.count("")
    if len(row.cells) >= width and filled > width / 2:
        return False
    return any(map(is_text, row.cells))


def _is_one_cell_short(rows: list[Row], index: int, width: int, separator: str) -> bool:
    """Whether the row at this index has one cell fewer than the rows below it."""
    if len(rows[index].cells) != width - 1 or index == len(rows) - 1:
        return False
    if separator == "," and width == 2:
        return not all(map(_is_split_number, _later_half(rows)))
    return True


def _is_split_number(row: Row) -> bool:
    """Whether a row could be one number that was split at its decimal comma."""
    whole_part = row.cells[0].lstrip("+-")
    return whole_part.isdecimal() and all(cell.isdecimal() for cell in row.cells[1:])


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
    found = (j for j, column in enumerate(columns) if is_number(top[j]) and not _is_mostly_text(column))
    numeric = list(islice(found, 20))  # which nearly always settle it
    if len(rows) < 3 or len(numeric) < 2:
        return False
    if AXES.fullmatch(top[0]) and not any(AXES.fullmatch(cell) for cell in columns[0]):
        return True
    if not _is_ordered(np.array(_as_numbers(top, numeric))):
        return False
    numeric += found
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
