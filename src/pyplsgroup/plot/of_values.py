"""The values of the leading features: by class, and as a network of their correlations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from ..data.matrix import Matrix
from ..data.study import Study
from ..data.table import Data
from ..errors import PLSError, check_count
from ..model.inspection import Features
from ..model.model import NewData
from .arguments import FeatureLabels, Fitted, Given, documented
from .chart import (
    INK,
    ORANGE,
    SMALL,
    Chart,
    Points,
    all_fitted,
    axes,
    block_palette,
    fitting_size,
    font_size,
    room,
    some_of,
    thinned,
)
from .legends import dot, key
from .of_heatmaps import columns_of, prepared_values
from .styles import Samples

MOST_CLASSES, MOST_SAMPLES = 12, 500
ACROSS = 5  # panels
CANDIDATES, CORRELATED_ROWS = 200, 5000  # the most features and rows from which edges are found
SIGNS = {"positive": "#B2182B", "negative": "#2166AC"}


def _qualified(shown: pd.DataFrame) -> pd.Series:
    """Labels, with the block in front of any that two blocks have."""
    labels = shown["label"].astype(str)
    is_shared = shown.groupby(labels.to_numpy())["block"].transform("nunique") > 1
    return labels.mask(is_shared, shown["block"].astype(str) + "$" + labels)


def draw_values_by_class(
    features: Features, rows: Matrix, samples: Samples, top: int = 10, ax: Axes | None = None
) -> Chart:
    shown, chosen = features.leading(check_count("top", top)), some_of(len(rows), MOST_SAMPLES)
    samples, values = samples.take(chosen), prepared_values(features, shown, rows, chosen)
    if (classes := samples.classes) is None or shown.empty:
        raise PLSError("This plot needs the samples' classes, and a model that has selected some feature.")
    extent = f", in {len(chosen)} of {len(rows):,} samples" * (len(chosen) < len(rows))
    ax, names = axes(ax, f"The {len(shown)} leading features by class{extent}"), _qualified(shown)
    ax.set_axis_off()
    across, down = min(len(shown), ACROSS), -(-len(shown) // ACROSS)
    lanes = pd.Index(classes.present).get_indexer(classes.codes)
    places, dots, marks = lanes + np.random.default_rng(0).uniform(-0.25, 0.25, len(lanes)), thinned(len(lanes)), []
    titles = all_fitted(names, SMALL * font_size(), 0.75 * room(ax).width / across)
    for k, (title, own) in enumerate(zip(titles, values, strict=True)):
        panel = ax.inset_axes(
            ((k % across + 0.25) / across, 1 - (k // across + 0.96) / down, 0.73 / across, 0.8 / down)
        )
        groups = [own[(lanes == lane) & ~np.isnan(own)] for lane in range(len(classes.present))]
        lines = {"linewidth": 0.6, "color": "black"}
        styles: dict = dict.fromkeys(["boxprops", "medianprops", "whiskerprops"], lines)
        panel.boxplot(groups, positions=range(len(groups)), widths=0.7, showfliers=False, showcaps=False, **styles)
        points = np.column_stack([places, own])
        for code, members in classes.members.items():
            dots._replace(size=dots.size / 3).draw(panel, points[members], classes.colour(code))
        panel.set_title(title, fontsize="small", pad=2)
        panel.set_xticks([])
        panel.locator_params(axis="y", nbins=3)
        panel.yaxis.set_major_formatter("{x:g}")
        panel.spines[["top", "right"]].set_visible(False)
        marks.append(Points(panel, points, samples.descriptions()))
    classes.add_key(ax, gap=0)
    remark = (
        "They have the largest weights of each component. Values are after any steps; boxes show the quartiles. "
        "Features chosen on these samples differ more here than they would in new ones."
    )
    return Chart(ax, samples.table(dict(zip(names, values, strict=True))), marks, remark)


def _nodes(features: Features, study: Study) -> tuple[pd.DataFrame, np.ndarray]:
    """The leading features, and the responses if X is one block, with their values in some rows."""
    model, chosen = features.model, some_of(len(study), CORRELATED_ROWS)
    shown = features.leading(CANDIDATES)
    values = prepared_values(features, shown, model.rows(study.x), chosen)
    if len(model.blocks) > 1:
        return shown, values
    model.require_response()
    responses = Features.of(model, "Y").leading(CANDIDATES)
    of_y = columns_of(model.y_block(study).take(chosen), responses["place"].to_numpy()).T
    return pd.concat([shown.assign(block="X"), responses.assign(block="Y")]), np.vstack([values, of_y])


def draw_network(features: Features, study: Study, top: int = 50, ax: Axes | None = None) -> Chart:
    nodes, values = _nodes(features, study)
    nodes = nodes.reset_index(drop=True)
    blocks, names = nodes["block"].to_numpy(), _qualified(nodes).to_numpy()
    correlations = pd.DataFrame(values.T).corr().fillna(0).to_numpy()
    pairs = np.argwhere(np.triu(blocks[:, None] != blocks) & (correlations != 0))
    pairs = pairs[np.argsort(-np.abs(correlations[tuple(pairs.T)]), kind="stable")[: check_count("top", top)]]
    strengths = correlations[tuple(pairs.T)]
    edges = pd.DataFrame({"source": names[pairs[:, 0]], "target": names[pairs[:, 1]]})
    edges["interaction"], edges["correlation"] = np.where(strengths > 0, *SIGNS), strengths
    edges["source_block"], edges["target_block"] = blocks[pairs.T]
    ax = axes(ax, f"Network of the {len(edges)} strongest correlations between blocks")
    ax.set_axis_off()
    palette = block_palette(features.model) if len(features.model.blocks) > 1 else {"X": INK, "Y": ORANGE}
    linked = pd.unique(pairs.ravel())
    ranks = pd.Index(list(palette)).get_indexer(blocks[linked])
    linked, ranks = linked[np.argsort(ranks, kind="stable")], np.sort(ranks)
    angles = 2 * np.pi * (np.arange(len(linked)) + ranks) / (len(linked) + len(palette))  # with a gap between blocks
    places, radius = np.zeros((len(nodes), 2)), min(room(ax)) / 2 / 1.6
    places[linked] = np.column_stack([np.cos(angles), np.sin(angles)])
    for (a, b), strength in zip(pairs[::-1], strengths[::-1], strict=True):
        curve = Path([places[a], (places[a] + places[b]) / 8, places[b]], [Path.MOVETO, Path.CURVE3, Path.CURVE3])
        paint = SIGNS["positive" if strength > 0 else "negative"]
        ax.add_patch(PathPatch(curve, fill=False, color=paint, linewidth=1.6 * strength**2, alpha=0.7))
    ax.scatter(
        places[linked, 0], places[linked, 1], 3 * font_size(), [palette[block] for block in blocks[linked]], zorder=3
    )
    size = fitting_size(5 * radius, len(linked))
    for j, angle, text in zip(linked, np.degrees(angles), all_fitted(names[linked], size, 0.55 * radius), strict=True):
        is_left = places[j, 0] < 0
        turn: dict = {
            "rotation": angle - 180 * is_left,
            "rotation_mode": "anchor",
            "ha": "right" if is_left else "left",
        }
        ax.text(1.05 * places[j, 0], 1.05 * places[j, 1], text, va="center", fontsize=size, **turn)
    ax.set(xlim=(-1.6, 1.6), ylim=(-1.6, 1.6), aspect="equal")
    handles = [*map(dot, palette.values()), *(Line2D([], [], color=paint) for paint in SIGNS.values())]
    key(ax, handles, [*palette, *SIGNS], gap=0)
    remark = (
        "Pearson's, among the leading features after any steps. Selection makes them stronger here than in new "
        f"samples. The weakest shown is {np.abs(strengths).min(initial=1):.2f}. Cytoscape opens the CSV as a network."
    )
    return Chart(ax, edges, [Points(ax, places[linked], names[linked].tolist())], remark)


@documented
def values_by_class(
    model: Fitted, X: NewData, y: Data, top: int = 10, ax: Axes | None = None, *, labels: "FeatureLabels | None" = None
) -> Axes:
    """Plot the values of the features with the largest weights, each in a panel with a box for every class.

    Parameters
    ----------
    y : array, series or path
        The samples' classes.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> len(pls.plot.values_by_class(pls.PLSDA().fit(X, y), X, y, top=4).child_axes)
    4
    """
    given = Given.of(model)
    rows, _, samples = given.sampled(X, y)
    return draw_values_by_class(given.features("x", labels), rows, samples, top, ax).ax


@documented
def network(
    model: Fitted, X: NewData, y: Data, top: int = 50, ax: Axes | None = None, *, labels: "FeatureLabels | None" = None
) -> Axes:
    """Plot the strongest correlations of the selected features: across blocks or, for one block, with the responses.

    Parameters
    ----------
    y : array, data frame or path
        The samples' responses or classes.
    top : int, default 50
        The most edges.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> len(pls.plot.network(pls.PLSR().fit(X, Y), X, Y).patches)
    9
    """
    given = Given.of(model)
    return draw_network(given.features("x", labels), given.model.study_of(given.data(X), y), top, ax).ax
