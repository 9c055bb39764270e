"""Choosing parameters by cross-validation: sparsity component by component, then the number of components."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
import pandas as pd

from ..errors import OptionError, PLSError, check_choice, nearest
from ..model.candidates import Path, Sparsities, path_of
from ..model.heldout import HeldOut, hold_out
from ..model.method import Method
from ..model.model import GridValues
from ..model.pooled import share_starts
from ..parameters import Count, Option
from ..responses.base import Estimate, Measure
from ..runtime import memory
from ..runtime.parallel import progress
from ..solver.settings import Settings
from .driver import FoldLoop
from .metrics import measure_for
from .problem import Alternative, Problem, Search

RULES = ("best", "1se")
TIED = 1e-9
MAX_GRID, MAX_ALTERNATIVES = 10_000, 500
STAGED = f"The grid has more than {MAX_GRID:,} combinations, so each component was searched one block at a time."
COUNT = "n_components"


@dataclass(frozen=True, eq=False)
class Round:
    """The candidates for one component, each scored on top of the earlier components as they were chosen."""

    component: int
    candidates: dict[str, np.ndarray]  # by parameter
    estimate: Estimate
    best: int

    @property
    def score(self) -> float:
        return float(self.estimate.score[self.best])

    @property
    def error(self) -> float:
        return float(self.estimate.error[self.best])


def _as_one(rounds: list[Round]) -> Round:
    """The stages of one component. The last made the choice."""
    last = rounds[-1]
    candidates = {name: np.concatenate([each.candidates[name] for each in rounds]) for name in last.candidates}
    estimate = Estimate(*np.hstack([each.estimate for each in rounds]))
    return Round(last.component, candidates, estimate, len(estimate.score) - len(last.estimate.score) + last.best)


@dataclass(frozen=True, eq=False)
class Trial:
    """The search for one setting of the parameters that belong to the whole model."""

    problem: Problem  # the alternative that it is of
    whole: dict[str, float]
    rounds: list[Round]
    count: int  # of components, as chosen
    deciding: Round  # the one by which trials are compared
    baseline: float

    @property
    def params(self) -> dict[str, object]:
        """With a value for every component that was searched."""
        rounds = self.rounds
        paths = {name: [each.candidates[name][each.best].item() for each in rounds] for name in rounds[0].candidates}
        return {**self.whole, **paths}

    @property
    def final_params(self) -> dict[str, object]:
        """The parameters of the chosen model, in which each list has only as many values as it has components."""
        method, params = self.problem.method, {**self.params, COUNT: self.count}
        if method.ortho is not None:  # from which the count follows
            del params[COUNT]
        for name, option in tunable(method).items():
            values = np.asarray(params.get(name, method.param(name)))
            if option.per_component and (name in params or values.size > 1):
                params[name] = values[: self.count].tolist()
        return params

    @property
    def tuned(self) -> Problem:
        return self.problem.with_params(self.final_params)


@dataclass(frozen=True, eq=False)
class Choice:
    trials: list[Trial]
    finalists: list[Trial]  # the best of each alternative
    best: Trial
    measure: Measure

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for every candidate."""
        frames = []
        for trial in self.trials:
            names = {name: option.name for name, option in tunable(trial.problem.method).items()}
            labels = {name: written_value(value) for name, value in trial.problem.labels.items()}
            for each in trial.rounds:
                scores, errors = each.estimate
                chosen = (np.arange(len(scores)) == each.best) & (trial is self.best)
                numbers = {names[name]: values for name, values in (each.candidates | trial.whole).items()}
                figures = {self.measure.name: scores, "se": errors, "chosen": chosen}
                frames.append(pd.DataFrame({"component": each.component, **labels, **numbers, **figures}))
        table = pd.concat(frames, ignore_index=True)
        return table[[*table.columns.drop(list(figures)), *figures]]


def written_value(value: object) -> str:
    """As in a formula."""
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(written_value, value))})"
    if isinstance(value, dict):
        names = [name if name.isidentifier() else f"`{name.replace('`', '``')}`" for name in value]
        return f"list({', '.join(map('{}={}'.format, names, map(written_value, value.values())))})"
    if isinstance(value, bool):
        return str(value).upper()
    return value if isinstance(value, str) else f"{value:.10g}"


