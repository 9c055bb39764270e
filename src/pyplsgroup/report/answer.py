"""The answer of a run in a few lines, and what bears on whether it can be trusted."""

from collections.abc import Iterable
from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from ..errors import counted
from ..model import summary
from ..model.inspection import group_norms
from ..model.model import Model
from ..model.summary import SCREEN_COLUMNS, SCREEN_ROWS, screen_rows
from ..responses.base import HIGHER_IS_BETTER, NO_MODEL, SINGULAR_VALUE, in_figures, in_words
from ..responses.intervals import LEVEL
from ..validation.cross_validation import Validation
from ..validation.metrics import HEADINGS, Q2, agreement_in_words
from ..validation.permutation import Permutation
from ..validation.test_set import Evaluation, Judgement
from .results import Results

NAMED_BLOCKS = NAMED_SHARES = 5
SIGNIFICANT = 0.05
ORDINARY_ROWS = 24  # tables and lists are added only while the text stays within these
FEWEST_ADDED = 6  # rows that they get in any case, if the screen has room
MORE = "For every table, add --details, or call summary(details=True)."


@dataclass(frozen=True)
class Answer:
    lines: list[str]  # the validated figure, the size of the signature, and any further evidence: a sentence each
    warnings: list[str]  # what bears on whether the answer can be trusted, the gravest first
    notes: list[str]  # all the rest


def measure_in_words(measure: str, model: Model) -> str:
    if measure == "correlation":
        return "correlation of the first X and Y scores"
    return "mean R²" if measure == "r2" and model.layout.y.width > 1 else in_words(measure)


def _gain(figure: Validation | Judgement) -> float:
    return (figure.score - figure.baseline) * (1 if figure.measure in HIGHER_IS_BETTER else -1)


def _is_ahead(figure: Validation | Judgement) -> bool:
    return _gain(figure) > 1e-12 * abs(figure.baseline)


def _validated(figure: Validation | Judgement, source: str, model: Model) -> str:
    score, lower, upper, baseline = (
        in_figures(value, figure.measure) for value in (figure.score, *figure.interval, figure.baseline)
    )
    spread = f"{LEVEL:.0%} interval {lower} to {upper}"
    if not np.isfinite(figure.interval).all():
        spread = "too few samples for an interval"
    if figure.baseline_source == NO_MODEL:
        verdict = "better than chance" if figure.beats_baseline else "not shown to be better than chance"
    elif figure.gain_interval is not None and np.isfinite(figure.gain_interval).all():
        gain, least, most = (in_figures(value, figure.measure) for value in (_gain(figure), *figure.gain_interval))
        verdict = f"X adds {gain} (" if figure.beats_baseline else f"X is not shown to add to that (a gain of {gain}, "
        verdict += f"{LEVEL:.0%} interval {least} to {most})"
    else:
        verdict = "X adds to that" if figure.beats_baseline else "X is not shown to add to that"
    return (
        f"{source}: {measure_in_words(figure.measure, model)} {score} ({spread}), "
        f"against {baseline} with {figure.baseline_source}; {verdict}."
    )


def _test_set(test: Evaluation) -> str:
    return f"Test set ({counted(int(test.metrics['n']), 'sample')})"


def _figure(results: Results) -> str:
    validation, test, model = results.validation, results.test, results.model
    if model.method.response.is_absent:
        shares = model.solution.explained(model.solution.x)
        each = ", ".join(f"{share:.1%}" for share in shares[:NAMED_SHARES]) + ", …" * (len(shares) > NAMED_SHARES)
        return (
            f"The components explain {shares.sum():.1%} of the variance of X" + f" ({each})" * (len(shares) > 1) + "."
        )
    if validation is not None:
        kind = "Nested cross-validation" if validation.nested else "Cross-validation"
        return _validated(validation, f"{kind} ({validation.scheme})", results.model)
    if test is not None and test.judgement is not None:
        return _validated(test.judgement, _test_set(test), results.model)
    cause = "" if results.tuning is None else ", and the score of tuning is optimistic"
    return f"Not validated{cause}: for a figure to report, run a spec with a `validate` section or a labelled test set."


def _used(model: Model, side: str) -> int:
    return int(model.part(side).weights.any(axis=1).sum())


