"""A cross-validation's figures for every component count, repeat by repeat."""

from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.study import default_names
from ..model.heldout import HeldOut
from ..preprocessing.levels import Levels
from ..responses.base import Figures, Gain, Measure, Outputs, Spreads, Truth
from ..responses.concordance import EVENT
from ..responses.intervals import Sample, column_means
from ..responses.numbers import mean_squares
from ..runtime.parallel import map_tasks, serial_blas
from ..solver.solution import Solution
from . import metrics
from .folds import FoldResults
from .metrics import Q2, R2X, R2Y, CumulativeQ2, has_one_fit, truth_variances
from .problem import AnyProblem, Problem
from .units import studies_of, units_of

FINAL = -1  # stands for the count of the model as tuned in each fold, or of one that has no components


class Tables(NamedTuple):
    metrics: dict[str, float]
    by_count: pd.DataFrame
    details: pd.DataFrame


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


class HeldRows:
    """The held-out rows of every fold, end to end."""

    def __init__(self, problem: AnyProblem, fold_results: FoldResults, measure: Measure) -> None:
        self.problem, self.fold_results, self.measure = problem, fold_results, measure
        folds = fold_results.folds
        sizes = [len(fold.test) for fold in folds]
        repeats = np.array([fold.repeat for fold in folds])
        self.rows = np.concatenate([fold.test for fold in folds])  # in the study
        self.repeat = np.repeat(repeats, sizes)
        self.fold = np.repeat(np.arange(len(folds)) - np.searchsorted(repeats, repeats), sizes)  # within its repeat
        ends = np.cumsum(np.bincount(self.repeat))
        self.repeats = [slice(start, end) for start, end in zip([0, *ends[:-1]], ends, strict=True)]
        truths = [each.truth for each in fold_results.held]
        cells = [truth.values if truth.codes is None else truth.codes for truth in truths]
        self.truth = _joined([truth.unpadded(np.asarray(own)) for truth, own in zip(truths, cells, strict=True)])
        weights = [truth.unpadded(truth.weights) for truth in truths if truth.weights is not None]
        self.weights = _joined(weights) if weights else None

    @cached_property
    def means(self) -> np.ndarray:
        """What is predicted for each row with no component."""
        parts = []
        for held in self.fold_results.held:
            parts.append(
                held.truth.unpadded(np.broadcast_to(held.means, (*held.truth.present.shape, held.truth.width)))
            )
        return _joined(parts)

    @cached_property
    def _values(self) -> np.ndarray | None:
        truths = [each.truth for each in self.fold_results.held]
        parts = [truth.unpadded(truth.values) for truth in truths if truth.values is not None]
        return _joined(parts) if parts else None

    @property
    def codes(self) -> np.ndarray:
        """Each row's class, or whether it has the event."""
        return self.truth if self.truth.ndim == 1 else self.truth[:, EVENT].astype(int)

    def truth_of(self, rows: slice) -> Truth:
        """Of these rows, as if they were one fold."""
        present, width = np.ones((1, rows.stop - rows.start), bool), self.fold_results.held[0].truth.width
        weights = None if self.weights is None else self.weights[None, rows]
        if self._values is None:
            return Truth(present, width, codes=self.truth[None, rows], weights=weights)
        return Truth(present, width, self._values[None, rows], weights=weights)

    def names(self) -> pd.Index:
        """Of the classes or responses."""
        study = self.problem.study
        if (kinds := study.kinds) is not None:
            return pd.Index(kinds.classes, name="class")
        return (default_names("Y", study.y.shape[1]) if study.y.columns is None else study.y.columns).rename("response")

    @cached_property
    def sample(self) -> Sample:
        """Where every study is tested whole, new rows are those of a new study."""
        study = self.problem.study
        units, studies = units_of(study).of_row[self.rows], studies_of(study)[self.rows]
        places = np.unique(np.column_stack([self.repeat, studies, self.fold]), axis=0) if studies.any() else None
        leaves_studies_out = places is not None and len(places) == len(np.unique(places[:, :2], axis=0))
        folds = self.repeat * (self.fold.max() + 1) + self.fold
        return Sample(units, studies if leaves_studies_out else units, True, self.weights, folds)

    def gain(self) -> Gain:
        """For a paired measure."""
        return self.measure.gain(self.sample, self.truth, self.outputs(FINAL), self.outputs(0))

    def by_repeat(self, measure: Measure, count: int) -> list[float]:
        """A measure that is taken fold by fold."""
        tallies = np.concatenate(
            [measure.tally(self._of_batch(held, count), held.truth) for held in self.fold_results.held]
        )
        repeats, sizes = np.array([(fold.repeat, len(fold.test)) for fold in self.fold_results.folds]).T
        return [float(measure.of_repeat(tallies[repeats == r], sizes[repeats == r]).score) for r in np.unique(repeats)]

    @property
    def paired_measures(self) -> list[Measure]:
        """All those of an outcome, or else the one asked for if it is paired."""
        response, study = self.problem.response, self.problem.study
        if response.is_outcome:
            return [response.measure(name, study, partial(np.ones, 1)) for name in response.measures]
        return [self.measure] * self.measure.is_paired

    def _of_batch(self, held: HeldOut, count: int) -> Outputs:
        if count == 0:
            return self.measure.no_model(held.truth, held.means)
        return held.at(None if count == FINAL else count)

    def outputs(self, count: int) -> Outputs:
        """With this many components; 0 is no model."""
        values, classes = [], []
        for held in self.fold_results.held:
            outputs = self._of_batch(held, count)
            values.append(held.truth.unpadded(outputs.values))
            if outputs.classes is not None:
                classes.append(held.truth.unpadded(outputs.classes))
        return Outputs(_joined(values), _joined(classes) if classes else None)


