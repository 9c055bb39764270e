"""The rows that a model is applied to: held out of a spec's data, in its test files, or given to `predict`."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..data.join.align import align, identify
from ..data.join.subjects import turns_off
from ..data.matrix import Matrix
from ..data.metadata import column_of, holder_of, read_metadata, with_metadata
from ..data.read_options import ReadOptions
from ..data.sources import Source, match_sources
from ..data.study import SURVIVAL_TIME, Labels, ResponseData, Study
from ..data.table import Table
from ..errors import PLSError, listing, nearest
from ..io.arguments import match
from ..methods.multiblock.rows import block_rows
from ..model.layout import Layout
from ..model.method import Method
from ..model.model import Model
from ..runtime.parallel import generator
from ..validation.problem import with_copies_together, with_likely_subjects
from ..validation.test_set import TestSet, refuse_shared_ids, refuse_shared_subjects
from ..validation.units import units_of
from .binding import Bound, Rows, labelled_response
from .inputs import ONLY_TABLE
from .nodes import Conditions, Input, Spec
from .scope import Pick, Scope
from .where import holds
from .words import error_at

HOLD_OUT = 4  # a random stream


def metadata_columns(scope: Scope, names: Sequence[str], lead: str) -> dict[str, Pick]:
    """Where the covariates, subjects and studies are, in whichever tables were given. `lead` is that of X."""
    if not names:
        return {}
    tables = {name: scope.table(name) for name in scope.candidates()}
    picks = {}
    for name in names:
        holder, column = holder_of(name, scope.table(lead), tables)
        picks[name] = Pick(next(key for key, table in tables.items() if table is holder), np.array([column]))
    return picks


def with_picked_metadata(x: Matrix, scope: Scope, picks: Mapping[str, Pick], rows: Rows) -> Matrix:
    metadata = {}
    for name, pick in picks.items():
        column, own_rows = read_metadata(scope.table(pick.table), int(pick.columns[0]), name), rows[pick.table]
        metadata[name] = column if own_rows is None else column[own_rows]
    return replace(x, metadata={**x.metadata, **metadata})


def recognised(tables: Mapping[str, Table], sources: Sequence[Source]) -> list[Table]:
    """The tables, with the IDs that those of the same names had in training."""
    known = {source.name: source for source in sources}
    return [known[name].recognised(table) if name in known else table for name, table in tables.items()]


def _response(bound: Bound, tables: dict[str, Table], rows: Rows) -> ResponseData:
    """The test set's responses, found as the training ones were."""
    sources = bound.study.y_sources
    if source := bound.label_source:
        table = tables[source.name]
        columns = np.arange(1) if table.width == source.width == 1 else source.find(table, "the model")
        return labelled_response(bound.formula, table, columns, rows[source.name], source.name)
    if len(sources) > 1:
        return ResponseData(match_sources(tables, rows, sources, "the model"), sources)
    block, own_rows = match(tables[sources[0].name], sources, "the model", "Y"), rows[sources[0].name]
    return ResponseData(block if own_rows is None else block.take(own_rows), sources)


def _times(bound: Bound, scope: Scope) -> dict[str, Pick]:
    """Where the times are, for a test set that has events."""
    term = bound.formula.survival
    return {} if term is None else {SURVIVAL_TIME: scope.find_labels(term.time or "")}


def _response_sources(bound: Bound, scope: Scope, for_prediction: set[str]) -> list[Source]:
    """Those of the responses, if the test set has them all. A table that the predictions need may come without."""

    def has(source: Source) -> bool:
        if source.name not in scope.data:
            return False
        columns, shared = scope.table(source.name).columns, source.name in for_prediction
        return not shared or (columns is not None and bool(columns.isin(source.columns or ()).any()))

    sources = bound.study.y_sources if bound.label_source is None else [bound.label_source]
    return sources if all(map(has, sources)) else []


