"""Finding and filling missing cells, a chunk at a time."""

from dataclasses import replace

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution, map_rows, reduce_rows


def _row_gaps(chunk: np.ndarray) -> np.ndarray:
    return np.isnan(chunk).sum(axis=1)


def gaps_per_row(block: Block, execution: Execution) -> np.ndarray:
    return np.asarray(map_rows(_row_gaps, replace(block, transform=None), execution))


def _seen(chunk: np.ndarray) -> np.ndarray:
    """Per column: the count and sum of the cells present, and their least and greatest."""
    present = ~np.isnan(chunk)
    with np.errstate(invalid="ignore", over="ignore"):
        total = chunk.sum(0, float, where=present)
        # Not fmin and fmax: they do not skip a signalling NaN, which is how R stores NA.
        least = np.minimum.reduce(chunk, 0, float, where=present, initial=np.inf)
        greatest = np.maximum.reduce(chunk, 0, float, where=present, initial=-np.inf)
    return np.array([present.sum(0), total, least, greatest], float)


def _both_seen(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore"):
        return np.array([a[0] + b[0], a[1] + b[1], np.fmin(a[2], b[2]), np.fmax(a[3], b[3])])


def gaps_per_column(block: Block, execution: Execution) -> np.ndarray:
    return len(block) - reduce_rows(_seen, [replace(block, fill=None)], _both_seen, execution)[0]


def filled(block: Block, execution: Execution) -> Block:
    """The block with each missing cell read as its column's mean. An empty column becomes constant."""
    count, total, least, greatest = reduce_rows(_seen, [replace(block, fill=None)], _both_seen, execution)
    mean = np.clip(total / np.maximum(count, 1), least, greatest)  # clipped, so a constant stays exact
    return replace(block, fill=np.where(np.isfinite(mean), mean, 0.0))