def _fit_to_all(problem: AnyProblem, fold_results: FoldResults) -> Solution | None:
    """If one regression, which needs no tuning, serves every count."""
    if not isinstance(problem, Problem) or not has_one_fit(problem):
        return None
    if not problem.method.nested or problem.search is not None:
        return None
    with serial_blas:
        return problem.fold_task.solver(fold_results.all_moments).run().solutions()[0]


def _fitted_errors(problem: Problem, solution: Solution, variances: np.ndarray) -> np.ndarray | None:
    """Mean squared residuals of the fit to all rows, with 0, 1, … components."""
    if problem.method.recipe.without_imputation().y:
        return None  # they would not be in the units of the held-out errors
    explained = np.zeros((problem.task.settings.components + 1, len(variances)))
    explained[1 : solution.components + 1] = np.square(solution.correlations(solution.y)).T
    return variances * np.maximum(1 - np.cumsum(explained, axis=0), 0)


class _Scorer:
    def __init__(self, held: HeldRows) -> None:
        self.held, self.response = held, held.problem.response
        problem, solution = held.problem, _fit_to_all(held.problem, held.fold_results)
        self.shares: dict[str, np.ndarray] = {}  # of X and of Y, that each component explains
        if solution is not None:
            self.shares = {R2X: solution.explained(solution.x), R2Y: solution.explained(solution.y)}
        self.q2 = CumulativeQ2.of(problem, held.fold_results.folds)
        self.variances, self.fitted_errors = np.zeros(0), None
        if "r2" in self.response.measures:
            known = None if self.q2 is None else self.q2.variances
            self.variances = truth_variances(problem, held.fold_results.folds) if known is None else known
            if isinstance(problem, Problem) and solution is not None:
                self.fitted_errors = _fitted_errors(problem, solution, self.variances)

    def __call__(self, count: int) -> list[Figures]:
        """For each repeat."""
        outputs = self.held.outputs(count)
        found = [self._of_repeat(count, outputs, rows) for rows in self.held.repeats]
        for measure in self.held.paired_measures:
            for figures, score in zip(found, self.held.by_repeat(measure, count), strict=True):
                figures.overall[measure.name] = score
        for figures, rows in zip(found, self.held.repeats, strict=True):
            figures.overall.update({name: float(shares[:count].sum()) for name, shares in self.shares.items()})
            if self.q2 is not None:
                means = self.held.means[None, rows]
                values = outputs.values[None, rows] if count else means
                figures.overall[Q2] = float(self.q2.of_repeat(self.q2.tally(values, means, self.held.truth_of(rows))))
        return found

    def _of_repeat(self, count: int, outputs: Outputs, rows: slice) -> Figures:
        own = Outputs(outputs.values[rows], None if outputs.classes is None else outputs.classes[rows])
        weights = None if self.held.weights is None else self.held.weights[rows]
        before = self.fitted_errors[count - 1] if count > 0 and self.fitted_errors is not None else None
        fitted = None if self.fitted_errors is None else self.fitted_errors[count]
        return self.response.figures(self.held.truth[rows], own, weights, Spreads(self.variances, before, fitted))


