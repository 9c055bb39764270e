"""Figures with a mark for each sample's scores."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import betaincinv

from ..data.block import Matrix
from ..engine.attending import attention_weights
from ..engine.model import Model, ScorePair
from .chart import Chart, axes, font_size
from .keys import MOST_ENTRIES
from .looks import Categories, Samples
from .marks import bars, thinned
from .naming import Name, name_points
from .wording import component_column, component_name, literal, name_of

CHI_SQUARED_95 = -2 * np.log(0.05)  # the 95% point, with two degrees of freedom
RARE = 0.01  # the share of a normal cloud that counts as outlying
NAMED = 6  # the most outliers that are named
MOST_ELLIPSES = 10
NAMED_CENTRES = 25  # of categories that are too many for a key


def outliers(points: np.ndarray, clouds: Iterable[np.ndarray]) -> np.ndarray:
    """The rows that lie beyond the 99% limit of their own cloud, furthest first. Each cloud is an array of rows.

    In a normal cloud of n points, each one's squared Mahalanobis distance, times n / (n − 1)², has a beta distribution.
    """
    excess, dimensions = np.zeros(len(points)), points.shape[1]
    for members in clouds:
        n = len(members)
        if n <= dimensions + 1:
            continue
        centred = points.T.take(members, axis=1)
        centred -= centred.mean(axis=1, keepdims=True)
        shares = (np.linalg.pinv(centred @ centred.T) @ centred * centred).sum(axis=0) * n / (n - 1)
        excess[members] = shares / betaincinv(dimensions / 2, (n - dimensions - 1) / 2, 1 - RARE)
    beyond = np.flatnonzero(excess > 1)
    return beyond[np.argsort(-excess[beyond], kind="stable")]


def _ellipse(ax: Axes, points: np.ndarray, colour: str) -> None:
    """Holds 95% of a normal cloud with these moments."""
    if len(points) <= 2:
        return
    variances, directions = np.linalg.eigh(np.cov(points.T))
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    ring = points.mean(axis=0) + (circle * np.sqrt(CHI_SQUARED_95 * np.maximum(variances, 0))) @ directions.T
    ax.plot(ring[:, 0], ring[:, 1], color=colour, linewidth=0.11 * font_size())


def _centres(points: np.ndarray, categories: Categories) -> list[Name]:
    """Those furthest out come first."""
    centres = pd.DataFrame(points).groupby(categories.codes).mean().drop(index=-1, errors="ignore")
    reach = np.hypot(*((centres - centres.mean()) / centres.std()).to_numpy().T)
    furthest = centres.iloc[np.argsort(-reach, kind="stable")[: 2 * NAMED_CENTRES]]
    return [Name(categories.name(k), place) for k, place in zip(furthest.index, furthest.to_numpy(), strict=True)]


def _strip(scores: np.ndarray, samples: Samples) -> np.ndarray:
    """One component's scores, spread out upwards, with a lane for each class."""
    heights = np.random.default_rng(0).uniform(-0.3, 0.3, len(scores))
    return np.column_stack([scores, heights if samples.classes is None else heights + samples.classes.codes])


def draw_scores(
    model: Model,
    values: np.ndarray,
    samples: Samples,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
    block: str | None = None,
) -> Chart:
    """`block` names a model that is one of several. A model with one component is drawn as a strip."""
    is_strip = model.components == 1
    chosen = [component_column(model, component) for component in components[: 1 if is_strip else 2]]
    points, shares = values[:, chosen], model.solution.explained(model.solution.x)
    far = outliers(points, [np.arange(len(points))] if samples.classes is None else samples.classes.members.values())
    dots = thinned(len(points)).including(far[:NAMED])
    title = "Scores" if block is None else f"Scores of {name_of(block)}"
    title = "Mean scores of the blocks" if model.method.votes else title
    title += ", component 1" if is_strip else f", components {components[0]} and {components[1]}"
    labels = [f"{component_name(model, h)} ({shares[h]:.0%} of {name_of(block)})" for h in chosen]
    ax = axes(ax, title + dots.remark, *labels)
    if is_strip:
        points = _strip(points, samples)
        ax.set_yticks([])
        ax.spines["left"].set_visible(False)
    shown, colour, remarks = samples.take(dots.rows), samples.colour, []
    painted = shown.paint(ax, points[dots.rows], dots)
    if isinstance(colour, Categories) and len(colour.present) <= MOST_ELLIPSES and not is_strip:
        for k in colour.present[colour.present >= 0]:
            _ellipse(ax, points[colour.members[k]], colour.colour(k))
        remarks.append("Each ellipse would hold 95% of a normal cloud.")
    if isinstance(colour, Categories) and len(colour.present) > MOST_ENTRIES:
        name_points(ax, _centres(points, colour), np.zeros((0, 2)), NAMED_CENTRES)
        remarks.append(f"{colour.title} has {len(colour.present):,} values. The outer ones are named at their centres.")
    elif len(far):
        name_points(ax, [Name(samples.names[i], points[i]) for i in far[:NAMED]], painted.places)
        named = "Named samples" if len(far) <= NAMED else f"Named are the furthest of the {len(far):,} samples that"
        others = "the others" if samples.classes is None else "the rest of their class"
        remarks.append(f"{named} lie further from {others} than {1 - RARE:.0%} would by chance.")
    shown.add_keys(ax)
    numbers = {f"comp{h + 1}": values[dots.rows, h] for h in chosen} | {"outlying": np.isin(dots.rows, far)}
    return Chart(ax, shown.table(numbers), [painted], " ".join(remarks))


def draw_paired_scores(
    model: Model, pair: ScorePair, samples: Samples, component: int = 1, ax: Axes | None = None
) -> Chart:
    h = component_column(model, component)
    points = np.column_stack([np.asarray(pair.x)[:, h], np.asarray(pair.y)[:, h]])
    dots = thinned(len(points))
    title = f"Component {component}: correlation {np.corrcoef(points.T)[0, 1]:.2f} on these rows{dots.remark}"
    ax = axes(ax, title, f"X score {component}", f"Y score {component}")
    shown, points = samples.take(dots.rows), points[dots.rows]
    painted = shown.paint(ax, points, dots)
    shown.add_keys(ax)
    return Chart(ax, shown.table({"x_score": points[:, 0], "y_score": points[:, 1]}), [painted])


def draw_attention(model: Model, rows: Matrix, row: int = 0, top: int = 20, ax: Axes | None = None) -> Chart:
    if any(step.mixes_rows for step in model.method.recipe.x):  # a row is prepared with its subject's or study's others
        weights = attention_weights(model, rows).iloc[row]
    else:
        weights = attention_weights(model, rows.take(np.array([row]))).iloc[0]
    largest = weights.sort_values(key=abs, ascending=False, kind="stable")[:top]
    title = f"What sample {literal(weights.name)} attends to ({len(largest)} of {len(weights)})"
    ax = axes(ax, title, "Attention weight", "Training sample")
    bars(ax, largest.index, largest)
    return Chart(ax, pd.DataFrame({"sample": largest.index, "attention": largest.to_numpy()}))
