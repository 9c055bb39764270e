"""The transforms that change each cell alone. They pass a gap on."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from ..data.block import CellError, Matrix, first_cell
from .step import Learnt, Undo
from .transforms import Transform


def require_above(floor: float, chunk: np.ndarray, step: str, at_zero: str = "") -> None:
    """`at_zero` is advice for a cell that is exactly 0."""
    cell = first_cell(chunk <= floor)
    if cell is not None:
        message = f"{step} needs values above {floor:g}, but {{place}} is {chunk[cell]:g}."
        raise CellError(f"{message} {at_zero if chunk[cell] == 0 else ''}".strip(), cell.row, cell.column)


def require_not_negative(chunk: np.ndarray, step: str) -> None:
    cell = first_cell(chunk < 0)
    if cell is not None:
        raise CellError(f"{step} needs values of at least 0, but {{place}} is {chunk[cell]:g}.", cell.row, cell.column)


@dataclass(frozen=True)
class Logarithm(Transform):
    forward: ClassVar[np.ufunc]
    backward: ClassVar[Callable[..., np.ndarray]]
    floor: ClassVar[float] = 0

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_above(self.floor, chunk, self.name, "log1p allows zeros.")
        return self.forward(chunk, out=chunk)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo(type(self).backward)


class Log(Logarithm):
    name = "log"
    in_prose = "natural log transformation"
    forward, backward = np.log, np.exp


class Log2(Logarithm):
    name = "log2"
    in_prose = "log2 transformation"
    forward, backward = np.log2, np.exp2


class Log10(Logarithm):
    name = "log10"
    in_prose = "log10 transformation"
    forward, backward = np.log10, partial(np.power, 10.0)


class Log1p(Logarithm):
    name = "log1p"
    in_prose = "log(1 + x) transformation"
    forward, backward = np.log1p, np.expm1
    floor = -1
    keeps_zeros = True


def _square_of_root(values: np.ndarray) -> np.ndarray:
    """A root that is predicted below 0 stands for 0."""
    return np.maximum(values, 0) ** 2


class Sqrt(Transform):
    name = "sqrt"
    in_prose = "square-root transformation"
    keeps_zeros = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_not_negative(chunk, self.name)
        return np.sqrt(chunk, out=chunk)

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return Undo(_square_of_root)
