"""Clustered heat maps: of the signature, and of two blocks' correlations."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from matplotlib.transforms import ScaledTranslation, blended_transform_factory

from ..data.chunks import Execution
from ..data.matrix import Matrix
from ..data.sparse import is_mapping
from ..data.study import default_names
from ..data.table import Data
from ..errors import PLSError, check_count
from ..io.arguments import from_arguments
from ..model.associations import explained_by
from ..model.diagnostics import parts_of
from ..model.inspection import Features
from ..model.model import NewData
from ..products import routes
from ..products.moments import Wanted
from ..runtime.memory import reserve
from . import chart
from .arguments import FeatureLabels, Fitted, Given, documented, sample_column
from .chart import (
    Chart,
    Palette,
    Points,
    all_fitted,
    axes,
    fitting_size,
    font_size,
    group_palette,
    literal,
    literals,
    room,
    some_of,
    width_of_longest,
)
from .legends import colour_key, colour_scale
from .styles import Samples

MOST_SAMPLES = 300
MOST_ASSOCIATED = 10  # components
EXTREME = 3  # standard deviations, at the ends of the colour scale
TREE, BAR, SPACE = 4.0, 0.9, 0.2  # ems
SMALLEST = 0.71  # of the font size: names that would have to be smaller are left out
Edge = Literal["top", "left"]


def columns_of(prepared: Matrix, columns: np.ndarray) -> np.ndarray:
    """Some columns of a block after its steps, in memory."""
    values = np.concatenate([prepared.chunk(span)[:, columns] for span in prepared.spans()]).astype(float)
    if not np.isfinite(values).all():
        prepared.refuse_non_finite()
    return values


def coloured_cells(ax: Axes, cells: np.ndarray, limit: float, label: str) -> None:
    """From blue at −limit to red at +limit, with the scale beside them."""
    image = ax.imshow(cells, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
    colour_scale(ax, image, label).set_ticks([-limit, 0, limit])


def prepared_values(features: Features, shown: pd.DataFrame, rows: Matrix, chosen: np.ndarray) -> np.ndarray:
    """The features shown × the samples chosen, with NaN where a sample lacks a block. Steps see all the rows."""
    values = np.full((len(shown), len(chosen)), np.nan)
    for name, part in zip(features.blocks or [None], parts_of(features.model, rows), strict=True):
        own = np.ones(len(shown), bool) if name is None else (shown["block"] == name).to_numpy()
        present = part.present[chosen]
        if part.prepared is not None and own.any() and present.any():
            prepared = part.prepared.take(np.cumsum(part.present)[chosen[present]] - 1)
            values[np.ix_(own, present)] = columns_of(prepared, shown["place"].to_numpy()[own]).T
    return values


def _z_scores(values: np.ndarray) -> np.ndarray:
    """Row by row. A constant row has zeros."""
    table = pd.DataFrame(values.T)
    spread = table.std().where(table.max() > table.min(), np.inf)
    return ((table - table.mean()) / spread).to_numpy().T


class Tree(NamedTuple):
    order: np.ndarray  # the rows, from the first leaf to the last
    merges: np.ndarray  # SciPy's linkage matrix

    @classmethod
    def of(cls, rows: np.ndarray, method: str) -> "Tree":
        """By Euclidean distance."""
        if len(rows) < 2:
            return cls(np.arange(len(rows)), np.zeros((0, 4)))
        from scipy.cluster.hierarchy import leaves_list, linkage  # slow to import

        merges = linkage(rows, method)
        return cls(leaves_list(merges), merges)

    def forks(self) -> np.ndarray:
        """For each merge, the four corners of its fork, as a place among the leaves and a height."""
        places, heights, found = np.argsort(self.order).tolist(), [0.0] * len(self.order), []
        for first, second, height, _ in self.merges:
            a, b = int(first), int(second)
            found.append([(places[a], heights[a]), (places[a], height), (places[b], height), (places[b], heights[b])])
            places.append((places[a] + places[b]) / 2)
            heights.append(height)
        return np.reshape(found, (-1, 4, 2))


class Margin:
    """Strips along one edge of a heat map, each outside the last. Their depth does not change with its size."""

    def __init__(self, ax: Axes, edge: Edge) -> None:
        self.ax, self.edge, self.depth = ax, edge, 0.0  # in inches

    def _strip(self, ems: float) -> Axes:
        ax, inches, em = self.ax, self.ax.figure.dpi_scale_trans, font_size() / 72
        start, self.depth = self.depth + SPACE * em, self.depth + (SPACE + ems) * em
        corner = inches + ScaledTranslation(0, 1, ax.transAxes)  # type: ignore[arg-type]  # it is affine
        if self.edge == "top":
            strip = ax.inset_axes((0, start, 1, ems * em), transform=blended_transform_factory(ax.transAxes, corner))
        else:
            bounds = (-self.depth, 0, ems * em, 1)
            strip = ax.inset_axes(bounds, transform=blended_transform_factory(corner, ax.transAxes))
        strip.set_axis_off()
        return strip

    def add_bar(self, colours: np.ndarray, title: str | None = None) -> None:
        """`colours` has red, green, blue and opacity for each row or column of the map."""
        strip = self._strip(BAR)
        strip.imshow(colours[None] if self.edge == "top" else colours[:, None], aspect="auto", interpolation="nearest")
        if title is not None:
            strip.annotate(
                literal(title, 20), (1, 0.5), (3, 0), "axes fraction", "offset points", va="center", fontsize="small"
            )

    def add_tree(self, tree: Tree) -> None:
        strip, forks = self._strip(TREE), tree.forks()
        along, tallest = (-0.5, len(tree.order) - 0.5), 1.02 * forks[..., 1].max(initial=0) or 1.0
        if self.edge == "top":
            strip.set(xlim=along, ylim=(0, tallest))
        else:
            strip.set(xlim=(tallest, 0), ylim=along[::-1])
            forks = forks[..., ::-1]
        strip.add_collection(
            LineCollection(list(forks), colors="#333333", linewidths=0.07 * font_size()), autolim=False
        )


def _feature_bars(ax: Axes, margin: Margin, features: Features, shown: pd.DataFrame, groups: Palette) -> None:
    bars = {"Block": (shown["block"], chart.block_palette(features.model)), "Group": (shown["main_group"], groups)}
    for title, (names, palette) in bars.items():
        if palette and names.notna().any():
            margin.add_bar(to_rgba_array(colour_key(ax, names, palette, title, "center", depth_of_names(ax))))


def _make_room(ax: Axes, rows: int) -> None:
    """Enlarge a new figure, so that every row can be named."""
    figure = ax.figure
    assert isinstance(figure, Figure)
    figure.set_size_inches(np.maximum(figure.get_size_inches(), (8, 2.5 + rows * font_size() / 72)))


def draw_signature_heatmap(
    features: Features, groups: Palette, rows: Matrix, samples: Samples, top: int = 50, ax: Axes | None = None
) -> Chart:
    shown, chosen = features.leading(check_count("top", top)), some_of(len(rows), MOST_SAMPLES)
    if shown.empty:
        raise PLSError("The model selected no feature, so it has no signature to show.")
    cells = _z_scores(prepared_values(features, shown, rows, chosen))
    down, across = Tree.of(np.nan_to_num(cells), "ward"), Tree.of(np.nan_to_num(cells).T, "ward")
    cells, shown = cells[np.ix_(down.order, across.order)], shown.iloc[down.order]
    samples, size = samples.take(chosen[across.order]), len(features.signature.drop_duplicates(["block", "place"]))
    extent = f"all {size} features" if len(shown) == size else f"leading {len(shown)} of {size:,} features"
    extent += f", {len(chosen)} of {len(rows):,} samples" if len(chosen) < len(rows) else ""
    is_new, ax = ax is None, axes(ax, f"The signature ({extent})")
    if is_new:
        _make_room(ax, len(shown))
    coloured_cells(ax, cells, EXTREME, "Standard deviations")
    name_cells(ax, shown["label"].tolist(), samples.names.tolist())
    above, beside = Margin(ax, "top"), Margin(ax, "left")
    for column in samples.columns:
        above.add_bar(column.colours(), column.title)
        column.add_key(ax, depth_of_names(ax))
    _feature_bars(ax, beside, features, shown, groups)
    above.add_tree(across)
    beside.add_tree(down)
    _lift_title(ax, above)
    about = shown[["feature", "label", "block", "group"]].dropna(axis=1, how="all").reset_index(drop=True)
    table = pd.concat([about, pd.DataFrame(cells, columns=samples.names)], axis=1)
    remark = (
        "Each feature is standardised after its steps. Rows and columns are clustered by Ward's method. "
        "Features chosen on these samples set them apart more cleanly than they would new ones."
    )
    columns = np.column_stack([np.arange(len(chosen)), np.full(len(chosen), np.nan)])
    return Chart(ax, table, [Points(ax, columns, samples.descriptions())], remark)


def _lift_title(ax: Axes, margin: Margin) -> None:
    ax.set_title(ax.get_title("left"), loc="left", fontsize="medium", fontweight="bold", y=1, pad=72 * margin.depth + 4)


def _correlations(x: Matrix, y: Matrix) -> np.ndarray:
    """X's columns by Y's. A constant column has zeros."""
    reserve(40 * x.shape[1] * y.shape[1], "The correlation heat map", "Pass the selected columns only.")
    sums = routes.measure(x, y, Wanted(), Execution())
    bound = np.outer(np.sqrt(sums.y.squares), np.sqrt(sums.x.squares))
    return np.divide(np.asarray(sums.yx), bound, out=np.zeros(bound.shape), where=bound > 0).T


def _strongest(matrix: np.ndarray, most: int) -> np.ndarray:
    """The rows with the strongest entries."""
    return np.sort(np.argsort(-np.abs(matrix).max(axis=1), kind="stable")[:most])


def _names(side: str, block: Matrix) -> pd.Index:
    return default_names(side, block.shape[1]) if block.columns is None else block.columns


def draw_correlation_heatmap(x: Matrix, y: Matrix, top: int = 30, ax: Axes | None = None) -> Chart:
    matrix = _correlations(x, y)
    columns = _strongest(matrix.T, check_count("top", top))
    rows = _strongest(matrix[:, columns], top)
    cells = matrix[np.ix_(rows, columns)]
    down, across = Tree.of(cells, "complete"), Tree.of(cells.T, "complete")
    table = pd.DataFrame(cells, _names("X", x)[rows], _names("Y", y)[columns]).iloc[down.order, across.order]
    title = "Correlations between X and Y"
    ax = axes(ax, title if cells.shape == matrix.shape else f"{title} (strongest)")
    coloured_cells(ax, table.to_numpy(), 1, "Correlation")
    name_cells(ax, table.index.tolist(), table.columns.tolist(), smallest=0)
    above = Margin(ax, "top")
    above.add_tree(across)
    Margin(ax, "left").add_tree(down)
    _lift_title(ax, above)
    return Chart(ax, table.rename_axis("feature").reset_index(allow_duplicates=True))


def draw_associations(table: pd.DataFrame, ax: Axes | None = None) -> Chart:
    shares = table.filter(regex=r"^comp\d").iloc[:, :MOST_ASSOCIATED].to_numpy(float)
    names = table["column"].astype(str) + (" in " + table["block"] if "block" in table else "")
    ax = axes(ax, "What each component follows", "Component")
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for i, j in np.argwhere(~np.isnan(shares)):
        paint = "white" if shares[i, j] > 0.55 else "black"
        ax.text(j, i, f"{shares[i, j]:.0%}", ha="center", va="center", fontsize="small", color=paint)
    ax.set_xticks(range(shares.shape[1]), map(str, range(1, shares.shape[1] + 1)))
    ax.set_yticks(range(len(table)), literals(names))
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0)
    remark = (
        "The share of each score's variance that a column explains: by a line if it is an amount, or by its levels."
    )
    return Chart(ax, table, remark=remark)


def name_cells(ax: Axes, rows: Sequence[object], columns: Sequence[object], smallest: float = SMALLEST) -> None:
    """On the right of the map and under it."""
    space = room(ax)
    ax.yaxis.tick_right()

    def name(axis: Axis, names: Sequence[object], length: float, depth: float) -> float:
        """Gives the depth that the names take."""
        size = fitting_size(length, len(names))
        shown = all_fitted(names, size, depth) if size >= smallest * font_size() else []
        axis.set_tick_params(length=0, pad=2)
        axis.set_ticks(range(len(shown)), shown, fontsize=size)
        return width_of_longest(shown, size)

    taken = name(ax.yaxis, rows, space.height, space.width / 3)
    name(ax.xaxis, columns, min(space.width, 1.05 * space.width - taken), 9 * font_size())
    for label in ax.get_xticklabels():
        label.set(rotation=90, rotation_mode="anchor", ha="right", va="center")
    ax.spines[:].set_visible(False)


def depth_of_names(ax: Axes) -> float:
    """Of those under the map, in points."""
    depths = [label.get_window_extent().height for label in ax.get_xticklabels()]
    return max(depths, default=0) * 72 / ax.figure.dpi + font_size()


@documented
def signature_heatmap(
    model: Fitted,
    X: NewData,
    y: Data | None = None,
    top: int = 50,
    ax: Axes | None = None,
    *,
    colour: Data | None = None,
    labels: "FeatureLabels | None" = None,
) -> Axes:
    """Plot the selected features by the samples, with both clustered, and a bar for the response.

    Each feature is standardised after its steps. Of more than 300 samples, 300 are drawn at random.

    Parameters
    ----------
    top : int, default 50
        The most features to show. Those with the largest weights are taken in turn from each component and block.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The dendrograms and bars are its `child_axes`.
    colour : array or series, optional
        Another column about the samples, which gets a second bar.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = pls.PLSDA(x_penalty=pls.Lasso(3)).fit(X, y)
    >>> pls.plot.signature_heatmap(model, X, y).images[0].get_array().shape
    (6, 178)
    """
    given = Given.of(model)
    given.model.require_linear()
    rows, _, samples = given.sampled(X, y, colour)
    return draw_signature_heatmap(given.features("x", labels), group_palette(given.model), rows, samples, top, ax).ax


@documented
def correlation_heatmap(X: Data | Matrix, Y: Data | Matrix, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot the correlations between two blocks, with X down, Y across and a dendrogram for each.

    Parameters
    ----------
    X, Y : array, data frame or path
        The two blocks, for the same samples.
    top : int, default 30
        A block with more columns than this shows its strongest.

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
    return draw_correlation_heatmap(study.x, study.y, top, ax).ax


@documented
def associations(model: Fitted, X: NewData, columns: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """Plot how much of each component each of some columns about the samples explains.

    Parameters
    ----------
    columns : DataFrame
        Joined to X as y is. Text, and up to ten whole numbers, are taken for levels.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> [text.get_text() for text in pls.plot.associations(pls.PCA().fit(X), X, y.to_frame()).texts]
    ['93%', '17%']
    """
    given = Given.of(model)
    rows = given.rows(X)
    joined = [own for name in columns if (own := sample_column(rows, columns[name], str(name))) is not None]
    return draw_associations(explained_by(given.model, given.model.block_scores(rows), joined), ax).ax