def _with_subjects(test: TestSet, scope: Scope, rows: Rows, bound: Bound, by: str | None) -> TestSet:
    """Those in the columns that held subjects in training. None may be on both sides, unless `by` is none."""
    names = [name for name in (by, *bound.likely_subjects) if name is not None and not turns_off(name)]
    trained = {name.split("$", 1)[-1]: bound.subjects[name] for name in names}
    if (name := bound.method.design.subject) is not None:
        trained[column_of(name).split("$", 1)[-1]] = bound.study.x.metadata[name]
    picks = {name.split("$", 1)[-1]: pick for name, pick in scope.subject_columns().items()}
    for name in trained.keys() - picks.keys():
        with suppress(PLSError):  # test files need not name their subjects
            picks[name] = scope.find_labels(name)
    found = {name: labels for name, pick in picks.items() if (labels := scope.labels_for(pick, rows)) is not None}
    assert test.truth is not None
    if not turns_off(by):
        for name in found.keys() & trained.keys():
            refuse_shared_subjects(trained[name], found[name], name)
        refuse_shared_ids(bound.study.x, test.x)
    response = [] if bound.label_source is None else bound.label_source.columns or [bound.label_source.name]
    return replace(test, truth=with_likely_subjects(test.truth, {n: found[n] for n in found if n not in response}))


def _test_blocks(scope: Scope, bound: Bound, method: Method, by: str | None) -> TestSet:
    """The samples are those that any block has."""
    study, of_x = bound.study, [source.name for source in bound.study.x_sources]
    tables = {name: scope.table(name) for name in scope.candidates()}
    tables = dict(zip(tables, identify(recognised(tables, study.x_sources)), strict=True))
    x = block_rows(tables, method.partitioned(Layout.of(study)), method)
    paths = tuple(path for table in tables.values() for path in table.paths)
    responses = _response_sources(bound, scope, {*of_x, *(source.name for source in study.metadata_sources)})
    if not responses:
        return TestSet(x, None, [], paths)
    first = next(tables[name] for name in of_x if name in tables)
    samples = Table(x.name, np.zeros((len(x), 1)), ids=x.sample_ids, id_name=first.id_name, id_given=first.id_given)
    times = _times(bound, scope)
    names = list(dict.fromkeys([*(source.name for source in responses), *(pick.table for pick in times.values())]))
    joined = align([samples, *(tables[name] for name in names)], drop=method.drops_unmatched)
    rows = dict(zip(names, joined.rows[1:], strict=True))
    x = with_picked_metadata(x if joined.rows[0] is None else x.take(joined.rows[0]), scope, times, rows)
    truth = _response(bound, dict(zip(names, joined.tables[1:], strict=True)), rows)
    test = TestSet(x, Study.of(x, study.x_sources, truth, []), joined.notes, paths)
    return _with_subjects(test, scope, rows, bound, by)


def open_test(spec: Spec, bound: Bound) -> TestSet:
    study, inputs = bound.study, dict(spec.test)
    if ONLY_TABLE in inputs and ONLY_TABLE not in spec.data:
        if bound.method.votes and len(of_x := {source.name for source in study.x_sources}) > 1:
            raise PLSError(f"Name the table of each test file: one of {listing(sorted(of_x))}.")
        inputs = {study.x_sources[0].name: inputs.pop(ONLY_TABLE)} | inputs
    for name in inputs:
        if name not in spec.data:
            raise error_at(name, f"The test block {str(name)!r} is not in `data`. {nearest(name, spec.data)}")
    inherited = {name: replace(each, read=each.read.inheriting(spec.data[name].read)) for name, each in inputs.items()}
    scope = Scope(inherited, spec.path and spec.path.parent)
    if bound.method.votes:
        return _test_blocks(scope, bound, bound.method, spec.section("test").get("by"))
    if lacking := {source.name for source in study.x_sources} - inputs.keys():
        raise PLSError(f"The test set needs the predictors in {listing(lacking)}.")
    metadata = metadata_columns(scope, bound.method.design.for_new_rows, study.x_sources[0].name)
    holders = [pick.table for pick in metadata.values()]
    responses = _response_sources(bound, scope, {*(source.name for source in study.x_sources), *holders})
    tables = {source.name: scope.table(source.name) for source in (*study.x_sources, *responses)}
    metadata |= _times(bound, scope) if responses else {}
    tables |= {pick.table: scope.table(pick.table) for pick in metadata.values()}
    joined = align(recognised(tables, study.x_sources), drop=bound.method.drops_unmatched)
    tables, rows = dict(zip(tables, joined.tables, strict=True)), dict(zip(tables, joined.rows, strict=True))
    x = with_picked_metadata(match_sources(tables, rows, study.x_sources, "the model"), scope, metadata, rows)
    paths = tuple(path for table in tables.values() for path in table.paths)
    if not responses:
        return TestSet(x, None, joined.notes, paths)
    test = TestSet(x, Study.of(x, study.x_sources, _response(bound, tables, rows), []), joined.notes, paths)
    return _with_subjects(test, scope, rows, bound, spec.section("test").get("by"))


