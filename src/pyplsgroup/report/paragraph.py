"""A methods paragraph for a paper, written from what a run did."""

import re
from dataclasses import dataclass

import numpy as np

from ..data.metadata import column_of
from ..data.study import SURVIVAL_TIME
from ..errors import LeftOut, counted
from ..methods.pls import Penalised
from ..model.model import GridValues, Model
from ..model.options import AttentionOptions
from ..responses.base import HIGHER_IS_BETTER, NO_MODEL, SINGULAR_VALUE
from ..responses.intervals import LEVEL
from ..responses.outcomes import is_coded_as_event
from ..validation.bootstrap import PROCRUSTES
from ..validation.search import COUNT, by_component, stages, written_value
from ..validation.splits import DescribedFolds
from ..validation.stability import STABLE
from . import model_prose
from .answer import measure_in_words
from .model_prose import series
from .record import versions
from .references import ALGORITHM, BOOTSTRAP, FDR, NESTING, PERMUTATION, STABILITY, Bibliography
from .results import Results

MOST_NAMED = 8  # classes or responses
COUNTS = {COUNT: "the number of components", "ortho": "the number of orthogonal components"}
ALTERNATIVES = {
    "method": "the method",
    "transform.x": "the preprocessing",
    "scale": "the scaling",
    "distance": "the class rule",
}
MOST_VALUES = 10  # of a grid that are listed


@dataclass(frozen=True)
class Paragraph:
    text: str  # with citations such as [1] and [2, 3]
    references: list[str]  # in the order of their numbers, and without them


def _features(model: Model) -> str:
    text = counted(model.layout.x.width, "feature")
    if model.layout.named_blocks:
        sizes = ", ".join(f"{name}: {block.layout.x.width:,}" for name, block in model.blocks.items())
        return f"{text} in {counted(len(model.blocks), 'block')} ({sizes})"
    return text


def _responses(results: Results) -> str:
    labels, names = results.study.labels, results.model.layout.y.names
    if (outcomes := results.study.outcomes) is not None:
        label = f" ({outcomes[1]})" * (
            not is_coded_as_event(outcomes) and SURVIVAL_TIME not in results.study.x.metadata
        )
        return counted(int(results.study.y[:].sum()), "event") + label
    if labels is None:
        named = len(names) <= MOST_NAMED and results.study.y.columns is not None
        return counted(len(names), "response") + (f" ({series(names)})" if named else "")
    sizes = np.bincount(np.asarray(labels.codes), minlength=len(labels.classes))
    each = ", ".join(f"{name}: {size:,}" for name, size in zip(labels.classes, sizes, strict=True))
    if len(sizes) > MOST_NAMED:
        each = f"{sizes.min():,}{f' to {sizes.max():,}' * bool(np.ptp(sizes))} samples each"
    return f"{counted(len(sizes), 'class')} ({each})"


def _left_out(notes: list[str], what: str) -> list[str]:
    parts = [f"{counted(note.samples, 'sample')} {note.reason}" for note in notes if isinstance(note, LeftOut)]
    return [f"The {what} excluded {series(parts)}."] if parts else []


def _gaps_in_test(results: Results) -> list[str]:
    if results.test is None:
        return []
    found = _left_out(results.test.notes, "test set")
    for name, count in results.test.absent_blocks.items():
        found.append(f"The block {name} was absent for {counted(count, 'test sample')}, so the others voted alone.")
    return found


def _data(results: Results) -> list[str]:
    model = results.model
    samples, data = counted(model.solution.size.rows, "sample"), "data" if results.test is None else "training data"
    if model.method.response.is_absent:
        return [f"The {data} comprised {samples}, with {_features(model)}."]
    if model.method.classifies:
        return [f"The {data} comprised {samples} in {_responses(results)}, with {_features(model)}."]
    return [f"The {data} comprised {samples}, with {_features(model)} and {_responses(results)}."]


def _test_set(results: Results) -> list[str]:
    if results.test is None:
        return []
    settings, samples = results.annotations.sections.get("test"), counted(int(results.test.metrics["n"]), "sample")
    start = f"The final model was {'applied to' if results.test.judgement is None else 'evaluated on'}"
    if settings is None:
        return [f"{start} a separate test set of {samples}."]
    how = "drawn at random" + " within each class" * results.model.method.classifies
    how += ", as whole subjects" * results.test.has_subjects
    how = f"those with {where}" if (where := results.annotations.test_conditions) else how
    return [f"{start} a test set of {samples} ({how}), which took no part in preparation, tuning or fitting."]


