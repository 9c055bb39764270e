"""What a score hides: a class that is never predicted, and samples whose error is gross."""

import numpy as np
import pandas as pd

from ..errors import counted, listing

GROSS = 5.0  # the fewest robust standard deviations
RISK = 0.01  # that Gaussian errors have any that is called gross
EFFICIENCY = 0.37  # of the median absolute deviation
TYPICAL_ROWS = 2000  # are enough to measure it


def never_predicted(confusion: pd.DataFrame, where: str, is_balanced: bool) -> list[str]:
    """From counts of true by predicted classes."""
    unseen = confusion.columns[(confusion.sum(axis=0) == 0) & (confusion.sum(axis=1) > 0)]
    if not len(unseen):
        return []
    remedy = "weights=balanced gives a small class an equal say, and more components tell more classes apart."
    if is_balanced:
        remedy = "Try more components, or distance=centroids."
    return [f"Never predicted {where}: the {'class' if len(unseen) == 1 else 'classes'} {listing(unseen)}. {remedy}"]


def gross_errors(names: pd.Index, rows: np.ndarray, errors: np.ndarray, where: str) -> list[str]:
    """`errors` has a column for each response, with NaN for a gap. Repeats give a row several times."""
    from scipy.special import stdtrit

    typical = np.ma.masked_invalid(errors[:: -(-len(errors) // TYPICAL_ROWS)])
    centres = np.ma.median(typical, axis=0)
    spreads = (1.4826 * np.ma.median(np.abs(typical - centres), axis=0)).filled(0)
    sizes = np.nan_to_num(np.abs(errors - centres.filled(0)))
    sizes = (sizes / np.where(spreads > 1e-9 * sizes.max(axis=0), spreads, np.inf)).max(axis=1)
    sizes = np.bincount(rows, sizes) / np.maximum(np.bincount(rows), 1)
    limit = max(GROSS, -stdtrit(EFFICIENCY * len(names), RISK / 2 / len(names) / errors.shape[1]))
    gross = np.flatnonzero(sizes > limit)
    if not len(gross):
        return []
    return [
        f"Gross errors {where}: {counted(len(gross), 'sample')} ({listing(names[gross[np.argsort(-sizes[gross])]], 5)})"
        f", by up to {sizes.max():,.0f} times the usual error. Check them for a slip in typing or labelling."
    ]
