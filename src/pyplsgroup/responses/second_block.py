"""A Y that is a second block, on a par with X. It is judged by how well the held-out scores of the two agree."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..data.study import Study
from ..preprocessing.design import Design
from .base import Estimate, Figures, Measure, Outputs, Parts, Spreads, Truth
from .intervals import Range, Sample
from .numbers import Numbers


class Correlation(Measure):
    """Of held-out scores, about the training means. A tally is their three cross-products."""

    has_fold_errors = False

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        t, w = (outputs.values[..., side] * truth.counts**0.5 for side in (0, 1))
        return np.stack([np.vecdot(t, w), np.vecdot(t, t), np.vecdot(w, w)], axis=-1)[..., None]

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        return Outputs(np.zeros((*truth.present.shape, 2)))

    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        total = tallies[..., 0].sum(axis=-2)
        cross, bound = total[..., 0], np.sqrt(total[..., 1] * total[..., 2])
        r = np.divide(cross, bound, out=np.zeros(bound.shape), where=bound > 0)
        return Estimate(r, (1 - r * r) / np.sqrt(sizes.sum()))

    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        return sample.correlation(score, outputs.values[:, 0], outputs.values[:, 1])

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        t, w = outputs.values.T
        return Parts(correlation(t, w, 1.0 if sample.weights is None else sample.weights), sample.of_correlation(t, w))

    def beats_chance(self, score: float, baseline: float, rows: float, threshold: float, y: Matrix) -> bool:
        """Fisher's z."""
        return bool(np.arctanh(min(score, 1 - 1e-15)) * np.sqrt(max(rows - 3, 0)) > threshold)


def correlation(t: np.ndarray, w: np.ndarray, weights: np.ndarray | float = 1.0) -> float:
    """Of held-out scores, about the training means: so it does not depend on each fold's signs."""
    t, w = t * weights**0.5, w * weights**0.5
    return float(t @ w / (np.sqrt(t @ t) * np.sqrt(w @ w) or 1))


class SecondBlock(Numbers):
    """Its held-out outputs are one component's X and Y scores, as two columns."""

    measures = ("correlation",)
    predicts = False

    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        return Correlation("correlation")

    def figures(self, truth: np.ndarray, outputs: Outputs, weights: np.ndarray | None, spread: Spreads) -> Figures:
        t, w = outputs.values.T
        return Figures({"correlation": correlation(t, w, 1.0 if weights is None else weights)}, {})

    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        return {"x_score": outputs.values[:, 0], "y_score": outputs.values[:, 1]}

    def warnings(
        self, study: Study, design: Design, rows: np.ndarray, truth: np.ndarray, outputs: Outputs
    ) -> list[str]:
        return []
