"""Clustered heat maps: of the signature, and of two blocks' correlations."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..data.block import Matrix
from ..data.chunks import Execution
from ..data.study import default_names
from ..engine.diagnostics import parts_of
from ..engine.signature import Features
from ..errors import PLSError, check_count
from ..products import routes
from ..products.moments import Wanted
from ..runtime.memory import reserve
from . import colours
from .chart import Chart, Points, axes, font_size
from .clustering import Margin, Tree, depth_of_names, name_cells
from .colours import Palette
from .keys import colour_key, colour_scale
from .looks import Samples
from .marks import some_of

MOST_SAMPLES = 300
EXTREME = 3  # standard deviations, at the ends of the colour scale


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


def _prepared_values(features: Features, shown: pd.DataFrame, rows: Matrix, chosen: np.ndarray) -> np.ndarray:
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


def _feature_bars(ax: Axes, margin: Margin, features: Features, shown: pd.DataFrame, groups: Palette) -> None:
    bars = {"Block": (shown["block"], colours.block_palette(features.model)), "Group": (shown["main_group"], groups)}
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
    cells = _z_scores(_prepared_values(features, shown, rows, chosen))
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
