"""Class labels, and their indicator matrix."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .stores import Indicator, Store, is_dask

MOST_FRACTIONAL_CLASSES = 20  # up to this many fractions written as text, such as doses, are always classes


class Encoded(NamedTuple):
    """Labels as numbers."""

    classes: np.ndarray  # sorted
    codes: np.ndarray  # each row's class number, or -1 where the label is missing; lazy if the labels are


def sort_classes(labels: np.ndarray | Sequence[Hashable]) -> np.ndarray:
    """Distinct labels in order. Text that is all numbers is ordered by value, so that 2 comes before 10."""
    try:
        classes = np.unique(np.asarray(labels))
    except TypeError:
        raise PLSError(f"Unknown label type: the class labels mix text and numbers ({listing(labels)}).") from None
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())  # numbers held as objects get their own type
    if classes.dtype.kind in "OU":
        values = pd.to_numeric(classes.astype(object), errors="coerce")
        if not np.isnan(values).any():
            return classes[np.argsort(values, kind="stable")]
    return classes


def encode(labels: np.ndarray, name: str) -> Encoded:
    """Number the labels, which may be a Dask array, by their sorted classes."""
    distinct = _distinct(labels)
    classes = sort_classes(distinct[pd.notna(distinct)])
    if _is_continuous(classes, labels.shape[0]):
        raise PLSError(
            f"Unknown label type: {name} is continuous ({listing(classes, 4)}), but a -DA method needs classes. "
            "Use a regression method, or give the labels as text."
        )
    index = pd.Index(classes)
    if is_dask(labels):
        codes = labels.map_blocks(index.get_indexer, meta=np.zeros(0, np.intp))
    else:
        codes = index.get_indexer(np.asarray(labels).astype(distinct.dtype, copy=False))
    return Encoded(classes, codes)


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
