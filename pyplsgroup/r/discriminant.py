"""sPLSda, gPLSda and sgPLSda."""

from numpy.typing import ArrayLike

from ..data.types import Data
from .arguments import BlockArguments, Regularised, class_study, required
from .request import Request
from .result import Fit


def sPLSda(
    X: Data, Y: Data, ncomp: int = 2, keepX: ArrayLike | None = None, max_iter: int = 500, tol: float = 1e-6
) -> Fit:
    """Sparse PLS discriminant analysis.

    Parameters
    ----------
    X : array-like, data frame or path
        The predictors, with a row per sample.
    Y : array-like or path
        Each sample's class. Classes are numbered in a Categorical's order, and otherwise sorted.
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The columns to keep: one number, or one for each component. By default, all.
    max_iter : int, default 500
        The most iterations for a component.
    tol : float, default 1e-6
        The change in the X weights at which a component has converged.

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
    X : array-like, data frame or path
        The predictors, with a row per sample.
    Y : array-like or path
        Each sample's class. Classes are numbered in a Categorical's order, and otherwise sorted.
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.
    max_iter : int, default 500
        The most iterations for a component.
    tol : float, default 1e-6
        The change in the X weights at which a component has converged.
    ind_block_x : sequence of int
        The last column of each group of X but the final one, counting from 1.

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
    X : array-like, data frame or path
        The predictors, with a row per sample.
    Y : array-like or path
        Each sample's class. Classes are numbered in a Categorical's order, and otherwise sorted.
    ncomp : int, default 2
        The number of components.
    keepX : int or sequence of int, optional
        The groups to keep: one number, or one for each component. By default, all.
    max_iter : int, default 500
        The most iterations for a component.
    tol : float, default 1e-6
        The change in the X weights at which a component has converged.
    ind_block_x : sequence of int
        The last column of each group of X but the final one, counting from 1.
    alpha_x : float or sequence of float
        From 0 to 1: how much the columns within the kept groups of X are thinned.
    upper_lambda : float, default 1e5
        In R, the bound of a root search. The roots are exact here, so it has no effect.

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
