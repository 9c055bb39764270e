"""One answer from those of several blocks."""

from typing import NamedTuple

import numpy as np

VOTES = ("weighted", "majority", "average")
LEAST_WEIGHT = 1e-12  # so that a block that is alone is still heard


class Vote(NamedTuple):
    """How a fitted model makes one answer of its blocks'."""

    rule: str
    weights: dict[str, float]
    agreements: np.ndarray  # blocks × components: the correlation of the scores with Y's
    links: np.ndarray  # blocks × blocks: the design of the fit


class Ballot(NamedTuple):
    values: np.ndarray  # the mean of the blocks' responses or class indicators
    support: np.ndarray  # for each class, largest for the one chosen


def vote_weights(agreements: np.ndarray) -> np.ndarray:
    """Each block's mean, over the components on the last axis, of the correlation of its scores with Y's."""
    return np.maximum(agreements.sum(axis=-1) / max(agreements.shape[-1], 1), LEAST_WEIGHT)


def voices(rule: str, weights: np.ndarray) -> np.ndarray:
    """Each block's share in a mean. The first axis is the block, and one that is absent has weight 0."""
    heard = weights > 0 if rule == "average" else weights
    return heard / heard.sum(axis=0)


def class_shares(rule: str, weights: np.ndarray) -> np.ndarray:
    """What each block adds to the class that it chose. In a majority, the weights only break a tie."""
    shares = voices("weighted", weights)
    return voices("weighted", (weights > 0) + shares / 2) if rule == "majority" else shares


def vote(rule: str, weights: np.ndarray, values: np.ndarray, classes: np.ndarray | None) -> Ballot:
    """The first axis of each array is the block. `weights` broadcasts against `classes`, which has the rows last."""
    means = (voices(rule, weights)[..., None] * values).sum(axis=0)
    if classes is None or rule == "average":
        return Ballot(means, means)
    shares = class_shares(rule, weights)
    return Ballot(means, (shares[..., None] * (classes[..., None] == np.arange(values.shape[-1]))).sum(axis=0))
