"""How samples look: their colours, markers and names."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba, to_rgba_array

from ..data import metadata
from ..data.matrix import Matrix
from ..data.metadata import MARKERS, as_labels
from ..data.study import Labels, Study, order_by_value
from ..data.table import as_text
from ..model.model import Model
from . import chart
from .chart import GREY, INK, PALE, Dots, Palette, Points
from .legends import MOST_ENTRIES, colour_scale, dot, key

UNKNOWN = "not known"


@dataclass(frozen=True, eq=False)
class Categories:
    title: str
    palette: Palette  # it may have some that no sample is in
    codes: np.ndarray  # each sample's place in the palette, or -1

    @classmethod
    def of_classes(cls, model: Model, labels: Labels, title: str) -> "Categories":
        palette = chart.class_palette(model, labels.classes)
        places = pd.Index(list(palette)).get_indexer(as_text(labels.classes))
        return cls(title, palette, np.append(places, -1)[np.asarray(labels.codes)])

    @classmethod
    def of_column(cls, column: pd.Series, paints: tuple[str, ...] = chart.OF_SAMPLES) -> "Categories":
        labels = as_labels(column.to_numpy())
        names = np.unique(labels[pd.notna(labels)].astype(str))
        names = pd.Index(names[order_by_value(names)])
        return cls(str(column.name), chart.palette(names, paints), names.get_indexer(labels))

    @cached_property
    def members(self) -> dict[int, np.ndarray]:
        """The rows that have each code."""
        return pd.Series(self.codes).groupby(self.codes).indices

    @property
    def present(self) -> np.ndarray:
        """The codes that some sample has, with -1 last."""
        return np.array(sorted(self.members, key=lambda code: (code < 0, code)), int)

    @property
    def values(self) -> np.ndarray:
        return np.array([*self.palette, None], object)[self.codes]

    def name(self, code: int) -> str:
        return [*self.palette, UNKNOWN][code]

    def colour(self, code: int) -> str:
        return [*self.palette.values(), PALE][code]

    def colours(self) -> np.ndarray:
        return to_rgba_array([*self.palette.values(), PALE])[self.codes]

    def take(self, rows: np.ndarray) -> "Categories":
        return replace(self, codes=self.codes[rows])

    def add_key(self, ax: Axes, gap: float | None = None, with_markers: bool = False) -> None:
        """Categories that are too many to list have none."""
        if len(self.present) <= MOST_ENTRIES:
            handles = [dot(self.colour(k), _shape(k) if with_markers else "o") for k in self.present]
            key(ax, handles, map(self.name, self.present), self.title, gap=gap)


@dataclass(frozen=True, eq=False)
class Amounts:
    title: str
    values: np.ndarray
    scale: ScalarMappable

    @classmethod
    def of(cls, title: str, values: np.ndarray) -> "Amounts":
        known = values[np.isfinite(values)]
        return cls(title, values, ScalarMappable(Normalize(*np.percentile(known, [0, 100])), "viridis"))

    def colours(self) -> np.ndarray:
        return np.where(np.isfinite(self.values)[:, None], self.scale.to_rgba(self.values), to_rgba(PALE))

    def take(self, rows: np.ndarray) -> "Amounts":
        return replace(self, values=self.values[rows])

    def add_key(self, ax: Axes, gap: float | None = None, with_markers: bool = False) -> None:
        colour_scale(ax, self.scale, self.title)


def _colouring(column: pd.Series) -> Categories | Amounts:
    if metadata.are_amounts(column):
        return Amounts.of(str(column.name), column.to_numpy(float, na_value=np.nan))
    return Categories.of_column(column)


@dataclass(frozen=True, eq=False)
class Samples:
    names: pd.Index
    response: Categories | Amounts | None = None
    colour: Categories | Amounts | None = None
    marker: Categories | None = None

    @classmethod
    def of(cls, model: Model, rows: Matrix, study: Study | None = None, title: str | None = None) -> "Samples":
        """Coloured by the study's first response. `title` is the name of its classes."""
        names = rows.sample_names()
        if study is None or (model.method.response.is_absent and study.labels is None):
            return cls(names)
        if (kinds := study.kinds) is not None:
            classes = Categories.of_classes(model, kinds, title or "Class")
            return cls(names, classes, classes, classes)
        values = study.y.part(np.array([0]), study.y.name, None)[:][:, 0].astype(float)
        amounts = Amounts.of("Response" if study.y.columns is None else study.y.columns[0], values)
        return cls(names, amounts, amounts)

    def shown_by(self, colour: pd.Series | None = None, marker: pd.Series | None = None) -> "Samples":
        """With other columns than the response, each in the order of the samples."""
        found = self
        if colour is not None and not self._is_response(colour):
            found = replace(found, colour=_colouring(colour))
        if marker is not None and not (self._is_response(marker) and self.classes is not None):
            metadata.check_markers(marker)
            found = replace(found, marker=Categories.of_column(marker, chart.OF_SAMPLES[::-1]))  # for heat maps
        if colour is not None and marker is not None and colour.name == marker.name and found.marker is not None:
            found = replace(found, colour=found.marker)
        if found.marker is not None and found.marker is not found.colour and len(found.marker.palette) > len(MARKERS):
            found = replace(found, marker=None)
        return found

    def _is_response(self, column: pd.Series) -> bool:
        return self.response is not None and column.name == self.response.title

    @property
    def classes(self) -> Categories | None:
        return self.response if isinstance(self.response, Categories) else None

    @property
    def columns(self) -> list[Categories | Amounts]:
        """Each that is shown, once."""
        return [each for each in dict.fromkeys((self.response, self.colour, self.marker)) if each is not None]

    def take(self, rows: np.ndarray) -> "Samples":
        taken = {each: each.take(rows) for each in self.columns}
        response, colour, marker = (each and taken[each] for each in (self.response, self.colour, self.marker))
        assert not isinstance(marker, Amounts)
        return Samples(self.names[rows], response, colour, marker)

    def table(self, numbers: Mapping[str, np.ndarray]) -> pd.DataFrame:
        """A figure's numbers, after what is known of each sample. A header may occur twice."""
        columns = [("sample", self.names), *((each.title, each.values) for each in self.columns), *numbers.items()]
        table = pd.DataFrame({k: np.asarray(values) for k, (_, values) in enumerate(columns)})
        return table.set_axis([name for name, _ in columns], axis=1)

    def descriptions(self) -> list[str]:
        """What a reader sees on pointing at each."""
        lines = [[str(name) for name in self.names]]
        for each in self.columns:
            form = "" if isinstance(each, Categories) else ".4g"
            lines.append([f"{each.title}: {UNKNOWN if pd.isna(one) else format(one, form)}" for one in each.values])
        return ["\n".join(own) for own in zip(*lines, strict=True)]

    def paint(self, ax: Axes, points: np.ndarray, dots: Dots) -> Points:
        """A dot for each sample."""
        paints = None if self.colour is None else self.colour.colours()
        shapes = np.zeros(len(points), int) if self.marker is None else self.marker.codes
        shapes = np.where(shapes < 0, -1, shapes % len(MARKERS))
        for shape in np.unique(shapes):
            own = shapes == shape
            is_plain = paints is not None and (paints[own] == paints[own][0]).all()  # which is drawn much faster
            paint = INK if paints is None else paints[own][:1] if is_plain else paints[own]
            dots.draw(ax, points[own], paint, _shape(shape))
        return Points(ax, points, self.descriptions())

    def add_keys(self, ax: Axes, gap: float | None = None) -> None:
        colour, marker = self.colour, self.marker
        if colour is not None:
            colour.add_key(ax, gap, with_markers=marker is colour)
        if marker is not None and marker is not colour:
            handles = [dot(GREY, _shape(k)) for k in marker.present]
            key(ax, handles, map(marker.name, marker.present), marker.title, gap=gap)


def _shape(code: int) -> str:
    return "." if code < 0 else chart.marker(code)
