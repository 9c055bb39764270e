"""What validation says must be borne out. benchmarks/claims.py measures the error rates; these are the mechanisms."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from benchmarks import claims, simulated
from pyplsgroup.validation.percentiles import Percentiles

from ..helpers import close


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("settings", [{}, {"folds": 2}, {"function": pls.tune, "folds": 3}])
def test_noise_seldom_beats_the_baseline_and_an_effect_does(settings):
    beats = claims.beats(claims.TUNED if "function" in settings else claims.DA, **settings)
    assert sum(beats(simulated.plain(rng(seed))) for seed in range(30)) <= 2
    assert beats(simulated.plain(rng(), effect=2))


def test_the_luckiest_of_many_features_needs_a_larger_gain():
    data = simulated.factor(rng(3), n=40, p=1000, real=1, effect=0.8)
    among_many = pls.cross_validate("y ~ X, method=sPLS, ncomp=1, keepX=1", data, folds="loo")
    alone = pls.cross_validate(claims.ONE, data | {"X": data["X"][:, :1]}, folds="loo")
    assert among_many.score == pytest.approx(alone.score)
    assert alone.beats_baseline and not among_many.beats_baseline


def test_a_small_gain_is_called_chance():
    results = (pls.cross_validate(claims.DA, simulated.plain(rng(seed))) for seed in range(10))
    ahead = next(result for result in results if result.score < result.baseline)
    assert "not beaten. A gain of this size could be chance" in ahead.verdict()


def test_a_row_of_the_simulation_is_repeatable():
    row = claims.Row("any", simulated.plain, lambda data: pls.cross_validate(claims.DA, data).score, 3)
    first, second = (claims.outcomes("claim", row) for _ in range(2))
    assert np.array_equal(first, second) and len(set(first)) > 1


@pytest.mark.parametrize(("n", "level"), [(2, 0.95), (9, 0.5), (41, 0.95), (200, 0.9), (333, 0.5), (100, 0.999)])
def test_percentiles_from_the_tails_are_those_of_all_the_resamples(n, level):
    values = rng().normal(size=(n, 7, 2)).round(1) + 1e3
    draws = Percentiles(values[0], n, level)
    for each in values:
        draws.add(each)
    spread = draws.spread()
    close([spread.lower, spread.upper], np.quantile(values, [(1 - level) / 2, (1 + level) / 2], axis=0), 1e-13)
    close(spread.error, values.std(axis=0, ddof=1))
    close(spread.mean, values.mean(axis=0))


def test_the_resamples_are_not_all_kept():
    estimate = np.zeros(2000)
    tracemalloc.start()
    draws = Percentiles(estimate, 1000, 0.95)
    for k in range(1000):
        draws.add(estimate + k)
    lower = draws.spread().lower
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert lower[0] == pytest.approx(0.025 * 999) and peak < 1000 * estimate.nbytes / 3


def test_intervals_for_weights_hold_the_truth_in_wide_data():
    covers = claims.covers(claims.ONE, claims.equal_weights(10), n=100)
    assert np.mean([covers(simulated.factor(rng(seed))) for seed in range(3)]) >= 0.9


def test_the_bootstrap_of_noise_says_what_chance_gives():
    with pytest.warns(pls.PLSWarning, match="X weights of components 1 to 2 cannot be trusted"):
        result = pls.bootstrap(claims.DA, simulated.plain(rng(), n=40, p=500), n=100)
    clear = np.sum(result.x_weights["lower"] * result.x_weights["upper"] > 0)
    assert result.by_chance / 4 < clear < result.by_chance
    assert f"By chance alone, expect up to about {result.by_chance:.0f} of the 1,000" in result.summary()
    assert "coefficients are left empty" in result.summary() and result.coefficients["lower"].isna().all()


def test_a_clear_effect_gets_no_doubts():
    assert not pls.bootstrap(claims.ONE, simulated.factor(rng(), n=200, p=20), n=30).notes


def test_stability_says_what_chance_gives():
    summary = pls.stability(claims.SPARSE, simulated.plain(rng(), effect=2), n=10).summary()
    assert summary.endswith("(by chance alone, expect up to about 2)")  # 10² / 100 / 0.6


def test_the_edge_of_a_grid_is_reported_unless_nothing_lies_beyond():
    X = rng().normal(size=(100, 6))
    data = {"X": X, "y": X.sum(axis=1)}
    with pytest.warns(pls.PLSWarning, match="keepX=3, the largest value"):
        assert "widen the grid" in pls.tune("y ~ X, method=sPLS, ncomp=1, keepX=tune(1:3)", data).summary()
    whole = pls.tune("y ~ X, method=sPLS, ncomp=1, keepX=tune(1:6)", data)
    assert whole.best["keepX"] == [6] and not whole.notes


def test_the_best_numbers_of_a_step_are_options_of_a_formula():
    data = simulated.factor(rng(), p=20)
    tuned = pls.tune("y ~ X, transform.x=variable(tune(2, 20))", data)
    assert tuned.best == {"ncomp": 2, "transform.x": "variable(20)"}
    close(pls.fit("y ~ X", data, **tuned.best).coef_, tuned.model.coef_)


def lacking_in_a_class():
    data = simulated.plain(rng(), p=4, classes=3)
    X = pd.DataFrame(np.exp(data["X"]), columns=["a", "b", "onoff", "d"])
    return {"X": X.assign(onoff=X["onoff"].where(data["c"] > 0)), "c": np.array(["ctl", "mild", "bad"])[data["c"]]}


@pytest.mark.parametrize("missing", ["mean", "median", "drop"])
@pytest.mark.parametrize("function", [pls.fit, pls.cross_validate])
def test_a_feature_missing_in_a_whole_class_is_named(function, missing):
    with pytest.warns(pls.PLSWarning, match="whole class: 'onoff' in 'ctl'"):
        function(claims.DA, lacking_in_a_class(), missing=missing)


def test_a_detection_limit_needs_no_warning():
    assert "whole class" not in pls.fit(claims.DA, lacking_in_a_class(), missing="low").summary()


def test_imputed_responses_are_reported():
    data = simulated.plain(rng(), p=4)
    data["Y"][:3, 1] = np.nan
    with pytest.warns(pls.PLSWarning, match="Responses were imputed: 3 missing values"):
        assert "Responses were imputed" in pls.fit("Y ~ X, missing=mean", data).summary()
