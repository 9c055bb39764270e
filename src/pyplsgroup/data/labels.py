"""Class labels, and their indicator matrix."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .spelling import comparable, one_form_each, refuse_sheet_errors, warn_of_lookalikes
from .stores import Indicator, Store, is_dask
from .table import as_text

MOST_FRACTIONAL_CLASSES = 20  # up to this many fractions written as text, such as doses, are always classes


class Encoded(NamedTuple):
    """Labels as numbers."""

    classes: np.ndarray  # sorted
    codes: np.ndarray  # each row's class number, or -1 where the label is missing; lazy if the labels are


def sort_classes(labels: np.ndarray | Sequence[Hashable]) -> np.ndarray:
    """Distinct labels in the order that scikit-learn's scorers assume, in which the text "10" comes before "2"."""
    try:
        classes = np.unique(np.asarray(labels))
    except TypeError:
        raise PLSError(f"Unknown label type: the class labels mix text and numbers ({listing(labels)}).") from None
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())  # numbers held as objects get their own type
    return classes


def order_by_value(classes: np.ndarray) -> np.ndarray:
    """The positions that sort text which is all numbers by value. Other classes stay as they are."""
    if classes.dtype.kind in "OU":
        values = pd.to_numeric(classes.astype(object), errors="coerce")
        if not np.isnan(values).any():
            return np.argsort(values, kind="stable")
    return np.arange(len(classes))


def class_numbers(classes: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Which of the classes each of some distinct labels is, or -1. They are compared as `comparable` text."""
    names, wanted = as_text(classes), as_text(labels)
    numbers = {comparable(name): k for k, name in enumerate(names)}
    numbers |= {name: k for k, name in enumerate(names)}  # a stored model may have a class for each form
    return np.array([numbers.get(name, numbers.get(comparable(name), -1)) for name in wanted], np.intp)


def more_classes(classes: np.ndarray, labels: np.ndarray, name: str) -> np.ndarray:
    """The classes, with any of the labels that are new. Classes that a stored model orders by value stay so."""
    calibration_rows = labels[~pd.Index(labels).isin(classes)]
    if not len(calibration_rows):
        return classes
    merged = sort_classes(np.concatenate([classes.astype(object), calibration_rows.astype(object)]))
    is_old = pd.Index(merged).isin(classes)
    is_new = (class_numbers(classes, merged) < 0) & pd.Index(merged).isin(one_form_each(merged))
    merged = merged[is_old | is_new]
    warn_of_lookalikes(merged, name)
    return merged if np.array_equal(classes, sort_classes(classes)) else merged[order_by_value(merged)]


def encode(labels: np.ndarray, name: str) -> Encoded:
    """Number the labels, which may be a Dask array, by their sorted classes."""
    distinct = _distinct(labels)
    spellings = sort_classes(distinct[pd.notna(distinct)])
    if _is_continuous(spellings, labels.shape[0]):
        raise PLSError(
            f"Unknown label type: {name} is continuous ({listing(spellings, 4)}), but a -DA method needs classes. "
            "Use a regression method, or give the labels as text."
        )
    refuse_sheet_errors(spellings, name)
    classes = one_form_each(spellings)
    warn_of_lookalikes(classes, name)
    numbers = np.append(class_numbers(classes, spellings), -1)  # a missing label stays -1
    number = partial(_numbered, pd.Index(spellings), numbers)
    if is_dask(labels):
        return Encoded(classes, labels.map_blocks(number, meta=numbers[:0]))
    return Encoded(classes, number(np.asarray(labels).astype(distinct.dtype, copy=False)))


def _numbered(spellings: pd.Index, numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return numbers[spellings.get_indexer(labels)]


def _distinct(labels: np.ndarray) -> np.ndarray:
    """Each label once, in the machine's byte order, which pandas needs."""
    if is_dask(labels):
        labels = labels.map_blocks(pd.unique, dtype=labels.dtype).compute()
    native = labels.dtype.newbyteorder("=")
    return pd.unique(np.asarray(labels).astype(native, copy=False))


def _is_continuous(classes: np.ndarray, rows: int) -> bool:
    """Whether the labels are measurements: fractions that are stored as numbers, or too many to be classes."""
    numbers = pd.to_numeric(classes.astype(object), errors="coerce").astype(float)
    if np.isnan(numbers).any():
        return False
    whole = np.isfinite(numbers) & (numbers == np.floor(numbers))
    if whole.all():
        return False
    return classes.dtype.kind == "f" or len(classes) > max(MOST_FRACTIONAL_CLASSES, rows / 2)


def indicator(codes: np.ndarray, count: int) -> Store:
    """The 0/1 matrix with a column for each of `count` classes. It is a Dask array if the class numbers are."""
    if is_dask(codes):
        return (codes[:, None] == np.arange(count)).astype(np.uint8)
    return Indicator(codes, count)
