"""`cross_validate`: held-out figures for every component count."""

from collections import Counter
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..data.study import SURVIVAL_TIME
from ..errors import PLSError, check_count, warn
from ..model.heldout import CalibrationRequest
from ..model.summary import card, flat
from ..preprocessing.levels import Levels
from ..preprocessing.missing import gap_warnings
from ..responses.base import in_words
from ..responses.classes import confusion, operating_point
from ..responses.concordance import gain_table
from ..responses.intervals import LEVEL, Range
from ..responses.numbers import AGREEMENT
from ..responses.outcomes import SHARE, with_moving_threshold
from .baseline import Verdict
from .calibration import held_out_probabilities
from .folds import FoldResults, cross
from .metrics import HEADINGS, MEANINGS, Q2, agreement_in_words, measure_for
from .prevalidation import horizon_of
from .problem import AnyProblem, Problem
from .search import STAGED, ready, stages
from .splits import Scheme
from .tables import FINAL, HeldRows, by_block, by_study, tabulate
from .units import units_of


def _fold_warnings(fold_results: FoldResults) -> list[str]:
    counts = Counter(message for held in fold_results.held for fold in held.warnings for message in dict.fromkeys(fold))
    return [
        f"In {count} of {len(fold_results.folds)} training folds: {message}" for message, count in counts.most_common(5)
    ]


def _headed(table: pd.DataFrame) -> pd.DataFrame:
    headings = HEADINGS | {f"{name}_sd": f"{heading}_sd" for name, heading in HEADINGS.items()}
    return flat(table.rename(columns=headings))


def _printed(table: pd.DataFrame) -> str:
    return _headed(table).to_string(index=False, float_format="{:.4g}".format, na_rep="")


