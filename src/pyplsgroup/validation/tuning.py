"""`tune`: the search, the refitted model, and what to make of them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..data.study import Fold
from ..errors import PLSError, counted, warn
from ..model.method import CHAINS, Method
from ..model.model import GridValues, Model
from ..model.summary import card
from ..parameters import Count
from ..preprocessing.transforms import as_parameter, as_transforms
from ..responses.base import NO_MODEL, in_figures, in_words
from .baseline import Verdict
from .folds import cross
from .prevalidation import fit_problem
from .problem import Problem
from .search import COUNT, STAGED, Choice, Trial, of_component, ready, run_search, stages, tunable, written_value
from .tables import FINAL, HeldRows


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """The result of `tune`.

    Attributes
    ----------
    best : dict
        The chosen values, by their names in formulas.
    model : estimator or Pipeline
        Fitted to all the rows with those values.
    table : DataFrame
        Every candidate, with its score.
    measure : str
        The figure that models are judged by, such as "rmse".
    optimistic_score : float
        The choice's score on the folds that chose it. Report that of `cross_validate` instead.
    baseline : float
        The measure without X: for predictions, the largest class or the training mean, or what the covariates and
        studies give alone.
    beats_baseline : bool
        Whether the model is better than that by more than chance would make the best of so many candidates.
    scheme : str
        The folds, in words.
    notes : list of str
        Each choice that is the largest value of its grid, and whether blocks were searched one at a time.
    baseline_source : str
        What gave the baseline, in words.
    doubts : list of str
        Those of the notes that are warnings.
    alternatives : DataFrame or None
        If chains of steps, methods, `scale` or `distance` were tuned: a row for each, best first, with its own tuned
        numbers and score. `difference` is that score less the chosen one's, with a 95% interval from the same rows.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.tune(pls.PLSR(), X, y, grid={"n_components": [1, 2]})
    >>> result.best, result.model.n_components_
    ({'ncomp': 2}, 2)
    """

    table: pd.DataFrame
    best: dict[str, object]
    measure: str
    optimistic_score: float
    baseline: float
    beats_baseline: bool
    scheme: str
    _fitted: Model
    _present: Callable[[Model], object]
    notes: list[str] = field(default_factory=list)
    baseline_source: str = NO_MODEL
    doubts: list[str] = field(default_factory=list)
    alternatives: pd.DataFrame | None = None

    def __pls_model__(self) -> Model:
        return self._fitted

    @cached_property
    def model(self) -> Any:
        """The estimator or pipeline, fitted to all the rows with the chosen values."""
        return self._present(self._fitted)

    def choice(self) -> str:
        """The chosen values, as options for a formula.

        Returns
        -------
        str
            Such as "ncomp=2, keepX=c(5, 10)".
        """
        return ", ".join(f"{name}={written_value(value)}" for name, value in self.best.items())

    def headline(self) -> str:
        """The folds and the choice.

        Returns
        -------
        str
            One line.
        """
        return f"Tuning ({self.scheme}) chose {self.choice()}."

    def _caveats(self) -> list[str]:
        optimism = (
            f"Its {in_words(self.measure)} of {in_figures(self.optimistic_score, self.measure)} is optimistic, "
            "since the same folds made the choice; "
            "nested validation gives the figure to report. "
            f"With {self.baseline_source}: {in_figures(self.baseline, self.measure)}."
        )
        found = [optimism] if self.beats_baseline else [optimism, "The baseline is not beaten."]
        if self.alternatives is not None:
            others = self.alternatives[~self.alternatives["chosen"]]
            close = int((others["lower"] * others["upper"] <= 0).sum())
            found.append(f"Of {counted(len(others), 'other alternative')}, {close} may be as good.")
        return found

    def summary(self) -> str:
        """The choice, and how far its score can be trusted.

        Returns
        -------
        str
            Text to print.
        """
        return "\n".join([self.headline(), *self._caveats(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = summary

    def _repr_html_(self) -> str:
        return card(
            self.headline(),
            self._caveats(),
            {"Alternatives": self.alternatives, "Candidates": self.table},
            self.doubts,
            self.notes,
        )


def _can_exceed(problem: Problem, name: str, value: float) -> bool:
    """Whether the data allow a clearly larger value."""
    if name == COUNT:
        layout = problem.task.layout
        widths = [layout.x.width] if problem.response.predicts else [layout.x.width, layout.y.width]
        return value < min(len(problem.study) - 1, *widths)
    larger = value + 1 if isinstance(tunable(problem.method)[name].domain, Count) else 2 * value
    try:
        problem.task.with_method(problem.method.with_params({name: larger}))
    except PLSError:
        return False
    return True


def _edges(problem: Problem, grid: dict[str, GridValues], params: dict[str, object]) -> dict[str, bool]:
    """A note for each choice that is the largest of its grid, and whether to warn: of two values, either is an edge."""
    notes: dict[str, bool] = {}
    for name in grid:
        for h, chosen in enumerate(np.ravel(np.asarray(params[name]))):
            values = of_component(grid[name], h)
            note = (
                f"Tuning chose {tunable(problem.method)[name].name}={written_value(max(values))}, the largest value "
                "of its grid. A larger one may do better, so widen the grid."
            )
            if (
                len(values) > 1
                and chosen == max(values)
                and note not in notes
                and _can_exceed(problem, name, max(values))
            ):
                notes[note] = len(values) > 2
    return notes


def _verdict(problem: Problem, folds: list[Fold], choice: Choice) -> Verdict:
    """A symmetric method is judged by its first component, so only those candidates competed."""
    rounds = [each for trial in choice.trials for each in trial.rounds[: None if problem.response.predicts else 1]]
    return Verdict(choice.measure, problem, folds, sum(len(each.estimate.score) for each in rounds))


def _by_block(tuned: Method, name: str, blocks: list[str]) -> dict[str, object]:
    """One option, with the value of each block that has it."""
    options: dict[str, dict[str, object]] = {}
    for block in blocks:
        own = tuned.for_block(block)
        is_set = own.param(chain) if (chain := name.partition("__")[0]) in CHAINS else name in own.described()
        if is_set:
            for option, value in _as_options(own, [], {name: None if chain in CHAINS else own.param(name)}).items():
                if value is not None:
                    options.setdefault(option, {})[block] = np.asarray(value).tolist()
    return dict(options)


def _as_options(tuned: Method, blocks: list[str], params: dict[str, object]) -> dict[str, object]:
    """Under their names in formulas. A step's number has none of its own, so its whole chain is written."""
    described = tuned.described()
    options: dict[str, object] = {}
    for name, value in params.items():
        if tuned.block_of(name)[0] is not None:
            options |= _by_block(tuned, tuned.block_of(name)[1], blocks)
        elif (chain := name.partition("__")[0]) in CHAINS:
            options[described[chain].name] = as_parameter(as_transforms(tuned.param(chain)))
        else:
            options[described[name].name] = value
    return options


