"""A calibrated model's prediction intervals and class probabilities."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution, map_rows
from ..errors import PLSError, check_number
from ..solver.solution import Solution
from .calibration import Calibration, NotCalibratedError
from .diagnostics import parts_of
from .model import Model, decisions_of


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
