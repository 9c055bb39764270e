"""Training the attention network and its gradient PLS head together, with JAX and Optax."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from ...errors import PLSError, require
from ...runtime.parallel import progress
from ..gradient import orthonormal
from .network import Weights, features

KEY_WIDTH, HIDDEN_WIDTH, FEATURE_WIDTH = 32, 256, 32
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.05
AVERAGING = 0.02  # the weights that are judged and kept are a moving average
HELD_SHARE, HELD_MOST = 0.1, 4096  # rows set aside for early stopping
PATIENCE, PATIENT_STEPS = 8, 300  # stop after this many epochs, and steps, with no gain
JUDGED_AT_ONCE = 512  # held-out rows

Batch = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Architecture:
    components: int
    attention: str
    decoder: bool
    context: int
    epochs: int
    alpha: float | None
    beta: float
    diagonal: bool


class _State(NamedTuple):
    """What a training step changes."""

    weights: Weights
    average: Weights
    optimiser: object  # Optax's own state


class _Compiled(NamedTuple):
    start: Callable[[Weights], _State]
    step: Callable[..., tuple[_State, np.ndarray]]  # the next state, and the batch's loss
    error: Callable[..., np.ndarray]  # the sum of squares on held-out rows


def _initial(rng: np.random.Generator, p: int, basis: np.ndarray, shape: Architecture) -> Weights:
    q, m = basis.shape
    width = max(FEATURE_WIDTH, shape.components)

    def dense(rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        return rng.standard_normal((rows, columns)) * gain / np.sqrt(rows)

    def block(name: str, size: int, asking: int) -> Weights:
        parts = {
            "w1": dense(size, HIDDEN_WIDTH),
            "b1": np.zeros(HIDDEN_WIDTH),
            "w2": dense(HIDDEN_WIDTH, width),
            "b2": np.zeros(width),
        }
        if shape.attention != "none":
            parts["key"] = dense(size, KEY_WIDTH)
            # In the encoder, rows start by attending to rows like themselves.
            parts["query"] = parts["key"] if name == "encoder" else dense(asking, KEY_WIDTH)
            parts["value"] = dense(size, KEY_WIDTH)
            parts["out"] = dense(KEY_WIDTH, size, 0.1)
        return {f"{name}_{part}": value for part, value in parts.items()}

    w = {"P": dense(width, shape.components), "D": 0.1 * np.eye(shape.components, m), "Q": basis}
    w |= block("encoder", p + 2, p + 2)
    if shape.decoder:
        w |= block("decoder", width, q)
    return {name: value.astype(np.float32) for name, value in w.items()}


@cache
def _compiled(softmax: bool, diagonal: bool) -> _Compiled:
    jax, optax = require("jax", "attention"), require("optax", "attention")
    jnp = jax.numpy
    optimiser = optax.chain(optax.clip_by_global_norm(5.0), optax.adamw(LEARNING_RATE, weight_decay=WEIGHT_DECAY))

    def orthonormal_columns(matrix: np.ndarray) -> np.ndarray:
        return jnp.linalg.solve(jnp.linalg.cholesky(matrix.T @ matrix), matrix.T).T

    def constrained(w: Weights) -> Weights:
        D = w["D"] * jnp.eye(*w["D"].shape) if diagonal else w["D"]
        return w | {"P": orthonormal_columns(w["P"]), "Q": orthonormal_columns(w["Q"]), "D": D}

    def squares(matrix: np.ndarray) -> np.ndarray:
        return jnp.sum(matrix * matrix)

    def loss(
        w: Weights, x: np.ndarray, y: np.ndarray, context: np.ndarray, hidden: np.ndarray, alpha: float, beta: float
    ) -> np.ndarray:
        w = constrained(w)
        P, D, Q = w["P"], w["D"], w["Q"]
        stages = features(jnp, w, x, context, softmax, hidden)
        total = jnp.zeros(())
        for F in stages:
            total += squares(F @ P @ D - y @ Q) + alpha * squares(F @ P @ P.T - F) + beta * squares(y @ Q @ Q.T - y)
        return total / (2 * len(x) * len(stages))

    def start(w: Weights) -> _State:
        return _State(w, w, optimiser.init(w))

    def step(state: _State, *data: np.ndarray | float) -> tuple[_State, np.ndarray]:
        value, gradient = jax.value_and_grad(loss)(state.weights, *data)
        updates, optimiser_state = optimiser.update(gradient, state.optimiser, state.weights)
        w = optax.apply_updates(state.weights, updates)
        return _State(w, optax.incremental_update(w, state.average, AVERAGING), optimiser_state), value

    def error(w: Weights, x: np.ndarray, y: np.ndarray, context: np.ndarray) -> np.ndarray:
        w = constrained(w)
        predicted = features(jnp, w, x, context, softmax)[-1] @ w["P"] @ w["D"] @ w["Q"].T
        return squares(predicted - y)

    return _Compiled(start, jax.jit(step), jax.jit(error))


def _finished(trained: Weights, shape: Architecture) -> Weights:
    """The weights in float64, with the head's constraints met to that precision."""
    w = {name: np.asarray(value, float) for name, value in trained.items()}
    for name in ("P", "Q"):
        nearly = orthonormal(w[name])[0]
        w[name] = orthonormal(nearly)[0]
    if shape.diagonal:
        w["D"] = w["D"] * np.eye(*w["D"].shape)
    w["softmax"] = np.array(int(shape.attention == "softmax"))
    return w


def train(
    batch: Batch, order: np.ndarray, basis: np.ndarray, shape: Architecture, seed: int
) -> tuple[Weights, np.ndarray]:
    """The weights, in float64, and the rows of the context. `batch` gives standardised X and Y for some rows.

    `basis` is where Q starts, and `order` the order in which rows are drawn from.
    """
    compiled = _compiled(shape.attention == "softmax", shape.diagonal)
    rng = np.random.default_rng(seed)
    held_count = int(np.clip(HELD_SHARE * len(order), 1, HELD_MOST))
    held, rows = np.split(rng.permutation(order), [held_count])
    chosen = np.sort(rows[: shape.context])
    context = batch(chosen)[0]
    size = min(len(rows), 64 if len(rows) < 20_000 else 256)
    steps = math.ceil(len(rows) / size)
    w = _initial(rng, context.shape[1], basis, shape)
    alpha = 0.1 * len(basis) / len(w["P"]) if shape.alpha is None else shape.alpha
    state = compiled.start(w)
    best, least_error, waited = w, math.inf, 0
    losses, held_errors = [], []
    with progress("Training", shape.epochs * steps) as tick:
        for _ in range(shape.epochs):
            total = 0.0
            for picked in np.resize(rng.permutation(rows), (steps, size)):
                itself = picked[:, None] == chosen  # a row never attends to itself, since a new row cannot
                state, value = compiled.step(state, *batch(picked), context, itself, alpha, shape.beta)
                total += float(value)
                tick()
            error = 0.0
            for first in range(0, len(held), JUDGED_AT_ONCE):
                error += float(compiled.error(state.average, *batch(held[first : first + JUDGED_AT_ONCE]), context))
            losses.append(total / steps)
            held_errors.append(error / len(held) / 2)
            if error < least_error:
                best, least_error, waited = state.average, error, 0
            else:
                waited += 1
            if waited >= max(PATIENCE, PATIENT_STEPS / steps):
                break
    if not math.isfinite(least_error):
        raise PLSError("Training diverged. Use scale=TRUE, or attention=softmax.")
    curves = {"loss_curve": np.array(losses), "held_out_curve": np.array(held_errors)}
    return _finished(best, shape) | curves, chosen
