"""How often each statistical claim holds on simulated data: python -m benchmarks.claims [--share 0.1] [WORD…]

It prints the table in docs/error-rates.md. To add a row, add a `Row` to `CLAIMS`. Each row has a seed of its own, so
adding one changes no other. Words choose the rows that contain them all, and `--share` runs part of the replicates.
"""

import argparse
import warnings
import zlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

import pyplsgroup as pls
from pyplsgroup.model.model import model_of
from pyplsgroup.plot.of_samples import outliers
from pyplsgroup.validation.stability import STABLE, stable_by_chance
from pyplsgroup.validation.test_set import Evaluation, TestSet, trust_in

from . import simulated
from .simulated import ages, blocks, correlated, factor, labs, linear, paired, plain, rare_class, subjects, two_factors


class Row(NamedTuple):
    setting: str
    simulate: Callable[[np.random.Generator], dict]
    outcome: Callable[[dict], float]  # whether the claim is made of these data, or the share of such claims
    replicates: int


def beats(formula, function=pls.cross_validate, **settings):
    return lambda data: function(formula, data, threads=1, **settings).beats_baseline


def rejects(formula, **settings):
    """With 19 shuffles, p ≤ 0.05 has a chance of exactly 5% in a valid test, less any ties."""
    return lambda data: pls.permutation_test(formula, data, n=19, folds=3, threads=1, **settings).p_value <= 0.05


def rejects_figure(formula, figure, **settings):
    def outcome(data):
        return (
            pls.permutation_test(formula, data, n=19, folds=3, threads=1, **settings).figures["p_value"][figure] <= 0.05
        )

    return outcome


def rejects_singular_value(response="y", **design):
    """Each data set has its own shuffles: the rate is 5% over all that could be drawn, and not for one fixed set."""

    def outcome(data):
        settings = {"n": 19, "folds": "none", "seed": zlib.crc32(data["y"].tobytes()), "threads": 1, **design}
        return pls.permutation_test(f"{response} ~ X, method=PLS-SVD, ncomp=1", data, **settings).p_value <= 0.05

    return outcome


def rejects_shifted(data):
    """The maps lie on a ring, so its turns are what spins are on a sphere."""
    rows = np.arange(len(data["y"]))
    shifts = (rows + rows[1:, None]) % len(rows)
    return pls.permutation_test(pls.PLSC(1), data["X"], data["y"], folds="none", permutations=shifts).p_value <= 0.05


def covers_rotated(data):
    """The weights of `two_factors`, turned as the fit has turned the Y weights."""
    result = pls.bootstrap(SVD, data, align="procrustes", threads=1)
    loadings = np.array([0.42, 0.4]) / np.hypot(1, [0.42, 0.4])
    y_weights = result.y_weights["estimate"].to_numpy().reshape(2, 4, 2).sum(axis=1)  # factors × components
    truth = np.repeat(loadings[:, None] * y_weights, 20, axis=0)
    truth, rows = (truth / np.linalg.norm(truth, axis=0)).ravel(), result.x_weights[:80]
    return np.mean((rows["lower"] <= truth) & (truth <= rows["upper"]))


def covers_correlations(data, square=10 / 11 / 2):
    """By default as in `factor`, where the true score is the sum of ten features."""
    rows = pls.bootstrap(SVD, data, ncomp=1, threads=1).y_correlations
    truth = np.sqrt(square) * np.sign(rows["estimate"].sum())
    return np.mean((rows["lower"] <= truth) & (truth <= rows["upper"]))


def finds_component(component):
    def outcome(data):
        result = pls.permutation_test("Y ~ X, method=PLS-SVD, ncomp=2", data, n=19, folds=2, threads=1)
        return result.components["p_value"][component] <= 0.05

    return outcome


def covers(formula, truth, table="x_weights", **settings):
    """The share of the first intervals, one for each true value, that hold it."""

    def outcome(data):
        rows = getattr(pls.bootstrap(formula, data, threads=1, **settings), table)[: len(truth)]
        signed = truth * np.sign(truth @ rows["estimate"])
        return np.mean((rows["lower"] <= signed) & (signed <= rows["upper"]))

    return outcome


def equal_weights(real):
    return np.full(real, real**-0.5)


def doubts(formula, weights="X weights"):
    return lambda data: any(weights in note for note in pls.bootstrap(formula, data, n=50, threads=1).notes)


