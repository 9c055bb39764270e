"""A figure that a report is to have."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..engine.model import Model
from ..figures.printing import COLUMN, TWO_COLUMNS, Draw, Size

MOST_OF_A_KIND = 4  # responses or components that get a figure each

PLOT = Size(COLUMN, 66)
SQUARE = Size(COLUMN, 84)
SPECTRUM = Size(TWO_COLUMNS, 52)


class Plan(NamedTuple):
    name: str  # for its files; it may hold a user's words
    draw: Draw
    size: Size = PLOT


def leading_responses(model: Model) -> pd.Index:
    """Those that get figures of their own: the most correlated with the scores, in Y's order."""
    solution = model.solution
    strength = np.square(solution.correlations(solution.y)).sum(axis=1)
    return model.layout.y.names[np.sort(np.argsort(-strength, kind="stable")[:MOST_OF_A_KIND])]


def for_bars(count: int) -> Size:
    """Of up to 20 bars."""
    return Size(COLUMN, 14 + 2.7 * min(max(count, 6), 20))


def for_heat_map(rows: int) -> Size:
    """A hundred rows fit on a page."""
    return Size(TWO_COLUMNS, 36 + rows * (2.6 if rows <= 50 else 2.1))
