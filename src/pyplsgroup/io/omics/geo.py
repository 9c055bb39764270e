"""The series matrix of NCBI's Gene Expression Omnibus."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from ...data.read_options import ReadOptions
from ...data.table import Table
from ...errors import PLSError, listing
from ..reader import Reader
from ..text.cells import Row
from ..text.fixed import FIXED_OPTIONS, cells_of, labels_frame, lines_of, needed_cells, next_line, read_body
from .annotated import Annotated

BEGIN, END = "!series_matrix_table_begin", "!series_matrix_table_end"
CHARACTERISTICS = "!Sample_characteristics_"
FIELDS = {
    "!Sample_title": "title",
    "!Sample_source_name_ch1": "source_name",
    "!Sample_source_name_ch2": "source_name_ch2",
}


def read_geo(path: Path, options: ReadOptions) -> Table:
    name, rows = path.name, lines_of(path, options)
    about: list[Row] = []
    for row in rows:
        if row.cells[0].strip() == BEGIN:
            break
        if row.cells[0].startswith("!Sample_"):
            about.append(row)
    header = next_line(rows, name, f"its table, which follows the line {BEGIN}")
    accessions = header.cells[1:]
    for row in about:
        if row.cells[0] == "!Sample_geo_accession" and cells_of(row, len(header.cells), name)[1:] != accessions:
            raise PLSError(f"{name}: lines {row.line} and {header.line} do not list the same samples in one order.")
    body = read_body(_to_end(rows, name), header, name, options, range(1, len(header.cells)), missing=("null", "NULL"))
    samples = labels_frame(_sample_columns(about, len(accessions), name, options), pd.Index(accessions))
    notes = (f"{name}: its columns about the samples are {listing(samples.columns, 20)}.",) if samples.shape[1] else ()
    return Annotated(body.numbers.T, samples, body.about, notes=notes).table(name, options, turned=True)


def _to_end(rows: Iterator[Row], name: str) -> Iterator[Row]:
    """The rows of the table."""
    for count, row in enumerate(rows):
        if row.cells[0].strip() != END:
            yield row
            continue
        if count == 0:
            raise PLSError(
                f"{name} describes its samples, but holds no measurements. "
                "For a sequencing study, GEO has those among the supplementary files."
            )
        if (more := next(rows, None)) is not None:
            raise PLSError(f"{name}, line {more.line} follows {END}, which should be the last.")
        return
    raise PLSError(f"{name} is cut off: it lacks the last line, {END}.")


def _sample_columns(about: list[Row], count: int, name: str, options: ReadOptions) -> dict[str, list[str]]:
    """A characteristic is `tag: value`. One line may hold several tags, so each cell is read by itself."""
    columns: dict[str, list[str]] = {}
    seen: Counter[tuple[str, int]] = Counter()
    for row in about:
        field = row.cells[0]
        if field not in FIELDS and not field.startswith(CHARACTERISTICS):
            continue
        for i, cell in enumerate(map(str.strip, cells_of(row, count + 1, name, needed_cells(options, count))[1:])):
            if not cell:
                continue
            header, value = (FIELDS[field], cell) if field in FIELDS else _characteristic(field, cell)
            seen[header, i] += 1
            header += f"_{seen[header, i]}" if seen[header, i] > 1 else ""
            columns.setdefault(header, [""] * count)[i] = value
    return columns


def _characteristic(field: str, cell: str) -> tuple[str, str]:
    """The header of its column, and its value."""
    tag, colon, value = cell.partition(":")
    if not colon or not tag.strip():
        tag, value = "characteristics", cell
    channel = field.removeprefix(CHARACTERISTICS)
    return tag.strip() + ("" if channel == "ch1" else f"_{channel}"), value.strip()


GEO = Reader(
    read_geo,
    endings=(),
    words="GEO series matrix",
    options=FIXED_OPTIONS,
    handles_samples_in=True,
    format="geo",
    title="a GEO series matrix",
    first_line=r'"?!Series_title',
)
