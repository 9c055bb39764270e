"""Cox's regression, with Efron's rule for ties, and logistic regression. Each study has a baseline of its own."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..runtime.jit import kernel
from ..runtime.parallel import own_property

MOST_STEPS, MOST_HALVINGS = 25, 12
CONVERGED = 1e-7  # a step on the standardised scale, which leaves about its square as the error
ALIASED = 1e-10  # of the rows' weight: the information below which a term adds nothing to those before it
PRIOR_SPREAD = 3.0  # of a standardised coefficient, where the likelihood alone has no maximum


def expit(log_odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -log_odds))


@dataclass(frozen=True, eq=False)
class Cohort:
    """All that is known of some rows besides X."""

    events: np.ndarray  # 1 or 0
    times: np.ndarray  # all 0 for a binary outcome
    studies: np.ndarray  # each row's number among them, or −1 for a new one
    weights: np.ndarray
    terms: np.ndarray  # rows × the covariates' columns
    study_count: int = 1

    def take(self, rows: np.ndarray) -> "Cohort":
        own = {name: values[rows] for name, values in vars(self).items() if isinstance(values, np.ndarray)}
        return Cohort(**own, study_count=self.study_count)

    def with_term(self, values: np.ndarray) -> "Cohort":
        return replace(self, terms=np.column_stack([self.terms, values]))


class Derivatives(NamedTuple):
    """The log-likelihood, its gradient and minus its Hessian."""

    value: float
    gradient: np.ndarray
    information: np.ndarray


class Likelihood(ABC):
    """`z` has a column for each coefficient, and `eta` is the linear predictor."""

    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort

    @abstractmethod
    def intercepts(self) -> np.ndarray:
        """The columns that give the studies their baselines, if any do."""

    @abstractmethod
    def derivatives(self, z: np.ndarray, eta: np.ndarray) -> Derivatives: ...

    @abstractmethod
    def expected(self, eta: np.ndarray) -> np.ndarray:
        """Each row's number of events."""

    def residuals(self, expected: np.ndarray) -> np.ndarray:
        """Those that the solver gets."""
        return self.cohort.events - expected

    def influence(self, z: np.ndarray, eta: np.ndarray) -> np.ndarray:
        """Each row's part in the gradient, before its weight."""
        return (self.cohort.events - self.expected(eta))[:, None] * z


class Bernoulli(Likelihood):
    def intercepts(self) -> np.ndarray:
        return self.cohort.studies[:, None] == np.arange(self.cohort.study_count)

    def derivatives(self, z: np.ndarray, eta: np.ndarray) -> Derivatives:
        signs, weights = 2 * self.cohort.events - 1, self.cohort.weights
        losses = np.logaddexp(0, -signs * eta)
        missed = -np.expm1(-losses)  # the chance of the other outcome, with all its digits
        return Derivatives(
            -weights @ losses, (weights * signs * missed) @ z, z.T * (weights * missed * (1 - missed)) @ z
        )

    def expected(self, eta: np.ndarray) -> np.ndarray:
        return expit(eta)


class RiskSets:
    """Of one study. The l-th of d tied events, counting from 0, is set against a risk set without l/d of each."""

    def __init__(self, cohort: Cohort, rows: np.ndarray) -> None:
        self.rows = rows[np.argsort(cohort.times[rows], kind="stable")]  # the order of every array here
        times, self.events, self.weights = cohort.times[self.rows], cohort.events[self.rows], cohort.weights[self.rows]
        is_first = np.append(True, times[1:] != times[:-1])
        self.starts, self.times, self.time_of_row = np.flatnonzero(is_first), times[is_first], is_first.cumsum() - 1
        self.time_of_event = at = self.time_of_row[self.events > 0]
        tied = np.bincount(at)[at]
        self.gone = (np.arange(len(at)) - np.searchsorted(at, at)) / tied
        self.mean_weights = np.add.reduceat(self.weights * self.events, self.starts)[at] / tied
        self.events_until = np.searchsorted(at, np.arange(len(self.times) + 1))

    def at_risk(self, values: np.ndarray) -> np.ndarray:
        """For each event, the sums of these columns over its risk set."""
        later = np.cumsum(values[::-1], axis=0)[::-1][self.starts[self.time_of_event]]
        tied = np.add.reduceat(values * self.events[:, None], self.starts)[self.time_of_event]
        return later - self.gone[:, None] * tied

    def so_far(self, of_events: np.ndarray) -> np.ndarray:
        """The sums of these columns before the first time, and up to each."""
        return np.vstack([np.zeros(of_events.shape[1]), np.cumsum(of_events, axis=0)])[self.events_until]

    def exposure(self, of_events: np.ndarray) -> np.ndarray:
        """For each row, the sums of these columns over the events at which it is at risk."""
        missed = np.diff(self.so_far(of_events * self.gone[:, None]), axis=0)[self.time_of_row]
        return self.so_far(of_events)[self.time_of_row + 1] - self.events[:, None] * missed

    def hazards(self, eta: np.ndarray) -> np.ndarray:
        """The baseline's step at each event, as a column."""
        return self.mean_weights[:, None] / self.at_risk((self.weights * np.exp(eta))[:, None])


