"""How much of each component a column about the samples explains."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..data.metadata import are_amounts
from ..responses.intervals import ratio
from .model import Model


def _explained(scores: np.ndarray, column: pd.Series) -> dict[str, object]:
    """R² of each score on a line or on the levels' means, over the rows that have both."""
    known = column.notna().to_numpy() & ~np.isnan(scores).any(axis=1)
    scores, column = scores[known] - scores[known].mean(axis=0) if known.any() else scores[known], column[known]
    if are_amounts(column):
        centred, levels = (column - column.mean()).to_numpy(float), None
        fitted = ratio(np.square(centred @ scores), np.array(centred @ centred))
    else:
        levels = column.nunique()
        fitted = np.square(pd.DataFrame(scores).groupby(column.to_numpy()).transform("mean").to_numpy()).sum(axis=0)
    shares = np.nan_to_num(ratio(fitted, np.square(scores).sum(axis=0)))
    by_chance = (1 if levels is None else max(levels - 1, 0)) / max(len(column) - 1, 1)
    of_components = {f"comp{h + 1}": share for h, share in enumerate(shares)}
    return {
        "column": column.name,
        "levels": levels or np.nan,
        "samples": len(column),
        "by_chance": by_chance,
    } | of_components


def explained_by(model: Model, block_scores: np.ndarray, columns: Iterable[pd.Series]) -> pd.DataFrame:
    """A row for each column. `by_chance` is the share that an unrelated one would explain on average."""
    tables = {
        name: pd.DataFrame([_explained(scores[:, : own.components], column) for column in columns])
        for (name, own), scores in zip(model.blocks.items(), block_scores, strict=True)
    }
    return model.layout.stacked(tables).reset_index(drop=True)