def clear_against_chance(formula, **settings):
    def outcome(data):
        result = pls.bootstrap(formula, data, threads=1, **settings)
        return np.sum(result.x_weights["lower"] * result.x_weights["upper"] > 0) / result.by_chance

    return outcome


def stable_against_chance(formula):
    def outcome(data):
        frequency = pls.stability(formula, data, n=50, threads=1).features["frequency"]
        return np.sum(frequency >= STABLE) / stable_by_chance(frequency)

    return outcome


def calibrated(formula, outcome, **settings):
    """The outcome is of the calibrated model and of new rows."""

    def of_data(data):
        return outcome(pls.calibrate(formula, _training(data), threads=1, **settings), data["new"])

    return of_data


def holds_response(model, new, level=0.95):
    table = model.predict_interval(new, level)
    return np.mean((table["lower"] <= new["y"]) & (new["y"] <= table["upper"]))


def flagged(model, new, factor=1):
    return model.diagnostics({name: factor * new[name] for name in ("X", "A", "B")})["outlier"].mean()


def warns_of_range(model, new):
    """The share of the sets of 25 new rows that get the warning of `pyplsgroup predict`."""
    fitted, sets = model_of(model), np.split(new["X"], 20)
    with warnings.catch_warnings(record=True, action="always") as said:
        for rows in sets:
            trust_in(fitted, fitted.rows(rows))
    return len(said) / len(sets)


def overconfidence(model, new):
    chances = model.predict_proba(new)
    return np.mean(chances.max(axis=1) - (chances.argmax(axis=1) == new["c"]))


def _judged(formula, data, rows):
    """Of the model of the training rows, on the `rows` "test" or "new"."""
    model = model_of(pls.fit(formula, _training(data), threads=1))
    study = model.study_of(data[rows]["X"], data[rows][formula.split()[0]])
    return Evaluation(model, TestSet(study.x, study)).judgement


def _training(data):
    return {name: values for name, values in data.items() if name not in ("test", "new")}


def holds_score(formula, tested=False, **settings):
    """Whether the interval of cross-validation, or of a test set, holds the model's score in the population."""

    def outcome(data):
        if tested:
            lower, upper = _judged(formula, data, "test").interval
        else:
            lower, upper = pls.cross_validate(formula, _training(data), threads=1, **settings).interval
        return lower <= _judged(formula, data, "new").score <= upper

    return outcome


def beats_on_test(formula):
    return lambda data: _judged(formula, data, "test").beats_baseline


def named_in_scores(formula):
    def outcome(data):
        scores = pls.fit(formula, data, threads=1).transform(data["X"])
        return len(outliers(scores, [np.flatnonzero(data["c"] == k) for k in np.unique(data["c"])])) / len(scores)

    return outcome


def on_each_shape(formula, outcome):
    rows = []
    for n, p, replicates in ((1000, 20, 40), (80, 500, 100)):
        for tails, heavy in (("", False), (", heavy tails", True)):
            simulate = partial(simulated.with_new_rows, n=n, p=p, heavy=heavy)
            rows.append(Row(f"{n:,} × {p}{tails}", simulate, calibrated(formula, outcome), replicates))
    return rows


spectra = partial(simulated.with_new_rows, n=80, p=500)
THREE, TWO_BLOCKS = "y ~ X, ncomp=3", "y ~ A + B, method=block.PLS"
DA, TUNED = "c ~ X, method=PLS-DA", "c ~ X, method=sPLS-DA, ncomp=tune(1:3), keepX=tune(1, 5, 20, 100)"
ONE, SPARSE = "y ~ X, ncomp=1", "c ~ X, method=sPLS-DA, ncomp=1, keepX=10"
SVD = "Y ~ X, method=PLS-SVD"
PCA, TASK = "~ X, method=PCA, ncomp=1", "factor(c) ~ X, method=PLS-SVD, ncomp=1"
wide = partial(plain, n=40, p=2000)
DIABLO = "c ~ A + B + C, method=block.sPLS-DA, ncomp=1, design=0.1, keepX=5"
TUNED_BLOCKS = DIABLO.replace("keepX=5", "keepX=list(A=tune(1, 5, 20), B=tune(1, 5, 20), C=tune(1, 5, 20))")
LINKED = "y ~ A + B + C, method=block.PLS, ncomp=1"
UNLINKED = LINKED + ", design=0"
related, informative = partial(blocks, shared=1.0), partial(blocks, n=60, effect=1.0)
population = simulated.with_population
noise = partial(population, effect=0.0)

