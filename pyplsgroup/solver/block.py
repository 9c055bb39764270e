"""One block's weights and loadings, as components are added."""

import numpy as np

from ..products.blocks import BlockProducts, CopiedProducts
from .settings import Shrinkage
from .whitening import Whitening

FAINT = 1e-6  # an explicit XᵀX loses up to 2e-16 / ρ of a score's sum of squares


class BlockComponents:
    """Each array has a row per component, over the columns as the penalty orders and copies them."""

    def __init__(self, side: BlockProducts, shrinkage: Shrinkage, ridge: float | None, name: str) -> None:
        groups = self.groups = shrinkage.groups
        self.base = side
        moved = groups is not None and not np.array_equal(groups.members, np.arange(len(side.norms)))
        self.copied = CopiedProducts(side, groups.members) if groups is not None and moved else None
        self.side = self.copied or side
        self.whitening = None if ridge is None else Whitening(self.side, ridge, name)
        self.weights = self.adjusted = self.loadings = np.zeros((0, len(self.side.norms)))

    def enter(self, rows: np.ndarray) -> np.ndarray:
        """Rows of the block, in the space where the weights are found."""
        rows = rows if self.copied is None else rows[:, self.copied.members]
        return rows if self.whitening is None else self.whitening(rows)

    def summed(self, weights: np.ndarray) -> np.ndarray:
        """A column's weight is the sum over its copies."""
        return weights if self.copied is None else self.copied.collapse(weights)

    def single(self, loadings: np.ndarray) -> np.ndarray:
        """A column's loading is that of any of its copies."""
        if self.copied is None:
            return loadings
        out = np.empty((len(loadings), len(self.base.norms)))
        out[:, self.copied.members] = loadings
        return out

    def rotations(self, adjusted: np.ndarray) -> np.ndarray:
        """What multiplies the standardised block to give the scores."""
        return self.summed(adjusted if self.whitening is None else self.whitening(adjusted))

    def adjust(self, weights: np.ndarray, twice: bool = False) -> np.ndarray:
        """w = u − W(Cᵀu), which acts on the undeflated block. A second round removes rounding error."""
        for _ in range((1 + twice) * bool(len(self.adjusted))):
            weights = weights - (weights @ self.loadings.T) @ self.adjusted
        return weights

    def faintness(self, adjusted: np.ndarray, squares: np.ndarray) -> np.ndarray:
        """ρ: a score's sum of squares, over what it would be if nothing cancelled."""
        bound = (np.abs(adjusted) @ self.side.norms) ** 2
        return np.divide(squares, bound, out=np.zeros(len(bound)), where=bound > 0)

    def reread_if_faint(self, rho: np.ndarray) -> bool:
        """Turn from the explicit XᵀX to the rows, if that is both needed and possible."""
        rows = self.side.by_rows() if np.any((rho != 0) & (rho < FAINT)) else None
        self.side = rows or self.side
        return rows is not None

    def append(self, weights: np.ndarray, adjusted: np.ndarray, loadings: np.ndarray) -> None:
        self.weights = np.vstack([self.weights, weights])
        self.adjusted = np.vstack([self.adjusted, adjusted])
        self.loadings = np.vstack([self.loadings, loadings])

    def group_norms(self) -> np.ndarray | None:
        if self.groups is None:
            return None
        return np.sqrt(np.add.reduceat(self.weights**2, self.groups.pointer[:-1], axis=1)).T
