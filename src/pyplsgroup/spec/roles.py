"""The columns that a formula's design names: covariates, subjects, studies and weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data.facts import as_labels, column_of, read_metadata
from ..data.matching import Source
from ..data.study import Study
from ..prepare.roles import Design
from .designs import Factor
from .nodes import ByBlock, Formula
from .scope import ID, Pick, Scope
from .words import error_at, pointing_at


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
        fact = as_labels(scope.labels(pick)) if column == ID else read_metadata(scope.table(pick.table), column, name)
        metadata[name] = fact if own_rows is None else fact[own_rows]
    holders = dict.fromkeys(pick.table for pick in picks.values())
    sources = [Source(str(name), 0, None, scope.read_options(name).given()) for name in holders]
    return replace(study, x=replace(study.x, metadata=metadata), metadata_sources=sources)