CLAIMS = {
    "The 95% interval of cross-validation holds the true score": [
        Row("two classes", population, holds_score(DA), 300),
        Row("two classes, noise", noise, holds_score(DA), 300),
        Row("two classes, 3 repeats", population, holds_score(DA, repeats=3), 200),
        Row("two classes, nested tuning", population, holds_score(TUNED), 100),
        Row("`by`, 24 subjects × 2 rows", partial(population, rows=2), holds_score(DA, by="subject"), 300),
        Row("RMSE", population, holds_score(ONE), 300),
        Row("RMSE, noise", noise, holds_score(ONE), 300),
        Row("RMSE, heavy tails", partial(population, heavy=True), holds_score(ONE), 300),
        Row("R² of four responses", population, holds_score("Y ~ X, ncomp=1"), 300),
        Row("correlation of PLS-SVD", population, holds_score(SVD), 300),
    ],
    "That of a test set of 40 holds it": [
        Row("two classes", population, holds_score(DA, tested=True), 300),
        Row("RMSE", population, holds_score(ONE, tested=True), 300),
        Row("RMSE, heavy tails", partial(population, heavy=True), holds_score(ONE, tested=True), 300),
        Row("R² of four responses", population, holds_score("Y ~ X, ncomp=1", tested=True), 300),
        Row("correlation of PLS-SVD", population, holds_score(SVD, tested=True), 300),
    ],
    "The baseline is beaten on that test set, on noise (at most 5%)": [
        Row("two classes", noise, beats_on_test(DA), 300),
        Row("one response", noise, beats_on_test(ONE), 300),
        Row("PLS-SVD", noise, beats_on_test(SVD), 300),
    ],
    "An ordinary sample is outlying in a plot of scores (1%)": [
        Row("two classes of 15", plain, named_in_scores(DA), 300),
        Row("three classes of 100", partial(plain, n=300, classes=3, effect=1.0), named_in_scores(DA), 100),
    ],
    "The baseline is beaten, on noise (at most 5%)": [
        Row("two classes", plain, beats(DA), 600),
        Row("2 folds", plain, beats(DA, folds=2), 600),
        Row("leave-one-out", plain, beats(DA, folds="loo"), 120),
        Row("5 repeats", plain, beats(DA, repeats=5), 120),
        Row("8 of 50 in one class", rare_class, beats(DA), 250),
        Row("correlated features", correlated, beats(DA), 250),
        Row("one response, 3 features", partial(plain, p=3), beats("y ~ X"), 250),
        Row("four responses", partial(plain, p=10), beats("Y ~ X, ncomp=1"), 250),
        Row("PLS-SVD", plain, beats("Y ~ X, method=PLS-SVD"), 250),
        Row("sparse, 10 features kept", partial(plain, n=60), beats(SPARSE), 250),
        Row("1 feature kept, leave-one-out", plain, beats(ONE, method="sPLS", keepX=1, folds="loo"), 120),
        Row("`tune`, classes", plain, beats(TUNED, pls.tune), 250),
        Row("`tune`, one response", plain, beats("y ~ X, method=sPLS, keepX=tune(1:20)", pls.tune), 250),
        Row("nested tuning", plain, beats(TUNED, folds=3), 80),
        Row("`by`, 12 subjects × 4 rows", subjects, beats(DA, by="subject"), 250),
        Row("`by`, one response", subjects, beats("y ~ X", by="subject"), 250),
        Row("`multilevel`, 16 pairs", paired, beats(DA, multilevel="subject"), 250),
        Row("`study`, one lab left out", labs, beats(DA, study="lab"), 250),
        Row("`study`, 5 folds", labs, beats(DA, study="lab", folds=5), 200),
        Row("`adjust`, classes", ages, beats(DA, adjust="age"), 250),
        Row("`adjust`, one response", ages, beats("y ~ X", adjust="age"), 200),
        Row("three blocks, sparse", blocks, beats(DIABLO), 200),
        Row("three related blocks, one response", related, beats(LINKED), 200),
        Row("three blocks, `tune`", blocks, beats(TUNED_BLOCKS, pls.tune), 150),
    ],
    "The baseline is beaten, with an effect": [
        Row("ten features shifted by 1.5 SD", partial(plain, effect=1.5), beats(DA), 100),
        Row("the same, sparse", partial(plain, effect=1.5), beats(SPARSE), 100),
        Row("the same, `tune`", partial(plain, effect=1.5), beats(TUNED, pls.tune), 100),
        Row("three blocks, a factor in ten features of each", informative, beats(DIABLO), 40),
    ],
    "Permutation p ≤ 0.05, on noise (5%)": [
        Row("two classes", plain, rejects(DA), 120),
        Row("`by`, 4 of 12 subjects change class", partial(subjects, changing=4), rejects(DA, by="subject"), 120),
        Row("`multilevel`", paired, rejects(DA, multilevel="subject"), 80),
        Row("`study`", labs, rejects(DA, study="lab"), 80),
        Row("`adjust`, classes", ages, rejects(DA, adjust="age"), 80),
        Row("`adjust`, one response", ages, rejects("y ~ X", adjust="age"), 80),
        Row("R2Y, two classes", plain, rejects_figure(DA, "R2Y"), 300),
        Row("cumulative Q², two classes", plain, rejects_figure(DA, "Q2_cumulative"), 300),
        Row("R2Y, `adjust`", ages, rejects_figure("y ~ X", "R2Y", adjust="age"), 80),
        Row("cumulative Q², `adjust`", ages, rejects_figure("y ~ X", "Q2_cumulative", adjust="age"), 80),
        Row("PLS-SVD with no folds, `by`", subjects, rejects_singular_value(by="subject"), 1000),
        Row("PLS-SVD with no folds, `study`", labs, rejects_singular_value(study="lab"), 200),
        Row("PLS-SVD, component 1", partial(plain, p=20), finds_component(1), 80),
        Row("PLS-SVD, component 2 after a real one", partial(factor, p=20), finds_component(2), 80),
        Row("three related blocks, sparse", related, rejects(DIABLO), 80),
        Row("task PLS, a rare class", rare_class, rejects_singular_value("factor(c)"), 400),
        Row("task PLS, age drives X and the class", ages, rejects_singular_value("factor(c)", adjust="age"), 400),
        Row("task PLS, paired", paired, rejects_singular_value("factor(c)", multilevel="subject"), 400),
        Row("task PLS, three labs", labs, rejects_singular_value("factor(c)", study="lab"), 400),
        Row("smooth maps, with their own shifts as `permutations`", simulated.smooth, rejects_shifted, 400),
        Row("the same, shuffled freely, which is invalid", simulated.smooth, rejects_singular_value(), 400),
    ],
    "Permutation p ≤ 0.05, with an effect": [
        Row(
            "1 of 30 subjects changes class",
            partial(subjects, count=30, rows=2, changing=1, effect=1.5),
            rejects(DA, by="subject"),
            30,
        ),
        Row("task PLS", partial(plain, classes=3, effect=1.5), rejects_singular_value("factor(c)"), 100),
        Row("smooth maps, with shifts", partial(simulated.smooth, effect=1.0), rejects_shifted, 100),
    ],
    "A 95% interval holds the true value": [
        Row("real weights, 60 × 100", factor, covers(ONE, equal_weights(10)), 40),
        Row("real weights, 200 × 20", partial(factor, n=200, p=20), covers(ONE, equal_weights(10)), 40),
        Row("real weights, 40 × 1,000", partial(factor, n=40, p=1000), covers(ONE, equal_weights(10)), 20),
        Row("sparse weights, 60 × 100", factor, covers(ONE + ", method=sPLS, keepX=10", equal_weights(10)), 30),
        Row("Procrustes weights, 400 × 50", partial(two_factors, n=400, p=50), covers_rotated, 40),
        Row("Procrustes weights, 100 × 1,000", partial(two_factors, p=1000), covers_rotated, 20),
        Row("correlations of Y, 200 × 20", partial(factor, n=200, p=20), covers_correlations, 100),
        Row("correlations of Y, 60 × 100", factor, covers_correlations, 60),
        Row("correlations of Y, 40 × 1,000", partial(factor, n=40, p=1000), covers_correlations, 20),
        Row("correlations of Y, noise, 30 × 100", plain, partial(covers_correlations, square=0), 40),
        Row("coefficients, 200 × 5", linear, covers("y ~ X, ncomp=5", np.array([1, -2, 0, 0, 0]), "coefficients"), 40),
        Row("real weights, three blocks of 60 × 40", informative, covers(LINKED, equal_weights(10)), 20),
        Row("PCA weights, 60 × 100", factor, covers(PCA, equal_weights(10)), 40),
        Row("PCA weights, 200 × 20", partial(factor, n=200, p=20), covers(PCA, equal_weights(10)), 40),
        Row("task PLS saliences", partial(plain, n=60, effect=1.0), covers(TASK, equal_weights(10), scale=False), 40),
    ],
    "A 95% prediction interval holds a new response": [
        *on_each_shape(THREE, holds_response),
        Row("80 × 500, 3 repeats", spectra, calibrated(THREE, holds_response, repeats=3), 60),
        Row("80 × 500, tuned", spectra, calibrated("y ~ X, ncomp=tune(1:5)", holds_response), 60),
        Row("80 × 500, two blocks", spectra, calibrated(TWO_BLOCKS, holds_response), 60),
    ],
    "An 80% prediction interval holds it": on_each_shape(THREE, partial(holds_response, level=0.8)),
    "An ordinary new row is an outlier (5%)": [
        *on_each_shape(THREE, flagged),
        Row("80 × 500, 3 repeats", spectra, calibrated(THREE, flagged, repeats=3), 60),
        Row("80 × 500, tuned", spectra, calibrated("y ~ X, ncomp=tune(1:5)", flagged), 60),
        Row("80 × 500, two blocks", spectra, calibrated(TWO_BLOCKS, flagged), 60),
        Row("PCA, 80 × 500", spectra, calibrated("~ X, method=PCA, ncomp=3", flagged), 100),
    ],
    "25 ordinary new rows get the warning of outliers": on_each_shape(THREE, warns_of_range),
    "A new row times 3 is an outlier": on_each_shape(THREE, partial(flagged, factor=3)),
    "The likeliest class's probability, less how often it is right (0%)": [
        *on_each_shape(DA, overconfidence),
        Row("80 × 500, three unequal classes", partial(spectra, classes=3), calibrated(DA, overconfidence), 60),
        Row("80 × 500, centroids", spectra, calibrated(DA, overconfidence, distance="centroid"), 60),
        Row("80 × 500, two blocks", spectra, calibrated("c ~ A + B, method=block.PLS-DA", overconfidence), 60),
    ],
    "The bootstrap warns of its intervals": [
        Row("real weights, 200 × 20", partial(factor, n=200, p=20), doubts(ONE), 20),
        Row("real weights, 40 × 1,000", partial(factor, n=40, p=1000), doubts(ONE), 20),
        Row("correlations of Y, 200 × 20", partial(factor, n=200, p=20), doubts(SVD + ", ncomp=1", "correlations"), 20),
        Row(
            "correlations of Y, 40 × 1,000",
            partial(factor, n=40, p=1000),
            doubts(SVD + ", ncomp=1", "correlations"),
            20,
        ),
        Row("correlations of Y, noise, 30 × 100", plain, doubts(SVD + ", ncomp=1", "correlations"), 40),
        Row("noise, 40 × 2,000", wide, doubts(DA), 20),
        Row("noise, three blocks of 40 × 40", blocks, doubts(LINKED, "A weights"), 20),
        Row("PCA of noise", plain, doubts(PCA), 100),
    ],
    "What noise gives, as a share of the count stated for chance (at most 100%)": [
        Row("weights clear of zero, 40 × 2,000", wide, clear_against_chance(DA), 8),
        Row("the same, sparse, 30 × 100", plain, clear_against_chance(SPARSE), 15),
        Row("stable features, 30 × 100", plain, stable_against_chance(SPARSE), 40),
        Row("weights clear of zero, three blocks", blocks, clear_against_chance(UNLINKED), 40),
        Row("the same, if the blocks are related", related, clear_against_chance(UNLINKED), 40),
        Row("stable features, three blocks", blocks, stable_against_chance(DIABLO.replace("0.1", "0")), 20),
    ],
}


def outcomes(claim, row, share=1.0):
    seed, count = zlib.crc32(f"{claim} {row.setting}".encode()), max(2, round(share * row.replicates))
    with warnings.catch_warnings(action="ignore", category=pls.PLSWarning):
        return np.array([row.outcome(row.simulate(np.random.default_rng([seed, k]))) for k in range(count)], float)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--share", type=float, default=1.0)
    given = parser.parse_args()
    print("| Claim | Setting | Data sets | Rate (%) | ± SE |\n|---|---|--:|--:|--:|")
    for claim, rows in CLAIMS.items():
        chosen = [row for row in rows if all(word in f"{claim} {row.setting}" for word in given.words)]
        for k, row in enumerate(chosen):
            found = 100 * outcomes(claim, row, given.share)
            figures = f"{len(found):,} | {found.mean():.1f} | {found.std(ddof=1) / np.sqrt(len(found)):.1f}"
            print(f"| {'' if k else claim} | {row.setting} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
