"""Test rows that were also trained on."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..data.block import Block
from ..data.chunks import Execution, reduce_rows
from ..data.join.keys import Key
from ..errors import counted, listing, warn
from .testing import TestSet

SCREENED_COLUMNS = 32  # rows that differ in these are not compared further


def _hashes(chunk: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
    """A number for each row. Single precision hides the rounding of a trip through a text file."""
    with np.errstate(over="ignore"):
        cells = np.nan_to_num(chunk[:, columns].astype(np.float32), nan=np.inf) + np.float32(0)  # -0 becomes 0
    mixed = pd.util.hash_array(cells.ravel()).reshape(cells.shape)
    return [(mixed * np.arange(1, 2 * len(columns), 2, dtype=np.uint64)).sum(axis=1)]


def _fingerprints(block: Block, columns: np.ndarray, execution: Execution) -> pd.Index:
    parts = reduce_rows(partial(_hashes, columns=columns), [block], list.__add__, execution)
    return pd.Index(np.concatenate(parts))


def _same_values(training: Block, test: Block, columns: np.ndarray, execution: Execution) -> np.ndarray:
    """Which test rows equal a training row. None do, if rows repeat in training so often that this is no surprise."""
    found = np.zeros(len(test), bool)
    screened = columns[np.unique(np.linspace(0, len(columns) - 1, SCREENED_COLUMNS).astype(int))]
    known, new = (_fingerprints(block, screened, execution) for block in (training, test))
    suspects = np.flatnonzero(new.isin(known))
    if not len(suspects):
        return found
    twins = np.flatnonzero(known.isin(new) | known.duplicated(keep=False))
    known, new = (_fingerprints(block, columns, execution) for block in (training.take(twins), test.take(suspects)))
    found[suspects] = new.isin(known)
    # How often a training row has a twin among the others is how often a new row should.
    expected = len(test) * known.duplicated(keep=False).sum() / len(training)
    is_surprise = found.sum() > expected + 3 * np.sqrt(expected) or (found.all() and expected < 0.9 * len(test))
    return found & is_surprise


def _same_ids(training: Block, test: Block) -> np.ndarray:
    """Which test rows have a training row's ID. Files that each count their rows from the start share none."""
    if training.ids is None or test.ids is None or Key(None, test.ids).is_count:
        return np.zeros(len(test), bool)
    known, new = (Key(None, block.sample_names()).comparable for block in (training, test))
    return np.asarray(new.isin(known))


def with_overlap_warning(
    test: TestSet, training: Block, execution: Execution, columns: np.ndarray | None = None
) -> TestSet:
    """The test set, with a warning and a note if any of its rows has the ID or the values of a training row."""
    columns = np.arange(training.shape[1]) if columns is None else columns
    same_ids, same_values = _same_ids(training, test.x), _same_values(training, test.x, columns, execution)
    seen = same_ids | same_values
    if not seen.any():
        return test
    sign = " or ".join(word for word, same in (("ID", same_ids), ("values", same_values)) if same.any())
    if np.array_equal(same_ids, same_values):
        sign = "ID and values"
    message = (
        f"{seen.sum():,} of the {counted(len(seen), 'test row')} had the {sign} of a row that was trained on "
        f"({listing(test.x.sample_names()[seen], 3)}). If they are the same samples, the test figures are too good: "
        "leave them out of one of the two."
    )
    warn(message)
    return replace(test, notes=[*test.notes, message])
