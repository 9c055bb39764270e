"""A sparse matrix in Matrix Market's coordinate format. SciPy's reader ends the process on some damaged files."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

import numpy as np

from ...errors import PLSError, reading
from .splitting import open_text

if TYPE_CHECKING:
    from scipy.sparse import coo_array

BANNER = re.compile(r"%%MatrixMarket\s+matrix\s+coordinate\s+(integer|real|double)\s+general\s*", re.IGNORECASE)
SIZES = re.compile(r"\s*([0-9]{1,9})\s+([0-9]{1,9})\s+([0-9]+)\s*")


class _Lines:
    """A file's lines, of which the one that was read last is kept for a message."""

    def __init__(self, file: IO[str]) -> None:
        self.numbered = enumerate(file, 1)
        self.number, self.last = 0, ""

    def __iter__(self) -> Iterator[str]:
        for number, line in self.numbered:
            self.number, self.last = number, line
            yield line

    def fault(self, name: str, expected: str) -> PLSError:
        return PLSError(f"{name}, line {self.number} should have {expected}, but has {self.last.strip()!r:.70}.")


def read_matrix(path: Path) -> "coo_array":
    from scipy.sparse import coo_array

    with reading(path, "Matrix Market file"), open_text(path, errors="replace") as file:
        lines = _Lines(file)
        if not (banner := BANNER.fullmatch(next(iter(lines), ""))):
            raise lines.fault(path.name, "`%%MatrixMarket matrix coordinate`, `integer` or `real`, and `general`")
        if not (sizes := SIZES.fullmatch(next((line for line in lines if line.strip() and line[0] != "%"), ""))):
            raise lines.fault(path.name, "the numbers of rows, columns and entries")
        entries = _entries(lines, path.name)
    rows, columns, count = map(int, sizes.groups())
    if len(entries) != count:
        raise PLSError(f"{path.name} is cut off or damaged: it announces {count:,} entries, but has {len(entries):,}.")
    if not lines.last.endswith("\n"):  # a last number that has lost digits would pass for a smaller one
        raise PLSError(f"{path.name} is cut off: its last line does not end.")
    for axis, size in (("row", rows), ("column", columns)):
        if len(outside := np.flatnonzero((entries[axis] < 1) | (entries[axis] > size))):
            raise PLSError(
                f"{path.name} is damaged: entry {outside[0] + 1:,} is in {axis} {entries[axis][outside[0]]} of {size}."
            )
    if banner[1].lower() == "integer" and len(broken := np.flatnonzero(entries["value"] != entries["value"].round())):
        raise PLSError(f"{path.name} announces integers, but entry {broken[0] + 1:,} is {entries['value'][broken[0]]}.")
    return coo_array((entries["value"].copy(), (entries["row"] - 1, entries["column"] - 1)), (rows, columns))


def _entries(lines: _Lines, name: str) -> np.ndarray:
    kinds = np.dtype([("row", np.int32), ("column", np.int32), ("value", float)])
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a matrix with no entries
            return np.loadtxt(iter(lines), kinds, comments=None, ndmin=1)
    except ValueError:
        raise lines.fault(name, "a row, a column and a value") from None
