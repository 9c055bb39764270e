"""The blocks of a formula whose method starts with `block.`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.join.keys import Key
from ..data.stores import Padded
from ..data.table import Table
from ..errors import nearest
from ..model.options import BlockDesign, link_table
from .groups import reserve_names
from .nodes import Bracket, ByBlock, Condition, Formula, Side, Term
from .options import BLOCK, method_names
from .scope import Scope
from .where import holds
from .words import about_samples, error_at, pointing_at


def has_blocks(formula: Formula) -> bool:
    return formula.options.get("method", "PLS").startswith(BLOCK)


def _brackets(side: Side) -> list[Bracket]:
    return [part for part in side.terms if isinstance(part, Bracket)]


def _refuse_random_effects(formula: Formula) -> None:
    for bracket in _brackets(formula.x):
        first, groups = bracket.side.plain_terms[0], bracket.side.groups
        if groups is not None and first in (Term("0"), Term("1")):
            raise error_at(bracket.opening, f"There are no random effects. {about_samples(str(groups))}")


def _refuse_block_syntax(formula: Formula) -> None:
    method = BLOCK + formula.options.get("method", "PLS")
    advice = f"write method={method if method in method_names() else BLOCK + 'sPLS'}"
    if brackets := _brackets(formula.x):
        raise error_at(
            brackets[0].opening,
            f"Brackets make a block of its own: for several blocks, {advice}. "
            "Otherwise leave them out: `+` joins columns, and one `|` after the last gives their groups.",
        )
    for name, value in formula.options.items():
        if isinstance(value, ByBlock) and name != "design":
            message = f"{name} has a value for each block. For several blocks, {advice}. Otherwise `+` joins columns."
            raise error_at(formula.places[name], message)


def _name(term: Term, formula: Formula, scope: Scope) -> str:
    """A table's name, or else the columns as they are written."""
    if term.is_dot:
        reserve_names(scope, formula)
        return str(scope.find(term, skip=tuple(each.name for each in formula.y.plain_terms)).table)
    return str(term.name if term == Term(term.name) else term)


def block_sides(formula: Formula, scope: Scope) -> dict[str, Side]:
    """Each block by name, still with the columns that are subtracted outside its brackets. Empty without `block.`."""
    if brackets := _brackets(formula.y):
        raise error_at(brackets[0].opening, "The response is one block, so it takes no brackets.")
    _refuse_random_effects(formula)
    if not has_blocks(formula):
        _refuse_block_syntax(formula)
        return {}
    x, sides = formula.x, {}
    for part in x.terms:
        if isinstance(part, Term) and part.minus:
            continue
        side = part.side if isinstance(part, Bracket) else Side((part,))
        first = side.plain_terms[0]
        name = _name(first, formula, scope)
        if name in sides:
            raise error_at(first.name, f"Two blocks are called {name!r}. A block is named by its first term.")
        sides[name] = side
    if x.groups is None:
        return sides
    if len(sides) > 1 or side.groups is not None:
        place = x.groups.name if isinstance(x.groups, Term) else x.groups.kind
        raise error_at(place, f"Groups go in brackets with their own block, as in ({name} | {x.groups}).")
    return {name: replace(side, groups=x.groups, subgroups=x.subgroups)}


def design_table(name: str, scope: Scope) -> BlockDesign:
    """The table of links that has this name among the data."""
    if name not in scope.data:
        message = f"design is a number from 0 to 1 or the name of a table, and no table is named {str(name)!r}."
        raise error_at(name, f"{message} {nearest(name, scope.data)}")
    if isinstance(source := scope.data[name], pd.DataFrame) and source.shape[0] == source.shape[1]:
        return source
    with pointing_at(name):
        if (mapping := scope.mapping(name)) is not None:
            return link_table(mapping)
        table = scope.table(name)
        has_names = 0 in table.text  # and they were not taken for IDs
        block = table.block(np.arange(int(has_names), table.width))
        return pd.DataFrame(block.chunk(), table.labels(0) if has_names else table.ids, block.columns)


def _with_empty_rows(table: Table, ids: pd.Index) -> Table:
    """`ids` are the table's own, and then those of the new rows."""
    added = len(ids) - len(table)
    return replace(
        table,
        values=Padded(table.values, np.r_[np.arange(len(table)), np.full(added, -1)]),
        ids=ids,
        keys=(Key(table.id_name, ids, declared=True),),
        cells=lambda column: np.append(np.asarray(table.labels(column), object), [None] * added),
        row_numbers=None,
    )


def pad_held_out(scope: Scope, names: Iterable[str], conditions: Sequence[Condition]) -> None:
    """Give each of these tables an empty row for every sample that meets the conditions and is only in the others."""
    known = {name: ids for name in names if (ids := scope.table(name).ids) is not None}
    if not known or not conditions:
        return
    held = pd.Index(np.concatenate(list(known.values()))).unique()
    for condition in conditions:
        pick = scope.find_labels(condition.column)
        if (ids := scope.table(pick.table).ids) is None:
            return
        held = held[held.isin(ids[holds(condition, scope.labels(pick))])]
    for name, ids in known.items():
        if len(lacking := held[~held.isin(ids)]):
            scope.set_table(name, _with_empty_rows(scope.table(name), ids.append(lacking)))
