"""A fitted model's predictions for a test set and, where the truth is known, its errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.join.keys import Key
from ..data.join.subjects import copies
from ..data.matrix import Matrix
from ..data.metadata import as_labels
from ..data.sources import STAND_INS
from ..data.study import Study, class_numbers
from ..data.table import as_text, warn_of_lookalikes
from ..errors import LeftOut, PLSError, counted, listing, warn
from ..model import diagnostics
from ..model.calibration import LEVEL, Calibration
from ..model.diagnostics import distance_table, distances_in
from ..model.model import Model, count_for
from ..model.risk import Risk
from ..model.summary import card, flat
from ..preprocessing.levels import Levels
from ..responses import base, intervals, numbers, second_block
from ..responses.base import NO_MODEL, Baseline, Outputs, in_figures, in_words
from ..responses.classes import ErrorRate, class_columns, class_figures, confusion, never_predicted, operating_point
from ..responses.concordance import EVENT, TIME, gain_table
from ..responses.intervals import Range, Sample
from ..responses.numbers import gross_errors, prediction_columns
from ..responses.outcomes import WITHOUT_X, Outcome
from .prevalidation import horizon_of

FIGURES = ("accuracy", "balanced_error", "auc", "cindex", "brier", "correlation", "rmse", "r2")
FAR = 3.0  # times the largest held-out distance
SURPRISE = 3.0  # standard deviations by which the outliers must outnumber those that chance gives
NEW_SUBJECTS = "Figures from them would not hold for new ones. Leave them out of one of the two"
ALL_THE_SAME = "or, if that is what you mean to test, add `by: none` to `test`."


@dataclass(frozen=True, eq=False)
class TestSet:
    x: Matrix
    truth: Study | None = None
    notes: list[str] = field(default_factory=list)
    paths: tuple[Path, ...] = ()


def block_columns(model: Model, rows: Matrix, n_components: int | None = None) -> dict[str, np.ndarray]:
    """Each named block's own answer, as in `mrna_predicted`. It is missing where a row lacks the block."""
    classes = model.layout.classes
    columns: dict[str, np.ndarray] = {}
    if model.method.response.is_outcome:  # a block alone has no final model
        return columns
    for (name, block), present in zip(model.layout.named_blocks.items(), model.presence(rows), strict=False):
        own, given = model.blocks[name], block.of(rows).take(np.flatnonzero(present))
        values = np.full((len(rows), model.layout.y.width), np.nan) if classes is None else np.full(len(rows), None)
        if present.any():
            count = count_for(own, model.checked_count(n_components))
            values[present] = own.responses(given, count) if classes is None else own.predict(given, count)
        key = f"{name}_predicted"
        columns |= prediction_columns(model.layout.y.names, **{key: values}) if classes is None else {key: values}
    return columns


@dataclass(eq=False)
class Trust:
    """Each array has a row for each row. A row that lacks a block has NaN for its interval or probabilities."""

    interval: diagnostics.Interval | None = None
    probabilities: np.ndarray | None = None
    distances: dict[str, np.ndarray] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def trust_columns(model: Model, trust: Trust) -> dict[str, np.ndarray]:
    columns: dict[str, np.ndarray] = {}
    if trust.interval is not None:
        columns |= prediction_columns(model.layout.y.names, lower=trust.interval.lower, upper=trust.interval.upper)
    if trust.probabilities is not None and model.layout.classes is not None:
        names = [f"probability_{name}" for name in model.layout.classes]
        columns |= dict(zip(names, trust.probabilities.T, strict=True))
    return columns | trust.distances


