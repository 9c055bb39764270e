"""A fitted model's predictions for a test set and, where the truth is known, its errors."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..data.block import Matrix
from ..data.labels import class_numbers
from ..data.spelling import warn_of_lookalikes
from ..data.study import Study
from ..data.table import as_text
from ..engine.model import Model, count_for
from ..engine.notebook import card, flat
from ..errors import LeftOut, PLSError, counted, listing
from ..responses import intervals, numbers
from ..responses.classes import class_columns, class_figures, confusion, never_predicted
from ..responses.numbers import gross_errors, prediction_columns
from . import judging
from .trusting import Trust, trust_in

FIGURES = {
    "accuracy": "accuracy {:.2%}",
    "balanced_error": "balanced error rate {:.4g}",
    "auc": "AUC {:.4g}",
    "correlation": "correlation of the first component {:.4g}",
    "rmse": "RMSE {:.4g}",
    "r2": "R² {:.4g}",
    "covariates_r2": "against R² {:.4g} for the covariates alone",
}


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
    for (name, block), present in zip(model.layout.named_blocks.items(), model.presence(rows), strict=False):
        own, given = model.blocks[name], block.of(rows).take(np.flatnonzero(present))
        values = np.full((len(rows), model.layout.y.width), np.nan) if classes is None else np.full(len(rows), None)
        if present.any():
            count = count_for(own, model.checked_count(n_components))
            values[present] = own.responses(given, count) if classes is None else own.predict(given, count)
        key = f"{name}_predicted"
        columns |= prediction_columns(model.layout.y.names, **{key: values}) if classes is None else {key: values}
    return columns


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

    def __init__(self, model: Model, test: TestSet) -> None:
        self.notes = list(test.notes)
        self.doubts: list[str] = []
        self.has_subjects = test.truth is not None and test.truth.subjects is not None
        self.judgement: judging.Judgement | None = None
        self.absent_blocks: dict[str, int] = {}
        if model.method.missing == "drop":
            test = self._complete_rows(model, test)
        self.notes += model.remarks(test.x)
        self.metrics: dict[str, float] = {"n": len(test.x)}
        self.details: pd.DataFrame | None = None
        self._confusion: pd.DataFrame | None = None
        classes = model.layout.classes
        columns = self._responses(model, test) if classes is None else self._classes(model, classes, test)
        columns |= block_columns(model, test.x)
        for name, lacking in zip(model.blocks, (~model.presence(test.x)).sum(axis=1).tolist(), strict=True):
            if lacking:
                self.absent_blocks[name] = lacking
                self.notes.append(f"Predicted without the block {name!r}: {counted(lacking, 'sample')}.")
        self.notes += self.doubts
        trust, self._rows = trust_in(model, test.x), test.x
        self.notes += trust.notes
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
            self.judgement = judging.of_classes(model, scored, codes[known], self.metrics["balanced_error"])
        observed = np.append(names.to_numpy(object), [None])[labels.codes]
        return {"predicted": columns["predicted"], "observed": observed} | columns

    def _score_classes(self, names: pd.Index, truth: np.ndarray, predicted: np.ndarray, values: np.ndarray) -> None:
        overall, each = class_figures(truth, predicted, values)
        self.metrics |= {"accuracy": 1 - overall["error"]} | overall
        self.details = pd.DataFrame(each, names.rename("class"))
        counts = confusion(truth, predicted, len(names))
        self._confusion = pd.DataFrame(counts, names.rename("true"), names.rename("predicted"))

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
        overall, each = numbers.regression_figures(errors, variances)
        truth, restore = replace(test.truth, x=test.x), model.preparation.y.restorer(test.x, model.layout.y.width)
        without_x = restore(np.tile(model.solution.y.mean, (len(test.x), 1)))
        if model.method.mode.symmetric and not gaps and model.components:
            t, w = (np.asarray(scores)[:, 0] for scores in model.score_pair(test.truth))
            self.judgement = judging.of_scores(model, truth, t, w)
            self.metrics["correlation"] = self.judgement.score
        else:
            self.judgement = judging.of_responses(model, truth, observed, predicted, without_x)
        self.metrics |= overall
        if not model.method.mode.symmetric:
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
        figures = []
        for name, text in FIGURES.items():
            if not np.isnan(self.metrics.get(name, np.nan)):
                figures.append(text.format(self.metrics[name]))
        scored = ", ".join(figures) or "predicted; it has no responses to score"
        line = f"Test set ({counted(int(self.metrics['n']), 'sample')}): {scored}."
        return "\n".join([line, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        details = None if self.details is None else flat(self.details)
        tables = {"Figures": details, "Classes": self._confusion, "Predictions": self.predictions}
        return card(self.summary().partition("\n")[0], (), tables, self.doubts, self.notes)
