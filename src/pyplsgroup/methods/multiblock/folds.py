"""How a model of several blocks is cross-validated and tuned: each block predicts alone, and then they vote."""

from dataclasses import dataclass

import numpy as np

from ...data.matrix import Matrix, spans
from ...model.batches import SingleFold, fold_of
from ...model.candidates import CELLS_AT_ONCE, Path, Sparsities, path_of
from ...model.heldout import HeldOut, Nested, Solved, solve_batch
from ...model.pooled import PooledFolds, pooled_folds_of
from ...responses.base import Measure, Outputs
from ...runtime.parallel import own_property
from ...solver.prediction import append_candidates, vote, vote_weights, winners
from ...solver.solution import Solution
from .model import MultiblockTask
from .products import PooledRows, Rows
from .solution import stacked_solutions
from .solver import MultiblockRows, MultiblockSolver


class MultiblockFold(SingleFold):
    """One fold of a model of several blocks."""

    task: MultiblockTask

    @own_property
    def solver(self) -> MultiblockSolver:
        return self.task.block_solver()

    @own_property
    def _test_blocks(self) -> dict[str, Matrix]:
        blocks, execution = self.task.layout.named_blocks, self.method.execution
        tasks = self.task.blocks.items()
        return {name: task.prepared.preparation.x.on(blocks[name].of(self.test.x), execution) for name, task in tasks}

    def _test_parts(self) -> list[Matrix]:
        return list(self._test_blocks.values())

    def block_scores(self, name: str, rotations: np.ndarray) -> np.ndarray:
        """As `x_scores`, for one block."""
        scaling = self.solver.x[name].rows.scaling.take(0)
        return self._project(self._test_blocks[name], scaling.mean, rotations / scaling.scale)


class PooledBlocks(PooledFolds):
    """Folds of a model of several blocks, side by side."""

    task: MultiblockTask

    @own_property
    def solver(self) -> MultiblockSolver:
        roots = np.sqrt(self.resamples.weights)[:, None]
        x: dict[str, Rows] = {name: PooledRows(products, roots) for name, products in self.x.items()}
        y = (self.y.standardised() * roots).mT
        indicators = None if self.task.study.labels is None else self.indicators() * roots.mT
        data = MultiblockRows(x, y, self.y.scaling, self.resamples.sizes, indicators)
        return MultiblockSolver(data, self.task.settings)

    def solutions(self) -> list[Solution]:
        return [*stacked_solutions(self.solver.run(), self.task.layout, self.task.method.options.vote)]


Folds = MultiblockFold | PooledBlocks


def voted(rule: str, weights: np.ndarray, answers: list[Outputs]) -> Outputs:
    """From each block's answer. The first axis of `weights` is the block, and the last is the fold."""
    values = np.array([each.values for each in answers])
    classes = None if answers[0].classes is None else np.array([each.classes for each in answers])
    ballot = vote(rule, weights[..., None], values, classes)
    return Outputs(ballot.values, None if classes is None else winners(ballot.support))


@dataclass(eq=False, kw_only=True)
class Voted(HeldOut):
    """Each block predicts alone, and then they vote."""

    agreements: np.ndarray
    rule: str

    def _at(self, count: int) -> Outputs:
        answers = [block.at(count) for block in self.blocks.values()]
        return voted(self.rule, vote_weights(self.agreements[..., :count]), answers)


def _voted(fold: Folds, counts: list[int]) -> Voted:
    solver, truth = fold.solver.run(), fold.truth
    means, blocks = fold.baseline(solver.data.y_scaling.mean), {}
    for name, block in solver.x.items():
        blocks[name] = Nested(
            restorer=fold.restorer,
            truth=truth,
            means=means,
            counts=counts,
            predictor=solver.predictor(block.scores),
            scores=fold.block_scores(name, block.rotations),
            response=fold.method.response,
        )
    return Voted(
        truth=truth,
        means=means,
        counts=counts,
        warnings=solver.warnings,
        blocks=blocks,
        agreements=solver.agreements,
        rule=fold.task.method.options.vote,
    )


class MultiblockPath(Path):
    """Its candidates are judged by the vote."""

    batch: Folds

    def __init__(self, batch: Folds) -> None:
        self.batch, self.solver = batch, batch.solver
        self.means = batch.baseline(self.solver.data.y_scaling.mean)
        self._steps = 0

    @property
    def size(self) -> int:
        blocks, components = self.solver.x.values(), self.batch.settings.components
        return sum(block.rows.nbytes + block.norms.nbytes * (2 * components + 6) for block in blocks)

    def catch_up(self, chosen: list[Sparsities]) -> None:
        for x_sparsity, y_sparsity in chosen[self._steps :]:
            self.solver.advance(x_sparsity, y_sparsity)
        self._steps = len(chosen)

    def tallies(self, grid: Sparsities, measure: Measure) -> np.ndarray:
        batch, solver = self.batch, self.solver
        earlier = {name: batch.block_scores(name, block.rotations) for name, block in solver.x.items()}
        rows = solver.data.y[..., 0].size + batch.truth.present.size * batch.truth.width
        cells = sum(block.norms.size + rows * (self._steps + 1) for block in solver.x.values())
        tallies = []
        for run in spans(len(grid.x), max(1, CELLS_AT_ONCE // cells)):
            outlooks, answers = solver.outlooks(solver.propose(grid.x[run], grid.y[run])), []
            for name, outlook in zip(solver.x, outlooks, strict=True):
                new = np.moveaxis(batch.block_scores(name, outlook.new.rotations), -1, 0)
                scores = append_candidates(earlier[name], new)
                answers.append(batch.method.response.outputs(outlook.predictor, scores, batch.restorer))
            weights = vote_weights(np.array([outlook.agreements for outlook in outlooks]))
            tallies.append(measure.tally(voted(batch.task.method.options.vote, weights, answers), batch.truth))
        return np.concatenate(tallies)


fold_of.register(MultiblockTask, MultiblockFold)
pooled_folds_of.register(MultiblockTask, PooledBlocks)
path_of.register(Folds, MultiblockPath)


@solve_batch.register
def _(folds: Folds, every_count: bool, wants_solutions: bool) -> Solved:
    held = _voted(folds, list(range(1, folds.settings.components + 1)))
    return Solved(held, lambda: [*stacked_solutions(folds.solver, folds.task.layout, held.rule)])
