"""Plots with a mark for each feature."""

from matplotlib.axes import Axes

from ..data.block import Matrix
from ..data.sparse import is_mapping
from ..data.study import from_arguments
from ..data.types import Data
from ..engine.model import NewData
from ..errors import PLSError
from ..figures import correlations, heatmaps
from ..figures import features as figures
from ..figures.colours import group_palette
from ..validation.bootstrap import Bootstrap
from .arguments import FeatureLabels, Fitted, Given


def weights(
    model: Fitted,
    component: int = 1,
    side: str = "x",
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    X: NewData | None = None,
    y: Data | None = None,
    labels: "FeatureLabels | None" = None,
    bootstrap: Bootstrap | None = None,
) -> Axes:
    """Plot one component's largest weights as bars, or all its weights along a spectrum.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    component : int, default 1
        Counted from 1.
    side : {"x", "y"}, default "x"
        The block.
    top : int, default 20
        The most bars to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, the largest weights of each, coloured by block.
    X, y : array, data frame or path, optional
        Samples and their classes. Each bar then has the colour of the class in which its feature is highest, and not
        that of its group or block.
    labels : mapping or Series, optional
        What to call the features, by their names.
    bootstrap : Bootstrap, optional
        From `bootstrap` of this model. Its intervals are drawn.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = pls.PLSDA(x_penalty=pls.Lasso(2)).fit(X, y)
    >>> pls.plot.weights(model).get_title("left")
    'X weights, component 1 (all 2 selected)'
    """
    given = Given.of(model)
    features = given.classed_features(X, y, side, block, labels)
    return figures.draw_weights(features, group_palette(given.model, side), component, top, bootstrap, ax).ax


def vip(
    model: Fitted,
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    X: NewData | None = None,
    y: Data | None = None,
    labels: "FeatureLabels | None" = None,
) -> Axes:
    """Plot the largest variable importances in projection: as bars, or along a spectrum.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    top : int, default 20
        The most bars to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, the largest of each.
    X, y : array, data frame or path, optional
        Samples and their classes. Each bar then has the colour of the class in which its feature is highest.
    labels : mapping or Series, optional
        What to call the features, by their names.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> pls.plot.vip(pls.PLSDA().fit(X, y), top=5, X=X, y=y).get_yticklabels()[0].get_text()
    'alcohol'
    """
    given = Given.of(model)
    return figures.draw_vip(given.classed_features(X, y, "x", block, labels), group_palette(given.model), top, ax).ax


def coefficients(
    model: Fitted,
    response: str | None = None,
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    labels: "FeatureLabels | None" = None,
    bootstrap: Bootstrap | None = None,
) -> Axes:
    """Plot the coefficients for one response or class: the largest as bars, or all along a spectrum.

    A bar is the coefficient times its feature's standard deviation, so that features in any units compare.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    response : str, optional
        Its name, or that of a class. By default, the first.
    top : int, default 20
        The most bars to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, the largest of each.
    labels : mapping or Series, optional
        What to call the features, by their names.
    bootstrap : Bootstrap, optional
        From `bootstrap` of this model. Its intervals are drawn.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.PLSR().fit(X, y)
    >>> pls.plot.coefficients(model, bootstrap=pls.bootstrap(model, X, y, n=50)).get_xlabel()
    'Coefficient × SD, for target (95% bootstrap interval)'
    """
    given = Given.of(model)
    features, values = given.classed_features(None, None, "x", block, labels), given.model.coefficients()
    if block is not None:
        values = values[given.model.layout.named_blocks[block].columns]
    return figures.draw_coefficients(features, values, group_palette(given.model), response, top, bootstrap, ax).ax


def signature_heatmap(
    model: Fitted,
    X: NewData,
    y: Data | None = None,
    top: int = 50,
    ax: Axes | None = None,
    *,
    colour: Data | None = None,
    labels: "FeatureLabels | None" = None,
) -> Axes:
    """Plot the selected features by the samples, with both clustered, and a bar for the response.

    Each feature is standardised after its steps. Of more than 300 samples, 300 are drawn at random.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    X : array, data frame, path or mapping
        The samples, which may be new ones.
    y : array, series or path, optional
        Their classes, or a numeric response.
    top : int, default 50
        The most features to show. Those with the largest weights are taken in turn from each component and block.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure. The dendrograms and bars are its `child_axes`.
    colour : array or series, optional
        Another column about the samples, which gets a second bar.
    labels : mapping or Series, optional
        What to call the features, by their names.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> model = pls.PLSDA(x_penalty=pls.Lasso(3)).fit(X, y)
    >>> pls.plot.signature_heatmap(model, X, y).images[0].get_array().shape
    (6, 178)
    """
    given = Given.of(model)
    given.model.require_linear()
    rows, _, samples = given.sampled(X, y, colour)
    return heatmaps.draw_signature_heatmap(
        given.features("x", labels), group_palette(given.model), rows, samples, top, ax
    ).ax


def correlation_heatmap(X: Data | Matrix, Y: Data | Matrix, top: int = 30, ax: Axes | None = None) -> Axes:
    """Plot the correlations between two blocks, with X down, Y across and a dendrogram for each.

    Parameters
    ----------
    X, Y : array, data frame or path
        The two blocks, for the same samples.
    top : int, default 30
        A block with more columns than this shows its strongest.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.correlation_heatmap(X, Y, top=2).get_title("left")
    'Correlations between X and Y (strongest)'
    """
    if is_mapping(X):
        raise PLSError("This plot takes one block as X. For those of a model of several, see `linked_features`.")
    study = from_arguments(X, Y, classify=False)
    return heatmaps.draw_correlation_heatmap(study.x, study.y, top, ax).ax


def correlation_circle(
    model: Fitted, components: tuple[int, int] = (1, 2), ax: Axes | None = None, block: str | None = None
) -> Axes:
    """Plot the correlations of the selected features, and of the responses, with two X scores.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    components : pair of int, default (1, 2)
        Counted from 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X, with its own scores. By default, every block, with the mean of their scores.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.correlation_circle(pls.PLSR(3).fit(X, Y), components=(1, 3)).get_ylabel()
    'Component 3'
    """
    features = Given.of(model).classed_features(None, None, "x", block, None)
    return correlations.draw_correlation_circle(features, components, ax).ax


def s_plot(model: Fitted, component: int = 1, top: int = 10, ax: Axes | None = None) -> Axes:
    """Plot each feature's correlation with a predictive score against its covariance.

    The features at the two ends of the S change both reliably and by much. With `scale=True` the two measures agree,
    and the points lie on a line: use `scale="pareto"`.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted, usually with `ortho`.
    component : int, default 1
        Counted from 1.
    top : int, default 10
        How many features to name.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> pls.plot.s_plot(pls.PLSDA(ortho=1, scale="pareto").fit(X, y)).get_title("left")
    'S-plot of component 1'
    """
    return correlations.draw_s_plot(Given.of(model).features(), component, top, ax).ax
