"""Bootstrap intervals: their correction, how far they can be trusted, and how many chance puts clear of zero.

`Percentiles` reduces the resamples to a few figures per weight as they come, and all else works from those.
"""

from dataclasses import dataclass, fields, replace

import numpy as np

from ..errors import counted
from ..runtime.memory import reserve
from ..solver.solution import Solution
from .units import Units

SORTED_AT_ONCE = 2048  # estimates
LEAST_SIGNAL = 0.1  # the correction is not taken further than for this share of signal
# The share of signal from which intervals can be trusted. Where the correction applies, less is enough.
TRUSTED_SIGNAL, TRUSTED_IF_CORRECTED = 0.8, 0.2
UNITS_PER_FEATURE = 5  # with fewer, the coefficients are shrunk by more than their intervals allow


@dataclass(frozen=True, eq=False)
class Spread:
    """Of some estimates over the resamples. Each array has the shape of the estimates."""

    estimate: np.ndarray
    mean: np.ndarray
    error: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def rows(self, chosen: np.ndarray) -> "Spread":
        return Spread(*(getattr(self, each.name)[chosen] for each in fields(self)))

    def signal(self) -> np.ndarray:
        """For each column, the share of its squared length that is not noise.

        A resample adds as much noise again as the estimate has, so its variance, against its squared mean, is the rest.
        """
        noise, kept = np.square(self.error).sum(axis=0), np.square(self.mean).sum(axis=0)
        return np.clip(1 - np.divide(noise, kept, out=np.ones(len(kept)), where=kept > 0), 0, 1)

    def unshrunk(self) -> "Spread":
        """For weights of unit length, a column per component.

        Noise takes up part of that length, which shrinks each real weight by √s in the fit, where s is the share of
        signal, and by 1/√(2 − s) again in a resample. Both are undone. As s is itself uncertain, the end nearer zero
        gets half of the first correction and the other end one and a half times it, on the scale of logarithms.
        No end changes its sign.
        """
        signal = np.maximum(self.signal(), LEAST_SIGNAL)
        return self._stretched(np.sqrt(2 - signal) * signal**-0.25, np.sqrt(2 - signal) * signal**-0.75)

    def unshrunk_once(self) -> "Spread":
        """The same, for resamples that keep the scale of the fit, and so are not shrunk again."""
        signal = np.maximum(self.signal(), LEAST_SIGNAL)
        return self._stretched(signal**-0.25, signal**-0.75)

    def _stretched(self, near: np.ndarray, far: np.ndarray) -> "Spread":
        lower = self.lower * np.where(self.lower > 0, near, far)
        upper = self.upper * np.where(self.upper < 0, near, far)
        # A weight near 1 has no room to grow, and its interval must still reach the estimate.
        lower = np.where(self.lower > 0, np.minimum(lower, np.maximum(self.lower, self.estimate)), lower)
        upper = np.where(self.upper < 0, np.maximum(upper, np.minimum(self.upper, self.estimate)), upper)
        return replace(self, lower=np.maximum(lower, -1), upper=np.minimum(upper, 1))


