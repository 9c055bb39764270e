"""`cross_validate`: held-out figures for every component count."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, check_count, warn
from ..products import routes
from ..products.moments import Moments, merge
from ..runtime.parallel import map_tasks
from . import metrics
from .design import Design
from .foldloop import FoldLoop
from .folds import Fold, Scheme, check_classes
from .heldout import HeldOut, Outputs, hold_out, hold_out_foreign
from .measures import WORDS, Measure, measure_for, response_variances
from .testing import class_columns, prediction_columns
from .tuning import OPTION_NAMES, choose_within, ready

Figures = tuple[dict[str, float], dict[str, np.ndarray]]


def held_out(loop: FoldLoop, every_count: bool = True) -> list[HeldOut]:
    """Where the design has a search, each fold is tuned on its own training rows."""
    design = loop.design

    def work(k: int) -> HeldOut:
        fold = loop.folds[k]
        if design.pls is None:
            return hold_out_foreign(design, fold)
        if design.search is None:
            return hold_out(design, loop.part(k), every_count)
        choice = choose_within(design.with_samples(design.samples.take(fold.train(len(design.samples)))))
        final = choice.final_params(design)
        tuned = design.with_params(choice.params if design.pls._nested else final)
        held = hold_out(tuned, loop.part(k, tuned), every_count=False)
        held.chosen, held.params = choice.components, {name: final[name] for name in design.search.grid}
        return held

    return loop.map(work, "Cross-validation")


def score_of(design: Design, folds: list[Fold], held: list[HeldOut], measure: Measure) -> tuple[float, float]:
    """The model's measure and its standard error. A symmetric method is judged by its first component."""
    count = 1 if design.kind == "symmetric" else None
    tallies = [
        measure.tally(each.at(count), design.samples.take(fold.test)) for each, fold in zip(held, folds, strict=True)
    ]
    score, error = measure.score(tallies, folds)
    return float(score), float(error)


def _fitted_errors(loop: FoldLoop, variances: np.ndarray) -> np.ndarray | None:
    """Mean squared residuals of the fit to all rows, with 0, 1, … components."""
    design = loop.design
    if design.pls is None or not design.pls._nested or design.search is not None:
        return None
    task, products = design.task, None
    if isinstance(first := loop.moments[0], Moments):
        test = design.samples.take(loop.folds[0].test)
        rest = routes.measure(test.x, test.y, first.wanted, task.execution)
        products = routes.from_moments(merge(first, rest), task.scale, task.execution, task.blocks())
    model = design.pls._solve(task, products)
    explained = np.zeros((task.settings.components + 1, len(variances)))
    explained[1 : model.components + 1] = np.square(model.correlations(model.y)).T
    return variances * np.maximum(1 - np.cumsum(explained, axis=0), 0)


@dataclass(frozen=True, eq=False)
class _Repeat:
    """The folds of one repeat, with their rows end to end."""

    rows: np.ndarray
    sizes: list[int]
    held: list[HeldOut]

    def at(self, count: int | None) -> Outputs:
        parts = [each.at(count) for each in self.held]
        classes: Any = [part.classes for part in parts]
        return Outputs(
            np.concatenate([part.values for part in parts]), None if classes[0] is None else np.concatenate(classes)
        )


