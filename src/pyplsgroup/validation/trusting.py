"""The columns and remarks that a calibrated model adds to a table of predictions."""

from dataclasses import dataclass, field

import numpy as np

from ..data.block import Matrix
from ..data.matching import STAND_INS
from ..engine import uncertainty
from ..engine.calibration import LEVEL, Calibration
from ..engine.diagnostics import distance_table, distances_in
from ..engine.model import Model
from ..errors import counted, listing, warn

FAR = 3.0  # times the largest held-out distance
SURPRISE = 3.0  # standard deviations by which the outliers must outnumber those that chance gives


@dataclass(eq=False)
class Trust:
    """Each array has a row for each row. A row that lacks a block has NaN for its interval or probabilities."""

    interval: uncertainty.Interval | None = None
    probabilities: np.ndarray | None = None
    distances: dict[str, np.ndarray] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def _spread(values: np.ndarray, whole: np.ndarray) -> np.ndarray:
    out = np.full((len(whole), values.shape[1]), np.nan)
    out[whole] = values
    return out


def _add_uncertainty(trust: Trust, model: Model, calibration: Calibration, rows: Matrix) -> None:
    whole = np.asarray(model.presence(rows).all(axis=0))
    what = "probabilities" if model.method.classifies else "interval"
    if model.method.classifies and model.method.distance != calibration.distance:
        trust.notes.append(f"No probabilities: they were learnt with distance={calibration.distance}.")
        return
    if not whole.all():
        trust.notes.append(f"No {what} for {counted(int((~whole).sum()), 'sample')}: calibration needs every block.")
        rows = rows.take(np.flatnonzero(whole))
    if not whole.any():
        return
    if model.method.classifies:
        trust.probabilities = _spread(uncertainty.probabilities(model, rows), whole)
    else:
        lower, upper = uncertainty.interval(model, rows, LEVEL)
        trust.interval = uncertainty.Interval(_spread(lower, whole), _spread(upper, whole))


def _add_distances(trust: Trust, model: Model, calibration: Calibration, rows: Matrix) -> None:
    """Outliers are a note if chance explains them, and otherwise a warning."""
    assert calibration.limits is not None and calibration.largest is not None
    table = distance_table(model, rows)
    trust.distances = {name: table[name].to_numpy() for name in table}
    count, rate = int(table["outlier"].sum()), calibration.false_alarms
    if not count:
        return
    distances = distances_in(model, table)
    excess = np.nanmax(distances / np.maximum(calibration.limits, 1e-100), axis=(1, 2))
    worst = table.index[np.lexsort((-excess, ~table["outlier"]))[:count]]
    text = f"Outside the model's range: {count:,} of {counted(len(table), 'sample')} ({listing(worst, 5)})."
    variance = len(table) * rate * (1 - rate) * (1 + len(table) / calibration.samples)  # the limits are uncertain too
    if len(imputed := table.index[table["outlier"] & (excess <= 1)]):
        text += f" Most of the values of {listing(imputed, 5)} were imputed."
    is_far = len(imputed) or (distances > FAR * calibration.largest).any()
    if is_far or count > len(table) * rate + SURPRISE * np.sqrt(variance):
        warn(f"{text} Do not trust these predictions: see the columns t2, q and outlier.")
    else:
        trust.notes.append(f"{text} About {rate:.0%} of ordinary samples are, by chance.")


def trust_in(model: Model, rows: Matrix) -> Trust:
    """Empty, unless the model is calibrated."""
    trust, calibration = Trust(), model.calibration
    if calibration is None:
        return trust
    trust.notes += calibration.doubts()
    _add_uncertainty(trust, model, calibration, rows)
    if calibration.limits is not None and STAND_INS in rows.metadata:
        trust.notes.append("No sample was checked for being an outlier: that needs all the columns of training.")
    elif calibration.limits is not None:
        _add_distances(trust, model, calibration, rows)
    return trust
