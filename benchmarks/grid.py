"""Error rates of every pair of features, with classes and with numbers: python -m benchmarks.grid [--share 0.1] [WORD…]

Words choose the features, responses and claims to run, as in `adjust study classes verdict`, and `--share` runs part
of the studies. The exit status is 1 if a cell is over three binomial standard errors worse than nominal.
To add a feature, write what it does to a simulated study, and add it to `FEATURES`.
"""

import argparse
import sys
import warnings
import zlib
from collections.abc import Callable, Iterable
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

import pyplsgroup as pls

Rng = np.random.Generator
Data = dict[str, np.ndarray]

WIDTH, REAL = 30, 10  # the features of X, and how many of them a real effect is in
NEW_UNITS = 40  # on which intervals and limits are judged


class Population:
    """Rows in independent units, at first one each. The response is `own` + `nuisance`.

    X holds `own` only where there is a real effect, but it always holds the nuisance that the design must take out.
    """

    def __init__(self, rng: Rng, units: int) -> None:
        self.rng = rng
        self.X = rng.normal(size=(units, WIDTH))
        self.rows = pd.DataFrame({"unit": np.arange(units), "own": rng.normal(size=units), "nuisance": 0.0})

    @property
    def y(self) -> np.ndarray:
        return (self.rows["own"] + self.rows["nuisance"]).to_numpy()

    def noise(self) -> np.ndarray:
        return self.rng.normal(size=len(self.rows))

    def add_to_x(self, values: np.ndarray) -> None:
        self.X += np.outer(values, self.rng.normal(size=WIDTH))

    def confound(self, values: np.ndarray) -> None:
        self.rows["nuisance"] += values
        self.add_to_x(values)

    def repeat(self, counts: np.ndarray | int, likeness: float) -> None:
        """Each row becomes so many copies, whose noise has this correlation."""
        source = np.repeat(np.arange(len(self.rows)), counts)
        self.rows = self.rows.iloc[source].reset_index(drop=True)
        self.rows["copy"] = self.rows.groupby(source).cumcount()
        self.rows["own"] = np.sqrt(likeness) * self.rows["own"] + np.sqrt(1 - likeness) * self.noise()
        self.X = self.X[source] + np.sqrt(1 / likeness - 1) * self.rng.normal(size=(len(source), WIDTH))


def labs(population: Population) -> None:
    """Three labs differ in X and in the response."""
    lab = population.rows["unit"].to_numpy() % 3
    population.rows["lab"] = np.array(list("abc"))[lab]
    population.X += population.rng.normal(size=(3, WIDTH))[lab]
    population.confound(np.linspace(-0.6, 0.6, 3)[lab])


def visits(population: Population) -> None:
    """Each subject has three rows, and a level that is in both X and the response."""
    population.confound(0.7 * population.noise())
    population.repeat(3, likeness=0.3)
    population.rows["subject"] = population.rows["unit"]


def ages(population: Population) -> None:
    """Age drives X and the response, and goes with any lab or subject."""
    change = population.noise()
    population.rows["age"] = 50 + 10 * (2 * population.rows["nuisance"] + change)
    population.confound(0.8 * change)


def families(population: Population) -> None:
    """Each unit becomes relatives who are alike in X and in the response: three if that is high, and otherwise two."""
    is_high = pd.Series(population.y).groupby(population.rows["unit"]).transform("mean") > 0.5
    population.repeat(2 + is_high.to_numpy(), likeness=0.8)
    population.rows["family"] = population.rows["unit"]
    if "subject" in population.rows:
        population.rows["subject"] = 3 * population.rows["subject"] + population.rows["copy"]


def weights(population: Population) -> None:
    """Rows with a low response count for more."""
    population.rows["w"] = np.exp(-0.7 * population.y)


def unequal_spreads(population: Population) -> None:
    population.X *= population.rng.uniform(0.8, 1.25, WIDTH)


def shared_factor(population: Population) -> None:
    """The blocks agree on something that the response does not hold."""
    population.add_to_x(0.5 * population.noise())


def gaps(population: Population) -> None:
    """About a tenth of X is missing, and more where the nuisance is high."""
    chance = 0.2 / (1 + np.exp(-population.rows[["nuisance"]].to_numpy()))
    population.X[population.rng.random(population.X.shape) < chance] = np.nan


