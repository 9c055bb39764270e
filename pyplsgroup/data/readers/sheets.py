"""Spreadsheets."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from ...errors import PLSError, listing, nearest, reading
from ..table import Table
from .grid import read_grid
from .options import ReadOptions


def _typed(cell: Any, decimal: str) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return str(cell)


def read_sheet(path: Path, options: ReadOptions) -> Table:
    with reading(path, "workbook"), CalamineWorkbook.from_path(path) as book:
        names = book.sheet_names
        shown = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheet = (shown or names)[0] if options.sheet is None else options.sheet
        if sheet not in names and sheet.isdecimal() and 1 <= int(sheet) <= len(names):
            sheet = names[int(sheet) - 1]
        if sheet not in names:
            raise PLSError(f"{path.name} has no sheet {sheet!r}. {nearest(sheet, names)}")
        cells = book.get_sheet_by_name(sheet).to_python(skip_empty_area=False)
    options = replace(options, decimal=(decimal := options.decimal or "."))
    name = path.name if len(names) == 1 else f"{path.name} (sheet {sheet})"
    table = read_grid(lambda: enumerate(([_typed(cell, decimal) for cell in row] for row in cells), 1), name, options)
    if options.sheet is None and len(shown) > 1:
        note = (
            f"{path.name} has the sheets {listing(shown)}; the first was read. The read option `sheet` names another."
        )
        table = replace(table, notes=(*table.notes, note))
    return table
