"""A spec's test files. They are read as the training files were."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..data.block import Matrix
from ..data.facts import column_of, holder_of, read_metadata
from ..data.join.align import align, identify
from ..data.join.subjects import turns_off
from ..data.matching import Source, match, match_sources
from ..data.study import ResponseData, Study, class_response
from ..data.table import Table
from ..engine.blockrows import block_rows
from ..engine.layout import Layout
from ..engine.method import Method
from ..errors import PLSError, listing, nearest
from ..validation.overlap import refuse_shared_ids, refuse_shared_subjects
from ..validation.problem import with_likely_subjects
from ..validation.testing import TestSet
from .binding import Bound, Rows
from .inputs import ONLY_TABLE
from .nodes import Spec
from .scope import Pick, Scope
from .words import error_at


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
        fact, own_rows = read_metadata(scope.table(pick.table), int(pick.columns[0]), name), rows[pick.table]
        metadata[name] = fact if own_rows is None else fact[own_rows]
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
        return class_response(table, columns, rows[source.name], source.name)
    if len(sources) > 1:
        return ResponseData(match_sources(tables, rows, sources, "the model"), sources)
    block, own_rows = match(tables[sources[0].name], sources, "the model", "Y"), rows[sources[0].name]
    return ResponseData(block if own_rows is None else block.take(own_rows), sources)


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
    names = list(dict.fromkeys(source.name for source in responses))
    joined = align([samples, *(tables[name] for name in names)], drop=method.drops_unmatched)
    x = x if joined.rows[0] is None else x.take(joined.rows[0])
    truth = _response(
        bound, dict(zip(names, joined.tables[1:], strict=True)), dict(zip(names, joined.rows[1:], strict=True))
    )
    test = TestSet(x, Study.of(x, study.x_sources, truth, []), joined.notes, paths)
    return _with_subjects(test, scope, dict(zip(names, joined.rows[1:], strict=True)), bound, by)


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
    tables |= {name: scope.table(name) for name in holders}
    joined = align(recognised(tables, study.x_sources), drop=bound.method.drops_unmatched)
    tables, rows = dict(zip(tables, joined.tables, strict=True)), dict(zip(tables, joined.rows, strict=True))
    x = with_picked_metadata(match_sources(tables, rows, study.x_sources, "the model"), scope, metadata, rows)
    paths = tuple(path for table in tables.values() for path in table.paths)
    if not responses:
        return TestSet(x, None, joined.notes, paths)
    test = TestSet(x, Study.of(x, study.x_sources, _response(bound, tables, rows), []), joined.notes, paths)
    return _with_subjects(test, scope, rows, bound, spec.section("test").get("by"))