def hold_out(bound: Bound, settings: dict) -> tuple[Bound, TestSet]:
    """The rest, and the rows that the settings of `test` choose."""
    by = settings.get("by")
    study = bound.with_subjects(by).gathered()
    if study.subjects is None and (name := bound.method.design.subject) is not None:
        study = replace(study, subjects=study.x.metadata[name], subject_name=column_of(name))
    if "where" in settings:
        return _by_conditions(bound, study, settings["where"], turns_off(by))
    study = with_copies_together(study, study.x)
    return _at_random(bound, study, settings["fraction"], settings["seed"])


def _at_random(bound: Bound, study: Study, fraction: float, seed: int) -> tuple[Bound, TestSet]:
    """Stratified by class, and by whole subjects if the study has them."""
    if fraction in (0, 1):
        raise PLSError("The test `fraction` must lie between 0 and 1.")
    strata = study.labels
    if strata is not None:  # rows with no label are a stratum too
        strata = Labels(np.arange(len(strata.classes) + 1), strata.strata() + 1)
    units = units_of(replace(study, labels=strata))
    training = units.drawn(generator(seed, HOLD_OUT), 1 - fraction)
    if training.all():
        raise PLSError("There are too few samples to hold any out.")
    test = study.take(units.rows(1 - training))
    return bound.take(units.rows(training)), TestSet(test.x, test)


def refuse_new_levels(training: Study, test: Matrix) -> None:
    """A factor has the levels of all the rows, of which some may only be held out."""
    for name, columns in Layout.of(training).x.factors.items():
        known, tested = ((x.part(columns, x.name, None)[:] == 1).any(axis=0) for x in (training.x, test))
        if len(new := Layout.of(training).x.names[columns[tested & ~known]]):
            raise PLSError(f"Only test rows have {listing(new)}, so the model would not know that level of {name}.")


def _by_conditions(bound: Bound, study: Study, conditions: Conditions, may_share: bool) -> tuple[Bound, TestSet]:
    held = np.all([holds(condition, bound.subjects[condition.column]) for condition in conditions.each], axis=0)
    place = conditions.each[0].column
    if not held.any():
        raise error_at(place, "No row meets these conditions, so the test set would be empty.")
    if held.all():
        raise error_at(place, "Every row meets these conditions, so none would be left to fit.")
    rest = bound.take(np.flatnonzero(~held))
    rest = replace(rest, study=_with_own_classes(rest.study))
    test = study.take(np.flatnonzero(held))
    if study.subjects is not None and not may_share:
        named = study.subjects != ""
        refuse_shared_subjects(study.subjects[named & ~held], study.subjects[named & held], study.subject_name)
    return rest, TestSet(test.x, test)


def _with_own_classes(study: Study) -> Study:
    """The model must know nothing of a class whose rows are all held out."""
    if study.labels is None:
        return study
    codes = np.unique(np.asarray(study.labels.codes))
    return study.with_classes(study.labels.classes[codes[codes >= 0]])


def _predictor_tables(layout: Layout, inputs: Mapping[str, Input]) -> list[str]:
    """The inputs that hold X: one for each of the model's blocks, or else one with all its columns."""
    blocks = list(dict.fromkeys(source.name for source in layout.x.sources))
    lacking = [name for name in blocks if name not in inputs]
    if not lacking:
        return blocks
    if len(inputs) == 1:
        return list(inputs)
    if ONLY_TABLE in inputs and lacking == blocks:
        return [ONLY_TABLE]
    raise PLSError(f"The model needs the block {lacking[0]!r}, and was given {listing(inputs)}.")