@kernel
def _add_derivatives(
    z: np.ndarray,
    eta: np.ndarray,
    weights: np.ndarray,
    events: np.ndarray,
    starts: np.ndarray,
    total: np.ndarray,
) -> float:
    """Of one study's rows, from the last time to the first. Gives the log-likelihood.

    A 1 goes in front of each row of z. So one table holds the sums of the risks, of z and of zzᵀ, and `total` gets
    the gradient in its first row and the information in the rest.
    """
    width, value, end = len(total), 0.0, len(eta)
    at_risk, tied, row = np.zeros((width, width)), np.empty((width, width)), np.ones(width)
    for start in starts[::-1]:
        tied[:], count, weight = 0.0, 0, 0.0
        for i in range(start, end):
            risk = weights[i] * np.exp(eta[i])
            count, weight, value = (
                count + int(events[i]),
                weight + weights[i] * events[i],
                value + weights[i] * events[i] * eta[i],
            )
            for j in range(1, width):
                row[j] = z[i, j - 1]
                total[0, j] += weights[i] * events[i] * row[j]
            for j in range(width):
                for k in range(width):
                    at_risk[j, k] += risk * row[j] * row[k]
                    tied[j, k] += events[i] * risk * row[j] * row[k]
        for gone in range(count):
            share = gone / count
            size = at_risk[0, 0] - share * tied[0, 0]
            value -= weight / count * np.log(size)
            for j in range(1, width):
                row[j] = (at_risk[0, j] - share * tied[0, j]) / size
                total[0, j] -= weight / count * row[j]
            for j in range(1, width):
                for k in range(1, width):
                    total[j, k] += weight / count * ((at_risk[j, k] - share * tied[j, k]) / size - row[j] * row[k])
        end = start
    return value


