"""The one prediction: from X scores to responses and classes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..runtime.jit import kernel

DISTANCES = ("max", "centroid", "mahalanobis")
MANY_ROWS = 2000
VOTES = ("weighted", "majority", "average")
LEAST_WEIGHT = 1e-12  # so that a block that is alone is still heard


class ClassScores(NamedTuple):
    """Of the training rows in each class."""

    weights: np.ndarray
    sums: np.ndarray  # components × classes


@dataclass(frozen=True, eq=False)
class Predictor:
    """Leading axes, if there are any, are a batch of models, and broadcast against those of the scores.

    Scores are rows × components. A component that a model of a batch lacks is all zeros.
    """

    mean: np.ndarray  # of Y
    scale: np.ndarray
    total: np.ndarray  # the training rows' weight
    head: np.ndarray  # components × responses: the regression of standardised Y on the scores
    products: np.ndarray  # components × responses: TᵀY
    gram: np.ndarray  # TᵀT
    given_classes: ClassScores | None = None  # where Y is not the plain indicators, from which they would follow
    turn: np.ndarray | None = None  # in OPLS, what leads from the model's scores to those that are meant here

    @classmethod
    def of_orthogonal(
        cls, mean: np.ndarray, scale: np.ndarray, total: np.ndarray, loadings: np.ndarray, squares: np.ndarray
    ) -> "Predictor":
        """For orthogonal scores, with these Y loadings and sums of squares."""
        gram = squares[..., None] * np.eye(squares.shape[-1])
        return cls(mean, scale, total, loadings, loadings * squares[..., None], gram)

    @property
    def components(self) -> int:
        return self.head.shape[-2]

    def first(self, count: int | None) -> "Predictor":
        """With only the first components, which must be orthogonal."""
        head, products = self.head[..., :count, :], self.products[..., :count, :]
        classes = self.given_classes
        if classes is not None:
            classes = ClassScores(classes.weights, classes.sums[..., :count, :])
        return replace(self, head=head, products=products, gram=self.gram[..., :count, :count], given_classes=classes)

    def with_candidates(self, loadings: np.ndarray, squares: np.ndarray) -> "Predictor":
        """With one more orthogonal component, in several versions that lie along a new first axis."""
        loadings = append_candidates(self.head.mT, loadings).mT
        squares = append_candidates(self.gram.diagonal(0, -2, -1), squares)
        return Predictor.of_orthogonal(self.mean, self.scale, self.total, loadings, squares)

    def used(self, scores: np.ndarray) -> np.ndarray:
        """A column for each of the predictor's components."""
        return scores[..., : self.components] if self.turn is None else scores @ self.turn[:, : self.components]

    def responses(self, scores: np.ndarray) -> np.ndarray:
        """In Y's own units; for classes, the predicted indicators."""
        out = (self.head * self.scale[..., None, :]).mT @ self.used(scores).mT  # each response contiguous
        out += self.mean[..., None]
        return out.mT

    def class_scores(self) -> ClassScores:
        if self.given_classes is not None:
            return self.given_classes
        return ClassScores(self.mean * self.total[..., None], self.products * self.scale[..., None, :])

    def centroids(self) -> np.ndarray:
        """Classes × components: the class means of the training scores."""
        weights, sums = self.class_scores()
        return sums.mT / np.where(weights > 0, weights, 1.0)[..., None]

    def decisions(self, scores: np.ndarray, distance: str) -> np.ndarray:
        """A value per row and class, largest for the class chosen. With no component, that is the largest class."""
        if distance == "max" or not self.components:
            return self.responses(scores)
        values = closeness(self.used(scores), self.centroids(), self.class_scores().weights, self.gram, distance)
        empty = self.gram[..., :1, :1] == 0
        return np.where(empty, self.responses(scores), values) if empty.any() else values

    def classes(self, scores: np.ndarray, distance: str) -> np.ndarray:
        return winners(self.decisions(scores, distance))


def append_candidates(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each candidate, along the first axis of `new`, as one more entry on the last axis of `earlier`."""
    repeated = np.broadcast_to(earlier, (len(new), *earlier.shape))
    return np.concatenate([repeated, new[..., None]], axis=-1)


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


class Vote(NamedTuple):
    """How a fitted model makes one answer of its blocks'."""

    rule: str
    weights: dict[str, float]
    agreements: np.ndarray  # blocks × components: the correlation of the scores with Y's
    links: np.ndarray  # blocks × blocks: the design of the fit


class Ballot(NamedTuple):
    values: np.ndarray  # the mean of the blocks' responses or class indicators
    support: np.ndarray  # for each class, largest for the one chosen


def vote_weights(agreements: np.ndarray) -> np.ndarray:
    """Each block's mean, over the components on the last axis, of the correlation of its scores with Y's."""
    return np.maximum(agreements.sum(axis=-1) / max(agreements.shape[-1], 1), LEAST_WEIGHT)


def voices(rule: str, weights: np.ndarray) -> np.ndarray:
    """Each block's share in a mean. The first axis is the block, and one that is absent has weight 0."""
    heard = weights > 0 if rule == "average" else weights
    return heard / heard.sum(axis=0)


def class_shares(rule: str, weights: np.ndarray) -> np.ndarray:
    """What each block adds to the class that it chose. In a majority, the weights only break a tie."""
    shares = voices("weighted", weights)
    return voices("weighted", (weights > 0) + shares / 2) if rule == "majority" else shares


def vote(rule: str, weights: np.ndarray, values: np.ndarray, classes: np.ndarray | None) -> Ballot:
    """The first axis of each array is the block. `weights` broadcasts against `classes`, which has the rows last."""
    means = (voices(rule, weights)[..., None] * values).sum(axis=0)
    if classes is None or rule == "average":
        return Ballot(means, means)
    shares = class_shares(rule, weights)
    return Ballot(means, (shares[..., None] * (classes[..., None] == np.arange(values.shape[-1]))).sum(axis=0))
