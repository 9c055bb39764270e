"""The functions that validate a formula on data, or an estimator on X and y."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from numpy.typing import ArrayLike

from ..data.types import Data
from ..errors import PLSError
from ..validation import bootstrap as bootstrapping
from ..validation import calibrating, permutation, tuning
from ..validation import stability as subsampling
from ..validation.crossval import Validation
from ..validation.folds import DEFAULT_FOLDS, Folds
from ..validation.problem import AnyProblem, require_pls
from .api import Bindings, parse_formula, running
from .binding import bind
from .docstrings import documented
from .drawing import Drawing
from .scope import Scope

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


Validated: TypeAlias = "str | BaseEstimator"  # what is validated: a formula, an estimator or a pipeline
Grid: TypeAlias = Mapping[str, Iterable[float | Iterable[float]]]


class _Posed(NamedTuple):
    problem: AnyProblem
    drawing: Drawing


@contextmanager
def _posed(
    model: Validated,
    data: Bindings,
    y: Data | None,
    grid: Grid | None,
    settings: Mapping[str, object],
    options: Mapping[str, object],
) -> Iterator[_Posed]:
    """The arguments that the functions below share, as a problem. The work is done within this context."""
    if not isinstance(model, str):
        from ..estimators.problems import problem_for

        if options:
            raise PLSError(
                f"{', '.join(options)}: options go with a formula. Set an estimator's parameters on the estimator."
            )
        drawing = Drawing.of(settings)
        last_step = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        own_grid: dict = {name.removeprefix(last_step): values for name, values in (grid or {}).items()}
        yield _Posed(problem_for(model, data, y, drawing.by, drawing.search(own_grid)), drawing)
        return
    if y is not None or grid is not None:
        raise PLSError(
            "A formula takes its response from the data and its grid from tune(…), so `y` and `grid` do not apply."
        )
    formula = parse_formula(model, {**options, "seed": settings["seed"]})
    drawing = Drawing.of({**settings, "seed": formula.options.get("seed")})
    with running(formula):
        bound = bind(formula, Scope(data), [drawing.by, drawing.fold_column])
        yield _Posed(bound.problem(drawing.by, drawing), bound.with_folds(drawing))


@documented
def cross_validate(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> Validation:
    """Held-out figures for every component count. Whatever is tuned is tuned again inside each fold.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Validation
        The `metrics`, their `table` by number of components, and the held-out `predictions()`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.cross_validate("y ~ X, ncomp=3", {"X": X, "y": y}, folds=5, seed=1)
    >>> result.measure, result.beats_baseline
    ('rmse', True)
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with _posed(model, data, y, grid, settings, options) as posed:
        return Validation(posed.problem, posed.drawing.scheme, measure)


@documented
def tune(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> tuning.Tuning:
    """Choose by cross-validation what ``tune(…)`` marks, or from an estimator's `grid`, and refit.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Tuning
        The `best` values, the `table` of candidates, and the refitted `model`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> pls.tune("y ~ X, method=sPLS, ncomp=1, keepX=tune(1, 5)", {"X": X, "y": y}).choice()
    'ncomp=1, keepX=c(5)'
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with _posed(model, data, y, grid, settings, options) as posed:
        problem = require_pls(posed.problem, "Tuning")
        if problem.search is not None:  # a model that was tuned before is tuned again in the new way
            problem = replace(problem, search=posed.drawing.search(problem.search.grid))
        return tuning.tune(problem, str(parse_formula(model, options)) if isinstance(model, str) else None)


@documented
def calibrate(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> "BaseEstimator":
    """Fit to all rows, and learn outlier limits and intervals or probabilities from cross-validation.

    Whatever is tuned is tuned again inside each fold.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    estimator or Pipeline
        Fitted, with `predict_interval` or `predict_proba`, and with `outlier` in its `diagnostics`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.calibrate("y ~ X, ncomp=3", {"X": X, "y": y})
    >>> list(model.predict_interval(X[:2], level=0.9))
    ['predicted', 'lower', 'upper']
    >>> model.diagnostics(10 * X[:2])["outlier"].tolist()
    [True, True]
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with _posed(model, data, y, grid, settings, options) as posed:
        problem = require_pls(posed.problem, "Calibration")
        formula = str(parse_formula(model, options)) if isinstance(model, str) else None
        return problem.present(calibrating.calibrate(problem, posed.drawing.scheme, formula))


@documented
def stability(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 100,
    fraction: float = 0.5,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    **options: object,
) -> subsampling.Stability:
    """How often each feature and group is selected over `n` subsamples, each a `fraction` of the samples.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Stability
        The frequencies of the `features` and `groups`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSR(1, x_penalty=pls.Lasso(keep=2)), X, y, n=20)
    >>> sorted(result.features["frequency"].nlargest(2).index)
    ['bmi', 's5']
    """
    settings = {"by": by, "seed": seed}
    with _posed(model, data, y, None, settings, options) as posed:
        return subsampling.stability(posed.problem, n, fraction, posed.drawing.seed)


@documented
def bootstrap(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 200,
    level: float = 0.95,
    align: str = "signs",
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    **options: object,
) -> bootstrapping.Bootstrap:
    """Intervals and bootstrap ratios for the weights and coefficients, from `n` resamples.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Bootstrap
        The tables `x_weights`, `y_weights`, and `coefficients` or `y_correlations`; and the `ratios()`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> list(pls.bootstrap(pls.PLSR(2), X, y, n=50).coefficients.columns)
    ['estimate', 'se', 'lower', 'upper', 'ratio']
    """
    settings = {"by": by, "seed": seed}
    with _posed(model, data, y, None, settings, options) as posed:
        return bootstrapping.bootstrap(posed.problem, n, level, posed.drawing.seed, align)


@documented
def permutation_test(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 199,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    **options: object,
) -> permutation.Permutation:
    """A p-value for the cross-validated score from `n` shuffles of the response, and per component for PLS-SVD.

    With `by`, subjects that have one response exchange it, and any other subject has its own rows shuffled.
    For PLS-SVD, `folds="none"` tests the singular values alone, which is far quicker.

    Parameters
    ----------
    {parameters}

    Returns
    -------
    Permutation
        The `p_value`, the observed `score`, and the `null` scores.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> pls.permutation_test(pls.PLSR(2), X, y, n=19).p_value  # the least that 19 shuffles can give
    0.05
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure}
    with _posed(model, data, y, None, settings, options) as posed:
        return permutation.permutation_test(posed.problem, posed.drawing.scheme, n, measure)
