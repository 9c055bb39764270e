"""What Procrustes alignment gains in a bootstrap of PLS-SVD: python -m benchmarks.alignment [PART…]

The study is simulated, 100 × 50,000 against 8, with two components of nearly equal strength.
"""

import warnings
from functools import partial

import numpy as np

import pyplsgroup as pls

from .harness import main, race
from .simulated import two_factors

REAL, FALSE_POSITIVES, RESAMPLES = 2500, 0.01, 1000  # each factor is in REAL features


def found(ratios, weights):
    """For each component, the share found of its factor's features, at the cut that 1% of the noise passes."""
    cuts = np.quantile(np.abs(ratios[2 * REAL :]), 1 - FALSE_POSITIVES, axis=0)
    shares = (np.abs(ratios[: 2 * REAL]) > cuts).reshape(2, REAL, 2).mean(axis=1)  # factors × components
    sizes = np.square(weights[: 2 * REAL]).reshape(2, REAL, 2).sum(axis=1)
    return shares.diagonal() if sizes.trace() > sizes.sum() / 2 else shares[::-1].diagonal()


def contestant(align, seed=0, n=RESAMPLES):
    warnings.simplefilter("ignore", pls.PLSWarning)
    data = two_factors(np.random.default_rng(seed), p=50_000, real=REAL)

    def judge(result):
        return found(result.ratios(), result.x_weights["estimate"].to_numpy().reshape(-1, 2))

    return partial(pls.bootstrap, pls.PLSC(2), data["X"], data["Y"], n=n, align=align), judge


def in_words(align):
    work, judge = contestant(align)
    return work, lambda result: "{:.0%}, {:.0%}".format(*judge(result))


def cost():
    contestants = {align: partial(in_words, align) for align in ("signs", "procrustes")}
    race("1,000 bootstraps", contestants, "Found at 1% false positives")


def power():
    print("\n### Found at 1% false positives, over 10 studies of 100 bootstraps\n")
    print("| | Component 1 (%) | Component 2 (%) |\n|---|--:|--:|")
    for align in ("signs", "procrustes"):
        shares = []
        for seed in range(10):
            work, judge = contestant(align, seed, 100)
            shares.append(100 * judge(work()))
        cells = [f"{each.mean():.0f} ({each.min():.0f} to {each.max():.0f})" for each in np.transpose(shares)]
        print(f"| {align} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(cost, power)
