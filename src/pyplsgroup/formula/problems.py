"""From the arguments of a public function to what is fitted or validated."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from ..data.cluster import connect
from ..data.table import Data
from ..errors import PLSError, warn
from ..runtime.docstrings import parameters_from
from ..validation.problem import AnyProblem
from .binding import bind
from .inputs import Named
from .methods import pointing_at_options
from .nodes import Formula
from .scope import Scope
from .sections import Drawing
from .syntax import parse, with_keywords

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


Validated: TypeAlias = "str | BaseEstimator"  # what is validated: a formula, an estimator or a pipeline
Grid: TypeAlias = Mapping[str, Iterable[object]]
Bindings: TypeAlias = Mapping[str, Named] | Data
PARAMETERS = """
model : str, estimator or Pipeline
    A formula, or a scikit-learn estimator or pipeline, which need not be fitted and is not changed.
data : mapping, DataFrame, array-like or path
    With a formula, what its names stand for, as in `fit`. With an estimator, X.
y : array-like, optional
    With an estimator, the responses or classes.
n : int
    The number of subsamples, resamples or permutations to draw.
fraction : float, default 0.5
    The share of the samples, or of the subjects, in each subsample.
fdr : float, optional
    A false discovery rate, such as 0.1. Each feature and group then gets a q-value, from shuffles of the response.
shuffles : int, default 50
    How many, for `fdr`.
permutations : array-like or path, optional
    Your own shuffles in place of `n`, as shuffles × samples: in each, sample i gets the response of the row that has
    the number in column i, counted from 0.
level : float, default 0.95
    The nominal level of the intervals.
align : {"signs", "procrustes"}, default "signs"
    How each resample's components are matched to the full fit's. For PLS-SVD with no penalty, "procrustes" rotates
    them, which gives components of similar strength far clearer ratios.
folds : int, "loo", str, array-like, splitter or list of (train, test), default 5
    The number of folds, which are stratified by class; leave-one-out; each row's fold, as a column's name with a
    formula or as a value per row; a scikit-learn splitter; or the rows themselves.
    With `study` in the model and no `by`, one study is left out at a time unless a number is given.
repeats : int, default 1
    How many times the folds are drawn.
by : str or array-like, optional
    Each row's subject, so that a subject's rows stay together: a column's name with a formula, or a value per row.
    By default, the model's `multilevel` subject, and any repeating column with a header such as subject or patient_id.
    "none" turns the latter off.
seed : int, optional
    For the random draws. By default the formula's `seed`, or 0.
measure : {"balanced_error", "error", "auc", "rmse", "r2", "correlation", "cindex", "brier"}, optional
    What a model is judged by. By default "balanced_error" for classes, "rmse" for one response, "r2" for several,
    "correlation" for symmetric methods, "cindex" for survival, and "auc" for `family=binomial`.
rule : {"best", "1se"}, default "best"
    Whether tuning takes the best candidate, or the simplest within one standard error of it.
grid : mapping, optional
    With an estimator, the values to tune over, such as ``{"x_penalty__keep": [5, 10]}``, or a list of them for each
    component, such as ``[[4], [5, 10]]``. `x_transform`, `y_transform`, `scale`, `distance` and `x_penalty` take a
    list of whole values, and `method` a list of estimators. A formula uses ``tune(…)``.
**options
    With a formula, any of its options, with ``_`` for ``.``.
"""
documented = parameters_from(PARAMETERS)


class GivenProblem(NamedTuple):
    problem: AnyProblem
    drawing: Drawing


@contextmanager
def problem_context(
    model: Validated,
    data: Bindings,
    y: Data | None,
    grid: Grid | None,
    settings: Mapping[str, object],
    options: Mapping[str, object],
) -> Iterator[GivenProblem]:
    """The arguments that the validating functions share, as a problem. The work is done within this context."""
    if not isinstance(model, str):
        from ..estimators.problems import problem_for

        if options:
            raise PLSError(
                f"{', '.join(options)}: options go with a formula. Set an estimator's parameters on the estimator."
            )
        drawing = Drawing.of(settings)
        last_step = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        own_grid: dict = {name.removeprefix(last_step): values for name, values in (grid or {}).items()}
        yield GivenProblem(problem_for(model, data, y, drawing.by, drawing.search(own_grid)), drawing)
        return
    if y is not None or grid is not None:
        raise PLSError(
            "A formula takes its response from the data and its grid from tune(…), so `y` and `grid` do not apply."
        )
    formula = parse_formula(model, {**options, "seed": settings["seed"]})
    drawing = Drawing.of({**settings, "seed": formula.options.get("seed")})
    with running(formula):
        bound = bind(formula, Scope(data), [drawing.by, drawing.fold_column])
        yield GivenProblem(bound.problem(drawing.by, drawing), bound.with_folds(drawing))


def parse_formula(text: object, options: Mapping[str, object]) -> Formula:
    if not isinstance(text, str):
        raise PLSError(f"Expected a formula such as 'y ~ X', not {text!r:.60}.")
    return with_keywords(parse(text, "lone_formula"), options)


@contextmanager
def running(formula: Formula, scheduler: str | None = None) -> Iterator[None]:
    """The context in which a formula's work is done.

    Dask sends the data and unpickles the reply, so an address in text, which may be someone else's, is never used.
    """
    scheduler = scheduler or formula.scheduler
    if scheduler is None and "scheduler" in formula.options:
        warn(
            "`scheduler` in a formula or a spec is not used, so the work is done on this machine. To send the data to "
            "a cluster that you trust, give its address with the flag --scheduler, or the Python argument scheduler=."
        )
    with connect(scheduler), pointing_at_options(formula):
        yield
