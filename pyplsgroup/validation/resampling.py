"""Refitting on resampled rows: how stable the selection is, and how far the weights vary."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..errors import PLSError, check_count, check_number, counted, listing
from ..estimators.task import Task
from ..runtime.memory import reserve
from ..runtime.parallel import map_tasks, reduce_tasks
from ..solver.solution import Solution
from .design import Design
from .folds import MAX_RESAMPLES, check_classes, generator, units_of
from .metrics import ratio
from .tuning import tune

SUBSAMPLE, BOOTSTRAP = 1, 2  # random streams


def _refitter(design: Design, what: str) -> tuple[Task, Callable[[np.ndarray], Solution]]:
    """A tuned model is refitted with the values that tuning chose on all the rows."""
    check_classes(design.samples)
    if design.search is not None:
        design = Design(tune(design).model, design.samples, design.raw).with_params({})
    pls, whole = design.needs_pls(what), design.task
    if not pls._linear:
        raise PLSError(f"{what} does not apply to attention PLS, whose weights act on learnt features.")

    def refit(rows: np.ndarray) -> Solution:
        task = design.part(rows, rows[:1])[0]
        if design.raw is not None and not task.fitted.names("X").equals(whole.fitted.names("X")):
            raise PLSError(f"{what} needs a pipeline that gives the same columns for every resample.")
        if len(rows) < 2:
            raise PLSError(f"{what} needs at least 2 rows in each resample.")
        return pls._solve(task)

    return whole, refit


def _padded(matrix: np.ndarray, components: int, value: float = 0.0) -> np.ndarray:
    return np.pad(matrix[:, :components], ((0, 0), (0, max(0, components - matrix.shape[1]))), constant_values=value)


@dataclass(frozen=True, eq=False, repr=False)
class Stability:
    """The share of subsamples that selected each feature or group: in any component, and in each."""

    features: pd.DataFrame
    groups: pd.DataFrame | None
    y_features: pd.DataFrame | None
    y_groups: pd.DataFrame | None
    n: int
    fraction: float

    def summary(self) -> str:
        lines = [f"Stability over {counted(self.n, 'subsample')} of {self.fraction:.0%}:"]
        tables = {
            "feature": self.features,
            "group": self.groups,
            "Y feature": self.y_features,
            "Y group": self.y_groups,
        }
        for noun, table in tables.items():
            if table is not None:
                stable = table["frequency"][table["frequency"] >= 0.8].sort_values(ascending=False, kind="stable").index
                lines.append(
                    f"  {counted(len(stable), noun)} selected in at least 80%"
                    + f": {listing(stable)}" * bool(len(stable))
                )
        return "\n".join(lines)

    __repr__ = summary


def stability(design: Design, n: int = 100, fraction: float = 0.5, seed: int = 0) -> Stability:
    check_count("n", n, most=MAX_RESAMPLES)
    if check_number("fraction", fraction, 0, 1) in (0, 1):
        raise PLSError(f"fraction must lie between 0 and 1, not be {fraction}.")
    whole, refit = _refitter(design, "Stability")
    units, fitted, components = units_of(design.samples), whole.fitted, whole.settings.components
    if not (whole.settings.x.kind or whole.settings.y.kind):
        raise PLSError("Stability counts selections, so it needs a sparse or group method.")
    sides = "XY" if whole.settings.y.kind else "X"

    def selections(k: int) -> dict[str, np.ndarray]:
        model = refit(units.rows(units.drawn(generator(seed, SUBSAMPLE, k), fraction)))
        found = {}
        for side, half in zip(sides, (model.x, model.y), strict=False):
            found[f"{side} feature"] = half.weights
            if groups := fitted.groups.get(side):
                found[f"{side} group"] = groups.norms(half.weights) if half.group_norms is None else half.group_norms
        return {
            key: np.c_[values.any(axis=1), _padded(values, components) != 0].astype(int)
            for key, values in found.items()
        }

    totals = reduce_tasks(
        selections, range(n), lambda a, b: {key: a[key] + b[key] for key in a}, design.threads, "Stability"
    )

    def table(side: str, noun: str) -> Any:
        if f"{side} {noun}" not in totals:
            return None
        names = fitted.names(side) if noun == "feature" else getattr(fitted.groups[side], "names", ())
        columns = ["frequency", *(f"comp{h + 1}" for h in range(components))]
        return pd.DataFrame(totals[f"{side} {noun}"] / n, pd.Index(names, name=noun), columns)

    return Stability(
        table("X", "feature"), table("X", "group"), table("Y", "feature"), table("Y", "group"), n, fraction
    )


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap:
    """Each table has the estimate, its standard error, a percentile interval, and their `ratio` estimate / se."""

    x_weights: pd.DataFrame
    y_weights: pd.DataFrame
    coefficients: pd.DataFrame | None
    n: int
    level: float

    def summary(self) -> str:
        clear = self.x_weights[(self.x_weights["lower"] > 0) | (self.x_weights["upper"] < 0)].reset_index()
        lines = [
            f"Bootstrap with {counted(self.n, 'resample')}: "
            f"{counted(len(clear), 'X weight')} with a {self.level:.0%} interval clear of zero."
        ]
        for h, rows in clear.groupby("component"):
            lines.append(f"  {h}: {listing(rows.sort_values('ratio', key=abs, ascending=False)['feature'], 6)}")
        return "\n".join(lines)

    __repr__ = summary


def _intervals(
    estimate: np.ndarray, draws: list[np.ndarray], rows: pd.Index, columns: pd.Index, level: float
) -> pd.DataFrame:
    stacked = np.array(draws).reshape(len(draws), -1)
    lower, upper = np.quantile(stacked, [(1 - level) / 2, (1 + level) / 2], axis=0)
    error = stacked.std(axis=0, ddof=1)
    values = {
        "estimate": estimate.ravel(),
        "se": error,
        "lower": lower,
        "upper": upper,
        "ratio": ratio(estimate.ravel(), error),
    }
    return pd.DataFrame(values, pd.MultiIndex.from_product([rows, columns]))


def bootstrap(design: Design, n: int = 200, level: float = 0.95, seed: int = 0) -> Bootstrap:
    check_count("n", n, 2, MAX_RESAMPLES)
    check_number("level", level, 0.5, 1)
    whole, refit = _refitter(design, "The bootstrap")
    units, reference = units_of(design.samples), refit(np.arange(len(design.samples)))
    count, predicts = reference.components, design.kind != "symmetric"
    p, q = len(reference.x.mean), len(reference.y.mean)
    reserve(24 * n * ((p + q) * count + p * q * predicts), f"Keeping {n} bootstrap resamples", "Lower n.")
    members = np.argsort(units.strata, kind="stable")
    sizes = np.bincount(units.strata)[units.strata[members]]
    starts = np.searchsorted(units.strata[members], units.strata[members])

    def estimates(model: Solution) -> tuple[np.ndarray, ...]:
        u, v = _padded(model.x.weights, count), _padded(model.y.weights, count)
        signs = np.where((u * reference.x.weights).sum(axis=0) + (v * reference.y.weights).sum(axis=0) < 0, -1, 1)
        return u * signs, v * signs, model.coefficients() if predicts else np.zeros(0)

    def resample(k: int) -> tuple[np.ndarray, ...]:
        drawn = members[starts + generator(seed, BOOTSTRAP, k).integers(sizes)]  # within each class
        return estimates(refit(units.rows(np.bincount(drawn, minlength=len(units)))))

    draws = map_tasks(resample, range(n), design.threads, "Bootstrap")
    features, responses = (whole.fitted.names("X").rename("feature"), whole.fitted.names("Y").rename("response"))
    components = pd.RangeIndex(1, count + 1, name="component")
    axes = [(features, components), (responses, components), (features, responses)][: 2 + predicts]
    tables = [
        _intervals(estimates(reference)[k], [draw[k] for draw in draws], *pair, level) for k, pair in enumerate(axes)
    ]
    return Bootstrap(tables[0], tables[1], tables[2] if predicts else None, n, level)
