"""Cross-validation gives what plain refits give."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, RepeatedKFold, ShuffleSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

import pyplsgroup as pls
from pyplsgroup.responses.classes import MANY_VALUES, areas_under_roc

from ..helpers import BY_MODE, ROUTES, classes, close, latent, study

SPLITTER = KFold(4, shuffle=True, random_state=0)
GROUPS = np.arange(24) // 4
PENALTIES = [None, pls.Lasso([5, 3, 8]), pls.GroupLasso(2), pls.SparseGroupLasso(3, 0.5)]


def refitted(estimator, X, y, count):
    fits = [(clone(estimator).fit(X[train], y[train]), test) for train, test in SPLITTER.split(X)]
    order = np.argsort(np.concatenate([test for _, test in fits]))
    return np.concatenate([model.predict(X[test], count) for model, test in fits])[order]


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("penalty", PENALTIES)
def test_regression(route, penalty):
    X, Y = latent()
    estimator = pls.PLSR(3, x_penalty=penalty, x_groups=GROUPS, route=route)
    result = pls.cross_validate(estimator, X, Y, folds=SPLITTER)
    whole = clone(estimator).fit(X, Y)
    for count in (1, 2, 3):
        expected = refitted(estimator, X, Y, count)
        close(result.predictions(count).filter(like="predicted"), expected)
        close(result.table.loc[count, "rmse"], np.sqrt(np.mean((expected - Y) ** 2)))
        close(result.table.loc[count, "r2"], metrics.r2_score(Y, expected))
        before = whole.predict(X, count - 1) if count > 1 else Y.mean(axis=0)
        close(result.details.loc[count]["q2"], 1 - ((expected - Y) ** 2).sum(0) / ((before - Y) ** 2).sum(0))
    close(result.score, result.table.loc[3, "r2"])
    close(result.baseline, result.table.loc[0, "r2"])


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("distance", ["max", "centroid", "mahalanobis"])
def test_classes(route, distance):
    X, y = (part[:-5] for part in classes(signal=0.6))
    estimator = pls.PLSDA(3, x_penalty=pls.Lasso(6), distance=distance, route=route)
    result = pls.cross_validate(estimator, X, y, folds=SPLITTER)
    for count in (1, 2, 3):
        expected, table = refitted(estimator, X, y, count), result.predictions(count)
        assert list(table["predicted"]) == list(expected)
        assert np.array_equal(result.confusion(count), metrics.confusion_matrix(y, expected))
        area = metrics.roc_auc_score(pd.get_dummies(y), table.filter(like="score_"))
        figures = [np.mean(y != expected), 1 - metrics.balanced_accuracy_score(y, expected), area]
        close(result.table.loc[count, ["error", "balanced_error", "auc"]], figures)
        close(result.details.loc[count]["error"], 1 - metrics.recall_score(y, expected, average=None))


@pytest.mark.parametrize("values", ["smooth", "tied", "constant", "outlier"])
@pytest.mark.parametrize("rows", [500, MANY_VALUES])
def test_auc(values, rows):
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=rows)
    scores = rng.normal(size=(rows, 3)) + np.eye(3)[truth]
    scores = {
        "smooth": scores,
        "tied": scores.round(),
        "constant": scores * 0,
        "outlier": np.r_[scores[1:], [[1e200] * 3]],
    }[values]
    close(areas_under_roc(truth, scores), metrics.roc_auc_score(np.eye(3)[truth], scores, average=None), 1e-14)


@pytest.mark.parametrize("mode", ["canonical", "svd", "cca"])
def test_symmetric_methods_are_scored_by_correlation(mode):
    X, Y = latent(120, 8, 5)
    pairs = [BY_MODE[mode]().fit(X[train], Y[train]).transform(X[test], Y[test]) for train, test in SPLITTER.split(X)]
    t, w = (np.concatenate(side) for side in zip(*pairs, strict=True))
    result = pls.cross_validate(BY_MODE[mode](), X, Y, folds=SPLITTER)
    close(result.table["correlation"][1:], (t * w).sum(0) / np.sqrt((t * t).sum(0) * (w * w).sum(0)))
    assert result.beats_baseline


def test_folds_are_stratified_repeated_and_seeded():
    X, y = classes()
    a, b, other = (
        pls.cross_validate(pls.PLSDA(threads=k), X, y, repeats=3, seed=seed) for k, seed in [(1, 1), (2, 1), (2, 2)]
    )
    assert a.predictions().equals(b.predictions()) and not a.folds.equals(other.folds)
    assert set(a.predictions().groupby(["repeat", "fold", "observed"]).size()) == {4}
    errors = a.predictions(1).assign(wrong=lambda t: t["observed"] != t["predicted"]).groupby("repeat")["wrong"].mean()
    close(a.table.loc[1, ["error", "error_sd"]], [errors.mean(), errors.std()])


@pytest.mark.parametrize(("folds", "count"), [(4, 4), ("loo", 12), (GroupKFold(3), 3)])
def test_a_subject_stays_in_one_fold(folds, count):
    genes, samples, _ = study()
    table = pls.cross_validate("class ~ X, method=PLS-DA", {"X": genes, "s": samples}, folds=folds, by="subject").folds
    assert set(table.groupby(samples["subject"].to_numpy())["fold"].nunique()) == {1}
    assert table["fold"].nunique() == count


def test_splitters_that_repeat_or_leave_rows_out():
    X, Y = latent()
    repeated = pls.cross_validate(pls.PLSR(), X, Y, folds=RepeatedKFold(n_splits=3, n_repeats=2, random_state=0))
    assert list(repeated.folds.groupby("repeat").size()) == [60, 60]
    splitter = ShuffleSplit(3, test_size=20, train_size=30, random_state=0)
    table = pls.cross_validate(pls.PLSR(), X, Y[:, 0], folds=splitter).predictions()
    train, test = next(splitter.split(X))
    close(table["predicted"][:20], pls.PLSR().fit(X[train], Y[train, 0]).predict(X[np.sort(test)]))


@pytest.mark.parametrize("last", [pls.PLSDA(), LogisticRegression()])
def test_a_pipeline_is_refitted_inside_each_fold(last):
    X, y = classes(signal=0.5)
    pipeline = make_pipeline(SelectKBest(k=5), last)
    table = pls.cross_validate(pipeline, X, y, folds=SPLITTER).predictions()
    assert list(table["predicted"]) == list(cross_val_predict(pipeline, X, y, cv=SPLITTER))


@pytest.mark.parametrize("route", ROUTES)
def test_a_column_that_is_constant_in_one_training_fold(route):
    X, Y = latent()
    X[:, 0], X[7, 0] = 0.1, 5
    table = pls.cross_validate(pls.PLSR(route=route), X, Y, folds=SPLITTER).predictions()
    close(table.filter(like="predicted"), refitted(pls.PLSR(), X, Y, 2))


def test_more_components_than_a_training_fold_holds():
    X, Y = latent(n=8)
    with pytest.warns(pls.PLSWarning, match="In 4 of 4 training folds: The data hold only 5"):
        table = pls.cross_validate(pls.PLSR(7), X, Y, folds=4).table
    assert np.isfinite(table["rmse"]).all() and table["rmse"][7] == table["rmse"][5]


def test_one_response_one_component_leave_one_out():
    X, Y = latent(n=15)
    expected = [pls.PLSR(1).fit(np.delete(X, i, 0), np.delete(Y[:, 0], i)).predict(X[[i]])[0] for i in range(15)]
    close(pls.cross_validate(pls.PLSR(1), X, Y[:, 0], folds="loo").predictions()["predicted"], expected)


def test_ten_percent_positives():
    X, y = np.random.default_rng(0).normal(size=(100, 20)), np.arange(100) % 10 == 0
    X[y, :4] += 2
    result = pls.cross_validate(pls.PLSDA(1, distance="centroid"), X, y)
    assert set(result.predictions().groupby("fold")["observed"].sum()) == {2}
    assert (result.baseline, result.table.loc[0, "error"]) == pytest.approx((0.5, 0.1))
    assert result.score < 0.15 and result.metrics["auc"] > 0.95


@pytest.mark.parametrize("function", [pls.cross_validate, pls.tune, pls.stability, pls.bootstrap, pls.permutation_test])
def test_a_class_with_one_sample_is_named_first(function):
    X, y = classes()
    y[0], X[5, 5] = "z", np.nan  # any fit would stop at the NaN
    with pytest.raises(pls.PLSError, match="only one in 'z'"):
        function("y ~ X, method=sPLS-DA, keepX=tune(1:3)", {"X": X, "y": y})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 61}, "only 60 samples"),
        ({"folds": 1}, "at least 2"),
        ({"measure": "rmse"}, "measure cannot be"),
        ({"by": [1, 2]}, "2 values for 60 rows"),
        ({"folds": [([0, 1, 2], [2, 3])]}, "also trains on"),
        ({"folds": KFold(3), "by": np.arange(60) % 7}, "subject on both sides"),
    ],
)
@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_faulty_settings(settings, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.cross_validate(pls.PLSDA(), *classes(), **settings)
