"""Folding a model's affine steps into coefficients on the values that those steps are given."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.matrix import spans
from ..preprocessing.covariates import EXPLAINED, INTERCEPT, Adjust, Covariate
from ..preprocessing.levels import ByStudy
from ..preprocessing.missing import Imputation
from ..preprocessing.step import FittedStep, Step
from ..preprocessing.transforms import Filter, Transform
from ..responses.outcomes import Residuals
from ..responses.second_block import MeanCentring
from .model import Model

PROBED_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Affine:
    """Outputs from columns of X and from covariates. An array's first axis is the study, and its last the output."""

    features: np.ndarray
    terms: dict[Covariate, np.ndarray]

    def plus(self, terms: dict[Covariate, np.ndarray]) -> "Affine":
        zeros = np.zeros(self.features.shape[::2])
        return replace(
            self, terms={term: self.terms.get(term, zeros) + terms.get(term, zeros) for term in self.terms | terms}
        )

    def times(self, factors: np.ndarray) -> "Affine":
        factors = np.atleast_2d(factors)
        return Affine(self.features * factors[:, None], {term: own * factors for term, own in self.terms.items()})

    def after(self, fitted: FittedStep, width: int) -> "Affine":
        """The same outputs from the columns before this step, of which there are so many."""
        step, learnt, features = fitted.step, fitted.learnt, self.features
        if isinstance(step, ByStudy):
            features = features / np.where(learnt["divisors"] > 0, learnt["divisors"], np.inf)[..., None]
            return replace(self, features=features).plus({INTERCEPT: -(learnt["means"][:, None] @ features)[:, 0]})
        if isinstance(step, Adjust):
            features = features * (learnt["explained"] < EXPLAINED)[:, None]
            return replace(self, features=features).plus(
                {term: -own @ features for term, own in step.fitted(learnt).items()}
            )
        earlier = np.zeros((len(features), width, features.shape[2]))
        if (kept := step.kept(learnt)) is not None:
            earlier[:, kept] = features
        else:
            for span in spans(width, max(1, PROBED_CELLS // width)):
                earlier[:, span] = step.apply(learnt, np.eye(span.stop - span.start, width, span.start)) @ features
        return replace(self, features=earlier)


def is_affine(step: Step) -> bool:
    return step.is_linear or isinstance(step, Filter | Adjust | ByStudy)


@dataclass(frozen=True, eq=False)
class Folded:
    """One block's model: some steps, an affine map, and any transforms of the response that are then undone."""

    first: list[FittedStep]  # up to the last that is not affine
    columns: np.ndarray  # those of the block that they pass on, for which the map has coefficients
    affine: Affine
    undone: list[Step]
    studies: np.ndarray | None

    @classmethod
    def of(cls, model: Model, distance: str) -> "Folded":
        steps, columns = model.preparation.x.steps, [np.arange(model.layout.x.width)]
        for fitted in steps:
            kept = fitted.step.kept(fitted.learnt)
            columns.append(columns[-1] if kept is None else columns[-1][kept])
        studies = next((fitted.learnt["studies"] for fitted in steps if isinstance(fitted.step, ByStudy)), None)
        affine, left = _of_prepared(model, distance, columns[-1], 1 if studies is None else len(studies)), len(steps)
        while left and is_affine(steps[left - 1].step):
            left -= 1
            affine = affine.after(steps[left], len(columns[left]))
        affine, undone = _restored(model, affine) if distance == "max" else (affine, [])
        return cls(list(steps[:left]), columns[left], affine, undone, studies)


def _of_prepared(model: Model, distance: str, columns: np.ndarray, studies: int) -> Affine:
    """The squared distances to the centroids differ only by what is linear in the scores, so the rest is dropped."""
    solution, count = model.solution, model.components
    predictor, x = solution.predictor(), solution.x
    slopes, start = predictor.used(np.eye(count)) @ (predictor.head * predictor.scale), predictor.mean
    if model.method.response.is_absent:
        slopes, start = np.eye(count), np.zeros(count)
    elif distance != "max" and count:
        sizes = np.sqrt(solution.score_gram().diagonal() / solution.size.weight)[:, None]
        values = predictor.decisions(np.eye(count + 1, count) * sizes.T, distance)
        values -= values.mean(axis=1, keepdims=True)
        slopes, start = (values[:-1] - values[-1]) / sizes, values[-1]
    features = x.rotations / x.scale[:, None] @ slopes
    return Affine(
        np.tile(features[columns], (studies, 1, 1)), {INTERCEPT: np.tile(start - x.mean @ features, (studies, 1))}
    )


def _restored(model: Model, affine: Affine) -> tuple[Affine, list[Step]]:
    """As the `Restorer` leads predictions back."""
    chain, width, undone = model.preparation.y, model.layout.y.width, []
    for fitted in () if chain.filtered_out(width).any() else reversed(chain.steps):
        step, learnt = fitted.step, fitted.learnt
        if isinstance(step, MeanCentring):
            break
        if isinstance(step, Residuals):
            slopes = Adjust(step.covariates).slopes(learnt, learnt["coefficients"][:, None])
            start = (learnt["intercepts"] - learnt["slope"] * learnt["mean"])[:, None]
            affine = affine.times(learnt["slope"]).plus({INTERCEPT: start} | slopes)
        elif isinstance(step, ByStudy):
            affine = affine.times(learnt["divisors"]).plus({INTERCEPT: learnt["means"]})
        elif isinstance(step, Adjust):
            affine = affine.plus(step.fitted(learnt))
        elif isinstance(step, Transform) and width > 1:
            break
        elif not isinstance(step, Imputation | Filter):
            undone.append(step)
    return affine, undone
