"""The one preparation stage: a recipe of steps, and what it learns from training rows.

Centring and scaling come after the last step. The routes fold them into their products, which costs no pass.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import Matrix, Stage
from ..data.study import Study
from ..products.moments import Scale
from . import compositions as compositions
from . import missing as missing
from . import transforms as transforms
from .design import BALANCED, Design, balanced
from .levels import ByStudy, ResponseByStudy
from .missing import Imputation, MeanImputation, imputation_for
from .spectra import Snv
from .step import FittedStep, Step, Undo
from .transforms import Transform


@dataclass(frozen=True, eq=False)
class Restorer:
    """Takes steps off the predictions for some rows, the last step first. The rows are the last axis but one."""

    undos: tuple[Undo, ...] = ()
    complete: bool = True  # whether that leads every row back to Y's own units

    def rows(self, span: slice) -> "Restorer":
        return Restorer(tuple(undo.rows(span) for undo in self.undos), self.complete)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        for undo in self.undos:
            with np.errstate(over="ignore"):
                values = undo(values)
        return values


@dataclass(frozen=True, eq=False)
class Chain:
    steps: tuple[FittedStep, ...] = ()

    def on(self, block: Matrix, execution: Execution) -> Matrix:
        """For new rows, whose weights are unknown."""
        if block.weights is not None:
            block = replace(block, weights=None)
        for fitted in self.steps:
            block = fitted.on(block, execution)
        return widened(block)

    def filtered_out(self, width: int) -> np.ndarray:
        """For each of the block's columns, whether a filter left it out."""
        columns = np.arange(width)
        for fitted in self.steps:
            kept = fitted.step.kept(fitted.learnt)
            columns = columns if kept is None else columns[kept]
        return ~np.isin(np.arange(width), columns)

    def needed(self, weighted: np.ndarray) -> np.ndarray:
        """For each of the block's columns, whether a prediction reads it, if only these have any weight."""
        for k, fitted in enumerate(self.steps):
            if fitted.step.mixes_columns:
                return ~Chain(self.steps[:k]).filtered_out(len(weighted))
        return weighted

    def remarks(self, rows: Matrix) -> list[str]:
        """On the new rows' studies."""
        steps = ((fitted.step, fitted.learnt) for fitted in self.steps)
        return next((step.check_new_rows(learnt, rows) for step, learnt in steps if isinstance(step, ByStudy)), [])

    def to_shares(self, rows: Matrix) -> Undo:
        """For class indicators: from each study's own scale to one that all studies share."""
        last = self.steps[-1] if self.steps else None
        return last.step.undo_as_typical(last.learnt, rows) if last and isinstance(last.step, ByStudy) else Undo()

    def margin(self, rows: Matrix, level: float) -> np.ndarray | float:
        """What a new study adds, in quadrature, to half the width of a prepared response's interval."""
        last = self.steps[-1] if self.steps else None
        return last.step.margin(last.learnt, rows, level) if last and isinstance(last.step, ResponseByStudy) else 0.0

    @property
    def only_fills(self) -> bool:
        return all(isinstance(fitted.step, Imputation) for fitted in self.steps)

    def restorer(self, rows: Matrix, width: int) -> Restorer:
        """For Y, which has this width, and these rows of X. Transforms are taken off a single response only."""
        if self.only_fills:
            return Restorer()
        if self.filtered_out(width).any():
            return Restorer(complete=False)
        undos: list[Undo] = []
        for fitted in reversed(self.steps):
            undo = None if width > 1 and isinstance(fitted.step, Transform) else fitted.step.undo(fitted.learnt, rows)
            if undo is None:
                return Restorer(tuple(undos), complete=False)
            undos.append(undo)
        return Restorer(tuple(undos), complete=all(undo.complete for undo in undos))

    def comparable(self, y: Matrix, rows: Matrix, execution: Execution) -> np.ndarray:
        """The true responses of these rows of X, in the units of their predictions.

        A gap stays one, and a response that was filtered out is all gaps, so that neither is scored.
        """
        metadata = y.metadata or rows.metadata
        given, restorer = y[:].astype(float), self.restorer(replace(rows, metadata=metadata), y.shape[1])
        if restorer.complete:
            return given
        known = np.flatnonzero(~np.isnan(given).all(axis=1))  # the rest would spoil a subject's or study's mean
        is_reversible = all(undo.complete for undo in restorer.undos)
        chain = Chain(self.steps[: len(self.steps) - len(restorer.undos)]) if is_reversible else self
        prepared = np.full(given.shape, np.nan)
        if len(known):
            prepared[known] = chain.on(replace(y, metadata=metadata).take(known), execution).chunk()
        return np.where(
            np.isnan(given) | self.filtered_out(y.shape[1]), np.nan, prepared if is_reversible else restorer(prepared)
        )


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
    def scales(self) -> tuple[Scale, Scale]:
        """Of X and of Y."""
        return self.scale, self.scale if not any(step.sets_scale for step in self.y) else False

    @property
    def is_row_wise(self) -> bool:
        """Whether a row is prepared alike whatever the other rows are. If so, folds may share their sums."""
        return not self.balances and not any(step.learns or step.mixes_rows for step in (*self.x, *self.y))

    def split(self, is_weighted: bool) -> tuple["Recipe", "Recipe"]:
        """The first steps, which all folds can share, and the rest, which each must learn."""

        def shared(steps: tuple[Step, ...]) -> tuple[Step, ...]:
            return tuple(takewhile(lambda step: step.is_alike_in_folds(is_weighted or self.balances), steps))

        x, y = shared(self.x), shared(self.y)
        return Recipe(x, y, self.scale), replace(self, x=self.x[len(x) :], y=self.y[len(y) :])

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
        """X and Y, with the same weights, and each with its metadata."""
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


def _spread(kept: np.ndarray, width: int, chunk: np.ndarray) -> np.ndarray:
    out = np.zeros((len(chunk), width))
    out[:, kept] = chunk
    return out


def widened(block: Matrix) -> Matrix:
    """With the columns that filters left out put back, as zeros, so that every table keeps them."""
    width = block.values.shape[1]
    if block.shape[1] == width:
        return block
    spread = partial(_spread, block.stored_columns(), width)
    return block.then(Stage(spread, columns=np.arange(width), keeps_zeros=True))
