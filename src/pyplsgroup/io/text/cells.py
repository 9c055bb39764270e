"""Cells of text: which are numbers, and with what decimal mark."""

import re
from dataclasses import dataclass

from ...errors import PLSError

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")
NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"
FOOTERS = ("total", "totals", "grand total", "sum", "mean", "average")
PROBED = 2000  # columns looked at
LONGEST_NUMBER = 400  # characters

_NUMBER = re.compile(NUMBER, re.ASCII)
_WITH_COMMA = re.compile(r"[+-]?\d*,\d+([eE][+-]?\d+)?")
_WITH_POINT = re.compile(r"[+-]?\d*\.\d+([eE][+-]?\d+)?")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")


@dataclass(slots=True)
class Row:
    """A row of a text table or sheet."""

    line: int  # where it starts in the file, from 1
    cells: list[str]
    is_ended: bool = True  # a last line without a line end may be cut off

    def first_filled(self) -> int:
        """The position of the first cell that is not empty."""
        for j, cell in enumerate(self.cells):
            if cell:
                return j
        return len(self.cells)

    def extent(self) -> int:
        """The number of cells up to the last one that is not empty."""
        count = len(self.cells)
        while count > 0 and not self.cells[count - 1]:
            count -= 1
        return count


def is_number(cell: str) -> bool:
    """Whether a cell is a number, with either decimal mark."""
    return len(cell) < LONGEST_NUMBER and _NUMBER.match(cell.replace(",", ".")) is not None


def is_text(cell: str) -> bool:
    """Whether a cell is neither a number nor missing."""
    return cell not in MISSING and not is_number(cell)


def refuse_footer(last: str, name: str) -> None:
    """`last` is the name of a table's last row."""
    if last.lower().rstrip(" :.") in FOOTERS:
        raise PLSError(f"The last row of {name}, {last!r}, looks like a summary and not data. Remove or rename it.")


def find_decimal(rows: list[Row], name: str, separator: str, starts_with_names: bool) -> str:
    """The decimal mark that most numbers have. The first column may hold names, so it counts only if no other does."""
    columns = slice(1, PROBED)
    if not (starts_with_names or _matching(rows, columns, _WITH_COMMA) or _matching(rows, columns, _WITH_POINT)):
        columns = slice(0, 1)
    commas = _matching(rows, columns, _WITH_COMMA)
    points = _matching(rows, columns, _WITH_POINT)
    if _count(commas) > _count(points):
        _refuse_thousands(commas, name)
        return ","
    if separator == ";":  # such files come from places where a point separates thousands
        _refuse_thousands(points, name)
    if points and not starts_with_names:
        _refuse_commas_in_first_column(rows, name)
    return "."


def _refuse_commas_in_first_column(rows: list[Row], name: str) -> None:
    """Where other columns have decimal points, such numbers would pass for names."""
    commas = _matching(rows, slice(0, 1), _WITH_COMMA)
    if len(commas) > len(rows) / 2 and not any(is_text(row.cells[0]) for row in rows):
        raise PLSError(
            f"{name}, line {commas[0].line}: {commas[0].cells[0]} has a comma, but other columns have decimal points. "
            "Use one mark throughout or, if the first column holds names, say so with the read option `id`."
        )


def _matching(rows: list[Row], columns: slice, pattern: re.Pattern[str]) -> list[Row]:
    """The rows that have cells of this pattern, with those cells only."""
    found = []
    for row in rows:
        cells = list(filter(pattern.fullmatch, row.cells[columns]))
        if cells:
            found.append(Row(row.line, cells))
    return found


def _count(rows: list[Row]) -> int:
    return sum(len(row.cells) for row in rows)


def _refuse_thousands(marked: list[Row], name: str) -> None:
    """Refuse to guess if the mark could separate thousands in every number that has it."""
    if not marked:
        return
    for row in marked:
        if not all(map(_THOUSANDS.fullmatch, row.cells)):
            return
    first = marked[0]
    raise PLSError(
        f"{name}, line {first.line}: {first.cells[0]} could have a decimal mark or a thousands separator. "
        'Give the decimal mark with the read option `decimal: ","` or `decimal: "."`.'
    )
