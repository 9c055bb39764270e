"""A chart as a vector file of a journal's size, whose text can be edited."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from .chart import Chart, Points
from .legends import height_of, keys_of

COLUMN, TWO_COLUMNS = 89, 183  # millimetres
MARGINS = 32  # millimetres: the most that labels and dendrograms take of the height
INCH = 25.4
RESOLUTION = 300  # of the pictures within a figure, in dots per inch
FEWEST_PIXELS = 400  # along a heat map, so that its cells stay sharp in a viewer that smooths pictures
STYLE = {
    "font.size": 7,
    "font.sans-serif": ["Arial", "Liberation Sans", "DejaVu Sans"],
    "xtick.labelsize": "small",
    "ytick.labelsize": "small",
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1,
    "lines.markersize": 3.5,
    **{
        f"{axis}tick.major.{name}": value
        for axis in "xy"
        for name, value in (("size", 2.5), ("width", 0.6), ("pad", 2))
    },
    "svg.fonttype": "none",  # text stays text
    "svg.hashsalt": "pyplsgroup",  # the same figure gives the same file
    "pdf.fonttype": 42,
}

Draw = Callable[..., Chart]  # takes `ax` alone

_one_at_a_time = threading.Lock()  # matplotlib's settings are shared by all threads


class Size(NamedTuple):
    """In millimetres. Keys add to the height."""

    width: float
    height: float


class Spot(NamedTuple):
    """Where a mark is, in shares of the figure from its top left. A whole column has no `down`."""

    across: float
    down: float | None
    text: str


@dataclass(frozen=True, eq=False)
class Print:
    title: str  # for the caption: the figure itself has none
    remark: str
    size: Size
    svg: str
    pdf: bytes | None
    table: pd.DataFrame
    spots: list[Spot]


@contextmanager
def _in_print_style() -> Iterator[None]:
    """Whatever the user's own settings are."""
    with _one_at_a_time, matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # whatever shows the file may well have it
        yield


@contextmanager
def _unsampled(images: Sequence[AxesImage]) -> Iterator[None]:
    """SVG can enlarge a map's cells itself, which is exact and far quicker than a picture at full resolution."""
    for image in images:
        cells = np.asarray(image.get_array())  # a masked cell holds NaN
        down, across = (-(-FEWEST_PIXELS // count) for count in cells.shape[:2])
        image.set(data=cells.repeat(down, axis=0).repeat(across, axis=1), interpolation="none")
    yield
    for image in images:
        image.set_interpolation("nearest")


def _spots(points: Points, figure: Figure) -> list[Spot]:
    is_column = np.isnan(points.places[:, 1]).all()
    places = np.nan_to_num(points.places) if is_column else points.places
    shares = (points.ax.transData + figure.transFigure.inverted()).transform(places)
    shares = np.column_stack([shares[:, 0], 1 - shares[:, 1]]).round(4).tolist()
    return [
        Spot(across, None if is_column else down, name)
        for (across, down), name in zip(shares, points.names, strict=True)
        if math.isfinite(across + down)
    ]


def printed(draw: Draw, size: Size, with_pdf: bool = False) -> Print:
    with _in_print_style():
        figure = Figure((size.width / INCH, size.height / INCH), RESOLUTION, layout="constrained")
        figure.subplotpars.update(bottom=min(0.23, MARGINS / size.height), top=1)  # by which text is sized
        chart = draw(ax=figure.add_subplot())
        title = chart.ax.get_title("left").replace(r"\$", "$")
        chart.ax.set_title("", loc="left", y=1)
        figure.set_figheight(figure.get_figheight() + height_of(keys_of(chart.ax)))
        svg, pdf = io.StringIO(), io.BytesIO()
        metadata = {"Title": title, "Creator": None, "Date": None, "Format": None, "Type": None}
        with _unsampled(chart.ax.images):
            FigureCanvasSVG(figure).print_svg(svg, metadata=metadata)  # `savefig` would draw it twice
        spots = [spot for points in chart.points for spot in _spots(points, figure)]
        if with_pdf:
            figure.savefig(pdf, format="pdf", dpi=RESOLUTION, metadata={"Title": title, "CreationDate": None})
    whole = Size(size.width, figure.get_figheight() * INCH)
    return Print(title, chart.remark, whole, svg.getvalue(), pdf.getvalue() or None, chart.table, spots)
