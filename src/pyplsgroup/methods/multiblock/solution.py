"""What the solver of several blocks finds: a regression for each block, and all of them as one."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from ...model.layout import Layout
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
    y, scaling = solver.y, solver.data.y_scaling.take(0)
    weights, products = y.summed(y.weights)[0].T, (scores @ solver.data.y[0]).T
    lengths = np.linalg.norm(scores, axis=1)
    loadings = products / lengths @ np.linalg.pinv((scores @ scores.T) / lengths / lengths[:, None]) / lengths
    return SideSolution(
        scaling.mean, scaling.scale, scaling.norms, weights, weights, loadings, y.group_norms(), products
    ).with_components(len(scores))


def _solution_of_block(solver: MultiblockSolver, block: Predictors) -> Solution:
    """With the components that the block held."""
    scaling, (size,), count = block.rows.scaling.take(0), solver.data.sizes, int(np.count_nonzero(block.squares))
    scores, squares = block.scores[0, :count], block.squares[0, :count]
    products = block.rows.transposed_times(scores[None])[0].T
    weights, rotations = block.summed(block.weights)[0].T, block.rotations[0].T
    x = SideSolution(
        scaling.mean,
        scaling.scale,
        scaling.norms,
        weights,
        rotations,
        products / squares,
        block.group_norms(),
        products,
    ).with_components(count)
    y = _solution_of_y(solver, scores)
    assert y.products is not None
    strengths = np.vecdot(y.products.T, y.weights.T) / size.freedom
    solution = Solution(REGRESSION, size, "passes", x, y, np.diag(squares), strengths, solver.iterations[0, :count])
    if solver.data.indicators is not None:
        solution.class_weights = np.square(solver.data.indicators[0]).sum(axis=0)
        solution.class_sums = scores @ solver.data.indicators[0]
    return solution


def stacked_solutions(solver: MultiblockSolver, layout: Layout, rule: str) -> list[MultiblockSolution]:
    columns = {name: block.columns for name, block in layout.named_blocks.items()}
    return [_stacked_solution(solver.model(m), columns, rule) for m in range(len(solver.counts))]


def _stacked_solution(solver: MultiblockSolver, columns: Mapping[str, np.ndarray], rule: str) -> MultiblockSolution:
    blocks, count = {name: _solution_of_block(solver, block) for name, block in solver.x.items()}, solver.counts[0]
    parts = [each.x.with_components(count) for each in blocks.values()]
    scores = np.mean([block.scores[0, :count] for block in solver.x.values()], axis=0)
    x = SideSolution(
        mean=_stacked([part.mean for part in parts], columns),
        scale=_stacked([part.scale for part in parts], columns),
        norms=_stacked([part.norms for part in parts], columns),
        weights=_stacked([part.weights for part in parts], columns),
        rotations=_stacked([part.rotations for part in parts], columns) / len(parts),
        loadings=_stacked([part.loadings for part in parts], columns),
        products=_stacked([block.rows.transposed_times(scores[None])[0].T for block in solver.x.values()], columns),
    )
    return MultiblockSolution(
        BLOCKS,
        solver.data.sizes[0],
        "passes",
        x,
        _solution_of_y(solver, scores),
        scores @ scores.T,
        np.mean([np.pad(each.strengths, (0, count - each.components)) for each in blocks.values()], axis=0),
        solver.iterations[0, :count],
        solver.warnings[0],
        agreements=solver.agreements[:, 0, :count],
        y_overlaps=solver.y.overlaps()[:, :count, :count],
        members=blocks,
        columns=columns,
        rule=rule,
    )