def _share(model: Model, side: str, noun: str) -> str:
    """As in "40 of 200 features, in 3 of 20 groups"."""
    columns, used = model.columns(side), _used(model, side)
    text = f"{used:,} of {counted(columns.width, noun)}"
    if used == columns.width:
        text = f"all {counted(used, noun)}" if used > 1 else f"the one {noun}"
    if columns.groups is None:
        return text
    chosen = int(group_norms(model.part(side), columns.groups).any(axis=1).sum())
    return f"{text} in {chosen:,} of {counted(len(columns.groups), 'group')}"


def _of_blocks(model: Model) -> str:
    parts = []
    for name, block in list(model.blocks.items())[:NAMED_BLOCKS]:
        parts.append(f"{name} {_used(block, 'X'):,}")
        if (groups := block.layout.x.groups) is not None:
            parts[-1] += f" in {counted(int(group_norms(block.part('X'), groups).any(axis=1).sum()), 'group')}"
    if len(model.blocks) > NAMED_BLOCKS:
        parts.append(f"and {counted(len(model.blocks) - NAMED_BLOCKS, 'more block')}")
    used = sum(_used(block, "X") for block in model.blocks.values())
    start = "all" if used == model.layout.x.width else f"{used:,} of"
    return f"{start} {counted(model.layout.x.width, 'feature')} ({', '.join(parts)})"


def signature(model: Model) -> str:
    """A feature counts once, however many components have it."""
    method = model.method
    if not model.components:
        return "No signature: the model has no component, and so uses no feature."
    if not method.linear:
        return f"No signature: the model uses all {counted(model.layout.x.width, 'feature')}, and none has a weight."
    size = _of_blocks(model) if model.layout.named_blocks else _share(model, "X", "feature")
    if "Y" in method.penalties:
        size += f" and {_share(model, 'Y', 'response')}"
    if not method.penalties or method.mode.whitens:
        return f"No selection: the model uses {size}."
    return f"Signature: {size}, over {counted(model.components, 'component')}."


def _tested(test: Evaluation, model: Model) -> str:
    if model.method.response.is_absent:
        return f"{_test_set(test)}: placed on the components"
    if test.judgement is None:
        return f"{_test_set(test)}: predicted, with no responses to score"
    measure = test.judgement.measure
    text = f"{_test_set(test)}: {measure_in_words(measure, model)} {in_figures(test.judgement.score, measure)}"
    if measure == "balanced_error":
        return f"{text}, accuracy {in_figures(test.metrics['accuracy'], 'error')}"
    if test.judgement.baseline_source != NO_MODEL:
        return f"{text}, against {in_figures(test.judgement.baseline, measure)} with {test.judgement.baseline_source}"
    return text


def _permuted(permutation: Permutation) -> str:
    count = len(permutation.null)
    what = " of the first singular value" if permutation.measure == SINGULAR_VALUE else ""
    least = ", the least possible with" if permutation.p_value * (count + 1) < 1.5 else ", from"
    return f"permutation test{what}: p = {permutation.p_value:.3g}{least} {counted(count, 'permutation')}"


def _evidence(results: Results) -> list[str]:
    """What the first line does not say."""
    parts, test = [], results.test
    if test is not None and (results.validation is not None or test.judgement is None):
        parts.append(_tested(test, results.model))
    if results.permutation is not None:
        parts.append(_permuted(results.permutation))
    text = "; ".join(parts)
    return [f"{text[0].upper()}{text[1:]}."] if text else []


def _associated(results: Results) -> list[str]:
    """For each leading component, the column that is furthest above what chance would give it."""
    if (table := results.associations) is None:
        return []
    parts, names = [], table["column"] + (" in " + table["block"] if "block" in table else "")
    for h, (_, shares) in enumerate(table.filter(regex=r"^comp\d").iloc[:, :NAMED_SHARES].items(), 1):
        best = ((shares - table["by_chance"]) / (1 - table["by_chance"]).clip(1e-9)).fillna(0).idxmax()
        parts.append(f"{names[best]} explains {shares[best]:.0%} of component {h}")
    return [f"Of the columns named, {', '.join(parts)}."]