def _as_in_training(layout: Layout, inputs: Mapping[str, Input], of_x: list[str]) -> dict[str, Input]:
    """With the read options of the training files. A sample sheet does not turn with X."""
    known = {source.name: source.read_options() for source in (*layout.metadata_sources, *layout.x.sources)}
    known = {name: block.layout.x.sources[0].read_options() for name, block in layout.named_blocks.items()} | known
    blocks = [*(source.name for source in layout.x.sources), *layout.named_blocks]
    sheets = [source.read_options() for source in layout.metadata_sources if source.name not in blocks]
    found = {}
    for name, each in inputs.items():
        if name in of_x:
            read = each.read.inheriting(known[name if name in blocks else blocks[0]])
        else:
            usual = sheets[0] if sheets else ReadOptions()
            own = replace(each.read, samples_in=None, format=None, layer=None)
            read = own.inheriting(usual if name in blocks else known.get(name, usual))
        found[name] = replace(each, read=read)
    return found


def _open(scope: Scope, name: str, needs_facts: bool) -> Table:
    try:
        return scope.table(name)
    except PLSError as error:
        if not needs_facts or len(scope.paths(name)) < 2:
            raise
        advice = "Files under one name are stacked. Give a sample sheet a name of its own, as in samples=FILE."
        raise PLSError(f"{error} {advice}") from None


def _has_metadata(scope: Scope, name: str, needed: Sequence[str]) -> bool:
    headers = [column_of(column).split("$", 1)[-1] for column in needed]
    if not headers or name in headers:
        return bool(headers)
    columns = scope.table(name).columns
    return columns is not None and bool(columns.isin(headers).any())


def _new_blocks(model: Model, inputs: dict[str, Input]) -> TestSet:
    """Any of a model's blocks, each under its own name or that of its table, or all in one table without a name."""
    layout, needed = model.layout, model.method.design.for_new_rows
    known = dict.fromkeys([*layout.named_blocks, *(source.name for source in layout.x.sources)])
    of_x = [name for name in inputs if name in known]
    is_one_table = ONLY_TABLE in inputs and ONLY_TABLE not in known
    if is_one_table and of_x:
        raise PLSError(
            f"Name the block of every file, as in {of_x[0]}=FILE. The blocks are {listing(layout.named_blocks)}."
        )
    of_x = [ONLY_TABLE] if is_one_table else of_x
    if not of_x:
        raise PLSError(
            f"The model needs at least one of the blocks {listing(layout.named_blocks)}, not {listing(inputs)}."
        )
    scope = Scope(_as_in_training(layout, inputs, of_x))
    sheets = {source.name for source in (*layout.metadata_sources, *layout.y.sources)}
    for name in inputs:
        if name not in {*of_x, *sheets} and not _has_metadata(scope, name, needed):
            raise PLSError(f"The model has no block {name!r}. {nearest(name, layout.named_blocks)}")
    tables = {name: _open(scope, name, bool(needed)) for name in inputs if name in of_x or needed}
    x = model.rows(with_metadata(tables[ONLY_TABLE], needed, tables) if is_one_table else tables)
    paths = [path for name in inputs for path in scope.paths(name)]
    return TestSet(x, None, [], (*paths, *(path for table in tables.values() for path in table.paths)))


def new_samples(model: Model, inputs: dict[str, Input]) -> TestSet:
    """Files to predict: one table with all the model's columns or one for each block, and any sample sheets."""
    if model.layout.named_blocks:
        return _new_blocks(model, inputs)
    layout, needed = model.layout_for_new_rows, model.method.design.for_new_rows
    of_x = _predictor_tables(layout, inputs)
    scope = Scope(_as_in_training(layout, inputs, of_x))
    tables = {name: _open(scope, name, bool(needed)) for name in of_x}
    metadata = metadata_columns(scope, needed, of_x[0])
    tables |= {pick.table: scope.table(pick.table) for pick in metadata.values()}
    joined = align(recognised(tables, layout.x.sources), drop=model.method.drops_unmatched)
    tables, rows = dict(zip(tables, joined.tables, strict=True)), dict(zip(tables, joined.rows, strict=True))
    if len(of_x) > 1:
        x = match_sources(tables, rows, layout.x.sources, "the model")
    else:
        x, own_rows = match(tables[of_x[0]], layout.x.sources, "the model"), rows[of_x[0]]
        x = x if own_rows is None else x.take(own_rows)
    paths = [path for name in inputs for path in scope.paths(name)]
    paths += [path for table in tables.values() for path in table.paths]
    return TestSet(with_picked_metadata(x, scope, metadata, rows), None, joined.notes, tuple(paths))
