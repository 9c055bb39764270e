"""Spreadsheets, with their error cells."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ...data.read_options import ReadOptions
from ...data.table import UNCALCULATED, Table
from ...errors import PLSError, counted, listing, nearest, reading
from ..reader import Reader
from .cells import MISSING, Row
from .grid import GRID_OPTIONS, read_grid

ERROR_OR_FORMULA = re.compile(rb"""t=["']e["']|[<:]f[\s/>]""")
TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


def _typed(cell: object, decimal: str) -> str:
    """A cell as a text table would hold it."""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)


def _choose_sheet(wanted: str | None, names: list[str], shown: list[str], path: Path) -> str:
    """The sheet of this name or number, or by default the first that is not hidden."""
    if wanted is None:
        return shown[0] if shown else names[0]
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise PLSError(f"{path.name} has no sheet {wanted!r}. {nearest(wanted, names)}")


class ErrorCell(NamedTuple):
    """Its row and column are counted from 0."""

    row: int
    column: int
    text: str


def _errors_within(contents: list[list], path: Path, sheet: str) -> list[ErrorCell]:
    """The empty cells that really hold an error, other than #N/A."""
    if not any("" in cells for cells in contents):
        return []
    within = [cell for cell in error_cells(path, sheet) if cell.row < len(contents) and cell.column < len(contents[0])]
    return [cell for cell in within if cell.text not in MISSING]


def read_sheet(path: Path, options: ReadOptions) -> Table:
    from python_calamine import CalamineWorkbook, SheetVisibleEnum

    with reading(path, "workbook"), CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheet = _choose_sheet(options.sheet, names, shown, path)
        contents = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
        errors = _errors_within(contents, path, sheet)
        for cell in errors:
            contents[cell.row][cell.column] = cell.text
    decimal = options.decimal or "."

    def rows() -> Iterator[Row]:
        for line, cells in enumerate(contents, 1):
            yield Row(line, [_typed(cell, decimal) for cell in cells])

    name = path.name if len(names) == 1 else f"{path.name} (sheet {sheet})"
    table = read_grid(rows, name, replace(options, decimal=decimal))
    if errors:
        first = errors[0]
        note = f"{name} has {counted(len(errors), 'error cell')}, read as text: line {first.row + 1} has {first.text}."
        table = replace(table, notes=(*table.notes, note))
    if options.sheet is None and len(shown) > 1:
        note = (
            f"{path.name} has the sheets {listing(shown)}; the first was read. The read option `sheet` names another."
        )
        table = replace(table, notes=(*table.notes, note))
    return table


SHEETS = Reader(
    read_sheet,
    endings=(".xlsx", ".xlsm", ".xls", ".ods"),
    words=".xlsx",
    options=(*GRID_OPTIONS, "sheet"),
    handles_samples_in=True,
)


def _related(archive: zipfile.ZipFile, part: str, attribute: str, ending: str) -> str:
    """The part of an .xlsx file that another part refers to, by the relationship's `Id` or `Type`."""
    folder, name = posixpath.split(part)
    links = ElementTree.fromstring(archive.read(posixpath.join(folder, "_rels", f"{name}.rels")))
    target = next(link.attrib["Target"] for link in links if link.attrib[attribute].split("/")[-1] == ending)
    return posixpath.normpath(posixpath.join(folder, target)).lstrip("/")


def _sheet_xml(path: Path, sheet: str) -> bytes:
    with zipfile.ZipFile(path) as archive:
        book = _related(archive, "", "Type", "officeDocument")
        entries = ElementTree.fromstring(archive.read(book)).iterfind("{*}sheets/{*}sheet")
        entry = next(each for each in entries if each.get("name") == sheet)
        link = next(value for key, value in entry.items() if key.endswith("}id"))
        return archive.read(_related(archive, book, "Id", link))


def _error_in(cell: ElementTree.Element) -> str | None:
    value = cell.findtext("{*}v")
    if cell.get("t") == "e":
        return value
    lacks_result = not value and cell.get("t", "n") == "n" and cell.find("{*}f") is not None
    return UNCALCULATED if lacks_result else None


def _column_number(reference: str) -> int:
    """From 1, for a cell's name such as AB12."""
    letters = reference.rstrip("0123456789").upper()
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _in_xlsx(path: Path, sheet: str) -> Iterator[ErrorCell]:
    """A row or cell that does not give its place follows the one before it."""
    xml = _sheet_xml(path, sheet)
    if not ERROR_OR_FORMULA.search(xml):  # far quicker than parsing
        return
    line = 0
    for _, row in ElementTree.iterparse(io.BytesIO(xml)):
        if not row.tag.endswith("}row"):
            continue
        line, column = int(row.get("r", line + 1)), 0
        for cell in row:
            column = _column_number(cell.attrib["r"]) if "r" in cell.attrib else column + 1
            if text := _error_in(cell):
                yield ErrorCell(line - 1, column - 1, text)
        row.clear()


def _in_xls(path: Path, sheet: str) -> Iterator[ErrorCell]:
    import xlrd

    with xlrd.open_workbook(path, logfile=io.StringIO(), on_demand=True) as book:
        for i, row in enumerate(book.sheet_by_name(sheet).get_rows()):
            for j, cell in enumerate(row):
                if cell.ctype == xlrd.XL_CELL_ERROR:
                    yield ErrorCell(i, j, xlrd.error_text_from_code[cell.value])


def _in_ods(path: Path, sheet: str) -> Iterator[ErrorCell]:
    """A run of equal rows or cells is written once, with its length."""
    with zipfile.ZipFile(path) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{TABLE}table")
    table = next(each for each in tables if each.get(f"{TABLE}name") == sheet)
    rows = range(0)
    for row in table.iter(f"{TABLE}table-row"):
        rows = range(rows.stop, rows.stop + int(row.get(f"{TABLE}number-rows-repeated", 1)))
        columns = range(0)
        for cell in row:
            columns = range(columns.stop, columns.stop + int(cell.get(f"{TABLE}number-columns-repeated", 1)))
            if cell.get(f"{CALC}value-type") == "error":
                yield from (ErrorCell(i, j, cell.findtext(f"{TEXT}p", "")) for i, j in product(rows, columns))


FINDERS = {".xlsx": _in_xlsx, ".xlsm": _in_xlsx, ".xls": _in_xls, ".ods": _in_ods}


def error_cells(path: Path, sheet: str) -> list[ErrorCell]:
    return list(FINDERS[path.suffix.lower()](path, sheet))
