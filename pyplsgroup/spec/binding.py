"""A formula joined to its data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..data.align import align
from ..data.block import Block
from ..data.matching import Source, check_matrix, join, source_of
from ..data.study import Study, class_response
from ..data.table import check_distinct, number_advice
from ..errors import PLSError, counted
from ..estimators.base import Estimator
from ..validation.design import Design, Search, design_for
from ..validation.folds import Scheme
from .grouping import groups_for, reserve_names
from .methods import estimator_for
from .nodes import Condition, Formula, Side
from .scope import ID, Pick, Scope
from .where import holds
from .words import error_at


@dataclass(frozen=True, eq=False)
class Bound:
    formula: Formula
    estimator: Estimator
    grid: dict[str, list[Any]]
    samples: Study
    subjects: dict[str, np.ndarray]  # for each `by`, a label per sample
    label_source: Source | None  # where the classes came from

    def take(self, rows: np.ndarray) -> "Bound":
        subjects = {name: labels[rows] for name, labels in self.subjects.items()}
        return replace(self, samples=self.samples.take(rows), subjects=subjects)

    def design(self, by: Any = None, tuning: dict[str, Any] | None = None) -> Design:
        """`tuning` has the settings for whatever `tune(…)` marks."""
        search = search_for(self.grid, tuning or {}) if self.grid else None
        if isinstance(by, str):
            return design_for(self.estimator, replace(self.samples, subjects=self.subjects[by]), search=search)
        return design_for(self.estimator, self.samples, by=by, search=search)


def scheme_for(settings: dict[str, Any]) -> Scheme:
    return Scheme(**{name: settings[name] for name in ("folds", "repeats", "seed") if settings.get(name) is not None})


def search_for(grid: dict[str, Any], settings: dict[str, Any]) -> Search:
    return Search(grid, scheme_for(settings), settings.get("measure"), settings.get("rule") or "best")


def _picks(scope: Scope, side: Side, taken: Sequence[Pick] = (), skip: tuple[str, ...] = ()) -> list[Pick]:
    """The side's columns in the order written, each once, without those that are `taken` for another role."""
    picks: list[Pick] = []

    def without(pick: Pick, others: Iterable[Pick]) -> Pick:
        gone = [other.columns for other in others if other.table == pick.table]
        return replace(pick, columns=pick.columns[~np.isin(pick.columns, np.concatenate(gone))]) if gone else pick

    for term in side.terms:
        pick = scope.find(term, skip=skip)
        if term.minus:
            picks = [without(each, [pick]) for each in picks]
            continue
        if ID in pick.columns[:1]:
            raise error_at(term.name, f"{term} holds the sample IDs.")
        free = without(pick, taken)
        if len(pick.columns) and not len(free.columns):
            raise error_at(term.name, f"{term} is already the response or `by`, so it cannot be a predictor.")
        free = without(free, picks)
        if picks and picks[-1].table == free.table:
            free = Pick(free.table, np.r_[picks.pop().columns, free.columns])
        picks.append(free)
    picks = [pick for pick in picks if len(pick.columns)]
    if not picks:
        raise error_at(side.terms[0].name, "No column is left on this side of the formula.")
    return picks


def _rows(
    scope: Scope, names: list[str], where: Sequence[tuple[Condition, Pick]], drop: bool
) -> tuple[dict[str, Any], list[str]]:
    """Each table's rows, in the order of the first's. A row that `where` leaves out need not be in every table."""
    lead, keep, notes = scope.table(names[0]), None, []
    for name in names:
        if (ids := scope.table(name).ids) is not None:
            check_distinct(ids, "sample IDs", scope.table(name).name)
    if where:
        keep = np.ones(len(lead), bool)
        for condition, pick in where:
            passed = holds(condition, scope.labels(pick))
            mine, theirs = align([lead, scope.table(pick.table)], drop=True).rows
            keep[slice(None) if mine is None else mine] &= passed if theirs is None else passed[theirs]
        if not keep.any():
            raise error_at(where[0][0].column, "No row meets these conditions.")
        notes.append(f"`where` left out {counted(int((~keep).sum()), 'row')} of {len(keep):,}.")
    joined = align([scope.table(name) for name in names], keep, drop)
    return dict(zip(names, joined.rows, strict=True)), notes + joined.notes