def pick(estimate: Estimate, measure: Measure, rule: str) -> int:
    """The first, and so the simplest, that ties with the best or lies within its standard error."""
    losses = measure.sign * estimate.score
    best = int(np.argmin(losses))
    slack = TIED * abs(losses[best])
    if rule == "1se":
        slack += estimate.error[best]
    return int(np.argmax(losses <= losses[best] + slack))


def _pick_round(rounds: list[Round], measure: Measure, rule: str) -> int:
    scores, errors = np.array([each.score for each in rounds]), np.array([each.error for each in rounds])
    return pick(Estimate(scores, errors), measure, rule)


def _combinations(grid: dict[str, list[float]]) -> list[dict[str, float]]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def _sparsities(settings: Settings, component: int, candidates: dict[str, np.ndarray], size: int) -> Sparsities:
    """One component's settings, with each candidate's values put in."""
    sides = []
    for holder, shrinkage in (("x_penalty", settings.x), ("y_penalty", settings.y)):
        sparsity = np.tile(shrinkage.sparsity[component], (size, 1))
        for column, part in enumerate(shrinkage.parameters):
            if f"{holder}__{part}" in candidates:
                sparsity[:, column] = candidates[f"{holder}__{part}"]
        sides.append(sparsity)
    return Sparsities(*sides)


class _Searcher:
    """For one problem, whose whole-model parameters are fixed."""

    def __init__(self, loop: FoldLoop, search: Search, measure: Measure) -> None:
        self.loop, self.search, self.measure = loop, search, measure
        self.chosen: list[Sparsities] = []
        self.paths: dict[int, list[Path]] = {}  # by a run's first fold, as far as memory can hold them
        self.baselines: list[np.ndarray] = []  # a tally for each batch

    def baseline(self) -> float:
        return float(self.measure.estimate(self.baselines, self.loop.folds).score)

    def _paths(self, run: slice) -> list[Path]:
        if run.start in self.paths:
            return self.paths[run.start]
        paths = [path_of(batch) for batch in self.loop.batches(run)]
        if memory.fits(sum(path.size for path in paths) * (len(self.loop.runs) - len(self.paths)), share=0.4):
            self.paths[run.start] = paths
        return paths

    def _candidates(self, grid: dict[str, list[float]]) -> tuple[dict[str, np.ndarray], Sparsities]:
        """The valid combinations for the next component."""
        settings, combinations = self.loop.problem.task.settings, _combinations(grid)
        candidates = {name: np.array([each[name] for each in combinations]) for name in grid}
        x, y = _sparsities(settings, len(self.chosen), candidates, len(combinations))
        valid = settings.x.leaves_a_share(x) & settings.y.leaves_a_share(y)
        return {name: values[valid] for name, values in candidates.items()}, Sparsities(x[valid], y[valid])

    def _round(self, grid: dict[str, list[float]]) -> Round:
        h, (candidates, sparsities) = len(self.chosen), self._candidates(grid)

        def tally(path: Path) -> tuple[np.ndarray, np.ndarray | None]:
            path.catch_up(self.chosen)
            baseline = None if self.baselines else self.measure.baseline_tally(path.batch.truth, path.means)
            return path.tallies(sparsities, self.measure), baseline

        found = self.loop.map_runs(lambda run: [tally(path) for path in self._paths(run)], f"Tuning component {h + 1}")
        self.baselines += [baseline for _, baseline in found if baseline is not None]
        estimate = self.measure.estimate([tallies for tallies, _ in found], self.loop.folds)
        return Round(h + 1, candidates, estimate, pick(estimate, self.measure, self.search.rule))

    def next_component(self, grid: dict[str, list[float]]) -> Round:
        """In each stage, the other parameters are as last chosen, or else have their simplest values."""
        chosen, rounds = {name: values[:1] for name, values in grid.items()}, []
        for names in stages(self.loop.problem.method, self.search.grid):
            rounds.append(self._round(chosen | {name: grid[name] for name in names}))
            chosen = {name: [values[rounds[-1].best]] for name, values in rounds[-1].candidates.items()}
        x, y = self._candidates(chosen)[1]
        self.chosen.append(Sparsities(x[0], y[0]))
        return _as_one(rounds)

    def refit(self, count: int) -> Round:
        """For a method whose components are fitted together."""
        sized = self.loop.problem.with_params({COUNT: count})

        def fit(k: int) -> HeldOut:
            return hold_out(self.loop.single(k, sized), every_count=False)

        held = self.loop.map_folds(fit, "Tuning")
        self.baselines = [self.measure.baseline_tally(each.truth, each.means) for each in held]
        tallies = [self.measure.tally(each.at(), each.truth)[None] for each in held]
        return Round(count, {}, self.measure.estimate(tallies, self.loop.folds), 0)


