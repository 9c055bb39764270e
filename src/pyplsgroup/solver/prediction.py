"""The one prediction: from X scores to responses and classes."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from .classes import closeness, winners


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
