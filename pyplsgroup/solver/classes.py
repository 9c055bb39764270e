"""The three rules that turn scores into classes. Leading dimensions are a batch of models."""

import numpy as np

DISTANCES = ("max", "centroid", "mahalanobis")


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
