"""What a step is. A subclass with a `name` can be used in formulas, saved and loaded."""

from dataclasses import dataclass
from functools import partial
from typing import ClassVar, TypeAlias

import numpy as np

from ..data.block import Block, Stage
from ..data.chunks import Execution
from ..parameters import check_parameters

Learnt: TypeAlias = dict[str, np.ndarray]

STEPS: dict[str, type["Step"]] = {}


@dataclass(frozen=True)
class Step:
    """One change to a block's rows. Its dataclass fields are its parameters, and never hold anything learnt."""

    name: ClassVar[str]  # in formulas and model files
    learns: ClassVar[tuple[str, ...]] = ()  # the arrays that `learn` gives; the last axis of each is the columns

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            STEPS[cls.name] = cls

    def learn(self, block: Block, execution: Execution) -> Learnt:
        """From the training rows, as the earlier steps have left them."""
        return {}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        """The changed rows, in the same shape. The chunk may be overwritten. A bad cell is a `CellError`."""
        raise NotImplementedError

    def stage(self, learnt: Learnt, block: Block, execution: Execution) -> Stage:
        """What to do to this block's chunks. A step that needs more than one chunk at a time overrides this."""
        return Stage(partial(self.apply, learnt))

    def words(self) -> str:
        """What the summary calls it."""
        return self.name

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        """Whether arrays from a model file could have come from `learn`."""
        if set(learnt) != set(self.learns):
            return False
        return all(array.shape[-1:] == (width,) and np.isfinite(array).all() for array in learnt.values())


@dataclass(frozen=True, eq=False)
class FittedStep:
    step: Step
    learnt: Learnt

    def on(self, block: Block, execution: Execution) -> Block:
        return block.then(self.step.stage(self.learnt, block, execution))

    def is_valid(self, width: int) -> bool:
        check_parameters(self.step)
        return self.step.is_valid(self.learnt, width)
