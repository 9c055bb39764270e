"""The modes of PLS, which differ only in how a component is taken out of M."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from ..products.cross import Cross
from ..products.moments import Wanted
from .side import BlockComponents, Part


@dataclass(frozen=True, eq=False)
class Component:
    """A new component, for each model of a batch."""

    x: Part
    y: Part
    squares: np.ndarray  # ξᵀξ, or 1 where the deflation does not work it out; infinite if a score is rounding error
    inexact: np.ndarray


class Deflation(ABC):
    by_scores = True  # whether the loadings are regressions on scores, which makes the X scores orthogonal

    @abstractmethod
    def component(
        self, x: BlockComponents, y: BlockComponents, u: np.ndarray, v: np.ndarray, along: np.ndarray
    ) -> Component:
        """The component that has the weights u and v. `along` is Mᵀu."""

    def deflate(self, cross: Cross, x: BlockComponents, y: BlockComponents) -> None:
        """Take the newest component out: M ← (I − cuᵀ) M (I − veᵀ)."""
        cross.deflate_x(x.loadings[:, -1:], x.weights[:, -1:])
        cross.deflate_y(y.loadings[:, -1:], y.weights[:, -1:])


class ByXScores(Deflation):
    """Both blocks lose what the X score explains."""

    @staticmethod
    def adjusted(x: BlockComponents, u: np.ndarray) -> np.ndarray:
        return x.adjust(x.adjust(u))  # the second round removes rounding error

    def component(
        self, x: BlockComponents, y: BlockComponents, u: np.ndarray, v: np.ndarray, along: np.ndarray
    ) -> Component:
        w = self.adjusted(x, u)
        score = x.score(w)
        x_loadings = score.products / score.squares[..., None]
        y_loadings = along / score.squares[..., None]
        return Component(Part(u, w, x_loadings), Part(v, v, y_loadings), score.squares, score.inexact)

    def deflate(self, cross: Cross, x: BlockComponents, y: BlockComponents) -> None:
        cross.deflate_x(x.loadings[:, -1:], x.weights[:, -1:])
        cross.remove_rounding(x.loadings, x.adjusted)


class ByOwnScores(Deflation):
    """Each block loses what its own score explains."""

    def component(
        self, x: BlockComponents, y: BlockComponents, u: np.ndarray, v: np.ndarray, along: np.ndarray
    ) -> Component:
        w, z = x.adjust(u), y.adjust(v)
        x_score, y_score = x.score(w), y.score(z)
        return Component(
            Part(u, w, x_score.products / x_score.squares[..., None]),
            Part(v, z, y_score.products / y_score.squares[..., None]),
            np.where(np.isfinite(y_score.squares), x_score.squares, np.inf),
            x_score.inexact | y_score.inexact,
        )


class ByWeights(Deflation):
    """Each block loses the direction of its weights, which takes no look at the data."""

    by_scores = False

    def component(
        self, x: BlockComponents, y: BlockComponents, u: np.ndarray, v: np.ndarray, along: np.ndarray
    ) -> Component:
        shape = u.shape[:2]
        return Component(Part(u, x.adjust(u), u), Part(v, y.adjust(v), v), np.ones(shape), np.zeros(shape, bool))


@dataclass(frozen=True, eq=False)
class Mode:
    name: str
    wanted: Wanted  # the products that it needs of the moments route
    deflation: Deflation | None  # None for a method that is solved outside the two-block component loop
    symmetric: bool  # whether X and Y play the same part; otherwise the Y loadings predict Y from the X scores
    whitens: bool = False
    rounds: int = 1  # about how many products with XᵀX a component takes

    def __reduce__(self) -> str:
        """There is one object for each mode, so copies and pickles refer to it by name."""
        return self.name.upper()


REGRESSION = Mode("regression", Wanted(xx=True), ByXScores(), symmetric=False)
CANONICAL = Mode("canonical", Wanted(xx=True, yy=True), ByOwnScores(), symmetric=True)
SVD = Mode("svd", Wanted(), ByWeights(), symmetric=True)
CCA = Mode("cca", Wanted(xx=True, yy=True), ByWeights(), symmetric=True, whitens=True)
PCA = Mode("pca", Wanted(xx=True), ByXScores(), symmetric=False, rounds=15)
BLOCKS = Mode("blocks", Wanted(), None, symmetric=False)
GRADIENT = Mode("gradient", Wanted(xx=True, yy=True), None, symmetric=False, rounds=200)
