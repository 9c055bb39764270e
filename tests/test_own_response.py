"""A response that is defined here, and nowhere else, is fitted and judged by its own code."""

from dataclasses import dataclass

import numpy as np
import pytest

import pyplsgroup as pls
from pyplsgroup.estimators.loading import ESTIMATORS
from pyplsgroup.methods.pls import Regression
from pyplsgroup.model.method import METHODS
from pyplsgroup.preprocessing.step import STEPS, Step, Undo
from pyplsgroup.responses.base import Figures, mean_loss
from pyplsgroup.responses.intervals import Range
from pyplsgroup.responses.numbers import Numbers, SquaredError

from .helpers import close, latent

X, Y = latent()
COUNTS = np.random.default_rng(0).poisson(np.exp(2 + Y[:, 0] / Y[:, 0].std())).astype(float)
DATA, FORMULA = {"X": X, "y": COUNTS}, "y ~ X, method=countPLS"


@pytest.fixture(autouse=True)
def counts():
    """The solver gets Anscombe's transform of them, and they are judged by their absolute error."""

    @dataclass(frozen=True)
    class Anscombe(Step):
        name = "anscombe"

        def apply(self, learnt, chunk):
            return np.sqrt(chunk + 3 / 8)

        def undo(self, learnt, rows):
            return Undo(lambda values: values**2 - 3 / 8)

    class AbsoluteError(SquaredError):
        def tally(self, outputs, truth):
            known = ~np.isnan(truth.values)
            errors = np.abs(outputs.values - truth.values).sum(axis=-2, where=known)
            return np.stack(np.broadcast_arrays(errors, known.sum(axis=-2)), axis=-2)

        def of_repeat(self, tallies, sizes):
            return mean_loss(tallies, self.weights, sizes)

        def interval(self, sample, score, truth, outputs):
            factor = sample.loss_factor(np.abs(outputs.values - truth), np.ones(truth.shape))
            return Range(score / factor, score * factor)

        def beats_chance(self, score, baseline, rows, threshold, y):
            return 2 * rows * np.log(baseline / score) > threshold**2

    class Counts(Numbers):
        measures = ("mae",)

        def steps(self, transforms, missing, design, scale):
            return super().steps((Anscombe(), *transforms), missing, design, scale)

        def measure(self, name, study, variances):
            return AbsoluteError("mae", np.ones(1))

        def figures(self, truth, outputs, weights, spread):
            errors = np.abs(outputs.values - truth).mean(axis=0)
            return Figures({"mae": errors.item()}, {"mae": errors})

    class OfCounts(Regression):
        name, family, shorthand, response = "OfCounts", "countPLS", None, Counts()

    ESTIMATORS["OfCounts"] = type("OfCounts", (pls.PLSR,), {"_method_type": OfCounts})
    yield
    del STEPS["anscombe"], METHODS["OfCounts"], ESTIMATORS["OfCounts"]


def predicted(training, test):
    return pls.PLSR(2).fit(X[training], np.sqrt(COUNTS[training] + 3 / 8)).predict(X[test]) ** 2 - 3 / 8


def test_it_is_fitted_saved_and_loaded(tmp_path):
    pls.fit(FORMULA, DATA).save(tmp_path / "m.npz")
    close(pls.load(tmp_path / "m.npz").predict(X), predicted(slice(None), slice(None)))


def test_it_is_cross_validated_tuned_and_permuted():
    result = pls.cross_validate(FORMULA, DATA)
    tests = [(result.folds["fold"] == fold).to_numpy() for fold in range(1, 6)]
    error = np.concatenate([np.abs(predicted(~test, test) - COUNTS[test]) for test in tests]).mean()
    close([result.score, result.metrics["mae"]], [error, error])
    assert result.beats_baseline and result.interval.lower < error < result.interval.upper
    assert "mae" in result.summary()
    close(pls.tune(f"{FORMULA}, ncomp=tune(1:2)", DATA).table["mae"].iloc[-1], error)
    permuted = pls.permutation_test(FORMULA, DATA, n=19)
    close(permuted.score, error)
    assert permuted.measure == "mae" and permuted.p_value == 0.05
