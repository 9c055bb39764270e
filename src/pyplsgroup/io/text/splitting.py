"""Splitting the lines of a text file into cells: many lines at once where they are plain, or else one by one."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ...data.table import FILL_ADVICE, SHORT_LINE
from ...errors import PLSError, counted, reading
from .cells import MISSING, NUMBER, Row
from .layout import Layout

BATCH_CHARACTERS = 1_000_000
DOUBLING = r'"(?:""|[^"])*+"'  # a quoted cell of CSV
ESCAPING = r'"(?:\\"|[^"])*+"'  # one of R's write.table, which writes a quote as \"
BATCH_CELLS = 200_000


def open_text(path: Path, encoding: str | None = None, errors: str = "strict") -> IO[str]:
    """Open a file, gzipped or not, and leave its line ends as they are."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding or "utf-8-sig", errors=errors, newline="")


def is_made_of(line: str, quoted: str, separator: str) -> bool:
    """Whether each cell of a line either has this pattern or has no quotes."""
    between = re.escape(separator)
    cell = f' *+(?:{quoted}|[^"{between}]*+)'
    return re.fullmatch(f"{cell}(?:{between}{cell})*+", line.rstrip()) is not None


def with_doubled_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The lines with R's escaped quotes written as in CSV. Any other backslash is an ordinary character."""
    for line in lines:
        escapes = '\\"' in line and is_made_of(line, ESCAPING, separator)
        yield line.replace('\\"', '""') if escapes and not is_made_of(line, DOUBLING, separator) else line


def _without_quotes(text: str, separator: str) -> str | None:
    """None unless every quote is one of a pair round a whole cell that does not need them."""
    if '"' not in text:
        return text
    ends = re.escape(separator) + "\n"
    is_needless = re.fullmatch(rf'(?:[^"]*+(?<![^{ends}])"[^"\\{ends}]*+"(?![^{ends}]))*+[^"]*+', text)
    return text.replace('"', "") if is_needless else None


def _plain_batch(text: str, separator: str, width: int) -> pa.Array | None:
    """Lines cut at every separator. None unless that is right, and makes each line a whole row that is not blank."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    plain = _without_quotes(text if text.endswith("\n") else text + "\n", separator)
    if plain is None:
        return None
    encoded = plain.encode()
    codes = np.frombuffer(encoded, np.uint8)
    ends_line = codes == ord("\n")
    ends = np.flatnonzero(ends_line | (codes == ord(separator)))
    if len(ends) != width * np.count_nonzero(ends_line) or not ends_line[ends[width - 1 :: width]].all():
        return None
    offsets = np.arange(0, -len(ends) - 1, -1, dtype=np.int32)  # each cell moves up by the separators before it
    offsets[1:] += ends + 1
    joined = encoded.translate(None, f"{separator}\n".encode())
    cells = trimmed(pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(joined)))
    return cells if np.diff(offsets_of(cells)[::width]).all() else None


@dataclass(frozen=True)
class TextFile:
    """Each call of `rows` or `batches` starts a pass over the file."""

    path: Path
    separator: str
    encoding: str | None

    def rows(self) -> Iterator[Row]:
        with reading(self.path, "table"), open_text(self.path, self.encoding) as file:
            yield from self._rows(file, 1)

    def batches(self, layout: Layout) -> Iterator[pa.Array]:
        """What `batches_of` would make of the rows. It takes over from the first batch that is not plain."""
        can_be_plain = layout.left == 0 and self.separator.isascii() and self.separator != " "  # spaces come in runs
        with reading(self.path, "table"), open_text(self.path, self.encoding) as file:
            line = layout.first_line
            for _ in range(line - 1):
                file.readline()
            while text := file.read(BATCH_CHARACTERS) + file.readline():
                batch = _plain_batch(text, self.separator, layout.width) if can_be_plain else None
                if batch is None:
                    rest = chain(io.StringIO(text, newline=""), file)
                    yield from batches_of(self._rows(rest, line), layout, self.path.name)
                    return
                yield batch
                line += len(batch) // layout.width

    def _rows(self, lines: Iterable[str], first_line: int) -> Iterator[Row]:
        lines = with_doubled_quotes(lines, self.separator)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = first_line
        try:
            for cells in reader:
                yield Row(line, cells)
                line = first_line + reader.line_num  # a quoted cell may span lines
        except csv.Error as error:
            message = f"{self.path}, line {line} cannot be split into cells ({error}). Check its quotes."
            raise PLSError(message) from None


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
