"""What is being validated: a method, its study, and any tuning that it involves."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data import cluster
from ..data.chunks import Execution
from ..data.join.subjects import copies, is_subject_header, linked, repeats, turns_off
from ..data.matrix import Matrix
from ..data.metadata import as_labels, column_of
from ..data.study import Fold, Study, check_enough
from ..errors import PLSError, counted, listing
from ..model.method import METHODS, Method
from ..model.model import GridValues, Model, TunedBy
from ..model.task import Task, task_for
from ..preprocessing.design import Design
from ..preprocessing.levels import Levels, refuse_case_twins
from ..preprocessing.missing import usable_rows
from ..responses.base import Outputs, Response
from ..responses.classes import Classes
from ..responses.numbers import Numbers
from .splits import Scheme
from .units import DISTINCT_ROW, lies_within, per_row

NO_DESIGN = Design()


OF_THE_COLUMNS = ("groups", "standalone", "blocks")  # how the parameters that describe them end


@dataclass(frozen=True, eq=False)
class Alternative:
    """One of several models that tuning chooses among. Each has its own grid of numbers."""

    labels: dict[str, object]  # what sets it apart, by the options' names in formulas
    method: Method
    grid: dict[str, GridValues]
    checked: Task | None = None

    def stored(self) -> dict[str, object]:
        """Without the groups, which all share."""
        params = {name: own for name, own in self.method.params().items() if not name.endswith(OF_THE_COLUMNS)}
        return {"labels": self.labels, "kind": self.method.name, "params": params, "grid": self.grid}

    @classmethod
    def restored(cls, stored: dict, like: Method) -> "Alternative":
        return cls(
            stored["labels"], with_columns_of(like, METHODS[stored["kind"]].of(stored["params"])), stored["grid"]
        )


def with_columns_of(source: Method, method: Method) -> Method:
    """The method with the other's groups and blocks, as far as it has such parameters."""
    given = source.params()
    return method.with_params(
        {name: given[name] for name in method.params() if name.endswith(OF_THE_COLUMNS) and name in given}
    )


@dataclass(frozen=True)
class Search:
    """What to tune, by the names of the method's parameters, and how."""

    grid: dict[str, GridValues]
    scheme: Scheme
    measure: str | None = None
    rule: str = "best"
    alternatives: tuple[Alternative, ...] = ()  # if there are any, the grid is that of the first

    @classmethod
    def repeating(cls, tuned_by: TunedBy, method: Method) -> "Search":
        scheme = Scheme(tuned_by.folds, tuned_by.repeats, tuned_by.seed)
        alternatives = tuple(Alternative.restored(each, method) for each in tuned_by.alternatives)
        return cls(tuned_by.grid, scheme, tuned_by.measure, tuned_by.rule, alternatives)

    def record(self, grid: dict[str, GridValues], start: dict[str, object]) -> TunedBy:
        """For the tuned model to carry, with the grid of its own alternative."""
        scheme, stored = self.scheme, [each.stored() for each in self.alternatives]
        return TunedBy(grid, start, scheme.portable_folds, scheme.repeats, scheme.seed, self.measure, self.rule, stored)


class Split(NamedTuple):
    """One fold: everything that is learnt comes from `task`."""

    task: Task
    test: Study


# The steps of a pipeline that come before PLS. It learns from the first study, and gives both with their new X.
Front: TypeAlias = Callable[[Study, Study], tuple[Study, Study]]


@dataclass(frozen=True, eq=False)
class Problem:
    method: Method
    study: Study
    present: Callable[[Model], object]  # makes a fitted model into what the user expects: an estimator or a pipeline
    search: Search | None = None
    front: Front | None = None
    checked: Task | None = None  # for the same columns and groups, which saves resolving them again
    is_inner: bool = False  # whether it is one of many that are worked on in parallel
    labels: Mapping[str, object] = field(default_factory=dict)  # if it is one of several alternatives

    @property
    def response(self) -> Response:
        return self.method.response

    @property
    def design(self) -> Design:
        return self.method.design

    @property
    def threads(self) -> int | None:
        return self.method.options.threads

    @cached_property
    def task(self) -> Task:
        """For all the rows."""
        if self.front is not None:
            return self.split(Fold.refit(np.arange(len(self.study)))).task
        if self.checked is None:
            return task_for(self.method, self.study)
        task = self.checked.with_study(self.study)
        return task if task.method is self.method else task.with_method(self.method)

    @cached_property
    def fold_task(self) -> Task:
        """The same, for models that will see no rows but these: if they have no gaps, no fill need be learnt."""
        task = self.task
        has_gaps = self.study.has_gaps or self.front is not None
        return task if has_gaps else replace(task, recipe=task.recipe.without_imputation())

    @property
    def grid(self) -> dict[str, GridValues]:
        return {} if self.search is None else self.search.grid

    def alternatives(self) -> list["Problem"]:
        """Each with its own method and grid. With no choice among models, it is itself the only one."""
        if self.search is None or not self.search.alternatives:
            return [self]
        return [
            replace(
                self,
                method=each.method,
                checked=each.checked,
                search=replace(self.search, grid=each.grid, alternatives=()),
                labels=each.labels,
            )
            for each in self.search.alternatives
        ]

    def with_study(self, study: Study) -> Self:
        return replace(self, study=study, checked=self.task if self.front is None else None)

    def inner(self, study: Study) -> Self:
        """For one fold or permutation."""
        return replace(self.with_study(study), is_inner=True)

    def with_params(self, params: Mapping[str, object]) -> Self:
        """With no search."""
        checked = vars(self).get("task", self.checked)  # only if it has been worked out
        return replace(self, method=self.method.with_params(params), search=None, checked=checked)

    def split(self, fold: Fold) -> Split:
        testing = self.study.take(fold.test)
        if fold.given_train is None and not len(testing):
            return Split(self.fold_task, testing)
        training = self.study.take(fold.train(len(self.study)))
        if self.front is not None:
            training, testing = self.front(training, testing)
            training = usable_rows(training, self.method.missing, self.method.execution)
            return Split(task_for(self.method, training), testing)
        return Split(self.fold_task.with_study(training), testing)


