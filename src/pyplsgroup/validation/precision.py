"""A 95% interval for a held-out score: for what the model would score on new rows.

The spread over folds will not do: it is 0 when no row is misclassified, and rests on a handful of numbers. So the
interval comes from the held-out rows' own losses, added up within whatever was held out together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .metrics import ratio
from .verdict import LINEAR_INFLATION, SIGN_INFLATION

LEVEL = 0.95
UPPER = (1 + LEVEL) / 2


class Range(NamedTuple):
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Sample:
    """The held-out rows. With repeats, a row is there several times."""

    units: np.ndarray  # the number of each one's subject, or else of its row
    clusters: np.ndarray  # the same, or the number of its study if whole studies were left out
    is_crossed: bool  # whether the rows also trained each other's models, which makes their losses vary together

    @property
    def _freedom(self) -> int:
        return int(np.count_nonzero(np.bincount(self.clusters))) - 1

    def _margin(self, residuals: np.ndarray, inflation: float, least: float = 0.0) -> float:
        """Half the width of Student's interval for a sum, from each row's part in its error and its least variance."""
        from scipy.special import stdtrit

        freedom, sums = self._freedom, np.bincount(self.clusters, residuals)
        if not freedom:
            return np.inf
        variance = max(float(sums @ sums) * (freedom + 1) / freedom, least) * (inflation if self.is_crossed else 1)
        return float(stdtrit(freedom, UPPER) * np.sqrt(variance))

    def error_rate(self, truth: np.ndarray, predicted: np.ndarray, balanced: bool) -> Range:
        """Wilson's interval. The rows are worth one for each unit, or fewer if the clusters' errors say so."""
        from scipy.special import ndtri

        strata = truth if balanced else np.zeros(len(truth), int)
        sizes, wrong = np.bincount(strata), predicted != truth
        weights = 1 / (sizes[strata] * np.count_nonzero(sizes))
        rate, z = min(float(weights @ wrong), 1.0), float(ndtri(UPPER))
        rows = 1 / np.square(np.bincount(self.units, weights)).sum() / (SIGN_INFLATION if self.is_crossed else 1)
        margin = self._margin(weights * (wrong - ratio(np.bincount(strata, wrong), sizes)[strata]), SIGN_INFLATION)
        if margin == np.inf:
            return Range(0.0, 1.0)
        if margin > 1e-9:
            rows = min(rows, rate * (1 - rate) * (z / margin) ** 2)
        centre, half = rate * rows + z * z / 2, z * np.sqrt(rate * (1 - rate) * rows + z * z / 4)
        lower, upper = (centre - half) / (rows + z * z), (centre + half) / (rows + z * z)
        return Range(float(lower) if rate > 0 else 0.0, min(float(upper), 1.0))

    def loss_factor(self, errors: np.ndarray, totals: np.ndarray, gaussian: float = 0.0) -> float:
        """By what factor the mean over the responses of Σ errors / Σ totals may be out, either way.

        Both are rows × responses, with NaN for a missing response. The interval is symmetric in the logarithm.
        A few rows often miss the large errors, so its variance is at least `gaussian` over the number of cells.
        """
        errors, totals = np.nan_to_num(errors), np.nan_to_num(totals)
        scales = np.nan_to_num(ratio(np.ones(totals.shape[1]), totals.sum(axis=0)))
        losses = errors.sum(axis=0) * scales
        if not losses.sum():
            return 1.0
        least = gaussian * losses.sum() ** 2 / (np.count_nonzero(np.bincount(self.units)) * len(losses))
        margin = self._margin((errors - losses * totals) @ scales, LINEAR_INFLATION, least)
        with np.errstate(over="ignore"):
            return float(np.exp(margin / losses.sum()))

    def squared_error(self, measure: str, score: float, truth: np.ndarray, predicted: np.ndarray) -> Range:
        """For "rmse" or "r2"."""
        errors, present = np.square(predicted - truth), ~np.isnan(truth)
        if measure == "rmse":
            factor = self.loss_factor(errors, present.astype(float), gaussian=2) ** 0.5
            return Range(score / factor, score * factor)
        means = ratio(np.nansum(truth, axis=0), present.sum(axis=0))
        factor = self.loss_factor(errors, np.square(truth - means), gaussian=4 * max(score, 0))
        return Range(1 - (1 - score) * factor, 1 - (1 - score) / factor)

    def correlation(self, score: float, t: np.ndarray, w: np.ndarray) -> Range:
        """Fisher's interval, with one row for each unit, or wider if the clusters say so."""
        from scipy.special import ndtri

        rows = (np.count_nonzero(np.bincount(self.units)) - 3) / (LINEAR_INFLATION if self.is_crossed else 1)
        if rows <= 0 or not t.any() or not w.any():
            return Range(-1.0, 1.0)
        t, w, r = t / np.linalg.norm(t), w / np.linalg.norm(w), float(np.clip(score, -1 + 1e-12, 1 - 1e-12))
        residuals = t * w - (t @ w) * (t * t + w * w) / 2
        margin = max(ndtri(UPPER) / np.sqrt(rows), self._margin(residuals, LINEAR_INFLATION) / (1 - r * r))
        return Range(float(np.tanh(np.arctanh(r) - margin)), float(np.tanh(np.arctanh(r) + margin)))
