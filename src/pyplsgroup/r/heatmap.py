"""plotcim."""

from typing import TYPE_CHECKING

from ..data.types import Data

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_SHOWN = 1000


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
    from ..plot.of_features import correlation_heatmap

    ax = correlation_heatmap(matY, matX, MOST_SHOWN, ax)
    for axis, size in ((ax.xaxis, cexCol), (ax.yaxis, cexRow)):
        fitting = axis.get_ticklabels()[0].get_fontsize()
        axis.set_tick_params(labelsize=min(10 * size, float(fitting) * max(size, 1)))
    return ax
