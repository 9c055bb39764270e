"""Carrying out a spec."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import PLSError, counted
from ..report.analysis import Analysis
from ..runtime import memory
from ..runtime.files import PathLike
from ..validation import permutation, resampling
from ..validation.crossval import Validation
from ..validation.folds import check_classes
from ..validation.testing import Evaluation, TestSet
from ..validation.tuning import ready
from .api import fit_bound, running
from .binding import Bound, bind, scheme_for
from .files import read_spec
from .nodes import Spec
from .scope import Scope
from .testset import hold_out, open_test


def prepare(spec: Spec) -> tuple[Bound, TestSet | None]:
    """Read and check everything, the test set too, before any long work starts."""
    if not spec.data:
        raise PLSError("The spec has no data. Bind a file to each name in the formula.")
    subjects = [settings.get("by") for settings in spec.sections.values()]
    bound = bind(spec.formula, Scope(spec.data, spec.path and spec.path.parent), subjects, spec.where)
    if "tuning" in spec.sections and not bound.grid:
        raise PLSError(
            "The spec has a `tuning` section, but the model marks nothing to tune, as keepX=tune(1:10) would."
        )
    if "test" in spec.sections:
        return hold_out(bound, spec.section("test"))
    return bound, open_test(spec, bound) if spec.test else None


def _analyse(spec: Spec, bound: Bound, test: TestSet | None) -> Analysis:
    tuning = spec.section("tuning")

    def design(name: str) -> Any:
        return bound.design(spec.section(name).get("by") or tuning.get("by"), tuning)

    def settings(name: str, *keys: str) -> dict[str, Any]:
        return {key: value for key, value in spec.section(name).items() if key in keys}

    for name in spec.sections.keys() - {"test"}:
        check_classes(design(name).samples)
    model, tuned = fit_bound(bound, tuning)
    results: dict[str, Any] = {"tuning": tuned, "test": test and Evaluation(model, test)}
    if "validate" in spec.sections:
        results["validation"] = Validation(
            design("validate"), scheme_for(spec.section("validate")), **settings("validate", "measure")
        )
    if "stability" in spec.sections:
        results["stability"] = resampling.stability(
            design("stability"), **settings("stability", "n", "fraction", "seed")
        )
    if "permutation" in spec.sections:
        scheme = scheme_for(spec.section("permutation"))
        results["permutation"] = permutation.permutation_test(
            design("permutation"), scheme, **settings("permutation", "n", "measure")
        )
    if "bootstrap" in spec.sections:
        results["bootstrap"] = resampling.bootstrap(design("bootstrap"), **settings("bootstrap", "n", "level", "seed"))
    inputs = (*bound.samples.paths, *(test.paths if test else ()), *([spec.path] if spec.path else []))
    samples = model._samples(bound.samples, None)  # without any rows that were dropped
    return Analysis(model, str(spec), spec.section("validate")["seed"], _samples=samples, _inputs=inputs, **results)


def run_spec(spec: Spec, out: PathLike | None = None, scheduler: str | None = None) -> Analysis:
    if out is not None and Path(out).exists() and not Path(out).is_dir():
        raise PLSError(f"{out} is a file, but the results need a folder.")
    with running(spec.formula, scheduler):
        analysis = _analyse(spec, *prepare(spec))
    if out is not None:
        analysis.save(out)
    return analysis


def run(spec: PathLike, out: PathLike | None = None, *, scheduler: str | None = None) -> Analysis:
    """Carry out a .yaml or .pls spec. With `out`, also write the model, the tables and the report there."""
    return run_spec(read_spec(spec), out, scheduler)


def check(spec: Spec) -> str:
    """What a run would work on. The data are read and checked, and nothing is fitted."""
    with running(replace(spec.formula, options={})):
        bound, test = prepare(spec)
        tuning = spec.section("tuning")
        design = ready(bound.design(tuning.get("by"), tuning))
        task = design.task
        for name in (spec.sections.keys() | ({"tuning"} if bound.grid else set())) & {
            "validate",
            "tuning",
            "permutation",
        }:
            samples = bound.design(spec.section(name).get("by")).samples
            check_classes(samples)
            scheme_for(spec.section(name)).draw(samples)
        plan = task.plan()
        task.check_values()
    samples, fitted = task.samples, task.fitted
    lines = [f"Formula: {spec.formula}"]
    for side, block in (("X", samples.x), ("Y", samples.y)):
        groups = fitted.groups.get(side)
        shape = (
            f"{counted(block.shape[1], 'class')}"
            if side == "Y" and samples.classes is not None
            else f"{counted(block.shape[1], 'column')} of {block.dtype.name}"
        )
        lines.append(
            f"{side}: {counted(len(block), 'row')}, {shape}, from {block.name}"
            + (f", in {counted(len(groups), 'group')}" if groups else "")
        )
    lines += [f"Test: {counted(len(test.x), 'row')}, {'with' if test.truth else 'without'} responses"] if test else []
    lines.append(
        f"Route: {plan.route}. Memory: about {memory.describe(plan.bytes)} besides the data, "
        f"of {memory.describe(memory.available())} available."
    )
    notes = [*samples.notes, *(note for groups in fitted.groups.values() if groups for note in groups.notes)]
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
