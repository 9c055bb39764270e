"""What a fit selected and explained."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from ..errors import PLSError
from ..report.feature_plots import correlation_heatmap
from .arguments import Fit, checked

MOST_SHOWN = 1000


def select_spls(model: Fit) -> dict[str, Any]:
    """The selected columns of each component, and of any. Their names are in `model["names"]`."""
    chosen = {side: checked(model, "select_spls")["loadings"][side] != 0 for side in "XY"}
    each = {f"select.{side}": [np.flatnonzero(column) + 1 for column in chosen[side].T] for side in "XY"}
    return each | {f"select.{side}.total": np.flatnonzero(chosen[side].any(axis=1)) + 1 for side in "XY"}


def select_sgpls(model: Fit) -> dict[str, Any]:
    """The selected columns, also by group. A side without groups has None throughout."""
    if "ind.block.x" not in checked(model, "select_sgpls"):
        raise PLSError("select_sgpls needs a gPLS or sgPLS fit. For sPLS, use select_spls.")
    columns = select_spls(model)
    result: dict[str, Any] = {}
    for side in "XY":
        sizes = parts = None
        if groups := model.estimator._state.groups.get(side):
            parts = [
                np.split(chosen, np.searchsorted(chosen, groups.pointer[1:-1], "right"))
                for chosen in columns[f"select.{side}"]
            ]
            sizes = np.array([np.diff(groups.pointer), *([len(part) for part in each] for each in parts)]).T
        else:
            columns |= {f"select.{side}": None, f"select.{side}.total": None}
        result |= {f"group.size.{side}": sizes, f"select.group.{side}": parts}
    return result | columns


def per_variance(object: Fit) -> dict[str, np.ndarray]:
    """The mean share of the variance of the (selected) Y columns that each component explains."""
    if checked(object, "per_variance")["mode"] != "regression":
        raise PLSError('per_variance needs mode="regression".')
    model = object.estimator._model
    used = model.y.norms > 0
    if np.any(object["keepY"] != len(used)):
        used &= model.y.weights.any(axis=1)
    shares = np.square(model.correlations(model.y))[used].sum(axis=0) / max(used.sum(), 1)
    return {"perX": shares, "cum.perX": np.cumsum(shares)}


def plotcim(matX: Any, matY: Any, cexCol: float = 0.5, cexRow: float = 1, ax: Axes | None = None) -> Axes:
    """The clustered heat map of the correlations of every column, with X across and Y down as in R."""
    ax = correlation_heatmap(matY, matX, MOST_SHOWN, ax)
    for axis, size in ((ax.xaxis, cexCol), (ax.yaxis, cexRow)):
        axis.set_tick_params(labelsize=min(10 * size, 300 / len(axis.get_ticklabels())), length=0)
    return ax
