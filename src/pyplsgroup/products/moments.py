"""The count, means and centred cross-products of two blocks. Two sets of moments merge exactly."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from . import kernels
from .size import SampleSize


class Wanted(NamedTuple):
    """Which of the large products to form."""

    xx: bool = False
    yy: bool = False
    yx: bool = True


@dataclass
class SideMoments:
    """One block's part. Its mean is `origin + offset`: apart, they keep digits that the sum would lose."""

    origin: np.ndarray
    offset: np.ndarray
    squares: np.ndarray
    gram: np.ndarray | None = None

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset


@dataclass
class Moments:
    size: SampleSize
    x: SideMoments
    y: SideMoments
    yx: np.ndarray | None  # q × p

    @property
    def wanted(self) -> Wanted:
        return Wanted(self.x.gram is not None, self.y.gram is not None, self.yx is not None)

    def widen_y(self, places: np.ndarray, width: int) -> "Moments":
        """The same moments with columns of zeros added to Y, for classes not seen so far."""
        spread = np.eye(width)[:, places]
        y = SideMoments(spread @ self.y.origin, spread @ self.y.offset, spread @ self.y.squares)
        y.gram = None if self.y.gram is None else spread @ self.y.gram @ spread.T
        return replace(self, y=y, yx=None if self.yx is None else spread @ self.yx)


def merge(a: Moments, b: Moments, in_place: bool = False) -> Moments:
    """The moments of both sets of rows. In place, the matrices of `a` are overwritten."""
    size = a.size + b.size
    share = b.size.weight / size.weight
    root = np.sqrt(a.size.weight * share)

    def pooled(
        first: np.ndarray | None, second: np.ndarray | None, left: np.ndarray, right: np.ndarray
    ) -> np.ndarray | None:
        if first is None or second is None:
            return None
        out = first if in_place else np.empty_like(first)
        kernels.pool(first, second, root * left, root * right, out)
        return out

    def block(first: SideMoments, second: SideMoments) -> tuple[SideMoments, np.ndarray]:
        gap = (second.origin - first.origin) + (second.offset - first.offset)
        squares = first.squares + second.squares + (root * gap) ** 2
        gram = pooled(first.gram, second.gram, gap, gap)
        return SideMoments(first.origin, first.offset + gap * share, squares, gram), gap

    with np.errstate(invalid="ignore", over="ignore"):  # reported by `check_finite`
        (x, x_gap), (y, y_gap) = block(a.x, b.x), block(a.y, b.y)
        return Moments(size, x, y, pooled(a.yx, b.yx, y_gap, x_gap))
