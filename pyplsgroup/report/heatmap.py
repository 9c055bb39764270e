"""The clustered heat map of two blocks' correlations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from ..data.block import Block
from ..data.chunks import Execution
from ..data.sparse import is_mapping
from ..data.study import default_names, from_arguments
from ..data.types import Data
from ..errors import PLSError
from ..products import routes
from ..products.moments import Wanted
from ..runtime.memory import reserve
from .style import axes, literal


def _correlations(x: Block, y: Block) -> np.ndarray:
    """X's columns by Y's. A constant column has zeros."""
    reserve(40 * x.shape[1] * y.shape[1], "The correlation heat map", "Pass the selected columns only.")
    sums = routes.measure(x, y, Wanted(), Execution())
    bound = np.outer(np.sqrt(sums.y.squares), np.sqrt(sums.x.squares))
    return np.divide(np.asarray(sums.yx), bound, out=np.zeros(bound.shape), where=bound > 0).T


def _clustered(matrix: np.ndarray, most: int) -> np.ndarray:
    """The rows with the strongest entries, in the order of their dendrogram."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    rows = np.sort(np.argsort(-np.abs(matrix).max(axis=1), kind="stable")[:most])
    return rows[leaves_list(linkage(matrix[rows], "complete"))] if len(rows) > 1 else rows


def _name_columns(axis: Axis, side: str, block: Block, shown: np.ndarray, rotation: int) -> None:
    names = default_names(side, block.shape[1]) if block.columns is None else block.columns
    labels = [literal(name, 18) for name in names[shown]]
    axis.set_ticks(range(len(shown)), labels, fontsize=min(9, 210 / len(shown)), rotation=rotation)


def correlation_heatmap(X: Data | Block, Y: Data | Block, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot the correlations between two blocks, clustered, with X down and Y across.

    Parameters
    ----------
    X, Y : array, data frame or path
        The two blocks, for the same samples.
    top : int, default 30
        A block with more columns than this shows its strongest.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.correlation_heatmap(X, Y, top=2).get_title("left")
    'Correlations between X and Y (strongest)'
    """
    if is_mapping(X):
        raise PLSError("This plot takes one block as X. For those of a model of several, see `linked_features`.")
    study = from_arguments(X, Y, classify=False)
    matrix = _correlations(study.x, study.y)
    columns = _clustered(matrix.T, top)
    rows = _clustered(matrix[:, columns], top)
    shown = matrix[np.ix_(rows, columns)]
    title = "Correlations between X and Y"
    ax = axes(ax, title if shown.shape == matrix.shape else f"{title} (strongest)")
    image = ax.imshow(shown, cmap="RdBu_r", vmin=-1, vmax=1, aspect="auto", interpolation="nearest")
    _name_columns(ax.yaxis, "X", study.x, rows, rotation=0)
    _name_columns(ax.xaxis, "Y", study.y, columns, rotation=90)
    ax.figure.colorbar(image, ax=ax, label="Correlation")
    return ax
