"""The three rules that turn scores into classes. Leading dimensions are a batch of models."""

import numpy as np

from ..runtime.jit import kernel

DISTANCES = ("max", "centroid", "mahalanobis")
MANY_ROWS = 2000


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
    """`argmax` over the last axis, which NumPy is slow at when there are many rows and few classes."""
    if decisions.shape[-2] < MANY_ROWS:
        return decisions.argmax(axis=-1)
    by_class = np.ascontiguousarray(np.moveaxis(decisions, -1, 0))
    return _first_largest(by_class.reshape(len(by_class), -1)).reshape(decisions.shape[:-1])


def _precision(centroids: np.ndarray, weights: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """The inverse of the pooled within-class covariance (divisor n)."""
    within = gram - centroids.mT @ (weights[..., None] * centroids)
    lengths = np.sqrt(gram.diagonal(0, -2, -1))
    lengths = np.where(lengths > 0, lengths, 1.0)
    outer = lengths[..., :, None] * lengths[..., None, :]
    values, vectors = np.linalg.eigh(within / outer)
    # A direction with no spread within classes separates them perfectly: it gets a very large weight.
    inverse = (vectors / np.maximum(values, 1e-12)[..., None, :]) @ vectors.mT
    return inverse * weights.sum(axis=-1)[..., None, None] / outer


def closeness(
    scores: np.ndarray, centroids: np.ndarray, weights: np.ndarray, gram: np.ndarray, distance: str
) -> np.ndarray:
    """Minus the squared distance from each row of scores to each class mean. Empty classes are infinitely far.

    "R mahalanobis" is sgPLS's rule: it sums the squares of a row of Δ = (t − G) S⁻¹ (t − G)ᵀ.
    """
    present = weights[..., None, :] > 0
    gaps = scores[..., :, None, :] - centroids[..., None, :, :]
    weighted = gaps if distance == "centroid" else gaps @ _precision(centroids, weights, gram)[..., None, :, :]
    if distance == "R mahalanobis":
        distances = np.square(weighted @ (gaps * present[..., None]).mT).sum(-1)
    else:
        distances = np.einsum("...i,...i->...", weighted, gaps)
    return np.where(present, -distances, -np.inf)
