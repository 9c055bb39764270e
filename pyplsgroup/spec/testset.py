"""New files, for a spec's test set or to predict. They are read as the training files were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from ..data.align import align
from ..data.block import Block
from ..data.facts import holder_of, read_fact
from ..data.matching import Source, match, match_sources
from ..data.read_options import ReadOptions
from ..data.study import Response, Study, class_response
from ..data.table import Table
from ..engine.layout import Layout
from ..engine.model import Model
from ..errors import PLSError, listing, nearest
from ..validation.testing import TestSet
from .binding import Bound, Rows
from .nodes import Input, Spec
from .scope import Pick, Scope
from .sections import ONLY_TABLE
from .words import error_at


def _fact_picks(scope: Scope, names: Sequence[str], lead: str) -> dict[str, Pick]:
    """Where the covariates, subjects and studies are, in whichever tables were given. `lead` is that of X."""
    if not names:
        return {}
    tables = {name: scope.table(name) for name in scope.candidates()}
    picks = {}
    for name in names:
        holder, column = holder_of(name, scope.table(lead), tables)
        picks[name] = Pick(next(key for key, table in tables.items() if table is holder), np.array([column]))
    return picks


def _with_facts(x: Block, scope: Scope, picks: Mapping[str, Pick], rows: Rows) -> Block:
    facts = {}
    for name, pick in picks.items():
        fact, own_rows = read_fact(scope.table(pick.table), int(pick.columns[0]), name), rows[pick.table]
        facts[name] = fact if own_rows is None else fact[own_rows]
    return replace(x, facts=facts)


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
    known = {source.name: source.read_options() for source in (*layout.fact_sources, *layout.x.sources)}
    blocks = [source.name for source in layout.x.sources]
    sheets = [source.read_options() for source in layout.fact_sources if source.name not in blocks]
    found = {}
    for name, each in inputs.items():
        if name in of_x:
            read = each.read.inheriting(known[name if name in blocks else blocks[0]])
        else:
            usual = sheets[0] if sheets else ReadOptions()
            read = replace(each.read, samples_in=None).inheriting(usual if name in blocks else known.get(name, usual))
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


def _recognised(tables: Mapping[str, Table], sources: Sequence[Source]) -> list[Table]:
    """The tables, with the IDs that those of the same names had in training."""
    known = {source.name: source for source in sources}
    return [known[name].recognised(table) if name in known else table for name, table in tables.items()]


def new_samples(model: Model, inputs: dict[str, Input]) -> TestSet:
    """Files to predict: one table with all the model's columns or one for each block, and any sample sheets."""
    layout, needed = model.layout, model.method.roles.for_new_rows
    of_x = _predictor_tables(layout, inputs)
    scope = Scope(_as_in_training(layout, inputs, of_x))
    tables = {name: _open(scope, name, bool(needed)) for name in of_x}
    facts = _fact_picks(scope, needed, of_x[0])
    tables |= {pick.table: scope.table(pick.table) for pick in facts.values()}
    joined = align(_recognised(tables, layout.x.sources), drop=model.method.missing == "drop")
    tables, rows = dict(zip(tables, joined.tables, strict=True)), dict(zip(tables, joined.rows, strict=True))
    if len(of_x) > 1:
        x = match_sources(tables, rows, layout.x.sources, "the model")
    else:
        x, own_rows = match(tables[of_x[0]], layout.x.sources, "the model"), rows[of_x[0]]
        x = x if own_rows is None else x.take(own_rows)
    paths = [path for name in inputs for path in scope.paths(name)]
    paths += [path for table in tables.values() for path in table.paths]
    return TestSet(_with_facts(x, scope, facts, rows), None, joined.notes, tuple(paths))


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
    facts = _fact_picks(scope, bound.method.roles.for_new_rows, study.x_sources[0].name)
    holders = [pick.table for pick in facts.values()]
    for_prediction = {*(source.name for source in study.x_sources), *holders}

    def has(source: Source) -> bool:
        """A table that the predictions need may come without its responses."""
        if source.name not in inputs:
            return False
        columns, shared = scope.table(source.name).columns, source.name in for_prediction
        return not shared or (columns is not None and bool(columns.isin(source.columns or ()).any()))

    responses = study.y_sources if bound.label_source is None else [bound.label_source]
    responses = responses if all(map(has, responses)) else []
    tables = {source.name: scope.table(source.name) for source in (*study.x_sources, *responses)}
    tables |= {name: scope.table(name) for name in holders}
    joined = align(_recognised(tables, study.x_sources), drop=bound.method.missing == "drop")
    tables, rows = dict(zip(tables, joined.tables, strict=True)), dict(zip(tables, joined.rows, strict=True))
    x = _with_facts(match_sources(tables, rows, study.x_sources, "the model"), scope, facts, rows)
    paths = tuple(path for table in tables.values() for path in table.paths)
    if not responses:
        return TestSet(x, None, joined.notes, paths)
    return TestSet(x, Study.of(x, study.x_sources, _response(bound, tables, rows), []), joined.notes, paths)
