"""Plots of a fit, and of the results of validation and resampling."""

from matplotlib.axes import Axes

from ..engine.model import model_of
from ..errors import PLSError
from ..figures import predictions, resampling, training
from ..validation.crossval import Validation
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.testing import Evaluation
from ..validation.tuning import Tuning
from .arguments import Fitted, Given, block_of, check_block


def explained_variance(model: Fitted, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the cumulative shares of X and of Y that the X scores explain.

    Parameters
    ----------
    model : estimator or Pipeline
        Fitted.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks of X. By default, a line for each, with the share of it that its own scores explain.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_linnerud
    >>> X, Y = load_linnerud(return_X_y=True, as_frame=True)
    >>> pls.plot.explained_variance(pls.PLSR(3).fit(X, Y)).lines[0].get_ydata().round().tolist()
    [74.0, 89.0, 100.0]
    """
    return training.draw_explained_variance(block_of(Given.of(model).model, block), ax, block).ax


def loss(model: Fitted, ax: Axes | None = None) -> Axes:
    """Plot the loss curve of gradient PLS or attention PLS.

    Parameters
    ----------
    model : GradientPLS or AttentionPLS
        Fitted. For attention PLS, the error on the rows set aside is drawn too.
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
    >>> pls.plot.loss(pls.GradientPLS().fit(X, Y)).get_xlabel()
    'Iteration'
    """
    return training.draw_loss(Given.of(model).model, ax).ax


def validation(result: Validation, ax: Axes | None = None) -> Axes:
    """Plot the held-out measure by component count, with its spread over repeats and the baseline.

    Parameters
    ----------
    result : Validation
        From `cross_validate`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.validation(pls.cross_validate(pls.PLSDA(3), X, y)).get_ylabel()
    'Balanced error rate'
    """
    return resampling.draw_validation(result, ax).ax


def tuning(result: Tuning, ax: Axes | None = None, block: str | None = None) -> Axes:
    """Plot the score along the first tuned parameter, a line per component, at the best of any others.

    Parameters
    ----------
    result : Tuning
        From `tune`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        Of several blocks, the one whose first tuned parameter is followed.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = pls.tune("y ~ X, method=sPLS-DA, keepX=tune(1:3)", {"X": X, "y": y})
    >>> pls.plot.tuning(result).get_xlabel()
    'keepX'
    """
    varied = resampling.varied_parameters(result)
    if block is not None:
        check_block(model_of(result), block)
        varied = [name for name in varied if name.endswith(f".{block}")]
        if not varied:
            raise PLSError(f"Nothing was tuned for the block {block!r} alone. Leave out `block`.")
    return resampling.draw_tuning(result, next(iter(varied), None), ax).ax


def stability(
    result: Stability, by: str = "feature", top: int = 20, ax: Axes | None = None, block: str | None = None
) -> Axes:
    """Plot the features or groups that are selected most often.

    Parameters
    ----------
    result : Stability
        From `stability`.
    by : {"feature", "group"}, default "feature"
        What is counted.
    top : int, default 20
        The most to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    block : str, optional
        One of several blocks. By default, the most often selected of each, coloured by block.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSDA(x_penalty=pls.Lasso(1)), X, y, n=10)
    >>> pls.plot.stability(result, top=3).get_title("left")
    'Stability (3 of 4 features)'
    """
    return resampling.draw_stability(result, by, top, ax, block).ax


def permutation(result: Permutation, ax: Axes | None = None, figure: str | None = None) -> Axes:
    """Plot the scores of the shuffled responses beside the real one.

    Parameters
    ----------
    result : Permutation
        From `permutation_test`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    figure : {"R2Y", "Q2_cumulative"}, optional
        What to show in place of the measure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.permutation(pls.permutation_test(pls.PLSDA(), X, y, n=19)).get_title("left")
    'Permutation test: p = 0.05'
    """
    return resampling.draw_permutation(result, ax, figure).ax


def predicted(result: Validation | Evaluation, response: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot predicted against observed values of one response.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose first repeat is shown, or a run's `test`.
    response : str, optional
        Its name, if there are several. By default, the first.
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
    >>> pls.plot.predicted(pls.cross_validate(pls.PLSR(), X, Y), "Waist").get_title("left")
    'Waist, held out'
    """
    return predictions.draw_predicted(result, response, ax).ax


def confusion(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot true by predicted classes. The shade is the share of the true class.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are averaged, or a run's `test`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> pls.plot.confusion(pls.cross_validate(pls.PLSDA(), X, y)).get_title("left")
    'Confusion, held out'
    """
    return predictions.draw_confusion(result, ax).ax


def roc(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the ROC curve of each class against the rest, with its area. Of over ten, the five worst are named.

    Parameters
    ----------
    result : Validation or Evaluation
        From `cross_validate`, whose repeats are pooled, or a run's `test`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> legend = pls.plot.roc(pls.cross_validate(pls.PLSDA(), X, y)).get_legend()
    >>> legend.get_texts()[0].get_text()
    ' 0: 1.000'
    """
    return predictions.draw_roc(result, ax).ax
