"""The columns that a formula's design names: covariates, subjects, studies and weights."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..data.facts import as_labels, column_of, read_fact
from ..data.matching import Source
from ..data.study import Study
from ..prepare.roles import Roles
from .nodes import Formula
from .scope import ID, Pick, Scope
from .words import error_at, pointing_at


def _option_naming(roles: Roles, name: str) -> str:
    named = {roles.subject: "multilevel", roles.study: "study", roles.weights: "weights"}
    return named.get(name, "adjust")


def fact_picks(formula: Formula, scope: Scope, roles: Roles, responses: list[Pick]) -> dict[str, Pick]:
    picks = {}
    for name in roles.for_training:
        place = formula.places.get(_option_naming(roles, name))
        with pointing_at(place):
            pick = picks[name] = scope.find_labels(column_of(name))
        if any(each.table == pick.table and pick.columns[0] in each.columns for each in responses):
            raise error_at(place, f"{column_of(name)} is a response, so it cannot also be part of the design.")
    return picks


def with_fact_columns(
    study: Study, scope: Scope, picks: dict[str, Pick], rows: Mapping[str, np.ndarray | None]
) -> Study:
    """`rows` has each table's rows in the order of the samples."""
    facts = {}
    for name, pick in picks.items():
        column, own_rows = int(pick.columns[0]), rows[pick.table]
        fact = as_labels(scope.labels(pick)) if column == ID else read_fact(scope.table(pick.table), column, name)
        facts[name] = fact if own_rows is None else fact[own_rows]
    holders = dict.fromkeys(pick.table for pick in picks.values())
    sources = [Source(str(name), 0, None, scope.read_options(name).given()) for name in holders]
    return replace(study, x=replace(study.x, facts=facts), fact_sources=sources)