class Validation:
    """The result of `cross_validate`.

    Attributes
    ----------
    metrics : dict
        The figures of the model as specified or, if it is tuned, as tuned in each fold.
    table : DataFrame
        The figures by number of components, with `_sd` over repeats. Row 0 is the baseline. `Q2_cumulative` is the Q²
        that goes with `R2X` and `R2Y`; `q2` judges only the last component.
    details : DataFrame
        The figures by number of components and class or response.
    measure : str
        The figure that models are judged by, such as "rmse".
    score : float
        The model's value of the measure.
    standard_error : float
        That of the score, from its spread over the folds.
    interval : (float, float)
        A 95% interval for what the model would score on new rows. Like the score, it is pessimistic where the rows
        that a fold lacks would have improved the fit much.
    baseline : float
        The measure without X: for predictions, the largest class or the training mean, or what the covariates and
        studies give alone.
    baseline_source : str
        Which of those it is, in words.
    beats_baseline : bool
        Whether the model is better than that by more than chance would make it.
    gain : float
        By how much the score is better than the baseline.
    gain_interval : (float, float) or None
        A 95% interval for that, from both predictions of each row. Only the AUC, C-index and Brier score have one.
    gains : DataFrame or None
        Each of those measures without X and with it, and the gain, with their intervals.
    operating_point : DataFrame or None
        For two classes: the sensitivity, specificity and predictive values (`ppv`, `npv`), with their intervals.
        The event is that of `family=binomial`, and otherwise the second class.
    blocks : DataFrame or None
        For a model of several blocks, the `metrics` of each block alone, and then of the vote.
    studies : DataFrame or None
        For a model with `study`, the figures of each study's held-out rows.
    scheme : str
        The folds, in words.
    units : str
        What was held out whole, and so counts once in the interval, in words.
    nested : bool
        Whether the model was tuned inside each fold.
    folds : DataFrame
        The fold in which each sample was held out, by repeat.
    choices : DataFrame
        What tuning chose in each outer fold.
    notes : list of str
        The commonest warnings from the training folds, and any on gaps, subjects, classes or gross errors.
    doubts : list of str
        Those of the notes that are warnings.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> result = pls.cross_validate(pls.PLSDA(2), X, y)
    >>> list(result.table.index), result.confusion().shape
    ([0, 1, 2], (3, 3))
    """

    def __init__(
        self, problem: AnyProblem, scheme: Scheme, measure: str | None = None, request: CalibrationRequest | None = None
    ) -> None:
        scheme.check(problem.study)
        if isinstance(problem, Problem):
            problem = ready(problem)
        folds = scheme.draw(problem.study)
        judge = measure_for(problem, measure, folds)
        fold_results = cross(problem, folds, request=request)
        estimate = fold_results.estimate(judge)
        self._study, self._response = problem.study, problem.response
        self._held = HeldRows(problem, fold_results, judge)
        self.scheme = scheme.describe(problem.study)
        self.nested = problem.search is not None
        self.measure = judge.name
        self.score, self.standard_error = float(estimate.score), float(estimate.error)
        verdict = Verdict(judge, problem, folds)
        self.baseline, self.baseline_source = verdict.baseline(fold_results.baseline(judge))
        self.gain, self.gain_interval = judge.sign * (self.baseline - self.score) + 0.0, None
        if judge.is_paired:
            gain = self._held.gain()._replace(size=self.gain)
            self.gain_interval, self.beats_baseline = gain.interval, verdict.is_a_gain(gain)
        else:
            self.beats_baseline = verdict.beats(self.score, self.standard_error, self.baseline)
        self.doubts = _fold_warnings(fold_results)
        if isinstance(problem, Problem):
            self.doubts += gap_warnings(problem.study, problem.method.missing, problem.method.execution)
        for warning in self.doubts:
            warn(warning)
        held = self._held
        self.doubts += self._response.warnings(self._study, problem.design, held.rows, held.truth, held.outputs(FINAL))
        self.notes = [*self.doubts, *problem.study.subject_notes]
        self.units = units_of(problem.study).counted()
        self.metrics, self.table, self.details = tabulate(self._held)
        self.blocks = by_block(self._held, self.metrics)
        if problem.search is not None and len(stages(problem.method, problem.search.grid)) > 1:
            self.notes.append(STAGED)

    def __pls_fold_results__(self) -> FoldResults:
        return self._held.fold_results

    @cached_property
    def interval(self) -> Range:
        """A 95% interval for what the model would score on new rows."""
        return self._held.measure.interval(self._held.sample, self.score, self._held.truth, self._held.outputs(FINAL))

    @cached_property
    def gains(self) -> pd.DataFrame | None:
        """Each paired measure without X and with it, and the gain, with 95% intervals."""
        held = self._held
        return gain_table(held.paired_measures, held.sample, held.truth, held.outputs(FINAL), held.outputs(0))

    @cached_property
    def operating_point(self) -> pd.DataFrame | None:
        """For two classes: the sensitivity, specificity and predictive values, with 95% intervals."""
        held, outputs = self._held, self._held.outputs(FINAL)
        if outputs.classes is None or len(held.names()) != 2:
            return None
        if self._response.is_labels:
            return operating_point(replace(held.sample, weights=None), held.codes, outputs.classes)
        table = operating_point(held.sample, held.codes, outputs.classes)
        return with_moving_threshold(table, held.sample, held.codes, outputs.values)

    @cached_property
    def studies(self) -> pd.DataFrame | None:
        """The figures of each study's held-out rows."""
        return by_study(self._held)

    @cached_property
    def _fold_names(self) -> np.ndarray:
        """Their numbers from 1 or, if each is one whole study, its name."""
        held = self._held
        if self._study.study_column is not None and self.scheme.drawn is None:
            studies = Levels.of(self._study.x, self._study.study_column)
            folds, codes = np.unique([held.fold, studies.codes[held.rows]], axis=1)
            if len(set(folds)) == len(set(codes)) == len(folds):
                return studies.names[codes]
        return np.arange(held.fold.max() + 1) + 1

    def _count(self, n_components: int | None) -> int:
        if n_components is None:
            return FINAL
        if check_count("n_components", n_components) not in self.table.index:
            raise PLSError(f"There are no held-out predictions with {n_components} components.")
        return n_components

    def confusion(self, n_components: int | None = None) -> pd.DataFrame:
        """True by predicted classes: counts, averaged over the repeats.

        Parameters
        ----------
        n_components : int, optional
            The number of components. By default, that of the model as specified or as tuned.

        Returns
        -------
        DataFrame
            A row per true class, and a column per predicted class.
        """
        classes, held = self._held.names().to_numpy(), self._held
        predicted = held.outputs(self._count(n_components)).classes
        if predicted is None:
            raise PLSError("Only discriminant and logistic models have a confusion matrix.")
        counts = confusion(held.codes, predicted, len(classes)) / len(held.repeats)
        return pd.DataFrame(counts, pd.Index(classes, name="true"), pd.Index(classes, name="predicted"))

    def _in_order(self, columns: dict[str, np.ndarray]) -> pd.DataFrame:
        """By repeat, and then in the order of the samples."""
        held = self._held
        places = {"sample": self._study.x.sample_names()[held.rows], "repeat": held.repeat + 1}
        places["fold"] = self._fold_names[held.fold]
        if columns and self._study.study_column is not None:
            studies = Levels.of(self._study.x, self._study.study_column)
            columns = columns | {"study": studies.names[studies.codes[held.rows]]}
        return pd.DataFrame(places | columns).iloc[np.lexsort((held.rows, held.repeat))].reset_index(drop=True)

    @cached_property
    def folds(self) -> pd.DataFrame:
        """The fold in which each sample was held out, by repeat. Both count from 1; a study left out has its name."""
        return self._in_order({})

    def predictions(self, n_components: int | None = None) -> pd.DataFrame:
        """Every held-out prediction; for a symmetric method, one component's pair of scores.

        Parameters
        ----------
        n_components : int, optional
            The number of components. By default, as specified or as tuned; for a symmetric method, the first.

        Returns
        -------
        DataFrame
            A row per repeat and sample, with its `fold`. Classes have their probabilities, which for a -DA method are
            learnt from the other folds. Survival is given at about the median time.
        """
        held, outputs = self._held, self._held.outputs(self._count(n_components))
        columns = self._response.columns(held.names(), held.truth, outputs)
        if self._response.is_labels and self._response.predicts and isinstance(held.problem, Problem):
            chances = held_out_probabilities(outputs.values, held.codes, held.repeat, held.fold)
            columns |= {f"probability_{name}": own for name, own in zip(held.names(), chances.T, strict=True)}
        elif SURVIVAL_TIME in self._study.x.metadata and outputs.values.shape[1] > SHARE:
            columns[f"survival_{horizon_of(self._study.x.metadata[SURVIVAL_TIME]):g}"] = outputs.values[:, SHARE]
        return self._in_order(columns)

    @property
    def choices(self) -> pd.DataFrame:
        """What tuning chose in each outer fold."""
        if not self.nested:
            return pd.DataFrame(index=range(len(self._held.fold_results.folds)))
        table = pd.DataFrame([each.params for each in self._held.fold_results.held])
        is_named = self._fold_names.dtype.kind != "i" and len(self._fold_names) == len(table)
        return table.set_axis(pd.Index(self._fold_names, name="fold")) if is_named else table

    def verdict(self) -> str:
        """The score and its baseline, in a sentence.

        Returns
        -------
        str
            Text to print.
        """
        kind = "Nested cross-validation" if self.nested else "Cross-validation"
        what = in_words(self.measure)
        if not self._response.predicts:
            what += " of the first component"
        text = f"{kind} ({self.scheme}): {what} {self.score:.4g}"
        if (spread := self.metrics.get(f"{self.measure}_sd")) is not None:
            text += f" (SD over repeats {spread:.2g})"
        text += f", against {self.baseline:.4g} with {self.baseline_source}."
        if self.gain_interval is not None:
            lower, upper = self.gain_interval
            text += f" The gain is {self.gain:.3f} ({LEVEL:.0%} interval {lower:.3f} to {upper:.3f})."
        if self.beats_baseline:
            return text
        is_ahead = self._held.measure.sign * (self.baseline - self.score) > 0
        return f"{text} The baseline is not beaten." + (" A gain of this size could be chance." if is_ahead else "")

    def brief_table(self) -> pd.DataFrame:
        """The `table`, without the bias, SEP, RPD and slope.

        Returns
        -------
        DataFrame
            A row per number of components.
        """
        return self.table[[name for name in self.table if name.removesuffix("_sd") not in AGREEMENT]]

    def summary(self) -> str:
        """The verdict, the table and any notes.

        Returns
        -------
        str
            Text to print.
        """
        table = _printed(self.brief_table())
        for further in (self.blocks, self.studies, self.operating_point):
            if further is not None:
                table += "\n\n" + _printed(further)
        if agreement := agreement_in_words(self.metrics):
            table += f"\n{agreement}"
        for name in (Q2, "q2"):
            if name in self.table:
                table += f"\n{HEADINGS[name]} is {MEANINGS[name]}."
        return "\n".join([self.verdict(), "", table, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        lower, upper = self.interval
        lines = [f"{LEVEL:.0%} interval: {lower:.3g} to {upper:.3g}."]
        return card(self.verdict(), lines, self.tables(), self.doubts, self.notes)

    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that a notebook shows.

        Returns
        -------
        dict
            Each under its title.
        """
        tables = {"Cross-validation by number of components": _headed(self.brief_table().round({Q2: 12}))}
        if self.blocks is not None:
            tables["Cross-validation of each block, and of the vote"] = _headed(self.blocks)
        if self._response.is_labels and self._response.predicts:
            tables["Held-out classes"] = self.confusion()
        return tables