class Percentiles:
    """Takes the n resamples of some estimates in turn, and keeps only what their `Spread` needs.

    That is a running mean and sum of squares, and the few values at each end, which give the percentiles exactly.
    """

    def __init__(self, estimate: np.ndarray, n: int, level: float) -> None:
        self.estimate, self.n = estimate, n
        self.place = (1 - level) / 2 * (n - 1)  # of the lower end among the sorted values
        self.tail = int(self.place) + 2  # how many are needed at each end
        rows = min(n, 3 * self.tail + 8)
        reserve(8 * (rows + 8) * estimate.size, f"Intervals from {n} bootstrap resamples", "Lower n.")
        self.kept, self.filled = np.empty((rows, estimate.size)), 0
        self.count, self.mean, self.squares = 0, np.zeros(estimate.size), np.zeros(estimate.size)  # Welford's

    def add(self, values: np.ndarray) -> None:
        """One resample's."""
        if self.filled == len(self.kept):
            self._sort()
            self.kept[self.tail : 2 * self.tail] = self.kept[-self.tail :]
            self.filled = 2 * self.tail
        self.kept[self.filled] = values.ravel()
        deviations = self.kept[self.filled] - self.mean
        self.filled, self.count = self.filled + 1, self.count + 1
        self.mean += deviations / self.count
        self.squares += np.square(deviations) * (1 - 1 / self.count)

    def _sort(self) -> None:
        for start in range(0, self.estimate.size, SORTED_AT_ONCE):
            slab = self.kept[: self.filled, start : start + SORTED_AT_ONCE]
            slab[:] = np.sort(np.ascontiguousarray(slab.T)).T

    def _percentile(self, outermost_first: np.ndarray) -> np.ndarray:
        outer, inner = outermost_first[self.tail - 2], outermost_first[self.tail - 1]
        return outer + self.place % 1 * (inner - outer)

    def spread(self) -> Spread:
        """Once all n have been added."""
        self._sort()
        estimate, ordered = self.estimate.ravel(), self.kept[: self.filled]
        error = np.sqrt(self.squares / (self.n - 1))
        error[error <= 1e-13 * np.abs(estimate)] = 0  # rounding alone, which would give a huge ratio
        figures = (self.mean, error, self._percentile(ordered), self._percentile(ordered[::-1]))
        return Spread(self.estimate, *(each.reshape(self.estimate.shape) for each in figures))


def miss_rate(level: float, resamples: int, units: int, strata: int) -> float:
    """How often a percentile interval misses a mean. It exceeds 1 − level with few units or few resamples."""
    from scipy.special import ndtri, stdtr

    tail = ((1 - level) / 2 * (resamples - 1) + 1) / (resamples + 1)
    freedom = max(units - strata, 1)
    return float(2 * stdtr(freedom, ndtri(tail) * np.sqrt(freedom / units)))


def clear_by_chance(weights: np.ndarray, rate: float) -> float:
    """The most intervals that are expected to be clear of zero, if every true weight is zero.

    A sparse weight must also be selected in nearly every resample. Of q selected from p, at most about q²/p are
    (Meinshausen and Bühlmann's bound).
    """
    width = len(weights)
    return float(np.minimum(rate * width, np.count_nonzero(weights, axis=0) ** 2 / width).sum())


def chance_in_words(count: float) -> str:
    return "fewer than 1" if count < 1 else f"up to about {count:,.0f}"


def doubtful_components(weights: Spread, corrected: bool) -> np.ndarray:
    """The components whose intervals cannot be trusted. Each inherits the errors of those before it."""
    least = np.full(weights.estimate.shape[1], TRUSTED_SIGNAL)
    least[:1] = TRUSTED_IF_CORRECTED if corrected else TRUSTED_SIGNAL
    return np.logical_or.accumulate(weights.signal() < least)


def _named(doubtful: np.ndarray) -> str:
    first = int(doubtful.argmax()) + 1
    return f"component {first}" if first == len(doubtful) else f"components {first} to {len(doubtful)}"


def warning_about_correlations(doubtful: np.ndarray) -> list[str]:
    if not doubtful.any():
        return []
    return [
        f"The intervals for the correlations of Y with the scores of {_named(doubtful)} cannot be trusted: the scores "
        "are fitted to the same rows, and so agree with Y too well. `cross_validate` gives held-out correlations."
    ]


def warning_about_weights(side: str, doubtful: np.ndarray) -> list[str]:
    if not doubtful.any():
        return []
    return [
        f"The intervals for the {side} weights of {_named(doubtful)} cannot be trusted to hold the true values: "
        "the weights change too much from one resample to the next."
    ]


def warning_about_coefficients(reference: Solution, units: Units, doubtful: np.ndarray) -> list[str]:
    features = len(reference.x.weights)
    if len(units) < UNITS_PER_FEATURE * features:
        cause = f"with {units.counted()} for {counted(features, 'feature')}, the estimates are biased"
    elif doubtful.any() and reference.components < features:  # with every component, it is least squares
        cause = "they rest on components that change from one resample to the next"
    else:
        return []
    return [f"The intervals for the coefficients are left empty, since they would miss the true values: {cause}."]
