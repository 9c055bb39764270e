"""CSV, TSV and their kin, gzipped or not."""

import csv
import gzip
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import IO

from ...errors import PLSError, reading
from ..table import Table
from .grid import read_grid
from .layout import Row
from .options import ReadOptions

SEPARATORS = ("\t", ";", "|", ",", " ")  # in order of preference: commas may be decimal marks


def open_text(path: Path, encoding: str | None = None) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    return opener(path, "rt", encoding=encoding or "utf-8-sig", newline="")


def _split_rows(path: Path, separator: str, encoding: str | None) -> Iterator[Row]:
    with reading(path, "table"), open_text(path, encoding) as file:
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
        line = 1
        try:
            for cells in reader:
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise PLSError(f"{path}, line {line} cannot be split into cells ({error}). Check its quotes.") from None


def _separator(path: Path, options: ReadOptions) -> str:
    """The one that splits the most of the first lines into equally many cells."""
    with reading(path, "table"), open_text(path, options.encoding) as file:
        lines = [line for line in islice(islice(file, options.skip, None), 12) if line.strip()]
    if any("\0" in line for line in lines):
        raise PLSError(f"{path} is not UTF-8 text. Save it as UTF-8, or give its encoding, as in `encoding: utf-16`.")
    best, most = "\t", 0
    for separator in SEPARATORS:
        if separator == options.decimal and not any('"' in line for line in lines):
            continue
        try:
            widths = [len(cells) for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
        except csv.Error:  # one enormous cell
            continue
        least = 3 if separator == " " else 2
        for _, count in Counter(width for width in widths if width >= least).most_common(1):
            if count > most and count >= len(lines) / 3 and not (separator == " " and most):
                best, most = separator, count
    return best


def read_delimited(path: Path, options: ReadOptions) -> Table:
    separator = options.sep or _separator(path, options)
    return read_grid(lambda: _split_rows(path, separator, options.encoding), path.name, options, separator)
