"""A response that is a class, judged by its error rate."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..data.study import Study
from ..errors import OptionError, listing
from ..preprocessing.design import BALANCED, Design
from ..preprocessing.levels import ByStudy
from ..preprocessing.recipe import Restorer
from ..preprocessing.step import Step
from ..products.moments import Scale
from ..runtime.jit import kernel
from ..solver.prediction import Predictor, winners
from .base import (
    NO_MODEL,
    Baseline,
    Estimate,
    Figures,
    Measure,
    Outputs,
    Parts,
    Response,
    Spreads,
    Truth,
    mean_loss,
    mean_present,
)
from .concordance import Concordance
from .intervals import SIGN_INFLATION, Range, Sample, error_shares, ratio

NEAR = 4  # values that are compared at once, with no branch to mispredict
MANY_VALUES = 2000  # with fewer, the kernel saves less time than it takes to compile


@dataclass(frozen=True, eq=False)
class ErrorRate(Measure):
    largest_class: int

    inflation = SIGN_INFLATION

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        assert outputs.classes is not None and truth.codes is not None
        wrong = (outputs.classes != truth.codes) & truth.present
        errors, counts = _by_class(wrong, truth), _by_class(truth.present, truth)
        return np.stack(np.broadcast_arrays(errors, counts), axis=-2)

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        shape = truth.present.shape
        return Outputs(np.broadcast_to(0.0, (*shape, truth.width)), np.full(shape, self.largest_class))

    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        counts = tallies[..., 1, :].sum(axis=-2, keepdims=True)
        shares = counts if self.name == "error" else counts > 0
        return mean_loss(tallies, shares / shares.sum(axis=-1, keepdims=True), sizes)

    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        assert outputs.classes is not None
        return sample.error_rate(truth, outputs.classes, self.name == "balanced_error")

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        assert outputs.classes is not None
        shares, residuals = error_shares(truth, outputs.classes, self.name == "balanced_error")
        return Parts(float(shares @ (outputs.classes != truth)), residuals)

    def least_variance(self, sample: Sample) -> float:
        """As if the two disagreed on one unit."""
        return sample.worth**-2

    def beats_chance(self, score: float, baseline: float, rows: float, threshold: float, y: Matrix) -> bool:
        """The binomial chance of so few errors."""
        from scipy.special import betainc, ndtr

        return bool(betainc(rows * (1 - score), rows * score + 1, 1 - baseline) < ndtr(-threshold))

    def baseline(self, score: float, study: Study, design: Design, studies: np.ndarray | None) -> Baseline:
        """Giving all of a study's rows one class may do better than the largest class does."""
        assert study.labels is not None
        if studies is not None:
            _, classes = np.unique(study.labels.codes, return_inverse=True)
            counts = np.zeros((studies.max() + 1, classes.max() + 1))
            np.add.at(counts, (studies, classes), 1)
            shares = counts / (counts.sum() if self.name == "error" else counts.sum(axis=0) * counts.shape[1])
            if (alone := float(1 - shares.max(axis=1).sum())) < score - 1e-12:
                return Baseline.knowing(alone, [design.study])
        return Baseline(score, NO_MODEL)

    def row_weights(self, times_tested: np.ndarray, study: Study) -> np.ndarray:
        assert study.labels is not None
        codes = study.labels.codes
        return times_tested / (1 if self.name == "error" else np.maximum(np.bincount(codes, times_tested), 1)[codes])


def _by_class(marked: np.ndarray, truth: Truth) -> np.ndarray:
    """How many rows of each true class are marked. The last axis goes from the rows to the classes."""
    assert truth.codes is not None
    batch = marked.shape[:-1]
    size = int(np.prod(batch))
    cells = np.arange(size).reshape(*batch, 1) * truth.width + truth.codes
    return np.bincount(cells[marked], minlength=size * truth.width).reshape(*batch, truth.width).astype(float)


def confusion(truth: np.ndarray, predicted: np.ndarray, classes: int) -> np.ndarray:
    """True classes by predicted classes."""
    return np.bincount(truth * classes + predicted, minlength=classes * classes).reshape(classes, classes)


def _rank_sum(positive: np.ndarray, values: np.ndarray) -> float:
    """Over all the values: how many of the sorted `positive` lie above each, ties counting half."""
    if len(values) >= MANY_VALUES:
        return _rank_sum_of_many(positive, values)
    below, not_above = positive.searchsorted(values), positive.searchsorted(values, "right")
    return len(positive) * len(values) - int(below.sum() + not_above.sum()) / 2


