"""How far new rows lie from a model, and how sure its predictions for them are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.chunks import Execution, map_rows
from ..data.genotypes import PackedRows
from ..data.matrix import Matrix
from ..data.sources import STAND_INS
from ..errors import PLSError, check_number, counted
from ..preprocessing.missing import gaps_per_row, imputation_for
from ..products import kernels
from ..products.projection import CACHED_CELLS
from ..runtime.memory import reserve
from ..solver.modes import CCA, GRADIENT
from ..solver.solution import Solution
from .calibration import Calibration, NotCalibratedError
from .model import Model, NewData, decisions_of

ROUNDING = 1e-20  # a row's Q is 0 if it is less than this share of its squares


@dataclass(frozen=True, eq=False)
class Subspace:
    """Of a linear solution's first `count` components. Chunks are prepared rows of X."""

    solution: Solution
    count: int | None = None

    @cached_property
    def _precision(self) -> np.ndarray:
        """(TᵀT)⁻¹ of the training scores."""
        gram = self.solution.score_gram()[: self.count, : self.count]
        lengths = np.sqrt(gram.diagonal())
        outer = np.where(np.outer(lengths, lengths) > 0, np.outer(lengths, lengths), 1.0)
        return np.linalg.pinv(gram / outer, hermitian=True) / outer

    @cached_property
    def loadings(self) -> np.ndarray:
        """C. Where the method's own loadings do not rebuild X, it is the regression of X on the scores."""
        x = self.solution.x
        if self.solution.mode not in (CCA, GRADIENT):
            return x.loadings[:, : self.count]
        assert x.products is not None
        return x.products[:, : self.count] @ self._precision

    def rebuilt(self, scores: np.ndarray) -> np.ndarray:
        """The prepared rows that these scores stand for."""
        x = self.solution.x
        return scores @ (self.loadings.T * x.scale) + x.mean

    def _standardised(self, chunk: np.ndarray) -> np.ndarray:
        rows = np.empty(chunk.shape)
        kernels.subtract(chunk, self.solution.x.mean, rows)
        rows /= self.solution.x.scale
        return rows

    def _take_off(self, rows: np.ndarray) -> np.ndarray:
        """The scores of standardised rows, which become their residuals."""
        scores, squares = rows @ self.solution.x.rotations[:, : self.count], np.vecdot(rows, rows)
        rows -= scores @ self.loadings.T
        rows[np.vecdot(rows, rows) < ROUNDING * squares] = 0.0
        return scores

    def squared_residuals(self, chunk: np.ndarray) -> np.ndarray:
        """Of each cell, in standardised units."""
        with np.errstate(invalid="ignore", over="ignore"):
            rows = self._standardised(chunk)
            self._take_off(rows)
            return np.square(rows, out=rows)

    def distances(self, block: Matrix, execution: Execution, label: str | None = None) -> np.ndarray:
        """Two columns: T² and Q."""
        if block.stays_packed:
            return map_rows(self._of_packed, block, execution, takes_sparse=True)
        return map_rows(self._of_chunk, block, execution, label)

    def _t2(self, scores: np.ndarray) -> np.ndarray:
        return np.vecdot(scores @ self._precision, scores) * self.solution.size.freedom

    def _of_packed(self, rows: PackedRows) -> np.ndarray:
        """Q = ‖x‖² − 2t·Cᵀx + ‖Ct‖², so that no residual is formed."""
        x, loadings = self.solution.x, self.loadings
        both = rows.times(x.mean, np.hstack([x.rotations[:, : self.count], loadings]) / x.scale[:, None])
        scores, along = np.split(both, 2, axis=1)
        squares = rows.row_squares(x.mean, x.scale)
        q = squares + np.vecdot(scores, scores @ (loadings.T @ loadings) - 2 * along)
        return np.column_stack([self._t2(scores), np.where(q < np.sqrt(ROUNDING) * squares, 0.0, q)])

    def _of_chunk(self, chunk: np.ndarray) -> np.ndarray:
        out, step = np.empty((len(chunk), 2)), max(16, CACHED_CELLS // chunk.shape[1])
        with np.errstate(invalid="ignore", over="ignore"):
            for start in range(0, len(chunk), step):
                rows = self._standardised(chunk[start : start + step])
                scores = self._take_off(rows)
                out[start : start + step, 0] = self._t2(scores)
                out[start : start + step, 1] = np.vecdot(rows, rows)
        return out

    def leverage(self, t2: np.ndarray) -> np.ndarray:
        """For a training row, its diagonal entry in the hat matrix of the scores and a constant.

        The row has weight 1 or, where the weights are relative, their mean.
        """
        size = self.solution.size
        return (1 / size.weight + t2 / size.freedom) * min(1.0, size.weight / size.rows)


class Part(NamedTuple):
    """One block of some rows. An ordinary model has a single one."""

    prefix: str  # of its columns in a table
    model: Model
    present: np.ndarray  # whether each row has the block
    prepared: Matrix | None  # the rows that do, if there are any
    columns: np.ndarray  # among those of X


def parts_of(model: Model, rows: Matrix) -> Iterator[Part]:
    for (name, own), present in zip(model.blocks.items(), model.presence(rows), strict=True):
        block = model.layout.blocks[name]
        given = block.of(rows) if present.all() else block.of(rows).take(np.flatnonzero(present))
        prepared = own.preparation.x.on(given, model.method.execution) if present.any() else None
        yield Part(model.layout.prefix(name), own, present, prepared, block.columns)


def imputed_shares(model: Model, rows: Matrix) -> np.ndarray:
    """Rows × blocks: the share of gaps among the columns that no filter leaves out. NaN for an absent block."""
    shares = []
    for name, own in model.blocks.items():
        x = model.layout.blocks[name].of(rows)
        kept = np.flatnonzero(~own.preparation.x.filtered_out(x.shape[1]))
        shares.append(gaps_per_row(x.part(kept, x.name, None), model.method.execution) / len(kept))
    return np.where(model.presence(rows), shares, np.nan).T


def _whole_rows(model: Model, data: NewData) -> Matrix:
    model.require_linear()
    rows = model.rows(data)
    if STAND_INS in rows.metadata:
        raise PLSError(f"{rows.name} has enough columns to predict, but distances from the model need them all.")
    return rows


def distance_table(model: Model, data: NewData) -> pd.DataFrame:
    """A block that a row lacks has NaN, and no say in `outlier`. Imputed cells lie close, so too many is an outlier."""
    rows, by_block = _whole_rows(model, data), []
    columns: dict[str, np.ndarray] = {}
    for part in parts_of(model, rows):
        subspace, distances = Subspace(part.model.solution), np.full((len(rows), 2), np.nan)
        if part.prepared is not None:
            distances[part.present] = subspace.distances(part.prepared, model.method.execution, "Distances")
        t2, q = distances.T
        columns |= {f"{part.prefix}t2": t2, f"{part.prefix}q": q, f"{part.prefix}leverage": subspace.leverage(t2)}
        by_block.append(distances)
    if model.calibration is not None and model.calibration.limits is not None:
        columns["outlier"] = np.any(np.hstack(by_block) > model.calibration.limits.ravel(), axis=1)
        if imputation_for(model.method.missing):
            columns["outlier"] |= np.any(imputed_shares(model, rows) > model.calibration.most_gaps, axis=1)
    return pd.DataFrame(columns, rows.sample_names())


def distances_in(model: Model, table: pd.DataFrame) -> np.ndarray:
    """Rows × blocks × 2, from a table that has the columns of `diagnostics`."""
    prefixes = map(model.layout.prefix, model.blocks)
    return np.stack([table[[f"{prefix}t2", f"{prefix}q"]].to_numpy() for prefix in prefixes], axis=1)


def contributions(model: Model, data: NewData, chosen: np.ndarray | None = None) -> pd.DataFrame:
    """If only some rows are `chosen`, they are still prepared with the others of their subject or study."""
    rows = _whole_rows(model, data)
    chosen = np.arange(len(rows)) if chosen is None else chosen
    reserve(16 * len(chosen) * model.layout.x.width, "The table of contributions", "Ask for fewer rows.")
    squares = np.full((len(chosen), model.layout.x.width), np.nan)
    for part in parts_of(model, rows):
        present = part.present[chosen]
        if part.prepared is not None and present.any():
            places = np.cumsum(part.present)[chosen[present]] - 1
            own = part.prepared if len(chosen) == len(rows) else part.prepared.take(places)
            task = Subspace(part.model.solution).squared_residuals
            squares[np.ix_(present, part.columns)] = map_rows(task, own, model.method.execution)
    return pd.DataFrame(squares, rows.sample_names()[chosen], model.layout.x.names, copy=False)


def rebuilt(model: Model, scores: ArrayLike) -> np.ndarray:
    """Prepared rows of X."""
    model.require_linear()
    wanted = f"Expected scores with a row per sample and {counted(model.components, 'column')}"
    try:
        values = np.asarray(scores, float)
    except (TypeError, ValueError):
        raise PLSError(f"{wanted} of numbers, not {scores!r:.60}.") from None
    if values.ndim != 2 or values.shape[1] != model.components:
        raise PLSError(f"{wanted}, not the shape {values.shape}.")
    if not np.isfinite(values).all():
        raise PLSError(f"Row {np.isfinite(values).all(axis=1).argmin() + 1} of the scores is missing or infinite.")
    reserve(16 * len(values) * model.layout.x.width, "The rebuilt X", "Ask for fewer rows.")
    return Subspace(model.solution).rebuilt(values)


class Interval(NamedTuple):
    lower: np.ndarray  # rows × responses
    upper: np.ndarray


def prepared_decisions(
    solution: Solution, blocks: Sequence[Matrix], distance: str, execution: Execution, count: int | None = None
) -> np.ndarray:
    """What is calibrated: the responses or decision values before Y's steps are taken off, averaged over blocks."""
    values = [
        map_rows(partial(decisions_of, own, own.predictor(count), distance), block, execution, None, own.takes_sparse)
        for own, block in zip(solution.blocks.values(), blocks, strict=True)
    ]
    return np.tensordot(solution.shares(count), [np.asarray(own) for own in values], 1)


def _calibration(model: Model, what: str) -> Calibration:
    if model.calibration is None:
        raise NotCalibratedError.of(what)
    return model.calibration


def _decisions(model: Model, rows: Matrix, what: str, distance: str) -> np.ndarray:
    blocks = []
    for part in parts_of(model, rows):
        if part.prepared is None or not part.present.all():
            raise PLSError(
                f"{what} were learnt from rows that have every block, but {rows.place(int(part.present.argmin()))} "
                f"lacks {part.prefix.removesuffix('_')!r}. Calibrate a model of the blocks that it has."
            )
        blocks.append(part.prepared)
    return prepared_decisions(model.solution, blocks, distance, model.method.execution)


def interval(model: Model, rows: Matrix, level: float) -> Interval:
    """It is even about the prediction of the prepared Y, and then loses Y's steps as the prediction does."""
    if model.method.classifies:
        raise PLSError("Classes have no prediction interval. See `predict_proba`.")
    if model.method.response.is_outcome:
        raise PLSError("A risk has no prediction interval. See `predict_proba` or `predict_survival`.")
    if check_number("level", level, 0, 1) in (0, 1):
        raise PLSError(f"level must be between 0 and 1, such as 0.95, not {level!r}.")
    half = _calibration(model, "Prediction intervals").half_widths(level)
    centre = _decisions(model, rows, "Prediction intervals", "max")
    half = np.hypot(half, model.preparation.y.margin(rows, level))
    restore = model.preparation.y.restorer(rows, model.layout.y.width)
    ends = restore(centre - half), restore(centre + half)
    return Interval(np.minimum(*ends), np.maximum(*ends))


def probabilities(model: Model, rows: Matrix) -> np.ndarray:
    calibration, distance = _calibration(model, "Class probabilities"), model.method.distance
    if distance != calibration.distance:
        raise PLSError(
            f"The probabilities were learnt with distance={calibration.distance}, which is now {distance}. "
            "Set it back, or calibrate the model again."
        )
    decisions = _decisions(model, rows, "Class probabilities", distance)
    if calibration.knows_studies and distance == "max":
        decisions = model.preparation.y.to_shares(rows)(decisions)
    return calibration.probabilities(decisions)
