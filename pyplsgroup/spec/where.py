"""`where`: choosing rows by their labels or values."""

import operator

import numpy as np
import pandas as pd

from ..data.table import as_text
from ..errors import nearest
from .nodes import Condition
from .words import error_at

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def holds(condition: Condition, labels: np.ndarray) -> np.ndarray:
    """For each row. A missing label is equal to nothing, and is neither more nor less than anything."""
    present = pd.notna(labels)
    numbers = pd.to_numeric(pd.Series(labels, dtype=object), errors="coerce").to_numpy(float, na_value=np.nan)
    wanted = pd.to_numeric(pd.Series(condition.values, dtype=object), errors="coerce").to_numpy(float)
    if condition.relation in ORDERS:
        if len(words := [*np.array(condition.values)[np.isnan(wanted)], *labels[present & np.isnan(numbers)]]):
            raise error_at(
                condition.column, f"{condition.relation} compares numbers, and {str(words[0])!r} is not one."
            )
        return ORDERS[condition.relation](numbers, wanted[0])
    texts = as_text(labels)
    equal = np.zeros(len(labels), bool)
    for value, number in zip(condition.values, wanted, strict=True):
        same = np.asarray(texts == value) & present
        if not same.any():  # 1.0 for 1, or TRUE for True
            same = (numbers == number) | ((labels.dtype == bool) & np.asarray(texts == value.capitalize()))
        if not same.any():  # a typing mistake would otherwise pass unseen
            raise error_at(
                value if hasattr(value, "span") else condition.column,
                f"No row has {condition.column} equal to {str(value)!r}. "
                f"{nearest(value, texts[present].unique()[:5000])}",
            )
        equal |= same
    return equal if condition.relation == "==" else ~equal
