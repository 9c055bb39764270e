"""Class labels, and their indicator matrix."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, listing
from .stores import Indicator, is_dask


def sort_classes(labels: Any) -> np.ndarray:
    """Distinct labels in order. Text that is all numbers is ordered by value, so that 2 comes before 10."""
    try:
        classes = np.unique(labels)
    except TypeError:
        raise PLSError(f"Unknown label type: the class labels mix text and numbers ({listing(labels)}).") from None
    if classes.dtype == object and not all(isinstance(label, str) for label in classes):
        classes = np.array(classes.tolist())
    if classes.dtype.kind in "OU":
        values = pd.to_numeric(classes.astype(object), errors="coerce")
        if not np.isnan(values).any():
            return classes[np.argsort(values, kind="stable")]
    return classes


def encode(labels: Any, name: str) -> tuple[np.ndarray, Any]:
    """The sorted classes and each row's class number, which is -1 where the label is missing."""
    distinct = labels.map_blocks(pd.unique, dtype=labels.dtype).compute() if is_dask(labels) else labels
    distinct = pd.unique(np.asarray(distinct).astype(distinct.dtype.newbyteorder("="), copy=False))
    classes = sort_classes(distinct[pd.notna(distinct)])
    numbers = pd.to_numeric(classes.astype(object), errors="coerce").astype(float)
    fractional = not np.isnan(numbers).any() and not np.all(np.isfinite(numbers) & (numbers == np.floor(numbers)))
    if fractional and (classes.dtype.kind == "f" or len(classes) > max(20, labels.shape[0] / 2)):
        raise PLSError(
            f"Unknown label type: {name} is continuous ({listing(classes, 4)}), but a -DA method needs classes. "
            "Use a regression method, or give the labels as text."
        )
    index = pd.Index(classes)
    if is_dask(labels):
        return classes, labels.map_blocks(index.get_indexer, meta=np.zeros(0, np.intp))
    return classes, index.get_indexer(np.asarray(labels).astype(distinct.dtype, copy=False))


def indicator(codes: Any, count: int) -> Any:
    if is_dask(codes):
        return (codes[:, None] == np.arange(count)).astype(np.uint8)
    return Indicator(codes, count)
