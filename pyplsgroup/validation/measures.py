"""One number for how well held-out rows are predicted, from tallies that add up over folds."""

from dataclasses import dataclass

import numpy as np

from ..data.chunks import Execution
from ..data.study import Study
from ..errors import check_choice
from ..products import routes
from ..products.missing import filled, gaps_per_column
from ..products.moments import Wanted
from .design import Design
from .folds import Fold
from .heldout import Outputs

MEASURES = {"classes": ("balanced_error", "error"), "regression": ("rmse", "r2"), "symmetric": ("correlation",)}
ALIASES = {"ber": "balanced_error", "overall": "error"}
WORDS = {
    "balanced_error": "balanced error rate",
    "error": "error rate",
    "rmse": "RMSE",
    "r2": "R²",
    "correlation": "correlation",
}


def response_variances(samples: Study) -> np.ndarray:
    """With divisor n, over the cells present."""
    y = filled(samples.y, Execution()) if samples.imputed else samples.y
    present = len(y) - (gaps_per_column(samples.y, Execution()) if samples.imputed else 0)
    return routes.measure(y, y, Wanted(yx=False), Execution()).y.squares / np.maximum(present, 1)


@dataclass(frozen=True, eq=False)
class Measure:
    """A tally is (errors, counts) by class or response; for a correlation, the scores' three cross-products."""

    name: str
    weights: np.ndarray | None = None  # of the responses' mean squared errors

    @property
    def sign(self) -> int:
        """Times this, less is better."""
        return -1 if self.name in ("r2", "correlation") else 1

    def tally(self, outputs: Outputs, test: Study) -> np.ndarray:
        """Leading dimensions of the outputs are candidates."""
        values = outputs.values
        if self.name == "correlation":
            t, w = values[..., 0], values[..., 1]
            return np.stack([(t * w).sum(-1), (t * t).sum(-1), (w * w).sum(-1)], axis=-1)[..., None]
        truth = test.y[:].astype(float)
        if outputs.classes is not None:
            errors, counts = (outputs.classes != test.codes) @ truth, truth.sum(axis=0)
        else:
            present = ~np.isnan(truth)
            errors, counts = np.square(values - truth).sum(axis=-2, where=present), present.sum(axis=0)
        return np.stack(np.broadcast_arrays(errors, counts), axis=-2)

    def _of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = tallies.sum(axis=0)
        if self.name == "correlation":
            cross, bound = total[..., 0, 0], np.sqrt(total[..., 1, 0] * total[..., 2, 0])
            r = np.divide(cross, bound, out=np.zeros(bound.shape), where=bound > 0)
            return r, (1 - r * r) / np.sqrt(sizes.sum())
        counts = total[..., 1, :]
        shares = counts if self.name == "error" else counts > 0
        weights = shares / shares.sum(axis=-1, keepdims=True) if self.weights is None else self.weights
        parts = (tallies[..., 0, :] * weights / np.maximum(counts, 1)).sum(axis=-1)  # folds first
        loss = parts.sum(axis=0)
        spread = np.square(parts - np.multiply.outer(sizes / sizes.sum(), loss)).sum(axis=0)
        error = np.sqrt(spread * len(sizes) / max(len(sizes) - 1, 1))
        if self.name == "rmse":
            return np.sqrt(loss), np.sqrt(loss + error) - np.sqrt(loss)
        return (1 - loss if self.name == "r2" else loss), error

    def score(self, tallies: list[np.ndarray], folds: list[Fold]) -> tuple[np.ndarray, np.ndarray]:
        """The mean over repeats, and its standard error over the folds of a repeat."""
        stacked = np.array(tallies)
        repeats, sizes = np.array([(fold.repeat, len(fold.test)) for fold in folds]).T
        each = np.array([self._of_repeat(stacked[repeats == r], sizes[repeats == r]) for r in np.unique(repeats)])
        single = len(each) == len(folds) > 1  # as from ShuffleSplit: the repeats are all there is to compare
        return each[:, 0].mean(axis=0), each[:, 0].std(axis=0, ddof=1) if single else each[:, 1].mean(axis=0)

    def baseline(self, samples: Study, folds: list[Fold], means: list[np.ndarray]) -> float:
        """With no model: always the largest class, the training fold's mean, or no correlation."""
        if self.name == "correlation":
            return 0.0
        tallies = []
        largest = None if samples.codes is None else np.bincount(samples.codes).argmax()
        for fold, mean in zip(folds, means, strict=True):
            guess = Outputs(mean, None if largest is None else np.full(len(fold.test), largest))
            tallies.append(self.tally(guess, samples.take(fold.test)))
        return float(self.score(tallies, folds)[0])

    def beats(self, score: float, error: float, baseline: float) -> bool:
        """By more than two standard errors: noise alone comes out ahead about half the time."""
        return bool(self.sign * (baseline - score) > 2 * error + 1e-12 * abs(baseline))


def measure_for(design: Design, name: str | None = None) -> Measure:
    """Several responses are scored by their mean R², in which no response's units count more."""
    choices, q = MEASURES[design.kind], design.samples.y.shape[1]
    name = choices[design.kind == "regression" and q > 1] if name is None else str(name).lower()
    name = ALIASES.get(name, name)
    check_choice("measure", name, choices)
    if design.kind != "regression":
        return Measure(name)
    variances = response_variances(design.samples)
    live = variances > 0
    return Measure(
        name, np.full(q, 1 / q) if name == "rmse" else live / np.where(live, variances, 1) / max(live.sum(), 1)
    )
