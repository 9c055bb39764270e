"""CSV, TSV and their kin, gzipped or not."""

import csv
import re
from collections import Counter
from itertools import islice
from pathlib import Path

from ...data.read_options import ReadOptions
from ...data.table import Table
from ...errors import PLSError, reading
from ..reader import Reader
from .cells import is_text
from .grid import GRID_OPTIONS, read_grid
from .splitting import DOUBLING, ESCAPING, TextFile, is_made_of, open_text, with_doubled_quotes

SEPARATORS = ("\t", ";", "|", ",", " ")  # in order of preference: commas may be decimal marks
PROBED_LINES = 12

_QUOTED_THEN_SPACE = re.compile(rf"(?:{DOUBLING}|{ESCAPING}) +[^\s,;|]")
_SPACED_THOUSANDS = re.compile(r"[+-]?\d{1,3} \d{3}([.,]\d+)?")


def find_separator(path: Path, options: ReadOptions) -> str:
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
    return any(_QUOTED_THEN_SPACE.match(line) and is_made_of(line, ESCAPING, " ") for line in lines)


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
        rows = csv.reader(with_doubled_quotes(lines, separator), delimiter=separator, skipinitialspace=True)
        widths = [len(cells) for cells in rows]
    except csv.Error:  # one enormous cell
        return 0
    least = 3 if separator == " " else 2
    counts = Counter(width for width in widths if width >= least)
    return max(counts.values(), default=0)


def read_delimited(path: Path, options: ReadOptions) -> Table:
    file = TextFile(path, options.sep or find_separator(path, options), options.encoding)
    return read_grid(file.rows, path.name, options, file.separator, file.batches)


DELIMITED = Reader(
    read_delimited,
    endings=(".csv", ".tsv", ".tab", ".txt", ".dat"),
    words=".csv, .tsv and .txt (also with .gz)",
    options=(*GRID_OPTIONS, "sep", "encoding"),
    gzipped=True,
    handles_samples_in=True,
    format="table",
)
