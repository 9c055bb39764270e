"""One number for how well held-out rows are predicted, from tallies that add up over folds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution
from ..data.study import Study
from ..errors import check_choice
from ..prepare.columns import Present
from ..prepare.imputation import MeanImputation
from ..prepare.preparation import learn_chain
from ..prepare.step import FittedStep
from ..products import routes
from ..products.moments import Wanted
from .folds import Fold
from .outputs import Outputs, Truth
from .problem import AnyProblem, ForeignProblem, Kind

MEASURES = {Kind.CLASSES: ("balanced_error", "error"), Kind.RESPONSES: ("rmse", "r2"), Kind.SCORES: ("correlation",)}
ALIASES = {"ber": "balanced_error", "overall": "error"}
SINGULAR_VALUE = "singular_value"  # what a permutation test with no folds compares
WORDS = {
    SINGULAR_VALUE: "first singular value",
    "balanced_error": "balanced error rate",
    "error": "error rate",
    "rmse": "RMSE",
    "r2": "R²",
    "correlation": "correlation",
}


def response_variances(study: Study) -> np.ndarray:
    """Over the cells present, with their total weight as the divisor."""
    y, counts = replace(study.y, weights=study.x.weights), study.x.row_weights().sum()
    if study.has_gaps:
        present = Present.of(y, Execution())
        y, counts = FittedStep(MeanImputation(), {"fill": present.mean}).on(y, Execution()), present.count
    return routes.measure(y, y, Wanted(yx=False), Execution()).y.squares / np.where(counts > 0, counts, 1)


def truth_variances(problem: AnyProblem, folds: list[Fold]) -> np.ndarray:
    """The same, in the units in which the folds are judged, which steps on Y may change."""
    study = problem.study
    if isinstance(problem, ForeignProblem) or not problem.method.recipe.without_imputation().y:
        return response_variances(study)
    recipe, execution, truths = problem.method.recipe, problem.method.execution, []
    first = [fold for fold in folds if fold.repeat == 0]
    for fold in first:
        training, test = study.take(fold.train(len(study))), study.take(fold.test)
        chain = learn_chain(recipe.y, recipe.weighted_blocks(training)[1], study.has_gaps, execution)[1]
        truths.append(chain.comparable(test.y, test.x, execution))
    tested = recipe.weighted_blocks(study)[0].take(np.concatenate([fold.test for fold in first]))
    return response_variances(replace(study, x=tested, y=Block(np.concatenate(truths)), has_gaps=True))  # of a filter


class Estimate(NamedTuple):
    """With an entry for each candidate, if there are several."""

    score: np.ndarray
    error: np.ndarray  # its standard error


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    """The last three axes of a tally are the fold, what is counted, and the class or response.

    Any axes before them are candidates.
    """

    name: str

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return -1 if self.name in ("r2", "correlation") else 1

    @abstractmethod
    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray: ...

    @abstractmethod
    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        """The baseline's outputs, given what each fold predicts with no component."""

    @abstractmethod
    def _of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate: ...

    def estimate(self, tallies: list[np.ndarray], folds: list[Fold]) -> Estimate:
        """From each batch's tally: the mean over repeats, and its standard error over the folds of a repeat."""
        stacked = np.concatenate(tallies, axis=-3)
        repeats = np.array([fold.repeat for fold in folds])
        sizes = np.array([len(fold.test) for fold in folds])
        each = [self._of_repeat(stacked[..., repeats == r, :, :], sizes[repeats == r]) for r in np.unique(repeats)]
        scores = np.array([estimate.score for estimate in each])
        if len(each) == len(folds) > 1:  # as from ShuffleSplit: the repeats are all there is to compare
            return Estimate(scores.mean(axis=0), scores.std(axis=0, ddof=1))
        return Estimate(scores.mean(axis=0), np.mean([estimate.error for estimate in each], axis=0))

    def baseline_tally(self, truth: Truth, means: np.ndarray) -> np.ndarray:
        return self.tally(self.no_model(truth, means), truth)


