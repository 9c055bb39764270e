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

from ...errors import PLSError, reading
from .batches import batches_of, offsets_of, trimmed
from .cells import Row
from .layout import Layout

BATCH_CHARACTERS = 1_000_000
DOUBLING = r'"(?:""|[^"])*+"'  # a quoted cell of CSV
ESCAPING = r'"(?:\\"|[^"])*+"'  # one of R's write.table, which writes a quote as \"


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
