"""One colour for each class, group and block, whatever the figure.

Classes start with Okabe and Ito's colours and groups with Tol's, which readers with colour blindness can tell apart.
"""

import colorsys
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..data.table import as_text
from ..engine.model import Model
from ..engine.selection import selected
from ..errors import PLSError

OF_CLASSES = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#D55E00",
    "#000000",
    "#999933",
    "#882255",
    "#332288",
)
OF_GROUPS = (
    "#44AA99",
    "#AA4499",
    "#DDCC77",
    "#332288",
    "#CC6677",
    "#117733",
    "#88CCEE",
    "#882255",
    "#999933",
    "#663300",
)
OF_BLOCKS = ("#4B4B4B", "#EE6677", "#66CCEE", "#228833", "#CCBB44", "#AA3377", "#4477AA")
OF_SAMPLES = (  # by another column than the classes
    "#8C510A",
    "#7570B3",
    "#E41A1C",
    "#A6D854",
    "#1F3A5F",
    "#FFD92F",
    "#F4A6C0",
    "#01665E",
    "#B3B3F0",
    "#E5C494",
)
INK = "#6b8096"  # for marks that stand for no class, group or block
ORANGE, GREY, PALE = OF_CLASSES[5], "#8a8a8a", "#c8c8c8"
MARKERS = "os^DvP*X<>hpd"
DASHES = ("-", "--", "-.", ":")
GOLDEN = 0.381966  # of a turn: hues this far apart never repeat

Palette = dict[str, str]  # colours, by name


def colour(k: int, first: tuple[str, ...] = OF_CLASSES) -> str:
    if k < len(first):
        return first[k]
    shares = colorsys.hls_to_rgb(k * GOLDEN % 1, (0.68, 0.36, 0.52)[k % 3], (0.75, 0.5)[k % 2])
    return "#" + bytes(round(255 * share) for share in shares).hex()


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def check_markers(column: pd.Series) -> None:
    if (count := column.nunique()) > len(MARKERS):
        raise PLSError(f"{column.name} has {count:,} values, and there are {len(MARKERS)} markers. Use it as `colour`.")


def dashes(k: int) -> str:
    return DASHES[k % len(DASHES)]


def palette(names: Iterable[str], first: tuple[str, ...] = OF_CLASSES) -> Palette:
    return {name: colour(k, first) for k, name in enumerate(dict.fromkeys(names))}


def class_palette(model: Model, others: np.ndarray | None = None) -> Palette:
    """The model's classes in its order, and then any `others` that it does not know."""
    return palette(name for own in (model.layout.classes, others) if own is not None for name in as_text(own))


def group_palette(model: Model, side: str = "X") -> Palette:
    """Of the groups that any component selected."""
    if model.columns(side).groups is None:
        return {}
    return palette(selected(model, side, "group")["group"], OF_GROUPS)


def block_palette(model: Model) -> Palette:
    return palette(model.layout.named_blocks, OF_BLOCKS)
