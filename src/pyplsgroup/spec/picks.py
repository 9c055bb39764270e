"""The columns that a side of a formula means."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..errors import listing
from .nodes import Bracket, Side
from .scope import ID, Pick, Scope
from .subtraction import warn_if_idle
from .words import error_at


def _without(pick: Pick, others: Iterable[Pick]) -> Pick:
    gone = [other.columns for other in others if other.table == pick.table]
    return replace(pick, columns=pick.columns[~np.isin(pick.columns, np.concatenate(gone))]) if gone else pick


def picks_of(scope: Scope, side: Side, taken: Sequence[Pick] = (), skip: tuple[str, ...] = ()) -> list[Pick]:
    """The side's columns in the order written, each once, without those that are `taken` for another role."""
    picks: list[Pick] = []
    for term in side.plain_terms:
        pick = scope.find(term, skip=skip)
        if term.minus:
            warn_if_idle(scope, term, pick, picks, taken)
            picks = [_without(each, [pick]) for each in picks]
            continue
        if ID in pick.columns[:1]:
            raise error_at(term.name, f"{term} holds the sample IDs.")
        free = _without(pick, taken)
        if len(pick.columns) and not len(free.columns):
            raise error_at(
                term.name, f"{term} is already the response, `by` or part of the design, so it cannot be a predictor."
            )
        free = _without(free, picks)
        if picks and picks[-1].table == free.table:
            free = Pick(free.table, np.r_[picks.pop().columns, free.columns])
        picks.append(free)
    picks = [pick for pick in picks if len(pick.columns)]
    if not picks:
        raise error_at(side.place, "No column is left on this side of the formula.")
    return picks


def picks_of_blocks(
    scope: Scope, x: Side, sides: Mapping[str, Side], taken: Sequence[Pick], skip: tuple[str, ...]
) -> dict[str, list[Pick]]:
    """What is subtracted outside the brackets leaves every block before it."""
    found: dict[str, list[Pick]] = {}
    names = iter(sides)
    for part in x.terms:
        if isinstance(part, Bracket) or not part.minus:
            name = next(names)
            found[name] = picks_of(scope, sides[name], taken, skip)
            continue
        gone = scope.find(part, skip=skip)
        warn_if_idle(scope, part, gone, list(chain(*found.values())), taken)
        for name, picks in found.items():
            found[name] = [left for pick in picks if len((left := _without(pick, [gone])).columns)]
            if not found[name]:
                raise error_at(part.name, f"No column is left in the block {name!r}.")
    return found


def refuse_shared_columns(scope: Scope, sides: Mapping[str, Side], picks: Mapping[str, list[Pick]]) -> None:
    earlier: list[tuple[str, Pick]] = []
    for name, own in picks.items():
        for pick in own:
            for other_name, other in earlier:
                if other.table == pick.table and len(shared := np.intersect1d(pick.columns, other.columns)):
                    headers = scope.table(pick.table).columns
                    raise error_at(
                        sides[name].place,
                        f"The blocks {other_name!r} and {name!r} share the columns "
                        f"{listing(shared + 1 if headers is None else headers[shared], 3)}. "
                        "Subtract them from one, inside its brackets.",
                    )
        earlier += [(name, pick) for pick in own]
