"""Checking what is to be tuned."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import cast

import numpy as np

from ..engine.method import Method
from ..engine.provenance import GridValues
from ..errors import OptionError, PLSError, nearest
from ..parameters import Count, Option
from .problem import Problem

MAX_GRID = 10_000
STAGED = f"The grid has more than {MAX_GRID:,} combinations, so each component was searched one block at a time."
COUNT = "n_components"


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


def ready(problem: Problem) -> Problem:
    """The problem with its grid checked against the data, and its parameters where the search starts."""
    if problem.search is None:
        return problem
    options, given = tunable(problem.method), problem.search.grid
    if COUNT in given and (problem.method.ortho is not None or "ortho" in given):
        raise OptionError("In OPLS the number of components follows from ortho, so tune that instead.", "ncomp")
    for name in given:
        if name not in options:
            raise PLSError(f"{name!r} cannot be tuned for this model. {nearest(name, options)}")
    grid = {name: _checked_grid(name, option, given[name]) for name, option in options.items() if name in given}
    whole = math.prod(len(values) for name, values in grid.items() if name != COUNT and not options[name].per_component)
    combinations = whole * max(
        math.prod(_longest(grid[name]) for name in each) for each in stages(problem.method, grid)
    )
    if combinations > MAX_GRID:
        raise PLSError(f"The tuning grid has {combinations:,} combinations, above the limit of {MAX_GRID:,}.")
    start = problem.with_params(starting_params(grid))
    task = start.task
    for name, values in grid.items():
        if name != COUNT:  # every valid range is an interval, so its ends settle it
            task.with_method(start.method.with_params({name: _ends(values, max)}))
    return replace(start, search=replace(problem.search, grid=grid), checked=task)