class PartialLikelihood(Likelihood):
    def __init__(self, cohort: Cohort) -> None:
        self.cohort = cohort
        members = {k: np.flatnonzero(cohort.studies == k) for k in range(-1, cohort.study_count)}
        self.sets = {k: RiskSets(cohort, rows) for k, rows in members.items() if len(rows)}

    def intercepts(self) -> np.ndarray:
        return np.zeros((len(self.cohort.events), 0))

    def derivatives(self, z: np.ndarray, eta: np.ndarray) -> Derivatives:
        value, total = 0.0, np.zeros((z.shape[1] + 1, z.shape[1] + 1))
        for own in self.sets.values():
            value += _add_derivatives(z.take(own.rows, 0), eta[own.rows], own.weights, own.events, own.starts, total)
        return Derivatives(value, total[0, 1:], total[1:, 1:])

    def expected(self, eta: np.ndarray) -> np.ndarray:
        expected = np.exp(eta)
        for own in self.sets.values():
            expected[own.rows] *= own.exposure(own.hazards(eta[own.rows]))[:, 0]
        return expected

    def residuals(self, expected: np.ndarray) -> np.ndarray:
        """The deviance residuals."""
        events = self.cohort.events
        deviances = 2 * (expected - events - np.log(np.where(events > 0, expected, 1.0)))
        return np.sign(events - expected) * np.sqrt(np.maximum(deviances, 0))

    def influence(self, z: np.ndarray, eta: np.ndarray) -> np.ndarray:
        parts = super().influence(z, eta)
        for own in self.sets.values():
            risks = eta[own.rows]
            hazards = own.hazards(risks)
            sums = own.at_risk(z[own.rows] * (own.weights * np.exp(risks))[:, None])
            centres, tied = sums * hazards / own.mean_weights[:, None], np.maximum(np.diff(own.events_until), 1)
            at_own_time = (np.diff(own.so_far(centres), axis=0) / tied[:, None])[own.time_of_row]
            parts[own.rows] += (
                np.exp(risks)[:, None] * own.exposure(hazards * centres) - own.events[:, None] * at_own_time
            )
        return parts

    def baselines(self, eta: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Studies × times: the cumulative hazard where eta is 0. It is NaN beyond a study's follow-up."""
        found = np.full((self.cohort.study_count, len(times)), np.nan)
        for k, own in self.sets.items():
            hazards = own.so_far(own.hazards(eta[own.rows]))[np.searchsorted(own.times, times, "right"), 0]
            found[k] = np.where(times <= own.times[-1], hazards, np.nan)
        return found


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """The log odds, or the log of the hazard relative to the mean training row's."""

    coefficients: np.ndarray  # 0 for a term that adds nothing to those before it
    intercepts: np.ndarray  # one for each study. A new study has their mean.

    def __call__(self, cohort: Cohort) -> np.ndarray:
        """Terms beyond the cohort's count as 0."""
        intercepts = np.append(self.intercepts, self.intercepts.mean())
        return cohort.terms @ self.coefficients[: cohort.terms.shape[1]] + intercepts[cohort.studies]


def _independent(information: np.ndarray, least: float) -> np.ndarray:
    """Whether each term has any information that the earlier ones lack."""
    rest, found = information.copy(), np.zeros(len(information), bool)
    for j in range(len(rest)):
        if rest[j, j] > least:
            rest, found[j] = rest - np.outer(rest[j], rest[j] / rest[j, j]), True
    return found


class Maximum:
    """Found by Newton's method. Where some terms separate the outcome there is none, and a weak prior stands in."""

    def __init__(self, likelihood: Likelihood) -> None:
        self.likelihood, cohort = likelihood, likelihood.cohort
        shares = cohort.weights / cohort.weights.sum()
        self._centre = shares @ cohort.terms
        spreads = np.sqrt(shares @ np.square(cohort.terms - self._centre))
        self._spreads = np.where(spreads > 1e-12 * np.abs(self._centre), spreads, np.inf)
        z = np.hstack([likelihood.intercepts(), (cohort.terms - self._centre) / self._spreads])
        start = likelihood.derivatives(z, np.zeros(len(z))) if z.size else Derivatives(0.0, np.zeros(0), np.eye(0))
        self._used = used = _independent(start.information, ALIASED * cohort.weights.sum())
        self._z, start = z[:, used], Derivatives(start.value, start.gradient[used], start.information[used][:, used])
        with np.errstate(all="ignore"):
            self._coefficients, step = self._climb(start, 0.0)
            self.runaway: np.ndarray | None = None  # if they separate it: how fast each term's coefficient grows
            if np.abs(step).max(initial=0) > CONVERGED:
                self.runaway = np.abs(self._spread(step)[1])
                self._coefficients, _ = self._climb(start, cohort.weights.mean() / PRIOR_SPREAD**2)
        self.eta = self._z @ self._coefficients

    def _climb(self, at: Derivatives, prior: float) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients and the last step."""
        found = step = np.zeros(len(at.gradient))
        for _ in range(MOST_STEPS * bool(len(found))):
            try:
                step = np.linalg.solve(at.information + prior * np.eye(len(found)), at.gradient - prior * found)
            except np.linalg.LinAlgError:
                break
            if np.abs(step).max() <= CONVERGED:
                return found + step, step
            for halvings in range(MOST_HALVINGS):
                tried = found + step / 2**halvings
                there = self.likelihood.derivatives(self._z, self._z @ tried)
                gain = there.value - at.value - prior * (tried @ tried - found @ found) / 2
                if gain >= -1e-10 * abs(at.value) and np.isfinite(there.information).all():
                    found, at = tried, there
                    break
            else:
                break
        return found, step

    def _spread(self, values: np.ndarray, absent: float = 0.0) -> list[np.ndarray]:
        """Those of the intercepts, and those of the terms."""
        every = np.full(len(self._used), absent)
        every[self._used] = values
        return [every[: len(every) - len(self._centre)], every[len(every) - len(self._centre) :]]

    @own_property
    def predictor(self) -> LinearPredictor:
        coefficients, intercepts = (
            self._spread(self._coefficients)[1] / self._spreads,
            self._spread(self._coefficients, np.nan)[0],
        )
        is_fitted = ~np.isnan(intercepts)
        if is_fitted.any():
            intercepts[~is_fitted] = intercepts[is_fitted].mean()
        else:
            intercepts = np.zeros(self.likelihood.cohort.study_count)
        return LinearPredictor(coefficients, intercepts - self._centre @ coefficients)

    def errors(self, units: np.ndarray | None) -> np.ndarray:
        """The coefficients' standard errors. Given each row's independent unit, they are the sandwich's."""
        covariance = np.linalg.pinv(self.likelihood.derivatives(self._z, self.eta).information, hermitian=True)
        if units is not None:
            parts = np.zeros((units.max() + 1, len(covariance)))
            np.add.at(
                parts, units, self.likelihood.influence(self._z, self.eta) * self.likelihood.cohort.weights[:, None]
            )
            covariance = covariance @ parts.T @ parts @ covariance
        return self._spread(np.sqrt(covariance.diagonal()))[1] / self._spreads
