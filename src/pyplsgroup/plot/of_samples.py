"""Figures with a mark for each sample's scores."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import betaincinv

from ..data.matrix import Matrix
from ..data.table import Data
from ..errors import PLSError
from ..methods.attention.method import attention_weights
from ..model.model import Model, NewData, ScorePair
from .arguments import Fitted, Given, block_of, documented
from .chart import Chart, axes, bars, component_column, component_name, font_size, literal, name_of, thinned
from .legends import MOST_ENTRIES, Name, name_points
from .styles import Categories, Samples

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


@documented
def scores(
    model: Fitted,
    X: NewData,
    y: Data | None = None,
    components: tuple[int, int] = (1, 2),
    ax: Axes | None = None,
    block: str | None = None,
    *,
    colour: Data | None = None,
    marker: Data | None = None,
) -> Axes:
    """Plot the samples on two components, and name those that lie far from their class.

    Parameters
    ----------
    components : pair of int, default (1, 2)
        Counted from 1. A model with one component is drawn as a strip.
    block : str, optional
        One of several blocks of X, for the samples that have it. By default, the mean of the blocks' scores.
    colour, marker : array or series, optional
        Other columns about the samples, in place of y. They are joined to X as y is. There are 13 markers.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.scores(pls.PLSDA().fit(X, y), X, y).get_xlabel()
    'Component 1 (73% of X)'
    """
    given = Given.of(model)
    whole, own = given.model, block_of(given.model, block)
    rows, _, samples = given.sampled(X, y, colour, marker)
    if block is None:
        return draw_scores(whole, np.asarray(whole.scores(rows)), samples, components, ax).ax
    values = whole.block_scores(rows)[list(whole.blocks).index(block)]
    present = np.flatnonzero(~np.isnan(values).any(axis=1))
    if not len(present):
        raise PLSError(f"No sample of X has the block {block!r}.")
    return draw_scores(own, values[present], samples.take(present), components, ax, block).ax


@documented
def orthogonal_scores(model: Fitted, X: NewData, y: Data | None = None, ax: Axes | None = None) -> Axes:
    """Plot the samples on the first predictive component and the first orthogonal one.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted with `ortho`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.orthogonal_scores(pls.PLSDA(ortho=1).fit(X, y), X, y).get_ylabel()[:12]
    'Orthogonal 1'
    """
    solution = Given.of(model).model.solution
    if solution.predictive == solution.components:
        raise PLSError("The model has no orthogonal component. Fit it with ortho=1 or more.")
    return scores(model, X, y, (1, solution.predictive + 1), ax)


@documented
def paired_scores(
    model: Fitted, X: Data | Matrix, y: Data | Matrix, component: int = 1, ax: Axes | None = None
) -> Axes:
    """Plot one component's Y scores against its X scores.

    Parameters
    ----------
    X, y : array, data frame or path
        The two blocks, for the same samples.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.paired_scores(pls.PLSC().fit(X, Y), X, Y).get_title("left")
    'Component 1: correlation 0.55 on these rows'
    """
    given = Given.of(model)
    if given.model.method.votes:
        raise PLSError("Each block has its own scores: `linked_scores` plots them against each other, coloured by y.")
    study = given.model.study_of(given.data(X), y)
    samples = Samples.of(given.model, study.x)
    return draw_paired_scores(given.model, given.model.score_pair(study), samples, component, ax).ax


@documented
def attention(model: Fitted, X: NewData, row: int = 0, top: int = 20, ax: Axes | None = None) -> Axes:
    """Plot the training samples on which one sample leans most.

    Parameters
    ----------
    model : AttentionPLS
        Fitted, with attention.
    row : int, default 0
        The row of `X`, counted from 0.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> model = pls.AttentionPLS(epochs=2).fit(X, Y)
    >>> len(pls.plot.attention(model, X, top=5).patches)
    5
    """
    given = Given.of(model)
    return draw_attention(given.model, given.rows(X), row, top, ax).ax
