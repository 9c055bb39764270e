"""Choosing parameters by cross-validation: sparsity component by component, then the number of components."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, check_choice, check_count, nearest
from ..runtime import memory
from ..runtime.parallel import progress
from .candidates import FoldPath
from .design import Design, Search
from .foldloop import FoldLoop
from .heldout import HeldOut, hold_out
from .measures import Measure, measure_for

MAX_GRID = 10_000
RULES = ("best", "1se")
TIED = 1e-9

# Parameters that are chosen per component: their side and column in the solver's rules, and the sign
# that sorts the simpler model first.
SPARSITY = {
    f"{side}_penalty__{part}": (side == "y", column, sign)
    for column, (part, sign) in enumerate((("keep", 1), ("alpha", -1), ("subgroup", -1)))
    for side in "xy"
}
WHOLE_MODEL = ("x_ridge", "y_ridge", "x_recon", "y_recon")  # larger is simpler


@dataclass(frozen=True, eq=False)
class Choice:
    params: dict[str, Any]  # with every component of the search
    components: int
    score: float
    error: float
    baseline: float
    measure: Measure
    table: pd.DataFrame

    def final_params(self, design: Design) -> dict[str, Any]:
        """The parameters of the chosen model."""
        known = design.needs_pls("Tuning").get_params()
        lists = {name: known[name] for name in SPARSITY if np.ndim(known.get(name)) and len(known[name]) > 1}
        params: dict[str, Any] = lists | self.params | {"n_components": self.components}
        return {name: list(value)[: self.components] if name in SPARSITY else value for name, value in params.items()}


def checked_grid(design: Design, grid: dict[str, Any]) -> dict[str, list[Any]]:
    """Each list without repeats and simplest first, every value having been checked against the data."""
    known = [
        name for name in ("n_components", *SPARSITY, *WHOLE_MODEL) if name in design.needs_pls("Tuning").get_params()
    ]
    lists = {}
    for name, values in grid.items():
        if name not in known:
            raise PLSError(f"{name!r} cannot be tuned for this model. {nearest(name, known)}")
        values = np.asarray(list(values) if np.iterable(values) else [values])
        if values.ndim != 1 or not len(values) or values.dtype.kind not in "iuf":
            raise PLSError(f"The grid of {name} must be a list of numbers.")
        sign = 1 if name == "n_components" else SPARSITY[name][2] if name in SPARSITY else -1
        lists[name] = np.unique(values)[::sign].tolist()
    if (size := math.prod(len(values) for name, values in lists.items() if name != "n_components")) > MAX_GRID:
        raise PLSError(f"The tuning grid has {size:,} combinations, above the limit of {MAX_GRID:,}.")
    for count in lists.get("n_components", ()):
        check_count("ncomp", count)
    for name in lists.keys() & {"x_penalty__keep", "y_penalty__keep"}:
        for keep in lists[name]:
            check_count(f"keep{name[0].upper()}", int(keep) if float(keep).is_integer() else keep)
    start = starting_params(lists)
    for name, values in lists.items():  # every valid range is an interval, so its ends settle it
        for value in () if name == "n_components" else (values[0], values[-1]):
            design.with_params(start | {name: value}).task  # noqa: B018
    return {name: lists[name] for name in known if name in lists}


def starting_params(grid: dict[str, list[Any]]) -> dict[str, Any]:
    return {name: max(values) if name == "n_components" else min(values) for name, values in grid.items()}


def pick(scores: np.ndarray, errors: np.ndarray, measure: Measure, rule: str) -> int:
    """The first, and so the simplest, that ties with the best or lies within its standard error."""
    losses = measure.sign * scores
    best = int(np.argmin(losses))
    slack = TIED * abs(losses[best]) + (errors[best] if rule == "1se" else 0)
    return int(np.argmax(losses <= losses[best] + slack))


def _sparsity_path(
    loop: FoldLoop, design: Design, search: Search, measure: Measure
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """A row per component and candidate, each scored on top of the earlier components as chosen."""
    names = [name for name in search.grid if name in SPARSITY]
    grid = (
        pd.DataFrame(list(product(*(search.grid[name] for name in names))), columns=names)
        if names
        else pd.DataFrame(index=[0])
    )
    settings, distance = (
        design.task.settings,
        design.needs_pls("Tuning")._distance if design.kind == "classes" else None,
    )
    paths: dict[int, FoldPath] = {}
    means: list[Any] = [None] * len(loop.folds)
    chosen: list[tuple[np.ndarray, np.ndarray]] = []
    tables = []

    def score_fold(k: int) -> np.ndarray:
        path = paths.get(k) or FoldPath(loop.part(k, design), distance)
        if k not in paths and memory.fits(path.size * (len(loop.folds) - len(paths)), share=0.4):
            paths[k] = path  # otherwise it is rebuilt for each component
        means[k] = path.sides["Y"].mean
        path.catch_up(chosen)
        return path.tallies(rules[0], rules[1], measure)

    for h in range(settings.components):
        rules = np.array([np.tile(side.rules[h], (len(grid), 1)) for side in (settings.x, settings.y)])
        for name in names:
            rules[int(SPARSITY[name][0]), :, SPARSITY[name][1]] = grid[name]
        valid = np.all(rules[:, :, 1] + rules[:, :, 2] <= 1 + 1e-12, axis=0)
        rules = np.ascontiguousarray(rules[:, valid])
        scores, errors = measure.score(loop.map(score_fold, f"Tuning component {h + 1}"), loop.folds)
        best = pick(scores, errors, measure, search.rule)
        chosen.append((rules[0, best], rules[1, best]))
        tables.append(
            grid[valid].assign(component=h + 1, score=scores, se=errors, chosen=np.arange(len(scores)) == best)
        )
    return pd.concat(tables), means


def _refitted_path(
    loop: FoldLoop, design: Design, search: Search, measure: Measure
) -> tuple[pd.DataFrame, list[np.ndarray]]:
    """A row per count, for methods whose components are fitted together."""

    def refit(sized: Design, k: int) -> HeldOut:
        return hold_out(sized, loop.part(k, sized), every_count=False)

    rows = []
    for count in search.grid.get("n_components", [design.task.settings.components]):
        held = loop.map(partial(refit, design.with_params({"n_components": count})), "Tuning")
        tallies = [
            measure.tally(each.at(), design.samples.take(fold.test))
            for each, fold in zip(held, loop.folds, strict=True)
        ]
        rows.append((count, *map(float, measure.score(tallies, loop.folds)), True))
    return pd.DataFrame(rows, columns=["component", "score", "se", "chosen"]), [np.asarray(each.mean) for each in held]


def _pick_count(path: pd.DataFrame, counts: list[int], measure: Measure, rule: str) -> int:
    if measure.name == "correlation":  # each component stands alone: keep them while they hold up
        holding = int(np.cumprod(path["score"] > 2 * path["se"]).sum())
        return max(count for count in counts if count <= max(holding, counts[0]))
    rows = path.loc[counts]
    return counts[pick(rows["score"].to_numpy(), rows["se"].to_numpy(), measure, rule)]


def run_search(design: Design, search: Search) -> Choice:
    """`design` has the starting parameters, and `search` a checked grid."""
    check_choice("rule", search.rule, RULES)
    pls, measure = design.needs_pls("Tuning"), measure_for(design, search.measure)
    loop = FoldLoop(design, search.scheme.draw(design.samples))
    counts = search.grid.get("n_components", [pls.n_components])
    names = [name for name in search.grid if name in WHOLE_MODEL]
    settings = [dict(zip(names, values, strict=True)) for values in product(*(search.grid[name] for name in names))]
    tables, paths, ends = [], [], []
    with progress("Tuning", len(settings)) as tick:
        for params in settings:
            trial = design.with_params(params) if params else design
            table, means = (_sparsity_path if pls._nested else _refitted_path)(loop, trial, search, measure)
            path = table[table["chosen"]].set_index("component")
            count = _pick_count(path, counts, measure, search.rule)
            tables.append(table.assign(**params))
            paths.append((path, count))
            ends.append(path.loc[1 if measure.name == "correlation" else count, ["score", "se"]].to_numpy(float))
            tick()
    scores, errors = np.array(ends).T
    best = pick(scores, errors, measure, search.rule)
    path, count = paths[best]
    table = pd.concat(
        [each.assign(chosen=each["chosen"] & (k == best)) for k, each in enumerate(tables)], ignore_index=True
    )
    table = table[["component", *(name for name in search.grid if name != "n_components"), "score", "se", "chosen"]]
    params = settings[best] | {name: path[name].tolist() for name in search.grid if name in SPARSITY}
    return Choice(
        params,
        count,
        float(scores[best]),
        float(errors[best]),
        measure.baseline(design.samples, loop.folds, means),
        measure,
        table,
    )
