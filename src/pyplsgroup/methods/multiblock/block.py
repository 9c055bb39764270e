"""The components of one block of several, or of Y. The first axis of every array is the model."""

import copy
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...products.cross import unit
from ...runtime.parallel import own_property
from ...solver.kernels import some
from ...solver.shrinkage import Shrinkage, Shrinker
from ...solver.side import EXHAUSTED_BY_ROWS
from .products import Rows, SingleRows

FAINT = 1e-6  # a direction with less than this share of the trace of XXᵀ loses too many digits in it


def _divisors(squares: np.ndarray) -> np.ndarray:
    """Such that a score of zeros explains nothing."""
    return np.where(squares > 0, squares, np.inf)


def _appended(earlier: np.ndarray, new: np.ndarray) -> np.ndarray:
    return np.concatenate([earlier, new], axis=1)


class Linked:
    """Weights are over the block's columns as its penalty orders and copies them."""

    def __init__(self, shrinkage: Shrinkage, rules: str, models: int, width: int, is_x: bool) -> None:
        self.shrinkage, self.width = shrinkage, width
        self._shrinker = Shrinker(shrinkage, rules, is_x)
        self.weights = np.zeros((models, 0, width if shrinkage.members is None else len(shrinkage.members)))

    def take(self, models: np.ndarray) -> Self:
        part = copy.copy(self)
        vars(part).update({name: each[models] for name, each in vars(self).items() if isinstance(each, np.ndarray)})
        return part

    def enter(self, rows: np.ndarray) -> np.ndarray:
        members = self.shrinkage.members
        return rows if members is None else rows.take(members, axis=-1)

    def summed(self, weights: np.ndarray) -> np.ndarray:
        """A column's weight is the sum over its copies."""
        members = self.shrinkage.members
        if members is None:
            return weights
        sums = [np.bincount(members, row, self.width) for row in weights.reshape(-1, len(members))]
        return np.array(sums).reshape(*weights.shape[:-1], self.width)

    def unit(self, weights: np.ndarray) -> np.ndarray:
        return unit(weights)

    def shrunk(self, raw: np.ndarray, sparsity: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """With a row of the sparsity for each candidate. `levels` carries each λ from one call to the next."""
        rows, each = raw.reshape(-1, raw.shape[-1]), np.concatenate([sparsity] * len(raw))
        return self._shrinker(rows, each, levels.reshape(-1)).reshape(raw.shape)

    def squared_lengths(self, weights: np.ndarray) -> np.ndarray:
        return np.vecdot(weights, weights)

    def group_norms(self) -> np.ndarray | None:
        """Groups × components, for the first model."""
        groups = self.shrinkage.groups
        return None if groups is None else np.sqrt(np.add.reduceat(self.weights[0].T ** 2, groups.pointer[:-1]))


@dataclass(frozen=True, eq=False)
class Additions:
    """What each candidate would add to a block's model. One whose score is rounding error adds zeros."""

    scores: np.ndarray
    squares: np.ndarray
    rotations: np.ndarray


class Predictors(Linked):
    """A block of X, which loses what its own scores explain. Once it is spent, its components are all zeros."""

    def __init__(self, rows: Rows, shrinkage: Shrinkage, rules: str, samples: int) -> None:
        self.rows, self.norms = rows, rows.scaling.norms[:, None]
        models, _, width = self.norms.shape
        super().__init__(shrinkage, rules, models, width, is_x=True)
        self.is_spent = np.zeros(models, bool)
        self.scores, self.rotations = np.zeros((models, 0, samples)), np.zeros((models, 0, width))
        self.squares = np.zeros((models, 0))
        self.regressors = self.scores  # each score over its squares

    def take(self, models: np.ndarray) -> Self:
        part = super().take(models)
        part.rows = self.rows.take(models)
        return part

    @own_property
    def row_products(self) -> np.ndarray | None:
        """XXᵀ before any deflation, if it is worth forming."""
        if not isinstance(self.rows, SingleRows) or not self.rows.is_wide:
            return None
        members = self.shrinkage.members
        copies = np.ones(self.width) if members is None else np.bincount(members, minlength=self.width)
        return self.rows.row_products(copies)

    def deflated(self, t: np.ndarray) -> np.ndarray:
        if some(self.is_spent):
            t = t * ~self.is_spent[:, None, None]
        return t - (t @ self.regressors.mT) @ self.scores if self.squares.size else t

    def score(self, weights: np.ndarray) -> np.ndarray:
        return self.deflated(self.rows.times(self.summed(weights)))

    def towards(self, t: np.ndarray) -> np.ndarray:
        """The deflated block's products with each row of `t`."""
        return self.enter(self.rows.transposed_times(self.deflated(t)))

    def additions(self, weights: np.ndarray) -> Additions:
        rotations = self.summed(weights)
        scores = self.rows.times(rotations)
        for _ in range(2):  # the second round removes rounding error
            along = scores @ self.regressors.mT
            scores, rotations = scores - along @ self.scores, rotations - along @ self.rotations
        squares = np.vecdot(scores, scores)
        holds = squares > EXHAUSTED_BY_ROWS * np.vecdot(np.abs(rotations), self.norms) ** 2
        return Additions(scores * holds[..., None], squares * holds, rotations * holds[..., None])

    def append(self, weights: np.ndarray, new: Additions) -> None:
        self.weights = _appended(self.weights, weights * ~self.is_spent[:, None, None])
        self.rotations, self.scores = _appended(self.rotations, new.rotations), _appended(self.scores, new.scores)
        self.squares = _appended(self.squares, new.squares)
        self.regressors = self.scores / _divisors(self.squares)[..., None]


class Dual:
    """One model's wide block with no penalty. Its weights Xᵀa are held as a, so that all it needs is XXᵀ."""

    def __init__(self, block: Predictors, products: np.ndarray) -> None:
        self.block, self.products = block, products

    def take(self, models: np.ndarray) -> Self:
        return self

    def score(self, a: np.ndarray) -> np.ndarray:
        return self.block.deflated(a @ self.products)

    def towards(self, t: np.ndarray) -> np.ndarray:
        return self.block.deflated(t)

    def unit(self, a: np.ndarray) -> np.ndarray:
        a = unit(a)  # which keeps extreme units in range
        return a / np.sqrt(_divisors(self.squared_lengths(a)))[..., None]

    def squared_lengths(self, a: np.ndarray) -> np.ndarray:
        return np.vecdot(a @ self.products, a)

    def is_accurate(self, a: np.ndarray) -> bool:
        return bool(np.all(self.squared_lengths(a) > FAINT * self.products.trace() * np.vecdot(a, a)))

    def weights(self, a: np.ndarray) -> np.ndarray:
        return unit(self.block.towards(a))


class Responses(Linked):
    """Y, which becomes the mean of what each block's score leaves of it."""

    def __init__(self, rows: np.ndarray, shrinkage: Shrinkage, rules: str, blocks: int) -> None:
        super().__init__(shrinkage, rules, len(rows), rows.shape[-1], is_x=False)
        self.left = self.enter(rows)
        self.loadings = np.zeros((len(rows), 0, blocks, self.left.shape[-1]))  # for each component and block

    def score(self, weights: np.ndarray) -> np.ndarray:
        return weights @ self.left.mT

    def towards(self, t: np.ndarray) -> np.ndarray:
        return t @ self.left

    def append(self, weights: np.ndarray, x_scores: np.ndarray) -> None:
        """`x_scores` has a row for each block. That of a spent block is zeros, and has no part in the mean."""
        squares = np.vecdot(x_scores, x_scores)
        loadings = x_scores @ self.left / _divisors(squares * np.mean(squares > 0, axis=1, keepdims=True))[..., None]
        self.left = self.left - x_scores.mT @ loadings / x_scores.shape[1]
        self.weights, self.loadings = _appended(self.weights, weights), _appended(self.loadings, loadings[:, None])

    def overlaps(self) -> np.ndarray:
        """For the first model. Y's scores are Yv less the mean, over the blocks, of their scores times these."""
        return np.triu(self.loadings[0].swapaxes(0, 1) @ self.weights[0].T, 1)
