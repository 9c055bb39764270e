"""Each transform, filter and imputation, against a few lines that say what it should do."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import savgol_filter
from sklearn.impute import KNNImputer

import pyplsgroup as pls
from pyplsgroup.model.model import model_of

from ..helpers import ROUTES, close, latent

X, Y = latent(48, 90, 3)
X = np.exp(X / 8)
y = Y[:, 0]
GAPPY = np.where(np.random.default_rng(1).random(X.shape) < np.linspace(0, 0.5, 90), np.nan, X)


def shares(rows):
    return rows / rows.sum(1, keepdims=True)


def centred(rows):
    return rows - rows.mean(1, keepdims=True)


def snv(rows):
    return centred(rows) / rows.std(1, ddof=1, keepdims=True)


def msc(rows, training):
    slope, level = np.polyfit(training.mean(0), rows.T, 1)
    return (rows - level[:, None]) / slope[:, None]


def pqn(rows, training):
    return shares(rows) / np.median(shares(rows) / np.median(shares(training), 0), 1, keepdims=True)


def filled(rows, values):
    return np.where(np.isnan(rows), values, rows)


def found(training, share):
    return (~np.isnan(training)).mean(0) >= share


def low(rows, training):
    return filled(rows, np.nanmin(training, 0) / 2)


# By the options: the data, and the prepared rows given the training rows.
BY_HAND = {
    "transform.x=log2": (X, lambda rows, _: np.log2(rows)),
    "transform.x=c(sqrt, log10)": (X, lambda rows, _: np.log10(np.sqrt(rows))),
    "transform.x=tss": (X, lambda rows, _: shares(rows)),
    "transform.x=logcpm": (X, lambda rows, _: np.log2(1 + 1e6 * shares(rows))),
    "transform.x=clr": (X, lambda rows, _: centred(np.log(rows))),
    "transform.x=clr(0.5)": (X, lambda rows, _: centred(np.log(rows + 0.5))),
    "transform.x=msc": (X, msc),
    "transform.x=pqn": (X, pqn),
    "transform.x=c(pqn, tss)": (X - 0.7, lambda rows, known: shares(pqn(rows, known))),  # a baseline below 0
    "transform.x=savgol(5, 3)": (X, lambda rows, _: savgol_filter(rows, 5, 3)),
    "transform.x=c(savgol(11, 2, deriv=1), snv)": (X, lambda rows, _: snv(savgol_filter(rows, 11, 2, 1))),
    "transform.x=c(variable(20), snv)": (X, lambda rows, known: snv(rows[:, np.argsort(-known.var(0))[:20]])),
    "missing=median": (GAPPY, lambda rows, known: filled(rows, np.nanmedian(known, 0))),
    "missing=knn": (GAPPY, lambda rows, known: KNNImputer().fit(known).transform(rows)),
    "transform.x=c(present(0.7), log2), missing=low": (
        GAPPY,
        lambda rows, known: np.log2(low(rows, known))[:, found(known, 0.7)],
    ),
    "transform.x=c(present(0.7), clr), missing=low": (
        GAPPY,
        lambda rows, known: centred(np.log(low(rows, known))[:, found(known, 0.7)]),
    ),
    "transform.x=c(log, snv), missing=mean": (
        GAPPY,
        lambda rows, known: snv(filled(np.log(rows), np.nanmean(np.log(known), 0))),
    ),
}
FORMULA = "y ~ X, method=sPLS, ncomp=2, keepX=8, "


def by_hand(options, training, new):
    data, prepare = BY_HAND[options]
    model = pls.PLSR(2, x_penalty=pls.Lasso(8)).fit(prepare(data[training], data[training]), y[training])
    return model.predict(prepare(data[new], data[training]))


@pytest.mark.parametrize("options", BY_HAND)
def test_a_saved_model_prepares_raw_rows(options, tmp_path):
    data, training = BY_HAND[options][0], np.arange(48) < 36
    for route in ROUTES:
        model = pls.fit(FORMULA + options, {"X": data[training], "y": y[training]}, route=route, chunk_rows=10)
        model.save(tmp_path / "m.npz")
        loaded = pls.load(tmp_path / "m.npz")
        close(loaded.predict(data[~training]), by_hand(options, training, ~training))
        assert loaded.x_weights_.shape == (90, 2) and loaded.summary() == model.summary()


@pytest.mark.parametrize("options", BY_HAND)
def test_cross_validation_equals_refitting_each_fold(options):
    table = pls.cross_validate(FORMULA + options, {"X": BY_HAND[options][0], "y": y}, folds=3).predictions()
    for fold in (1, 2, 3):
        test = (table["fold"] == fold).to_numpy()
        close(table["predicted"][test], by_hand(options, ~test, test))


@pytest.mark.parametrize("options", [*BY_HAND, "missing=lowrank"])
def test_whole_weights_equal_repeated_rows(options):
    data = BY_HAND[options][0] if options in BY_HAND else GAPPY
    weights = np.arange(48) % 4
    rows = np.repeat(np.arange(48), weights)
    weighted = pls.fit(FORMULA + options, {"X": data, "y": y, "w": weights}, weights="w")
    close(weighted.predict(data), pls.fit(FORMULA + options, {"X": data[rows], "y": y[rows]}).predict(data), 1e-7)


def imputed(missing, rows):
    """As a model that is fitted to the first 36 fills them."""
    model = model_of(pls.PLSR(missing=missing).fit(rows[:36], y[:36]))
    return model.x_block(rows).chunk()


def test_lowrank_is_close_to_the_best_possible_filling():
    """That is each gap's expectation under the true covariance."""
    rng, gaps = np.random.default_rng(0), np.isnan(GAPPY)
    loadings = rng.normal(size=(3, 90))
    signal, covariance = rng.normal(size=(48, 3)) @ loadings, loadings.T @ loadings + np.eye(90)
    complete = signal + rng.normal(size=(48, 90))
    best = [
        covariance[:, ~gap] @ np.linalg.solve(covariance[~gap][:, ~gap], row[~gap])
        for row, gap in zip(complete, gaps, strict=True)
    ]
    gappy = np.where(gaps, np.nan, complete)
    fillings = best, imputed("lowrank", gappy), imputed("mean", gappy)
    least, lowrank, mean = (np.sqrt(np.mean((filling - complete)[gaps] ** 2)) for filling in fillings)
    assert lowrank < 1.25 * least and lowrank < 0.7 * mean
    close(imputed("lowrank", np.where(gaps & (np.arange(48) >= 36)[:, None], np.nan, signal)), signal, 1e-5)


