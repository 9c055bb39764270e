"""Working out, from the first rows of a text table or sheet, where its header and numbers are."""

import re
import statistics
from dataclasses import dataclass

from ...errors import PLSError, counted
from ..read_options import ReadOptions
from .cells import Row, find_decimal, is_number, is_text
from .header import CORNERS, is_header, is_second_header, is_surely_header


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
