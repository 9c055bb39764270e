"""Rows that are not independent: those of one subject, and those that are copies of each other."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np
import pandas as pd

from ...runtime.jit import summing_kernel
from ...runtime.parallel import generator
from ..chunks import Execution, reduce_rows
from ..matrix import Matrix
from ..sparse import SparseChunk
from ..stores import Stacked

SUBJECT_HEADER = re.compile(
    r"(subject|subj|patient|participant|individual|person|volunteer|donor|animal|mouse|rat|litter|family|household)s?"
    r"[ _.-]*(id|identifier|number|num|no|nr|code|#)?\.?",
    re.IGNORECASE,
)
GAP = -1e30  # stands for a missing cell
MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)  # odd, with their bits well spread
SCREENED_COLUMNS, SCREENED_CALLS = 16, 4096  # rows that differ in these are not compared further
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
        return np.nan_to_num(cells.astype(np.float32), nan=GAP)


def _screen(chunk: np.ndarray | SparseChunk) -> list[np.ndarray]:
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
        self.log_chances = np.log(np.where(is_continuous, count**-2.0, [at_median, elsewhere]))


@summing_kernel
def _rare_hashes(
    cells: np.ndarray, median: np.ndarray, chances: np.ndarray, seeds: np.ndarray, most: float
) -> np.ndarray:
    """Of the rows as `_rounded`, or 0 where their log chance is above `most`."""
    hashes, row = np.empty(len(cells), np.uint64), np.empty(cells.shape[1], np.float32)
    bits = row.view(np.uint32)
    for i in range(len(cells)):
        chance, total = 0.0, np.uint64(0)
        for j in range(len(row)):
            value = np.float32(cells[i, j])
            row[j] = np.float32(GAP) if np.isnan(value) else np.float32(0) if value == 0 else value
        for j in range(len(row)):
            chance += chances[0, j] if row[j] == median[j] else chances[1, j]
        for j in range(len(row)):
            mixed = (seeds[j] ^ np.uint64(bits[j])) * MIXERS[0]
            mixed = (mixed ^ (mixed >> np.uint64(31))) * MIXERS[1]
            total += mixed ^ (mixed >> np.uint64(29))
        hashes[i] = total if chance < most else np.uint64(0)
    return hashes


def _hashes_if_rare(chunk: np.ndarray, variety: _Variety, pairs: float) -> list[np.ndarray]:
    """0 for a row that chance could repeat."""
    seeds = pd.util.hash_array(np.arange(chunk.shape[1]))
    return [_rare_hashes(chunk, variety.median, variety.log_chances, seeds, np.log(BY_CHANCE / pairs))]


def _screen_packed(x: Matrix, execution: Execution) -> np.ndarray:
    """Calls have few values, so more of them are needed. The sums are whole numbers, and so exact."""
    rows, width = x.packed(execution.threads), x.shape[1]
    weights = (
        generator(0).integers(2**32, size=(width, 1)) * (np.arange(width) % -(-width // SCREENED_CALLS) == 0)[:, None]
    )
    return replace(rows, fill=np.full(width, 3.0)).times(np.zeros(width), weights.astype(float))[:, 0]


def copies(parts: Sequence[Matrix], execution: Execution) -> np.ndarray:
    """For each row of these blocks end to end, the first that it equals beyond chance, or else itself."""
    x = parts[0] if len(parts) == 1 else Matrix(Stacked(parts))
    first = np.arange(len(x))
    if all(part.stays_packed for part in parts):
        screened = pd.Index(np.concatenate([_screen_packed(part, execution) for part in parts]))
    else:
        screened = pd.Index(np.concatenate(reduce_rows(_screen, [x], add, execution, takes_sparse=True)))
    suspects = np.flatnonzero(screened.duplicated(keep=False))
    if len(suspects):
        variety = _Variety(x.take(first[:: -(-len(x) // TYPICAL_ROWS)]).chunk())
        task = partial(_hashes_if_rare, variety=variety, pairs=len(x) ** 2 / 2)
        hashes = np.concatenate(reduce_rows(task, [x.take(suspects)], add, execution))
        rare = suspects[hashes != 0]
        first[rare] = pd.Series(rare).groupby(hashes[hashes != 0]).transform("min")
    return first