def _mean_loss(tallies: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> Estimate:
    """From tallies of (losses, counts): the weighted mean over classes or responses of each one's mean loss."""
    losses, counts = tallies[..., 0, :], tallies[..., 1, :].sum(axis=-2, keepdims=True)
    by_fold = (losses * weights / np.where(counts > 0, counts, 1)).sum(axis=-1)
    loss = by_fold.sum(axis=-1)
    spread = np.square(by_fold - loss[..., None] * sizes / sizes.sum()).sum(axis=-1)
    return Estimate(loss, np.sqrt(spread * len(sizes) / max(len(sizes) - 1, 1)))


@dataclass(frozen=True, eq=False)
class ErrorRate(Measure):
    largest_class: int

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        assert outputs.classes is not None and truth.codes is not None
        wrong = (outputs.classes != truth.codes) & truth.present
        errors, counts = _by_class(wrong, truth), _by_class(truth.present, truth)
        return np.stack(np.broadcast_arrays(errors, counts), axis=-2)

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        shape = truth.present.shape
        return Outputs(np.broadcast_to(0.0, (*shape, truth.width)), np.full(shape, self.largest_class))

    def _of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        counts = tallies[..., 1, :].sum(axis=-2, keepdims=True)
        shares = counts if self.name == "error" else counts > 0
        return _mean_loss(tallies, shares / shares.sum(axis=-1, keepdims=True), sizes)


def _by_class(marked: np.ndarray, truth: Truth) -> np.ndarray:
    """How many rows of each true class are marked. The last axis goes from the rows to the classes."""
    assert truth.codes is not None
    batch = marked.shape[:-1]
    size = int(np.prod(batch))
    cells = np.arange(size).reshape(*batch, 1) * truth.width + truth.codes
    return np.bincount(cells[marked], minlength=size * truth.width).reshape(*batch, truth.width).astype(float)


@dataclass(frozen=True, eq=False)
class SquaredError(Measure):
    weights: np.ndarray  # of the responses' mean squared errors

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*truth.squared_errors(outputs.values)), axis=-2)

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        return Outputs(np.broadcast_to(means, (*truth.present.shape, truth.width)))

    def _of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        loss, error = _mean_loss(tallies, self.weights, sizes)
        if self.name == "rmse":
            return Estimate(np.sqrt(loss), np.sqrt(loss + error) - np.sqrt(loss))
        return Estimate(1 - loss, error)


class Correlation(Measure):
    """Of held-out scores, about the training means. A tally is their three cross-products."""

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        t, w = (outputs.values[..., side] * truth.counts**0.5 for side in (0, 1))
        return np.stack([np.vecdot(t, w), np.vecdot(t, t), np.vecdot(w, w)], axis=-1)[..., None]

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        return Outputs(np.zeros((*truth.present.shape, 2)))

    def _of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        total = tallies[..., 0].sum(axis=-2)
        cross, bound = total[..., 0], np.sqrt(total[..., 1] * total[..., 2])
        r = np.divide(cross, bound, out=np.zeros(bound.shape), where=bound > 0)
        return Estimate(r, (1 - r * r) / np.sqrt(sizes.sum()))


def measure_for(problem: AnyProblem, name: str | None, folds: list[Fold]) -> Measure:
    """Several responses are scored by their mean R², in which no response's units count more."""
    study, choices = problem.study, MEASURES[problem.kind]
    width = study.y.shape[1]
    if name is None:
        name = "r2" if problem.kind is Kind.RESPONSES and width > 1 else choices[0]
    name = ALIASES.get(str(name).lower(), str(name).lower())
    check_choice("measure", name, choices)
    if study.labels is not None:
        return ErrorRate(name, int(np.bincount(study.labels.codes).argmax()))
    if problem.kind is Kind.SCORES:
        return Correlation(name)
    if name == "rmse":
        return SquaredError(name, np.full(width, 1 / width))
    variances = truth_variances(problem, folds)
    varies = variances > 0
    return SquaredError(name, varies / np.where(varies, variances, 1) / max(varies.sum(), 1))