class Feature(NamedTuple):
    shape: Callable[[Population], None]
    options: dict[str, str]  # of the functions of pyplsgroup
    blocks: tuple[str, ...] = ("X",)  # among which the features are dealt


FEATURES = {  # in the order in which they shape a population
    "study": Feature(labs, {"study": "lab"}),
    "multilevel": Feature(visits, {"multilevel": "subject"}),
    "adjust": Feature(ages, {"adjust": "age"}),
    "by": Feature(families, {"by": "family"}),
    "weights": Feature(weights, {"weights": "w"}),
    "filter": Feature(unequal_spreads, {"transform.x": "variable(12)"}),
    "blocks": Feature(shared_factor, {}, blocks=("A", "B")),
    "imputation": Feature(gaps, {"missing": "mean"}),
}


class Study(NamedTuple):
    formula: str
    data: Data
    settings: dict[str, object]
    new: Data  # further units of the same population, with their response


class Cell(NamedTuple):
    features: tuple[str, ...]
    response: str  # "classes" or "numbers"

    def __str__(self) -> str:
        return f"{' + '.join(self.features)}, {self.response}"

    def study(self, rng: Rng, effect: float) -> Study:
        """Of 40 units for each block, which is what 95% limits take."""
        features = [FEATURES[name] for name in self.features]
        options = {name: value for feature in features for name, value in feature.options.items()}
        blocks = max((feature.blocks for feature in features), key=len)
        units = 40 * len(blocks)
        population = Population(rng, units + NEW_UNITS)
        for feature in features:
            feature.shape(population)
        rows, is_class = population.rows, self.response == "classes"
        X = population.X + effect * np.outer(rows["own"], np.arange(WIDTH) < REAL)
        data = {name: X[:, k :: len(blocks)] for k, name in enumerate(blocks)}
        data |= {name: rows[name].to_numpy() for name in options.values() if name in rows}
        data["y"] = np.where(population.y > 0, "high", "low") if is_class else 100 + 10 * population.y
        method = "block." * (len(blocks) > 1) + "PLS" + "-DA" * is_class
        folds = {} if "study" in options else {"folds": 3}  # by default, each study is left out in turn
        is_new = rows["unit"].to_numpy() >= units
        return Study(
            f"y ~ {' + '.join(blocks)}, method={method}",
            {name: values[~is_new] for name, values in data.items()},
            options | folds | {"seed": int(rng.integers(2**31)), "threads": 1},
            {name: values[is_new] for name, values in data.items()},
        )


CELLS = [Cell(pair, response) for pair in combinations(FEATURES, 2) for response in ("classes", "numbers")]


def beats_baseline(study: Study) -> tuple[float]:
    return (pls.cross_validate(study.formula, study.data, **study.settings).beats_baseline,)


def is_significant(study: Study) -> tuple[float]:
    """With 19 shuffles, p ≤ 0.05 has a chance of exactly 5% in a valid test, less any ties."""
    return (pls.permutation_test(study.formula, study.data, n=19, **study.settings | {"folds": 2}).p_value <= 0.05,)


def missed_by_interval(model, new: Data, y: np.ndarray) -> float:
    if "subject" in new:  # a multilevel model predicts departures from the subject's mean
        y = y - pd.Series(y).groupby(new["subject"]).transform("mean").to_numpy()
    table = model.predict_interval(new)
    return np.mean(~((table["lower"] <= y) & (y <= table["upper"])))


def missed_by_set(model, new: Data, y: np.ndarray) -> float:
    """A 95% set leaves the less likely class out just so often that, by the model's probabilities, it misses 5%."""
    chances = np.asarray(model.predict_proba(new))
    left_out = 0.05 / np.maximum(chances.min(axis=1), 0.05)
    return np.mean(left_out * (model.classes_[chances.argmin(axis=1)] == y))


def missed_and_flagged(study: Study) -> tuple[float, float]:
    model = pls.calibrate(study.formula, study.data, **study.settings)
    new = {name: values for name, values in study.new.items() if name != "y"}
    missed = missed_by_set if hasattr(model, "classes_") else missed_by_interval
    return missed(model, new, study.new["y"]), model.diagnostics(new)["outlier"].mean()


