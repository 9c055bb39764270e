"""Results as plain lists, each under a key of its own, and whether two of them agree."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

DIGITS = 10
TOLERANCE = 1e-8
TRAINED_TOLERANCE = 1e-5  # an optimiser takes a slightly different path on each CPU
NETWORK_TOLERANCE = 1e-4  # attention PLS is trained in float32


def flatten(value, key=""):
    """A table is taken column by column, so that it may gain columns."""
    if isinstance(value, pd.DataFrame):
        value = {"(rows)": value.index} | {name: column.to_numpy() for name, column in value.items()}
    elif isinstance(value, pd.Series):
        value = {"(rows)": value.index, "(values)": value.to_numpy()}
    elif isinstance(value, list) and any(isinstance(item, Mapping | pd.Series | np.ndarray) for item in value):
        value = dict(enumerate(value))
    if not isinstance(value, Mapping):
        return {key: plain(value)}
    found = {}
    for name, item in value.items():
        found |= flatten(item, f"{key}/{name}".removeprefix("/"))
    return found


def plain(value):
    if isinstance(value, np.ndarray | np.generic | pd.Index):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return float(f"{value:.{DIGITS}g}")
    return value


def is_numeric(value):
    if isinstance(value, list):
        return all(is_numeric(item) for item in value)
    return isinstance(value, int | float)


def disagreement(found, released, tolerance):
    """How a quantity differs, or None. The tolerance is relative to its largest released entry."""
    if not (is_numeric(found) and is_numeric(released)):
        return None if repr(found) == repr(released) else f"{found!r:.80}, and was {released!r:.80}"
    if found == released:
        return None
    try:
        found, released = np.array(found, float), np.array(released, float)
    except ValueError:  # lists of several lengths
        return f"{found!r:.80}, and was {released!r:.80}"
    if found.shape != released.shape:
        return f"has shape {found.shape}, and had {released.shape}"
    size = np.abs(released[np.isfinite(released)]).max(initial=0)
    rounding = 1e-12  # for quantities that are zero but for rounding
    if np.allclose(found, released, rtol=0, atol=tolerance * size + rounding, equal_nan=True):
        return None
    return f"differs by {np.abs(found - released).max():.1e}, where the largest entry was {size:.1e}"


def disagreements(today, released, tolerance):
    """A line for each released quantity that is gone or has changed."""
    found = []
    for key, value in released.items():
        if key not in today:
            found.append(f"{key} is gone")
        elif fault := disagreement(today[key], value, tolerance):
            found.append(f"{key}: {fault}")
    return found
