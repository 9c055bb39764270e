"""From rows of text cells to a Table, with its samples in the rows or in the columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...data.join.ids import with_ids
from ...data.matrix import Origin
from ...data.read_options import ReadOptions
from ...data.stores import SideBySide
from ...data.table import Table, TextCell, check_distinct, transposed
from ...errors import PLSError
from ...runtime.parallel import default_threads, results_in_order
from ..omics import maxquant
from ..reader import Spool
from .cells import PROBED, Row, refuse_footer
from .feature_columns import features_note, features_of, find_feature_columns, with_short_names
from .layout import CORNERS, Layout, find_layout, look_like_names
from .splitting import BATCH_CELLS, batches_of, filled, is_missing, parse

GRID_OPTIONS = ("id", "skip", "header", "decimal", "fill")  # the read options that `read_grid` follows
SAMPLE_ROWS = 200
SAMPLE_CELLS = 500_000
KEPT_BATCHES = 8  # a table no larger than this keeps its text; a larger one is read again for labels
PARSING_THREADS = 2  # more could not be kept busy by the one that reads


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


class Scan:
    """The numbers of a file, its first column, and where its text cells are.

    Rows and columns are those of the file, counted from the first of the data. `text` alone is as the Table will
    have it: by feature, with the sample as its `row`. Where features are rows, it leaves out the first column.
    The `described` columns are about the features. They are kept as text, and are in neither `values` nor `text`.
    """

    def __init__(
        self,
        batches: Callable[[], Iterator[pa.Array]],
        layout: Layout,
        name: str,
        features_in_rows: bool,
        described: Sequence[int] = (),
    ) -> None:
        self._batches = batches
        self._decimal = layout.decimal
        self._kept: list[pa.Array] | None = []  # every batch, or None if there are too many
        self._first_column: list[pa.Array] = []
        self._described: dict[int, list[pa.Array]] = {j: [] for j in described}
        self.width = layout.width
        self.measured = np.delete(np.arange(self.width), list(described))  # the columns of `values`
        self.height = 0
        self.text: dict[int, TextCell] = {}
        self.first_column_has_text = False
        self.padded: list[int] = []  # the columns with a cell like 01 in the first rows

        # The first column often holds names. With it apart, the rest are one contiguous array.
        first_numbers = []
        threads = min(PARSING_THREADS, default_threads())
        parsing = results_in_order(partial(parse, layout=layout), batches(), threads, f"Reading {name}")
        with Spool() as spool, parsing as parsed:
            for batch in parsed:
                cells = batch.cells
                first_numbers.append(batch.numbers[:, :1].copy())
                spool.write(batch.numbers[:, self.measured[1:] if described else slice(1, None)].tobytes())
                self._keep(cells)
                if self.height * self.width < BATCH_CELLS:
                    self.padded = sorted({*self.padded, *_padded_columns(cells, self.width)})
                if batch.is_text[:, 0].any():
                    self.first_column_has_text = True
                if features_in_rows:
                    self._note_text_of_rows(cells, batch.is_text[:, self.measured] if described else batch.is_text)
                else:
                    self._note_text_of_columns(cells, batch.is_text)
                self.height += len(batch.numbers)
            self.after_first_column = spool.array(float, (self.height, len(self.measured) - 1))
        self.values = SideBySide([np.concatenate(first_numbers), self.after_first_column])

    def _keep(self, cells: pa.Array) -> None:
        self._first_column.append(self._column_of(cells, 0))
        for j, pieces in self._described.items():
            pieces.append(self._column_of(cells, j))
        if self._kept is not None and len(self._kept) < KEPT_BATCHES:
            self._kept.append(cells)
        else:
            self._kept = None

    def _note_text_of_columns(self, cells: pa.Array, is_text: np.ndarray) -> None:
        for j in np.flatnonzero(is_text.any(axis=0)).tolist():
            if j not in self.text:
                i = int(is_text[:, j].argmax())
                self.text[j] = TextCell(self.height + i, cells[i * self.width + j].as_py())

    def _note_text_of_rows(self, cells: pa.Array, is_text: np.ndarray) -> None:
        for i in np.flatnonzero(is_text[:, 1:].any(axis=1)).tolist():
            j = 1 + int(is_text[i, 1:].argmax())
            self.text[self.height + i] = TextCell(j, cells[i * self.width + int(self.measured[j])].as_py())

    def _column_of(self, cells: pa.Array, j: int) -> pa.Array:
        return cells.take(np.arange(j, len(cells), self.width))

    def _all_batches(self) -> Iterable[pa.Array]:
        if self._kept is not None:
            return self._kept
        return self._batches()

    def row_names(self) -> pd.Index:
        """The first column as typed, in which a cell such as NA is a name like any other."""
        return pd.Index(pa.chunked_array(self._first_column).to_pandas())

    def described(self) -> dict[int, pd.Index]:
        """The columns about features as typed, by position."""
        return {j: pd.Index(pa.chunked_array(pieces).to_pandas()) for j, pieces in self._described.items()}

    def last_row_name(self) -> str:
        """The first cell of the last row."""
        last_batch = self._first_column[-1]
        return last_batch[-1].as_py()

    def respelt(self) -> np.ndarray:
        """The columns with a fraction that ends in 0, unless all their numbers have equally many decimals."""
        ends_in_zero = np.zeros(self.width, bool)
        fewest, most = np.full(self.width, np.inf), np.zeros(self.width)
        for cells in self._all_batches():
            mark = pc.find_substring(cells, self._decimal).to_numpy().reshape(-1, self.width)
            lengths = pc.binary_length(cells).to_numpy().reshape(-1, self.width)
            decimals = np.where(mark >= 0, lengths - mark - 1, np.nan)
            has_zero = pc.ends_with(cells, "0").to_numpy(zero_copy_only=False).reshape(-1, self.width)
            ends_in_zero |= (has_zero & (decimals > 1)).any(axis=0)
            fewest, most = np.fmin(fewest, np.fmin.reduce(decimals)), np.fmax(most, np.fmax.reduce(decimals))
        return np.flatnonzero(ends_in_zero & (fewest < most))

    def column(self, j: int) -> np.ndarray:
        """A column as typed, with None for missing cells."""
        if j == 0:
            return _labels(self._first_column)
        return _labels([self._column_of(cells, j) for cells in self._all_batches()])

    def row(self, i: int) -> np.ndarray:
        """A row of `values` as typed, with None for missing cells."""
        start = i * self.width
        for cells in self._all_batches():
            if start < len(cells):
                return _labels([cells.slice(start, self.width)])[self.measured]
            start -= len(cells)
        raise PLSError("A table changed while it was being read.")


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


def _padded_columns(cells: pa.Array, width: int) -> list[int]:
    is_padded = pc.match_substring_regex(cells, r"^0\d").to_numpy(zero_copy_only=False).reshape(-1, width)
    return np.flatnonzero(is_padded.any(axis=0)).tolist()


def _labels(pieces: list[pa.Array]) -> np.ndarray:
    joined = pa.chunked_array(pieces)
    return pc.if_else(is_missing(joined), None, joined).to_numpy()
