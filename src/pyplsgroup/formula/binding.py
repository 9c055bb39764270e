"""A formula joined to its data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.join.align import Alignment, join_rows
from ..data.join.subjects import repeats, turns_off
from ..data.matrix import Matrix
from ..data.metadata import read_metadata
from ..data.sources import Source, check_matrix, join, source_of
from ..data.study import MOST_FRACTIONAL_CLASSES, SURVIVAL_TIME, ResponseData, Study, class_response, order_by_value
from ..data.table import Grouping, Table, check_distinct, number_advice, warn_of_lookalikes
from ..errors import LeftOut, PLSError, counted, listing
from ..model.method import Method
from ..model.model import GridValues, Model, model_of
from ..model.task import fit as fit_method
from ..preprocessing.levels import refuse_case_twins
from ..responses.outcomes import is_coded_as_event
from ..validation.prevalidation import fit_problem
from ..validation.problem import Alternative, Problem, for_resampling, with_likely_subjects
from ..validation.splits import FoldColumn
from ..validation.tuning import Tuning, tune
from .blocks import block_sides, design_table, pad_held_out
from .columns import (
    fact_picks,
    is_among,
    picks_of,
    picks_of_blocks,
    refuse_interactions,
    refuse_shared_columns,
    with_covariates_named,
    with_fact_columns,
    without_ids,
)
from .groups import feature_table, groups_for, named_singly, reserve_names
from .methods import alternatives_of, plan_for
from .nodes import Condition, Formula, Side, written, written_name
from .scope import Pick, Scope
from .sections import Drawing
from .where import holds
from .words import error_at

if TYPE_CHECKING:
    from ..estimators.base import Estimator

Rows = dict[str, np.ndarray | None]  # for each table, its rows in the order of the samples; None for all, as they are


def as_estimator(model: Model) -> "Estimator":
    """scikit-learn takes over a second to import, so that waits until an estimator is asked for."""
    from ..estimators.loading import estimator_of

    return estimator_of(model)


class Fitted(NamedTuple):
    model: Model
    tuning: Tuning | None


@dataclass(frozen=True, eq=False)
class Bound:
    formula: Formula
    method: Method
    grid: dict[str, GridValues]
    study: Study  # still with any rows that `missing` will drop
    subjects: dict[str, np.ndarray]  # a label per sample, for each column that `by`, `folds` or `test` names
    label_source: Source | None  # where the classes came from
    rows: Rows  # of every table that is used, starting with the first of X
    likely_subjects: list[str]  # those among `subjects` that only their headers mark as such
    alternatives: tuple[Alternative, ...] = ()  # of which the `method` and `grid` are the first

    @property
    def is_tuned(self) -> bool:
        return bool(self.grid or self.alternatives)

    def take(self, rows: np.ndarray) -> "Bound":
        subjects = {name: labels[rows] for name, labels in self.subjects.items()}
        of_tables: Rows = {name: rows if own is None else own[rows] for name, own in self.rows.items()}
        return replace(self, study=self.study.take(rows), subjects=subjects, rows=of_tables)

    def usable(self) -> Study:
        """The rows that are fitted."""
        return self.method.study_of(self.study, None)

    def with_folds(self, drawing: Drawing) -> Drawing:
        """With the labels of any column that its `folds` names."""
        if (name := drawing.fold_column) is None:
            return drawing
        labels = np.full(self.study.x.values.shape[0], None)
        labels[self.study.x.stored_rows()] = self.subjects[name]
        return replace(drawing, folds=FoldColumn(labels, name.split("$", 1)[-1]))

    def with_subjects(self, by: str | ArrayLike | None) -> Study:
        """Those of the column that `by` names or, by default, of the likely ones."""
        if by is None:
            columns = {name.split("$", 1)[-1]: self.subjects[name] for name in self.likely_subjects}
            return with_likely_subjects(self.study, columns)
        if isinstance(by, str) and not turns_off(by):
            return replace(self.study, subjects=self.subjects[by], subject_name=by.split("$", 1)[-1])
        return self.study

    def problem(self, by: str | ArrayLike | None, tuning: Drawing) -> Problem:
        """`tuning` has the settings for whatever `tune(…)` marks."""
        study = self.method.study_of(self.with_subjects(by), None)
        study = for_resampling(study, "none" if by is None or isinstance(by, str) else by, self.method.design)
        return Problem(self.method, study, as_estimator, self.with_folds(tuning).search(self.grid, self.alternatives))

    def fit(self, tuning: Drawing) -> Fitted:
        """Tuned first, if the formula asks for that."""
        if self.is_tuned:
            tuned = tune(self.problem(tuning.by, tuning), str(self.formula))
            return Fitted(model_of(tuned), tuned)
        if self.method.response.is_outcome:  # its final model holds rows out
            return Fitted(fit_problem(self.problem(tuning.by, tuning)).with_formula(str(self.formula)), None)
        return Fitted(fit_method(self.method, self.usable()).with_formula(str(self.formula)), None)


def _joined(scope: Scope, names: list[str], where: Sequence[tuple[Condition, Pick]], drop: bool) -> Alignment:
    """Each table's rows, in the order of the first's. A row that `where` leaves out need not be in every table."""
    lead, keep, notes = scope.table(names[0]), None, []
    for name in names:
        if (ids := scope.table(name).ids) is not None:
            check_distinct(ids, "sample IDs", scope.table(name).name)
    if where:
        keep = np.ones(len(lead), bool)
        for condition, pick in where:
            passed = holds(condition, scope.labels(pick))
            mine, theirs = join_rows([lead, scope.table(pick.table)], drop=True).rows
            keep[slice(None) if mine is None else mine] &= passed if theirs is None else passed[theirs]
        if not keep.any():
            raise error_at(where[0][0].column, "No row meets these conditions.")
        count, reason = (
            int((~keep).sum()),
            "that did not meet " + " and ".join(str(each) for each, _ in where).replace('"', ""),
        )
        notes.append(LeftOut.of(f"`where` left out {counted(count, 'row')} of {len(keep):,}.", count, reason))
    joined = join_rows([scope.table(name) for name in names], keep, drop)
    return replace(joined, notes=notes + joined.notes)


def _block(scope: Scope, picks: list[Pick], rows: Rows) -> tuple[Matrix, list[Source]]:
    blocks, sources = [], []
    for pick in picks:
        table, own_rows, read = scope.table(pick.table), rows[pick.table], scope.read_options(pick.table)
        if pick.is_factor:
            sources.append(_factor(scope, pick, own_rows))
            blocks.append(sources[-1].block(table, own_rows, "the model"))
        else:
            blocks.append(table.block(pick.columns, own_rows))
            sources.append(source_of(blocks[-1], str(pick.table), read, table.id_name))
    return join(blocks, sources), sources


def _header(scope: Scope, pick: Pick, column: int) -> str:
    names = scope.table(pick.table).columns
    return str(pick.table if names is None else names[column])


def _factor(scope: Scope, pick: Pick, rows: np.ndarray | None) -> Source:
    """It has the levels of these rows, in order of value."""
    table, name = scope.table(pick.table), _header(scope, pick, pick.columns[0])
    labels = read_metadata(table, int(pick.columns[0]), f"factor({name})")[slice(None) if rows is None else rows]
    levels = np.unique(labels[pd.notna(labels)].astype(str))
    refuse_case_twins(levels, name)
    warn_of_lookalikes(levels, f"factor({name})")
    if not 0 < len(levels) <= max(MOST_FRACTIONAL_CLASSES, len(labels) / 2):
        raise PLSError(f"factor({name}) has {counted(len(levels), 'level')} in {counted(len(labels), 'row')}.")
    names = [f"{name}={level}" for level in levels[order_by_value(levels)]]
    return Source(
        str(pick.table), len(names), names, scope.read_options(pick.table).given(), table.id_name, factor=name
    )


def _words_in(scope: Scope, pick: Pick) -> tuple[str, str] | None:
    """The header and first cell of a column that holds words, and no number."""
    table = scope.table(pick.table)
    for column in pick.columns[np.isin(pick.columns, list(table.text))][:1].tolist():
        labels = pd.Series(np.asarray(table.labels(column))).dropna()
        if pd.to_numeric(labels, errors="coerce").isna().all() and not number_advice(str(labels.iloc[0])):
            return _header(scope, pick, column), str(labels.iloc[0])
    return None


def _refuse_text_predictors(scope: Scope, picks: list[Pick], rows: Rows) -> None:
    for pick in picks:
        if not pick.is_factor and (words := _words_in(scope, pick)):
            try:
                scope.table(pick.table).refuse_text(pick.columns, rows[pick.table])
            except PLSError as error:
                name = written_name(words[0])
                advice = f"To give each of its levels an indicator, add + factor({name}); to leave it out, - {name}."
                raise PLSError(f"{error} {advice}") from None


def _classes_in(scope: Scope, picks: list[Pick]) -> str | None:
    """In words, if the response is classes."""
    if any(pick.is_factor for pick in picks):
        return "a factor"
    words = _words_in(scope, picks[0]) if len(picks) == 1 == len(picks[0].columns) else None
    return words and f"text, such as {words[1]!r}"


def _refuse_text_response(formula: Formula, cell: str) -> None:
    """A column of words is classes, given to a method for numbers."""
    method = formula.options.get("method", "PLS").removesuffix("-R")
    advice = f"method={method}-DA" if method.endswith("PLS") else "a -DA method"
    raise error_at(formula.y.place, f"This response holds {cell}. For classes, use {advice}.")


def _numbers(scope: Scope, formula: Formula, picks: list[Pick], rows: Rows) -> ResponseData:
    first, table = picks[0], scope.table(picks[0].table)
    y, sources = _block(scope, picks, rows)
    is_matrix = first.whole and not table.vector and not table.paths  # as the user passed it
    return ResponseData(y, sources, vector=y.shape[1] == 1 and not is_matrix)


def _classes(scope: Scope, formula: Formula, picks: list[Pick], rows: Rows) -> ResponseData:
    if len(picks) > 1:
        raise error_at(formula.y.plain_terms[-1].name, "Classes, or an event, are one column.")
    name, columns = picks[0].table, picks[0].columns
    response = labelled_response(formula, scope.table(name), columns, rows[name], str(name))
    assert response.labels is not None
    classes, options = response.labels.classes, formula.options
    if (
        options.get("family") == "binomial"
        and "event" not in options
        and len(classes) == 2
        and not is_coded_as_event(classes)
    ):
        raise error_at(
            formula.places["family"],
            f"Say which of {listing(classes)} is the event, as in event={written(str(classes[1]))}.",
        )
    return replace(response, vector=False)


def labelled_response(
    formula: Formula, table: Table, columns: np.ndarray, rows: np.ndarray | None, source: str
) -> ResponseData:
    """The classes or, if `Surv` has a condition, whether each row meets it."""
    if formula.survival is not None and (condition := formula.survival.condition) is not None:
        cells = np.asarray(table.labels(int(columns[0])))
        events = np.where(pd.isna(cells), np.nan, holds(condition, cells))[:, None]
        table, columns = Table(table.name, events, pd.Index([formula.survival.name]), table.ids), np.arange(1)
    return class_response(table, columns, rows, source)


def _source(scope: Scope, pick: Pick) -> Source:
    names = scope.table(pick.table).columns
    return Source(pick.table, len(pick.columns), None if names is None else names[pick.columns].tolist())


def _groups(scope: Scope, letter: str, side: Side, picks: list[Pick], block: Matrix, rows: Rows) -> dict[str, Grouping]:
    """Of the block's columns that are no factor's."""
    given = {f"{letter}_groups": side.groups, f"{letter}_subgroups": side.subgroups}
    if side.groups is not None and any(pick.is_factor for pick in picks):
        if not (picks := [pick for pick in picks if not pick.is_factor]):
            raise error_at(side.place, "Each factor is a group already, so there is nothing for `|` to group.")
        block = _block(scope, picks, rows)[0]
    params = {name: groups_for(scope, each, side, block) for name, each in given.items() if each is not None}
    if params and (standalone := named_singly(scope, side, picks, block)):
        params[f"{letter}_standalone"] = standalone
    return params


def _of_blocks(scope: Scope, sides: Mapping[str, Side], picks: Mapping[str, list[Pick]], rows: Rows) -> dict[str, dict]:
    """The parameters that say which columns each block has, and their groups."""
    refuse_shared_columns(scope, sides, picks)
    params: dict[str, dict] = {"blocks": {}}
    for name, side in sides.items():
        block, _ = _block(scope, picks[name], rows)
        params["blocks"][name] = block.shape[1]
        for parameter, groups in _groups(scope, "x", side, picks[name], block, rows).items():
            params.setdefault(parameter, {})[name] = groups
    return params


def _passed_over(scope: Scope, x: Side, likely: Mapping[str, Pick]) -> dict[str, Pick]:
    """Subjects that repeat are no predictors, unless the formula names them."""
    named = {str(term.name) for term in x.plain_terms if not (term.minus or term.pattern or term.last)}
    columns = {name.split("$", 1)[-1]: pick for name, pick in likely.items()}
    return {name: pick for name, pick in columns.items() if name not in named and repeats(scope.labels(pick))}


def bind(
    formula: Formula,
    scope: Scope,
    by: Iterable[object] = (),
    where: Sequence[Condition] = (),
    tested: Sequence[Condition] = (),
) -> Bound:
    """`tested` say which rows are held out. Their columns, unlike those of `by`, may be predictors."""
    whole, each_one = formula, alternatives_of(formula)
    formula = each_one[0][1]
    blocks = block_sides(formula, scope)
    plans = [plan_for(with_covariates_named(own, scope), block_sides(own, scope)) for _, own in each_one]
    method, grid = plans[0]
    if "x_subgroups" not in method.params() and (formula.x.subgroups or formula.y.subgroups):
        raise PLSError(f"Subgroups do not apply to method={formula.options['method']}.")
    scope.check_read_options()
    params: dict[str, object] = {}
    if isinstance(design := formula.options.get("design"), str):
        params["design"] = design_table(design, scope)
    reserve_names(scope, formula)
    by = [name for name in by if isinstance(name, str)]
    subjects = {name: scope.find_labels(name) for name in by if not turns_off(name)}
    conditions = [(condition, scope.find_labels(condition.column)) for condition in where]
    y_picks = picks_of(scope, formula.y) if formula.y.terms else []
    if not method.response.reads_labels and formula.survival is None and (held := _classes_in(scope, y_picks)):
        if method.for_classes() is None:
            _refuse_text_response(formula, held)
        plans = [plan._replace(method=plan.method.for_classes() or plan.method) for plan in plans]
        method = plans[0].method
    metadata = fact_picks(formula, scope, method.design, y_picks)
    if formula.survival is not None:
        metadata[SURVIVAL_TIME] = scope.find_labels(formula.survival.time or "")
        if is_among(metadata[SURVIVAL_TIME], [*y_picks, *list(metadata.values())[:-1]]):
            raise error_at(formula.survival.time, "The time is part of the response, so it can have no other role.")
    is_labelled = method.response.reads_labels or formula.survival is not None
    taken = [*(pick for pick in y_picks if not pick.whole), *subjects.values(), *metadata.values()]
    has_a_role = [*y_picks, *subjects.values(), *metadata.values()]
    likely = {name: pick for name, pick in scope.subject_columns().items() if not is_among(pick, has_a_role)}
    passed_over = {} if any(map(turns_off, by)) else _passed_over(scope, formula.x, likely)
    taken += passed_over.values()
    subjects |= {each.column: scope.find_labels(each.column) for each in tested}
    sides, skip = blocks or {"X": formula.x}, tuple(pick.table for pick in y_picks if pick.whole)
    refuse_interactions(scope, formula.x, skip)
    if blocks:
        x_picks = picks_of_blocks(scope, formula.x, blocks, taken, skip)
    else:
        x_picks = {"X": picks_of(scope, formula.x, taken, skip)}
    used = [
        *chain(*x_picks.values()),
        *y_picks,
        *subjects.values(),
        *metadata.values(),
        *(pick for _, pick in conditions),
    ]
    names = list(dict.fromkeys(pick.table for pick in used))
    for name in names:
        check_matrix(replace(scope.table(name), vector=False))
    scope.identify(names)
    y_picks = y_picks and without_ids(scope, formula.y, y_picks)
    x_picks = {name: without_ids(scope, sides[name], picks, predictors=True) for name, picks in x_picks.items()}
    if blocks:
        pad_held_out(scope, [pick.table for pick in chain(*x_picks.values())], tested)
    joined = _joined(scope, names, conditions, method.drops_unmatched)
    rows: Rows = dict(zip(names, joined.rows, strict=True))

    response = (_classes if is_labelled else _numbers)(scope, formula, y_picks, rows) if y_picks else None
    _refuse_text_predictors(scope, list(chain(*x_picks.values())), rows)
    x, x_sources = _block(scope, list(chain(*x_picks.values())), rows)
    response = response or ResponseData.none(len(x))
    if x.ids is None and x.rows is None and response.block.rows is None:
        x = replace(x, ids=response.block.ids)
    notes = [note for name in names for note in scope.table(name).notes]
    for name, pick in passed_over.items():
        is_number = pick.columns[0] not in scope.table(pick.table).text
        if is_number and pick.table in (source.name for source in x_sources):
            notes.append(f"The column {name} holds subjects, so it is no predictor. If it is data, add + {name}.")
    paths = [path for name in scope.data for path in scope.paths(name)]
    paths += [path for name in names for path in scope.table(name).paths]
    study = Study.of(x, x_sources, response, notes + joined.notes, tuple(paths))
    study = replace(study, identity=joined.identity)
    study = replace(study, features=feature_table(scope, (source.name for source in x_sources)))
    study = with_fact_columns(study, scope, metadata, rows)

    found = {name: scope.labels_for(pick, rows) for name, pick in (likely | subjects).items()}
    labels = {name: own for name, own in found.items() if own is not None}
    label_source = _source(scope, y_picks[0]) if is_labelled else None
    of_x = (
        _of_blocks(scope, blocks, x_picks, rows)
        if blocks
        else _groups(scope, "x", formula.x, x_picks["X"], study.x, rows)
    )
    params |= {**of_x, **_groups(scope, "y", formula.y, y_picks, response.block, rows)}
    alternatives = tuple(
        Alternative(named, plan.method.with_params(params), plan.grid)
        for (named, _), plan in zip(each_one, plans, strict=True)
        if named
    )
    likely_names = [name for name in likely if name in labels]
    return Bound(whole, method.with_params(params), grid, study, labels, label_source, rows, likely_names, alternatives)
