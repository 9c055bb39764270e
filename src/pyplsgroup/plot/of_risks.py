"""Plots of a Cox or logistic model: its held-out risks against the outcome, and its effects."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from ..errors import PLSError
from ..model.model import Model
from ..model.risk import Risk
from ..validation.cross_validation import Validation
from ..validation.test_set import Evaluation
from .arguments import Fitted, Given, documented
from .chart import GREY, INK, ORANGE, Chart, all_fitted, axes, colour, dashes, font_size, room
from .legends import key
from .of_predictions import of_repeats, percentiles, predictions_of, rows_of

GROUPS = ("low", "middle", "high")
BINS, EVENTS_PER_BIN = 10, 10
MOST_STEPS = 500  # of a curve that are drawn


def _judged(result: Validation | Evaluation) -> pd.DataFrame:
    """The predictions of the first repeat, for the rows whose outcome is known, with the `event` as 1 or 0."""
    table = predictions_of(result)
    if "risk" not in table or not {"observed", "event"} & set(table):
        raise PLSError("This plot needs a model of Surv(time, event) or with family=binomial, and known outcomes.")
    table = table[table["repeat"] == 1] if "repeat" in table else table
    if "event" in table:
        return table.dropna(subset="event").astype({"event": int})
    name = result.confusion().index[1]
    table = table.dropna(subset="observed")
    return table.assign(event=(table["observed"] == name).astype(int), chance=table[f"probability_{name}"])


def survival_curve(table: pd.DataFrame) -> pd.DataFrame:
    """Kaplan and Meier's, from time 0."""
    counts = table.groupby("time")["event"].agg(events="sum", leaving="size")
    at_risk = counts["leaving"][::-1].cumsum()[::-1]
    curve = pd.DataFrame(
        {"at_risk": at_risk, "events": counts["events"], "survival": (1 - counts["events"] / at_risk).cumprod()}
    )
    start = pd.DataFrame({"time": [0.0], "at_risk": len(table), "events": 0, "survival": 1.0})
    return pd.concat([start, curve.reset_index()], ignore_index=True)


def draw_kaplan_meier(result: Validation | Evaluation, ax: Axes | None = None) -> Chart:
    if "time" not in (table := _judged(result)):
        raise PLSError("Kaplan–Meier curves need a model of Surv(time, event).")
    ax = axes(ax, f"Survival by predicted risk, {rows_of(result)}", "", "Free of the event")
    ax.set(xlim=(0, table["time"].max() or 1), ylim=(0, 1.02))
    ax.locator_params(axis="x", nbins=6)
    ticks = [tick for tick in ax.get_xticks() if tick <= table["time"].max()]
    curves, line = {}, 1.2 * font_size()

    def write(row: float, time: float, text: str, color: str = "black", ha: str = "center") -> None:
        offset, where = (-line * (ha == "right"), -line * row), ax.get_xaxis_transform()
        ax.annotate(text, (time, 0), offset, where, "offset points", fontsize="small", color=color, ha=ha)

    write(2.6, table["time"].max() / 2, "Time, and the numbers at risk")
    for row, (k, own) in enumerate(table.groupby((percentiles(table, "risk") * len(GROUPS)).astype(int))):
        curve = curves[GROUPS[k]] = survival_curve(own)
        drawn = curve.iloc[np.unique(np.linspace(0, len(curve) - 1, MOST_STEPS).astype(int))]
        paint = colour((0, 1, 5)[k])
        ax.step(drawn["time"], drawn["survival"], dashes(k), where="post", color=paint)
        write(3.7 + row, 0, GROUPS[k], ha="right", color=paint)
        for tick in ticks:
            write(3.7 + row, tick, str((own["time"] >= tick).sum()), color=paint)
    key(ax, list(ax.lines), [f"{name} risk" for name in curves], gap=line * (3.4 + len(curves)))
    remark = f"The groups are the thirds of the risk{' within each fold' * ('fold' in table)}.{of_repeats(result)}"
    return Chart(ax, pd.concat(curves, names=["risk_group"]).reset_index(level=0), remark=remark)


