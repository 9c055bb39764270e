"""A fitted model's predictions for a test set and, where the truth is known, its errors."""

from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.block import Block
from ..data.chunks import map_rows
from ..data.study import Study, gathered
from ..data.table import as_text
from ..errors import PLSError, counted, listing
from ..products.missing import gaps_per_row
from . import metrics


@dataclass(frozen=True, eq=False)
class TestSet:
    x: Block
    truth: Study | None = None
    notes: list[str] = field(default_factory=list)
    paths: tuple[Path, ...] = ()


def prediction_columns(names: Any, **blocks: np.ndarray) -> dict[str, np.ndarray]:
    """`predicted` for one response, and `predicted_fat`, `predicted_protein` for several."""
    ends = [""] if len(names) == 1 else [f"_{name}" for name in names]
    return {what + end: block[:, k] for k, end in enumerate(ends) for what, block in blocks.items()}


def class_columns(classes: np.ndarray, codes: Any, values: np.ndarray) -> dict[str, np.ndarray]:
    return {"predicted": classes[codes]} | {
        f"score_{name}": column for name, column in zip(classes, values.T, strict=True)
    }


class Evaluation:
    """`predictions` has a row per test sample. `metrics` has only `n` if the test set has no responses."""

    def __init__(self, model: Any, test: TestSet) -> None:
        self.notes = list(test.notes)
        if model._state.params["missing"] == "drop":
            test = self._complete_rows(model, test)
        self.metrics: dict[str, float] = {"n": len(test.x)}
        self.details: pd.DataFrame | None = None
        self._confusion: pd.DataFrame | None = None
        columns = (self._classes if model._classify else self._responses)(model, test)
        self.predictions = pd.DataFrame({"sample": test.x.sample_names()} | columns)

    def _complete_rows(self, model: Any, test: TestSet) -> TestSet:
        complete = gaps_per_row(test.x, model._execution()) == 0
        if not complete.any():
            raise PLSError(f"Every row of {test.x.name} has a missing value.")
        if complete.all():
            return test
        self.notes.append(
            "Not predicted, for missing values: "
            f"{counted(int((~complete).sum()), 'row')} ({listing(test.x.sample_names()[~complete], 5)})."
        )
        rows = np.flatnonzero(complete)
        return replace(test, x=test.x.take(rows), truth=test.truth and test.truth.take(rows))

    def _classes(self, model: Any, test: TestSet) -> dict[str, Any]:
        classes, fitted = model.classes_, model._model
        values = np.asarray(
            map_rows(partial(fitted.predict, None, None), model._block(test.x), model._execution(), "Predicting")
        )
        codes = (
            values.argmax(axis=1)
            if model._distance == "max"
            else pd.Index(classes).get_indexer(np.asarray(model.predict(test.x)))
        )
        columns = class_columns(classes, codes, values)
        if test.truth is None:
            return columns
        truth = gathered(test.truth)
        assert truth.classes is not None
        names = as_text(classes).append(as_text(truth.classes[np.unique(truth.codes[truth.codes >= 0])])).unique()
        observed = truth.with_classes(names.to_numpy(), strict=False).codes
        if len(names) > len(classes):
            self.notes.append(
                f"The test classes {listing(names[len(classes) :])} were not in training, and count as errors."
            )
        if not (known := observed >= 0).all():
            self.notes.append(f"{counted(int((~known).sum()), 'test row')} with no label: predicted, but not scored.")
        if known.any():
            padded = np.pad(values[known], ((0, 0), (0, len(names) - len(classes))))
            overall, each = metrics.class_figures(observed[known], codes[known], padded)
            self.metrics |= {"accuracy": 1 - overall["error"]} | overall
            self.details = pd.DataFrame(each, names.rename("class"))
            self._confusion = pd.DataFrame(
                metrics.confusion(observed[known], codes[known], len(names)),
                names.rename("true"),
                names.rename("predicted"),
            )
        return {
            "predicted": columns["predicted"],
            "observed": np.append(names.to_numpy(object), [None])[observed],
        } | columns

    def _responses(self, model: Any, test: TestSet) -> dict[str, Any]:
        names = model._state.names("Y")
        blocks = {"predicted": np.asarray(model.predict(test.x)).reshape(len(test.x), -1)}
        if test.truth is not None:
            blocks["observed"] = truth = test.truth.y[:].astype(float)
            if np.isinf(truth).any():
                test.truth.y.refuse_non_finite()
            if gaps := int(np.isnan(truth).sum()):
                self.notes.append(f"{counted(gaps, 'missing test response')}: predicted, but not scored.")
            variances = metrics.mean_squares(
                truth, metrics.ratio(np.nansum(truth, axis=0), (~np.isnan(truth)).sum(axis=0))
            )
            overall, each = metrics.regression_figures(metrics.mean_squares(truth, blocks["predicted"]), variances)
            if model._symmetric and not gaps and model.n_components_:
                t, w = (np.asarray(scores)[:, 0] for scores in model.transform(test.truth, test.truth))
                overall = {"correlation": metrics.correlation(t, w)} | overall
            self.metrics |= overall
            self.details = pd.DataFrame(each, names.rename("response"))
        return prediction_columns(names, **blocks)

    def confusion(self) -> pd.DataFrame:
        """True by predicted classes."""
        if self._confusion is None:
            raise PLSError("A confusion matrix needs a discriminant model and a test set with labels.")
        return self._confusion

    def summary(self) -> str:
        words = {"accuracy": "accuracy {:.2%}", "balanced_error": "balanced error rate {:.4g}", "auc": "AUC {:.4g}"}
        words |= {"correlation": "correlation of the first component {:.4g}", "rmse": "RMSE {:.4g}", "r2": "R² {:.4g}"}
        figures = [
            text.format(self.metrics[name])
            for name, text in words.items()
            if not np.isnan(self.metrics.get(name, np.nan))
        ]
        scored = ", ".join(figures) or "predicted; it has no responses to score"
        line = f"Test set ({counted(int(self.metrics['n']), 'sample')}): {scored}."
        return "\n".join([line, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary
