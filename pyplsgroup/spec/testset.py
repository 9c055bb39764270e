"""A spec's test set: rows held out, or new files that are read as the training files were."""

from dataclasses import replace

import numpy as np

from ..data.align import align
from ..data.matching import Source, match, match_sources
from ..data.study import Labels, Response, Study, class_response
from ..data.table import Table
from ..engine.layout import Layout
from ..errors import PLSError, listing, nearest
from ..validation.folds import generator, units_of
from ..validation.testing import TestSet
from .binding import Bound, Rows
from .nodes import Input, Spec
from .scope import Scope
from .sections import ONLY_TABLE
from .words import error_at

HOLD_OUT = 4  # a random stream


def hold_out(bound: Bound, settings: dict) -> tuple[Bound, TestSet]:
    """Stratified by class, and by whole subjects with `by`."""
    if settings["fraction"] in (0, 1):
        raise PLSError("The test `fraction` must lie between 0 and 1.")
    study = replace(bound.study, subjects=bound.subjects.get(settings.get("by", ""))).gathered()
    strata = study.labels
    if strata is not None:  # rows with no label are a stratum too
        strata = Labels(np.arange(len(strata.classes) + 1), strata.strata() + 1)
    units = units_of(replace(study, labels=strata))
    training = units.drawn(generator(settings["seed"], HOLD_OUT), 1 - settings["fraction"])
    if training.all():
        raise PLSError("There are too few samples to hold any out.")
    test = study.take(units.rows(1 - training))
    return bound.take(units.rows(training)), TestSet(test.x, test)


def new_samples(layout: Layout, inputs: dict[str, Input]) -> TestSet:
    """Files to predict: one table with all the model's columns, or a table for each of its blocks."""
    sources = layout.x.sources
    known = {source.name: source.read_options() for source in sources}
    first = known[sources[0].name]
    scope = Scope(
        {name: replace(each, read=each.read.inheriting(known.get(name, first))) for name, each in inputs.items()}
    )
    used = [name for name in inputs if name in known] or list(inputs)
    tables = {name: scope.table(name) for name in used}
    x = match(tables[used[0]] if len(inputs) == 1 else tables, sources, "the model")
    paths = [path for name in inputs for path in scope.paths(name)]
    paths += [path for table in tables.values() for path in table.paths]
    return TestSet(x, paths=tuple(paths))


def _response(bound: Bound, tables: dict[str, Table], rows: Rows) -> Response:
    """The test set's responses, found as the training ones were."""
    sources = bound.study.y_sources
    if source := bound.label_source:
        table = tables[source.name]
        columns = np.arange(1) if table.width == source.width == 1 else source.find(table, "the model")
        return class_response(table, columns, rows[source.name], source.name)
    if len(sources) > 1:
        return Response(match_sources(tables, rows, sources, "the model"), sources)
    block, own_rows = match(tables[sources[0].name], sources, "the model", "Y"), rows[sources[0].name]
    return Response(block if own_rows is None else block.take(own_rows), sources)


def open_test(spec: Spec, bound: Bound) -> TestSet:
    study, inputs = bound.study, dict(spec.test)
    if ONLY_TABLE in inputs and ONLY_TABLE not in spec.data:
        inputs = {study.x_sources[0].name: inputs.pop(ONLY_TABLE)} | inputs
    for name in inputs:
        if name not in spec.data:
            raise error_at(name, f"The test block {str(name)!r} is not in `data`. {nearest(name, spec.data)}")
    inherited = {name: replace(each, read=each.read.inheriting(spec.data[name].read)) for name, each in inputs.items()}
    scope = Scope(inherited, spec.path and spec.path.parent)
    if lacking := {source.name for source in study.x_sources} - inputs.keys():
        raise PLSError(f"The test set needs the predictors in {listing(lacking)}.")

    def has(source: Source) -> bool:
        if source.name not in inputs:
            return False
        columns, shared = (scope.table(source.name).columns, source.name in {each.name for each in study.x_sources})
        return not shared or (columns is not None and bool(columns.isin(source.columns or ()).any()))

    responses = study.y_sources if bound.label_source is None else [bound.label_source]
    responses = responses if all(map(has, responses)) else []
    tables = {source.name: scope.table(source.name) for source in (*study.x_sources, *responses)}
    joined = align(list(tables.values()), drop=bound.method.options.missing == "drop")
    rows = dict(zip(tables, joined.rows, strict=True))
    x = match_sources(tables, rows, study.x_sources, "the model")
    paths = tuple(path for table in tables.values() for path in table.paths)
    if not responses:
        return TestSet(x, None, joined.notes, paths)
    return TestSet(x, Study.of(x, study.x_sources, _response(bound, tables, rows), []), joined.notes, paths)
