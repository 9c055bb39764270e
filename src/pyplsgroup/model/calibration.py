"""What held-out rows showed of a model: how far ordinary rows lie, how large errors are, how often a class is right."""

from dataclasses import dataclass

import numpy as np

from ..errors import PLSError, counted

LEVEL = 0.95  # of the outlier limits, and of the intervals in tables


class NotCalibratedError(PLSError, AttributeError):
    """An AttributeError, so that scikit-learn sees no `predict_proba` where there is none."""

    @classmethod
    def of(cls, what: str) -> "NotCalibratedError":
        return cls(
            f"{what} are learnt from held-out rows, and this model is not calibrated. Get it from "
            "pyplsgroup.calibrate(formula, data) or calibrate(estimator, X, y), or from a spec with `validate`. "
            "A new `fit` or `partial_fit` discards the calibration."
        )


def bound(values: np.ndarray, level: float, samples: int) -> np.ndarray:
    """What a new value stays under with this chance, for each column: the value of rank level × (samples + 1).

    There may be several values for each independent sample. With too few samples, it is the largest value.
    """
    return np.quantile(values, min(1.0, level * (samples + 1) / samples), axis=0, method="interpolated_inverted_cdf")


def samples_for(level: float, bounds: int = 1) -> int:
    """The fewest with which a new row can be under so many bounds at once with this chance."""
    return int(np.ceil(bounds / (1 - level) - 1 - 1e-6))


def softmax(logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Calibration:
    """It has `limits` if the model is linear, `errors` for numbers, and the two arrays for classes."""

    samples: int  # the independent ones that were held out
    unit: str  # what those are: samples, or subjects under their own name
    scheme: str  # the folds, in words
    distance: str  # that gave the decision values
    limits: np.ndarray | None = None  # blocks × 2: on T² and Q
    largest: np.ndarray | None = None  # likewise, of any held-out row
    errors: np.ndarray | None = None  # sorted sizes × responses, in the units of the prepared Y
    scored: np.ndarray | None = None  # for each response, the samples that had it
    slope: np.ndarray | None = None  # one number, which multiplies the decision values
    offsets: np.ndarray | None = None  # for each class
    knows_studies: bool = False  # whether they act on indicators that are back from each study's own scale
    most_gaps: float = 0.5  # the largest share of an ordinary row that is imputed

    def half_widths(self, level: float) -> np.ndarray:
        """For each response. NaN for one that was scored too seldom for this level."""
        assert self.errors is not None and self.scored is not None
        columns = zip(self.errors.T, self.scored, strict=True)
        return np.array([bound(own, level, int(n)) if n >= samples_for(level) else np.nan for own, n in columns])

    def probabilities(self, decisions: np.ndarray) -> np.ndarray:
        assert self.slope is not None and self.offsets is not None
        return softmax(self.slope * (decisions - decisions.max(axis=1, keepdims=True)) + self.offsets)

    @property
    def false_alarms(self) -> float:
        """The share of ordinary rows that are expected beyond a limit."""
        assert self.limits is not None
        return min(1.0, max(1 - LEVEL, np.count_nonzero(self.limits) / (self.samples + 1)))

    def warning_about_intervals(self, level: float) -> str | None:
        if self.scored is None:
            return None
        samples = int(self.scored[self.scored > 0].min(initial=self.samples))
        if samples >= samples_for(level):
            return None
        return (
            f"Too few held-out rows for a {100 * level:g}% interval: it takes {counted(samples_for(level), self.unit)}"
            f", and there were {samples:,}. It is left empty. They allow {100 * samples // (samples + 1)}%."
        )

    def warning_about_limits(self) -> str | None:
        needed = 0 if self.limits is None else samples_for(LEVEL, int(np.count_nonzero(self.limits)))
        if self.samples >= needed:
            return None
        return (
            f"Too few held-out rows for {LEVEL:.0%} outlier limits: they take {counted(needed, self.unit)}, and there "
            f"were {self.samples:,}. Up to {self.false_alarms:.0%} of ordinary rows may be flagged."
        )

    def doubts(self) -> list[str]:
        return [warning for warning in (self.warning_about_limits(), self.warning_about_intervals(LEVEL)) if warning]

    def words(self) -> str:
        parts = {"outlier limits": self.limits, "prediction intervals": self.errors, "class probabilities": self.slope}
        learnt = " and ".join(name for name, part in parts.items() if part is not None)
        return f"Calibration: {learnt}, from {counted(self.samples, self.unit)} held out ({self.scheme})."
