"""CSV, TSV and their kin, gzipped or not."""

import csv
import gzip
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from ...errors import PLSError, reading
from ..read_options import ReadOptions
from ..table import Table
from .cells import Row, is_text
from .grid import GRID_OPTIONS, read_grid
from .reader import Reader

SEPARATORS = ("\t", ";", "|", ",", " ")  # in order of preference: commas may be decimal marks
PROBED_LINES = 12

_DOUBLING = r'"(?:""|[^"])*+"'  # a quoted cell of CSV
_ESCAPING = r'"(?:\\"|[^"])*+"'  # one of R's write.table, which writes a quote as \"
_QUOTED_THEN_SPACE = re.compile(rf"(?:{_DOUBLING}|{_ESCAPING}) +[^\s,;|]")
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3} \d{3}([.,]\d+)?")


def open_text(path: Path, encoding: str | None = None) -> IO[str]:
    """Open a file, gzipped or not, and leave its line ends as they are."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding or "utf-8-sig", newline="")


def _is_made_of(line: str, quoted: str, separator: str) -> bool:
    """Whether each cell of a line either has this pattern or has no quotes."""
    between = re.escape(separator)
    cell = f' *+(?:{quoted}|[^"{between}]*+)'
    return re.fullmatch(f"{cell}(?:{between}{cell})*+", line.rstrip()) is not None


def _with_doubled_quotes(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The lines with R's escaped quotes written as in CSV. Any other backslash is an ordinary character."""
    for line in lines:
        escapes = '\\"' in line and _is_made_of(line, _ESCAPING, separator)
        yield line.replace('\\"', '""') if escapes and not _is_made_of(line, _DOUBLING, separator) else line


def _split_rows(path: Path, separator: str, encoding: str | None) -> Iterator[Row]:
    with reading(path, "table"), open_text(path, encoding) as file:
        lines = _with_doubled_quotes(file, separator)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield Row(line, cells)
                line = reader.line_num + 1  # a quoted cell may span lines
        except csv.Error as error:
            raise PLSError(f"{path}, line {line} cannot be split into cells ({error}). Check its quotes.") from None


def _separator(path: Path, options: ReadOptions) -> str:
    """The one that splits the most of the first lines into equally many cells."""
    with reading(path, "table"), open_text(path, options.encoding) as file:
        after_skip = islice(file, options.skip, None)
        lines = [line for line in islice(after_skip, PROBED_LINES) if line.strip()]
    if any("\0" in line for line in lines):
        raise PLSError(f"{path} is not UTF-8 text. Save it as UTF-8, or give its encoding, as in `encoding: utf-16`.")
    if _has_space_after_quotes(lines):
        return " "
    has_quotes = any('"' in line for line in lines)
    best = "\t"
    most = 0
    for separator in SEPARATORS:
        if separator == options.decimal and not has_quotes:
            continue
        if separator == " " and most > 0:  # spaces separate only where nothing else does
            continue
        count = _lines_split_alike(lines, separator)
        if count > most and count >= len(lines) / 3:
            best = separator
            most = count
    return " " if most == 0 and _has_two_spaced_columns(lines) else best


def _has_space_after_quotes(lines: list[str]) -> bool:
    """Whether some line has a space and another cell after its first, quoted cell, as write.table writes them."""
    return any(_QUOTED_THEN_SPACE.match(line) and _is_made_of(line, _ESCAPING, " ") for line in lines)


def _has_two_spaced_columns(lines: list[str]) -> bool:
    """Whether each line below the first is a number after a name of its own, or after another number.

    Otherwise two words may be one label, such as `stage 2`, or one number, such as `1 250`.
    """
    below = [line.strip() for line in lines[1:]]
    rows = [line.split() for line in below]
    if len(rows) < 2 or any(len(row) != 2 or is_text(row[1]) for row in rows):
        return False
    names = [row[0] for row in rows if is_text(row[0])]
    return len(set(names)) == len(names) and not all(map(_SPACED_THOUSANDS.fullmatch, below))


def _lines_split_alike(lines: list[str], separator: str) -> int:
    """The most lines that a separator splits into the same number of cells: two or more, or three for a space."""
    try:
        rows = csv.reader(_with_doubled_quotes(lines, separator), delimiter=separator, skipinitialspace=True)
        widths = [len(cells) for cells in rows]
    except csv.Error:  # one enormous cell
        return 0
    least = 3 if separator == " " else 2
    counts = Counter(width for width in widths if width >= least)
    return max(counts.values(), default=0)


def read_delimited(path: Path, options: ReadOptions) -> Table:
    separator = options.sep or _separator(path, options)
    return read_grid(lambda: _split_rows(path, separator, options.encoding), path.name, options, separator)


DELIMITED = Reader(
    read_delimited,
    endings=(".csv", ".tsv", ".tab", ".txt", ".dat"),
    words=".csv, .tsv and .txt (also with .gz)",
    options=(*GRID_OPTIONS, "sep", "encoding"),
    gzipped=True,
    handles_samples_in=True,
)
