"""Responses that are numbers, judged by their squared error."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.matrix import Matrix
from ..data.study import Study
from ..errors import OptionError, counted, listing
from ..preprocessing.columns import Present
from ..preprocessing.design import BALANCED, Design
from ..preprocessing.levels import ResponseByStudy
from ..preprocessing.missing import MeanImputation, imputation_for
from ..preprocessing.recipe import Restorer, with_imputation
from ..preprocessing.step import FittedStep, Step
from ..products import routes
from ..products.moments import Scale, Wanted
from ..solver.prediction import Predictor
from .base import (
    Baseline,
    Estimate,
    Figures,
    Measure,
    Outputs,
    Parts,
    Response,
    Spreads,
    Truth,
    mean_loss,
    mean_present,
)
from .intervals import Range, Sample, column_means, ratio

GROSS = 5.0  # the fewest robust standard deviations
RISK = 0.01  # that Gaussian errors have any that is called gross
EFFICIENCY = 0.37  # of the median absolute deviation
AGREEMENT = ("bias", "sep", "rpd", "slope")
TYPICAL_ROWS = 2000  # are enough to measure it


def response_variances(study: Study) -> np.ndarray:
    """Over the cells present, with their total weight as the divisor."""
    y, counts = replace(study.y, weights=study.x.weights), study.x.row_weights().sum()
    if study.has_gaps:
        present = Present.of(y, Execution())
        y, counts = FittedStep(MeanImputation(), {"fill": present.mean}).on(y, Execution()), present.count
    return routes.measure(y, y, Wanted(yx=False), Execution()).y.squares / np.where(counts > 0, counts, 1)


@dataclass(frozen=True, eq=False)
class SquaredError(Measure):
    weights: np.ndarray  # of the responses' mean squared errors

    def tally(self, outputs: Outputs, truth: Truth) -> np.ndarray:
        return np.stack(np.broadcast_arrays(*truth.squared_errors(outputs.values)), axis=-2)

    def no_model(self, truth: Truth, means: np.ndarray) -> Outputs:
        return Outputs(np.broadcast_to(means, (*truth.present.shape, truth.width)))

    def of_repeat(self, tallies: np.ndarray, sizes: np.ndarray) -> Estimate:
        loss, error = mean_loss(tallies, self.weights, sizes)
        if self.name == "rmse":
            return Estimate(np.sqrt(loss), np.sqrt(loss + error) - np.sqrt(loss))
        return Estimate(1 - loss, error)

    def interval(self, sample: Sample, score: float, truth: np.ndarray, outputs: Outputs) -> Range:
        return sample.squared_error(self.name, score, truth, outputs.values)

    def parts(self, sample: Sample, truth: np.ndarray, outputs: Outputs) -> Parts:
        counts = ~np.isnan(truth) * (1.0 if sample.weights is None else sample.weights[:, None])
        shares = counts / np.maximum(counts.sum(axis=0), 1e-300)
        losses = np.nan_to_num(np.square(outputs.values - truth)) * shares
        loss, influence = (
            float(losses.sum(axis=0) @ self.weights),
            (losses - shares * losses.sum(axis=0)) @ self.weights,
        )
        return (
            Parts(loss**0.5, influence / (2 * loss**0.5 or 1)) if self.name == "rmse" else Parts(1 - loss, -influence)
        )

    def beats_chance(self, score: float, baseline: float, rows: float, threshold: float, y: Matrix) -> bool:
        """A likelihood ratio. Unrelated responses average each other's luck out."""
        left = (score / baseline) ** 2 if self.name == "rmse" else (1 - score) / (1 - baseline)
        return bool(max(rows - 2, 0) * -np.log(max(left, 1e-30)) > threshold**2 * _leading_share(y, self.weights))

    def baseline(self, score: float, study: Study, design: Design, studies: np.ndarray | None) -> Baseline:
        """With no component, a model still predicts from its subjects, covariates and any study that it knows."""
        return Baseline.knowing(score, [design.subject, *design.covariates, None if studies is None else design.study])