def test_lowrank_is_saved_and_treats_each_new_row_alone(tmp_path):
    (model := pls.PLSR(3, missing="lowrank").fit(GAPPY[:36], y[:36])).save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").predict(GAPPY[40:41]), model.predict(GAPPY)[40:41])


def test_a_filtered_response_is_not_scored():
    model, kept = pls.PLSR(y_transform="variable(1)"), Y[:, 0] * 10
    responses = np.column_stack([Y[:, 1], kept])
    close(model.fit(X, responses).score(X, responses), pls.PLSR().fit(X, kept).score(X, kept))
    results = pls.cross_validate(model, X, responses), pls.cross_validate(pls.PLSR(), X, kept)
    close(*(result.table[["rmse", "r2"]] for result in results))
    close(results[0].score, results[1].metrics["r2"])


def test_a_filtered_column_stays_with_weight_zero():
    model = pls.PLSR(2, x_transform=["variable(20)", "log"]).fit(X, y)
    assert set(np.flatnonzero(model.coef_)) == set(np.argsort(-X.var(0))[:20])
    assert "variable(20) kept 20 of 90 columns of X, then log of X, then centred" in model.summary()
    assert "constant" not in model.summary()


@pytest.mark.parametrize(
    ("step", "forward", "backward"),
    [("log", np.log, np.exp), ("log10", np.log10, lambda v: 10**v), ("sqrt", np.sqrt, np.square)],
)
def test_one_response_is_predicted_in_its_own_units(step, forward, backward):
    positive = np.exp(y / 5)
    close(
        pls.PLSR(y_transform=step).fit(X, positive).predict(X),
        backward(pls.PLSR().fit(X, forward(positive)).predict(X)),
    )
    result = pls.cross_validate(pls.PLSR(y_transform=step), X, positive)
    inner = pls.cross_validate(pls.PLSR(), X, forward(positive)).predictions()["predicted"]
    close(result.score, np.sqrt(np.mean((backward(inner) - positive) ** 2)))


