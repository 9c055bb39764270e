"""The one preparation stage: a recipe of steps, and what it learns from training rows.

Centring and scaling come after the last step. The routes fold them into their products, which costs no pass.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution
from ..data.study import Study
from ..products.scaling import Scale
from . import borrowing as borrowing
from . import cellwise as cellwise
from . import compositions as compositions
from . import filters as filters
from .chain import Chain, widened
from .imputation import Imputation, MeanImputation, imputation_for
from .repeated import ByStudy
from .roles import BALANCED, Design, balanced
from .spectra import Snv
from .step import FittedStep, Step


@dataclass(frozen=True, eq=False)
class Preparation:
    """All that was learnt before the products. A model keeps it, and applies it to new rows."""

    x: Chain
    y: Chain


@dataclass(frozen=True, eq=False)
class Prepared:
    """Training rows as the routes see them, and how they were made so."""

    x: Matrix
    y: Matrix
    preparation: Preparation


def with_imputation(transforms: tuple[Step, ...], imputation: Imputation | None) -> tuple[Step, ...]:
    """Gaps are filled before the first step that mixes a row's columns, or else last."""
    if imputation is None:
        return transforms
    place = next((k for k, step in enumerate(transforms) if step.mixes_columns), len(transforms))
    if transforms == (Snv(),) and imputation == MeanImputation():  # snv alone passes over the gaps instead
        place = 1
    return (*transforms[:place], imputation, *transforms[place:])


@dataclass(frozen=True)
class Recipe:
    """The steps for each block, in order, before anything is learnt."""

    x: tuple[Step, ...] = ()
    y: tuple[Step, ...] = ()
    scale: Scale = True  # after the last step
    balances: bool = False  # whether the classes get equal weight

    @classmethod
    def of(
        cls, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale, y: tuple[Step, ...]
    ) -> "Recipe":
        """The design follows X's transforms, and then scaling within any studies. The response gives Y's steps."""
        x = with_imputation(transforms, imputation_for(missing)) + design.projection
        if design.study is not None:
            x, scale = (*x, ByStudy(design.study, scale)), False
        return cls(x, y, scale, design.weights == BALANCED)

    @property
    def is_row_wise(self) -> bool:
        """Whether a row is prepared alike whatever the other rows are. If so, folds may share their sums."""
        return not self.balances and not any(step.learns or step.mixes_rows for step in (*self.x, *self.y))

    def has_steps_of(self, other: "Recipe") -> bool:
        return (self.x, self.y, self.balances) == (other.x, other.y, other.balances)

    def without_imputation(self) -> "Recipe":
        """For rows that are known to have no gaps."""
        x = tuple(step for step in self.x if not isinstance(step, Imputation))
        y = tuple(step for step in self.y if not isinstance(step, Imputation))
        return replace(self, x=x, y=y)

    def from_headers(self, x: Matrix, y: Matrix) -> Preparation:
        """For a recipe that learns nothing from the rows."""
        sides = ((self.x, x), (self.y, y))
        return Preparation(*(learn_chain(steps, block, False, Execution())[1] for steps, block in sides))

    def weights(self, study: Study, training: Study | None = None) -> np.ndarray | None:
        """Of its rows, in a fit to `training` or else to itself."""
        return balanced(study, study if training is None else training) if self.balances else study.x.weights

    def weighted_blocks(self, study: Study) -> tuple[Matrix, Matrix]:
        """X and Y, with the same weights, and each with its facts."""
        x, y = study.x, study.y
        weights = self.weights(study)
        if weights is None and not x.metadata:
            return x, y
        return replace(x, weights=weights), replace(y, weights=weights, metadata=y.metadata or x.metadata)

    def learn(self, study: Study, execution: Execution) -> Prepared:
        x, y = self.weighted_blocks(study)
        x, x_chain = learn_chain(self.x, x, study.has_gaps, execution)
        y, y_chain = learn_chain(self.y, y, study.has_gaps, execution)
        return Prepared(x, y, Preparation(x_chain, y_chain))


def learn_chain(steps: tuple[Step, ...], block: Matrix, has_gaps: bool, execution: Execution) -> tuple[Matrix, Chain]:
    """Each step learns from what the earlier ones give."""
    chain = []
    for step in steps:
        fitted = FittedStep(step, step.learn(block, execution))
        chain.append(fitted)
        if has_gaps or not isinstance(step, Imputation):  # otherwise it is learnt for new rows alone
            block = fitted.on(block, execution)
    return widened(block), Chain(tuple(chain))
