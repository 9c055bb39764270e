"""What the models of a batch of folds say about the rows that they have not seen."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..data.study import Study
from ..prepare.chain import Restorer
from ..solver.classes import winners
from ..solver.components import Solver
from ..solver.prediction import Predictor
from ..solver.solution import Solution
from ..solver.stacking import stacked_solution
from ..solver.vote import vote, vote_weights
from .batches import Batch, BlockFold, SingleFold
from .folds import Fold
from .outputs import Outputs, Truth
from .problem import ForeignProblem
from .unseen import Unseen, Watch


def predictions(predictor: Predictor, scores: np.ndarray, distance: str | None, restorer: Restorer) -> Outputs:
    """With a distance, the classes too."""
    values = restorer(predictor.responses(scores))
    if distance is None:
        return Outputs(values)
    return Outputs(values, winners(values) if distance == "max" else predictor.classes(scores, distance))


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
    unseen: list[Unseen] = field(default_factory=list)  # for each fold, if a model is being calibrated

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
    distance: str | None

    def _at(self, count: int) -> Outputs:
        return predictions(self.predictor.first(count), self.scores, self.distance, self.restorer)


def voted(rule: str, weights: np.ndarray, answers: list[Outputs]) -> Outputs:
    """From each block's answer. The first axis of `weights` is the block, and any other is the candidate."""
    values = np.array([each.values for each in answers])
    classes = None if answers[0].classes is None else np.array([each.classes for each in answers])
    ballot = vote(rule, weights[..., None, None], values, classes)
    return Outputs(ballot.values, None if classes is None else winners(ballot.support))


@dataclass(eq=False, kw_only=True)
class Voted(HeldOut):
    """Each block predicts alone, and then they vote."""

    blocks: dict[str, Nested]
    agreements: np.ndarray
    rule: str

    def _at(self, count: int) -> Outputs:
        answers = [block.at(count) for block in self.blocks.values()]
        return voted(self.rule, vote_weights(self.agreements[:, :count]), answers)


@dataclass(eq=False, kw_only=True)
class Paired(HeldOut):
    """A symmetric method gives each component's pair of scores."""

    x_scores: np.ndarray
    y_scores: np.ndarray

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
    distance: str | None

    def _at(self, count: int) -> Outputs:
        scored = self.by_count[count]
        return predictions(scored.predictor, scored.scores, self.distance, self.restorer)


@dataclass(eq=False, kw_only=True)
class Fixed(HeldOut):
    """From a model that has no components."""

    outputs: Outputs

    def at(self, count: int | None = None) -> Outputs:
        return self.outputs


def hold_out(batch: Batch, every_count: bool = True, watch: Watch | None = None, chosen: int | None = None) -> HeldOut:
    """`chosen` is the count to report, if tuning chose one."""
    method, most = batch.method, batch.settings.components
    distance = method.distance if method.classifies else None
    counts = list(range(1, most + 1))
    if isinstance(batch, BlockFold):
        held: HeldOut = _voted(batch, counts, distance)
        columns = {name: block.columns for name, block in batch.task.layout.named_blocks.items()}
        solutions: list[Solution] = []
        if watch is not None:
            solutions = [stacked_solution(batch.solver, columns, batch.task.method.options.vote)]
    elif method.nested:
        solver = method.solver(batch.products, batch.settings).run()
        held = _nested(batch, solver, counts, distance)
        solutions = [] if watch is None else batch.with_centroids(solver.solutions())
    else:
        assert isinstance(batch, SingleFold)
        by_count = {count: batch.solution(count) for count in (counts if every_count and method.linear else [most])}
        held, solutions = _refitted(batch, by_count, distance), [by_count[most]]
    held.chosen = chosen
    if watch is not None:
        held.unseen = watch.look(batch, solutions, chosen)
    return held


def _nested(batch: Batch, solver: Solver, counts: list[int], distance: str | None) -> HeldOut:
    truth, means, warnings = batch.truth, batch.baseline(np.atleast_2d(solver.y.scaling.mean)), solver.warnings
    rotations = solver.x.rotations(solver.x.adjusted)
    scores = batch.x_scores(rotations)
    if batch.method.mode.symmetric:
        y_scores = batch.y_scores(solver.y.rotations(solver.y.adjusted))
        return Paired(truth=truth, means=means, counts=counts, warnings=warnings, x_scores=scores, y_scores=y_scores)
    predictor = replace(solver.predictor(), given_classes=batch.class_scores(rotations))
    return Nested(
        restorer=batch.restorer,
        truth=truth,
        means=means,
        counts=counts,
        warnings=warnings,
        predictor=predictor,
        scores=scores,
        distance=distance,
    )


def _voted(fold: BlockFold, counts: list[int], distance: str | None) -> Voted:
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
            distance=distance,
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


def _refitted(fold: SingleFold, solutions: dict[int, Solution], distance: str | None) -> HeldOut:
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
        distance=distance,
    )


def hold_out_foreign(problem: ForeignProblem, fold: Fold) -> HeldOut:
    study: Study = problem.study
    training, test = study.take(fold.train(len(study))), study.take(fold.test)
    found = problem.predict(training, test)
    outputs = Outputs(found.values[None], None if found.classes is None else found.classes[None])
    means = np.average(training.y[:], axis=0, weights=training.x.weights)
    return Fixed(truth=Truth.of(test, None, test.x.weights), means=means[None, None], counts=[], outputs=outputs)
