"""A batch is whole rows of trimmed cells in one flat array. This makes batches from rows, and numbers from batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...errors import PLSError, counted
from ..spelling import FILL_ADVICE, SHORT_LINE
from .cells import MISSING, NUMBER, Row
from .layout import Layout

BATCH_CELLS = 200_000


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    """The rows that are not blank."""
    return (row for row in rows if any(map(str.strip, row.cells)))


def batches_of(rows: Iterable[Row], layout: Layout, name: str) -> Iterator[pa.Array]:
    flat: list[str] = []
    lacking: dict[int, str] = {}  # what stands for a column's absent cells
    for row in filled(rows):
        if row.line < layout.first_line:
            continue
        if len(row.cells) == layout.right and layout.left == 0:
            flat += row.cells
        else:
            flat += _data_cells(row, layout, name)
            for j in range(len(row.cells), layout.right):
                flat.append(
                    "" if layout.fill else lacking.setdefault(j, f"{SHORT_LINE}{row.line} has {len(row.cells)} cells")
                )
        if len(flat) >= BATCH_CELLS:
            yield trimmed(pa.array(flat, pa.string()))
            flat = []
    if flat:
        yield trimmed(pa.array(flat, pa.string()))


def _data_cells(row: Row, layout: Layout, name: str) -> list[str]:
    """A row without its margins, which must be blank."""
    margins = row.cells[: layout.left] + row.cells[layout.right :]
    may_be_short = layout.fill or (layout.keeps_places and len(row.cells) > layout.left + 1)
    is_too_short = len(row.cells) < layout.right and not may_be_short
    if is_too_short or any(map(str.strip, margins)):
        advice = FILL_ADVICE if is_too_short else "Mend or remove it, or see the read options `sep` and `skip`."
        raise PLSError(
            f"{name}, line {row.line} has {counted(len(row.cells), 'cell')} where the table has "
            f"{layout.right}: it starts with {row.cells[0][:40]!r}. {advice}"
        )
    return row.cells[layout.left : layout.right]


def offsets_of(cells: pa.Array) -> np.ndarray:
    """Where in its bytes each cell starts, and then where the last ends."""
    return np.frombuffer(cells.buffers()[1], np.int32, len(cells) + 1, 4 * cells.offset)


def _bytes_of(cells: pa.Array) -> np.ndarray:
    """They are signed, so those beyond ASCII are negative."""
    return np.frombuffer(cells.buffers()[2], np.int8)


def trimmed(cells: pa.Array) -> pa.Array:
    """Without white space round each cell. Most batches have none, and it is far quicker to see that than to trim."""
    return pc.utf8_trim_whitespace(cells) if _bytes_of(cells).min(initial=127) <= ord(" ") else cells


@dataclass(frozen=True, eq=False)
class Parsed:
    """A batch, and the same as two matrices."""

    cells: pa.Array
    numbers: np.ndarray  # NaN for missing cells and text
    is_text: np.ndarray


def parse(batch: pa.Array, layout: Layout) -> Parsed:
    cells = batch
    if layout.decimal == ",":
        cells = pc.replace_substring(cells, ".", "_")  # a cell with a point is then no number
        cells = pc.replace_substring(cells, ",", ".")
    numbers, is_text = _obvious_numbers(cells, layout.width), np.zeros(len(cells), bool)
    places = np.flatnonzero(~np.isfinite(numbers))
    others = cells.take(places)
    is_number = pc.match_substring_regex(others, NUMBER)
    numbers[places] = _as_floats(others, is_number)
    is_text[places] = pc.invert(pc.or_(is_number, is_missing(others))).to_numpy(zero_copy_only=False)
    return Parsed(batch, numbers.reshape(-1, layout.width), is_text.reshape(-1, layout.width))


def is_missing(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    return pc.is_in(cells, pa.array(MISSING))


def _as_floats(cells: pa.Array, chosen: pa.Array) -> np.ndarray:
    """The chosen cells, correctly rounded, and NaN for the others."""
    return pc.cast(pc.if_else(chosen, cells, None), pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def _obvious_numbers(cells: pa.Array, width: int) -> np.ndarray:
    """The cells that start as numbers do, if all of them are numbers. NaN for the rest, and in the first column.

    This saves matching each cell with NUMBER. Where Arrow's reading is finite, the pattern would have matched.
    """
    starts, text = offsets_of(cells), _bytes_of(cells)
    if not len(text):
        return np.full(len(cells), np.nan)
    first = text.take(starts[:-1], mode="clip")
    is_likely = (first >= ord("+")) & (first <= ord("9")) & (starts[1:] > starts[:-1])  # signs, the point and digits
    is_likely[::width] = False  # names such as 1007_s_at
    try:
        return _as_floats(cells, pa.array(is_likely))
    except pa.ArrowInvalid:
        return np.full(len(cells), np.nan)
