"""The usual figures for predictions set against the truth."""

import numpy as np

from ..responses.intervals import ratio


def mean_over_repeats(values: np.ndarray) -> np.ndarray:
    """Over the second axis, passing over NaN."""
    present = ~np.isnan(values)
    return ratio(values.sum(axis=1, where=present), present.sum(axis=1))


def spread_over_repeats(values: np.ndarray) -> np.ndarray:
    """The standard deviation, likewise."""
    present = ~np.isnan(values)
    squares = np.square(values - mean_over_repeats(values)[:, None]).sum(axis=1, where=present)
    return np.sqrt(ratio(squares, present.sum(axis=1) - 1))
