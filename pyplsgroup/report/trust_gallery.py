"""Which plots a report shows of a calibrated model."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..engine import diagnostics
from ..engine.calibration import LEVEL
from ..engine.model import Model
from . import trust_plots
from .results import Results
from .style import literal

RESPONSES = 4  # the most whose intervals are plotted

Plots = list[Callable[..., Axes]]


def _of_distances(results: Results) -> Plots:
    """Of the test set if there is one, and otherwise of the training rows."""
    model, test = results.model, results.test
    if test is None:
        rows, source = results.study.x, ", training samples"
        table = diagnostics.diagnostics(model, rows)
    else:
        rows, source, table = test.__pls_rows__(), ", test set", test.predictions.set_index("sample")
    q = diagnostics.distances_in(model, table)[..., 1]
    plots: Plots = []
    blocks: list[str | None] = [*model.layout.blocks] or [None]
    for block, own in zip(blocks, q.T, strict=True):
        if not np.isnan(own).all():
            plots.append(partial(trust_plots.given_distances, model, table, block, source))
    if np.nansum(q) > 0:
        plots.append(partial(trust_plots.contributions, model, rows, table.index[np.nansum(q, axis=1).argmax()]))
    return plots


def _of_predictions(model: Model, table: pd.DataFrame) -> Plots:
    classes, names = model.layout.classes, model.layout.y.names
    if classes is not None:
        columns = [f"probability_{name}" for name in classes]
        if "observed" not in table or columns[0] not in table or table[["observed", columns[0]]].dropna().empty:
            return []
        chances, observed = table[columns].to_numpy(), table["observed"].to_numpy()
        return [partial(trust_plots.given_reliability, classes, chances, observed, ", test set")]
    plots: Plots = []
    for name in names[:RESPONSES]:
        ending = "" if len(names) == 1 else f"_{name}"
        own = {
            what: table[what + ending] for what in ("predicted", "lower", "upper", "observed") if what + ending in table
        }
        if "lower" in own and own["lower"].notna().any():
            title = f"{literal(name, 16)}, {LEVEL:.0%} intervals, test set"
            plots.append(partial(trust_plots.given_intervals, pd.DataFrame(own), title))
    return plots


def of_trust(results: Results) -> Plots:
    model = results.model
    if model.calibration is None:
        return []
    plots = [] if results.test is None else _of_predictions(model, results.test.predictions)
    return plots + _of_distances(results) if model.method.linear and model.components else plots
