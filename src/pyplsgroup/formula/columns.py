"""The columns that a side of a formula means, and those that its design names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from ..data.join.ids import as_predictors
from ..data.join.keys import LIKE_AN_ID
from ..data.metadata import as_labels, column_of, read_metadata
from ..data.sources import Source
from ..data.study import Study
from ..errors import listing, warn
from ..preprocessing.design import Design
from .nodes import Bracket, ByBlock, Formula, Side, Term
from .options import Factor, Series
from .scope import ID, Pick, Scope
from .words import error_at, pointing_at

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


def covariates_in(scope: Scope, value: object) -> object:
    if isinstance(value, ByBlock):
        return ByBlock({name: covariates_in(scope, own) for name, own in value.values.items()})
    if isinstance(value, list):
        return list(dict.fromkeys(chain.from_iterable(covariates_in(scope, item) for item in value)))  # type: ignore[arg-type]
    if not isinstance(value, Series):
        return [value]
    table, dollar, first = value.first.partition("$")
    term = Term(first, table, value.last) if dollar and table in scope.data else Term(value.first, None, value.last)
    refuse_interactions(scope, Side((term,)), ())
    pick = scope.find(replace(term, minus=True))  # as what is no predictor, it may describe the samples
    headers = np.asarray(scope.table(pick.table).columns)[pick.columns].tolist()
    return headers if term.table is None else [f"{table}${header}" for header in headers]


def with_covariates_named(formula: Formula, scope: Scope) -> Formula:
    """With each column of a range in `adjust` by itself."""
    if "adjust" not in formula.options:
        return formula
    with pointing_at(formula.places["adjust"]):
        return replace(formula, options=formula.options | {"adjust": covariates_in(scope, formula.options["adjust"])})


def is_among(pick: Pick, others: Iterable[Pick]) -> bool:
    return not len(_without(pick, others).columns)


def picks_of(scope: Scope, side: Side, taken: Sequence[Pick] = (), skip: tuple[str, ...] = ()) -> list[Pick]:
    """The side's columns in the order written, each once, without those that are `taken` for another role."""
    picks: list[Pick] = []
    factors = [scope.find(term, skip=skip) for term in side.plain_terms if term.is_factor]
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
        free = _without(free, picks if term.is_factor else [*picks, *factors])
        if term.is_factor:
            if len(pick.columns) != 1:
                raise error_at(term.name, f"factor() takes one column, and {term.name} has {len(pick.columns)}.")
            free = replace(free, is_factor=True)
        elif picks and picks[-1].table == free.table and not picks[-1].is_factor:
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


def _is_among(pick: Pick, others: Sequence[Pick]) -> np.ndarray:
    """For each of the pick's columns, whether one of the others has it."""
    theirs = [other.columns for other in others if other.table == pick.table]
    return np.isin(pick.columns, np.concatenate(theirs) if theirs else [])


def _table_with(name: str, picks: Sequence[Pick], scope: Scope) -> str | None:
    """The first of the picks' tables from which a column of this name is picked."""
    for pick in picks:
        names = scope.table(pick.table).columns
        if names is not None and name in names[pick.columns]:
            return pick.table
    return None


def warn_if_idle(scope: Scope, term: Term, pick: Pick, before: Sequence[Pick], taken: Sequence[Pick]) -> None:
    """`pick` is what the subtracted term means. The IDs, and columns `taken` for another role, are out anyway."""
    if _is_among(pick, before).any():
        return
    start = f"Subtracting {term} leaves nothing out"
    if (table := _table_with(term.name, before, scope)) is not None:
        if term.table is None and term.name not in scope.data:  # only an ID may be in two tables under a bare name
            return
        warn(f"{start}: it was found in {pick.table}. For the column of {table}, subtract {Term(term.name, table)}.")
    elif ID not in pick.columns and not _is_among(pick, taken).all():
        advice = "" if term.pattern or term.last else f" To take its effect off the data, write adjust={term}."
        warn(f"{start}: it is not among the columns before it.{advice}")


def without_ids(scope: Scope, side: Side, picks: list[Pick], predictors: bool = False) -> list[Pick]:
    """A column that the side names by itself is data, unless it is the ID and its header says so."""
    kept = []
    for pick in picks:
        table = scope.table(pick.table)
        terms = [
            term for term in side.plain_terms if not (term.minus or term.pattern) and term.table in (None, pick.table)
        ]
        named = [term.name for term in terms if not term.last]
        for name in named:
            if name in table.id_columns and LIKE_AN_ID.fullmatch(name):
                raise error_at(name, f"{name} holds the sample IDs. If it is data, set the read option `id: false`.")
        columns = pick.columns[np.isin(pick.columns, table.data_columns(named))]
        if predictors and table.columns is not None:
            is_named = table.columns[columns].isin(named)
            table, usable = as_predictors(table, columns[~is_named], in_formula=True)
            scope.set_table(pick.table, table)
            columns = columns[is_named | np.isin(columns, usable)]
        if len(columns):
            kept.append(replace(pick, columns=columns))
    if not kept:
        raise error_at(side.place, "This side of the formula has only sample IDs.")
    return kept


def _option_naming(design: Design, name: str) -> str:
    named = {design.subject: "multilevel", design.study: "study", design.weights: "weights"}
    return named.get(name, "adjust")


def _as_written(formula: Formula, option: str, column: str) -> str:
    """The column's name with its place in the formula, so that an error can underline it."""
    given = formula.options.get(option)
    values = given.values.values() if isinstance(given, ByBlock) else [given]
    items = [item for value in values for item in (value if isinstance(value, list) else [value])]
    words = [item.column if isinstance(item, Factor) else item for item in items]
    return next((word for word in words if isinstance(word, str) and word == column), column)


def fact_picks(formula: Formula, scope: Scope, design: Design, responses: list[Pick]) -> dict[str, Pick]:
    picks = {}
    for name in design.for_training:
        option = _option_naming(design, name)
        place = formula.places.get(option)
        with pointing_at(place):
            pick = picks[name] = scope.find_labels(_as_written(formula, option, column_of(name)))
        if any(each.table == pick.table and pick.columns[0] in each.columns for each in responses):
            raise error_at(place, f"{column_of(name)} is a response, so it cannot also be part of the design.")
    return picks


def with_fact_columns(
    study: Study, scope: Scope, picks: dict[str, Pick], rows: Mapping[str, np.ndarray | None]
) -> Study:
    """`rows` has each table's rows in the order of the samples."""
    metadata = {}
    for name, pick in picks.items():
        column, own_rows = int(pick.columns[0]), rows[pick.table]
        values = as_labels(scope.labels(pick)) if column == ID else read_metadata(scope.table(pick.table), column, name)
        metadata[name] = values if own_rows is None else values[own_rows]
    holders = dict.fromkeys(pick.table for pick in picks.values())
    sources = [Source(str(name), 0, None, scope.read_options(name).given()) for name in holders]
    return replace(study, x=replace(study.x, metadata=metadata), metadata_sources=sources)