def _seeds(results: Results) -> str:
    """Words to end a sentence with, if anything was drawn."""
    drawn = (results.validation, results.tuning, results.permutation, results.stability, results.bootstrap)
    options, sections, own = results.model.method.options, results.annotations.sections, []
    for name in ("test", "tuning", "permutation", "stability", "bootstrap"):
        if (seed := sections.get(name, {}).get("seed", results.seed)) != results.seed:
            own.append(f"{name}: {seed}")
    if isinstance(options, AttentionOptions):
        own += [f"network: {options.random_state or 0}"] * ((options.random_state or 0) != results.seed)
    elif not any(drawn) and "fraction" not in sections.get("test", {}):
        return ""
    return f", with the random seed {results.seed}" + (f" ({', '.join(own)})" if own else "")


def _software(results: Results, papers: Bibliography) -> str:
    found = versions(results.model)
    text = f"The analysis was run in pyplsgroup {found['pyplsgroup']} under Python {found['python']}{_seeds(results)}"
    if isinstance(results.model.method, Penalised) and "Y" in results.model.method.sides:
        return f"{text}; it implements the algorithm of Lafaye de Micheaux et al.{papers.cite(ALGORITHM)}."
    return f"{text}."


def methods_paragraph(results: Results) -> Paragraph:
    papers = Bibliography()
    sentences = [
        *_data(results),
        *_left_out(results.model.provenance.notes, "analysis"),
        *model_prose.preparation(results.model, papers),
        *model_prose.method(results.model, papers),
        *tuning(results),
        *validation(results, papers),
        *permutation(results, papers),
        *refitting(results, papers),
        *_test_set(results),
        *_gaps_in_test(results),
        _software(results, papers),
    ]
    return Paragraph(" ".join(sentences), papers.cited)


def _crossing(scheme: str, model: Model) -> str:
    """A scheme's own words, such as "5 folds × 2 repeats", as a paper would have them."""
    assert isinstance(scheme, DescribedFolds)
    if scheme.leaves_one_out:
        return f"leave-one-{'' if scheme.by is None else scheme.by + '-'}out cross-validation"
    if scheme.drawn is None:
        return f"cross-validation ({scheme})"
    details = [f"{scheme.repeats:,} repeats"] if scheme.repeats > 1 else []
    if scheme.by is not None:
        details.append(f"keeping the samples of each {scheme.by} together")
    elif model.method.response.suffix:
        details.append(f"stratified by {model.method.response.noun}")
    return f"{scheme.drawn}-fold cross-validation" + (f" ({', '.join(details)})" if details else "")


def _values(values: list[float]) -> str:
    values = sorted(values)
    span = f"{values[0]:,.6g} to {values[-1]:,.6g}"
    if len(values) > 2 and values == [values[0] + k for k in range(len(values))]:
        return span
    return (
        f"{len(values)} values from {span}"
        if len(values) > MOST_VALUES
        else series((f"{v:,.6g}" for v in values), "or")
    )


def _tuned(model: Model, name: str, grid: GridValues) -> str:
    """As in "the number of features kept (5, 10 or 20)"."""
    method = model.method
    what = COUNTS.get(name) or f"the parameter {method.described()[name].name}"
    if re.fullmatch(r"[xy]_penalty__(.+__)?keep", name):
        side, block = name[0].upper(), method.block_of(name)[0]
        own = model if block is None else model.blocks[block]
        noun = "groups" if own.method.penalties[side].needs_groups else "features" if side == "X" else "responses"
        what = f"the number of {noun} kept" + ("" if block is None else f" in {block}")
    return f"{what} ({'; then '.join(map(_values, by_component(grid)))})"


def tuning(results: Results) -> list[str]:
    model, tuned, by = results.model, results.tuning, results.model.provenance.tuned_by
    if tuned is None or by is None:
        return []
    measure = measure_in_words(tuned.measure, model)
    rule = f"the {'highest' if tuned.measure in HIGHER_IS_BETTER else 'lowest'} {measure}"
    if by.rule == "1se":
        rule = f"the simplest candidate within one standard error of {rule}"
    parts = [_tuned(model, name, grid) for name, grid in by.grid.items()]
    for name in by.alternatives[0]["labels"] if by.alternatives else ():
        values = dict.fromkeys(written_value(each["labels"][name]) for each in by.alternatives)
        parts.append(f"{ALTERNATIVES.get(name, f'the option {name}')} ({'; '.join(values)})")
    what = series(parts)
    found = [f"{what[0].upper()}{what[1:]} {'was' if len(parts) == 1 else 'were'} chosen"]
    found[0] += f" by {_crossing(tuned.scheme, model)}, taking {rule}."
    if any(model.method.described()[name].per_component for name in by.grid) and model.components > 1:
        by_block = len(stages(model.method, by.grid)) > 1
        found.append(f"The penalties were tuned one component{' and one block' * by_block} at a time.")
    if tuned.measure == "correlation" and COUNT in by.grid:
        found.append("Components were kept for as long as their held-out correlation exceeded two standard errors.")
    return found