def _holding_count(rounds: list[Round], counts: list[int]) -> int:
    """In a symmetric method each component stands alone, so they are kept while their correlations hold up."""
    holding = 0
    while holding < len(rounds) and rounds[holding].score > 2 * rounds[holding].error:
        holding += 1
    return max(count for count in counts if count <= max(holding, counts[0]))


def _trial(alternative: Problem, loop: FoldLoop, measure: Measure, params: dict[str, float]) -> Trial:
    search = alternative.search
    assert search is not None
    problem, searcher = loop.problem, _Searcher(loop, search, measure)
    options, most = tunable(problem.method), problem.task.settings.components
    counts = [int(count) for count in of_component(search.grid[COUNT])] if COUNT in search.grid else [most]
    if problem.method.nested:
        names = [name for name in search.grid if options[name].per_component]
        grids = [{name: of_component(search.grid[name], h) for name in names} for h in range(most)]
        rounds = [searcher.next_component(grid) for grid in grids]
    else:
        rounds = [searcher.refit(count) for count in counts]
    if not problem.response.predicts:
        return Trial(alternative, params, rounds, _holding_count(rounds, counts), rounds[0], searcher.baseline())
    eligible = [each for each in rounds if each.component in counts]
    deciding = eligible[_pick_round(eligible, measure, search.rule)]
    return Trial(alternative, params, rounds, deciding.component, deciding, searcher.baseline())


def _settings(problem: Problem) -> list[dict[str, float]]:
    """The combinations of the numbers that belong to the whole model."""
    options = tunable(problem.method)
    return _combinations(
        {
            name: of_component(values)
            for name, values in problem.grid.items()
            if name != COUNT and not options[name].per_component
        }
    )


def run_search(problem: Problem) -> Choice:
    """For a problem that is `ready`. Every alternative meets the same folds."""
    search = problem.search
    assert search is not None
    check_choice("rule", search.rule, RULES)
    folds, alternatives = search.scheme.draw(problem.study), problem.alternatives()
    measure, finalists = measure_for(problem, search.measure, folds), []
    trials: list[Trial] = []
    share_starts(problem.study, [each.method.recipe for each in alternatives], problem.method.execution)

    def best_of(rivals: list[Trial]) -> Trial:
        return rivals[_pick_round([trial.deciding for trial in rivals], measure, search.rule)]

    with progress("Tuning", sum(len(_settings(each)) for each in alternatives)) as tick:
        for each in alternatives:
            is_small = _candidates(each.method, each.grid) <= each.method.pooled_candidates
            loop, start = FoldLoop.of(each, folds) if is_small else FoldLoop(each, folds), len(trials)
            for params in _settings(each):
                trials.append(
                    _trial(each, loop.for_problem(each.with_params(params)) if params else loop, measure, params)
                )
                tick()
            finalists.append(best_of(trials[start:]))
    problem.study.starts.clear()
    return Choice(trials, finalists, best_of(finalists), measure)


def as_tuned(problem: Problem) -> Problem:
    """With the values that tuning chooses on all its rows, if it has anything to tune."""
    return problem if problem.search is None else run_search(problem).best.tuned


def choose_within(problem: Problem) -> Trial:
    """Tune on part of the rows."""
    search = problem.search
    assert search is not None
    return run_search(replace(problem, search=replace(search, scheme=search.scheme.inner(problem.study)))).best


def tunable(method: Method) -> dict[str, Option]:
    """The number of components, then what is chosen for each component, then what is chosen for the whole model."""
    options = {name: option for name, option in method.described().items() if option.simpler is not None}
    parts = list(dict.fromkeys(name.partition("__")[2] for name in options))

    def place(name: str) -> tuple[bool, bool, int]:
        return name != COUNT, not options[name].per_component, parts.index(name.partition("__")[2])

    return {name: options[name] for name in sorted(options, key=place)}


def by_component(values: GridValues) -> list[list[float]]:
    """A list for each component, or one list that serves them all."""
    return cast(list[list[float]], values if isinstance(values[0], list) else [values])


def of_component(values: GridValues, component: int = 0) -> list[float]:
    """Counting from 0. A parameter of the whole model has only the first."""
    lists = by_component(values)
    return lists[component if len(lists) > 1 else 0]


