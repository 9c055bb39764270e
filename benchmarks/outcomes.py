"""The grid for survival and binomial responses: python -m benchmarks.outcomes [--share 0.1] [WORD…]

A cell is a pair of the features of `grid`, with 200 units. X holds the design's nuisance and, in half of the studies,
a real effect. Each model is also judged on 3,000 new units, which says what its intervals should have held.
"""

import argparse
import sys
import warnings
import zlib
from itertools import combinations

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import binom

import pyplsgroup as pls
from pyplsgroup.model.risk import Risk
from pyplsgroup.responses.base import Outputs
from pyplsgroup.responses.concordance import Brier, Concordance
from pyplsgroup.responses.intervals import Sample
from pyplsgroup.responses.likelihood import Maximum

from .grid import FEATURES, REAL, WIDTH, Population

UNITS, NEW_UNITS, STUDIES, EFFECT = 200, 3000, 100, 0.7
PAIRS = [(), *combinations([name for name in FEATURES if name != "multilevel"], 2)]
CELLS = [(*pair, response) for pair in PAIRS for response in ("survival", "binomial")]


def simulate(cell, rng, effect):
    """The formula, the training and new data, and the settings of validation."""
    *names, response = cell
    features, population = [FEATURES[name] for name in names], Population(rng, UNITS + NEW_UNITS)
    for feature in features:
        feature.shape(population)
    options = {name: value for feature in features for name, value in feature.options.items()}
    blocks, rows = max([("X",), *(feature.blocks for feature in features)], key=len), population.rows
    X = population.X + effect * np.outer(rows["own"], np.arange(WIDTH) < REAL)
    data = {name: X[:, k :: len(blocks)] for k, name in enumerate(blocks)}
    data |= {name: rows[name].to_numpy() for name in options.values() if name in rows}
    dies, leaves = rng.exponential(np.exp(-population.y)), rng.exponential(0.7, len(rows))
    if response == "survival":
        data |= {"time": np.ceil(50 * np.minimum(dies, leaves)), "event": (dies < leaves).astype(int)}
    else:
        data["event"] = (rng.logistic(size=len(rows)) < population.y - 1).astype(int)
    formula = f"~ {' + '.join(blocks)}, method={'block.' * (len(blocks) > 1)}PLS, ncomp=1, threads=1"
    formula += "".join(f", {name}={value}" for name, value in options.items() if name != "by")
    formula = (
        f"Surv(time, event) {formula}" if "time" in data else f"event {formula}, family=binomial, threshold=youden"
    )
    is_new = rows["unit"].to_numpy() >= UNITS
    training, new = ({name: values[own] for name, values in data.items()} for own in (~is_new, is_new))
    return formula, training, new, {"folds": 5, "by": options.get("by"), "seed": int(rng.integers(2**31))}


def _holds(lower, truth, upper):
    return float(lower - 1e-9 <= truth <= upper + 1e-9)


def one_study(cell, k, effect):
    formula, data, new, settings = simulate(cell, np.random.default_rng([zlib.crc32(str(cell).encode()), k]), effect)
    result, model = pls.cross_validate(formula, data, **settings), pls.fit(formula, data).__pls_model__()
    risk, rows = Risk.of(model), model.rows(new)
    outputs, weights = risk.outputs(rows), new.get("w", np.ones(len(rows)))
    cohort = risk.step.cohort(risk.learnt, rows)
    cohort = type(cohort)(
        **vars(cohort) | {"events": 1.0 * new["event"], "times": new.get("time", cohort.times), "weights": weights}
    )
    truth, everyone = np.column_stack([cohort.events, cohort.times, cohort.studies]), np.arange(len(rows))
    sample, without_x = Sample(everyone, everyone, False, weights), Outputs(outputs.values[:, 1:])
    found = {"adds": float(result.beats_baseline)}
    for name, row in result.gains.iterrows():
        measure, prefix = (Brier(name), "Brier ") if name == "brier" else (Concordance(name), "")
        gain = measure.gain(sample, truth, outputs, without_x).size
        found[f"{prefix}score"] = _holds(row["lower"], measure.parts(sample, truth, outputs).score, row["upper"])
        found[f"{prefix}gain"] = _holds(row["gain_lower"], gain, row["gain_upper"])
        found.setdefault("cost", -gain)
    if outputs.classes is not None:
        row = result.operating_point.loc["sensitivity"]
        found["sensitivity"] = _holds(
            row["lower"], np.average(outputs.classes, weights=weights * cohort.events), row["upper"]
        )
    if "adjust" in cell or effect:  # otherwise there is no risk for a slope to be of
        alone = type(cohort)(**vars(cohort) | {"terms": outputs.values[:, :1]})
        found["slope"] = Maximum(risk.step.likelihood(alone)).predictor.coefficients[0]
    if "adjust" in cell and not effect:
        row, real = risk.effects().loc["age"], Maximum(risk.step.likelihood(cohort)).predictor.coefficients[0]
        found["ratio"] = _holds(row["lower"], np.exp(real), row["upper"])
    if k % 5 == 0:
        found["permutation"] = float(
            pls.permutation_test(formula, data, n=19, **settings | {"folds": 2}).p_value <= 0.05
        )
    return found


def studies(cell, effect, share=1.0):
    with warnings.catch_warnings(action="ignore", category=pls.PLSWarning):
        return pd.DataFrame([one_study(cell, k, effect) for k in range(max(2, round(share * STUDIES)))])


def failures(found, effect):
    """A rate fails if a true 5% would exceed it once in 10,000 times."""
    limits = binom.isf(1e-4, found.count(), 0.05) / found.count() + 1e-9
    rates = 1 - found.drop(columns=["adds", "permutation", "cost", "slope"], errors="ignore").mean()
    rates = rates if effect else pd.concat([rates, found[["adds", "permutation"]].mean()])
    failed = [*rates.index[rates > limits[rates.index]], *["cost"] * bool(found["cost"].mean() > 0.015)]
    return failed + ["slope"] * bool("slope" in found and not 0.8 <= found["slope"].median() <= 1.2)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--share", type=float, default=1.0)
    given = parser.parse_args()
    jobs = [(cell, effect) for cell in CELLS if set(given.words) <= set(cell) for effect in (0, EFFECT)]
    found = dict(zip(jobs, Parallel(-1)(delayed(studies)(*job, given.share) for job in jobs), strict=True))
    rows = {
        (cell[-1], "real" if effect else "noise", " + ".join(cell[:-1])): own.mean().to_dict()
        | own.filter(["slope"]).median().to_dict()
        for (cell, effect), own in found.items()
    }
    table = pd.DataFrame(rows).T.sort_index()
    print(table.round(3).to_string(na_rep=""), end="\n\n")
    print(table.groupby(level=[0, 1]).agg(["min", "mean", "max"]).stack().round(3).to_string(na_rep=""))
    failed = {job: names for job, own in found.items() if (names := failures(own, job[1]))}
    print(f"\nFailed: {failed or 'none'}")
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())