def tabulate(held: HeldRows) -> Tables:
    problem = held.problem
    counts = held.fold_results.held[0].counts
    if isinstance(problem, Problem) and problem.search is not None:
        is_uneven = any(each.counts != counts for each in held.fold_results.held)
        if is_uneven or any(not each.method.nested or "ortho" in each.grid for each in problem.alternatives()):
            counts = []  # the folds have only the counts that they chose in common
    as_specified = bool(counts) and problem.search is None and problem.response.predicts
    own = counts[-1] if as_specified else FINAL
    counts = list(dict.fromkeys([0, *counts, own]))
    by_count = map_tasks(_Scorer(held), counts, problem.threads, "Scoring")  # each is a list, by repeat

    overall = np.array(
        [[[each.overall.get(name, np.nan) for name in _names(by_count)] for each in r] for r in by_count]
    )
    index = pd.Index(counts, name="components")
    table = pd.DataFrame(metrics.mean_over_repeats(overall), index, _names(by_count))
    if len(held.repeats) > 1:
        spreads = pd.DataFrame(metrics.spread_over_repeats(overall), index, table.columns)
        table = table.join(
            spreads.drop(columns=[R2X, R2Y, "rmse_training"], errors="ignore").add_suffix("_sd")
        )  # those have no folds
    details = _details(by_count, counts, held.names()) if by_count[0][0].each else pd.DataFrame()
    return Tables(table.loc[own].dropna().to_dict(), table.drop(FINAL, errors="ignore"), details)


def by_block(held: HeldRows, of_vote: dict[str, float]) -> pd.DataFrame | None:
    """For a model of several blocks, the figures of each alone and of their vote."""
    folds = held.fold_results.held
    if not folds[0].blocks:
        return None
    names, rows = list(folds[0].blocks), []
    for name in names:
        alone: list[HeldOut] = [replace(each.blocks[name], chosen=each.chosen) for each in folds]
        rows.append(tabulate(HeldRows(held.problem, replace(held.fold_results, held=alone), held.measure)).metrics)
    return pd.DataFrame([*rows, of_vote], pd.Index([*names, "vote"], name="block"))


def by_study(held: HeldRows) -> pd.DataFrame | None:
    """The figures of each study's held-out rows, over all the repeats."""
    study, outputs, rows = held.problem.study, held.outputs(FINAL), []
    if study.study_column is None:
        return None
    studies = Levels.of(study.x, study.study_column)
    tested = np.unique(studies.codes[held.rows])
    for code in tested:
        own = studies.codes[held.rows] == code
        truth, weights = held.truth[own], None if held.weights is None else held.weights[own]
        part = Outputs(outputs.values[own], None if outputs.classes is None else outputs.classes[own])
        spreads = Spreads(mean_squares(truth, column_means(truth, weights), weights) if truth.ndim > 1 else np.zeros(0))
        figures = held.problem.response.figures(truth, part, weights, spreads).overall
        sample = Sample(
            held.sample.units[own], held.sample.units[own], True, weights, np.asarray(held.sample.folds)[own]
        )
        figures |= {measure.name: measure.parts(sample, truth, part).score for measure in held.paired_measures}
        rows.append({"samples": len(np.unique(held.rows[own]))} | figures)
    return pd.DataFrame(rows, pd.Index(studies.names[tested], name="study"))


def _names(by_count: list[list[Figures]]) -> list[str]:
    return list(dict.fromkeys(name for repeats in by_count for name in repeats[0].overall))


def _details(by_count: list[list[Figures]], counts: list[int], names: pd.Index) -> pd.DataFrame:
    """A row for each count and class or response."""
    absent, columns = np.full(len(names), np.nan), {}
    for figure in dict.fromkeys(name for repeats in by_count for name in repeats[0].each):
        values = np.array([[figures.each.get(figure, absent) for figures in repeats] for repeats in by_count])
        columns[figure] = metrics.mean_over_repeats(values).ravel()
    labels = pd.Index(["final" if count == FINAL else count for count in counts], name="components")
    return pd.DataFrame(columns, pd.MultiIndex.from_product([labels, names]))
