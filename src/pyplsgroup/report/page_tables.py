"""The tables of the page, as text."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import capitalised
from ..model import summary
from ..model.risk import Risk
from ..responses.base import WORDS, in_words
from ..validation.metrics import HEADINGS, MEANINGS
from .results import Results

SHORT_HEADINGS = {
    "with_x": "With X",
    "without_x": "Without X",
    "se": "SE",
    "p_value": "p",
    "q_value": "q",
    "group_q_value": "Group's q",
    "vip": "VIP",
    **HEADINGS,
}
PREDICTIVE = {"ppv": "positive predictive value", "npv": "negative predictive value"}
PERCENTAGES = (" variance", " share", "imputed", "error", "by_chance")  # how their names end
ROUNDING = 1e-12  # of the largest number in its column
MOST_ROWS, PRINTED_ROWS = 5000, 80  # of the signature


class Table(NamedTuple):
    section: str  # of the page
    stem: str  # of its file
    title: str
    frame: pd.DataFrame


class Column(NamedTuple):
    name: str
    heading: str
    cells: list[str]
    values: list[float] | None  # in full, if they are numbers


def _texts(name: str, values: pd.Series, digits: int = 4) -> list[str]:
    if values.dtype.kind == "f" and not name.endswith("_value"):
        values = values.mask(values.abs() < ROUNDING * values[np.isfinite(values)].abs().max(), 0.0)
    form = ".1%" if name.endswith(PERCENTAGES) or name.removeprefix("comp").isdecimal() else f".{digits}g"
    return ["" if pd.isna(each) else format(each, form if isinstance(each, float) else "") for each in values.tolist()]


def columns_of(frame: pd.DataFrame) -> list[Column]:
    """A column's standard deviation shares its cells."""
    found = []
    for name in (name for name in frame if not name.endswith("_sd")):
        cells = _texts(name, frame[name])
        if f"{name}_sd" in frame:
            spreads = _texts(name, frame[f"{name}_sd"].round(14), 2)
            cells = [f"{text} ± {spread}" if spread else text for text, spread in zip(cells, spreads, strict=True)]
        heading = SHORT_HEADINGS.get(name) or capitalised(WORDS.get(name, name.replace("_", " ")))
        found.append(Column(name, heading, cells, frame[name].tolist() if frame[name].dtype.kind in "iuf" else None))
    return found


def leading_rows(signature: pd.DataFrame, count: int) -> np.ndarray:
    """The largest weights of each block and component."""
    ranks = signature.groupby([name for name in ("block", "component") if name in signature], dropna=False).cumcount()
    return np.sort(np.argsort(ranks.to_numpy(), kind="stable")[:count])


def signature_table(signature: pd.DataFrame) -> pd.DataFrame:
    """Without the columns that say nothing."""
    shown = signature.iloc[leading_rows(signature, MOST_ROWS)].dropna(axis=1, how="all")
    return shown.drop(columns="label") if (shown["label"] == shown["feature"]).all() else shown


def result_tables(results: Results) -> list[Table]:
    model, validation, found = results.model, results.validation, []

    def add(section: str, stem: str, title: str, frame: pd.DataFrame | None) -> None:
        if frame is not None and len(frame):
            found.append(Table(section, stem, title, frame.reset_index(drop=frame.index.names == [None])))

    add("samples", "associations", "The share of each component that each column explains", results.associations)
    add("tables", "components", "Components, on the training rows", summary.component_table(model))
    if validation is not None:
        add("prediction", "validation_blocks", "Held out: each block's own answer, and the vote", validation.blocks)
        add("prediction", "validation_studies", "Held out: each study", validation.studies)
        baseline = "no model" if model.method.classifies else validation.baseline_source
        title = f"Cross-validation by number of components (0 is {baseline})"
        add("tables", "validation", title, validation.brief_table())
    for stem, where, judged in (("validation", "held out", validation), ("test", "on the test set", results.test)):
        if judged is not None and judged.gains is not None:
            title = f"What X adds, {where}, with 95% intervals"
            add("prediction", f"{stem}_gains", title, judged.gains.rename(index=in_words))
        if judged is not None and judged.operating_point is not None:
            title = f"Finding {judged.confusion().index[1]}, {where}, with 95% intervals"
            add("prediction", f"{stem}_operating_point", title, judged.operating_point.rename(PREDICTIVE))
    if model.method.response.is_outcome:
        add("tables", "effects", "The final model", Risk.of(model).effects())
    if results.tuning is not None:
        title = "The alternatives, each less the one chosen, with 95% intervals"
        add("tables", "alternatives", title, results.tuning.alternatives)
    if (test := results.permutation) is not None:
        add("tables", "permutation", "Permutation test by component", test.components)
        figures = None if test.figures is None else test.figures.rename(HEADINGS)
        add("tables", "permutation_figures", "Permutation test of R2Y and Q²", figures)
    return found


def meanings(results: Results) -> list[str]:
    """Of the figures in the tables that their headings do not explain."""
    shown = [] if results.validation is None else results.validation.table.columns
    found = [f"{HEADINGS[name]} is {meaning}." for name, meaning in MEANINGS.items() if name in shown]
    return found + ["After ± comes the standard deviation over the repeats."] * any("_sd" in name for name in shown)
