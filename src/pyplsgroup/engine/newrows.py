"""New rows of X, with the facts that a model's steps need."""

from collections.abc import Mapping
from typing import TypeAlias

from ..data.block import Matrix
from ..data.facts import column_of, with_metadata
from ..data.foreign import is_frame
from ..data.join.align import identify
from ..data.matching import match
from ..data.readers import open_table
from ..data.sparse import is_mapping
from ..data.table import Table
from ..data.types import Data
from .layout import Layout
from .method import Method

NewData: TypeAlias = Data | Table | Matrix | Mapping[str, Data | Table]


def opened_tables(data: Mapping[str, Data | Table], layout: Layout, names: list[str]) -> dict[str, Table]:
    """The entries that may be tables of samples: the rest may be groups, say."""
    sources = {source.name: source for source in (*layout.metadata_sources, *layout.x.sources)}
    tables = {}
    for name, value in data.items():
        if name in sources:
            tables[name] = open_table(value, name, sources[name].read_options())
        elif isinstance(value, Table) or is_frame(value) or name in map(column_of, names):
            tables[name] = open_table(value, name)
    return tables


def new_rows(data: NewData, layout: Layout, method: Method) -> Matrix:
    """Facts are found by name: in the one table, or in any table of a mapping."""
    names, sources = method.design.for_new_rows, layout.x.sources
    if not names or isinstance(data, Matrix):
        return match(data, sources, method.name)
    if not is_mapping(data):
        (table,) = identify([open_table(data, "X", sources[0].read_options())])
        return match(with_metadata(table, names), sources, method.name)
    opened, first = opened_tables(data, layout, names), sources[0].name
    tables = dict(zip(opened, identify(list(opened.values())), strict=True))
    if first in tables:
        tables[first] = with_metadata(tables[first], names, tables)
    return match(tables, sources, method.name)
