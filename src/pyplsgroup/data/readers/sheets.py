"""Spreadsheets."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ...errors import PLSError, counted, listing, nearest, reading
from ..read_options import ReadOptions
from ..table import Table
from .cells import MISSING, Row
from .grid import GRID_OPTIONS, read_grid
from .reader import Reader
from .sheet_errors import ErrorCell, error_cells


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