@dataclass(frozen=True, eq=False)
class ForeignProblem:
    """A model that is not PLS, on the same folds and measures. `predict` fits one study and predicts another."""

    study: Study
    predict: Callable[[Study, Study], Outputs]
    search: None = None
    threads: None = None
    design: Design = NO_DESIGN

    @property
    def response(self) -> Response:
        return Numbers() if self.study.labels is None else Classes()

    def with_study(self, study: Study) -> Self:
        return replace(self, study=study)

    inner = with_study


AnyProblem: TypeAlias = Problem | ForeignProblem


def require_pls(problem: AnyProblem, what: str) -> Problem:
    if isinstance(problem, ForeignProblem):
        raise PLSError(f"{what} needs a pyplsgroup estimator, or a pipeline that ends in one.")
    return problem


def _keeping_together(study: Study, labels: np.ndarray, name: str, *notes: str) -> Study:
    """The rows that share a label become one subject, with any that they were joined to before."""
    if study.subjects is not None:
        if lies_within(labels, study.subjects):
            return study
        if not lies_within(study.subjects, labels):
            labels, name = linked([study.subjects, labels]), study.subject_name
    return replace(study, subjects=labels, subject_name=name, subject_notes=(*study.subject_notes, *notes))


def with_likely_subjects(study: Study, columns: Mapping[str, np.ndarray]) -> Study:
    """For columns whose headers say that they hold subjects. Rows with no value stay together too."""
    for name, labels in columns.items():
        if repeats(labels):
            refuse_case_twins(labels, name)
            note = (
                f"The column {name} repeats, so it is the default `by`: its rows stay together in every fold and "
                'resample. If they are independent, write `by: none` (by="none" in Python).'
            )
            study = _keeping_together(study, np.where(pd.isna(labels), "", as_labels(labels)), name, note)
    return study


def _subject_columns(x: Matrix) -> dict[str, np.ndarray]:
    names = [] if x.columns is None else x.columns.tolist()
    places = [j for j, name in enumerate(names) if is_subject_header(name)]
    return {names[j]: x.part(np.array([j]), x.name, None)[:][:, 0] for j in places}


def with_copies_together(study: Study, x: Matrix) -> Study:
    first = copies([x], Execution())
    is_copy = first != np.arange(len(study))
    if not is_copy.any():
        return study
    note = (
        f"{counted(int(is_copy.sum()), 'row')} of X had the values of an earlier row "
        f"({listing(study.x.sample_names()[is_copy], 3)}). Copies stay together in every fold and resample."
    )
    return _keeping_together(study, first, DISTINCT_ROW, note)


def for_resampling(
    study: Study, by: str | ArrayLike | pd.Series | None = None, design: Design = NO_DESIGN, x: Matrix | None = None
) -> Study:
    """The study, checked, and with all that belongs together as its subjects. `x` is the real X of a stand-in.

    Studies are left out only where that splits no subject, and no `by` was given.
    """
    check_enough(len(study), study.classes, study.y.name)
    study = replace(study, x=cluster.in_memory_if_small(study.x), y=cluster.in_memory_if_small(study.y))
    x = study.x if x is None else x
    if by is None and study.subjects is None:
        study = with_likely_subjects(study, _subject_columns(x))
    elif by is not None and not turns_off(by):
        name = by.name if isinstance(by, pd.Series) and isinstance(by.name, str) else "subject"
        study = replace(study, subjects=per_row(study, by, "`by`"), subject_name=name)
    has_by = study.subjects is not None and not study.subject_notes
    if study.subjects is not None and has_by:
        if (unknown := pd.isna(study.subjects)).any():
            raise PLSError(f"`by` has no value for {study.x.place(int(unknown.argmax()))}.")
        if study.subjects.dtype.kind in "OU":
            study = replace(study, subjects=as_labels(study.subjects))
            refuse_case_twins(np.asarray(study.subjects), study.subject_name)
    if design.subject is not None:
        subjects, name = Levels.of(study.x, design.subject).codes, column_of(design.subject)
        if study.subjects is not None and has_by and not lies_within(subjects, study.subjects):
            raise PLSError(f"`by` splits the rows of one {name}, which `multilevel` needs together. Leave `by` out.")
        study = _keeping_together(study, subjects, name)
    study = with_copies_together(study, x)
    if design.study is not None:
        studies = Levels.of(study.x, design.study).codes
        can_leave_out = not has_by and (study.subjects is None or lies_within(study.subjects, studies))
        study = replace(study, study_column=design.study, leaves_studies_out=can_leave_out)
    return study.gathered()
