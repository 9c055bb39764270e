"""From rows of text cells to a Table, with its samples in the rows or in the columns."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa

from ...errors import PLSError
from ..join.ids import with_ids
from ..origin import Origin
from ..read_options import ReadOptions
from ..table import Table, TextCell, check_distinct, transposed
from . import maxquant
from .batches import batches_of, filled
from .cells import PROBED, Row, refuse_footer
from .feature_columns import features_note, features_of, find_feature_columns
from .header import CORNERS, look_like_names
from .layout import Layout, find_layout
from .sample_names import with_short_names
from .scan import Scan

GRID_OPTIONS = ("id", "skip", "header", "decimal", "fill")  # the read options that `read_grid` follows
SAMPLE_ROWS = 200
SAMPLE_CELLS = 500_000


def read_grid(
    rows: Callable[[], Iterator[Row]],
    name: str,
    options: ReadOptions,
    separator: str = "",
    batches: Callable[[Layout], Iterator[pa.Array]] | None = None,
) -> Table:
    """A table from a format of text cells. Each call of `rows` starts a pass over every line.

    A format gives `batches` if it has a quicker way to what `batches_of` makes of its rows.
    """
    skipped = options.skip or 0
    sample = _sample(filled(row for row in rows() if row.line > skipped))
    if (start := maxquant.header_line(sample, options)) is not None:
        return maxquant.from_rows(filled(row for row in rows() if row.line >= start), name, options)
    layout = find_layout(sample, name, options, separator)

    def data() -> Iterator[pa.Array]:
        return batches_of(rows(), layout, name) if batches is None else batches(layout)

    samples_in_columns = options.samples_in == "columns"
    columns = None
    if layout.header is not None:
        columns = pd.Index(layout.header)
        _refuse_unnamed(columns, name)
        check_distinct(columns, "sample IDs" if samples_in_columns else "column names", name)
    described = find_feature_columns(sample, layout) if samples_in_columns else []
    scan = Scan(data, layout, name, samples_in_columns, described)
    columns = None if columns is None else columns[scan.measured]
    if scan.width > 1:
        refuse_footer(scan.last_row_name(), name)
    table = Table(name, scan.values, columns, notes=layout.notes, origin=_origin(rows, layout))
    if samples_in_columns:
        return _from_columns(scan, table, layout, options.id if isinstance(options.id, str) else None)
    table = replace(table, text=scan.text, cells=cache(scan.column))
    if columns is not None:
        table = replace(table, padded=frozenset(columns[scan.padded]), respelt=lambda: columns[scan.respelt()])
    return with_ids(table, options.id)


def _origin(rows: Callable[[], Iterator[Row]], layout: Layout) -> Origin:
    def data() -> Iterator[Row]:
        return (row for row in filled(rows()) if row.line >= layout.first_line)

    def line_of_row(number: int) -> int | None:
        return next((row.line for row in islice(data(), number, None)), None)

    def line_of_name(name: str) -> int | None:
        leading = slice(layout.left, layout.left + 2)  # the names may follow a row index
        lines = [row.line for row in data() if name in map(str.strip, row.cells[leading])]
        return lines[0] if len(lines) == 1 else None

    return Origin(line_of_row=line_of_row, line_of_name=line_of_name)


def _sample(rows: Iterator[Row]) -> list[Row]:
    """The first rows. Of a very wide table fewer are taken, once their length has settled."""
    sample = []
    cells = 0
    for row in rows:
        sample.append(row)
        cells += len(row.cells)
        settled = len(sample) > 2 and len(sample[-3].cells) == len(row.cells)
        if len(sample) >= SAMPLE_ROWS or (cells > SAMPLE_CELLS and settled):
            break
    return sample


def _refuse_unnamed(header: pd.Index, name: str) -> None:
    """Only the first column may lack a name."""
    unnamed = np.flatnonzero(header[1:] == "")
    if len(unnamed):
        raise PLSError(
            f"{name}: column {unnamed[0] + 2} has no name in the header. "
            "Name or remove it, or see the read option `skip`."
        )


def _from_columns(scan: Scan, as_in_file: Table, layout: Layout, id_row: str | None) -> Table:
    """Turn a table that has its samples in columns. Its first column names the features, unless it is a sample."""
    corner = None if as_in_file.columns is None else as_in_file.columns[0].lower()
    first_sample, features, described = 0, None, scan.described()
    if scan.first_column_has_text or corner in CORNERS or described or _starts_with_numeric_names(scan):
        first_sample, names = 1, scan.row_names()
        if described:
            features = features_of(names, described, layout.header)
            names = features.index
            as_in_file = replace(as_in_file, notes=(*as_in_file.notes, features_note(as_in_file.name, features)))
        samples = None if as_in_file.columns is None else as_in_file.columns[1:]
        as_in_file = replace(as_in_file, values=scan.after_first_column, ids=names, columns=samples)
    text = {feature: TextCell(cell.row - first_sample, cell.text) for feature, cell in scan.text.items()}

    @cache
    def cells(feature: int) -> np.ndarray:
        return scan.row(feature)[first_sample:]

    table = with_short_names(replace(transposed(as_in_file), text=text, cells=cells, features=features))
    if id_row is None and table.ids is not None:
        return table
    if id_row is not None and id_row.lower() == corner:  # the row named is the header
        return table
    return with_ids(table, id_row)


def _starts_with_numeric_names(scan: Scan) -> bool:
    probe = scan.values[:PROBED]
    return look_like_names(probe[:, 0], probe[:, 1:PROBED].T)
