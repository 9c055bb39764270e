"""What the solver of several blocks finds: a regression for each block, and all of them as one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...solver.modes import BLOCKS, REGRESSION
from ...solver.prediction import voices, vote_weights
from ...solver.solution import SideSolution, Solution
from .block import Predictors
from .solver import MultiblockSolver


@dataclass(kw_only=True)
class MultiblockSolution(Solution):
    """Its arrays have every block's columns, and its scores are the mean of the blocks' scores.

    A narrow block may have fewer components than the others. Here the rest count as zeros.
    """

    agreements: np.ndarray = field(default_factory=lambda: np.zeros(0))  # blocks × components: correlations with Y
    y_overlaps: np.ndarray = field(default_factory=lambda: np.zeros(0))  # for each block, as `y_overlap`
    members: dict[str, Solution] = field(default_factory=dict)
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)  # each block's, among all
    rule: str = "weighted"  # of the vote

    @property
    def blocks(self) -> dict[str, Solution]:
        return self.members

    def shares(self, count: int | None = None) -> np.ndarray:
        return voices(self.rule, self.weights(count))

    def weights(self, count: int | None = None) -> np.ndarray:
        """Each block's in the vote, with the first `count` components."""
        return vote_weights(self.agreements[:, :count])

    def coefficients(self, count: int | None = None) -> np.ndarray:
        """Of the vote's mean, where every block is present."""
        shares = self.shares(count)
        parts = [share * block.coefficients(count) for share, block in zip(shares, self.blocks.values(), strict=True)]
        return _stacked(parts, self.columns)


def _stacked(parts: list[np.ndarray], columns: Mapping[str, np.ndarray]) -> np.ndarray:
    joined = np.concatenate(parts)
    out = np.empty_like(joined)
    out[np.concatenate(list(columns.values()))] = joined
    return out


def _solution_of_y(solver: MultiblockSolver, scores: np.ndarray) -> SideSolution:
    """Regressed on these rows of scores, which are those of the first components."""
    y, scaling = solver.y, solver.data.y_scaling
    weights, products = y.summed(y.weights).T, (scores @ y.rows).T
    lengths = np.linalg.norm(scores, axis=1)
    loadings = products / lengths @ np.linalg.pinv((scores @ scores.T) / lengths / lengths[:, None]) / lengths
    return SideSolution(
        scaling.mean, scaling.scale, scaling.norms, weights, weights, loadings, y.group_norms(), products
    ).with_components(len(scores))


def _solution_of_block(solver: MultiblockSolver, block: Predictors) -> Solution:
    """With the components that the block held."""
    scaling, data, count = block.rows.scaling, solver.data, block.components
    scores = block.scores[:count]
    products = block.rows.transposed_times(block.scores).T
    weights, rotations, loadings = block.summed(block.weights).T, block.rotations.T, products / block.divisors
    x = SideSolution(
        scaling.mean, scaling.scale, scaling.norms, weights, rotations, loadings, block.group_norms(), products
    ).with_components(count)
    y = _solution_of_y(solver, scores)
    assert y.products is not None
    strengths = np.vecdot(y.products.T, y.weights.T) / data.size.freedom
    iterations = np.array(solver.iterations[:count], int)
    solution = Solution(REGRESSION, data.size, "passes", x, y, np.diag(block.squares[:count]), strengths, iterations)
    if data.indicators is not None:
        solution.class_weights = np.square(data.indicators).sum(axis=0)
        solution.class_sums = scores @ data.indicators
    return solution


def stacked_solution(solver: MultiblockSolver, columns: Mapping[str, np.ndarray], rule: str) -> MultiblockSolution:
    blocks = {name: _solution_of_block(solver, block) for name, block in solver.x.items()}
    parts = [each.x.with_components(solver.count) for each in blocks.values()]
    overlaps = np.array([solver.y.overlap(j) for j in range(len(blocks))])
    scores = np.mean([block.scores for block in solver.x.values()], axis=0)
    x = SideSolution(
        mean=_stacked([part.mean for part in parts], columns),
        scale=_stacked([part.scale for part in parts], columns),
        norms=_stacked([part.norms for part in parts], columns),
        weights=_stacked([part.weights for part in parts], columns),
        rotations=_stacked([part.rotations for part in parts], columns) / len(parts),
        loadings=_stacked([part.loadings for part in parts], columns),
        products=_stacked([block.rows.transposed_times(scores).T for block in solver.x.values()], columns),
    )
    return MultiblockSolution(
        BLOCKS,
        solver.data.size,
        "passes",
        x,
        _solution_of_y(solver, scores),
        scores @ scores.T,
        np.mean([np.pad(each.strengths, (0, solver.count - each.components)) for each in blocks.values()], axis=0),
        np.array(solver.iterations, int),
        solver.warnings,
        agreements=solver.agreements,
        y_overlaps=overlaps,
        members=blocks,
        columns=columns,
        rule=rule,
    )
