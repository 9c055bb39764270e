"""How often each statistical claim holds on simulated data: python -m benchmarks.claims [--share 0.1] [WORD…]

It prints the table in docs/validation.md. To add a row, add a `Row` to `CLAIMS`. Each row has a seed of its own, so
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
from pyplsgroup.validation.stability import STABLE, stable_by_chance

from .simulated import ages, blocks, correlated, factor, labs, linear, paired, plain, rare_class, subjects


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


def clear_against_chance(formula):
    def outcome(data):
        result = pls.bootstrap(formula, data, threads=1)
        return np.sum(result.x_weights["lower"] * result.x_weights["upper"] > 0) / result.by_chance

    return outcome


def stable_against_chance(formula):
    def outcome(data):
        frequency = pls.stability(formula, data, n=50, threads=1).features["frequency"]
        return np.sum(frequency >= STABLE) / stable_by_chance(frequency)

    return outcome


DA, TUNED = "c ~ X, method=PLS-DA", "c ~ X, method=sPLS-DA, ncomp=tune(1:3), keepX=tune(1, 5, 20, 100)"
ONE, SPARSE = "y ~ X, ncomp=1", "c ~ X, method=sPLS-DA, ncomp=1, keepX=10"
wide = partial(plain, n=40, p=2000)
DIABLO = "c ~ A + B + C, method=block.sPLS-DA, ncomp=1, design=0.1, keepX=5"
TUNED_BLOCKS = DIABLO.replace("keepX=5", "keepX=list(A=tune(1, 5, 20), B=tune(1, 5, 20), C=tune(1, 5, 20))")
LINKED = "y ~ A + B + C, method=block.PLS, ncomp=1"
related, informative = partial(blocks, shared=1.0), partial(blocks, n=60, effect=1.0)

CLAIMS = {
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
        Row("PLS-SVD, component 1", partial(plain, p=20), finds_component(1), 80),
        Row("PLS-SVD, component 2 after a real one", partial(factor, p=20), finds_component(2), 80),
        Row("three related blocks, sparse", related, rejects(DIABLO), 80),
    ],
    "Permutation p ≤ 0.05, with an effect": [
        Row(
            "1 of 30 subjects changes class",
            partial(subjects, count=30, rows=2, changing=1, effect=1.5),
            rejects(DA, by="subject"),
            30,
        ),
    ],
    "A 95% interval holds the true value": [
        Row("real weights, 60 × 100", factor, covers(ONE, equal_weights(10)), 40),
        Row("real weights, 200 × 20", partial(factor, n=200, p=20), covers(ONE, equal_weights(10)), 40),
        Row("real weights, 40 × 1,000", partial(factor, n=40, p=1000), covers(ONE, equal_weights(10)), 20),
        Row("sparse weights, 60 × 100", factor, covers(ONE + ", method=sPLS, keepX=10", equal_weights(10)), 30),
        Row("coefficients, 200 × 5", linear, covers("y ~ X, ncomp=5", np.array([1, -2, 0, 0, 0]), "coefficients"), 40),
        Row("real weights, three blocks of 60 × 40", informative, covers(LINKED, equal_weights(10)), 20),
    ],
    "The bootstrap warns of its intervals": [
        Row("real weights, 200 × 20", partial(factor, n=200, p=20), doubts(ONE), 20),
        Row("real weights, 40 × 1,000", partial(factor, n=40, p=1000), doubts(ONE), 20),
        Row("noise, 40 × 2,000", wide, doubts(DA), 20),
        Row("noise, three blocks of 40 × 40", blocks, doubts(LINKED, "A weights"), 20),
    ],
    "What noise gives, as a share of the count stated for chance (at most 100%)": [
        Row("weights clear of zero, 40 × 2,000", wide, clear_against_chance(DA), 8),
        Row("the same, sparse, 30 × 100", plain, clear_against_chance(SPARSE), 15),
        Row("stable features, 30 × 100", plain, stable_against_chance(SPARSE), 40),
        Row("weights clear of zero, three blocks", blocks, clear_against_chance(LINKED), 8),
        Row("the same, if the blocks are related", related, clear_against_chance(LINKED), 8),
        Row("the same related blocks, `design=0`", related, clear_against_chance(LINKED + ", design=0"), 8),
        Row("stable features, three blocks", blocks, stable_against_chance(DIABLO), 20),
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
