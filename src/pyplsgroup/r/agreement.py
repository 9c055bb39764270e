"""What it means to agree with R."""

import numpy as np

FAINT_WEIGHT = 1e-4  # bigsgPLS's root search can leave weights this small on a group that it drops


def tolerance(package: str, sparse_group: bool) -> float:
    """R finds the sparse group's λ by a rough root search, and bigsgPLS starts from an iterative SVD."""
    if package == "bigsgPLS":
        return 5e-4 if sparse_group else 1e-7
    return 1e-5 if sparse_group else 1e-8


def signs(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """R leaves each component's sign open. These turn our columns to match its."""
    return np.where((ours * theirs).sum(axis=0) < 0, -1.0, 1.0)


def difference(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The largest difference over R's largest entry; infinite if the shapes differ or a value is missing."""
    if np.shape(ours) != np.shape(theirs):
        return np.inf
    gap = np.abs(np.subtract(ours, theirs, dtype=float)).max(initial=0)
    found = gap / (np.abs(theirs).max(initial=0) or 1.0)
    return np.inf if np.isnan(found) else float(found)


def same_selection(ours: np.ndarray, theirs: np.ndarray, package: str, sparse_group: bool) -> bool:
    leftover = np.abs(theirs) < FAINT_WEIGHT if package == "bigsgPLS" and sparse_group else theirs == 0
    return bool(np.all(np.where(ours == 0, leftover, theirs != 0)))
