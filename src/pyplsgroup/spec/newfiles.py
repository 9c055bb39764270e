"""Files for a saved model to predict. They are read as the training files were."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from ..data.facts import column_of, with_metadata
from ..data.join.align import align
from ..data.matching import match, match_sources
from ..data.read_options import ReadOptions
from ..data.table import Table
from ..engine.layout import Layout
from ..engine.model import Model
from ..errors import PLSError, listing, nearest
from ..validation.testing import TestSet
from .inputs import ONLY_TABLE
from .nodes import Input
from .scope import Scope
from .testset import metadata_columns, recognised, with_picked_metadata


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
    headers = [column_of(fact).split("$", 1)[-1] for fact in needed]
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
