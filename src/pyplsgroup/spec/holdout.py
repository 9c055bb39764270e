"""Holding some of a spec's rows out as its test set. They are in no fit, tuning or step."""

from dataclasses import replace

import numpy as np

from ..data.facts import column_of
from ..data.join.subjects import turns_off
from ..data.study import Labels, Study
from ..errors import PLSError
from ..validation.folds import generator
from ..validation.overlap import refuse_shared_subjects
from ..validation.problem import with_copies_together
from ..validation.testing import TestSet
from ..validation.units import units_of
from .binding import Bound
from .nodes import Conditions
from .where import holds
from .words import error_at

HOLD_OUT = 4  # a random stream


def hold_out(bound: Bound, settings: dict) -> tuple[Bound, TestSet]:
    """The rest, and the rows that the settings of `test` choose."""
    by = settings.get("by")
    study = bound.with_subjects(by).gathered()
    if study.subjects is None and (name := bound.method.design.subject) is not None:
        study = replace(study, subjects=study.x.metadata[name], subject_name=column_of(name))
    if "where" in settings:
        return _by_conditions(bound, study, settings["where"], turns_off(by))
    study = with_copies_together(study, study.x)
    return _at_random(bound, study, settings["fraction"], settings["seed"])


def _at_random(bound: Bound, study: Study, fraction: float, seed: int) -> tuple[Bound, TestSet]:
    """Stratified by class, and by whole subjects if the study has them."""
    if fraction in (0, 1):
        raise PLSError("The test `fraction` must lie between 0 and 1.")
    strata = study.labels
    if strata is not None:  # rows with no label are a stratum too
        strata = Labels(np.arange(len(strata.classes) + 1), strata.strata() + 1)
    units = units_of(replace(study, labels=strata))
    training = units.drawn(generator(seed, HOLD_OUT), 1 - fraction)
    if training.all():
        raise PLSError("There are too few samples to hold any out.")
    test = study.take(units.rows(1 - training))
    return bound.take(units.rows(training)), TestSet(test.x, test)


def _by_conditions(bound: Bound, study: Study, conditions: Conditions, may_share: bool) -> tuple[Bound, TestSet]:
    held = np.all([holds(condition, bound.subjects[condition.column]) for condition in conditions.each], axis=0)
    place = conditions.each[0].column
    if not held.any():
        raise error_at(place, "No row meets these conditions, so the test set would be empty.")
    if held.all():
        raise error_at(place, "Every row meets these conditions, so none would be left to fit.")
    rest = bound.take(np.flatnonzero(~held))
    rest = replace(rest, study=_with_own_classes(rest.study))
    test = study.take(np.flatnonzero(held))
    if study.subjects is not None and not may_share:
        named = study.subjects != ""
        refuse_shared_subjects(study.subjects[named & ~held], study.subjects[named & held], study.subject_name)
    return rest, TestSet(test.x, test)


def _with_own_classes(study: Study) -> Study:
    """The model must know nothing of a class whose rows are all held out."""
    if study.labels is None:
        return study
    codes = np.unique(np.asarray(study.labels.codes))
    return study.with_classes(study.labels.classes[codes[codes >= 0]])