class Evaluation:
    """A model's results on a spec's test set: the `test` of what `run` returns.

    Attributes
    ----------
    predictions : DataFrame
        A row per test sample. A calibrated model adds 95% intervals or probabilities, and its `diagnostics`.
    metrics : dict
        The number of samples `n` and, if the test set has responses, the figures.
    judgement : object or None
        The `measure`, `score`, `interval`, `baseline`, `baseline_source` and `beats_baseline`, as in a validation.
    details : DataFrame or None
        The figures by class or response, if the test set has responses.
    gains, operating_point : DataFrame or None
        As in a validation.
    has_subjects : bool
        Whether its rows were held out with their subjects known, as by `by`.
    absent_blocks : dict
        For each block that some of its samples lack, how many do.
    notes : list of str
        What was not predicted or not scored, and any class that training lacked.
    doubts : list of str
        Those of the notes that are warnings.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from pathlib import Path
    >>> spec = '''
    ... model: target ~ ., method=PLS-DA
    ... data: {dataset: iris}
    ... test: {fraction: 0.2}
    ... '''
    >>> _ = Path("iris.yaml").write_text(spec)
    >>> test = pls.run("iris.yaml").test
    >>> test.metrics["n"], test.confusion().shape
    (30, (3, 3))
    """

    def __init__(self, model: Model, test: TestSet, times: Sequence[str | float] = ()) -> None:
        self.notes = [*test.notes, *(() if test.truth is None else test.truth.subject_notes)]
        self.doubts: list[str] = []
        self.has_subjects = test.truth is not None and test.truth.subjects is not None
        self.judgement: Judgement | None = None
        self.absent_blocks: dict[str, int] = {}
        if model.method.missing == "drop":
            test = self._complete_rows(model, test)
        self.notes += model.remarks(test.x)
        self.metrics: dict[str, float] = {"n": len(test.x)}
        self.details: pd.DataFrame | None = None
        self._confusion: pd.DataFrame | None = None
        self.gains: pd.DataFrame | None = None
        self.operating_point: pd.DataFrame | None = None
        if (classes := model.layout.classes) is not None:
            columns = self._classes(model, classes, test)
        elif model.method.response.is_absent:
            columns = {f"comp{h + 1}": own for h, own in enumerate(np.asarray(model.scores(test.x)).T)}
        else:
            columns = (self._risks if model.method.response.is_outcome else self._responses)(model, test)
        if times:
            columns |= {
                f"survival_{time:g}": own.to_numpy() for time, own in Risk.of(model).survival(test.x, times).items()
            }
        columns |= block_columns(model, test.x)
        for name, lacking in zip(model.blocks, (~model.presence(test.x)).sum(axis=1).tolist(), strict=True):
            if lacking:
                self.absent_blocks[name] = lacking
                self.notes.append(f"Predicted without the block {name!r}: {counted(lacking, 'sample')}.")
        self.notes += self.doubts
        trust, self._rows = trust_in(model, test.x), test.x
        self.notes += trust.warnings + trust.notes
        self.doubts += trust.warnings
        self.predictions = pd.DataFrame({"sample": test.x.sample_names()} | columns | trust_columns(model, trust))

    def __pls_rows__(self) -> Matrix:
        """Those that were predicted."""
        return self._rows

    def _complete_rows(self, model: Model, test: TestSet) -> TestSet:
        complete = model.complete(test.x)
        if not complete.any():
            raise PLSError(f"Every row of {test.x.name} has a missing value.")
        if complete.all():
            return test
        lost = test.x.sample_names()[~complete]
        note = f"Not predicted, for missing values: {counted(len(lost), 'row')} ({listing(lost, 5)})."
        self.notes.append(LeftOut.of(note, len(lost), "with missing values"))
        rows = np.flatnonzero(complete)
        return replace(test, x=test.x.take(rows), truth=None if test.truth is None else test.truth.take(rows))

    def _classes(self, model: Model, classes: np.ndarray, test: TestSet) -> dict[str, np.ndarray]:
        values = np.asarray(model.responses(test.x))
        by_values = model.method.distance == "max" and not model.method.votes
        codes = values.argmax(axis=1) if by_values else np.asarray(model.class_codes(test.x))
        columns = class_columns(classes, codes, values)
        if test.truth is None:
            return columns
        truth = test.truth.gathered()
        assert truth.labels is not None
        tested = truth.labels.classes[np.unique(truth.labels.codes[truth.labels.codes >= 0])]
        names = as_text(classes).append(as_text(tested[class_numbers(classes, tested) < 0]))
        if len(names) > len(classes):
            warn_of_lookalikes(names, "With the model's classes, the test set")
            self.doubts.append(
                f"The test classes {listing(names[len(classes) :])} were not in training, and count as errors."
            )
        truth = replace(truth.with_classes(names.to_numpy(), strict=False), x=test.x)
        labels = truth.labels
        assert labels is not None
        known = labels.codes >= 0
        if not known.all():
            self.notes.append(f"{counted(int((~known).sum()), 'test row')} with no label: predicted, but not scored.")
        if known.any():
            padded = np.pad(values[known], ((0, 0), (0, len(names) - len(classes))))
            self._score_classes(names, labels.codes[known], codes[known], padded)
            trained = self.confusion().iloc[: len(classes), : len(classes)]
            self.doubts += never_predicted(trained, "in the test set", model.method.recipe.balances)
            scored = truth.take(np.flatnonzero(known))
            if len(names) == 2:
                self.operating_point = operating_point(_sample(model, scored), labels.codes[known], codes[known])
            self.judgement = of_classes(model, scored, codes[known], self.metrics["balanced_error"])
        observed = np.append(names.to_numpy(object), [None])[labels.codes]
        return {"predicted": columns["predicted"], "observed": observed} | columns

    def _score_classes(self, names: pd.Index, truth: np.ndarray, predicted: np.ndarray, values: np.ndarray) -> None:
        overall, each = class_figures(truth, predicted, values)
        self.metrics |= {"accuracy": 1 - overall["error"]} | overall
        self.details = pd.DataFrame(each, names.rename("class"))
        counts = confusion(truth, predicted, len(names))
        self._confusion = pd.DataFrame(counts, names.rename("true"), names.rename("predicted"))

    def _risks(self, model: Model, test: TestSet) -> dict[str, np.ndarray]:
        risk, response, names = Risk.of(model), model.method.response, pd.Index(np.asarray(model.layout.outcomes))
        assert isinstance(response, Outcome)
        outputs = risk.outputs(test.x)
        if test.truth is None:
            return response.predicted(names, outputs)
        study = response.coded(replace(test.truth, x=test.x), model.layout.outcomes)
        truth = np.asarray(response.truth(study, model.method.design))
        known = np.flatnonzero(~np.isnan(truth[:, EVENT]))
        if len(known) < len(truth):
            self.notes.append(
                f"{counted(len(truth) - len(known), 'test row')} with no outcome: predicted, but not scored."
            )
        columns = response.columns(names, truth, outputs)
        if len(known):
            self._score_risks(model, study.take(known), truth[known], outputs.values[known])
        if len(known) and outputs.classes is not None:
            events, called = truth[known, EVENT].astype(int), outputs.classes[known]
            self.operating_point = operating_point(_sample(model, study.take(known)), events, called)
            self._confusion = pd.DataFrame(
                confusion(events, called, 2), names.rename("true"), names.rename("predicted")
            )
        if risk.step.has_times and len(known):
            horizon = min(horizon_of(truth[known, TIME]), risk.learnt["follow_up"].max())
            columns[f"survival_{horizon:g}"] = risk.survival(test.x, [horizon]).to_numpy()[:, 0]
        return columns if (name := model.method.design.study) is None else columns | {"study": test.x.metadata[name]}

    def _score_risks(self, model: Model, study: Study, truth: np.ndarray, values: np.ndarray) -> None:
        response, design = model.method.response, model.method.design
        measures = [response.measure(name, study, partial(np.ones, 1)) for name in response.measures]
        gains = gain_table(measures, _sample(model, study), truth, Outputs(values), Outputs(values[:, WITHOUT_X:]))
        assert gains is not None
        self.gains, first = gains, gains.iloc[0].to_dict()
        self.metrics |= gains["with_x"].to_dict() | gains["without_x"].add_prefix("covariates_").to_dict()
        if not np.isnan(first["with_x"]):
            baseline = measures[0].baseline(first["without_x"], study, design, None)
            interval, gain = Range(first["lower"], first["upper"]), Range(first["gain_lower"], first["gain_upper"])
            self.judgement = Judgement(
                measures[0].name, first["with_x"], interval, *baseline, bool(gain.lower > 1e-9), gain
            )

    def _responses(self, model: Model, test: TestSet) -> dict[str, np.ndarray]:
        names, predicted = model.layout.y.names, np.asarray(model.responses(test.x))
        if test.truth is None:
            return prediction_columns(names, predicted=predicted)
        if np.isinf(test.truth.y[:]).any():
            test.truth.y.refuse_non_finite()
        observed = model.observed(test.truth)
        gaps = int(np.isnan(observed).sum())
        if gaps:
            self.notes.append(f"{counted(gaps, 'missing test response')}: predicted, but not scored.")
        means = intervals.column_means(observed)
        errors, variances = numbers.mean_squares(observed, predicted), numbers.mean_squares(observed, means)
        overall, each = numbers.with_agreement(numbers.regression_figures(errors, variances), observed, predicted)
        truth, restore = replace(test.truth, x=test.x), model.preparation.y.restorer(test.x, model.layout.y.width)
        without_x = restore(np.tile(model.solution.y.mean, (len(test.x), 1)))
        if not model.method.response.predicts and not gaps and model.components:
            t, w = (np.asarray(scores)[:, 0] for scores in model.score_pair(test.truth))
            self.judgement = of_scores(model, truth, t, w)
            self.metrics["correlation"] = self.judgement.score
        else:
            self.judgement = of_responses(model, truth, observed, predicted, without_x)
        self.metrics |= overall
        if model.method.response.predicts:
            everyone = np.arange(len(test.x))
            self.doubts += gross_errors(test.x.sample_names(), everyone, predicted - observed, "in the test set")
        if model.method.design.covariates and model.method.design.study is None:
            self._score_covariates(observed, without_x, variances)
        self.details = pd.DataFrame(each, names.rename("response"))
        return prediction_columns(names, predicted=predicted, observed=observed)

    def _score_covariates(self, observed: np.ndarray, predicted: np.ndarray, variances: np.ndarray) -> None:
        """They are part of every prediction, so X has earned only what it adds to these figures."""
        overall, _ = numbers.regression_figures(numbers.mean_squares(observed, predicted), variances)
        self.metrics |= {f"covariates_{name}": overall[name] for name in ("rmse", "r2")}

    def confusion(self) -> pd.DataFrame:
        """True by predicted classes.

        Returns
        -------
        DataFrame
            Counts, with a row per true class and a column per predicted class.
        """
        if self._confusion is None:
            raise PLSError("A confusion matrix needs a discriminant model and a test set with labels.")
        return self._confusion

    def summary(self) -> str:
        """The test set's figures in a sentence, and any notes.

        Returns
        -------
        str
            Text to print.
        """
        known = [name for name in FIGURES if not np.isnan(self.metrics.get(name, np.nan))]
        figures = [f"{in_words(name)} {in_figures(self.metrics[name], name)}" for name in known]
        if not np.isnan(alone := self.metrics.get("covariates_r2", np.nan)):
            figures.append(f"against R² {in_figures(alone, 'r2')} for the covariates alone")
        scored = ", ".join(figures) or "predicted; it has no responses to score"
        line = f"Test set ({counted(int(self.metrics['n']), 'sample')}): {scored}."
        return "\n".join([line, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        details = None if self.details is None else flat(self.details)
        tables = {"Figures": details, "Classes": self._confusion, "Predictions": self.predictions}
        return card(self.summary().partition("\n")[0], (), tables, self.doubts, self.notes)


@dataclass(frozen=True)
class Judgement:
    """The fields mean what they do in a `Validation`."""

    measure: str
    score: float
    interval: Range
    baseline: float
    baseline_source: str
    beats_baseline: bool
    gain_interval: Range | None = None


def _sample(model: Model, test: Study) -> Sample:
    """Rows are independent, unless `by` held out whole subjects or the design names them."""
    subjects = test.x.metadata.get(model.method.design.subject or "") if test.subjects is None else test.subjects
    units = np.arange(len(test)) if subjects is None else pd.factorize(subjects, use_na_sentinel=False)[0]
    return Sample(units, units, is_crossed=False)


def of_classes(model: Model, test: Study, predicted: np.ndarray, score: float) -> Judgement:
    """For rows that all have a label. `score` is their balanced error rate."""
    assert test.labels is not None
    codes, design = test.labels.codes, model.method.design
    studies = None if design.study is None else Levels.of(test.x, design.study).codes
    baseline, source = ErrorRate("balanced_error", 0).baseline(1 - 1 / len(np.unique(codes)), test, design, studies)
    interval = _sample(model, test).error_rate(codes, predicted, balanced=True)
    return Judgement("balanced_error", score, interval, baseline, source, interval.upper < baseline)


def of_scores(model: Model, test: Study, t: np.ndarray, w: np.ndarray) -> Judgement:
    """From the first component of a symmetric method."""
    score = second_block.correlation(t, w)
    interval = _sample(model, test).correlation(score, t, w)
    return Judgement("correlation", score, interval, 0.0, NO_MODEL, interval.lower > 0)


def of_responses(
    model: Model, test: Study, observed: np.ndarray, predicted: np.ndarray, without_x: np.ndarray
) -> Judgement | None:
    """None if nothing can be scored. The gain over `without_x` is judged row by row, since both have the same luck."""
    means = intervals.column_means(observed)
    if model.solution.size.weight != model.solution.size.rows or model.method.design.weights is not None:
        without_x = without_x + intervals.column_means(observed - without_x)  # a weighted mean is too easy to beat
    variances, measure = numbers.mean_squares(observed, means), "rmse" if observed.shape[1] == 1 else "r2"
    errors, plain_errors = (numbers.mean_squares(observed, values) for values in (predicted, without_x))
    score, baseline = (numbers.regression_figures(each, variances).overall[measure] for each in (errors, plain_errors))
    if np.isnan(score):
        return None
    sample, design = _sample(model, test), model.method.design
    factor = sample.loss_factor(np.square(predicted - observed), np.square(without_x - observed))
    is_ahead = score < baseline if measure == "rmse" else score > baseline
    beats = is_ahead and base.mean_present(intervals.ratio(errors, plain_errors)) * factor < 1
    source = Baseline.knowing(baseline, [design.subject, *design.covariates, design.study]).source
    return Judgement(measure, score, sample.squared_error(measure, score, observed, predicted), baseline, source, beats)


def _spread(values: np.ndarray, whole: np.ndarray) -> np.ndarray:
    out = np.full((len(whole), values.shape[1]), np.nan)
    out[whole] = values
    return out


def _add_uncertainty(trust: Trust, model: Model, calibration: Calibration, rows: Matrix) -> None:
    whole = np.asarray(model.presence(rows).all(axis=0))
    what = "probabilities" if model.method.classifies else "interval"
    if model.method.distance != calibration.distance:
        trust.notes.append(f"No probabilities: they were learnt with distance={calibration.distance}.")
        return
    if not whole.all():
        trust.notes.append(f"No {what} for {counted(int((~whole).sum()), 'sample')}: calibration needs every block.")
        rows = rows.take(np.flatnonzero(whole))
    if not whole.any():
        return
    if model.method.classifies:
        trust.probabilities = _spread(diagnostics.probabilities(model, rows), whole)
    else:
        lower, upper = diagnostics.interval(model, rows, LEVEL)
        trust.interval = diagnostics.Interval(_spread(lower, whole), _spread(upper, whole))


def _add_distances(trust: Trust, model: Model, calibration: Calibration, rows: Matrix) -> None:
    """Outliers are a note if chance explains them, and otherwise a warning."""
    assert calibration.limits is not None and calibration.largest is not None
    table = distance_table(model, rows)
    trust.distances = {name: table[name].to_numpy() for name in table}
    count, rate = int(table["outlier"].sum()), calibration.false_alarms
    if not count:
        return
    distances = distances_in(model, table)
    excess = np.nanmax(distances / np.maximum(calibration.limits, 1e-100), axis=(1, 2))
    worst = table.index[np.lexsort((-excess, ~table["outlier"]))[:count]]
    text = f"Outside the model's range: {count:,} of {counted(len(table), 'sample')} ({listing(worst, 5)})."
    variance = len(table) * rate * (1 - rate) * (1 + len(table) / calibration.samples)  # the limits are uncertain too
    if len(imputed := table.index[table["outlier"] & (excess <= 1)]):
        text += f" Most of the values of {listing(imputed, 5)} were imputed."
    is_far = len(imputed) or (distances > FAR * calibration.largest).any()
    if is_far or count > len(table) * rate + SURPRISE * np.sqrt(variance):
        trust.warnings.append(f"{text} Do not trust these predictions: see the columns t2, q and outlier.")
        warn(trust.warnings[-1])
    else:
        trust.notes.append(f"{text} About {rate:.0%} of ordinary samples are, by chance.")


def trust_in(model: Model, rows: Matrix) -> Trust:
    """Empty, unless the model is calibrated or has nothing else to say of a row."""
    trust, calibration = Trust(), model.calibration
    if calibration is None and model.method.response.is_absent and STAND_INS not in rows.metadata:
        trust.distances = {name: own.to_numpy() for name, own in distance_table(model, rows).items()}
    if calibration is None:
        return trust
    trust.notes += calibration.doubts()
    if not (model.method.response.is_outcome or model.method.response.is_absent):
        _add_uncertainty(trust, model, calibration, rows)
    if calibration.limits is not None and STAND_INS in rows.metadata:
        trust.notes.append("No sample was checked for being an outlier: that needs all the columns of training.")
    elif calibration.limits is not None:
        _add_distances(trust, model, calibration, rows)
    return trust


def refuse_shared_rows(training: Matrix, test: Matrix, columns: np.ndarray | None, execution: Execution) -> None:
    """Only these columns are compared, if any are given."""
    stores = [block if columns is None else block.part(columns, block.name, None) for block in (training, test)]
    shared = copies(stores, execution)[len(training) :] < len(training)
    if shared.any():
        raise PLSError(
            f"{shared.sum():,} of the {counted(len(test), 'test row')} had the values of a row that was trained on "
            f"({listing(test.sample_names()[shared], 3)}). Leave them out of one of the two."
        )


def refuse_shared_ids(training: Matrix, test: Matrix) -> None:
    """Files that each count their rows from the start share none."""
    if training.ids is None or test.ids is None or Key(None, test.ids).is_count:
        return
    known, new = (Key(None, block.sample_names()).comparable for block in (training, test))
    if (shared := np.asarray(new.isin(known))).any():
        raise PLSError(
            f"{shared.sum():,} of the {counted(len(test), 'test row')} had the ID of a row that was trained on "
            f"({listing(test.sample_names()[shared], 3)}). {NEW_SUBJECTS} or, if they are other samples, rename them "
            "or add `by: none` to `test`."
        )


def refuse_shared_subjects(training: np.ndarray, test: np.ndarray, name: str) -> None:
    known, new = (pd.Index(as_labels(labels)).dropna().unique() for labels in (training, test))
    if len(shared := new[new.map(str.casefold).isin(known.map(str.casefold))]):
        raise PLSError(
            f"The training rows share {counted(len(shared), 'value')} of {name} with the test set "
            f"({listing(shared, 3)}). {NEW_SUBJECTS} {ALL_THE_SAME}"
        )