def draw_calibration(result: Validation | Evaluation, ax: Axes | None = None) -> Chart:
    table, by = _judged(result), ""
    if "time" in table:
        column = next(name for name in table if name.startswith("survival_"))
        horizon, table = (
            float(column.removeprefix("survival_")),
            table.assign(chance=1 - table[column]).dropna(subset="chance"),
        )
        by = f" by time {horizon:g}"
    bins, rows = int(np.clip(table["event"].sum() // EVENTS_PER_BIN, 2, BINS)), []
    for _, own in table.groupby((table["chance"].rank() - 0.5) * bins // len(table)):
        observed = own["event"].mean()
        if by:
            observed = 1 - survival_curve(own).query("time <= @horizon")["survival"].iloc[-1]
        rows.append({"predicted": own["chance"].mean(), "observed": observed, "samples": len(own)})
    shown = pd.DataFrame(rows)
    ax = axes(ax, f"Calibration, {rows_of(result)}", f"Predicted chance of the event{by}", "Observed share")
    top = min(1.0, 1.15 * shown[["predicted", "observed"]].to_numpy().max()) or 1.0
    ax.plot([0, top], [0, top], "--", color=GREY, linewidth=0.8)
    ax.plot(shown["predicted"], shown["observed"], color=ORANGE, marker="o", clip_on=False)
    remark = (
        f"Each point is about {len(table) // len(shown):,} samples of like risk. On the diagonal, the risks are right."
    )
    return Chart(ax, shown, remark=remark + of_repeats(result))


def draw_effects(model: Model, ax: Axes | None = None) -> Chart:
    table = Risk.of(model).effects()
    ratios, places = table.iloc[:, 0], np.arange(len(table))
    name = str(ratios.name).replace("_", " ").capitalize()
    ax = axes(ax, f"{name}s of the final model", f"{name}, with its 95% interval")
    ax.axvline(1, color=GREY, linewidth=0.8)
    ax.hlines(places, table["lower"], table["upper"], color=INK)
    ax.scatter(ratios, places, color=[*[INK] * (len(table) - 1), ORANGE], marker="s", zorder=3)
    ax.set_yticks(places, all_fitted(table.index, font_size(), 0.5 * room(ax).width))
    ax.set(xscale="log", ylim=(len(table) - 0.5, -0.5))
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if np.ptp(np.log10(ax.get_xlim())) < 3 else (1,)))
    ax.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    remark = (
        "A number's ratio is for one unit, and a level's is against the first. X's score has no interval: see its gain."
    )
    return Chart(ax, table.reset_index(), remark=remark)


@documented
def kaplan_meier(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the survival of the thirds of the held-out risk, with the numbers at risk.

    Examples
    --------
    >>> import numpy as np, pyplsgroup as pls
    >>> X = np.random.default_rng(0).normal(size=(100, 6))
    >>> y = np.column_stack([np.exp(X[:, 0] + X[:, 1]), np.arange(100) % 3 > 0])
    >>> len(pls.plot.kaplan_meier(pls.cross_validate(pls.PLSCox(), X, y)).lines)
    3
    """
    return draw_kaplan_meier(result, ax).ax


@documented
def calibration(result: Validation | Evaluation, ax: Axes | None = None) -> Axes:
    """Plot the observed share of events against the predicted, for a Cox or logistic model.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> pls.plot.calibration(pls.cross_validate(pls.PLSLogistic(), X, y)).get_ylabel()
    'Observed share'
    """
    return draw_calibration(result, ax).ax


@documented
def effects(model: Fitted, ax: Axes | None = None) -> Axes:
    """Plot the hazard or odds ratios of the final model.

    Parameters
    ----------
    model : estimator
        A fitted Cox or logistic model.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_breast_cancer
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> pls.plot.effects(pls.PLSLogistic().fit(X, y)).get_xscale()
    'log'
    """
    return draw_effects(Given.of(model).model, ax).ax
