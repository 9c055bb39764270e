"""One number for each feature: as bars for the largest, or as a line along a spectrum."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from ..data.spectral import Spectrum
from ..data.table import as_text
from ..model.inspection import Features
from . import chart
from .chart import (
    DENSE,
    GREY,
    INK,
    PALE,
    Chart,
    Palette,
    Points,
    axes,
    bars,
    fitting_size,
    font_size,
    literals,
    room,
    whiskers,
)
from .legends import MOST_ENTRIES, colour_key, key

GAP = 5  # typical steps between two headers, from which the line is broken
SHADE = 0.3


@dataclass(frozen=True, eq=False)
class Profile:
    """The table has columns of `Features.table`, the one called `value`, and perhaps `lower` and `upper`."""

    features: Features
    table: pd.DataFrame
    value: str
    title: str
    axis: str  # what the values are
    groups: Palette
    level: float | None = None  # of the intervals

    def intervals_in_words(self) -> str:
        return "" if self.level is None else f"{100 * self.level:g}% bootstrap interval"

    def numbers(self) -> pd.DataFrame:
        return self.table.drop(columns=["place", "main_group"], errors="ignore").dropna(axis=1, how="all")


def _named_classes(ax: Axes, highest: pd.Series, classes: Palette) -> list[str]:
    """Too many colours cannot be told apart in a key, so each bar's class is written on its right."""
    names = as_text(highest.fillna("").tolist())
    side = ax.secondary_yaxis("right", ylabel="Highest in")
    size = fitting_size(room(ax).height, len(names))
    side.set_yticks(range(len(names)), literals(names, 20), fontsize=size)
    side.tick_params(length=0, pad=1.5 * font_size())  # past any strip of groups
    side.spines["right"].set_visible(False)
    return [classes.get(name, PALE) for name in names]


def _bar_colours(ax: Axes, profile: Profile) -> str | list[str]:
    """By class if that is known, or else by block or group. Groups that do not colour the bars get a strip."""
    table, features, by_group = profile.table, profile.features, None
    found: str | list[str] = INK
    if features.classes is not None:
        classes = chart.class_palette(features.model, features.classes)
        if len(classes) <= len(chart.OF_CLASSES):
            found = colour_key(ax, table["highest_class"], classes, "Highest in")
        else:
            found = _named_classes(ax, table["highest_class"], classes)
    elif features.blocks:
        found = colour_key(ax, table["block"], chart.block_palette(features.model), "Block")
    if "main_group" in table and table["main_group"].notna().any():
        by_group = colour_key(ax, table["main_group"], profile.groups, "Group")
    if by_group is not None and isinstance(found, str):
        return by_group
    if by_group is not None:
        strip = ax.inset_axes((1.01, 0, 0.035, 1), sharey=ax)
        strip.barh(range(len(table)), 1, color=by_group, height=0.75)
        strip.set_axis_off()
    return found


def as_bars(profile: Profile, ax: Axes | None) -> Chart:
    table, intervals = profile.table, profile.intervals_in_words()
    ax = axes(ax, profile.title, f"{profile.axis} ({intervals})" if intervals else profile.axis)
    names = table["label"]
    if profile.features.blocks and profile.features.classes is not None:  # the colours do not tell the block
        names = table["block"] + ": " + names.astype(str)
    bars(ax, names, table[profile.value], _bar_colours(ax, profile))
    if intervals:
        whiskers(ax, table["lower"], table["upper"])
    return Chart(ax, profile.numbers())


def _shade_runs(ax: Axes, edges: np.ndarray, is_chosen: np.ndarray, colour: str) -> None:
    """`edges` has the two ends of each column's stretch of the axis."""
    changes = np.diff(is_chosen.astype(int), prepend=0, append=0)
    starts, ends = edges[np.flatnonzero(changes > 0), 0], edges[np.flatnonzero(changes < 0) - 1, 1]
    runs = list(zip(starts, ends - starts, strict=True))
    ax.broken_barh(runs, (0, 1), transform=ax.get_xaxis_transform(), color=colour, alpha=SHADE, lw=0, zorder=0)


def _shade(ax: Axes, profile: Profile, edges: np.ndarray, chosen: pd.DataFrame) -> dict[str, Artist]:
    """The selected bands in their groups' colours, or else the selected columns. Gives the entries of their key."""
    places, entries = np.arange(len(edges)), {}
    if chosen["place"].nunique() == len(edges):
        return {}
    bands = chosen.dropna(subset="main_group").sort_values("place").groupby("main_group", sort=False)["place"]
    shades = {name: (own, profile.groups[name]) for name, own in bands}
    if not 0 < len(shades) < MOST_ENTRIES:
        shades = {"selected": (chosen["place"], PALE)}
    for name, (own, colour) in shades.items():
        _shade_runs(ax, edges, np.isin(places, own), colour)
        entries[name] = Patch(facecolor=colour, alpha=SHADE)
    return dict(entries)


def as_line(profile: Profile, spectrum: Spectrum, chosen: pd.DataFrame, ax: Axes | None) -> Chart:
    """The table has every column, in order. `chosen` has the rows of the signature that are shaded."""
    table, places, steps = profile.table, spectrum.places, np.diff(spectrum.places)
    ax = axes(ax, profile.title, spectrum.quantity, profile.axis)
    is_gap = np.abs(steps) > GAP * np.median(np.abs(steps))

    def broken(values: pd.Series | np.ndarray) -> np.ndarray:
        return np.insert(np.asarray(values, float), np.flatnonzero(is_gap) + 1, np.nan)

    halves = np.where(is_gap, np.median(steps), steps) / 2
    edges = np.column_stack([places - np.r_[halves[0], halves], places + np.r_[halves, halves[-1]]])
    entries = _shade(ax, profile, edges, chosen)
    ax.plot(broken(places), broken(table[profile.value]), color=INK, linewidth=0.12 * font_size())
    if profile.level is not None:
        limits = broken(table["lower"]), broken(table["upper"])
        band = ax.fill_between(broken(places), *limits, color=INK, alpha=0.22, lw=0, rasterized=len(places) > 4 * DENSE)
        entries[profile.intervals_in_words()] = band
    ax.axhline(0, color=GREY, linewidth=0.6, zorder=1)
    ax.set_xlim(edges[0, 0], edges[-1, 1])
    key(ax, list(entries.values()), entries)
    numbers = profile.numbers().assign(selected=np.isin(table["place"], chosen["place"]))
    marks = Points(ax, np.column_stack([places, table[profile.value]]), table["label"].astype(str).tolist())
    return Chart(ax, numbers, [marks] if len(places) <= 4 * DENSE else [])
