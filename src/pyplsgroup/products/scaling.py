"""How the columns of a block are centred and scaled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..data.block import Matrix
from . import kernels

# A column whose deviation is at most this share of its mean is constant but for rounding.
DOUBLE_ROUNDING, SINGLE_ROUNDING = 1e-14, float(np.finfo(np.float32).eps)

Scale = bool | str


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
