"""`where`: choosing rows by their labels or values."""

import operator
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..data.table import as_text, comparable, refuse_short_lines
from ..errors import nearest
from .nodes import Comparison, Condition
from .values import flatten, label, text
from .words import Word, error_at

ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
MAX_SUGGESTED = 5000  # distinct labels that are searched for a near miss


def holds(condition: Condition, labels: np.ndarray) -> np.ndarray:
    """For each row. A missing label is equal to nothing, and is neither more nor less than anything."""
    if labels.dtype == object:
        refuse_short_lines(pd.unique(labels), f"The column {str(condition.column)!r}")
    if condition.relation in ORDERS:
        return _in_order(condition, labels)
    equal = _equal_to_any(condition, labels)
    return equal if condition.relation == "==" else ~equal


def _numbers(cells: np.ndarray | Sequence[str]) -> np.ndarray:
    """NaN for a cell that is not a number."""
    return pd.to_numeric(pd.Series(cells, dtype=object), errors="coerce").to_numpy(float, na_value=np.nan)


def _in_order(condition: Condition, labels: np.ndarray) -> np.ndarray:
    numbers = _numbers(labels)
    bound = _numbers(condition.values)[0]
    not_numbers = condition.values if np.isnan(bound) else labels[pd.notna(labels) & np.isnan(numbers)]
    if len(not_numbers):
        raise error_at(
            condition.column, f"{condition.relation} compares numbers, and {str(not_numbers[0])!r} is not one."
        )
    return ORDERS[condition.relation](numbers, bound)


def _equal_to_any(condition: Condition, labels: np.ndarray) -> np.ndarray:
    """A value is compared as text, and in its other spellings only if no label has that text."""
    present = pd.notna(labels)
    texts = as_text(labels).map(comparable, na_action="ignore")
    numbers = _numbers(labels)
    equal = np.zeros(len(labels), bool)
    for value, number in zip(condition.values, _numbers(condition.values), strict=True):
        same = np.asarray(texts == comparable(value)) & present
        if not same.any():
            same = numbers == number  # 1.0 for 1
            if labels.dtype == bool:
                same |= np.asarray(texts == value.capitalize())  # TRUE for True
        if not same.any():  # a typing mistake would otherwise pass unseen
            place = value if isinstance(value, Word) else condition.column
            advice = nearest(value, texts[present].unique()[:MAX_SUGGESTED])
            raise error_at(place, f"No row has {condition.column} equal to {str(value)!r}. {advice}")
        equal |= same
    return equal


def condition_of(comparison: Comparison) -> Condition:
    relation = str(comparison.relation)
    values = tuple(label(item) for item in flatten(comparison.value))
    if not values or (len(values) > 1 and relation not in ("==", "!=")):
        raise error_at(comparison.column, f"{relation} needs one value to compare with.")
    return Condition(text(comparison.column), relation, values)
