"""The functions that cross-validate, tune or calibrate a formula on data, or an estimator on X and y."""

from dataclasses import replace
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from ..data.types import Data
from ..validation import calibrating, tuning
from ..validation.crossval import Validation
from ..validation.folds import DEFAULT_FOLDS, Folds
from ..validation.problem import require_pls
from .api import Bindings, parse_formula
from .docstrings import documented
from .posing import Grid, Validated, problem_context

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator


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
    with problem_context(model, data, y, grid, settings, options) as given:
        return Validation(given.problem, given.drawing.scheme, measure)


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
    with problem_context(model, data, y, grid, settings, options) as given:
        problem = require_pls(given.problem, "Tuning")
        if problem.search is not None:  # a model that was tuned before is tuned again in the new way
            problem = replace(problem, search=given.drawing.search(problem.search.grid))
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
    with problem_context(model, data, y, grid, settings, options) as given:
        problem = require_pls(given.problem, "Calibration")
        formula = str(parse_formula(model, options)) if isinstance(model, str) else None
        return problem.present(calibrating.calibrate(problem, given.drawing.scheme, formula))
