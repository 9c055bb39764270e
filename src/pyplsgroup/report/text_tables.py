"""The tables on the page, as text."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..engine import summary
from ..figures.wording import capitalised
from ..responses.base import WORDS
from ..validation.explained import HEADINGS, MEANINGS
from .results import Results

SHORT_HEADINGS = {"auc": "AUC", "p_value": "p", "vip": "VIP", **HEADINGS}
MOST_ROWS = 5000  # of the signature


class TextTable(NamedTuple):
    head: list[str]
    rows: list[tuple[str, ...]]
    numeric: list[bool]  # whether each column is


def _heading(name: str) -> str:
    if name in SHORT_HEADINGS:
        return SHORT_HEADINGS[name]
    return capitalised(WORDS.get(name, name.replace("_", " ")))


def _cell(name: str, value: object) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return str(value)
    return f"{value:.1%}" if name.endswith((" variance", " share")) else f"{value:.4g}"


def _text_table(frame: pd.DataFrame) -> TextTable:
    """A column's standard deviation shares its cells."""
    names, columns = [name for name in frame if not name.endswith("_sd")], []
    for name in names:
        cells = [_cell(name, value) for value in frame[name].tolist()]
        if f"{name}_sd" in frame:
            spreads = zip(cells, frame[f"{name}_sd"], strict=True)
            cells = [text if pd.isna(spread) else f"{text} ± {spread:.2g}" for text, spread in spreads]
        columns.append(cells)
    numeric = [frame[name].dtype.kind in "iuf" for name in names]
    return TextTable([_heading(name) for name in names], list(zip(*columns, strict=True)), numeric)


def signature_table(signature: pd.DataFrame) -> TextTable:
    """Without the columns that say nothing. Of too many rows, the largest weights of each block and component."""
    ranks = signature.groupby(["block", "component"], dropna=False).cumcount().to_numpy()
    shown = signature.iloc[np.sort(np.argsort(ranks, kind="stable")[:MOST_ROWS])].dropna(axis=1, how="all")
    return _text_table(shown.drop(columns="label") if (shown["label"] == shown["feature"]).all() else shown)


def result_tables(results: Results) -> dict[str, TextTable]:
    """By title."""
    frames = {"Components": summary.component_table(results.model)}
    if results.validation is not None:
        baseline = "no model" if results.model.method.classifies else results.validation.baseline_source
        frames[f"Cross-validation by number of components (0 is {baseline})"] = results.validation.table
        if results.validation.blocks is not None:
            frames["Cross-validation of each block's own answer, and of the vote"] = results.validation.blocks
    if results.permutation is not None and results.permutation.components is not None:
        frames["Permutation test by component"] = results.permutation.components
    if results.permutation is not None and results.permutation.figures is not None:
        frames["Permutation test of R2Y and Q²"] = results.permutation.figures.rename(HEADINGS)
    return {title: _text_table(frame.reset_index()) for title, frame in frames.items() if len(frame)}


def meanings(results: Results) -> list[str]:
    """Of the figures in the tables that their headings do not explain."""
    shown = [] if results.validation is None else results.validation.table.columns
    return [f"{HEADINGS[name]} is {meaning}." for name, meaning in MEANINGS.items() if name in shown]
