"""The sentences of a methods paragraph on tuning, validation and the other kinds of resampling."""

import re

from ..data.facts import column_of
from ..engine.model import Model
from ..engine.provenance import GridValues
from ..errors import counted
from ..responses.base import NO_MODEL, SINGULAR_VALUE
from ..responses.intervals import LEVEL
from ..validation.alignment import PROCRUSTES
from ..validation.grid import COUNT, STAGED, by_component
from ..validation.stability import STABLE
from . import references
from .answer import measure_in_words
from .model_prose import series
from .references import Bibliography
from .results import Results

DRAWN_FOLDS = re.compile(r"(?P<folds>\d+) folds(?: × (?P<repeats>[\d,]+) repeats)?(?:, by (?P<by>.+))?")
COUNTS = {COUNT: "the number of components", "ortho": "the number of orthogonal components"}
MOST_VALUES = 10  # of a grid that are listed


def _crossing(scheme: str, model: Model) -> str:
    """A scheme's own words, such as "5 folds × 2 repeats", as a paper would have them."""
    if scheme.startswith("leave"):
        return re.sub(r"^leave one (.+) out$", r"leave-one-\1-out", scheme) + " cross-validation"
    drawn = DRAWN_FOLDS.fullmatch(scheme)
    if drawn is None:
        return f"cross-validation ({scheme})"
    details = [] if drawn["repeats"] is None else [f"{drawn['repeats']} repeats"]
    if drawn["by"] is not None:
        details.append(f"keeping the samples of each {drawn['by']} together")
    elif model.method.classifies:
        details.append("stratified by class")
    return f"{drawn['folds']}-fold cross-validation" + (f" ({', '.join(details)})" if details else "")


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
    rule = f"the {'highest' if tuned.measure in ('r2', 'correlation') else 'lowest'} {measure}"
    if by.rule == "1se":
        rule = f"the simplest candidate within one standard error of {rule}"
    what = series(_tuned(model, name, grid) for name, grid in by.grid.items())
    found = [f"{what[0].upper()}{what[1:]} {'was' if len(by.grid) == 1 else 'were'} chosen"]
    found[0] += f" by {_crossing(tuned.scheme, model)}, taking {rule}."
    if any(model.method.described()[name].per_component for name in by.grid) and model.components > 1:
        found.append(f"The penalties were tuned one component{' and one block' * (STAGED in tuned.notes)} at a time.")
    if tuned.measure == "correlation" and COUNT in by.grid:
        found.append("Components were kept for as long as their held-out correlation exceeded two standard errors.")
    return found


def validation(results: Results, papers: Bibliography) -> list[str]:
    model, validated = results.model, results.validation
    if validated is None:
        return []
    repeated = ["preparation", *["feature selection"] * bool(model.method.penalties), *["tuning"] * validated.nested]
    nested = f" (nested cross-validation){papers.cite(references.NESTING)}" if validated.nested else ""
    baseline = f"prediction from {validated.baseline_source}"
    design, classifies = model.method.design, model.method.classifies
    if validated.baseline_source == NO_MODEL:
        mean = f"{'weighted ' * (design.weights is not None)}training mean"
        mean = mean if design.study is None else f"mean of the training means of each {column_of(design.study)}"
        baseline = "always predicting the largest class" if classifies else f"predicting the {mean}"
    weighted = "weighted " * (design.weights is not None and not classifies)
    within = (
        "" if design.subject is None or classifies else f" of departures from each {column_of(design.subject)}'s mean"
    )
    return [
        f"Performance was estimated as the {weighted}{measure_in_words(validated.measure, model)}{within} in "
        f"{_crossing(validated.scheme, model)}, with {series([*repeated, 'fitting'][: max(len(repeated), 2)])} "
        f"repeated within each training fold{nested}.",
        f"It was compared with {'zero' if validated.measure == 'correlation' else baseline}, and its {LEVEL:.0%} "
        f"interval was derived from the {validated.units} held out, allowing for the overlap of the training folds.",
    ]


def permutation(results: Results, papers: Bibliography) -> list[str]:
    model, test = results.model, results.permutation
    if test is None:
        return []
    what = "first singular value"
    if test.measure != SINGULAR_VALUE:
        tuned = ", with tuning repeated for each permutation," * (results.tuning is not None)
        what = f"{measure_in_words(test.measure, model)} in {_crossing(test.scheme, model)}{tuned}"
    shuffled = test.shuffled.partition(", with their ")[0].replace("between the", "among the")
    if covariates := model.method.design.covariates:
        shuffled += f", together with {series(map(column_of, covariates))}, against the adjusted features"
    found = [
        f"The {what} was tested against {counted(len(test.null), 'permutation')} of the "
        f"{'class labels' if model.method.classifies else 'responses'}, which were shuffled {shuffled}; "
        f"the p-value counted the observed data as one more permutation{papers.cite(references.PERMUTATION)}."
    ]
    if test.components is not None and len(test.components) > 1:
        found.append("Each later singular value was tested after the components before it had been taken out.")
    return found


def _strata(model: Model) -> str:
    study = model.method.design.study
    strata = [*["class"] * model.method.classifies, *([] if study is None else [column_of(study)])]
    return f", stratified by {series(strata)}" if strata else ""


def refitting(results: Results, papers: Bibliography) -> list[str]:
    """Stability and the bootstrap."""
    found, stable, boot, strata = [], results.stability, results.bootstrap, _strata(results.model)
    if stable is not None:
        found.append(
            f"The stability of the selection{papers.cite(references.STABILITY)} was assessed by refitting the model to "
            f"{counted(stable.n, 'random subsample')} of {stable.fraction:.0%} of the {stable.units}{strata}; "
            f"a selection made in at least {STABLE:.0%} of them was considered stable."
        )
    if boot is not None:
        aligned = "by Procrustes rotation" if boot.align == PROCRUSTES else "in sign"
        has_coefficients = boot.coefficients is not None and bool(boot.coefficients["lower"].notna().any())
        found.append(
            f"Intervals at the {100 * boot.level:g}% level for the weights"
            f"{' and coefficients' * has_coefficients} came from the percentiles of "
            f"{counted(boot.n, 'bootstrap resample')}{papers.cite(references.BOOTSTRAP)} of the {boot.units}{strata}, "
            f"whose components were aligned {aligned} with those of the full fit"
            f"{'; those of unpenalised weights were corrected for shrinkage' * boot.corrected}."
        )
    if found and results.tuning is not None:
        found.append("These refits kept the values that were tuned on all the training samples.")
    return found
