"""The order of classes, and labels that are spelt in several ways."""

import unicodedata
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer

import pyplsgroup as pls

from ..helpers import classes, close

X, LETTERS = classes(k=2, signal=3)
FIRST = LETTERS == "a"
ACCENT = "traité"
DECOMPOSED = unicodedata.normalize("NFD", ACCENT)
ACCENTED = np.where(FIRST, "control", ACCENT).astype(object)


def respelt(spelling):
    """The accented labels, with the last few typed in another way."""
    return np.where(~FIRST & (np.arange(len(X)) > 50), spelling, ACCENTED)


@pytest.mark.parametrize("kind", [np.array, list, pd.Series, pd.Categorical])
@pytest.mark.parametrize("pair", [("2", "10"), ("-1", "-2"), ("0.5", "1e-3"), ("b", "A"), (2, 10)])
def test_classes_are_in_the_order_of_scikit_learn(pair, kind):
    y = kind(np.where(FIRST, *pair).tolist())
    model = pls.PLSDA().fit(X, y)
    assert list(model.classes_) == list(np.unique(pair))
    assert get_scorer("roc_auc")(model, X, y) > 0.95


def test_a_stream_puts_a_late_class_in_order():
    y = np.array(["2", "3", "10"])[np.arange(len(X)) // 20]
    streamed = pls.PLSDA().partial_fit(X[:40], y[:40]).partial_fit(X[40:], y[40:])
    assert list(streamed.classes_) == ["10", "2", "3"]
    close(streamed.coef_, pls.PLSDA().fit(X, y).coef_)


def test_a_stored_model_keeps_its_order():
    model = pls.load(Path(__file__).parents[1] / "format1" / "digit_labels.npz")  # class k is high in column k
    assert list(model.classes_) == ["2", "3", "10"]
    assert list(model.predict(3 * np.eye(4)[:3])) == ["2", "3", "10"]
    assert list(model.decision_function(3 * np.eye(4)[:3]).argmax(axis=1)) == [0, 1, 2]
    assert list(model.partial_fit(np.eye(4), ["2", "4", "4", "10"]).classes_) == ["2", "3", "4", "10"]


def test_numbers_as_text_give_the_same_folds():
    numbers = np.where(FIRST, 2, 10)
    noise = np.random.default_rng(0).normal(size=X.shape)
    as_numbers, as_text = (pls.cross_validate(pls.PLSDA(), noise, y) for y in (numbers, numbers.astype(str)))
    assert as_text.score == as_numbers.score


@pytest.mark.parametrize("kind", [np.array, pd.Categorical, lambda y: da.from_array(y.astype(str), 25)])
def test_unicode_forms_are_one_class(kind):
    model = pls.PLSDA().fit(X, kind(respelt(DECOMPOSED)))
    assert list(model.classes_) == ["control", ACCENT]
    close(model.coef_, pls.PLSDA().fit(X, ACCENTED).coef_)


def test_predictions_keep_the_only_spelling_given():
    y = np.where(FIRST, "control", DECOMPOSED)
    assert (pls.PLSDA().fit(X, y).predict(X) == y).all()


def test_later_labels_may_have_another_form():
    y = np.where(FIRST, "control", DECOMPOSED)
    assert pls.PLSDA().fit(X, ACCENTED).score(X, y) == 1
    streamed = pls.PLSDA().partial_fit(X[:30], ACCENTED[:30]).partial_fit(X[30:], y[30:])
    assert list(streamed.classes_) == ["control", ACCENT]
    close(streamed.coef_, pls.PLSDA().fit(X, ACCENTED).coef_)


@pytest.mark.parametrize("twin", ["TRAITÉ", "Traité", "trai té", "traité\u200b"])
def test_labels_that_differ_in_case_or_spaces_are_reported(twin):
    with pytest.warns(pls.PLSWarning, match="differ only in case, spaces") as caught:
        model = pls.PLSDA().fit(X, respelt(twin))
    assert len(caught) == 1
    assert len(model.classes_) == 3
    assert "differ only in case" in model.summary()
