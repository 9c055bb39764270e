"""The error cells of a workbook, such as #DIV/0!, which calamine gives as empty."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import product
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
TEXT = "{urn:oasis:names:tc:opendocument:xmlns:text:1.0}"
CALC = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}"


class ErrorCell(NamedTuple):
    """Its row and column are counted from 0."""

    row: int
    column: int
    text: str


def _in_xlsx(path: Path, sheet: str) -> Iterator[ErrorCell]:
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
        cells = book[sheet]
        cells.reset_dimensions()  # some programs record the wrong size
        for row in cells.iter_rows():
            for cell in row:
                if cell.data_type == "e" and cell.value:
                    yield ErrorCell(cell.row - 1, cell.column - 1, cell.value)


def _in_xls(path: Path, sheet: str) -> Iterator[ErrorCell]:
    import xlrd

    with xlrd.open_workbook(path, on_demand=True) as book:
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
