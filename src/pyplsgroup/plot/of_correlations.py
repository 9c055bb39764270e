"""How the features go with the scores: the correlation circle and the S-plot."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Circle

from ..data.table import Data
from ..errors import check_count
from ..model.inspection import Features
from ..model.model import NewData
from . import chart as colours
from .arguments import Fitted, Given, documented
from .chart import (
    GREY,
    INK,
    ORANGE,
    PALE,
    SMALL,
    Chart,
    Points,
    all_fitted,
    axes,
    component_column,
    component_name,
    font_size,
    room,
    thinned,
)
from .legends import Name, dot, key, name_points
from .styles import Samples

NAMED_RESPONSES, NAMED_FEATURES = 10, 10
CANDIDATES = 24  # features furthest out, among which those with room for a name are named
EDGE = 1.2  # half the width of the circle's plot


class _Cloud(NamedTuple):
    """Those columns of Y, of X or of one of its blocks that have a part in either component."""

    label: str
    names: np.ndarray
    points: np.ndarray
    colours: np.ndarray
    marker: str = "o"


def _cloud(features: Features, chosen: list[int], correlations: np.ndarray, label: str, paint: list[str]) -> _Cloud:
    """In a model without weights, every column that varies has a part in every component."""
    part = features.model.part(features.side).with_components(max(chosen) + 1)
    used = np.flatnonzero(part.weights[:, chosen].any(axis=1) if features.model.method.linear else part.norms)
    return _Cloud(label, features.labels[used], correlations[used][:, chosen], np.array(paint)[used % len(paint)])


def _clouds(features: Features, chosen: list[int]) -> list[_Cloud]:
    """Y comes first. In PCA it is empty."""
    model, solution = features.model, features.model.solution
    label, paint = ("Class", [*colours.class_palette(model).values()]) if model.method.classifies else ("Y", [ORANGE])
    y = _cloud(Features.of(model, "Y"), chosen, solution.correlations(solution.y), label, paint)._replace(marker="^")
    of_x, palette = solution.correlations(solution.x), colours.block_palette(model)
    blocks = [
        _cloud(own, chosen, of_x[model.layout.blocks[name].columns], name, [palette[name]])
        for name, own in features.blocks.items()
    ]
    return [y, *(blocks or [_cloud(features, chosen, of_x, features.block or "X", [INK])])]


def _furthest(clouds: list[_Cloud], count: int, is_coloured: bool) -> list[Name]:
    """Taken in turn from each eighth of the circle, so that the names are spread around it."""
    names, points, paints = (np.concatenate([getattr(own, field) for own in clouds]) for field in _Cloud._fields[1:4])
    order = np.argsort(-np.hypot(*points.T), kind="stable")[: 20 * count]
    sectors = pd.Series(np.round(np.arctan2(*points[order].T) * 4 / np.pi) % 8)
    order = order[np.argsort(sectors.groupby(sectors).cumcount().to_numpy(), kind="stable")[:count]]
    return [Name(names[j], points[j], paints[j] if is_coloured else "black") for j in order]


def draw_correlation_circle(features: Features, components: tuple[int, int] = (1, 2), ax: Axes | None = None) -> Chart:
    model = features.model
    chosen = [component_column(model, component) for component in components]
    title = "Correlations with the mean scores" if model.method.votes else "Correlations with the scores"
    ax = axes(ax, title, *(component_name(model, h) for h in chosen))
    for radius in (0.5, 1):
        ax.add_patch(Circle((0, 0), radius, fill=False, color=PALE, linewidth=0.7))
    clouds, tables, marks = _clouds(features, chosen), [], []
    for cloud in clouds:
        dots = thinned(len(cloud.points))
        names, points, paints = cloud.names[dots.rows], cloud.points[dots.rows], cloud.colours[dots.rows]
        is_y = cloud is clouds[0]
        dots = dots._replace(size=dots.size * (1.3 if is_y else 0.6))
        paint = paints if len(set(paints)) > 1 else next(iter(paints), GREY)
        dots.draw(ax, points, paint, cloud.marker).set_zorder(3 if is_y else 2)
        numbers = {f"comp{h + 1}": column for h, column in zip(chosen, points.T, strict=True)}
        tables.append(pd.DataFrame({"of": cloud.label, "name": names} | numbers))
        marks.append(Points(ax, points, [str(name) for name in names]))
    responses = _furthest(clouds[:1], NAMED_RESPONSES, is_coloured=True)
    candidates = responses + _furthest(clouds[1:], CANDIDATES, is_coloured=False)
    cloud_of_all = np.concatenate([each.places for each in marks])
    name_points(ax, candidates, cloud_of_all, len(responses) + NAMED_FEATURES, sure=len(responses))
    handles = [dot(own.colours[0] if len(set(own.colours)) == 1 else GREY, own.marker) for own in clouds]
    ax.set(xlim=(-EDGE, EDGE), ylim=(-EDGE, EDGE), aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
    if "Y" in model.method.sides:
        key(ax, handles, [cloud.label for cloud in clouds])
    return Chart(ax, pd.concat(tables), marks)


def draw_biplot(
    features: Features,
    values: np.ndarray,
    samples: Samples,
    components: tuple[int, int] = (1, 2),
    top: int = 10,
    ax: Axes | None = None,
) -> Chart:
    model = features.model
    chosen, solution = [component_column(model, component) for component in components], model.solution
    shares, deviations = (
        solution.explained(solution.x),
        np.sqrt(solution.score_gram().diagonal() / solution.size.freedom),
    )
    dots, points = thinned(len(values)), (values / deviations)[:, chosen]
    ax = axes(ax, f"Biplot{dots.remark}", *(f"{component_name(model, h)} ({shares[h]:.0%}), in SDs" for h in chosen))
    shown = samples.take(dots.rows)
    marks = shown.paint(ax, points[dots.rows], dots._replace(alpha=0.5))
    cloud = _cloud(features, chosen, solution.x.loadings * deviations, "X", [ORANGE])
    stretch = 0.9 * np.abs(points).max() / np.abs(cloud.points).max()
    arrows = _furthest([cloud._replace(points=cloud.points * stretch)], check_count("top", top), is_coloured=False)
    for arrow in arrows:
        ax.annotate("", tuple(arrow.place), (0, 0), arrowprops={"arrowstyle": "->", "linewidth": 0.6, "shrinkA": 0})
    tips = np.array([arrow.place for arrow in arrows])
    ax.update_datalim(1.3 * tips)
    ax.autoscale_view()
    name_points(ax, arrows, tips)
    shown.add_keys(ax)
    names = [*shown.names, *(arrow.text for arrow in arrows)]
    table = pd.DataFrame({"of": ["sample"] * len(dots.rows) + ["feature"] * len(arrows), "name": names})
    table[[f"comp{h + 1}" for h in chosen]] = np.vstack([marks.places, tips / stretch])
    remark = f"The arrows are {len(arrows)} of the longest loadings, from all directions, stretched alike to fit."
    return Chart(ax, table, [marks], remark)


def draw_s_plot(features: Features, component: int = 1, top: int = 10, ax: Axes | None = None) -> Chart:
    solution, h = features.model.solution, component_column(features.model, component)
    assert solution.x.products is not None
    points = np.column_stack(
        [solution.x.products[:, h] / solution.size.freedom, solution.correlations(solution.x)[:, h]]
    )
    named = np.argsort(-np.abs(points.prod(axis=1)), kind="stable")[: check_count("top", top, 0)]
    dots = thinned(len(points)).including(named)
    title = f"S-plot of component {component}{dots.remark}"
    ax = axes(ax, title, "Covariance with the score", "Correlation with the score")
    dots.draw(ax, points[dots.rows], GREY)
    dots.draw(ax, points[named], ORANGE)
    texts = dict(
        zip(named, all_fitted(features.labels[named], SMALL * font_size(), 0.52 * room(ax).width), strict=True)
    )
    for side in (-1, 1):  # the S leaves two corners empty, which take the names in a column
        own = named[np.sign(points[named, 0]) == side]
        for rank, j in enumerate(own[np.argsort(-side * points[own, 1], kind="stable")]):
            ax.annotate(
                texts[j],
                tuple(points[j]),
                (0.5, 0.5 + side * (0.48 - 0.46 * rank / max(len(own), 10))),
                textcoords="axes fraction",
                ha="right" if side > 0 else "left",
                va="center",
                fontsize="small",
                arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.4, "relpos": (side > 0, 0.5)},
            )
    reach = 1.08 * np.abs(points[:, 0]).max() or 1.0
    ax.set(xlim=(-reach, reach), ylim=(-1, 1))
    ax.locator_params(nbins=5)
    names, shown = features.labels[dots.rows], points[dots.rows]
    table = pd.DataFrame({"feature": names, "covariance": shown[:, 0], "correlation": shown[:, 1]})
    is_line = np.allclose(solution.x.norms[solution.x.norms > 0], solution.x.norms.max())
    remark = "The features have one variance, so they lie on a line. With scale=pareto they form an S." * is_line
    return Chart(ax, table, [Points(ax, shown, [str(name) for name in names])], remark)


@documented
def correlation_circle(
    model: Fitted, components: tuple[int, int] = (1, 2), ax: Axes | None = None, block: str | None = None
) -> Axes:
    """Plot the correlations of the selected features, and of the responses, with two X scores.

    Parameters
    ----------
    block : str, optional
        One of several blocks of X, with its own scores. By default, every block, with the mean of their scores.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.correlation_circle(pls.PLSR(3).fit(X, Y), components=(1, 3)).get_ylabel()
    'Component 3'
    """
    features = Given.of(model).classed_features(None, None, "x", block, None)
    return draw_correlation_circle(features, components, ax).ax


@documented
def biplot(
    model: Fitted,
    X: NewData,
    components: tuple[int, int] = (1, 2),
    top: int = 10,
    ax: Axes | None = None,
    *,
    colour: Data | None = None,
) -> Axes:
    """Plot the samples' standardised scores, with arrows for the features that load most.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.biplot(pls.PCA().fit(X), X, colour=y).get_xlabel()
    'Component 1 (73%), in SDs'
    """
    given = Given.of(model)
    rows, _, samples = given.sampled(X, None, colour)
    return draw_biplot(given.features(), np.asarray(given.model.scores(rows)), samples, components, top, ax).ax


@documented
def s_plot(model: Fitted, component: int = 1, top: int = 10, ax: Axes | None = None) -> Axes:
    """Plot each feature's correlation with a predictive score against its covariance.

    The features at the two ends of the S change both reliably and by much. With `scale=True` the two measures agree,
    and the points lie on a line: use `scale="pareto"`.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted, usually with `ortho`.
    top : int, default 10
        How many features to name.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> pls.plot.s_plot(pls.PLSDA(ortho=1, scale="pareto").fit(X, y)).get_title("left")
    'S-plot of component 1'
    """
    return draw_s_plot(Given.of(model).features(), component, top, ax).ax
