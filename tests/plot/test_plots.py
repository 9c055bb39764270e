"""Each plot draws the model's numbers on the axes that it is given."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

import pyplsgroup as pls
from pyplsgroup import plot

from ..helpers import classes, close, latent


@pytest.fixture
def ax():
    return Figure().add_subplot()


def test_scores_and_ellipses(ax):
    X, y = classes(600)
    model = pls.PLSDA().fit(X, y)
    assert plot.scores(model, X, y, ax=ax) is ax
    scores = model.transform(X)[y == "b"]
    close(ax.collections[1].get_offsets(), scores)
    gaps = [line for line in ax.lines if len(line.get_xdata())][1].get_xydata() - scores.mean(axis=0)
    close(np.sum(gaps @ np.linalg.inv(np.cov(scores.T)) * gaps, axis=1), np.full(100, -2 * np.log(0.05)))


def test_many_samples_are_thinned_and_the_title_says_so(ax):
    X, Y = latent(10_000)
    plot.paired_scores(pls.PLSC().fit(X, Y), X, Y, ax=ax)
    assert len(ax.collections[0].get_offsets()) == 4000
    assert "4,000 of 10,000 shown" in ax.get_title("left")


def test_weights_are_coloured_by_group(ax):
    model = pls.PLSR(x_groups=np.arange(24) % 6, x_penalty=pls.GroupLasso(2)).fit(*latent())
    plot.weights(model, 2, ax=ax)
    chosen = model.selected().query("component == 2")
    close([bar.get_width() for bar in ax.patches], chosen["weight"])
    colours = [bar.get_facecolor() for bar in ax.patches]
    assert len(set(colours)) == len(set(zip(colours, chosen["group"], strict=True))) == 2


def test_correlation_circle(ax):
    X, Y = latent()
    model = pls.PLSR().fit(X, Y)
    plot.correlation_circle(model, ax=ax)
    close(ax.collections[1].get_offsets(), np.corrcoef(X.T, model.transform(X).T)[:24, 24:])


def test_heat_map_labels_follow_their_cells(ax):
    X, Y = latent()
    plot.correlation_heatmap(X, Y, top=6, ax=ax)
    rows, columns = ([int(tick.get_text()[1:]) - 1 for tick in axis.get_ticklabels()] for axis in (ax.yaxis, ax.xaxis))
    close(ax.images[0].get_array(), np.corrcoef(X.T, Y.T)[:24, 24:][np.ix_(rows, columns)])


def test_confusion_and_roc():
    X, y = classes(signal=0.5)
    result = pls.cross_validate(pls.PLSDA(), X, y)
    close(plot.confusion(result, Figure().add_subplot()).images[0].get_array() * 20, result.confusion())
    legend = plot.roc(result, Figure().add_subplot()).get_legend()
    expected = [f" {name}: {area:.3f}" for name, area in result.details.loc[2, "auc"].items()]
    assert [text.get_text() for text in legend.get_texts()] == expected


def test_predicted_against_observed(ax):
    X, Y = latent()
    result = pls.cross_validate(pls.PLSR(), X, Y)
    plot.predicted(result, "Y3", ax=ax)
    close(ax.collections[0].get_offsets(), np.c_[Y[:, 2], result.predictions()["predicted_Y3"]])
    with pytest.raises(pls.PLSError, match="ROC curve needs"):
        plot.roc(result)


def test_the_roc_curve_is_that_of_scikit_learn_where_scores_tie(ax):
    X, y = classes(k=2)
    result = pls.cross_validate(pls.PLSDA(1), X[:, :1].round(), y)
    table = result.predictions()
    assert table["score_b"].duplicated().any()
    false, true, _ = roc_curve(table["observed"] == "b", table["score_b"], drop_intermediate=False)
    close(plot.roc(result, ax).lines[1].get_xydata(), np.c_[false, true])


def test_a_plot_says_what_it_needs(ax):
    with pytest.raises(pls.PLSError, match="Only gradient PLS and attention PLS have a loss curve"):
        plot.loss(pls.PLSR().fit(*latent()), ax)
    with pytest.raises(pls.PLSError, match="Expected a fitted pyplsgroup model"):
        plot.weights("y ~ X", ax=ax)
