"""What a fit selected and explained."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.groups import Groups
from ..data.table import Data
from ..errors import PLSError
from ..model.model import model_of
from .arguments import Fit, require_sgpls

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 1000


def select_spls(model: Fit) -> dict[str, Any]:
    """The columns that a fit selected, counting from 1. Their names are in `model["names"]`.

    Parameters
    ----------
    model : dict
        The result of `sPLS`, `gPLS`, `sgPLS` or one of their da forms.

    Returns
    -------
    dict
        "select.X" and "select.Y" list each component's columns, and "select.X.total" and "select.Y.total" those of any.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> fit = r.sPLS(X, X[:, 1] - X[:, 6], ncomp=1, keepX=2)
    >>> r.select_spls(fit)["select.X"]
    [array([2, 7])]
    """
    weights = require_sgpls(model, "select_spls")["loadings"]
    return {
        "select.X": [np.flatnonzero(component) + 1 for component in weights["X"].T],
        "select.Y": [np.flatnonzero(component) + 1 for component in weights["Y"].T],
        "select.X.total": np.flatnonzero(weights["X"].any(axis=1)) + 1,
        "select.Y.total": np.flatnonzero(weights["Y"].any(axis=1)) + 1,
    }


def select_sgpls(model: Fit) -> dict[str, Any]:
    """The columns that a fit selected, also by group.

    Parameters
    ----------
    model : dict
        The result of `gPLS`, `sgPLS` or one of their da forms.

    Returns
    -------
    dict
        The keys of `select_spls`. "select.group.X" splits each component's columns by group, and "group.size.X" has a
        row per group: its size, and how many of its columns each component selected. Y has the same keys, which are
        all None if it has no groups.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> fit = r.gPLS(X, Y, ncomp=1, keepX=1, ind_block_x=[4, 8])
    >>> r.select_sgpls(fit)["group.size.X"]
    array([[4, 4],
           [4, 0],
           [4, 0]])
    """
    if "ind.block.x" not in require_sgpls(model, "select_sgpls"):
        raise PLSError("select_sgpls needs a gPLS or sgPLS fit. For sPLS, use select_spls.")
    by_column = select_spls(model)
    by_group: dict[str, Any] = {}
    for side in "XY":
        groups = model_of(model).columns(side).groups
        if groups is None:
            by_column[f"select.{side}"] = by_column[f"select.{side}.total"] = None
            by_group[f"group.size.{side}"] = by_group[f"select.group.{side}"] = None
            continue
        components = [_split(columns, groups) for columns in by_column[f"select.{side}"]]
        sizes = [np.diff(groups.pointer)]
        for parts in components:
            sizes.append(np.array([len(part) for part in parts]))
        by_group[f"group.size.{side}"] = np.column_stack(sizes)
        by_group[f"select.group.{side}"] = components
    return by_group | by_column


def _split(columns: np.ndarray, groups: Groups) -> list[np.ndarray]:
    """Sorted column numbers, counting from 1, by contiguous group."""
    cuts = groups.pointer[1:-1]
    return np.split(columns, np.searchsorted(columns, cuts, "right"))


def per_variance(object: Fit) -> dict[str, np.ndarray]:
    """The mean share of the variance of the (selected) Y columns that each component explains.

    Parameters
    ----------
    object : dict
        The result of `sPLS`, `gPLS`, `sgPLS` or one of their da forms, but not in canonical mode.

    Returns
    -------
    dict
        "perX" has each component's share, and "cum.perX" their running total.

    Examples
    --------
    >>> import numpy as np
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> Y = X[:, :3] + 0.1 * rng.normal(size=(40, 3))
    >>> shares = r.per_variance(r.sPLS(X, Y, ncomp=6))
    >>> bool(shares["cum.perX"][-1] > 0.9)
    True
    """
    solution = model_of(require_sgpls(object, "per_variance")).solution
    if solution.mode.symmetric:
        raise PLSError('per_variance needs mode="regression".')
    used = solution.y.norms > 0
    if np.any(object["keepY"] != len(used)):
        used &= solution.y.weights.any(axis=1)
    shares = np.square(solution.correlations(solution.y))[used].sum(axis=0) / max(used.sum(), 1)
    return {"perX": shares, "cum.perX": np.cumsum(shares)}


def plotcim(matX: Data, matY: Data, cexCol: float = 0.5, cexRow: float = 1, ax: "Axes | None" = None) -> "Axes":
    """The clustered heat map of the correlations between two blocks, with dendrograms, X across and Y down as in R.

    Parameters
    ----------
    matX, matY : array-like, data frame or path
        The two blocks, with a row per sample. Of more than 1,000 columns, the strongest are shown.
    cexCol, cexRow : float, default 0.5 and 1
        The relative size of the labels across and down.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, in a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        The axes drawn in.

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from pyplsgroup import r
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(40, 12))
    >>> ax = r.plotcim(X[:, :8], X[:, 8:], ax=Figure().add_subplot())
    >>> ax.images[0].get_array().shape
    (4, 8)
    """
    from ..plot.of_heatmaps import correlation_heatmap

    ax = correlation_heatmap(matY, matX, MOST_SHOWN, ax)
    for axis, size in ((ax.xaxis, cexCol), (ax.yaxis, cexRow)):
        fitting = axis.get_ticklabels()[0].get_fontsize()
        axis.set_tick_params(labelsize=min(10 * size, float(fitting) * max(size, 1)))
    return ax
