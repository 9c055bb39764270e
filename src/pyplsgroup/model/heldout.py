"""What the models of a batch of folds say about the rows that they have not seen."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from ..preprocessing.recipe import Restorer
from ..responses.base import Outputs, Response, Truth
from ..runtime.parallel import generator
from ..solver.components import Solver
from ..solver.prediction import Predictor
from ..solver.solution import Solution
from .batches import Batch, SingleFold
from .diagnostics import Subspace, prepared_decisions
from .method import Method
from .pooled import PooledFolds


@dataclass(frozen=True, eq=False)
class CalibrationRows:
    """The held-out rows of one fold."""

    distances: np.ndarray  # rows × blocks × 2: T² and Q. A model that is not linear has no blocks here.
    decisions: np.ndarray  # as `prepared_decisions` gives them
    truth: np.ndarray  # the classes' codes, or the prepared responses with NaN for gaps


@dataclass(eq=False, kw_only=True)
class HeldOut:
    """Scores are kept, and the outputs for a component count are made from them when asked for."""

    truth: Truth
    means: np.ndarray  # the responses that are predicted with no component: for each fold, or for each row
    restorer: Restorer = field(default_factory=Restorer)
    counts: list[int]  # those that it has outputs for
    warnings: list[list[str]] = field(default_factory=list)  # for each fold
    chosen: int | None = None  # the count to report, where tuning chose it
    params: dict[str, object] = field(default_factory=dict)  # and what else tuning chose
    calibration_rows: list[CalibrationRows] = field(
        default_factory=list
    )  # for each fold, if a model is being calibrated
    blocks: Mapping[str, "HeldOut"] = field(default_factory=dict)  # what each says alone, if there is a vote

    def at(self, count: int | None = None) -> Outputs:
        """By default, for the model as specified or as tuned."""
        return self._at(count or self.chosen or self.counts[-1])

    def _at(self, count: int) -> Outputs:
        raise NotImplementedError


@dataclass(eq=False, kw_only=True)
class Nested(HeldOut):
    """One regression serves every smaller count."""

    predictor: Predictor
    scores: np.ndarray
    response: Response

    def _at(self, count: int) -> Outputs:
        return self.response.outputs(self.predictor.first(count), self.scores, self.restorer)


@dataclass(eq=False, kw_only=True)
class Paired(HeldOut):
    """A symmetric method gives each component's pair of scores."""

    x_scores: np.ndarray
    y_scores: np.ndarray

    def at(self, count: int | None = None) -> Outputs:
        """It is judged by its first component."""
        return self._at(count or 1)

    def _at(self, count: int) -> Outputs:
        if count > self.x_scores.shape[-1]:
            return Outputs(np.zeros((*self.x_scores.shape[:-1], 2)))
        return Outputs(np.stack([self.x_scores[..., count - 1], self.y_scores[..., count - 1]], axis=-1))


class Scored(NamedTuple):
    predictor: Predictor
    scores: np.ndarray


@dataclass(eq=False, kw_only=True)
class Refitted(HeldOut):
    """Each count has a model of its own."""

    by_count: dict[int, Scored]
    response: Response

    def _at(self, count: int) -> Outputs:
        scored = self.by_count[count]
        return self.response.outputs(scored.predictor, scored.scores, self.restorer)


@dataclass(eq=False, kw_only=True)
class Fixed(HeldOut):
    """From a model that has no components."""

    outputs: Outputs

    def at(self, count: int | None = None) -> Outputs:
        return self.outputs


