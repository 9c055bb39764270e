"""`bands(…)`: groups of a spectrum's columns, cut by the numbers in their headers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.spectral import numbers_in
from ..errors import PLSError


def _number_in(header: str) -> float:
    found = numbers_in(header)
    if len(found) != 1:
        raise PLSError(
            f"bands() needs one number in each column's header, as in 900 or nm900, but {header!r} has "
            f"{len(found) or 'none'}. Leave that column out, or group by position with blocks() or cuts()."
        )
    return found[0]


def _range_name(numbers: pd.Series) -> str:
    low, high = (np.format_float_positional(end, trim="-") for end in (numbers.min(), numbers.max()))
    return low if low == high else f"{low} to {high}"


def band_labels(values: Sequence[float], headers: pd.Index | None) -> np.ndarray:
    """Each column's band. One value is a width, whose multiples are the cuts. A number on a cut starts a band."""
    if headers is None:
        raise PLSError("bands() reads the numbers in the headers, and these columns have none. Use blocks() or cuts().")
    numbers = pd.Series([_number_in(str(header)) for header in headers])
    if len(values) == 1:
        bands = np.floor(np.round(numbers.to_numpy() / values[0], 9))  # rounded, so that 0.3 / 0.1 is 3
    else:
        bands = np.searchsorted(np.sort(values), numbers, side="right")
    if np.ptp(bands) == 0:
        raise PLSError(f"These bands put every column in one group: the headers run from {_range_name(numbers)}.")
    return numbers.groupby(bands).agg(_range_name).loc[bands].to_numpy(object)
