"""Holding some of a spec's rows out as its test set. They are in no fit, tuning or step."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.study import Labels, Study
from ..data.table import as_text
from ..errors import PLSError, counted, listing
from ..validation.folds import generator
from ..validation.testing import TestSet
from ..validation.units import units_of
from .binding import Bound
from .nodes import Conditions
from .where import holds
from .words import error_at

HOLD_OUT = 4  # a random stream


def hold_out(bound: Bound, settings: dict) -> tuple[Bound, TestSet]:
    """The rest, and the rows that the settings of `test` choose."""
    of_design = bound.study.x.facts.get(bound.method.roles.subject or "")
    study = replace(bound.study, subjects=bound.subjects.get(settings.get("by", ""), of_design)).gathered()
    if "where" in settings:
        return _by_conditions(bound, study, settings["where"], settings.get("by", bound.method.roles.subject))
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


def _by_conditions(bound: Bound, study: Study, conditions: Conditions, by: str | None) -> tuple[Bound, TestSet]:
    held = np.all([holds(condition, bound.subjects[condition.column]) for condition in conditions.each], axis=0)
    place = conditions.each[0].column
    if not held.any():
        raise error_at(place, "No row meets these conditions, so the test set would be empty.")
    if held.all():
        raise error_at(place, "Every row meets these conditions, so none would be left to fit.")
    rest = bound.take(np.flatnonzero(~held))
    rest = replace(rest, study=_with_own_classes(rest.study))
    test = study.take(np.flatnonzero(held))
    notes = [] if by is None or study.subjects is None else _shared_subjects(study.subjects, held, by)
    return rest, TestSet(test.x, test, notes)


def _with_own_classes(study: Study) -> Study:
    """The model must know nothing of a class whose rows are all held out."""
    if study.labels is None:
        return study
    codes = np.unique(np.asarray(study.labels.codes))
    return study.with_classes(study.labels.classes[codes[codes >= 0]])


def _shared_subjects(subjects: np.ndarray, held: np.ndarray, by: str) -> list[str]:
    """A note, if a subject has rows on both sides."""
    tested = pd.Index(subjects[held]).dropna().unique()
    shared = as_text(tested[tested.isin(subjects[~held])])
    if not len(shared):
        return []
    return [
        f"The training rows share {counted(len(shared), 'value')} of {by} with the test set ({listing(shared, 3)}), "
        "so its figures may not hold for new ones."
    ]
