"""Text files whose format fixes where the header is, and says which columns hold the measurements."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.read_options import ReadOptions
from ...data.table import FILL_ADVICE, SHORT_LINE, number_advice
from ...errors import PLSError, counted, reading, warn
from ..reader import Spool
from .cells import MISSING, Row, refuse_footer
from .layout import Layout
from .splitting import BATCH_CELLS, filled, open_text, parse, trimmed

FIXED_OPTIONS = ("id", "encoding", "sep", "decimal", "fill")


def lines_of(path: Path, options: ReadOptions, always_ended: bool = False) -> Iterator[Row]:
    """The lines that are not blank, cut at tabs. These formats do not escape quotes, so those end no cell.

    `always_ended` says that the program that writes such files ends the last line too.
    """
    separator, text = options.sep or "\t", "\n"
    with reading(path, "table"), open_text(path, options.encoding) as file:
        for line, text in enumerate(file, 1):
            yield from filled([Row(line, _cells(text.rstrip("\r\n"), separator), text.endswith(("\n", "\r")))])
    if always_ended:
        warn_of_open_end(path, text)


def warn_of_open_end(path: Path, last_line: str) -> None:
    """A last number that has lost digits would pass for a smaller one. A gzipped file's checksum rules that out."""
    if last_line[-1:].isdigit() and path.suffix.lower() != ".gz":
        warn(f"The last line of {path.name} has no line end, so the file may be cut off.")


def _cells(text: str, separator: str) -> list[str]:
    if separator == " ":
        cells = text.split()
    elif separator == "\t":
        cells = text.split("\t")
    else:  # the file has been through a spreadsheet
        return next(csv.reader([text], delimiter=separator))
    return [_unquoted(cell.strip()) for cell in cells] if '"' in text else cells


def _unquoted(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell


def next_line(rows: Iterator[Row], name: str, what: str) -> Row:
    """The next row, trimmed and without empty cells at its end."""
    row = next(rows, None)
    if row is None:
        raise PLSError(f"{name} is cut off: it ends before {what}.")
    row = Row(row.line, [cell.strip() for cell in row.cells])
    return Row(row.line, row.cells[: row.extent()])


def cells_of(row: Row, width: int, name: str, needed: int | None = None) -> list[str]:
    """As many cells as the header has. A whole line may end early, if it has the first `needed`."""
    count, needed = len(row.cells), width if needed is None else needed
    if count == width:
        return row.cells
    is_too_short = count < needed or (count == needed < width and not row.is_ended)
    if is_too_short or any(map(str.strip, row.cells[width:])):
        advice = f" {FILL_ADVICE}" if is_too_short else ""
        raise PLSError(
            f"{name}, line {row.line} has {counted(count, 'cell')} where the header has {width:,}. "
            f"The file may be cut off or damaged.{advice}"
        )
    return row.cells[:width] + [""] * (width - count)


def needed_cells(options: ReadOptions, *used: int) -> int:
    """How many cells a line must have, if these columns are used."""
    return 0 if options.fill else 1 + max(used)


def _is_gap(cell: str) -> bool:
    return cell in MISSING or cell.startswith(SHORT_LINE)


def labels_frame(columns: Mapping[str, Sequence[str]], index: pd.Index) -> pd.DataFrame:
    """Columns of cells as they were typed, with None for the missing ones."""
    labels = {header: [None if _is_gap(cell) else cell for cell in cells] for header, cells in columns.items()}
    return pd.DataFrame(labels, index, dtype=object)


@dataclass(frozen=True, eq=False)
class Body:
    """The rows below a header."""

    numbers: np.ndarray
    names: pd.Index  # of the rows
    about: pd.DataFrame  # the columns that describe the rows, indexed by their names


def read_body(
    rows: Iterable[Row],
    header: Row,
    name: str,
    options: ReadOptions,
    measured: Sequence[int],
    described: Sequence[int] = (),
    names_in: int = 0,
    missing: Sequence[str] = (),
    marks: Sequence[int] = (),
) -> Body:
    """One pass over the rows. Columns are given by position, and `missing` has the format's own words for a gap.

    The `marks` are described columns that say which rows to drop, so that a short line cannot do without them.
    """
    if not measured:
        raise PLSError(f"{name}, line {header.line} names no column of measurements. The file is cut off or damaged.")
    if unnamed := [j for j in measured if not header.cells[j]]:
        raise PLSError(f"{name}, line {header.line}: column {unnamed[0] + 1} has no name.")
    width = len(header.cells)
    needed = needed_cells(options, names_in, *measured, *marks)
    whole_rows = (Row(row.line, cells_of(row, width, name, needed)) for row in rows)
    layout = Layout(header.line + 1, 0, len(measured), None, options.decimal or ".", ())
    texts: dict[int, list[str]] = {j: [] for j in (names_in, *described)}
    with Spool() as spool:
        while batch := list(islice(whole_rows, max(1, BATCH_CELLS // width))):
            cells = [row.cells for row in batch]
            for j, column in texts.items():
                column += [own[j].strip() for own in cells]
            if "" in (names := texts[names_in][-len(batch) :]):
                raise PLSError(f"{name}, line {batch[names.index('')].line} has no name in column {names_in + 1}.")
            flat = trimmed(pa.array([own[j] for own in cells for j in measured], pa.string()))
            parsed = parse(pc.if_else(pc.is_in(flat, pa.array(missing, pa.string())), "", flat), layout)
            if parsed.is_text.any():
                i, k = np.argwhere(parsed.is_text)[0]
                raise _not_a_number(name, batch[i], header, measured[k])
            spool.write(parsed.numbers.tobytes())
        if not texts[names_in]:
            raise PLSError(f"{name} has a header but no rows.")
        refuse_footer(texts[names_in][-1], name)
        numbers = spool.array(float, (len(texts[names_in]), len(measured)))
    index = pd.Index(texts[names_in], name=header.cells[names_in])
    return Body(numbers, index, labels_frame({header.cells[j]: texts[j] for j in described}, index))


def _not_a_number(name: str, row: Row, header: Row, column: int) -> PLSError:
    cell = row.cells[column].strip()
    place = f"{name}, line {row.line}, column {header.cells[column]!r}"
    return PLSError(f"{place} holds {cell!r}, which is not a number.{number_advice(cell)}")
