"""Measures of a predicted risk: Harrell's C, the AUC and the Brier score.

Each fold's model has its own scale, and each study its own baseline, so risks are compared only within both.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.study import Fold, Study
from ..errors import PLSError, listing
from ..preprocessing.design import Design
from ..runtime.jit import kernel
from .base import Baseline, Estimate, Measure, Outputs, Parts, Truth, in_words, mean_loss
from .intervals import SIGN_INFLATION, Range, Sample, ratio
from .likelihood import expit

EVENT, TIME, STUDY = range(3)  # the columns of an outcome's truth
OWN_INFLATION = 1.3  # of a score's variance, from simulations. It is less than a gain's, which is all X's doing.
TIED = 1e-12  # risks this close differ by rounding alone


@kernel
def _sweep(
    risks: np.ndarray,
    by_risk: np.ndarray,
    outcomes: np.ndarray,
    order: np.ndarray,
    joins: np.ndarray,
    wins: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """For each row of one fold, the weight that `joins` before it in the `order`, and how much of that has less risk.

    A Fenwick tree over the ranks of the risks makes it O(n log n). Rows with the same outcome join together.
    """
    n = len(order)
    ranks, tree = np.empty(n, np.intp), np.empty(n + 1)
    rank, joined, total = 0, 0, 0.0
    for k in range(n):
        rank += k == 0 or risks[by_risk[k]] - risks[by_risk[k - 1]] > TIED
        ranks[by_risk[k]] = rank
    for k in range(n):
        own, last = outcomes[order[k]], outcomes[order[k - 1]]
        if k == 0 or own[STUDY] != last[STUDY]:
            tree[:], joined, total = 0.0, k, 0.0
        while joined < k and (own[TIME] != last[TIME] or own[EVENT] != last[EVENT]):
            weight, place = joins[order[joined]], ranks[order[joined]]
            total, joined = total + weight, joined + 1
            while place <= n:
                tree[place] += weight
                place += place & -place
        wins[order[k]], pairs[order[k]] = 0.0, total
        for place in (ranks[order[k]] - 1, ranks[order[k]]):  # so that a tie counts half
            while place > 0:
                wins[order[k]] += tree[place] / 2
                place -= place & -place


@kernel
def _sweep_each(
    risks: np.ndarray, by_risk: np.ndarray, outcomes: np.ndarray, order: np.ndarray, joins: np.ndarray, out: np.ndarray
) -> None:
    for c in range(len(risks)):
        for f in range(len(order)):
            _sweep(risks[c, f], by_risk[c, f], outcomes[f], order[f], joins[f], out[0, c, f], out[1, c, f])


def count_pairs(risks: np.ndarray, outcomes: np.ndarray, weights: np.ndarray, as_later: bool = False) -> np.ndarray:
    """For each row, the weight of the pairs that it ranks rightly, and of all its pairs. They are the first axis.

    In a pair, one row has an event and the other outlasts it. By default each is counted for the first of them.
    The last axes of `risks` are those of the other arrays: the fold and the row.
    """
    order = np.lexsort((-outcomes[..., EVENT], outcomes[..., TIME], outcomes[..., STUDY]))
    of_events, flat = weights * outcomes[..., EVENT], risks.reshape(-1, *order.shape)
    flat, order = (-flat, order) if as_later else (flat.copy(), order[:, ::-1].copy())
    counts = np.empty((2, *flat.shape))
    _sweep_each(flat, flat.argsort(), outcomes.copy(), order, (of_events if as_later else weights) * 1.0, counts)
    return (counts * (weights if as_later else of_events)).reshape(2, *risks.shape)


@dataclass(frozen=True, eq=False)
class OfRisks(Measure):
    """The baseline predicts the same rows, so what X adds is judged row by row."""

    is_paired = True
    inflation = SIGN_INFLATION

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        values = np.broadcast_to(means, (*truth.present.shape, truth.width))
        return Outputs(values, None if truth.codes is None else values.argmax(axis=-1))


@dataclass(frozen=True, eq=False)
class Concordance(OfRisks):
    """The share of pairs that are ranked rightly. For classes, it is the mean over each against the rest."""

    is_additive = False

    def _outcomes(self, truth: np.ndarray, width: int, is_codes: bool) -> list[np.ndarray]:
        if not is_codes:
            return [np.nan_to_num(truth)]
        return [(truth == k)[..., None] * np.eye(3)[EVENT] for k in range(width)]

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        given = truth.values if truth.codes is None else truth.codes
        each = enumerate(self._outcomes(np.asarray(given), truth.width, truth.codes is not None))
        counts = [count_pairs(outputs.values[..., k], own, truth.counts).sum(axis=-1) for k, own in each]
        return np.moveaxis(np.stack(counts, axis=-1), 0, -2)

    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        wins, pairs = np.moveaxis(tallies, -2, 0)
        totals = pairs.sum(axis=-2, keepdims=True)
        shares = np.nan_to_num(ratio((totals > 0) / 1.0, totals * np.count_nonzero(totals, axis=-1, keepdims=True)))
        areas = np.nan_to_num(ratio(wins.sum(axis=-2, keepdims=True), totals))
        spread = np.square(((wins - areas * pairs) * shares).sum(axis=-1)).sum(axis=-1)
        score = np.where(totals.any(axis=(-2, -1)), (wins * shares).sum(axis=(-2, -1)), 0.5)
        return Estimate(score, np.sqrt(spread * len(sizes) / max(len(sizes) - 1, 1)))

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        weights, found = np.ones(len(truth)) if sample.weights is None else sample.weights, []
        for k, outcomes in enumerate(self._outcomes(truth, outputs.values.shape[1], truth.ndim == 1)):
            outcomes[:, STUDY] += (outcomes[:, STUDY].max() + 1) * sample.folds
            given = outputs.values[None, :, k], outcomes[None], weights[None]
            wins, pairs = (count_pairs(*given) + count_pairs(*given, as_later=True))[:, 0]
            if total := pairs.sum():
                found.append(Parts(wins.sum() / total, (wins - pairs * wins.sum() / total) * 2 / total))
        if not found:
            return Parts(np.nan, np.zeros(len(truth)))
        return Parts(
            float(np.mean([each.score for each in found])), np.mean([each.influence for each in found], axis=0)
        )

    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        """Wilson's. With no wrong pair there is no spread, and the rarer outcome says what the rows are worth."""
        codes = truth if truth.ndim == 1 else truth[:, EVENT].astype(int)
        rarest = np.unique(codes, return_counts=True)[1].min() if self.name == "auc" else codes.sum()
        worth = 3 * rarest / len(truth) * sample.worth
        return sample.wilson(score, self.parts(sample, truth, outputs).influence, worth, OWN_INFLATION)

    def baseline(self, score: float, study: Study, design: Design, studies: np.ndarray | None) -> Baseline:
        if study.labels is None:
            return Baseline.knowing(score, design.covariates)
        return Baseline.knowing(score, [None if studies is None else design.study])

    def check_folds(self, study: Study, folds: list[Fold]) -> None:
        kinds = np.asarray(study.strata())
        for k, fold in enumerate(folds, 1):
            own = kinds[fold.test]
            has_none = study.labels is None and own.all()  # rows with the event are stratum 0
            if has_none or (self.name == "auc" and not np.ptp(own)) or len(own) == 1:
                fault = "no event" if has_none else "only one outcome"
                raise PLSError(
                    f"Fold {k} has {fault} (it holds {listing(study.x.sample_names()[fold.test], 3)}), but the "
                    f"{in_words(self.name)} compares rows within a fold. Use fewer folds, or other ones."
                )