def validation(results: Results, papers: Bibliography) -> list[str]:
    model, validated = results.model, results.validation
    if validated is None:
        return []
    repeated = ["preparation", *["feature selection"] * bool(model.method.penalties), *["tuning"] * validated.nested]
    nested = f" (nested cross-validation){papers.cite(NESTING)}" if validated.nested else ""
    baseline = f"prediction from {validated.baseline_source}"
    design, classifies = model.method.design, model.method.classifies
    if validated.baseline_source == NO_MODEL:
        mean = f"{'weighted ' * (design.weights is not None)}training mean"
        mean = mean if design.study is None else f"mean of the training means of each {column_of(design.study)}"
        baseline = "always predicting the largest class" if classifies else f"predicting the {mean}"
        baseline = "chance" if validated.measure in ("auc", "cindex") else baseline
    weighted = "weighted " * (design.weights is not None and not classifies)
    within = (
        "" if design.subject is None or classifies else f" of departures from each {column_of(design.subject)}'s mean"
    )
    paired = ["The gain had a paired interval from the same samples."] * (
        validated.baseline_source != NO_MODEL and validated.gain_interval is not None
    )
    within += ", over pairs of samples within a fold," * (validated.measure in ("auc", "cindex"))
    return [
        f"Performance was estimated as the {weighted}{measure_in_words(validated.measure, model)}{within} in "
        f"{_crossing(validated.scheme, model)}, with {series([*repeated, 'fitting'][: max(len(repeated), 2)])} "
        f"repeated within each training fold{nested}.",
        f"It was compared with {'zero' if validated.measure == 'correlation' else baseline}, and its {LEVEL:.0%} "
        f"interval was derived from the {validated.units} held out, allowing for the overlap of the training folds.",
        *paired,
    ]


def permutation(results: Results, papers: Bibliography) -> list[str]:
    model, test = results.model, results.permutation
    if test is None:
        return []
    what = "first singular value"
    if test.measure != SINGULAR_VALUE:
        tuned = ", with tuning repeated for each permutation," * (results.tuning is not None)
        what = f"{measure_in_words(test.measure, model)} in {_crossing(test.scheme, model)}{tuned}"
    found = [
        f"The {what} was tested against {counted(len(test.null), 'permutation')} of the "
        f"{'class labels' if model.method.classifies else 'responses'}, which were shuffled {test.shuffled}; "
        f"the p-value counted the observed data as one more permutation{papers.cite(PERMUTATION)}."
    ]
    if test.components is not None and len(test.components) > 1:
        found.append("Each later singular value was tested after the components before it had been taken out.")
    return found


def _strata(model: Model) -> str:
    study = model.method.design.study
    strata = [
        *[model.method.response.noun] * bool(model.method.response.suffix or model.method.classifies),
        *([] if study is None else [column_of(study)]),
    ]
    return f", stratified by {series(strata)}" if strata else ""


def refitting(results: Results, papers: Bibliography) -> list[str]:
    """Stability and the bootstrap."""
    found, stable, boot, strata = [], results.stability, results.bootstrap, _strata(results.model)
    if stable is not None:
        found.append(
            f"The stability of the selection{papers.cite(STABILITY)} was assessed by refitting the model to "
            f"{counted(stable.n, 'random subsample')} of {stable.fraction:.0%} of the {stable.units}{strata}; "
            f"a selection made in at least {STABLE:.0%} of them was considered stable."
        )
    if stable is not None and stable.fdr is not None:
        found.append(
            f"Each frequency was set against those from {counted(stable.shuffles, 'shuffle')} of the response, "
            f"and the false discovery rate was held at {100 * stable.fdr:g}%{papers.cite(FDR)}."
        )
    if boot is not None:
        aligned = "by Procrustes rotation" if boot.align == PROCRUSTES else "in sign"
        has_coefficients = boot.coefficients is not None and bool(boot.coefficients["lower"].notna().any())
        found.append(
            f"Intervals at the {100 * boot.level:g}% level for the weights"
            f"{' and coefficients' * has_coefficients} came from the percentiles of "
            f"{counted(boot.n, 'bootstrap resample')}{papers.cite(BOOTSTRAP)} of the {boot.units}{strata}, "
            f"whose components were aligned {aligned} with those of the full fit"
            f"{'; those of unpenalised weights were corrected for shrinkage' * boot.corrected}."
        )
    if found and results.tuning is not None:
        found.append("These refits kept the values that were tuned on all the training samples.")
    return found
