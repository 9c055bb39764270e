"""The functions that refit a formula or an estimator to subsamples, resamples or shuffles of its data."""

from numpy.typing import ArrayLike

from ..data.types import Data
from ..validation import bootstrap as bootstrapping
from ..validation import permutation
from ..validation import stability as subsampling
from ..validation.folds import DEFAULT_FOLDS, Folds
from .api import Bindings
from .docstrings import documented
from .posing import Validated, problem_context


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
    with problem_context(model, data, y, None, settings, options) as given:
        return subsampling.stability(given.problem, n, fraction, given.drawing.seed)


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
    with problem_context(model, data, y, None, settings, options) as given:
        return bootstrapping.bootstrap(given.problem, n, level, given.drawing.seed, align)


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
    with problem_context(model, data, y, None, settings, options) as given:
        return permutation.permutation_test(given.problem, given.drawing.scheme, n, measure)
