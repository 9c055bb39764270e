"""Training the attention network and its gradient PLS head together, with JAX and Optax."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from ..errors import PLSError, require
from ..runtime.parallel import progress
from .gradient import orthonormal
from .network import Weights, features

KEY_WIDTH, HIDDEN_WIDTH, FEATURE_WIDTH = 32, 256, 32
LEARNING_RATE, WEIGHT_DECAY = 2e-3, 0.05
AVERAGING = 0.02  # the weights that are judged and kept are a moving average
HELD_SHARE, HELD_MOST = 0.1, 4096  # rows set aside for early stopping
PATIENCE, PATIENT_STEPS = 8, 300  # stop after this many epochs, and steps, with no gain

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


def _initial(rng: np.random.Generator, p: int, basis: np.ndarray, shape: Architecture) -> Weights:
    def dense(rows: int, columns: int, gain: float = 1.0) -> np.ndarray:
        return rng.standard_normal((rows, columns)) * gain / np.sqrt(rows)

    width, (q, m) = max(FEATURE_WIDTH, shape.components), basis.shape
    w = {"P": dense(width, shape.components), "D": 0.1 * np.eye(shape.components, m), "Q": basis}
    for name, size, asking in (("encoder", p + 2, p + 2), ("decoder", width, q))[: 1 + shape.decoder]:
        w |= {f"{name}_w1": dense(size, HIDDEN_WIDTH), f"{name}_b1": np.zeros(HIDDEN_WIDTH)}
        w |= {f"{name}_w2": dense(HIDDEN_WIDTH, width), f"{name}_b2": np.zeros(width)}
        if shape.attention != "none":
            key = dense(size, KEY_WIDTH)  # in the encoder, rows start by attending to rows like themselves
            w |= {f"{name}_key": key, f"{name}_query": key if name == "encoder" else dense(asking, KEY_WIDTH)}
            w |= {f"{name}_value": dense(size, KEY_WIDTH), f"{name}_out": dense(KEY_WIDTH, size, 0.1)}
    return {name: value.astype(np.float32) for name, value in w.items()}


@cache
def _compiled() -> tuple[Any, Any, Any]:
    """The optimiser, a training step and the held-out error."""
    jax, optax = require("jax", "attention"), require("optax", "attention")
    jnp = jax.numpy
    optimiser = optax.chain(optax.clip_by_global_norm(5.0), optax.adamw(LEARNING_RATE, weight_decay=WEIGHT_DECAY))

    def head(w: Weights, diagonal: bool) -> Weights:
        P, Q = (jnp.linalg.solve(jnp.linalg.cholesky(w[name].T @ w[name]), w[name].T).T for name in "PQ")
        return w | {"P": P, "Q": Q, "D": w["D"] * jnp.eye(*w["D"].shape) if diagonal else w["D"]}

    def loss(w: Weights, x: Any, y: Any, context: Any, hidden: Any, weights: Any, softmax: bool, diagonal: bool) -> Any:
        w = head(w, diagonal)
        P, D, Q = w["P"], w["D"], w["Q"]
        total = 0.0
        for F in (stages := features(jnp, w, x, context, softmax, hidden)):
            terms = F @ P @ D - y @ Q, F @ P @ P.T - F, y @ Q @ Q.T - y
            total += sum(weight * jnp.sum(term * term) for weight, term in zip((1, *weights), terms, strict=True))
        return total / (2 * len(x) * len(stages))

    @partial(jax.jit, static_argnames=("softmax", "diagonal"))
    def step(state: tuple, *data: Any, softmax: bool, diagonal: bool) -> tuple[tuple, Any]:
        w, average, moments = state
        value, gradient = jax.value_and_grad(loss)(w, *data, softmax, diagonal)
        updates, moments = optimiser.update(gradient, moments, w)
        w = optax.apply_updates(w, updates)
        return (w, optax.incremental_update(w, average, AVERAGING), moments), value

    @partial(jax.jit, static_argnames=("softmax", "diagonal"))
    def error(w: Weights, x: Any, y: Any, context: Any, softmax: bool, diagonal: bool) -> Any:
        w = head(w, diagonal)
        return jnp.sum((features(jnp, w, x, context, softmax)[-1] @ w["P"] @ w["D"] @ w["Q"].T - y) ** 2)

    return optimiser, step, error


def train(
    batch: Batch, order: np.ndarray, basis: np.ndarray, shape: Architecture, seed: int
) -> tuple[Weights, np.ndarray]:
    """The weights, in float64, and the rows of the context. `batch` gives standardised X and Y for some rows.

    `basis` is where Q starts, and `order` the order in which rows are drawn from.
    """
    optimiser, step, error = _compiled()
    rng = np.random.default_rng(seed)
    held, rows = np.split(rng.permutation(order), [int(np.clip(HELD_SHARE * len(order), 1, HELD_MOST))])
    chosen = np.sort(rows[: shape.context])
    context = batch(chosen)[0]
    size = min(len(rows), 64 if len(rows) < 20_000 else 256)
    steps = -(-len(rows) // size)
    w = _initial(rng, context.shape[1], basis, shape)
    alpha = 0.1 * len(basis) / len(w["P"]) if shape.alpha is None else shape.alpha
    kind = {"softmax": shape.attention == "softmax", "diagonal": shape.diagonal}
    state, best, waited = (w, w, optimiser.init(w)), (np.inf, w), 0
    curves = []
    with progress("Training", shape.epochs * steps) as tick:
        for _ in range(shape.epochs):
            total = 0.0
            for picked in np.resize(rng.permutation(rows), (steps, size)):
                # A row never attends to itself in training, since a new row cannot.
                state, value = step(
                    state, *batch(picked), context, picked[:, None] == chosen, (alpha, shape.beta), **kind
                )
                total += float(value)
                tick()
            missed = sum(
                float(error(state[1], *batch(held[k : k + 512]), context, **kind)) for k in range(0, len(held), 512)
            )
            curves.append((total / steps, missed / len(held) / 2))
            best, waited = ((missed, state[1]), 0) if missed < best[0] else (best, waited + 1)
            if waited >= max(PATIENCE, PATIENT_STEPS / steps):
                break
    if not np.isfinite(best[0]):
        raise PLSError("Training diverged. Use scale=TRUE, or attention=softmax.")
    w = {name: np.asarray(value, float) for name, value in best[1].items()}
    w |= {name: orthonormal(orthonormal(w[name])[0])[0] for name in "PQ"}
    w["D"] = w["D"] * np.eye(*w["D"].shape) if shape.diagonal else w["D"]
    losses, misses = np.array(curves).T
    return w | {"softmax": np.array(int(kind["softmax"])), "loss_curve": losses, "held_out_curve": misses}, chosen
