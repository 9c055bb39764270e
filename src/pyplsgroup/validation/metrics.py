"""The usual figures for predictions set against the truth."""

from typing import NamedTuple

import numpy as np

from ..runtime.jit import kernel

NEAR = 4  # values that are compared at once, with no branch to mispredict
MANY_VALUES = 2000  # with fewer, the kernel saves less time than it takes to compile


class Figures(NamedTuple):
    overall: dict[str, float]
    each: dict[str, np.ndarray]  # by class or response


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """True classes by predicted classes."""
    return np.bincount(truth * classes + predicted, minlength=classes * classes).reshape(classes, classes)


def _rank_sum(positive: np.ndarray, values: np.ndarray) -> float:
    """Over all the values: how many of the sorted `positive` lie above each, ties counting half."""
    if len(values) >= MANY_VALUES:
        return _rank_sum_of_many(positive, values)
    below, not_above = positive.searchsorted(values), positive.searchsorted(values, "right")
    return len(positive) * len(values) - int(below.sum() + not_above.sum()) / 2


@kernel
def _rank_sum_of_many(positive: np.ndarray, values: np.ndarray) -> float:
    """Searching or sorting would cost several times more than this look-up in a table of equal cells."""
    count, low, high = len(positive), positive[0], positive[-1]
    cells = 4 * count
    factor = cells / (high - low) if 1e-290 < high - low < np.inf else 0.0
    starts = np.zeros(cells + 3, np.int32)
    for value in positive:
        starts[int((value - low) * factor if factor else 0.0) + 1] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    padded, twice = np.append(positive, np.full(NEAR, np.nan)), 0
    for value in values:
        at = np.uintp((min(max(value, low), high) - low) * factor if factor else 0.0)  # unsigned: no wrapping to check
        first, last = np.uintp(starts[at]), np.uintp(starts[at + np.uintp(1)])
        twice += 2 * (count - int(starts[at]))
        if last - first <= NEAR:  # later cells hold only larger values, so reading on does no harm
            for k in range(NEAR):
                other = padded[first + np.uintp(k)]
                twice -= int(other < value) + int(other <= value)
        else:
            near = positive[first:last]
            twice -= int(np.searchsorted(near, value) + np.searchsorted(near, value, "right"))
    return twice / 2


def areas_under_roc(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each class against the rest, ties counting half. NaN where one side is empty."""
    areas = np.full(values.shape[1], np.nan)
    order = np.argsort(truth.astype(np.min_scalar_type(len(areas))), kind="stable")  # narrow types sort in one pass
    for k, members in enumerate(np.split(order, np.cumsum(np.bincount(truth))[:-1])):
        column = np.ascontiguousarray(values[:, k], float)
        positive = np.sort(column[members])
        if 0 < (count := len(positive)) < len(truth):
            areas[k] = (_rank_sum(positive, column) - count * count / 2) / (count * (len(truth) - count))
    return areas


def mean_present(values: np.ndarray) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else np.nan


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is zero."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def mean_over_repeats(values: np.ndarray) -> np.ndarray:
    """Over the second axis, passing over NaN."""
    present = ~np.isnan(values)
    return ratio(values.sum(axis=1, where=present), present.sum(axis=1))


def spread_over_repeats(values: np.ndarray) -> np.ndarray:
    """The standard deviation, likewise."""
    present = ~np.isnan(values)
    squares = np.square(values - mean_over_repeats(values)[:, None]).sum(axis=1, where=present)
    return np.sqrt(ratio(squares, present.sum(axis=1) - 1))


def class_figures(truth: np.ndarray, predicted: np.ndarray, values: np.ndarray) -> Figures:
    counts = confusion(truth, predicted, values.shape[1])
    errors, areas = 1 - ratio(counts.diagonal(), counts.sum(axis=1)), areas_under_roc(truth, values)
    overall = {
        "error": float(1 - counts.trace() / len(truth)),
        "balanced_error": mean_present(errors),
        "auc": mean_present(areas),
    }
    return Figures(overall, {"error": errors, "auc": areas})


def correlation(t: np.ndarray, w: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """Of held-out scores, about the training means: so it does not depend on each fold's signs."""
    t, w = t * weights**0.5, w * weights**0.5
    return float(t @ w / (np.sqrt(t @ t) * np.sqrt(w @ w) or 1))


def column_means(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Over the cells present."""
    present = ~np.isnan(values)
    if weights is None:
        return ratio(values.sum(axis=0, where=present), present.sum(axis=0))
    return ratio((values * weights[:, None]).sum(axis=0, where=present), weights @ present)


def mean_squares(truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return column_means(np.square(values - truth), weights)


def regression_figures(errors: np.ndarray, variances: np.ndarray, before: np.ndarray | None = None) -> Figures:
    """From mean squared errors. `q2` sets them against `before`, the fitted ones with a component fewer."""
    each = {"rmse": np.sqrt(errors), "r2": 1 - ratio(errors, variances)}
    overall = {"rmse": float(np.sqrt(mean_present(errors))), "r2": mean_present(each["r2"])}
    if before is not None:
        each["q2"] = 1 - ratio(errors, before * (before > 1e-12 * variances))
        left = mean_present(ratio(before, variances))
        overall["q2"] = 1 - (1 - overall["r2"]) / left if left > 1e-12 else np.nan
    return Figures(overall, each)
