"""sPLSda, gPLSda and sgPLSda."""

from numpy.typing import ArrayLike

from ..data.types import Data
from .arguments import BlockArguments, Regularised, class_study, required
from .docstrings import documented
from .request import Request
from .result import Fit


@documented
def sPLSda(
    X: Data, Y: Data, ncomp: int = 2, keepX: ArrayLike | None = None, max_iter: int = 500, tol: float = 1e-6
) -> Fit:
    """Sparse PLS discriminant analysis.

    Parameters
    ----------
    {X}
    {Y}
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The columns to keep: one number, or one for each component. By default, all.
    {max_iter}
    {tol}

    Returns
    -------
    dict
        The keys of `sPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.sPLSda(X, Y, ncomp=1, keepX=3)
    >>> fit["names"]["Y"]
    ['case', 'control']
    >>> r.select_spls(fit)["select.X.total"]
    array([1, 2, 3])
    """
    x = BlockArguments(keepX)
    return Request(Regularised.SPARSE, class_study(X, Y), ncomp, x, max_iter=max_iter, tol=tol).fit()


@documented
def gPLSda(
    X: Data,
    Y: Data,
    ncomp: int = 2,
    keepX: ArrayLike | None = None,
    max_iter: int = 500,
    tol: float = 1e-6,
    ind_block_x: ArrayLike | None = None,
) -> Fit:
    """Group PLS discriminant analysis.

    Parameters
    ----------
    {X}
    {Y}
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.
    {max_iter}
    {tol}
    {ind_block_x}

    Returns
    -------
    dict
        The keys of `gPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.gPLSda(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8])
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3, 4])
    """
    x = BlockArguments(keepX, ind_block_x)
    return Request(Regularised.GROUP, class_study(X, Y), ncomp, x, max_iter=max_iter, tol=tol).fit()


@documented
def sgPLSda(
    X: Data,
    Y: Data,
    ncomp: int = 2,
    keepX: ArrayLike | None = None,
    max_iter: int = 500,
    tol: float = 1e-6,
    ind_block_x: ArrayLike | None = None,
    alpha_x: ArrayLike | None = None,
    upper_lambda: float = 1e5,
) -> Fit:
    """Sparse group PLS discriminant analysis.

    Parameters
    ----------
    {X}
    {Y}
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.
    {max_iter}
    {tol}
    {ind_block_x}
    {alpha_x}
    {upper_lambda}

    Returns
    -------
    dict
        The keys of `sgPLS`, and "ind.mat", the 0/1 matrix with a column per class.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = np.repeat(["case", "control"], 20)
    >>> X[:20, :3] += 3
    >>> fit = r.sgPLSda(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8], alpha_x=0.95)
    >>> r.select_sgpls(fit)["select.X.total"]
    array([1, 2, 3])
    """
    x = BlockArguments(keepX, ind_block_x, required("alpha_x", alpha_x))
    kind, study = Regularised.SPARSE_GROUP, class_study(X, Y)
    return Request(kind, study, ncomp, x, max_iter=max_iter, tol=tol, upper_lambda=upper_lambda).fit()