class Validation:
    """The result of `cross_validate`.

    `table` has a row per component count (0 is the baseline with no model), and `details` one per count and
    class or response. `metrics` are those of the model as specified or, if it is tuned, as tuned in each fold.
    """

    def __init__(self, design: Design, scheme: Scheme, measure: str | None = None) -> None:
        check_classes(design.samples)
        self._design = design = ready(design)
        self._folds = folds = scheme.draw(samples := design.samples)
        judge, loop = measure_for(design, measure), FoldLoop(design, folds)
        self._held = held = held_out(loop)
        self._repeats = []
        for _, members in groupby(range(len(folds)), lambda k: folds[k].repeat):
            tests, parts = zip(*((folds[k].test, held[k]) for k in members), strict=True)
            self._repeats.append(_Repeat(np.concatenate(tests), [len(test) for test in tests], list(parts)))
        self.scheme, self.nested, self.measure = (scheme.describe(samples), design.search is not None, judge.name)
        self.score, self.standard_error = score_of(design, folds, held, judge)
        self.baseline = judge.baseline(samples, folds, [np.asarray(each.mean) for each in held])
        self.beats_baseline = judge.beats(self.score, self.standard_error, self.baseline)
        self.notes = [
            f"In {count} of {len(folds)} training folds: {message}"
            for message, count in Counter(message for each in held for message in set(each.warnings)).most_common(5)
        ]
        for note in self.notes:
            warn(note)
        self._variances = response_variances(samples) if design.kind == "regression" else np.zeros(0)
        self._before = _fitted_errors(loop, self._variances) if design.kind == "regression" else None
        self._tabulate()

    def _figures(self, count: int | None, repeat: _Repeat) -> Figures:
        samples = self._design.samples
        if self._design.kind == "symmetric":
            t, w = (np.zeros((1, 2)) if count == 0 else repeat.at(count or 1).values).T
            return {"correlation": metrics.correlation(t, w)}, {}
        if samples.classes is not None:
            n, truth = len(repeat.rows), samples.codes[repeat.rows]
            guess = np.full(n, np.bincount(samples.codes).argmax())
            outputs = Outputs(np.zeros((n, len(samples.classes))), guess) if count == 0 else repeat.at(count)
            return metrics.class_figures(truth, np.asarray(outputs.classes), outputs.values)
        means = np.array([each.mean for each in repeat.held])
        values = np.repeat(means, repeat.sizes, axis=0) if count == 0 else repeat.at(count).values
        before = self._before[count - 1] if count and self._before is not None else None
        return metrics.regression_figures(
            metrics.mean_squares(samples.y[repeat.rows].astype(float), values), self._variances, before
        )

    def _tabulate(self) -> None:
        design, models = self._design, self._held[0].models
        pls, counts = design.pls, []
        if pls is not None and (pls._nested or not self.nested):
            counts = list(range(1, max(models) + 1) if pls._nested else models)
        own = None if self.nested or not counts or design.kind == "symmetric" else counts[-1]
        jobs = [(count, repeat) for count in dict.fromkeys([0, *counts, own]) for repeat in self._repeats]
        results = map_tasks(lambda job: self._figures(*job), jobs, design.threads, "Scoring")
        keys = pd.Index([-1 if count is None else count for count, _ in jobs], name="components")
        overall = pd.DataFrame([figures for figures, _ in results], keys).groupby("components")
        table = overall.mean()
        if len(self._repeats) > 1:
            table = table.join(overall.std().add_suffix("_sd"))
        self.metrics: dict[str, float] = table.loc[own or -1].dropna().to_dict()
        self.table = table.drop(-1, errors="ignore")
        self.details = pd.DataFrame()
        if design.kind != "symmetric":
            names = pd.Index(self._names(), name="class" if design.kind == "classes" else "response")
            frames = [pd.DataFrame(each, names) for _, each in results]
            details = pd.concat(frames, keys=keys).groupby(level=[0, 1], sort=False).mean()
            self.details = details.rename({-1: "final"}, level=0)

    def _names(self) -> Any:
        samples = self._design.samples
        if samples.classes is not None:
            return samples.classes
        return [f"Y{k + 1}" for k in range(samples.y.shape[1])] if samples.y.columns is None else samples.y.columns

    def _count(self, n_components: int | None) -> int | None:
        if n_components is not None and check_count("n_components", n_components) not in self.table.index:
            raise PLSError(f"There are no held-out predictions with {n_components} components.")
        return n_components

    def confusion(self, n_components: int | None = None) -> pd.DataFrame:
        """True by predicted classes: counts, averaged over the repeats."""
        samples, count = self._design.samples, self._count(n_components)
        if samples.classes is None:
            raise PLSError("Only discriminant models have a confusion matrix.")
        size = len(samples.classes)
        counts = [
            metrics.confusion(samples.codes[each.rows], np.asarray(each.at(count).classes), size)
            for each in self._repeats
        ]
        return pd.DataFrame(
            np.mean(counts, axis=0), pd.Index(samples.classes, name="true"), pd.Index(samples.classes, name="predicted")
        )

    @cached_property
    def folds(self) -> pd.DataFrame:
        """The fold in which each sample was held out, by repeat. Both count from 1."""
        return self._in_order([{} for _ in self._repeats])

    def _in_order(self, columns: list[dict[str, Any]]) -> pd.DataFrame:
        names, frames = self._design.samples.x.sample_names(), []
        for r, (repeat, more) in enumerate(zip(self._repeats, columns, strict=True), 1):
            fold = np.repeat(np.arange(len(repeat.sizes)) + 1, repeat.sizes)
            frame = pd.DataFrame({"sample": names[repeat.rows], "repeat": r, "fold": fold} | more)
            frames.append(frame.iloc[np.argsort(repeat.rows)])
        return pd.concat(frames, ignore_index=True)

    def predictions(self, n_components: int | None = None) -> pd.DataFrame:
        """Every held-out prediction; for a symmetric method, one component's pair of scores."""
        samples, kind, count = self._design.samples, self._design.kind, self._count(n_components)
        columns: list[dict[str, Any]] = []
        for repeat in self._repeats:
            outputs = repeat.at(count or (1 if kind == "symmetric" else None))
            if kind == "symmetric":
                columns.append({"x_score": outputs.values[:, 0], "y_score": outputs.values[:, 1]})
            elif samples.classes is not None:
                observed = {"observed": samples.classes[samples.codes[repeat.rows]]}
                columns.append(observed | class_columns(samples.classes, outputs.classes, outputs.values))
            else:
                columns.append(
                    prediction_columns(self._names(), observed=samples.y[repeat.rows], predicted=outputs.values)
                )
        return self._in_order(columns)

    @property
    def choices(self) -> pd.DataFrame:
        """What tuning chose in each outer fold."""
        return pd.DataFrame([each.params for each in self._held]).rename(columns=OPTION_NAMES)

    def verdict(self) -> str:
        spread = f" (SD over repeats {self.metrics[key]:.2g})" if (key := f"{self.measure}_sd") in self.metrics else ""
        kind = "Nested cross-validation" if self.nested else "Cross-validation"
        what = WORDS[self.measure] + " of the first component" * (self._design.kind == "symmetric")
        text = f"{kind} ({self.scheme}): {what} {self.score:.4g}{spread}, against {self.baseline:.4g} with no model."
        return text + " The baseline is not beaten." * (not self.beats_baseline)

    def summary(self) -> str:
        table = self.table.reset_index().to_string(index=False, float_format="{:.4g}".format, na_rep="")
        return "\n".join([self.verdict(), "", table, *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary
