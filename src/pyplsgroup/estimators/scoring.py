"""An estimator's `score`."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, r2_score

from ..data.matching import match
from ..data.study import Study
from ..data.table import Table
from ..data.types import Data
from ..engine.model import Model, NewData
from ..prepare.imputation import usable_rows
from ..prepare.roles import SAMPLE_WEIGHT, checked_weights, with_sample_weight


def _weights(sample_weight: ArrayLike | None, given: Study, study: Study) -> np.ndarray:
    """For the rows that are scored, from a weight for each row that was given."""
    if sample_weight is None:
        return np.ones(len(study))
    x = given.x
    metadata = with_sample_weight(Table(x.name, x.values, x.columns, x.ids), sample_weight).metadata
    scored = replace(study.x, metadata={SAMPLE_WEIGHT: metadata[SAMPLE_WEIGHT][study.x.stored_rows()]})
    return checked_weights(scored, [SAMPLE_WEIGHT])


def _r2(truth: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> float:
    """The mean over the responses, each on the rows that have it."""
    scores = []
    for observed, values in zip(truth.T, predicted.T, strict=True):
        if (present := ~np.isnan(observed)).any():
            scores.append(r2_score(observed[present], values[present], sample_weight=weights[present]))
    return float(np.mean(scores))


def score(model: Model, X: NewData, y: Data, sample_weight: ArrayLike | None) -> float:
    """Rows that a fit would leave out are left out here too, and a missing response is never scored."""
    method, policy = model.method, model.method.missing
    given = model.study_of(X, y)
    if model.layout.classes is None:
        given = replace(given, y=match(given.y, model.layout.y.sources, method.name, "Y"))
    given = replace(given, x=match(given.x, model.layout.x.sources, method.name))
    study = usable_rows(given, policy, method.execution)
    weights = _weights(sample_weight, given, study)
    if method.mode.symmetric:
        t, w = (np.asarray(scores) for scores in model.score_pair(study))
        return float(np.mean(weights @ (t * w) / np.sqrt((weights @ t**2) * (weights @ w**2))))
    if model.layout.classes is not None:
        labels = study.with_classes(model.layout.classes, strict=False).labels
        assert labels is not None
        return accuracy_score(np.asarray(labels.codes), np.asarray(model.class_codes(study.x)), sample_weight=weights)
    modelled = ~model.preparation.y.filtered_out(model.layout.y.width)
    truth = model.observed(study)[:, modelled]
    if np.isinf(truth).any() or (policy == "error" and np.isnan(truth).any()):
        study.y.refuse_non_finite()
    return _r2(truth, np.asarray(model.responses(study.x))[:, modelled], weights)