@dataclass(frozen=True, eq=False)
class Brier(OfRisks):
    """The mean squared error of the event's probability."""

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        assert truth.values is not None
        squares = np.square(expit(outputs.values[..., 0]) - np.nan_to_num(truth.values[..., EVENT]))
        return np.stack(np.broadcast_arrays(np.vecdot(squares, truth.counts), truth.counts.sum(axis=-1)), -1)[..., None]

    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        return mean_loss(tallies, np.ones(1), sizes)

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        squares = np.square(expit(outputs.values[:, 0]) - truth[:, EVENT])
        shares = (
            np.full(len(truth), 1 / len(truth)) if sample.weights is None else sample.weights / sample.weights.sum()
        )
        return Parts(float(shares @ squares), shares * (squares - shares @ squares))

    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        """Wilson's, as for a mean of values from 0 to 1."""
        return sample.wilson(
            score, self.parts(sample, truth, outputs).influence, np.inf if score > 1e-4 else sample.worth, OWN_INFLATION
        )

    def baseline(self, score: float, study: Study, design: Design, studies: np.ndarray | None) -> Baseline:
        return Baseline.knowing(score, [*design.covariates, None if studies is None else design.study])


def gain_table(
    measures: list[Measure], sample: Sample, truth: np.ndarray, outputs: Outputs, baseline: Outputs
) -> pd.DataFrame | None:
    """None if no measure is paired."""
    rows = {}
    for measure in measures:
        if isinstance(measure, OfRisks):
            score, without_x = (measure.parts(sample, truth, own).score for own in (outputs, baseline))
            gain, interval = (
                measure.gain(sample, truth, outputs, baseline),
                measure.interval(sample, score, truth, outputs),
            )
            rows[measure.name] = [without_x, score, *interval, gain.size, *gain.interval]
    names = ["without_x", "with_x", "lower", "upper", "gain", "gain_lower", "gain_upper"]
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="measure"), names) if rows else None