def mean_squares(truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    return column_means(np.square(values - truth), weights)


def regression_figures(errors: np.ndarray, variances: np.ndarray, before: np.ndarray | None = None) -> Figures:
    """From mean squared errors. `q2` sets them against `before`, the fitted ones with a component fewer."""
    each = {"rmse": np.sqrt(errors), "r2": 1 - ratio(errors, variances)}
    overall = {"rmse": float(np.sqrt(mean_present(errors))), "r2": mean_present(each["r2"])}
    if before is not None:
        each["q2"] = 1 - ratio(errors, before * (before > 1e-12 * variances))
        left = mean_present(ratio(before, variances))
        overall["q2"] = 1 - (1 - overall["r2"]) / left if left > 1e-12 else np.nan
    return Figures(overall, each)


def with_agreement(
    figures: Figures, truth: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None
) -> Figures:
    """With those of a calibration in chemometrics. They are overall figures only if there is one response.

    The bias is the mean of predicted − observed, SEP its standard deviation, and RPD that of the response over SEP.
    The slope is of the predicted on the observed.
    """
    errors, known = values - truth, ~np.isnan(truth)
    rows = known.sum(axis=0) if weights is None else np.maximum(known.sum(axis=0), weights @ known)  # as in a fit
    bias, centred = column_means(errors, weights), truth - column_means(truth, weights)
    spread, variances = mean_squares(errors, bias, weights), column_means(np.square(centred), weights)
    each = {"bias": bias, "sep": np.sqrt(spread * ratio(rows, rows - 1)), "rpd": np.sqrt(ratio(variances, spread))}
    each = figures.each | each | {"slope": 1 + ratio(column_means(errors * centred, weights), variances)}
    return Figures(
        figures.overall
        | {name: float(own[0]) for name, own in each.items() if len(own) == 1 and name not in figures.overall},
        each,
    )


def _medians(values: np.ndarray) -> np.ndarray:
    """Of each column's cells that are present, or NaN if none is. It is many times quicker than `nanmedian`."""
    return np.sort(values, axis=0)[np.count_nonzero(~np.isnan(values), axis=0) // 2, np.arange(values.shape[1])]


def gross_errors(names: pd.Index, rows: np.ndarray, errors: np.ndarray, where: str) -> list[str]:
    """`errors` has a column for each response, with NaN for a gap. Repeats give a row several times."""
    from scipy.special import stdtrit

    typical = slice(None, None, -(-len(errors) // TYPICAL_ROWS))
    sizes = np.abs(errors - _medians(errors[typical]))
    spreads, sizes = 1.4826 * _medians(sizes[typical]), np.nan_to_num(sizes)
    sizes = (sizes / np.where(spreads > 1e-9 * sizes.max(axis=0), spreads, np.inf)).max(axis=1)
    sizes = np.bincount(rows, sizes) / np.maximum(np.bincount(rows), 1)
    limit = max(GROSS, -stdtrit(EFFICIENCY * len(names), RISK / 2 / len(names) / errors.shape[1]))
    gross = np.flatnonzero(sizes > limit)
    if not len(gross):
        return []
    return [
        f"Gross errors {where}: {counted(len(gross), 'sample')} ({listing(names[gross[np.argsort(-sizes[gross])]], 5)})"
        f", by up to {sizes.max():,.0f} times the usual error. Check them for a slip in typing or labelling."
    ]


def prediction_columns(names: pd.Index, **blocks: np.ndarray) -> dict[str, np.ndarray]:
    """`predicted` for one response, and `predicted_fat`, `predicted_protein` for several."""
    ends = [""] if len(names) == 1 else [f"_{name}" for name in names]
    return {what + end: block[:, k] for k, end in enumerate(ends) for what, block in blocks.items()}


def _leading_share(y: Matrix, weights: np.ndarray) -> float:
    """Of the weighted responses' variance, in their first principal component. A sample of rows errs upwards."""
    if len(weights) == 1:
        return 1.0
    values = y[:].astype(float)
    values -= np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1)
    values = np.nan_to_num(values) * np.sqrt(weights)
    variances = np.linalg.eigvalsh(values @ values.T if len(values) < len(weights) else values.T @ values)
    return float(variances[-1] / variances.sum()) if variances[-1] > 0 else 1.0


class Numbers(Response):
    measures: ClassVar[tuple[str, ...]] = ("rmse", "r2")

    def check(self, is_transformed: bool, design: Design) -> None:
        if design.weights == BALANCED:
            raise OptionError("weights=balanced evens out classes, so it needs a -DA method.", "weights")

    def steps(self, transforms: tuple[Step, ...], missing: str, design: Design, scale: Scale) -> tuple[Step, ...]:
        steps = with_imputation(transforms, imputation_for(missing) and MeanImputation()) + design.projection
        return steps if design.study is None else (*steps, ResponseByStudy(design.study, scale))

    def outputs(self, predictor: Predictor, scores: np.ndarray, restorer: Restorer) -> Outputs:
        return Outputs(restorer(predictor.responses(scores)))

    def measure(self, name: str | None, study: Study, variances: Callable[[], np.ndarray]) -> Measure:
        """Several responses are scored by their mean R², in which no response's units count more."""
        width = study.y.shape[1]
        if name == "rmse" or (name is None and width == 1):
            return SquaredError("rmse", np.full(width, 1 / width))
        varies = (each := variances()) > 0
        return SquaredError("r2", varies / np.where(varies, each, 1) / max(varies.sum(), 1))

    def figures(self, truth: np.ndarray, outputs: Outputs, weights: np.ndarray | None, spread: Spreads) -> Figures:
        found = regression_figures(mean_squares(truth, outputs.values, weights), spread.variances, spread.errors_before)
        if spread.fitted_errors is not None:
            found.each["rmse_training"] = np.sqrt(spread.fitted_errors)
        return with_agreement(found, truth, outputs.values, weights)

    def columns(self, names: pd.Index, truth: np.ndarray, outputs: Outputs) -> dict[str, np.ndarray]:
        return prediction_columns(names, observed=truth, predicted=outputs.values)

    def warnings(
        self, study: Study, design: Design, rows: np.ndarray, truth: np.ndarray, outputs: Outputs
    ) -> list[str]:
        return gross_errors(study.x.sample_names(), rows, outputs.values - truth, "in cross-validation")
