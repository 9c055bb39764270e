"""The count, means and centred cross-products of two blocks. Two sets of moments merge exactly."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..data.matrix import Matrix
from . import kernels

# A column whose deviation is at most this share of its mean is constant but for rounding.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-14, float(np.finfo(np.float32).eps)
Scale = bool | str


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


@dataclass(frozen=True)
class SampleSize:
    rows: int  # which bounds a rank
    weight: float  # the rows' total, which divides a mean

    @classmethod
    def of(cls, rows: int) -> "SampleSize":
        """For rows that all have weight 1."""
        return cls(rows, float(rows))

    @property
    def freedom(self) -> float:
        """What divides a variance. Weights count rows, unless they average under 1: then they are relative."""
        return self.weight - min(1.0, self.weight / self.rows) or self.weight

    def __add__(self, other: "SampleSize") -> "SampleSize":
        return SampleSize(self.rows + other.rows, self.weight + other.weight)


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


def is_single(block: Matrix) -> bool:
    """Whether its values are stored in single precision, or less."""
    return block.dtype.kind == "f" and block.dtype.itemsize <= 4


@dataclass(frozen=True, eq=False)
class Scaling:
    """How a block's columns are standardised. For a batch of models, each array has a row per model."""

    mean: np.ndarray
    scale: np.ndarray
    norms: np.ndarray  # of the standardised columns

    @classmethod
    def of(
        cls, mean: np.ndarray, squares: np.ndarray, freedom: float | np.ndarray, scale: Scale, single: bool = False
    ) -> "Scaling":
        """From each column's sum of squares about its mean. A constant column has scale 1 and norm 0.

        `single` says that the values were stored in single precision.
        """
        lengths = np.sqrt(np.maximum(squares, 0.0))
        deviation = lengths / np.sqrt(freedom)
        varies = deviation > (SINGLE_ROUNDING if single else DOUBLE_ROUNDING) * np.abs(mean)
        lengths *= varies
        if not scale:
            return cls(mean, np.ones(lengths.shape), lengths)
        divisor = np.where(varies, np.sqrt(deviation) if scale == "pareto" else deviation, 1.0)
        return cls(mean, divisor, lengths / divisor)

    @property
    def varies(self) -> np.ndarray:
        return self.norms > 0

    @cached_property
    def divisor(self) -> np.ndarray:
        """The scale, but infinite for a constant column, whose rounding errors then become exact zeros."""
        return np.where(self.varies, self.scale, np.inf)

    def take(self, models: np.ndarray | int | None) -> "Scaling":
        """Indexed on the model's axis. None gives one model that axis."""
        return Scaling(self.mean[models], self.scale[models], self.norms[models])

    def columns(self, members: np.ndarray) -> "Scaling":
        return Scaling(self.mean[..., members], self.scale[..., members], self.norms[..., members])


def standardised(block: Matrix, mean: np.ndarray, scale: np.ndarray) -> np.ndarray:
    out = np.empty(block.shape)
    for span in block.spans():
        kernels.subtract(block.chunk(span), mean, out[span])
    out /= scale
    return out


def weighted_rows(block: Matrix, scaling: Scaling) -> np.ndarray:
    """The standardised rows, each times the root of its weight, so that plain products of them are weighted."""
    rows = standardised(block, scaling.mean, scaling.divisor)
    if block.weights is not None:
        rows *= np.sqrt(block.weights)[:, None]
    return rows
