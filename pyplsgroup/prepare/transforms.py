"""The steps of `transform.x`."""

from dataclasses import dataclass

import numpy as np

from ..data.block import CellError, first_cell
from ..errors import PLSError, nearest
from ..parameters import Domain, check_parameters
from .step import STEPS, Learnt, Step


@dataclass(frozen=True)
class Transform(Step):
    """A step that users ask for by name."""


def transform_names() -> list[str]:
    return [name for name, kind in STEPS.items() if issubclass(kind, Transform)]


def as_transforms(value: object, name: str = "x_transform") -> tuple[Step, ...]:
    """The steps that a parameter's value stands for."""
    if value is None:
        return ()
    if isinstance(value, Transform):
        check_parameters(value)
        return (value,)
    if isinstance(value, str) and value in transform_names():
        return (STEPS[value](),)
    raise PLSError(f"{name} cannot be {value!r}. {nearest(value, transform_names())}")


class Transforms(Domain):
    def check(self, name: str, value: object) -> None:
        as_transforms(value, name)


def _require_above(floor: float, chunk: np.ndarray, step: str) -> None:
    cell = first_cell(chunk <= floor)
    if cell is None:
        return
    message = f"{step} needs values above {floor}, but {{place}} is {chunk[cell]:g}."
    if floor == 0 and chunk[cell] == 0:
        message += " log1p allows zeros."
    raise CellError(message, cell.row, cell.column)


@dataclass(frozen=True)
class Log(Transform):
    name = "log"

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        _require_above(0, chunk, self.name)
        return np.log(chunk, out=chunk)


@dataclass(frozen=True)
class Log1p(Transform):
    name = "log1p"

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        _require_above(-1, chunk, self.name)
        return np.log1p(chunk, out=chunk)


@dataclass(frozen=True)
class Snv(Transform):
    """The standard normal variate: each row less its mean, over its deviation."""

    name = "snv"

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        if np.isinf(chunk).any():
            return chunk  # reported as it stands
        spread = np.fmax.reduce(chunk, 1) > np.fmin.reduce(chunk, 1)
        if not spread.all():
            raise CellError("snv needs spread within each row, and {place} has none.", int(spread.argmin()))
        present = ~np.isnan(chunk)
        mean = chunk.mean(1, where=present, keepdims=True)
        return (chunk - mean) / chunk.std(1, ddof=1, where=present, keepdims=True)
