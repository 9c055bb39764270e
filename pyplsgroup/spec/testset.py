"""A spec's test set: rows held out, or new files that are read as the training files were."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.align import align
from ..data.matching import Source, match, match_sources
from ..data.readers.options import ReadOptions
from ..data.study import Study, class_response, gathered
from ..errors import PLSError, listing, nearest
from ..validation.folds import generator, units_of
from ..validation.testing import TestSet
from .binding import Bound
from .nodes import Input, Spec
from .scope import Scope
from .sections import ONLY_TABLE
from .words import error_at

HOLD_OUT = 4  # a random stream


def hold_out(bound: Bound, settings: dict[str, Any]) -> tuple[Bound, TestSet]:
    """Stratified by class, and by whole subjects with `by`."""
    if settings["fraction"] in (0, 1):
        raise PLSError("The test `fraction` must lie between 0 and 1.")
    samples = gathered(replace(bound.samples, subjects=bound.subjects.get(settings.get("by", ""))))
    units = units_of(samples if samples.codes is None else replace(samples, codes=samples.codes + 1))
    training = units.drawn(generator(settings["seed"], HOLD_OUT), 1 - settings["fraction"])
    if training.all():
        raise PLSError("There are too few samples to hold any out.")
    test = samples.take(units.rows(1 - training))
    return bound.take(units.rows(training)), TestSet(test.x, test)


def new_samples(model: Any, inputs: dict[str, Input]) -> TestSet:
    """Files to predict: one table with all the model's columns, or a table for each of its blocks."""
    sources = model._state.sources["X"]
    known = {source.name: ReadOptions(**source.read) for source in sources}
    first = known[sources[0].name]
    scope = Scope(
        {name: replace(each, read=each.read.inheriting(known.get(name, first))) for name, each in inputs.items()}
    )
    used = [name for name in inputs if name in known] or list(inputs)
    tables = {name: scope.table(name) for name in used}
    x = match(tables[used[0]] if len(inputs) == 1 else tables, sources, "the model")
    return TestSet(
        x,
        paths=tuple(path for name in inputs for path in (*scope.paths(name), *getattr(tables.get(name), "paths", ()))),
    )


def open_test(spec: Spec, bound: Bound) -> TestSet:
    samples, inputs = bound.samples, dict(spec.test)
    if ONLY_TABLE in inputs and ONLY_TABLE not in spec.data:
        inputs = {samples.x_sources[0].name: inputs.pop(ONLY_TABLE)} | inputs
    for name in inputs:
        if name not in spec.data:
            raise error_at(name, f"The test block {str(name)!r} is not in `data`. {nearest(name, spec.data)}")
    inherited = {name: replace(each, read=each.read.inheriting(spec.data[name].read)) for name, each in inputs.items()}
    scope = Scope(inherited, spec.path and spec.path.parent)
    if lacking := {source.name for source in samples.x_sources} - inputs.keys():
        raise PLSError(f"The test set needs the predictors in {listing(lacking)}.")

    def has(source: Source) -> bool:
        if source.name not in inputs:
            return False
        columns, shared = (scope.table(source.name).columns, source.name in {each.name for each in samples.x_sources})
        return not shared or (columns is not None and bool(columns.isin(source.columns or ()).any()))

    responses = samples.y_sources if bound.label_source is None else [bound.label_source]
    responses = responses if all(map(has, responses)) else []
    tables = {source.name: scope.table(source.name) for source in (*samples.x_sources, *responses)}
    joined = align(list(tables.values()), drop=bound.estimator.missing == "drop")
    rows = dict(zip(tables, joined.rows, strict=True))
    x = match_sources(tables, rows, samples.x_sources, "the model")
    paths = tuple(path for table in tables.values() for path in table.paths)
    if not responses:
        return TestSet(x, None, joined.notes, paths)
    if source := bound.label_source:
        table = tables[source.name]
        response = class_response(
            table,
            np.arange(1) if table.width == source.width == 1 else source.find(table, "the model"),
            rows[source.name],
        )
    elif len(responses) == 1:
        response = {"y": match(tables[responses[0].name], responses, "the model", "Y")}
        response["y"] = (
            response["y"] if rows[responses[0].name] is None else response["y"].take(rows[responses[0].name])
        )
    else:
        response = {"y": match_sources(tables, rows, responses, "the model")}
    return TestSet(
        x, Study(x=x, x_sources=samples.x_sources, y_sources=samples.y_sources, **response), joined.notes, paths
    )
