"""A run as text: on one screen, or with every table."""

from textwrap import shorten

from ..engine import steps, summary
from ..engine.model import Model
from ..engine.summary import SCREEN_COLUMNS, SCREEN_ROWS, screen_rows
from ..validation.explained import HEADINGS, Q2
from .answer import answer
from .results import Results

ORDINARY_ROWS = 24  # tables and lists are added only while the text stays within these
FEWEST_ADDED = 6  # rows that they get in any case, if the screen has room
MORE = "For every table, add --details, or call summary(details=True)."


def in_full(results: Results) -> str:
    r = results
    sections = (r.tuning, r.validation, r.permutation, r.stability, r.bootstrap, r.test)
    return "\n\n".join([summary.summarise(r.model, details=True), *(each.summary() for each in sections if each)])


def _clipped(line: str) -> str:
    """To two rows."""
    return line if screen_rows([line]) <= 2 else shorten(line, 2 * SCREEN_COLUMNS, placeholder=" …")


def essentials(results: Results) -> list[str]:
    """What was done, a line for each thing."""
    model, tuning, validation = results.model, results.tuning, results.validation
    lines = [_clipped(line) if line.startswith("Formula") else line for line in summary.origin(model)]
    lines.append(f"Preparation: {steps.preparation(model)}.")
    if added := steps.beyond_covariates(model):
        lines.append(added)
    if model.components and (explained := summary.explained_lines(model)):
        q2 = None if validation is None else validation.metrics.get(Q2)
        lines.append(explained[0] + ("" if q2 is None else f" Held out: {HEADINGS[Q2]} {q2:.3f}."))
    if tuning is not None:
        lines.append(_clipped(tuning.headline()))
    if results.permutation is not None:
        lines.append(f"Permutation test: responses were shuffled {results.permutation.shuffled}.")
    return lines + [_clipped(each.headline()) for each in (results.stability, results.bootstrap) if each is not None]


def _components(model: Model, room: int) -> list[str]:
    """All of them if they fit. Otherwise as many as fit, of the selections if there are any, or else of the table."""
    count = model.components
    if not count or room < 3:
        return []

    def selected(most: int) -> list[str]:
        return [line for lines in summary.selections(model, most) for line in lines]

    if count < room and screen_rows(both := ["", *summary.component_lines(model, count), *selected(count)]) <= room:
        return both
    for most in range(min(count, room), 0, -1):
        if screen_rows(lines := ["", *(selected(most) or summary.component_lines(model, most))]) <= room:
            return lines
    return []


def in_brief(results: Results) -> str:
    """No warning or note is ever cut, so very many of them can overflow the screen."""
    found = answer(results)
    start = [summary.headline(results.model), "", *found.lines, *(f"Warning: {text}" for text in found.warnings)]
    start += ["", *essentials(results)]
    end = ["", *(f"Note: {text}" for text in found.notes), MORE]
    taken = screen_rows(start + end)
    room = max(ORDINARY_ROWS - taken, min(FEWEST_ADDED, SCREEN_ROWS - taken))
    return "\n".join([*start, *_components(results.model, room), *end])
