"""An estimator's `score`."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score, r2_score

from ..data.matching import match
from ..data.study import from_arguments
from ..data.types import Data
from ..engine.model import Model


def score(model: Model, X: Data, y: Data, sample_weight: ArrayLike | None) -> float:
    study = from_arguments(X, y, model.method.classifies)
    weights = np.ones(len(study)) if sample_weight is None else np.asarray(sample_weight)
    if model.method.mode.symmetric:
        t, w = (np.asarray(scores) for scores in model.score_pair(study))
        return float(np.mean(weights @ (t * w) / np.sqrt((weights @ t**2) * (weights @ w**2))))
    if model.layout.classes is not None:
        labels = study.with_classes(model.layout.classes, strict=False).labels
        assert labels is not None
        return accuracy_score(np.asarray(labels.codes), np.asarray(model.class_codes(study.x)), sample_weight=weights)
    truth = match(study.y, model.layout.y.sources, model.method.name, "Y")[:]
    return r2_score(truth, np.asarray(model.responses(study.x)), sample_weight=weights)
