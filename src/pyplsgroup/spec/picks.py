"""The columns that a side of a formula means."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..errors import listing
from .nodes import Bracket, Side, Term
from .scope import ID, Pick, Scope
from .subtraction import warn_if_idle
from .words import error_at

SHORT_RANGE = 10  # columns
SHORTEST_PREFIX = 3  # characters, where it ends inside a word
LEADING_LETTERS = re.compile(r"[^\W\d_]*")


def _without(pick: Pick, others: Iterable[Pick]) -> Pick:
    gone = [other.columns for other in others if other.table == pick.table]
    return replace(pick, columns=pick.columns[~np.isin(pick.columns, np.concatenate(gone))]) if gone else pick


def _are_of_a_series(first: str, last: str) -> bool:
    """As are 900 and 920, s1 and s6, or geneA and geneF; but not sex and smoker."""
    same_word = LEADING_LETTERS.findall(first)[0] == LEADING_LETTERS.findall(last)[0]
    return same_word or first[:SHORTEST_PREFIX] == last[:SHORTEST_PREFIX]


def refuse_interactions(scope: Scope, predictors: Side, skip: tuple[str, ...]) -> None:
    """In R, `age:sex` is a product. Here it would be every column from the one to the other."""
    for term in predictors.plain_terms:
        if term.minus or not term.last or _are_of_a_series(term.name, term.last):
            continue
        pick = scope.find(term, skip=skip)
        headers = scope.table(pick.table).columns
        if headers is not None and len(pick.columns) <= SHORT_RANGE:
            columns = " + ".join(str(Term(header, term.table)) for header in headers[pick.columns])
            raise error_at(
                term.name,
                f"{term} looks like an interaction, but `:` is a range of columns. For those columns, write {columns}. "
                "For an interaction, add the product to the data as a column.",
            )


def is_among(pick: Pick, others: Iterable[Pick]) -> bool:
    return not len(_without(pick, others).columns)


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
