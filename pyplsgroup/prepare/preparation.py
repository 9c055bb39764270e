"""The one preparation stage: a recipe of steps, and what it learns from training rows.

Centring and scaling come after the last step. The routes fold them into their products, which costs no pass.
"""

from dataclasses import dataclass

from ..data.block import Block
from ..data.chunks import Execution
from ..data.study import Study
from .imputation import Imputation, MeanImputation, imputation_for
from .step import FittedStep, Step


@dataclass(frozen=True, eq=False)
class Chain:
    """One block's fitted steps, in order."""

    steps: tuple[FittedStep, ...] = ()

    def on(self, block: Block, execution: Execution) -> Block:
        for fitted in self.steps:
            block = fitted.on(block, execution)
        return block


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that was learnt before the products. A model keeps it, and applies it to new rows."""

    x: Chain
    y: Chain


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows as the routes see them, and how they were made so."""

    x: Block
    y: Block
    preparation: Preparation


@dataclass(frozen=True)
class Recipe:
    """The steps for each block, in order, before anything is learnt."""

    x: tuple[Step, ...] = ()
    y: tuple[Step, ...] = ()

    @classmethod
    def of(cls, transforms: tuple[Step, ...], missing: str, classes: bool) -> "Recipe":
        imputation = imputation_for(missing)
        if imputation is None:
            return cls(transforms)
        return cls((*transforms, imputation), () if classes else (MeanImputation(),))

    @property
    def learns(self) -> bool:
        """If nothing is learnt, a row is prepared alike in every fold, and folds may share their sums."""
        return any(step.learns for step in (*self.x, *self.y))

    def without_imputation(self) -> "Recipe":
        """For rows that are known to have no gaps."""
        x = tuple(step for step in self.x if not isinstance(step, Imputation))
        y = tuple(step for step in self.y if not isinstance(step, Imputation))
        return Recipe(x, y)

    def unlearnt(self) -> Preparation:
        """For a recipe that learns nothing."""
        x = tuple(FittedStep(step, {}) for step in self.x)
        y = tuple(FittedStep(step, {}) for step in self.y)
        return Preparation(Chain(x), Chain(y))

    def learn(self, study: Study, execution: Execution) -> Prepared:
        x, x_chain = _learn(self.x, study.x, study.has_gaps, execution)
        y, y_chain = _learn(self.y, study.y, study.has_gaps, execution)
        return Prepared(x, y, Preparation(x_chain, y_chain))


def _learn(steps: tuple[Step, ...], block: Block, has_gaps: bool, execution: Execution) -> tuple[Block, Chain]:
    """Each step learns from what the earlier ones give."""
    chain = []
    for step in steps:
        fitted = FittedStep(step, step.learn(block, execution))
        chain.append(fitted)
        if has_gaps or not isinstance(step, Imputation):  # otherwise it is learnt for new rows alone
            block = fitted.on(block, execution)
    return block, Chain(tuple(chain))