def _ends(values: GridValues, end: Callable[[list[float]], float]) -> float | list[float]:
    ends = [end(each) for each in by_component(values)]
    return ends if isinstance(values[0], list) else ends[0]


def _longest(values: GridValues) -> int:
    return max(map(len, by_component(values)))


def starting_params(grid: Mapping[str, GridValues]) -> dict[str, object]:
    return {name: _ends(values, max if name == COUNT else min) for name, values in grid.items()}


def _checked_values(name: str, option: Option, given: object) -> list[float]:
    """Without repeats, and simplest first."""
    items = list(given) if np.iterable(given) else [given]
    if not items or any(map(np.iterable, items)) or (values := np.asarray(items)).dtype.kind not in "iuf":
        raise PLSError(f"The grid of {name} must be a list of numbers.")
    ordered = np.unique(values)[:: option.simpler].tolist()
    for value in ordered:
        whole = option.per_component and isinstance(option.domain, Count) and float(value).is_integer()
        option.check(option.name, int(value) if whole else value)
    return ordered


def _checked_grid(name: str, option: Option, given: object) -> GridValues:
    items = list(given) if np.iterable(given) else [given]
    if option.per_component and any(map(np.iterable, items)):
        return [_checked_values(name, option, item) for item in items]
    return _checked_values(name, option, items)


def stages(method: Method, grid: Mapping[str, GridValues]) -> list[list[str]]:
    """The parameters that each component searches together: all of them or, past the limit, one block's at a time."""
    names = [name for name in grid if tunable(method)[name].per_component]
    size = math.prod(_longest(values) for name, values in grid.items() if name != COUNT)
    if size <= MAX_GRID:
        return [names]
    by_block: dict[str | None, list[str]] = {}
    for name in names:
        by_block.setdefault(method.block_of(name)[0], []).append(name)
    return list(by_block.values()) or [names]


def _candidates(method: Method, grid: Mapping[str, GridValues]) -> int:
    """The most that a component has at once."""
    return max(math.prod(_longest(grid[name]) for name in names) for names in stages(method, grid))


def _ready_alternatives(problem: Problem, search: Search) -> Problem:
    first, every = None, []
    if len(search.alternatives) > MAX_ALTERNATIVES:
        raise PLSError(f"There are {len(search.alternatives):,} alternatives, above the limit of {MAX_ALTERNATIVES}.")
    for each in problem.alternatives():
        each.method.check()
        own = ready(each)
        first = first or own
        if (type(own.response), own.method.votes) != (type(first.response), first.method.votes):
            raise OptionError(
                f"{first.method.label} and {own.method.label} do not take the same response and blocks, so their "
                "scores cannot be compared.",
                "method",
            )
        if own.method.recipe.y != first.method.recipe.y and "transform.y" in own.labels and own.study.y.shape[1] > 1:
            raise OptionError(
                "Several responses are scored after transform.y, so its values cannot be compared.", "transform.y"
            )
        every.append(Alternative(dict(own.labels), own.method, own.grid, own.task))
    assert first is not None
    return replace(first, search=replace(search, grid=first.grid, alternatives=tuple(every)))


def ready(problem: Problem) -> Problem:
    """The problem with its grid checked against the data, and its parameters where the search starts."""
    if problem.search is None:
        return problem
    if problem.search.alternatives:
        return _ready_alternatives(problem, problem.search)
    options, given = tunable(problem.method), problem.search.grid
    if COUNT in given and (problem.method.ortho is not None or "ortho" in given):
        raise OptionError("In OPLS the number of components follows from ortho, so tune that instead.", "ncomp")
    for name in given:
        if name not in options:
            raise PLSError(f"{name!r} cannot be tuned for this model. {nearest(name, options)}")
    grid = {name: _checked_grid(name, option, given[name]) for name, option in options.items() if name in given}
    whole = math.prod(len(values) for name, values in grid.items() if name != COUNT and not options[name].per_component)
    combinations = whole * _candidates(problem.method, grid)
    if combinations > MAX_GRID:
        raise PLSError(f"The tuning grid has {combinations:,} combinations, above the limit of {MAX_GRID:,}.")
    start = problem.with_params(starting_params(grid))
    task = start.task
    for name, values in grid.items():
        if name != COUNT:  # every valid range is an interval, so its ends settle it
            task.with_method(start.method.with_params({name: _ends(values, max)}))
    return replace(start, search=replace(problem.search, grid=grid), checked=task)