@kernel
def _rank_sum_of_many(positive: np.ndarray, values: np.ndarray) -> float:
    """Searching or sorting would cost several times more than this look-up in a table of equal cells."""
    count, low, high = len(positive), positive[0], positive[-1]
    cells = 4 * count
    factor = cells / (high - low) if 1e-290 < high - low < np.inf else 0.0
    starts = np.zeros(cells + 3, np.int32)
    for value in positive:
        starts[int((value - low) * factor if factor else 0.0) + 1] += 1
    for cell in range(1, len(starts)):
        starts[cell] += starts[cell - 1]
    padded, twice = np.append(positive, np.full(NEAR, np.nan)), 0
    for value in values:
        at = np.uintp((min(max(value, low), high) - low) * factor if factor else 0.0)  # unsigned: no wrapping to check
        first, last = np.uintp(starts[at]), np.uintp(starts[at + np.uintp(1)])
        twice += 2 * (count - int(starts[at]))
        if last - first <= NEAR:  # later cells hold only larger values, so reading on does no harm
            for k in range(NEAR):
                other = padded[first + np.uintp(k)]
                twice -= int(other < value) + int(other <= value)
        else:
            near = positive[first:last]
            twice -= int(np.searchsorted(near, value) + np.searchsorted(near, value, "right"))
    return twice / 2


def areas_under_roc(truth: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each class against the rest, ties counting half. NaN where one side is empty."""
    areas = np.full(values.shape[1], np.nan)
    order = np.argsort(truth.astype(np.min_scalar_type(len(areas))), kind="stable")  # narrow types sort in one pass
    for k, members in enumerate(np.split(order, np.cumsum(np.bincount(truth))[:-1])):
        column = np.ascontiguousarray(values[:, k], float)
        positive = np.sort(column[members])
        if 0 < (count := len(positive)) < len(truth):
            areas[k] = (_rank_sum(positive, column) - count * count / 2) / (count * (len(truth) - count))
    return areas


def class_figures(truth: np.ndarray, predicted: np.ndarray, values: np.ndarray) -> Figures:
    counts = confusion(truth, predicted, values.shape[1])
    errors, areas = 1 - ratio(counts.diagonal(), counts.sum(axis=1)), areas_under_roc(truth, values)
    overall = {
        "error": float(1 - counts.trace() / len(truth)),
        "balanced_error": mean_present(errors),
        "auc": mean_present(areas),
    }
    return Figures(overall, {"error": errors, "auc": areas})


def never_predicted(confusion: pd.DataFrame, where: str, is_balanced: bool) -> list[str]:
    """From counts of true by predicted classes."""
    unseen = confusion.columns[(confusion.sum(axis=0) == 0) & (confusion.sum(axis=1) > 0)]
    if not len(unseen):
        return []
    remedy = "weights=balanced gives a small class an equal say, and more components tell more classes apart."
    if is_balanced:
        remedy = "Try more components, or distance=centroids."
    return [f"Never predicted {where}: the {'class' if len(unseen) == 1 else 'classes'} {listing(unseen)}. {remedy}"]


def class_columns(classes: np.ndarray, codes: np.ndarray, values: np.ndarray) -> dict[str, np.ndarray]:
    return {"predicted": classes[codes]} | {
        f"score_{name}": column for name, column in zip(classes, values.T, strict=True)
    }


class Classes(Response):
    noun = "class"
    measures = ("balanced_error", "error", "auc")
    is_labels = reads_labels = True
    suffix = "-DA"

    def check(self, is_transformed: bool, design: Design) -> None:
        if is_transformed:
            raise OptionError("Classes take no transform, so transform.y (y_transform) does not apply.", "transform.y")

    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        return () if design.study is None else (ByStudy(design.study, scale),)

    def outputs(self, predictor: Predictor, scores: np.ndarray, restorer: Restorer) -> Outputs:
        values = restorer(predictor.responses(scores))
        return Outputs(values, winners(values) if self.distance == "max" else predictor.classes(scores, self.distance))

    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        assert study.labels is not None
        if name == "auc":
            return Concordance(name)
        return ErrorRate(name or "balanced_error", int(np.bincount(study.labels.codes).argmax()))

    def figures(self, truth: np.ndarray, outputs: Outputs, weights: np.ndarray | None, spread: Spreads) -> Figures:
        assert outputs.classes is not None
        return class_figures(truth, outputs.classes, outputs.values)

    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        assert outputs.classes is not None
        classes = names.to_numpy()
        return {"observed": classes[truth]} | class_columns(classes, outputs.classes, outputs.values)

    def warnings(
        self, study: Study, design: Design, rows: np.ndarray, truth: np.ndarray, outputs: Outputs
    ) -> list[str]:
        assert outputs.classes is not None and study.classes is not None
        counts = pd.DataFrame(confusion(truth, outputs.classes, len(study.classes)), study.classes, study.classes)
        return never_predicted(counts, "in cross-validation", design.weights == BALANCED)


def operating_point(sample: Sample, events: np.ndarray, called: np.ndarray) -> pd.DataFrame:
    """For two classes, of which the second is the event."""
    among = {"sensitivity": events, "specificity": 1 - events, "ppv": called, "npv": 1 - called}
    rows = [sample.proportion(events == called, own > 0) for own in among.values()]
    return pd.DataFrame(rows, pd.Index(list(among), name="figure"), ["estimate", "lower", "upper"])
