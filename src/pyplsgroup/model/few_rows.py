"""Predicting a few rows of a plain array, with all that does not depend on them worked out once."""

import math
from dataclasses import dataclass
from typing import TypeGuard

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import CellError, Matrix, Stage
from ..preprocessing.recipe import Preparation, Restorer
from ..solver.prediction import Predictor
from ..solver.solution import Solution

MOST_CELLS, MOST_ROWS = 20_000, 4  # beyond both, the arithmetic outweighs the checks of a table


def is_few_rows(data: object) -> TypeGuard[np.ndarray]:
    if type(data) is not np.ndarray or data.ndim != 2 or data.dtype.kind not in "fiu":
        return False
    return data.size > 0 and (data.size <= MOST_CELLS or len(data) <= MOST_ROWS)


@dataclass(frozen=True, eq=False)
class FewRows:
    """For a linear model that needs no metadata."""

    stages: tuple[Stage, ...]
    mean: np.ndarray
    rotations: np.ndarray  # components × columns, for the centred columns
    predictor: Predictor
    restorer: Restorer

    @classmethod
    def of(cls, preparation: Preparation, solution: Solution) -> "FewRows":
        x, row = solution.x, Matrix(np.zeros((1, len(solution.x.mean))))
        stages, restorer = preparation.x.on(row, Execution()).stages, preparation.y.restorer(row, len(solution.y.mean))
        return cls(stages, x.mean, np.ascontiguousarray(x.rotations.T / x.scale), solution.predictor(), restorer)

    def decisions(self, rows: np.ndarray, distance: str) -> np.ndarray | None:
        """None if anything is wrong with them, which the way for tables will then explain."""
        if rows.shape[1] != len(self.mean) or not len(self.rotations):
            return None
        with np.errstate(all="ignore"):
            chunk = np.multiply(rows, 1.0, dtype=float, order="C")
            try:
                for stage in self.stages:
                    chunk = np.ascontiguousarray(stage(chunk, 0), float)
            except CellError:
                return None
            if chunk.shape != rows.shape:
                return None
            scores = np.einsum("rp,hp->rh", chunk - self.mean, self.rotations)  # BLAS would have to be held
            if not math.isfinite(scores.sum()):
                return None
        values = self.predictor.decisions(scores, distance)
        return self.restorer(values) if distance == "max" else np.maximum(values, -1e300)
