"""A fitted model, as plain arrays in standardised units."""

from dataclasses import dataclass, field, replace

import numpy as np

from ..errors import PLSError
from ..products.projection import centred_product
from .classes import closeness


@dataclass
class BlockSolution:
    """One block's part of a model. Matrices have a row per column of the block and a column per component."""

    mean: np.ndarray
    scale: np.ndarray
    norms: np.ndarray
    weights: np.ndarray
    rotations: np.ndarray
    loadings: np.ndarray
    group_norms: np.ndarray | None = None  # of the weights, by penalised group
    products: np.ndarray | None = None  # of the columns with the X scores

    def project(self, chunk: np.ndarray) -> np.ndarray:
        return centred_product(chunk, self.mean, self.rotations / self.scale[:, None])


@dataclass
class Solution:
    mode: str
    n: int
    route: str
    x: BlockSolution
    y: BlockSolution
    gram: np.ndarray | None  # of the X scores; a PLS-SVD stream has none
    strengths: np.ndarray  # uᵀMv: a covariance, or in CCA a correlation
    iterations: np.ndarray
    warnings: list[str] = field(default_factory=list)
    extras: dict[str, np.ndarray] = field(default_factory=dict)  # what a method keeps besides

    @property
    def components(self) -> int:
        return self.x.weights.shape[1]

    def slim(self) -> "Solution":
        """Enough to go from scores to predictions, without the arrays that have a row per feature."""
        flat, empty = np.zeros(0), np.zeros((0, self.components))
        return replace(self, x=BlockSolution(flat, flat, flat, empty, empty, empty), extras={})

    def score_gram(self) -> np.ndarray:
        if self.gram is None:
            raise PLSError(
                "A streamed PLS-SVD keeps only XᵀY, which gives weights and scores but no predictions or variances. "
                "Fit it from arrays or files, or stream another method."
            )
        return self.gram

    def scores(self, chunk: np.ndarray) -> np.ndarray:
        return self.x.project(chunk)

    def y_scores(self, chunk: np.ndarray) -> np.ndarray:
        """Before the part that `y_overlap` gives is taken off."""
        return self.y.project(chunk)

    def y_overlap(self) -> np.ndarray:
        """In regression Y is deflated by the X scores T: its scores are Yv − T·overlap."""
        return np.triu(self.y.loadings.T @ self.y.weights, 1) * (self.mode == "regression")

    def head(self, count: int | None = None) -> np.ndarray:
        """The regression of standardised Y on the first `count` X scores."""
        if self.mode in ("regression", "gradient"):
            return self.y.loadings[:, :count].T
        assert self.y.products is not None
        gram = self.score_gram()[:count, :count]
        size = np.sqrt(gram.diagonal())[:, None]
        return np.linalg.pinv(gram / size / size.T, hermitian=True) @ (self.y.products[:, :count].T / size) / size

    def responses(self, scores: np.ndarray, count: int | None = None) -> np.ndarray:
        out = (self.head(count) * self.y.scale).T @ scores[:, :count].T  # each response contiguous
        out += self.y.mean[:, None]
        return out.T

    def coefficients(self, count: int | None = None) -> np.ndarray:
        """Features × responses, in original units."""
        return self.x.rotations[:, :count] / self.x.scale[:, None] @ (self.head(count) * self.y.scale)

    def class_counts(self) -> np.ndarray:
        return np.round(self.y.mean * self.n)

    def centroids(self) -> np.ndarray:
        """Class means of the training scores, for an indicator Y."""
        assert self.y.products is not None
        return self.y.products * (self.y.scale / np.maximum(self.class_counts(), 1))[:, None]

    def decisions(self, scores: np.ndarray, distance: str, count: int | None = None) -> np.ndarray:
        """A value per row and class, largest for the class chosen."""
        if distance == "max" or not self.components:
            return self.responses(scores, count)
        gram = self.score_gram()[:count, :count]
        return closeness(scores[:, :count], self.centroids()[:, :count], self.class_counts(), gram, distance)

    def predict(self, count: int | None, distance: str | None, chunk: np.ndarray) -> np.ndarray:
        """Responses or, with a distance, decisions. They are finite if and only if the chunk is."""
        scores = self.scores(chunk)
        if not np.isfinite(scores if scores.size else chunk).all():
            return np.full((len(chunk), len(self.y.mean)), np.nan)
        return (
            self.responses(scores, count)
            if distance is None
            else np.maximum(self.decisions(scores, distance, count), -1e300)
        )

    def classify(self, count: int | None, distance: str, chunk: np.ndarray) -> np.ndarray:
        values = self.predict(count, distance, chunk)
        return values[:, 0] if np.isnan(values).any() else values.argmax(axis=1)

    def correlations(self, half: BlockSolution) -> np.ndarray:
        """Of a block's columns with the X scores."""
        bound = half.norms[:, None] * np.sqrt(self.score_gram().diagonal())
        assert half.products is not None
        return np.divide(half.products, bound, out=np.zeros(bound.shape), where=bound > 0)

    def explained(self, half: BlockSolution) -> np.ndarray:
        """The share of a block's variance that each X score adds to those before it."""
        gram, shares = self.score_gram().copy(), np.zeros(self.components)
        assert half.products is not None
        rest, sizes = half.products.copy(), gram.diagonal().copy()
        for h in range(self.components):
            if gram[h, h] > 1e-12 * sizes[h]:
                shares[h] = rest[:, h] @ rest[:, h] / gram[h, h]
                factors = gram[h] / gram[h, h]
                rest -= np.outer(rest[:, h], factors)
                gram -= np.outer(gram[:, h], factors)
        return shares / (half.norms @ half.norms or 1.0)

    def vip(self) -> np.ndarray:
        """Variable importance in projection, with the first 1, 2, … components."""
        relevance = np.square(self.correlations(self.y)).sum(axis=0)
        squares = np.square(self.x.weights)
        squares /= squares.sum(axis=0)  # 1 already, unless groups overlap
        return np.sqrt(len(squares) * np.cumsum(squares * relevance, axis=1) / np.cumsum(relevance))
