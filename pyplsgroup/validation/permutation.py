"""`permutation_test`: how often unrelated responses would score as well."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..data.study import Study
from ..errors import PLSError, check_count, counted
from ..runtime.parallel import map_tasks
from .crossval import held_out, score_of
from .design import Design
from .foldloop import FoldLoop
from .folds import MAX_RESAMPLES, Scheme, Units, check_classes, generator, units_of
from .measures import WORDS, measure_for
from .tuning import choose_within, ready

PERMUTATION = 3  # a random stream


@dataclass(frozen=True, eq=False, repr=False)
class Permutation:
    """`null` has the score of each permutation. For PLS-SVD, `components` tests each singular value."""

    measure: str
    score: float
    p_value: float
    null: np.ndarray
    components: pd.DataFrame | None

    def summary(self) -> str:
        text = (
            f"Permutation test ({counted(len(self.null), 'permutation')}): cross-validated {WORDS[self.measure]} "
            f"{self.score:.4g}, p = {self.p_value:.3g}."
        )
        if self.components is not None:
            text += "\n\n" + self.components.reset_index().to_string(index=False, float_format="{:.4g}".format)
        return text

    __repr__ = summary


def _is_per_subject(samples: Study, units: Units, first: np.ndarray) -> bool:
    """Whether each subject has one response throughout."""
    if samples.subjects is None:
        return True
    return all(
        np.array_equal(samples.y[span], samples.y[first[units.of_row[span]]], equal_nan=True)
        for span in samples.y.spans()
    )


def _p_values(observed: np.ndarray, null: np.ndarray) -> np.ndarray:
    """Larger is better. The observed arrangement counts as one of the permutations."""
    return (1 + np.sum(null >= observed - 1e-9 * np.abs(observed), axis=0)) / (1 + len(null))


def permutation_test(design: Design, scheme: Scheme, n: int = 199, measure: str | None = None) -> Permutation:
    """Responses are shuffled between subjects if each has just one, and otherwise within subjects."""
    check_count("n", n, most=MAX_RESAMPLES)
    check_classes(samples := design.samples)
    design = ready(design)
    judge, units = measure_for(design, measure), units_of(samples)
    if np.iterable(scheme.folds) and not isinstance(scheme.folds, str):
        scheme = replace(scheme, folds=list(scheme.folds))
    first = np.unique(units.of_row, return_index=True)[1]
    between = _is_per_subject(samples, units, first)
    pls = design.pls if design.pls is not None and design.pls._mode == "svd" else None
    if len(units) < 2:
        raise PLSError("A permutation test needs at least two subjects.")

    def statistics(trial: Design) -> np.ndarray:
        loop = FoldLoop(trial, scheme.draw(trial.samples))
        found = [-judge.sign * score_of(trial, loop.folds, held_out(loop, every_count=False), judge)[0]]
        if pls is not None:
            tuned = trial if trial.search is None else trial.with_params(choose_within(trial).params)
            strengths = pls._solve(tuned.task).strengths
            found += [*strengths, *[0.0] * (pls.n_components - len(strengths))]
        return np.array(found)

    def permuted(k: int) -> np.ndarray:
        rng = generator(scheme.seed, PERMUTATION, k)
        if between:
            donors = first[rng.permutation(len(units))][units.of_row]
        else:
            places, mixed = (
                rows[np.argsort(units.of_row[rows], kind="stable")]
                for rows in (units.order, rng.permutation(units.order))
            )
            donors = np.empty(len(samples), int)
            donors[places] = mixed
        other = samples.take(donors)
        return statistics(design.with_samples(replace(samples, y=other.y, codes=other.codes)))

    observed, null = (statistics(design), np.array(map_tasks(permuted, range(n), design.threads, "Permutations")))
    p_values, components = _p_values(observed, null), None
    if pls is not None:
        index = pd.RangeIndex(1, len(observed), name="component")
        components = pd.DataFrame({"singular_value": observed[1:], "p_value": p_values[1:]}, index)[observed[1:] > 0]
    return Permutation(
        judge.name, float(-judge.sign * observed[0]), float(p_values[0]), -judge.sign * null[:, 0], components
    )
