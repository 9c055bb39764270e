"""Carrying out a spec."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..data.join.subjects import turns_off
from ..data.study import Fold
from ..data.table import Table
from ..errors import PLSError, counted, warn
from ..methods.multiblock.rows import rows_with
from ..model.layout import Layout
from ..model.summary import in_order, of_blocks
from ..model.task import Task
from ..report.analysis import Analysis
from ..report.results import Annotations, check_folder, possible_files
from ..runtime import memory
from ..runtime.files import PathLike
from ..runtime.journal import fingerprint, keeping_work, section
from ..runtime.parallel import as_one_run, duration
from ..validation.bootstrap import bootstrap, check_alignment
from ..validation.calibration import calibration_request, with_calibration
from ..validation.cross_validation import Validation
from ..validation.effort import effort
from ..validation.permutation import permutation_test
from ..validation.problem import Problem
from ..validation.search import ready
from ..validation.shuffling import GivenShuffles
from ..validation.stability import SHUFFLES, stability
from ..validation.test_set import Evaluation, TestSet, refuse_shared_rows
from ..validation.units import check_classes
from .annotations import annotations
from .binding import Bound, bind
from .files import read_spec
from .new_rows import hold_out, open_test, refuse_new_levels
from .nodes import Spec
from .problems import running
from .scope import Scope
from .sections import Drawing

DRAWS = {"validate": 1, "permutation": 199, "stability": 100, "bootstrap": 200}  # by default


def _warn_of_a_column_called_none(spec: Spec, scope: Scope) -> None:
    for by in {settings["by"] for settings in spec.sections.values() if turns_off(settings.get("by"))}:
        try:
            table = scope.find_labels(by).table
        except PLSError:
            continue
        warn(f"`by: {by}` means no subjects. For the column of that name, write `by: {table}${by}`.")


class Prepared(NamedTuple):
    bound: Bound
    test: TestSet | None
    annotations: Annotations


def prepare(spec: Spec) -> Prepared:
    """Read and check everything, the test set too, before any long work starts."""
    if not spec.data:
        raise PLSError("The spec has no data. Bind a file to each name in the formula.")
    scope = Scope(spec.data, spec.path and spec.path.parent)
    columns = [*spec.subject_columns(), *(Drawing.of(settings).fold_column for settings in spec.sections.values())]
    columns.append(spec.section("validate").get("by"))
    bound = bind(spec.formula, scope, columns, spec.where, spec.test_conditions())
    _warn_of_a_column_called_none(spec, scope)
    if "tuning" in spec.sections and not bound.is_tuned:
        raise PLSError(
            "The spec has a `tuning` section, but the model marks nothing to tune, as keepX=tune(1:10) would."
        )
    test = None
    if "test" in spec.sections:
        bound, test = hold_out(bound, spec.section("test"))
        refuse_new_levels(bound.study, test.x)
    elif spec.test:
        test = open_test(spec, bound)
    if test is not None and test.truth is not None:
        refuse_shared_rows(bound.study.x, test.x, _compared_columns(bound, test), bound.method.execution)
    return Prepared(bound, test, annotations(spec, scope, bound))


def _compared_columns(bound: Bound, test: TestSet) -> np.ndarray | None:
    """Those of the blocks that every test row has, if there are such. None stands for all."""
    blocks = bound.method.partitioned(Layout.of(bound.study)).named_blocks.values()
    present = [block.columns for block in blocks if rows_with(block.of(test.x)).all()]
    return np.concatenate(present) if present else None


def _shuffles(spec: Spec, name: str = "permutation") -> Table | None:
    given = spec.section(name).get("permutations")
    return None if given is None else Scope({name: given}, spec.path and spec.path.parent).table(name)


def _problems(spec: Spec, bound: Bound) -> dict[str, Problem]:
    """One for each section that resamples. Each is checked before any long work starts."""
    tuning, problems = Drawing.of(spec.section("tuning")), {}
    for name in spec.sections:
        if name != "test":
            problems[name] = bound.problem(spec.section(name).get("by"), tuning)
            if (shuffles := _shuffles(spec, name)) is not None:
                GivenShuffles(shuffles, len(problems[name].study))
            check_classes(problems[name].study)
            if "align" in spec.section(name):
                check_alignment(spec.section(name)["align"], ready(problems[name]).task.settings)
    return problems


def _own_settings(spec: Spec, name: str, *keys: str) -> dict:
    return {key: value for key, value in spec.section(name).items() if key in keys}


def _inputs(spec: Spec, bound: Bound, test: TestSet | None) -> tuple[Path, ...]:
    inputs = list(bound.study.paths)
    if test is not None:
        inputs += test.paths
    if (shuffles := _shuffles(spec)) is not None:
        inputs += shuffles.paths
    if spec.path is not None:
        inputs.append(spec.path)
    return tuple(inputs)


def _analyse(spec: Spec, bound: Bound, test: TestSet | None, annotated: Annotations) -> Analysis:
    problems = _problems(spec, bound)
    model, tuned = section("model", lambda: bound.fit(Drawing.of(spec.section("tuning"))))
    results: dict = {"_annotations": annotated}
    if problem := problems.get("validate"):
        drawing = bound.with_folds(Drawing.of(spec.section("validate")))
        held = None
        if not problem.response.is_absent:  # which gets only its outlier limits
            validate = partial(
                Validation, problem, drawing.scheme, drawing.measure, calibration_request(model, problem)
            )
            results["validation"] = section("validate", validate, is_kept=False)
            held = results["validation"].__pls_fold_results__()
        model = with_calibration(model, problem, drawing.scheme, held)
        tuned = None if tuned is None else replace(tuned, _fitted=model)
    results |= {"tuning": tuned, "test": None if test is None else Evaluation(model, test)}
    if problem := problems.get("stability"):
        settings = _own_settings(spec, "stability", "n", "fraction", "seed", "fdr", "shuffles")
        results["stability"] = section("stability", partial(stability, problem, **settings))
    if problem := problems.get("permutation"):
        scheme = bound.with_folds(Drawing.of(spec.section("permutation"))).scheme
        settings = _own_settings(spec, "permutation", "n", "measure") | {"permutations": _shuffles(spec)}
        results["permutation"] = section("permutation", partial(permutation_test, problem, scheme, **settings))
    if problem := problems.get("bootstrap"):
        settings = _own_settings(spec, "bootstrap", "n", "level", "seed", "align")
        results["bootstrap"] = section("bootstrap", partial(bootstrap, problem, **settings))
    inputs = _inputs(spec, bound, test)
    return Analysis(model, str(spec), spec.section("validate")["seed"], bound.usable(), inputs, **results)


def _possible_files(spec: Spec, bound: Bound, test: TestSet | None) -> list[str]:
    sections = list(spec.sections)
    if bound.is_tuned:
        sections.append("tuning")
    if test is not None:
        sections.append("test")
    return possible_files(sections)


class Outcome(NamedTuple):
    analysis: Analysis
    files: list[str] | None  # as metrics.json lists them, if the results were written


def run_spec(spec: Spec, out: PathLike | None = None, scheduler: str | None = None, resume: bool = False) -> Outcome:
    """The folder is checked before the data are read, and again once they say what the run will write."""
    if out is not None:
        check_folder(Path(out), [])
    elif resume:
        raise PLSError("A run is resumed from its results folder, so give that too, with --out.")
    with as_one_run(), ExitStack() as stack:
        with running(spec.formula, scheduler):
            bound, test, annotated = prepare(spec)
            if out is not None:
                inputs = _inputs(spec, bound, test)
                check_folder(Path(out), _possible_files(spec, bound, test), inputs)
                about = fingerprint(str(spec), [path for path in inputs if path != spec.path])
                stack.enter_context(keeping_work(Path(out), about, resume))
            analysis = _analyse(spec, bound, test, annotated)
        return Outcome(analysis, None if out is None else analysis.save(out))


def run(spec: PathLike, out: PathLike | None = None, *, scheduler: str | None = None, resume: bool = False) -> Analysis:
    """Carry out a .yaml or .pls spec.

    Parameters
    ----------
    spec : str or Path
        The spec file. Paths in it are relative to its folder.
    out : str or Path, optional
        A folder to write the model, the tables and the report to. It is checked before the work starts.
    scheduler : str, optional
        The address of a running Dask cluster that you trust. One in the spec is never used.
    resume : bool, default False
        Go on from the work that an unfinished run of the same spec and data has left in `out`.

    Returns
    -------
    Analysis
        The fitted `model`, and a result for each section of the spec.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from pathlib import Path
    >>> spec = '''
    ... model: target ~ ., method=PLS-DA, ncomp=2
    ... data: {dataset: wine}
    ... validate: {folds: 5}
    ... '''
    >>> _ = Path("wine.yaml").write_text(spec)
    >>> pls.run("wine.yaml").validation.beats_baseline
    True
    """
    return run_spec(read_spec(spec), out, scheduler, resume).analysis


def _preparation(task: Task) -> str:
    return in_order(task.method, task.prepared.preparation, task.layout, weighted=False)


def _seconds(spec: Spec, bound: Bound, whole: Problem, problems: dict[str, Problem]) -> float:
    seconds = effort(whole, 1, 1)
    for name in problems.keys() - {"tuning"}:
        settings, problem = spec.section(name), ready(problems[name])
        scheme, draws = bound.with_folds(Drawing.of(settings)).scheme, settings.get("n", DRAWS[name])
        draws *= 1 + settings.get("shuffles", SHUFFLES) * ("fdr" in settings)
        if name in ("stability", "bootstrap"):  # they are tuned once
            seconds += effort(problem, 1, 1) + effort(replace(problem, search=None), draws, draws)
        else:
            folds = [Fold.refit()] if scheme.is_none else scheme.draw(problem.study)
            seconds += effort(problem, draws * (len(folds) + (name == "permutation")), draws * (folds[-1].repeat + 1))
    return seconds


def check(spec: Spec) -> str:
    """What a run would work on. The data are read and checked, and nothing is fitted."""
    with running(replace(spec.formula, options={})):
        bound, test, _ = prepare(spec)
        tuning = Drawing.of(spec.section("tuning"))
        problems = _problems(spec, bound)
        problem = ready(bound.problem(tuning.by, tuning))
        if bound.is_tuned:
            check_classes(problem.study)
            problems["tuning"] = problem
        for name in problems.keys() & {"validate", "tuning", "permutation"}:
            scheme = bound.with_folds(Drawing.of(spec.section(name))).scheme
            if not scheme.is_none:
                scheme.check(problems[name].study)
                scheme.draw(problems[name].study)
        task = problem.task
        plan = task.plan()
        task.check_values()
        seconds = _seconds(spec, bound, problem, problems)
        if test is not None:
            task.check_new_rows(test.x)
    lines, notes = [f"Formula: {spec.formula}"], list(task.provenance.notes)
    blocks = {name: task.blocks[name] for name in task.layout.named_blocks}
    of_x = {f"Block {name}": own for name, own in blocks.items()} or {"X": task}
    parts = [(title, own.layout.x, own.study.x) for title, own in of_x.items()]
    for title, columns, block in (*parts, *[("Y", task.layout.y, task.study.y)] * ("Y" in task.method.sides)):
        shape = f"{counted(columns.width, 'column')} of {'2-bit calls' if block.stays_packed else block.dtype.name}"
        if columns.side == "Y" and task.method.classifies:
            shape = counted(columns.width, "class")
        lines.append(f"{title}: {counted(len(block), 'row')}, {shape}")
        if block.name != title.removeprefix("Block ") or not blocks:
            lines[-1] += f", from {block.name}"
        if columns.groups is not None:
            lines[-1] += f", in {counted(len(columns.groups), 'group')}"
            notes += columns.groups.notes
    steps = of_blocks({name: _preparation(own) for name, own in task.blocks.items()})
    lines.append(f"Preparation: {steps}.")
    if task.study.identity:
        lines.append(f"Sample IDs: {task.study.identity}.")
    if test is not None:
        notes += test.notes
        lines.append(f"Test: {counted(len(test.x), 'row')}, {'without' if test.truth is None else 'with'} responses")
        for name, own in task.layout.named_blocks.items():
            if lacking := int((~rows_with(own.of(test.x))).sum()):
                notes.append(f"The test set lacks the block {name!r} for {counted(lacking, 'sample')}.")
    lines.append(
        f"Route: {plan.route}. Memory: about {memory.describe(plan.bytes)} besides the data, "
        f"of {memory.describe(memory.available())} available."
    )
    lines.append(f"Time: roughly {duration(seconds)}, besides reading the files and writing the report.")
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