def _by_part(results: Results) -> list[str]:
    """The score of each block alone, and of each study."""
    if (validation := results.validation) is None:
        return []
    found, measure = [], validation.measure
    for start, table in (("Each block alone", validation.blocks), ("In each study", validation.studies)):
        if table is not None and measure in table:
            scores = table[measure].iloc[: -1 if table is validation.blocks else None].dropna()
            each = [f"{name} {in_figures(score, measure)}" for name, score in scores.items()]
            if len(each) > NAMED_BLOCKS:
                each = [f"from {in_figures(scores.min(), measure)} to {in_figures(scores.max(), measure)}"]
            found.append(f"{start}, {in_words(measure)}: {', '.join(each)}.")
    return [" ".join(found)] * bool(found)


def _unbeaten(figure: Validation | Judgement, where: str) -> str:
    return f"The baseline is not beaten {where}." + (" A gain of this size could be chance." * _is_ahead(figure))


def _failures(results: Results) -> list[str]:
    """The checks that the model did not pass."""
    found, validation = [], results.validation
    judgement = None if results.test is None else results.test.judgement
    if validation is not None and not validation.beats_baseline:
        found.append(_unbeaten(validation, "in cross-validation"))
    if judgement is not None and not judgement.beats_baseline:
        found.append(_unbeaten(judgement, "on the test set"))
    if validation is None and results.tuning is not None and not results.tuning.beats_baseline:
        found.append("The baseline is not beaten in tuning.")
    if results.permutation is not None and results.permutation.p_value > SIGNIFICANT:
        found.append(f"The permutation test does not rule out chance (p = {results.permutation.p_value:.3g}).")
    return found


def _once(messages: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(messages))


def answer(results: Results) -> Answer:
    """Failed checks come first, then warnings about the fit and its resampling."""
    r = results
    sections = [each for each in (r.test, r.validation, r.permutation, r.tuning, r.stability, r.bootstrap) if each]
    said = [*summary.notes(r.model), *(note for section in sections for note in section.notes)]
    warnings = _once(
        [
            *_failures(r),
            *summary.doubts(r.model),
            *(warning for section in sections for warning in section.doubts),
        ]
    )
    found = (
        ""
        if r.stability is None or r.stability.fdr is None
        else f" Stability selection finds {r.stability.discoveries()}."
    )
    lines = [_figure(r), *_by_part(r), *_associated(r), signature(r.model) + found, *_evidence(r)]
    return Answer(lines, warnings, _once(note for note in said if note not in warnings))


def in_full(results: Results) -> str:
    r = results
    sections = (r.tuning, r.validation, r.permutation, r.stability, r.bootstrap, r.test)
    return "\n\n".join([summary.summarise(r.model, details=True), *(each.summary() for each in sections if each)])


def _clipped(line: str) -> str:
    """To two rows."""
    return line if screen_rows([line]) <= 2 else shorten(line, 2 * SCREEN_COLUMNS, placeholder=" …")


def agreement(results: Results) -> list[str]:
    """For one numeric response."""
    if results.validation is None or results.training_rmse is None:
        return []
    held, trained = (in_figures(value, "rmse") for value in (results.validation.metrics["rmse"], results.training_rmse))
    return [f"RMSE {trained} in training, and {held} held out. {agreement_in_words(results.validation.metrics)}"]


def essentials(results: Results) -> list[str]:
    """What was done, a line for each thing."""
    model, tuning, validation = results.model, results.tuning, results.validation
    lines = [_clipped(line) if line.startswith("Formula") else line for line in summary.origin(model)]
    lines.append(f"Preparation: {summary.preparation(model)}.")
    if validation is not None and validation.operating_point is not None and model.method.response.is_outcome:
        shares = ", ".join(
            f"{name} {share:.1%}" for name, share in validation.operating_point["estimate"].dropna().items()
        )
        lines.append(f"Held out, at the threshold {model.method.param('threshold')}: {shares}.")
    if added := summary.beyond_covariates(model):
        lines.append(added)
    if model.components and "Y" in model.method.sides and (explained := summary.explained_lines(model)):
        q2 = None if validation is None else validation.metrics.get(Q2)
        lines.append(explained[0] + ("" if q2 is None else f" Held out: {HEADINGS[Q2]} {q2:.3f}."))
    lines += agreement(results)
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
