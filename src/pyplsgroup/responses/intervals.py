"""A 95% interval for a held-out score: for what the model would score on new rows.

The spread over folds will not do: it is 0 when no row is misclassified, and rests on a handful of numbers. So the
interval comes from the held-out rows' own losses, added up within whatever was held out together.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

LEVEL = 0.95
UPPER = (1 + LEVEL) / 2
TAIL = 4.0  # from simulations of errors as heavy-tailed as Student's t with 3 degrees of freedom
# A pair of rows meets twice in a cross-validation, since each helps to predict the other. That doubles the variance of
# a linear score, and multiplies that of its sign by 1 + 2/π.
LINEAR_INFLATION, SIGN_INFLATION = 2.0, 1 + 2 / np.pi


class Range(NamedTuple):
    lower: float
    upper: float


@dataclass(frozen=True, eq=False)
class Sample:
    """The held-out rows. With repeats, a row is there several times."""

    units: np.ndarray  # the number of each one's subject, or else of its row
    clusters: np.ndarray  # the same, or the number of its study if whole studies were left out
    is_crossed: bool  # whether the rows also trained each other's models, which makes their losses vary together
    weights: np.ndarray | None = None  # which error rates pass over
    folds: np.ndarray | int = 0  # the number of each one's fold, counting on through the repeats

    @property
    def worth(self) -> float:
        """The number of units or, with weights, Kish's effective number."""
        if self.weights is None:
            return float(np.count_nonzero(np.bincount(self.units)))
        sizes = np.bincount(self.units)
        means = np.bincount(self.units, self.weights) / np.maximum(sizes, 1)
        return float(means.sum() ** 2 / (means @ means))

    @property
    def _freedom(self) -> int:
        return int(np.count_nonzero(np.bincount(self.clusters))) - 1

    def margin(self, residuals: np.ndarray, inflation: float, least: float = 0.0) -> float:
        """Half the width of Student's interval for a sum, from each row's part in its error and its least variance."""
        from scipy.special import stdtrit

        freedom, sums = self._freedom, np.bincount(self.clusters, residuals)
        if not freedom:
            return np.inf
        variance = max(float(sums @ sums) * (freedom + 1) / freedom, least) * (inflation if self.is_crossed else 1)
        return float(stdtrit(freedom, UPPER) * np.sqrt(variance))

    def error_rate(self, truth: np.ndarray, predicted: np.ndarray, balanced: bool) -> Range:
        shares, residuals = error_shares(truth, predicted, balanced)
        return self.wilson(
            float(shares @ (predicted != truth)), residuals, 1 / np.square(np.bincount(self.units, shares)).sum()
        )

    def proportion(self, hits: np.ndarray, among: np.ndarray) -> tuple[float, float, float]:
        """With the ends of its interval. They are NaN if it is among no rows."""
        weights = among * (1.0 if self.weights is None else self.weights)
        if not weights.any():
            return np.nan, np.nan, np.nan
        weights = weights / weights.sum()
        rate, worth = float(weights @ hits), 1 / np.square(np.bincount(self.units, weights)).sum()
        return rate, *self.wilson(rate, weights * (hits - rate), worth)

    def wilson(self, rate: float, residuals: np.ndarray, worth: float, inflation: float = SIGN_INFLATION) -> Range:
        """The interval for a share. The rows are `worth` so many trials, or fewer if their residuals say so."""
        from scipy.special import ndtri

        rate, z = min(rate, 1.0), float(ndtri(UPPER))
        rows, margin = worth / (inflation if self.is_crossed else 1), self.margin(residuals, inflation)
        if margin == np.inf:
            return Range(0.0, 1.0)
        if margin > 1e-9:
            rows = min(rows, rate * (1 - rate) * (z / margin) ** 2)
        if rows == np.inf:
            return Range(rate, rate)
        centre, half = rate * rows + z * z / 2, z * np.sqrt(rate * (1 - rate) * rows + z * z / 4)
        lower, upper = (centre - half) / (rows + z * z), (centre + half) / (rows + z * z)
        return Range(float(lower) if rate > 0 else 0.0, min(float(upper), 1.0))

    def loss_factor(self, errors: np.ndarray, totals: np.ndarray, gaussian: float = 0.0) -> float:
        """By what factor the mean over the responses of Σ errors / Σ totals may be out, either way.

        Both are rows × responses, with NaN for a missing response. The interval is symmetric in the logarithm.
        A few rows often miss the large errors, so its variance is at least `gaussian` over the number of units.
        Responses go together, so k of them count as √k.
        """
        weights = 1.0 if self.weights is None else self.weights[:, None]
        errors, totals = np.nan_to_num(errors) * weights, np.nan_to_num(totals) * weights
        scales = np.nan_to_num(ratio(np.ones(totals.shape[1]), totals.sum(axis=0)))
        losses = errors.sum(axis=0) * scales
        if not losses.sum():
            return 1.0
        least = gaussian * losses.sum() ** 2 / self.worth / np.sqrt(len(losses))
        margin = self.margin((errors - losses * totals) @ scales, LINEAR_INFLATION, least)
        with np.errstate(over="ignore"):
            return float(np.exp(margin / losses.sum()))

    def _unseen_tail(self, errors: np.ndarray) -> float:
        """By what factor the loss may be higher still: where one unit has much of it, larger ones are yet to come."""
        shares = np.nansum(errors / np.maximum(np.nansum(errors, axis=0), 1e-300), axis=1)
        by_unit = np.bincount(self.units, shares if self.weights is None else shares * self.weights)
        return 1 + TAIL * float(by_unit.max() / (by_unit.sum() or 1))

    def squared_error(self, measure: str, score: float, truth: np.ndarray, predicted: np.ndarray) -> Range:
        """For "rmse" or "r2"."""
        errors, present = np.square(predicted - truth), ~np.isnan(truth)
        tail = self._unseen_tail(errors)
        if measure == "rmse":
            factor = self.loss_factor(errors, present.astype(float), gaussian=2) ** 0.5
            return Range(score / factor, score * factor * tail**0.5)
        totals = np.square(truth - column_means(truth, self.weights))
        factor = self.loss_factor(errors, totals, gaussian=4 * max(score, 0))
        return Range(1 - (1 - score) * factor * tail ** max(score, 0), 1 - (1 - score) / factor)

    def of_correlation(self, t: np.ndarray, w: np.ndarray) -> np.ndarray:
        """Each row's part in its error."""
        if self.weights is not None:
            t, w = t * self.weights**0.5, w * self.weights**0.5
        t, w = t / (np.linalg.norm(t) or 1), w / (np.linalg.norm(w) or 1)
        return t * w - (t @ w) * (t * t + w * w) / 2

    def correlation(self, score: float, t: np.ndarray, w: np.ndarray) -> Range:
        """Fisher's interval, with one row for each unit, or wider if the clusters say so."""
        from scipy.special import ndtri

        rows = (self.worth - 3) / (LINEAR_INFLATION if self.is_crossed else 1)
        if rows <= 0 or not t.any() or not w.any():
            return Range(-1.0, 1.0)
        r = float(np.clip(score, -1 + 1e-12, 1 - 1e-12))
        margin = max(
            ndtri(UPPER) / np.sqrt(rows), self.margin(self.of_correlation(t, w), LINEAR_INFLATION) / (1 - r * r)
        )
        return Range(float(np.tanh(np.arctanh(r) - margin)), float(np.tanh(np.arctanh(r) + margin)))


def error_shares(truth: np.ndarray, predicted: np.ndarray, balanced: bool) -> tuple[np.ndarray, np.ndarray]:
    """What each row counts for in an error rate, and its part in that rate's error."""
    strata = truth if balanced else np.zeros(len(truth), int)
    sizes, wrong = np.bincount(strata), predicted != truth
    shares = 1 / (sizes[strata] * np.count_nonzero(sizes))
    return shares, shares * (wrong - ratio(np.bincount(strata, wrong), sizes)[strata])


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN where the bottom is zero."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def column_means(values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Over the cells present."""
    present = ~np.isnan(values)
    if weights is None:
        return ratio(values.sum(axis=0, where=present), present.sum(axis=0))
    return ratio((values * weights[:, None]).sum(axis=0, where=present), weights @ present)