def _chosen(trial: Trial) -> dict[str, object]:
    """The tuned numbers, as options."""
    tuned, params, grid = trial.tuned, trial.final_params, trial.problem.grid
    names = (COUNT, *grid) if tuned.method.ortho is None else grid
    return _as_options(tuned.method, list(tuned.task.layout.named_blocks), {name: params[name] for name in names})


def _alternatives(choice: Choice, folds: list[Fold]) -> pd.DataFrame:
    """Each as it was tuned. An outcome's are compared by their final models."""
    measure, rows = choice.measure, []

    def held_out(trial: Trial) -> HeldRows:
        return HeldRows(trial.tuned, cross(trial.tuned, folds, False), measure)

    best = held_out(choice.best)
    for trial in choice.finalists:
        own, is_best = best if trial is choice.best else held_out(trial), trial is choice.best
        score = float(own.fold_results.estimate(measure).score)
        difference = score - float(best.fold_results.estimate(measure).score)
        margin = (
            0.0 if is_best else measure.gain(best.sample, best.truth, own.outputs(FINAL), best.outputs(FINAL)).margin
        )
        labels = {name: written_value(value) for name, value in trial.problem.labels.items()}
        numbers = ", ".join(f"{name}={written_value(value)}" for name, value in _chosen(trial).items())
        figures = {
            measure.name: score,
            "difference": difference,
            "lower": difference - margin,
            "upper": difference + margin,
        }
        rows.append(labels | {"tuned": numbers} | figures | {"chosen": is_best})
    return pd.DataFrame(rows).sort_values(measure.name, ascending=measure.sign > 0, kind="stable", ignore_index=True)


def tune(problem: Problem, formula: str | None = None) -> Tuning:
    if problem.search is None:
        raise PLSError("There is nothing to tune. Mark a value as in keepX=tune(1:10), or give an estimator a `grid`.")
    problem.search.scheme.check(problem.study)
    problem = ready(problem)
    assert problem.search is not None
    search = replace(problem.search, scheme=problem.search.scheme.settled(problem.study))
    choice = run_search(replace(problem, search=search))
    chosen, params, tuned = choice.best.problem, choice.best.final_params, choice.best.tuned
    model = fit_problem(tuned)
    start = {name: np.asarray(chosen.method.param(name)).tolist() for name in params}
    edges = _edges(chosen, chosen.grid, params)
    notes, doubts = [*edges, *problem.study.subject_notes], [note for note, warns in edges.items() if warns]
    for warning in doubts:
        warn(warning)
    if len(stages(chosen.method, chosen.grid)) > 1:
        notes.append(STAGED)
    provenance = replace(model.provenance, formula=formula, tuned_by=search.record(chosen.grid, start))
    measure, deciding = choice.measure, choice.best.deciding
    verdict = _verdict(tuned, search.scheme.draw(problem.study), choice)
    baseline = verdict.baseline(choice.best.baseline)
    if measure.is_paired:
        beats = verdict.is_a_gain(HeldRows(tuned, cross(tuned, verdict.folds, False), measure).gain())
    else:
        beats = verdict.beats(deciding.score, deciding.error, baseline.score)
    return Tuning(
        choice.table,
        dict(chosen.labels) | _chosen(choice.best),
        measure.name,
        deciding.score,
        baseline.score,
        beats,
        search.scheme.describe(problem.study),
        replace(model, provenance=provenance),
        problem.present,
        notes,
        baseline.source,
        doubts,
        _alternatives(choice, verdict.folds) if search.alternatives else None,
    )
