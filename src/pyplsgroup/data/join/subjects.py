"""Rows that are not independent: those of one subject, and those that are copies of each other."""

import re
from collections.abc import Sequence
from functools import partial
from operator import add

import numpy as np
import pandas as pd

from ..chunks import Execution, reduce_rows
from ..matrix import Matrix
from ..sparse import Chunk, SparseChunk

SUBJECT_HEADER = re.compile(
    r"(subject|subj|patient|participant|individual|person|volunteer|donor|animal|mouse|rat|litter|family|household)s?"
    r"[ _.-]*(id|identifier|number|num|no|nr|code|#)?\.?",
    re.IGNORECASE,
)
SCREENED_COLUMNS = 16  # rows that differ in these are not compared further
TYPICAL_ROWS = 100  # which show how varied each column is
BY_CHANCE = 0.001  # the most that two of the rows may be expected to agree, for an agreement to be a copy


def is_subject_header(header: object) -> bool:
    return SUBJECT_HEADER.fullmatch(str(header).strip()) is not None


def turns_off(by: object) -> bool:
    """`by: none`. A column of that name is written `table$none`."""
    return isinstance(by, str) and by.lower() == "none"


def repeats(labels: np.ndarray) -> bool:
    """Whether some label has several rows, and none has them all."""
    known = pd.Series(labels).dropna()
    return 1 < known.nunique() < len(known)


def linked(labellings: Sequence[np.ndarray]) -> np.ndarray:
    """A number for each row, which it shares with all that a chain of equal labels leads to. Gaps are one label."""
    codes = [pd.factorize(labels, use_na_sentinel=False)[0] for labels in labellings]
    joined, before = codes[0], None
    while before is None or not np.array_equal(joined, before):
        before = joined
        for own in codes:
            joined = pd.Series(joined).groupby(own).transform("min").to_numpy()
    return joined


def row_hashes(cells: np.ndarray) -> np.ndarray:
    """A number for each row of floats, which is the same for equal rows. Gaps equal each other, and -0 equals 0."""
    plain = np.where(np.isnan(cells), np.inf, cells) + 0
    of_columns = pd.util.hash_array(np.arange(plain.shape[1]))
    bits = plain.view(f"u{plain.itemsize}") ^ of_columns
    return pd.util.hash_array(bits.ravel()).reshape(bits.shape).sum(axis=1)


def _rounded(cells: np.ndarray) -> np.ndarray:
    """Single precision hides the rounding of a trip through a text file."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.nan_to_num(cells.astype(np.float32), nan=-1e30)


def _screen(chunk: Chunk) -> list[np.ndarray]:
    """A quick number for each row, which equal rows share."""
    if isinstance(chunk, SparseChunk):
        rows, columns, values = chunk.cells()
        return [np.bincount(rows, _rounded(values) * np.sqrt(columns + 2), len(chunk)).astype(np.float32)]
    screened = chunk[:, :: -(-chunk.shape[1] // SCREENED_COLUMNS)]
    return [(_rounded(screened) * np.sqrt(np.arange(screened.shape[1]) + 2)).sum(axis=1)]


class _Variety:
    """How likely an unrelated row is to have a given row's values, if the columns were independent."""

    def __init__(self, rows: np.ndarray) -> None:
        ordered = np.sort(np.unique(_rounded(rows), axis=0), axis=0)
        count, kinds = len(ordered), 1 + np.count_nonzero(np.diff(ordered, axis=0), axis=0)
        self.median = ordered[count // 2]
        at_median = np.mean(ordered == self.median, axis=0)
        elsewhere = np.maximum(1 - at_median, 1 / count) / np.maximum(kinds - 1, 1)
        is_continuous = (kinds == count) & (count >= 8)
        self.at_median, self.elsewhere = np.log(np.where(is_continuous, count**-2.0, [at_median, elsewhere]))

    def log_chances(self, cells: np.ndarray) -> np.ndarray:
        return np.where(cells == self.median, self.at_median, self.elsewhere).sum(axis=1)


def _hashes_if_rare(chunk: np.ndarray, variety: _Variety, pairs: float) -> list[np.ndarray]:
    """0 for a row that chance could repeat."""
    cells = _rounded(chunk)
    return [row_hashes(cells) * (variety.log_chances(cells) < np.log(BY_CHANCE / pairs))]


def copies(x: Matrix, execution: Execution) -> np.ndarray:
    """For each row, the first that it equals beyond chance, or else itself."""
    first = np.arange(len(x))
    screened = pd.Index(np.concatenate(reduce_rows(_screen, [x], add, execution, takes_sparse=True)))
    suspects = np.flatnonzero(screened.duplicated(keep=False))
    if len(suspects):
        variety = _Variety(x.take(first[:: -(-len(x) // TYPICAL_ROWS)]).chunk())
        task = partial(_hashes_if_rare, variety=variety, pairs=len(x) ** 2 / 2)
        hashes = np.concatenate(reduce_rows(task, [x.take(suspects)], add, execution))
        rare = suspects[hashes != 0]
        first[rare] = pd.Series(rare).groupby(hashes[hashes != 0]).transform("min")
    return first
