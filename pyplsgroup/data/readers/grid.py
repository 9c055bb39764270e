"""From rows of text cells to a Table, a batch at a time, however long or wide."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import PLSError, counted
from ...runtime.parallel import progress
from ..stores import SideBySide
from ..table import Table, check_distinct, transposed, with_ids
from .layout import CORNERS, MISSING, NUMBER, Layout, Row, find_layout, look_like_names
from .options import ReadOptions
from .spool import Spool

BATCH_CELLS = 200_000
KEPT_BATCHES = 8  # a table no larger than this keeps its text; a larger one is read again for labels
SAMPLE_ROWS, SAMPLE_CELLS = 200, 500_000
FOOTERS = ("total", "totals", "grand total", "sum", "mean", "average")

_missing = pa.array(MISSING)


def _sample(rows: Iterator[Row]) -> list[Row]:
    sample, cells = [], 0
    for row in rows:
        sample.append(row)
        cells += len(row[1])
        if len(sample) >= SAMPLE_ROWS or (
            cells > SAMPLE_CELLS and len(sample) > 2 and len(sample[-3][1]) == len(row[1])
        ):
            break
    return sample


def _batches(rows: Iterator[Row], layout: Layout, name: str) -> Iterator[pa.Array]:
    """Whole rows of trimmed cells, flattened."""
    flat: list[str] = []
    for line, cells in rows:
        if line < layout.first_line:
            continue
        if len(cells) != layout.right or layout.left:
            outside = [cell for cell in cells[: layout.left] + cells[layout.right :] if cell.strip()]
            if outside or len(cells) < layout.right:
                raise PLSError(
                    f"{name}, line {line} has {counted(len(cells), 'cell')} where the other rows have {layout.right}: "
                    f"it starts with {cells[0][:40]!r}. Complete or remove it, "
                    "or see the read options `sep` and `skip`."
                )
            cells = cells[layout.left : layout.right]
        flat += cells
        if len(flat) >= BATCH_CELLS:
            yield pc.utf8_trim_whitespace(pa.array(flat, pa.string()))
            flat = []
    if flat:
        yield pc.utf8_trim_whitespace(pa.array(flat, pa.string()))


def _numbers(cells: pa.Array, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """The cells as numbers, and which of them are text."""
    present = pc.invert(pc.is_in(cells, _missing))
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "_"), ",", ".")
    valid = pc.match_substring_regex(cells, NUMBER)
    numbers = pc.cast(pc.if_else(valid, cells, None), pa.float64())
    return numbers.to_numpy(zero_copy_only=False), pc.and_not(present, valid).to_numpy(zero_copy_only=False)


def _labels(cells: list[pa.Array]) -> np.ndarray:
    joined = pa.chunked_array(cells)
    return pc.if_else(pc.is_in(joined, _missing), None, joined).to_numpy()


class _Grid:
    """A pass over the rows that keeps the numbers, the first column, and where the text cells are."""

    def __init__(self, rows: Callable[[], Iterator[Row]], layout: Layout, name: str, by_rows: bool) -> None:
        self.width = width = layout.right - layout.left
        self.read = lambda: _batches(rows(), layout, name)
        self.kept: list[pa.Array] | None = []
        self.first: list[pa.Array] = []
        self.text: dict[int, tuple[int, str]] = {}  # by column or, if asked for, by row without the first column
        self.first_text: dict[int, tuple[int, str]] = {}
        self.padded: set[int] = set()
        self.height = 0
        leading = []
        with Spool() as spool, progress(f"Reading {name}", None) as tick:
            for cells in self.read():
                numbers, text = (part.reshape(-1, width) for part in _numbers(cells, layout.decimal))
                spool.write(numbers[:, 1:].tobytes())
                leading.append(numbers[:, :1].copy())
                self._remember(cells, text, by_rows)
                self.height += len(numbers)
                tick()
            self.values = SideBySide([np.concatenate(leading), spool.array(float, (self.height, width - 1))])

    def _remember(self, cells: pa.Array, text: np.ndarray, by_rows: bool) -> None:
        width = self.width
        if not self.height:
            padded = pc.match_substring_regex(cells, r"^0\d").to_numpy(zero_copy_only=False)
            self.padded = set(np.flatnonzero(padded.reshape(-1, width).any(axis=0)).tolist())
        self.first.append(cells.take(np.arange(0, len(cells), width)))
        self.kept = [*self.kept, cells] if self.kept is not None and len(self.kept) < KEPT_BATCHES else None
        for j in np.flatnonzero(text[:, : 1 if by_rows else None].any(axis=0)).tolist():
            i = int(text[:, j].argmax())
            (self.first_text if by_rows else self.text).setdefault(j, (self.height + i, cells[i * width + j].as_py()))
        for i in np.flatnonzero(text[:, 1:].any(axis=1)).tolist() if by_rows else ():
            j = int(text[i, 1:].argmax()) + 1
            self.text[self.height + i] = (j, cells[i * width + j].as_py())

    def column(self, j: int) -> np.ndarray:
        if j == 0:
            return _labels(self.first)
        return _labels([cells.take(np.arange(j, len(cells), self.width)) for cells in self.kept or self.read()])

    def row(self, i: int) -> np.ndarray:
        for cells in self.kept or self.read():
            if i * self.width < len(cells):
                return _labels([cells.slice(i * self.width, self.width)])
            i -= len(cells) // self.width
        raise PLSError("A table changed while it was being read.")


def _by_columns(grid: _Grid, table: Table, id_row: str | None) -> Table:
    """The first column names the features, unless it is plainly a sample."""
    probe = grid.values[:2000]
    corner = "?" if table.columns is None else table.columns[0].lower()
    named = bool(grid.first_text) or corner in CORNERS or look_like_names(probe[:, 0], probe[:, 1:2000].T)
    if named:
        names = pd.Index(pa.chunked_array(grid.first).to_pandas())
        samples = None if table.columns is None else table.columns[1:]
        table = replace(table, values=grid.values.parts[1], ids=names, columns=samples)
    text = {i: (j - named, cell) for i, (j, cell) in grid.text.items()}
    table = replace(transposed(table), text=text, cells=cache(lambda i: grid.row(i)[named:]))
    if id_row is not None and id_row.lower() == corner:
        return table
    return with_ids(table, id_row) if table.ids is None or id_row is not None else table


def read_grid(rows: Callable[[], Iterator[Row]], name: str, options: ReadOptions, separator: str = "") -> Table:
    """`rows` starts a pass over every line, numbered from 1."""

    def filled() -> Iterator[Row]:
        return (row for row in rows() if row[0] > (options.skip or 0) and any(map(str.strip, row[1])))

    layout = find_layout(_sample(filled()), name, options, separator)
    by_columns = options.samples_in == "columns"
    columns = None if layout.header is None else pd.Index(layout.header)
    if columns is not None:
        for j in np.flatnonzero(columns[1:] == "")[:1]:
            raise PLSError(
                f"{name}: column {j + 2} has no name in the header. Name or remove it, or see the read option `skip`."
            )
        check_distinct(columns, "sample IDs" if by_columns else "column names", name)
    grid = _Grid(filled, layout, name, by_columns)
    last = grid.first[-1][-1].as_py()
    if last.lower().rstrip(" :.") in FOOTERS and grid.width > 1:
        raise PLSError(f"The last row of {name}, {last!r}, looks like a summary and not data. Remove or rename it.")
    table = Table(name, grid.values, columns, notes=layout.notes)
    if by_columns:
        return _by_columns(grid, table, options.id)
    padded = frozenset() if columns is None else frozenset(columns[sorted(grid.padded)])
    return with_ids(replace(table, text=grid.text, cells=cache(grid.column), padded=padded), options.id)
