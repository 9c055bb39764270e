"""The functions that take a formula and data, or an estimator with X and y."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from ..data.cluster import connect
from ..errors import PLSError
from ..validation import permutation, resampling, tuning
from ..validation.crossval import Validation
from ..validation.design import Design, design_for
from .binding import Bound, bind, scheme_for, search_for
from .methods import pointing_at_options
from .nodes import Formula
from .scope import Scope
from .syntax import parse, with_keywords


def _formula(text: Any, options: dict[str, Any]) -> Formula:
    if not isinstance(text, str):
        raise PLSError(f"Expected a formula such as 'y ~ X', not {text!r:.60}.")
    return with_keywords(parse(text, "lone_formula"), options)


def running(formula: Formula, scheduler: str | None = None) -> AbstractContextManager[Any]:
    """The context in which a formula's work is done."""
    stack = ExitStack()
    stack.enter_context(connect(scheduler or formula.options.get("scheduler")))
    stack.enter_context(pointing_at_options(formula))
    return stack


def fit_bound(bound: Bound, settings: dict[str, Any]) -> tuple[Any, tuning.Tuning | None]:
    """The fitted estimator, tuned first with these settings if the formula asks for that."""
    tuned = tuning.tune(bound.design(settings.get("by"), settings)) if bound.grid else None
    model = tuned.model if tuned else bound.estimator.fit(bound.samples)
    model._state.formula = str(bound.formula)
    return model, tuned


def _chunks(data: Any) -> Iterator[Any] | None:
    """The data a chunk at a time, if they are an iterator or a mapping with iterators in it."""
    if isinstance(data, Mapping) and (live := [name for name in data if isinstance(data[name], Iterator)]):
        return (
            {**data, **dict(zip(live, parts, strict=True))}
            for parts in zip(*(data[name] for name in live), strict=True)
        )
    return data if isinstance(data, Iterator) else None


def fit(formula: str, data: Any, **options: Any) -> Any:
    """Fit a formula, and return the estimator.

    `data` maps names to arrays, memory maps, data frames or paths; it may also be one data frame or path, or
    an iterator of such chunks. Any option of the formula may be a keyword instead.
    """
    parsed = _formula(formula, options)
    with running(parsed):
        if (chunks := _chunks(data)) is None:
            return fit_bound(bind(parsed, Scope(data)), {"seed": parsed.options.get("seed")})[0]
        bounds = (bind(parsed, Scope(chunk)) for chunk in chunks)
        if (first := next(bounds, None)) is None:
            raise PLSError("The iterator gave no rows.")
        if first.grid or not first.estimator._linear:
            raise PLSError(
                f"{'Tuning' if first.grid else 'Attention PLS'} reads the rows many times, and an iterator "
                "gives them once. Use arrays or a list of files."
            )
        model = first.estimator.fit(bound.samples for bound in chain([first], bounds))
        model._state.formula = str(parsed)
        return model


@contextmanager
def _design(
    model: Any, data: Any, y: Any, grid: Any, settings: dict[str, Any], options: dict[str, Any]
) -> Iterator[Design]:
    """Also fills in `settings["seed"]`, which a formula may carry."""
    by = settings.get("by")
    if isinstance(settings.get("folds"), Iterator):
        settings["folds"] = list(settings["folds"])
    if not isinstance(model, str):
        if options:
            raise PLSError(
                f"{', '.join(options)}: options go with a formula. Set an estimator's parameters on the estimator."
            )
        settings["seed"] = settings["seed"] or 0
        last = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        grid = grid and {name.removeprefix(last): values for name, values in grid.items()}
        design = design_for(model, data, y, by, search_for(grid, settings) if grid else None)
        if design.search and not grid and "tuning" in settings:  # tune a tuned model again, in the new way
            design = replace(design, search=search_for(design.search.grid, settings))
        yield design
        return
    if y is not None or grid is not None:
        raise PLSError(
            "A formula takes its response from the data and its grid from tune(…), so `y` and `grid` do not apply."
        )
    formula = _formula(model, options | {"seed": settings["seed"]})
    settings["seed"] = formula.options.get("seed", 0)
    with running(formula):
        yield bind(formula, Scope(data), [by]).design(by, settings)


def cross_validate(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    folds: Any = 5,
    repeats: int = 1,
    by: Any = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: dict[str, Any] | None = None,
    **options: Any,
) -> Validation:
    """Held-out figures for every component count. Whatever is tuned is tuned again inside each fold.

    `folds` is a number, "loo", a scikit-learn splitter or a list of (train, test) rows. `by` keeps each
    subject's rows together: a column's name with a formula, or a value per row.
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with _design(model, data, y, grid, settings, options) as design:
        return Validation(design, scheme_for(settings), measure)


def tune(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    folds: Any = 5,
    repeats: int = 1,
    by: Any = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: dict[str, Any] | None = None,
    **options: Any,
) -> tuning.Tuning:
    """Choose what `tune(…)` marks, or an estimator's `grid` such as {"x_penalty__keep": [5, 10]}, and refit.

    `rule="1se"` takes the simplest candidate within one standard error of the best.
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with _design(model, data, y, grid, settings | {"tuning": True}, options) as design:
        result = tuning.tune(design)
    if isinstance(model, str):
        result.model._state.formula = str(_formula(model, options))
    return result


def stability(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    n: int = 100,
    fraction: float = 0.5,
    by: Any = None,
    seed: int | None = None,
    **options: Any,
) -> resampling.Stability:
    """How often each feature and group is selected over `n` subsamples, each a `fraction` of the samples."""
    settings = {"by": by, "seed": seed}
    with _design(model, data, y, None, settings, options) as design:
        return resampling.stability(design, n, fraction, settings["seed"])


def bootstrap(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    n: int = 200,
    level: float = 0.95,
    by: Any = None,
    seed: int | None = None,
    **options: Any,
) -> resampling.Bootstrap:
    """Percentile intervals and bootstrap ratios for the weights and coefficients, from `n` resamples."""
    settings = {"by": by, "seed": seed}
    with _design(model, data, y, None, settings, options) as design:
        return resampling.bootstrap(design, n, level, settings["seed"])


def permutation_test(
    model: Any,
    data: Any,
    y: Any = None,
    *,
    n: int = 199,
    folds: Any = 5,
    repeats: int = 1,
    by: Any = None,
    seed: int | None = None,
    measure: str | None = None,
    **options: Any,
) -> permutation.Permutation:
    """A p-value for the cross-validated score from `n` shuffles of the response, and per component for PLS-SVD."""
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure}
    with _design(model, data, y, None, settings, options) as design:
        return permutation.permutation_test(design, scheme_for(settings), n, measure)