def test_several_responses_stay_in_the_units_of_their_transform():
    positive = np.exp(Y / 5)
    model, plain = pls.PLSR(y_transform="log").fit(X, positive), pls.PLSR().fit(X, Y / 5)
    close(model.predict(X), plain.predict(X))
    close(model.score(X, positive), plain.score(X, Y / 5))
    close(pls.cross_validate(model, X, positive).score, pls.cross_validate(plain, X, Y / 5).score)
    assert "in the units that transform.y gives" in model.summary()


def test_the_numbers_of_a_step_are_tuned():
    data = {"X": X, "y": y}
    tuned = pls.tune("y ~ X, transform.x=c(savgol(tune(3, 9), 2), variable(tune(10, 60)))", data)
    scores = tuned.table[tuned.table["component"] == 2].set_index(["savgol.window", "variable.count"])["rmse"]
    for (window, count), score in scores.items():
        close(score, pls.cross_validate(f"y ~ X, transform.x=c(savgol({window}, 2), variable({count}))", data).score)
    window, count = scores.idxmin()
    assert tuned.model.x_transform == [f"savgol({window}, 2)", f"variable({count})"]
    close(pls.fit(f"y ~ X, {tuned.choice()}", data).predict(X), tuned.model.predict(X))
    assert pls.cross_validate(tuned.model, X, y, folds=3).nested


def with_cell(value):
    frame = pd.DataFrame(X).add_prefix("g")
    frame.iloc[30, 80] = value
    return frame


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        ("transform.x=log2", with_cell(0), "row 31, column 'g80' is 0. log1p allows zeros"),
        ("transform.x=c(present(0.5), clr)", with_cell(0).assign(g3=0), "row 31, column 'g80' is 0. An offset"),
        ("transform.x=sqrt", with_cell(-1), "at least 0, but X, row 31, column 'g80' is -1"),
        ("transform.x=tss", with_cell(np.nan), "1 missing value.*row 31, column 'g80'"),
        ("transform.x=c(savgol(5, 2), msc)", with_cell(np.inf), "row 31, column 'g80' is infinite"),
        ("transform.x=tss", X * (np.arange(48) != 2)[:, None], "row 3 is all zeros"),
        ("transform.x=pqn", with_cell(-1000), "must be above 0, and X, row 31 sums to -"),
        ("transform.x=savgol(4, 2)", X, "odd window"),
        ("transform.x=savgol(91, 2)", X, "wider than the 90 columns"),
        ("transform.x=savgol(5)", X, "needs its order"),
        ("transform.x=c(log, snb)", X, "Did you mean 'snv'"),
        ("transform.x=present(0.5)", X * 0, "No column of X passes"),
        ("transform.y=clr", X, "Y has only one"),
        ("missing=low", with_cell(-2), "column 'g80' that is -2"),
    ],
)
def test_bad_input_is_named(options, data, message):
    with pytest.raises(pls.PLSError, match=message):
        pls.fit(f"y ~ X, {options}", {"X": data, "y": y})


def test_a_stream_takes_the_steps_that_learn_nothing():
    stream = pls.PLSR(x_transform=["clr(1)", "savgol(5, 2)"])
    weights = 1 + np.arange(48) % 3
    for rows in (slice(20), slice(20, None)):
        stream.partial_fit(X[rows], y[rows], sample_weight=weights[rows])
    close(stream.predict(X), pls.PLSR(x_transform=stream.x_transform).fit(X, y, weights).predict(X))
    with pytest.raises(pls.PLSError, match="msc is learnt from all the rows"):
        pls.PLSR(x_transform="msc").partial_fit(X, y)