@dataclass(frozen=True, eq=False)
class CalibrationRequest:
    """A request to look at the held-out rows on behalf of one fitted model."""

    method: Method  # the model's, as tuned on all the rows
    components: int  # the model's. Distances are comparable only at the same count, whatever a fold has chosen.
    share: float  # of each fold's rows that are looked at

    def _chosen(self, rows: int) -> np.ndarray:
        if self.share == 1:
            return np.arange(rows)
        return np.sort(generator(0).choice(rows, int(np.ceil(self.share * rows)), replace=False))

    def collect(self, batch: Batch, solutions: list[Solution], count: int | None) -> list[CalibrationRows]:
        """For each fold of the batch. `count` is the number of components that it predicts with."""
        method, found = batch.method, []
        distance, execution = method.distance, method.execution
        for solution, test in zip(solutions, batch.prepared_tests(), strict=True):
            rows = self._chosen(len(test.truth))
            blocks = [block.take(rows) for block in test.blocks]
            distances = np.zeros((len(rows), len(blocks) if method.linear else 0, 2))
            for j, own in enumerate(solution.blocks.values() if method.linear else []):
                distances[:, j] = Subspace(own, self.components).distances(blocks[j], execution)
            decisions = prepared_decisions(solution, blocks, distance, execution, count)
            if method.classifies and distance == "max":
                decisions = test.shares.rows(rows)(decisions)
            found.append(CalibrationRows(distances, decisions, test.truth[rows]))
        return found


def hold_out(
    batch: Batch, every_count: bool = True, request: CalibrationRequest | None = None, chosen: int | None = None
) -> HeldOut:
    """`chosen` is the count to report, if tuning chose one."""
    held, solutions = solve_batch(batch, every_count, request is not None)
    held.chosen = chosen
    if request is not None:
        held.calibration_rows = request.collect(batch, solutions(), chosen)
    return held


class Solved(NamedTuple):
    held: HeldOut
    solutions: Callable[[], list[Solution]]  # of each fold, which only a calibration needs


@singledispatch
def solve_batch(batch: Batch, every_count: bool, wants_solutions: bool) -> Solved:
    """Another kind of batch registers its own way."""
    method, most = batch.method, batch.settings.components
    counts = list(range(1, most + 1))
    if isinstance(batch, PooledFolds) and not wants_solutions:
        quicker = method.sample_solver(batch.x["X"], batch.y, batch.settings)
        if quicker is not None:
            scores = quicker.run().all.scores
            predictor = replace(quicker.predictor(), given_classes=batch.class_sums(scores))
            return Solved(_regression(batch, predictor, batch.held_out(scores.mT), counts, quicker.warnings), list)
    if method.nested:
        solver = method.solver(batch.products, batch.settings).run()
        return Solved(_nested(batch, solver, counts), lambda: batch.solutions_of(solver))
    assert isinstance(batch, SingleFold)
    by_count = {count: batch.solution(count) for count in (counts if every_count and method.linear else [most])}
    return Solved(_refitted(batch, by_count), lambda: [by_count[most]])


def _nested(batch: Batch, solver: Solver, counts: list[int]) -> HeldOut:
    rotations, warnings = solver.x.rotations(solver.x.adjusted), solver.warnings
    scores = batch.x_scores(rotations)
    if batch.method.response.predicts:
        predictor = replace(solver.predictor(), given_classes=batch.class_scores(rotations))
        return _regression(batch, predictor, scores, counts, warnings)
    truth, means = batch.truth, batch.baseline(np.atleast_2d(solver.y.scaling.mean))
    y_scores = batch.y_scores(solver.y.rotations(solver.y.adjusted))
    return Paired(truth=truth, means=means, counts=counts, warnings=warnings, x_scores=scores, y_scores=y_scores)


def _regression(
    batch: Batch, predictor: Predictor, scores: np.ndarray, counts: list[int], warnings: list[list[str]]
) -> Nested:
    return Nested(
        restorer=batch.restorer,
        truth=batch.truth,
        means=batch.baseline(predictor.mean),
        counts=counts,
        warnings=warnings,
        predictor=predictor,
        scores=scores,
        response=batch.method.response,
    )


def _refitted(fold: SingleFold, solutions: dict[int, Solution]) -> HeldOut:
    by_count, warnings = {}, []
    for count, solution in solutions.items():
        by_count[count] = Scored(solution.predictor(), fold.scores_under(solution))
        warnings += solution.warnings
    means = fold.baseline(solution.y.mean[None])
    return Refitted(
        restorer=fold.restorer,
        truth=fold.truth,
        means=means,
        counts=list(solutions),
        warnings=[warnings],
        by_count=by_count,
        response=fold.method.response,
    )
