"""The three rules that turn scores into classes. Leading dimensions are a batch of models."""

import numpy as np

from ..runtime.jit import kernel

DISTANCES = ("max", "centroid", "mahalanobis")


@kernel
def _first_largest(by_class: np.ndarray) -> np.ndarray:
    best, chosen = by_class[0].copy(), np.zeros(by_class.shape[1], np.intp)
    for k in range(1, len(by_class)):
        values = by_class[k]
        for i in range(len(best)):
            larger = values[i] > best[i]
            chosen[i], best[i] = k if larger else chosen[i], values[i] if larger else best[i]
    return chosen


def winners(decisions: np.ndarray) -> np.ndarray:
    """`argmax` by row, which NumPy is slow at when there are many rows and few classes."""
    return _first_largest(np.ascontiguousarray(decisions.T))


def _precision(centroids: np.ndarray, counts: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """The inverse of the pooled within-class covariance (divisor n)."""
    within = gram - np.swapaxes(centroids, -1, -2) @ (counts[:, None] * centroids)
    size = np.sqrt(np.einsum("...ii->...i", gram))
    outer = size[..., :, None] * size[..., None, :]
    values, vectors = np.linalg.eigh(within / outer)
    # A direction with no spread within classes separates them perfectly: it gets a very large weight.
    return (vectors / np.maximum(values, 1e-12)[..., None, :]) @ np.swapaxes(vectors, -1, -2) * counts.sum() / outer


def closeness(
    scores: np.ndarray, centroids: np.ndarray, counts: np.ndarray, gram: np.ndarray, distance: str
) -> np.ndarray:
    """Minus the squared distance from each row of scores to each class mean. Empty classes are infinitely far.

    "R mahalanobis" is sgPLS's rule: it sums the squares of a row of Δ = (t − G) S⁻¹ (t − G)ᵀ.
    """
    gaps = scores[..., :, None, :] - centroids[..., None, :, :]
    weighted = gaps if distance == "centroid" else gaps @ _precision(centroids, counts, gram)[..., None, :, :]
    if distance == "R mahalanobis":
        distances = np.square(weighted @ np.swapaxes(gaps[..., counts > 0, :], -1, -2)).sum(-1)
    else:
        distances = np.einsum("...i,...i->...", weighted, gaps)
    return np.where(counts > 0, -distances, -np.inf)
