"""report.html: the answer, then the plots, then what is needed to repeat it."""

from importlib.resources import files
from typing import NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, StrictUndefined

from ..engine import steps, summary
from ..engine.blockmodel import BlockModel
from ..engine.model import Model
from ..engine.selection import selected, selection_unit
from ..errors import counted
from ..validation.explained import HEADINGS, MEANINGS, Q2
from ..validation.measures import WORDS
from .gallery import PLOTTED, galleries
from .record import versions
from .results import Results
from .style import capitalised

LISTED = 12  # names per component
PENALISED_COMPONENTS = 10  # the most whose selections are listed
SHORT_HEADINGS = {"auc": "AUC", "p_value": "p", **HEADINGS}
TEST_FORMATS = {"accuracy": ".1%", "correlation": ".3g", "r2": ".3g"}  # the first that a test set has is shown


class KeyFigure(NamedTuple):
    value: str
    meaning: str


class Selection(NamedTuple):
    label: str
    names: list[str]
    more: int  # how many are not listed


class TextTable(NamedTuple):
    head: list[str]
    rows: list[list[str]]


def _heading(name: str) -> str:
    if name in SHORT_HEADINGS:
        return SHORT_HEADINGS[name]
    return capitalised(WORDS.get(name, name.replace("_", " ")))


def _cell(name: str, value: object) -> str:
    if not isinstance(value, float):
        return str(value)
    if np.isnan(value):
        return ""
    return f"{value:.1%}" if name.endswith((" variance", " share")) else f"{value:.4g}"


def _text_table(frame: pd.DataFrame) -> TextTable:
    """A column's standard deviation shares its cells."""
    frame = frame.reset_index()
    names = [name for name in frame if not name.endswith("_sd")]
    rows = []
    for row in frame.to_dict("records"):
        cells = []
        for name in names:
            text, spread = _cell(name, row[name]), row.get(f"{name}_sd")
            cells.append(text if pd.isna(spread) else f"{text} ± {spread:.2g}")
        rows.append(cells)
    return TextTable([_heading(name) for name in names], rows)


def _tables(results: Results) -> dict[str, TextTable]:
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
    return {title: _text_table(frame) for title, frame in frames.items() if len(frame)}


def _selections_in(model: Model, side: str, name: str) -> list[Selection]:
    found, by = [], selection_unit(model, side)
    most = PENALISED_COMPONENTS if side in model.method.penalties else PLOTTED
    for component, rows in list(selected(model, side, by).groupby("component"))[:most]:
        label = f"Component {component}: {counted(len(rows), by)} of {name}"
        found.append(Selection(label, list(rows[by][:LISTED]), max(0, len(rows) - LISTED)))
    return found


def _selections(model: Model) -> list[Selection]:
    found = []
    for side in summary.selecting_sides(model):
        parts = model.blocks if isinstance(model, BlockModel) and side == "X" else {side: model}
        for name, part in parts.items():
            found += _selections_in(part, side, name)
    return found


def _key_figures(results: Results) -> list[KeyFigure]:
    """The few numbers that answer how well it predicts."""
    found, validation = [], results.validation
    if validation is not None:
        kind = "nested cross-validation" if validation.nested else "cross-validation"
        found.append(KeyFigure(f"{validation.score:.3g}", f"{WORDS[validation.measure]}, {kind}"))
        if Q2 in validation.metrics:
            fitted = [f"{name} {share:.3f}" for name, share in summary.explained_in_all(results.model).items()]
            found.append(KeyFigure(f"{validation.metrics[Q2]:.3f}", ", ".join([HEADINGS[Q2], *fitted])))
    if results.test is not None:
        for name, form in TEST_FORMATS.items():
            value = results.test.metrics.get(name, np.nan)
            if np.isfinite(value):
                found.append(KeyFigure(format(value, form), f"{WORDS.get(name, name)}, test set"))
                break
    if results.permutation is not None:
        found.append(KeyFigure(f"p = {results.permutation.p_value:.3g}", "permutation test"))
    return found


def _verdicts(results: Results) -> list[str]:
    found = [] if results.validation is None else [results.validation.verdict()]
    for result in (results.test, results.permutation):
        if result is not None:
            found.append(result.summary().split("\n")[0])
    return found


def _notes(results: Results) -> list[str]:
    found = summary.notes(results.model)
    for result in (results.validation, results.test):
        if result is not None:
            found += result.notes
    return found


def _meanings(results: Results) -> list[str]:
    """Of the figures in the tables that their headings do not explain."""
    shown = [] if results.validation is None else results.validation.table.columns
    return [f"{HEADINGS[name]} is {meaning}." for name, meaning in MEANINGS.items() if name in shown]


def render(results: Results, written: list[str]) -> str:
    """`written` names the files beside the page."""
    model, tuning = results.model, results.tuning
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    template = environment.from_string(files(__package__).joinpath("report.html").read_text("utf-8"))
    return template.render(
        headline=summary.headline(model),
        formula=model.provenance.formula,
        preparation=steps.preparation(model),
        vote=summary.vote_in_words(model) if isinstance(model, BlockModel) else None,
        beyond_covariates=steps.beyond_covariates(model),
        tuning=None if tuning is None else tuning.summary().replace("\n", " "),
        figures=_key_figures(results),
        verdicts=_verdicts(results),
        selections=_selections(model),
        resampling=[result.summary() for result in (results.stability, results.bootstrap) if result is not None],
        notes=_notes(results),
        galleries=galleries(results),
        tables=_tables(results),
        meanings=_meanings(results),
        spec=results.spec,
        seed=results.seed,
        versions=versions(model),
        files=written,
    )
