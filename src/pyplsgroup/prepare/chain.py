"""One block's fitted steps: applying them to new rows, and taking them off predictions again."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..data.block import Matrix, Stage
from ..data.chunks import Execution
from .imputation import Imputation
from .repeated import ByStudy, ResponseByStudy
from .step import FittedStep, Undo
from .transforms import Transform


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
