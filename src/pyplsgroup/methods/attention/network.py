"""The attention network's forward pass.

`xp` is NumPy, except in training, when jax.numpy and its arrays stand in for NumPy's.
"""

import json
from dataclasses import dataclass, field, fields, replace
from types import ModuleType
from typing import Self

import numpy as np

from ...data.matrix import spans
from ...data.sparse import Chunk
from ..gradient import TrainedSolution

Weights = dict[str, np.ndarray]

EPSILON = 1e-5
ATTENDING_CELLS = 1_000_000  # attention weights held at once


def attention_weights(
    xp: ModuleType, queries: np.ndarray, keys: np.ndarray, softmax: bool, hidden: np.ndarray | None = None
) -> np.ndarray:
    """Rows by context rows. `hidden` marks the pairs that may not attend."""
    similarity = queries @ keys.T / keys.shape[1] ** 0.5
    if hidden is not None:
        similarity = xp.where(hidden, -1e30 if softmax else 0.0, similarity)
    if not softmax:
        return similarity
    raised = xp.exp(similarity - similarity.max(axis=1, keepdims=True))
    return raised / raised.sum(axis=1, keepdims=True)


def attend(
    xp: ModuleType,
    rows: np.ndarray,
    context: np.ndarray,
    query: np.ndarray,
    key: np.ndarray,
    value: np.ndarray,
    softmax: bool,
    hidden: np.ndarray | None = None,
) -> np.ndarray:
    """softmax(rows W_Q W_Kᵀ contextᵀ / √l) context W_V, or the same without the softmax."""
    return attention_weights(xp, rows @ query, context @ key, softmax, hidden) @ (context @ value)


def layer_norm(xp: ModuleType, rows: np.ndarray) -> np.ndarray:
    """Without a gain or a bias, which the linear layer that always follows would absorb."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / xp.sqrt((centred * centred).mean(axis=1, keepdims=True) + EPSILON)


def feed_forward(
    xp: ModuleType, rows: np.ndarray, w1: np.ndarray, b1: np.ndarray, w2: np.ndarray, b2: np.ndarray
) -> np.ndarray:
    return xp.maximum(0, rows @ w1 + b1) @ w2 + b2


def anchored(xp: ModuleType, rows: np.ndarray) -> np.ndarray:
    """Two constant columns are added, from which a row's level and size can be told after the layer norm."""
    ones = xp.ones((rows.shape[0], 1), rows.dtype)
    return xp.concatenate([rows, 2 * ones, -2 * ones], axis=1)


def block(
    xp: ModuleType,
    w: Weights,
    name: str,
    rows: np.ndarray,
    asking: np.ndarray,
    context: np.ndarray,
    softmax: bool,
    hidden: np.ndarray | None = None,
) -> np.ndarray:
    """Attention, residual, layer norm, feed-forward."""
    if f"{name}_query" in w:
        value = w[f"{name}_value"]
        if not softmax:
            value = value / context.shape[0]  # a mean over the context, not a sum
        attended = attend(xp, asking, context, w[f"{name}_query"], w[f"{name}_key"], value, softmax, hidden)
        rows = rows + attended @ w[f"{name}_out"]
    return feed_forward(xp, layer_norm(xp, rows), w[f"{name}_w1"], w[f"{name}_b1"], w[f"{name}_w2"], w[f"{name}_b2"])


def features(
    xp: ModuleType, w: Weights, rows: np.ndarray, context: np.ndarray, softmax: bool, hidden: np.ndarray | None = None
) -> list[np.ndarray]:
    """The encoder's features and then, if there is a decoder, its features. The last go to the head."""
    rows, context = anchored(xp, rows), anchored(xp, context)
    encoded = block(xp, w, "encoder", rows, rows, context, softmax, hidden)
    if "decoder_w1" not in w:
        return [encoded]
    memory = block(xp, w, "encoder", context, context, context, softmax, xp.eye(context.shape[0], dtype=bool))
    first = encoded @ w["P"] @ w["D"] @ w["Q"].T  # Y is unknown when predicting, so this stands in for it
    return [encoded, block(xp, w, "decoder", encoded, first, memory, softmax, hidden)]


@dataclass(kw_only=True)
class AttentionSolution(TrainedSolution):
    network: dict[str, np.ndarray] = field(default_factory=dict)  # the weights of each layer, and of the head
    context: np.ndarray = field(default_factory=lambda: np.zeros((1, 0)))  # the standardised rows that it attends to
    context_ids: list[object] | None = None  # which are never saved
    score_mean: np.ndarray = field(default_factory=lambda: np.zeros(0))
    held_out_curve: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def further_arrays(self) -> dict[str, np.ndarray]:
        return self.network | super().further_arrays()

    def with_further_arrays(self, arrays: dict[str, np.ndarray]) -> Self:
        """Files of 0.1.0 have the IDs too, as JSON."""
        own = {each.name for each in fields(self)}
        network = {name: array for name, array in arrays.items() if name not in own or name == "D"}
        ids = json.loads(network.pop("context_names").tobytes()) if "context_names" in network else None
        filled = super().with_further_arrays({name: array for name, array in arrays.items() if name in own})
        return replace(filled, network=network, context_ids=ids)

    @property
    def loss_curves(self) -> dict[str, np.ndarray]:
        return super().loss_curves | {"set aside": self.held_out_curve}

    @property
    def holds_rows(self) -> bool:
        return "encoder_query" in self.network

    @property
    def context_names(self) -> list[object]:
        return self.context_ids or [f"context {row + 1}" for row in range(len(self.context))]

    def standardised(self, chunk: np.ndarray) -> np.ndarray:
        return (chunk - self.x.mean) / self.x.scale

    @property
    def takes_sparse(self) -> bool:
        return False

    def scores(self, chunk: Chunk) -> np.ndarray:
        assert isinstance(chunk, np.ndarray)
        w = self.network
        with np.errstate(invalid="ignore", over="ignore"):  # reported by the caller
            parts = [
                features(np, w, self.standardised(chunk[run]), self.context, bool(w["softmax"]))[-1] @ w["P"]
                for run in spans(len(chunk), max(64, ATTENDING_CELLS // len(self.context)))
            ]
        return np.concatenate(parts) - self.score_mean

    def attention(self, chunk: np.ndarray) -> np.ndarray:
        """The encoder's weights: rows by context rows."""
        w = self.network
        with np.errstate(invalid="ignore", over="ignore"):
            queries = anchored(np, self.standardised(chunk)) @ w["encoder_query"]
            keys = anchored(np, self.context) @ w["encoder_key"]
            weights = attention_weights(np, queries, keys, bool(w["softmax"]))
            return weights if w["softmax"] else weights / len(keys)
