"""How a model of several blocks is cross-validated and tuned: each block predicts alone, and then they vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...data.matrix import Matrix, spans
from ...model.batches import SingleFold, fold_of
from ...model.candidates import CELLS_AT_ONCE, Path, Sparsities, path_of
from ...model.heldout import HeldOut, Nested, Solved, solve_batch
from ...responses.base import Measure, Outputs
from ...solver.prediction import append_candidates, vote, vote_weights, winners
from .model import MultiblockTask
from .solution import stacked_solution
from .solver import MultiblockSolver


class MultiblockFold(SingleFold):
    """One fold of a model of several blocks."""

    task: MultiblockTask

    @cached_property
    def solver(self) -> MultiblockSolver:
        return self.task.block_solver()

    @cached_property
    def _test_blocks(self) -> dict[str, Matrix]:
        blocks, execution = self.task.layout.named_blocks, self.method.execution
        tasks = self.task.blocks.items()
        return {name: task.prepared.preparation.x.on(blocks[name].of(self.test.x), execution) for name, task in tasks}

    def _test_parts(self) -> list[Matrix]:
        return list(self._test_blocks.values())

    def block_scores(self, name: str, rotations: np.ndarray) -> np.ndarray:
        """As `x_scores`, for one block."""
        scaling = self.solver.x[name].rows.scaling
        return self._project(self._test_blocks[name], scaling.mean, rotations[None] / scaling.scale)


def voted(rule: str, weights: np.ndarray, answers: list[Outputs]) -> Outputs:
    """From each block's answer. The first axis of `weights` is the block, and any other is the candidate."""
    values = np.array([each.values for each in answers])
    classes = None if answers[0].classes is None else np.array([each.classes for each in answers])
    ballot = vote(rule, weights[..., None, None], values, classes)
    return Outputs(ballot.values, None if classes is None else winners(ballot.support))


@dataclass(eq=False, kw_only=True)
class Voted(HeldOut):
    """Each block predicts alone, and then they vote."""

    agreements: np.ndarray
    rule: str

    def _at(self, count: int) -> Outputs:
        answers = [block.at(count) for block in self.blocks.values()]
        return voted(self.rule, vote_weights(self.agreements[:, :count]), answers)


def _voted(fold: MultiblockFold, counts: list[int]) -> Voted:
    solver, truth = fold.solver.run(), fold.truth
    means, blocks = fold.baseline(solver.data.y_scaling.mean[None]), {}
    for name, block in solver.x.items():
        blocks[name] = Nested(
            restorer=fold.restorer,
            truth=truth,
            means=means,
            counts=counts,
            predictor=solver.predictor(name),
            scores=fold.block_scores(name, block.rotations),
            response=fold.method.response,
        )
    return Voted(
        truth=truth,
        means=means,
        counts=counts,
        warnings=[solver.warnings],
        blocks=blocks,
        agreements=solver.agreements,
        rule=fold.task.method.options.vote,
    )


class MultiblockPath(Path):
    """Its candidates are judged by the vote."""

    batch: MultiblockFold

    def __init__(self, batch: MultiblockFold) -> None:
        self.batch, self.solver = batch, batch.solver
        self.means = batch.baseline(self.solver.data.y_scaling.mean[None])
        self._steps = 0

    @property
    def size(self) -> int:
        blocks, components = self.solver.x.values(), self.batch.settings.components
        return sum(block.rows.nbytes + 8 * block.width * (2 * components + 6) for block in blocks)

    def catch_up(self, chosen: list[Sparsities]) -> None:
        for x_sparsity, y_sparsity in chosen[self._steps :]:
            self.solver.advance(x_sparsity, y_sparsity)
        self._steps = len(chosen)

    def tallies(self, grid: Sparsities, measure: Measure) -> np.ndarray:
        batch, solver = self.batch, self.solver
        earlier = {name: batch.block_scores(name, block.rotations) for name, block in solver.x.items()}
        rows = len(batch.task.study) + len(batch.test) * batch.truth.width
        cells = sum(block.width + rows * (solver.count + 1) for block in solver.x.values())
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
path_of.register(MultiblockFold, MultiblockPath)


@solve_batch.register
def _(fold: MultiblockFold, every_count: bool) -> Solved:
    columns = {name: block.columns for name, block in fold.task.layout.blocks.items()}
    held = _voted(fold, list(range(1, fold.settings.components + 1)))
    return Solved(held, lambda: [stacked_solution(fold.solver, columns, held.rule)])
