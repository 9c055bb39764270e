"""What every kind of response has: its outputs for held-out rows, their truth, and a measure of the two.

Outputs and truth are for a batch of folds. Their last axes are the fold, the row, and any response.
A fold that has fewer rows than the others is padded.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..data.metadata import column_of
from ..data.study import Fold, Study
from ..preprocessing.design import Design
from ..preprocessing.recipe import Restorer
from ..preprocessing.step import Step
from ..products.moments import Scale
from ..solver.prediction import Predictor
from .intervals import LINEAR_INFLATION, Range, Sample

SINGULAR_VALUE = "singular_value"  # what a permutation test with no folds compares
WORDS = {
    SINGULAR_VALUE: "first singular value",
    "balanced_error": "balanced error rate",
    "error": "error rate",
    "rmse": "RMSE",
    "r2": "R²",
    "correlation": "correlation",
    "auc": "AUC",
    "cindex": "C-index",
    "brier": "Brier score",
    "rmse_training": "training RMSE",
    "sep": "SEP",
    "rpd": "RPD",
}
HIGHER_IS_BETTER = ("r2", "correlation", "auc", "cindex")
NO_MODEL = "no model"


@dataclass(frozen=True, eq=False)
class Outputs:
    """Responses or class indicators; for symmetric methods, one component's X and Y scores as two columns."""

    values: np.ndarray
    classes: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class Truth:
    present: np.ndarray  # False for padding
    width: int  # the number of responses or classes
    values: np.ndarray | None = None  # the responses, or indicators that a step changes; NaN for a gap or padding
    codes: np.ndarray | None = None  # the classes
    weights: np.ndarray | None = None  # of the rows. They count as they would in the fit, except in error rates.

    @classmethod
    def of(cls, test: Study, responses: np.ndarray | None = None, weights: np.ndarray | None = None) -> "Truth":
        """For a batch of one fold. `responses` stand for the study's, in the units of the predictions."""
        if responses is None and test.labels is None:
            responses = test.y[:].astype(float)
        codes = None if test.labels is None else test.labels.codes
        parts = (None if part is None else part[None] for part in (responses, codes, weights))
        return cls(np.ones((1, len(test)), bool), test.y.shape[1], *parts)

    def rows(self, span: slice) -> "Truth":
        parts = (None if part is None else part[:, span] for part in (self.values, self.codes, self.weights))
        return Truth(self.present[:, span], self.width, *parts)

    @property
    def counts(self) -> np.ndarray:
        """What each row counts for."""
        return self.present if self.weights is None else self.present * self.weights

    def squared_errors(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their sums, and how much was summed, by fold and response."""
        if self.values is not None:
            known, squares = ~np.isnan(self.values), np.square(values - self.values)
            if self.weights is None:
                return squares.sum(axis=-2, where=known), known.sum(axis=-2)
            weights = self.weights[..., None]
            return (squares * weights).sum(axis=-2, where=known), (known * weights).sum(axis=-2)
        assert self.codes is not None
        values, counts = np.broadcast_to(values, (*self.present.shape, self.width)), self.counts
        own = np.take_along_axis(values, self.codes[..., None], axis=-1)[..., 0]
        cells = self.codes + self.width * np.arange(len(counts))[:, None]
        # A row's indicator is 1 for its own class, where (v − 1)² = v² + 1 − 2v, and 0 for the others.
        extra = np.bincount(cells.ravel(), ((1 - 2 * own) * counts).ravel(), len(counts) * self.width)
        sums = np.einsum("frk,frk,fr->fk", values, values, counts) + extra.reshape(-1, self.width)
        return sums, np.broadcast_to(counts.sum(axis=1, keepdims=True), sums.shape)

    def unpadded(self, array: np.ndarray) -> np.ndarray:
        """The folds' rows, end to end."""
        return array[0] if len(self.present) == 1 else array[self.present]


class Estimate(NamedTuple):
    """With an entry for each candidate, if there are several."""

    score: np.ndarray
    error: np.ndarray  # its standard error


class Parts(NamedTuple):
    score: float
    influence: np.ndarray  # each row's part in its error


class Gain(NamedTuple):
    """Over the baseline. More is better, whatever the measure."""

    size: float
    margin: float  # half the width of its interval

    @property
    def interval(self) -> Range:
        return Range(self.size - self.margin, self.size + self.margin)


class Baseline(NamedTuple):
    """What a model must beat."""

    score: float
    source: str  # such as "no model", or "age, sex alone"

    @classmethod
    def knowing(cls, score: float, columns: Iterable[str | None]) -> "Baseline":
        known = [column_of(name) for name in columns if name is not None]
        return cls(score, f"{', '.join(known)} alone" if known else NO_MODEL)


@dataclass(frozen=True, eq=False)
class Measure(ABC):
    """The last three axes of a tally are the fold, what is counted, and the class or response.

    Any axes before them are candidates.
    """

    name: str

    inflation: ClassVar[float] = LINEAR_INFLATION  # of its variance, by the overlap of the folds
    has_fold_errors: ClassVar[bool] = True  # whether its standard error comes from the spread over the folds
    is_additive: ClassVar[bool] = True  # whether a fold's tally is the sum of those of its rows
    is_paired: ClassVar[bool] = False  # whether the verdict rests on its `gain`, and not on `beats_chance`

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return -1 if self.name in HIGHER_IS_BETTER else 1

    @abstractmethod
    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray: ...

    @abstractmethod
    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        """The baseline's outputs, given what each fold predicts with no component."""

    @abstractmethod
    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate: ...

    @abstractmethod
    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        """For the held-out rows end to end."""

    def beats_chance(self, score: float, baseline: float, rows: float, threshold: float, y: Matrix) -> bool:
        """Whether the gain is over `threshold` standard deviations, for so many independent rows like those of `y`."""
        raise NotImplementedError

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        """For the held-out rows end to end."""
        raise NotImplementedError

    def least_variance(self, sample: Sample) -> float:
        """Of a gain, however alike the two predictions of these rows happen to be."""
        return 0.0

    def gain(self, sample: Sample, truth: np.ndarray, outputs: Outputs, baseline: Outputs) -> Gain:
        own, theirs = self.parts(sample, truth, outputs), self.parts(sample, truth, baseline)
        margin = sample.margin(own.influence - theirs.influence, self.inflation, self.least_variance(sample))
        return Gain(self.sign * (theirs.score - own.score), margin)

    def check_folds(self, study: Study, folds: list[Fold]) -> None:  # noqa: B027
        """Refuse any that it cannot score."""

    def baseline(self, score: float, study: Study, design: Design, studies: np.ndarray | None) -> Baseline:
        """From the score with no component. `studies` numbers each row's, if the tested ones are also trained on."""
        return Baseline(score, NO_MODEL)

    def row_weights(self, times_tested: np.ndarray, study: Study) -> np.ndarray:
        """Each row's part in the score, to within a factor."""
        return times_tested * study.x.row_weights()

    def estimate(self, tallies: list[np.ndarray], folds: list[Fold]) -> Estimate:
        """From each batch's tally: the mean over repeats, and its standard error over the folds of a repeat."""
        stacked = np.concatenate(tallies, axis=-3)
        repeats = np.array([fold.repeat for fold in folds])
        sizes = np.array([len(fold.test) for fold in folds])
        each = [self.of_repeat(stacked[..., repeats == r, :, :], sizes[repeats == r]) for r in np.unique(repeats)]
        scores = np.array([estimate.score for estimate in each])
        if len(each) == len(folds) > 1:  # as from ShuffleSplit: the repeats are all there is to compare
            return Estimate(scores.mean(axis=0), scores.std(axis=0, ddof=1))
        return Estimate(scores.mean(axis=0), np.mean([estimate.error for estimate in each], axis=0))

    def baseline_tally(self, truth: Truth, means: np.ndarray) -> np.ndarray:
        return self.tally(self.no_model(truth, means), truth)


def mean_loss(tallies: np.ndarray, weights: np.ndarray, sizes: np.ndarray) -> Estimate:
    """From tallies of (losses, counts): the weighted mean over classes or responses of each one's mean loss."""
    losses, counts = tallies[..., 0, :], tallies[..., 1, :].sum(axis=-2, keepdims=True)
    by_fold = (losses * weights / np.where(counts > 0, counts, 1)).sum(axis=-1)
    loss = by_fold.sum(axis=-1)
    spread = np.square(by_fold - loss[..., None] * sizes / sizes.sum()).sum(axis=-1)
    return Estimate(loss, np.sqrt(spread * len(sizes) / max(len(sizes) - 1, 1)))


class Figures(NamedTuple):
    overall: dict[str, float]
    each: dict[str, np.ndarray]  # by class or response


def mean_present(values: np.ndarray) -> float:
    present = values[~np.isnan(values)]
    return float(present.mean()) if len(present) else np.nan


def in_figures(value: float, measure: str) -> str:
    """Error rates are percentages, and only the RMSE has units that call for significant digits."""
    if measure.endswith(("error", "accuracy")):
        return f"{value:.1%}".replace(".0%", "%") if value in (0, 1) else f"{value:.1%}"
    if measure in ("rmse", SINGULAR_VALUE):
        return f"{value:,.0f}" if 1e3 <= value < 1e9 else f"{value:#.3g}".rstrip(".")
    return f"{round(value, 3) + 0:.3f}" if value else "0"


def in_words(measure: str) -> str:
    return WORDS.get(measure, measure)


class Spreads(NamedTuple):
    """By response, what squared errors are set against."""

    variances: np.ndarray
    errors_before: np.ndarray | None = None  # of the fit to all rows with a component fewer
    fitted_errors: np.ndarray | None = None  # and with as many


@dataclass(frozen=True)
class Response(ABC):
    """A method has one. `truth` is always of the held-out rows end to end: the classes' codes, or rows × responses."""

    distance: str = "max"  # the rule that picks a class

    noun: ClassVar[str] = "response"  # for a column of Y
    measures: ClassVar[tuple[str, ...]]
    is_labels: ClassVar[bool] = False  # whether the solver gets indicators
    reads_labels: ClassVar[bool] = False  # whether it is read as text, whatever the solver gets
    predicts: ClassVar[bool] = True  # if not, each component is judged alone, and there is no Q²
    is_outcome: ClassVar[bool] = False  # whether it is an event, whose risk comes from a final model
    is_absent: ClassVar[bool] = False  # whether there is none, so that a column of zeros stands in for Y
    suffix: ClassVar[str] = ""  # of a method's label

    def coded(self, study: Study, known: np.ndarray | None = None) -> Study:
        """From a study as it was read, with the Y that the steps start from. `known` are a model's `outcomes`."""
        return study

    def check_study(self, study: Study, design: Design) -> None:  # noqa: B027
        """Refuse rows that it cannot be fitted to."""

    def truth(self, study: Study, design: Design) -> np.ndarray | None:
        """What held-out rows are judged against, if that is not Y."""
        return None

    @abstractmethod
    def check(self, is_transformed: bool, design: Design) -> None:
        """Refuse what has no meaning for it."""

    @abstractmethod
    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        """Those that make the Y which the solver gets. Predictions are led back through them."""

    @abstractmethod
    def outputs(self, predictor: Predictor, scores: np.ndarray, restorer: Restorer) -> Outputs:
        """How scores become a prediction."""

    @abstractmethod
    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        """One of `measures`, or the default. `variances` gives those of the truth, which may cost a pass."""

    @abstractmethod
    def figures(self, truth: np.ndarray, outputs: Outputs, weights: np.ndarray | None, spread: Spreads) -> Figures:
        """All that a table of validation shows."""

    @abstractmethod
    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        """Of a table of held-out predictions. `names` are those of Y's columns."""

    def warnings(
        self, study: Study, design: Design, rows: np.ndarray, truth: np.ndarray, outputs: Outputs
    ) -> list[str]:
        """On what a cross-validated score hides. `rows` are the study's that were held out."""
        return []
