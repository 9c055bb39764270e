"""A Y that is a second block, on a par with X. It is judged by how well the held-out scores of the two agree."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.matrix import Matrix
from ..data.study import Study
from ..errors import PLSError
from ..preprocessing.design import Design
from ..preprocessing.step import Learnt, Step
from ..products import routes
from ..products.moments import Scale, Wanted
from ..products.pool import BatchRows
from .base import Estimate, Figures, Measure, Outputs, Parts, Spreads, Truth
from .classes import Classes
from .intervals import Range, Sample, ratio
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


class NoResponse(SecondBlock):
    """That of PCA."""

    is_absent = True

    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        return ()

    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        raise PLSError(
            "PCA has no response to score, tune or permute, and more components always rebuild a held-out row better. "
            "Choose them from the scree plot. `stability`, `bootstrap` and `calibrate` do apply."
        )


@dataclass(frozen=True)
class MeanCentring(Step):
    """Of class indicators, such that M / (n − 1) holds the class means of X less the mean of those means."""

    name = "class contrasts"
    learns = ("factors",)
    sets_scale = has_batch_form = True
    in_prose = "mean-centring, in which each class mean is set against the mean of the class means"

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        sums = routes.measure(block, block, Wanted(yx=False), execution)
        return {
            "factors": np.nan_to_num(ratio(np.full(block.shape[1], sums.size.freedom), sums.x.mean * sums.size.weight))
        }

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        """For one model, or for a batch."""
        factors = learnt["factors"][..., None, :]
        scaled, is_present = chunk * factors, factors > 0
        return scaled - scaled.sum(axis=-1, keepdims=True) * is_present / is_present.sum(axis=-1, keepdims=True)

    def in_batch(self, rows: BatchRows) -> None:
        own, resamples = rows.own(), rows.resamples
        totals = (resamples.weights[:, None] @ own)[:, 0]
        own[:] = self.apply({"factors": np.nan_to_num(ratio(resamples.freedom + 0 * totals, totals))}, own)

    def words(self, block: str, learnt: Learnt) -> str:
        return "the classes as contrasts of their means"


class Contrasts(SecondBlock):
    """The classes of mean-centred PLS-SVD."""

    noun = "class"
    is_labels = reads_labels = True

    def check(self, is_transformed: bool, design: Design) -> None:
        Classes().check(is_transformed, design)

    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        return (MeanCentring(),)
