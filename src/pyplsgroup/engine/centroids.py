"""Class centroids for a Y that is no longer the plain indicators, from which they would follow at no cost."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.block import Matrix
from ..data.chunks import Execution, map_rows
from ..products import routes
from ..products.moments import Wanted
from ..solver.prediction import ClassScores
from ..solver.solution import Solution
from .method import Method


@dataclass(frozen=True, eq=False)
class ClassSums:
    weights: np.ndarray  # of each class
    sums: np.ndarray  # classes × the centred columns of a block

    @classmethod
    def of(cls, block: Matrix, indicators: Matrix, execution: Execution) -> "ClassSums":
        moments = routes.measure(block, indicators, Wanted(), execution)
        assert moments.yx is not None
        return cls(moments.y.mean * moments.size.weight, moments.yx)

    def of_scores(self, weights: np.ndarray) -> ClassScores:
        """For the scores that have these rows of weights on the centred columns."""
        return ClassScores(self.weights, weights @ self.sums.T)


def with_class_sums(solution: Solution, x: Matrix, indicators: Matrix, method: Method) -> Solution:
    """Linear scores need not be formed: their sums follow from those of the columns."""
    if not solution.components:
        return solution
    if method.linear:
        found = ClassSums.of(x, indicators, method.execution)
        sums = found.sums / solution.x.scale @ solution.x.rotations
    else:
        scores = Matrix(map_rows(solution.scores, x, method.execution), weights=x.weights)
        found = ClassSums.of(scores, indicators, method.execution)
        sums = found.sums
    return replace(solution, class_weights=found.weights, class_sums=sums.T)