def _block(scope: Scope, picks: list[Pick], rows: dict[str, Any]) -> tuple[Block, list[Source]]:
    blocks = [scope.table(pick.table).block(pick.columns, rows[pick.table]) for pick in picks]
    sources = [
        source_of(block, str(pick.table), scope.read_options(pick.table))
        for block, pick in zip(blocks, picks, strict=True)
    ]
    return join(blocks, sources), sources


def _response(
    scope: Scope, formula: Formula, picks: list[Pick], rows: dict[str, Any], classify: bool
) -> tuple[dict[str, Any], Source | None]:
    first, table = picks[0], scope.table(picks[0].table)
    if not classify:
        if len(picks) == len(first.columns) == 1 and first.columns[0] in table.text:
            labels = pd.Series(scope.labels(first)).dropna()
            if pd.to_numeric(labels, errors="coerce").isna().all() and not number_advice(str(labels.iloc[0])):
                method = formula.options.get("method", "PLS").removesuffix("-R")
                advice = f"method={method}-DA" if method.endswith("PLS") else "a -DA method"
                raise error_at(
                    formula.y.terms[0].name,
                    f"This response holds text, such as {str(labels.iloc[0])!r}. For classes, use {advice}.",
                )
        y, sources = _block(scope, picks, rows)
        return {
            "y": y,
            "y_sources": sources,
            "vector": y.shape[1] == 1 and (table.vector or bool(table.paths) or not first.whole),
        }, None
    if len(picks) > 1:
        raise error_at(formula.y.terms[-1].name, "A -DA method needs one column of classes.")
    response = class_response(table, first.columns, rows[first.table])
    columns = None if table.columns is None else table.columns[first.columns].tolist()
    return response | {"y_sources": [source_of(response["y"], str(first.table))]}, Source(
        first.table, len(first.columns), columns
    )


def bind(formula: Formula, scope: Scope, by: Iterable[Any] = (), where: Sequence[Condition] = ()) -> Bound:
    estimator, grid = estimator_for(formula)
    scope.check_read_options()
    reserve_names(scope, [grouping for side in (formula.x, formula.y) for grouping in (side.groups, side.subgroups)])
    subjects = {name: scope.find_labels(name) for name in by if isinstance(name, str)}
    conditions = [(condition, scope.find_labels(condition.column)) for condition in where]
    y_picks = _picks(scope, formula.y)
    blocks = tuple(pick.table for pick in y_picks if pick.whole)
    x_picks = _picks(scope, formula.x, [*(pick for pick in y_picks if not pick.whole), *subjects.values()], blocks)
    names = list(
        dict.fromkeys(
            pick.table for pick in (*x_picks, *y_picks, *subjects.values(), *(pick for _, pick in conditions))
        )
    )
    for name in names:
        check_matrix(replace(scope.table(name), vector=False))
    rows, notes = _rows(scope, names, conditions, estimator.missing == "drop")
    response, label_source = _response(scope, formula, y_picks, rows, estimator._classify)
    x, x_sources = _block(scope, x_picks, rows)
    if x.ids is None and response["y"].ids is not None and x.rows is None and response["y"].rows is None:
        x = replace(x, ids=response["y"].ids)
    notes = [*(note for name in names for note in scope.table(name).notes), *notes]
    paths = (
        *(path for name in scope.data for path in scope.paths(name)),
        *(path for name in names for path in scope.table(name).paths),
    )
    samples = Study(x=x, x_sources=x_sources, notes=notes, paths=paths, **response)
    for letter, side, block in (("x", formula.x, samples.x), ("y", formula.y, samples.y)):
        for parameter, grouping in ((f"{letter}_groups", side.groups), (f"{letter}_subgroups", side.subgroups)):
            if grouping is not None and not hasattr(estimator, parameter):
                raise PLSError(f"Subgroups do not apply to method={formula.options['method']}.")
            if grouping is not None:
                estimator.set_params(**{parameter: groups_for(scope, grouping, block.columns, block.shape[1])})
    labels = {
        name: scope.labels(pick)[slice(None) if rows[pick.table] is None else rows[pick.table]]
        for name, pick in subjects.items()
    }
    return Bound(formula, estimator, grid, samples, labels, label_source)
