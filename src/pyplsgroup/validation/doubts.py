"""Which of a bootstrap's intervals cannot be trusted, and the notes that say so."""

import numpy as np

from ..errors import counted
from ..solver.solution import Solution
from .intervals import Spread
from .units import Units

# The share of signal from which intervals can be trusted. Where the correction applies, less is enough.
TRUSTED_SIGNAL, TRUSTED_IF_CORRECTED = 0.8, 0.2
UNITS_PER_FEATURE = 5  # with fewer, the coefficients are shrunk by more than their intervals allow


def doubtful_components(weights: Spread, corrected: bool) -> np.ndarray:
    """The components whose intervals cannot be trusted. Each inherits the errors of those before it."""
    least = np.full(weights.estimate.shape[1], TRUSTED_SIGNAL)
    least[:1] = TRUSTED_IF_CORRECTED if corrected else TRUSTED_SIGNAL
    return np.logical_or.accumulate(weights.signal() < least)


def _named(doubtful: np.ndarray) -> str:
    first = int(doubtful.argmax()) + 1
    return f"component {first}" if first == len(doubtful) else f"components {first} to {len(doubtful)}"


def warning_about_correlations(doubtful: np.ndarray) -> list[str]:
    if not doubtful.any():
        return []
    return [
        f"The intervals for the correlations of Y with the scores of {_named(doubtful)} cannot be trusted: the scores "
        "are fitted to the same rows, and so agree with Y too well. `cross_validate` gives held-out correlations."
    ]


def warning_about_weights(side: str, doubtful: np.ndarray) -> list[str]:
    if not doubtful.any():
        return []
    return [
        f"The intervals for the {side} weights of {_named(doubtful)} cannot be trusted to hold the true values: "
        "the weights change too much from one resample to the next."
    ]


def warning_about_coefficients(reference: Solution, units: Units, doubtful: np.ndarray) -> list[str]:
    features = len(reference.x.weights)
    if len(units) < UNITS_PER_FEATURE * features:
        cause = f"with {units.counted()} for {counted(features, 'feature')}, the estimates are biased"
    elif doubtful.any() and reference.components < features:  # with every component, it is least squares
        cause = "they rest on components that change from one resample to the next"
    else:
        return []
    return [f"The intervals for the coefficients are left empty, since they would miss the true values: {cause}."]