class Trial(NamedTuple):
    """One analysis of many studies, which gives a rate for each of its claims."""

    claims: tuple[str, ...]
    outcome: Callable[[Study], tuple[float, ...]]
    effects: tuple[float, ...]  # which the studies take in turn
    studies: int
    nominal: float = 0.05
    is_power: bool = False  # so that a low rate is the worst, and none fails


TRIALS = [
    Trial(("verdict",), beats_baseline, (0,), 400),
    Trial(("permutation",), is_significant, (0,), 100),
    Trial(("intervals", "outliers"), missed_and_flagged, (0, 1.5), 400),
    Trial(("verdict-power",), beats_baseline, (1.5,), 20, is_power=True),
    Trial(("permutation-power",), is_significant, (1.5,), 10, is_power=True),
]


class Rate(NamedTuple):
    cell: Cell
    trial: Trial
    outcomes: list[float]  # of the studies that were not refused
    refusals: list[str]

    @property
    def excess(self) -> float:
        """By how many binomial standard errors the rate is worse than nominal."""
        if not self.outcomes:
            return -np.inf
        nominal = self.trial.nominal
        over = (np.mean(self.outcomes) - nominal) / np.sqrt(nominal * (1 - nominal) / len(self.outcomes))
        return -over if self.trial.is_power else over

    @property
    def fails(self) -> bool:
        return self.excess > 3 and not self.trial.is_power

    def __str__(self) -> str:
        if not self.outcomes:
            return "refused"
        remarks = " **fails**" * bool(self.fails) + f" ({len(self.refusals)} refused)" * bool(self.refusals)
        return f"{100 * np.mean(self.outcomes):.1f}{remarks}"


def rates(cell: Cell, trials: Iterable[Trial] = TRIALS, share: float = 1.0) -> dict[str, Rate]:
    """For each claim. A cell's seeds come from its name, so adding one changes no other."""
    found = {}
    for trial in trials:
        seed, outcomes, refusals = zlib.crc32(f"{cell} {trial.claims[0]}".encode()), [], []
        for k in range(max(2, round(share * trial.studies))):
            study = cell.study(np.random.default_rng([seed, k]), trial.effects[k % len(trial.effects)])
            try:
                with warnings.catch_warnings(action="ignore", category=pls.PLSWarning):
                    outcomes.append(trial.outcome(study))
            except pls.PLSError as error:
                refusals.append(str(error))
        for k, claim in enumerate(trial.claims):
            found[claim] = Rate(cell, trial, [float(each[k]) for each in outcomes], refusals)
    return found


def _print_summary(table: list[dict[str, Rate]]) -> None:
    print("\n| Claim | Studies per cell | Nominal (%) | Worst cell | Its rate (%) |\n|---|--:|--:|---|--:|")
    for claim in table[0]:
        worst = max((row[claim] for row in table), key=lambda rate: rate.excess)
        studies = len(worst.outcomes) + len(worst.refusals)
        nominal = "" if worst.trial.is_power else f"{100 * worst.trial.nominal:g}"
        print(f"| {claim} | {studies} | {nominal} | {worst.cell} | {worst} |")
    refused = {rate.cell: rate.refusals[0] for row in table for rate in row.values() if rate.refusals}
    for cell, reason in refused.items():
        print(f"\nRefused in {cell}: {reason}")


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--share", type=float, default=1.0)
    given = parser.parse_args(arguments)
    of_claims = {claim for trial in TRIALS for claim in trial.claims}.intersection(given.words)
    trials = [trial for trial in TRIALS if not of_claims or of_claims.intersection(trial.claims)]
    cells = [cell for cell in CELLS if set(given.words) - of_claims <= {*cell.features, cell.response}]
    if not cells:
        parser.error(f"No cell has all those words. The features are {', '.join(FEATURES)}.")
    claims, table = [claim for trial in trials for claim in trial.claims], []
    print(f"| Cell | {' | '.join(claims)} |\n|---|{'--:|' * len(claims)}")
    for cell in cells:
        table.append(rates(cell, trials, given.share))
        print(f"| {cell} | {' | '.join(map(str, table[-1].values()))} |", flush=True)
    _print_summary(table)
    return int(any(rate.fails for row in table for rate in row.values()))


if __name__ == "__main__":
    sys.exit(main())
