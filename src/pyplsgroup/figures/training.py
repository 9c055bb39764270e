"""How closely a model fits its training rows."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..engine import selection
from ..engine.model import Model
from ..errors import PLSError
from .chart import Chart, axes, whole_ticks
from .colours import INK, ORANGE, block_palette, dashes, marker
from .keys import key


def draw_explained_variance(model: Model, ax: Axes | None = None, block: str | None = None) -> Chart:
    """`block` names a model that is one of several."""
    table = selection.explained_variance(model)
    if "block" in table:
        curves = [(name, rows["x"]) for name, rows in table.groupby("block", sort=False)]
    else:
        curves = [(block or "X", table["x"]), ("Y", table["y"])]
    ax = axes(ax, "Variance explained in training", "Components", "Cumulative variance explained (%)")
    lines, paints, parts = [], list(block_palette(model).values()) or [INK, ORANGE], []
    for k, (name, shares) in enumerate(curves):
        lines += ax.plot(shares.index, shares.cumsum() * 100, color=paints[k], marker=marker(k))
        parts.append(pd.DataFrame({"of": name, "percent": shares.cumsum() * 100}).reset_index())
    whole_ticks(ax)
    ax.set_ylim(0, 102)
    key(ax, lines, [name for name, _ in curves])
    return Chart(ax, pd.concat(parts))


def draw_loss(model: Model, ax: Axes | None = None) -> Chart:
    curves = model.solution.loss_curves
    if not curves:
        raise PLSError(f"Only gradient PLS and attention PLS have a loss curve, and this is {model.method.label}.")
    table = pd.DataFrame({name: pd.Series(curve) for name, curve in curves.items()})
    step = "iteration" if model.method.linear else "epoch"
    table.index = pd.Index(np.arange(len(table)) + (step == "epoch"), name=step)
    ax, lines = axes(ax, "Loss", step.capitalize(), "Loss"), []
    for k, name in enumerate(table):
        lines += ax.plot(table[name], dashes(k), color=(INK, ORANGE)[k])
    whole_ticks(ax)
    if len(lines) > 1:
        key(ax, lines, table.columns)
    return Chart(ax, table.reset_index())
