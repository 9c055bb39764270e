"""The final model of an outcome. Each row's score in it comes from a fit without that row (Tibshirani and Efron).

Fitted to the training scores, which are overfitted, it would trust X far too much.
"""

from dataclasses import dataclass, fields, replace
from itertools import islice

import numpy as np

from ..data.study import Fold, Study
from ..errors import PLSError, warn
from ..model.heldout import HeldOut, hold_out
from ..model.method import Method
from ..model.model import Model
from ..model.risk import Risk
from ..model.task import fit
from ..preprocessing.recipe import Chain
from ..preprocessing.step import FittedStep
from ..responses.base import Outputs
from ..responses.likelihood import Cohort, Maximum
from ..responses.outcomes import RISK, SHARE, WITHOUT_X, Outcome, Residuals, final_model
from ..runtime.parallel import generator
from .driver import FoldLoop, Pooling
from .problem import Problem, for_resampling
from .units import Units, strata_of, units_of

FOLDS = 5
INNER = 5  # a random stream
LABEL = "Pre-validation"
NO_SCORE = "X's score did not predict the rows that it had not seen, so the final model gives it no weight."


def _inner_folds(study: Study, units: Units, fold: Fold) -> list[Fold]:
    """Of a fold's training rows: the same that a fit to those rows alone would draw."""
    train = fold.train(len(study))
    if fold.permutation_indices is not None:
        units = replace(units, strata=strata_of(study, units.of_row, fold.permutation_indices))
    own, numbers = np.unique(units.of_row[train]), np.empty(len(units), int)
    if len(own) < 3:
        raise PLSError(f"An outcome needs at least {units.counted(3)} to fit, since some are held out in turn.")
    numbers[units.by_stratum(own[generator(0, INNER).permutation(len(own))])] = np.arange(len(own)) % FOLDS
    of_rows = numbers[units.of_row[train]]
    return [Fold(train[of_rows == k], 0, train[of_rows != k], fold.permutation_indices) for k in np.unique(of_rows)]


def _scores(held: HeldOut, count: int | None) -> np.ndarray:
    """Folds × rows: what X adds to the risk, before any final model."""
    return (held.at(count).values - held.means)[..., 0]


@dataclass(frozen=True, eq=False)
class InnerFolds:
    """Those of some outer folds, solved together."""

    folds: list[list[Fold]]
    held: list[HeldOut]

    @classmethod
    def of(cls, problem: Problem, outer: list[Fold], pooling: Pooling | None = None) -> "InnerFolds":
        units = units_of(problem.study)
        folds = [_inner_folds(problem.study, units, fold) for fold in outer]
        every = [fold for own in folds for fold in own]
        loop = FoldLoop.of(problem, every) if pooling is None else FoldLoop(problem, every, pooling)
        return cls(folds, loop.map_batches(lambda batch: hold_out(batch, False), LABEL))

    def of_block(self, name: str) -> "InnerFolds":
        return replace(self, held=[each.blocks[name] for each in self.held])

    def final_models(self, step: Residuals, cohort: Cohort, count: int | None) -> list[Maximum]:
        scores, found = np.concatenate([each.truth.unpadded(_scores(each, count)) for each in self.held]), []
        for own in self.folds:
            rows, order = np.concatenate([fold.test for fold in own]), own[0].permutation_indices
            found.append(final_model(step, cohort.take(rows if order is None else order[rows]), scores[: len(rows)]))
            scores = scores[len(rows) :]
        return found


@dataclass(eq=False, kw_only=True)
class Finalised(HeldOut):
    by_count: dict[int, Outputs]

    def _at(self, count: int) -> Outputs:
        return self.by_count[count]


def horizon_of(times: np.ndarray) -> float:
    """The time at which predicted and observed survival are compared: the median, to two digits and no later."""
    median = float(np.median(times))
    unit = 10.0 ** (np.floor(np.log10(median)) - 1) if median else 1.0
    return float(f"{median // unit * unit:.2g}")


def _finalised(
    problem: Problem, folds: list[Fold], held: list[HeldOut], inner: InnerFolds, every_count: bool
) -> list[HeldOut]:
    response = problem.response
    assert isinstance(response, Outcome)
    step = response.step(problem.design)
    cohort = step.cohort_of(problem.study)
    horizon, counts = (
        horizon_of(cohort.times),
        held[0].counts if every_count else [held[0].chosen or held[0].counts[-1]],
    )
    found = [Finalised(**{each.name: getattr(own, each.name) for each in fields(HeldOut)}, by_count={}) for own in held]
    for count in counts:
        pending = zip(folds, inner.final_models(step, cohort, count), strict=True)
        for own, new in zip(held, found, strict=True):
            scores = _scores(own, count)
            values, called = np.zeros((*scores.shape, 3)), np.zeros(scores.shape, int)
            values[..., WITHOUT_X] = own.means[..., 0]
            for k, (fold, final) in enumerate(islice(pending, len(scores))):
                order, rows = fold.permutation_indices, slice(len(fold.test))
                test = cohort.take(fold.test if order is None else order[fold.test]).with_term(scores[k, rows])
                values[k, rows, RISK] = risks = final.predictor(test)
                values[k, rows, SHARE] = response.shares(final, risks, test.studies, horizon)
                if (cut := response.cut(final)) is not None:
                    called[k, rows] = risks >= cut
            new.by_count[count] = Outputs(values, None if response.has_times else called)
    if every_count and held[0].blocks:
        alone = {
            name: _finalised(problem, folds, [own.blocks[name] for own in held], inner.of_block(name), True)
            for name in held[0].blocks
        }
        for k, new in enumerate(found):
            new.blocks = {name: own[k] for name, own in alone.items()}
    return [*found]


def with_final_models(
    problem: Problem, folds: list[Fold], held: list[HeldOut], every_count: bool, pooling: Pooling | None = None
) -> list[HeldOut]:
    """For an outcome, the held-out rows are predicted by a final model of each fold's own training rows."""
    if not problem.response.is_outcome:
        return held
    return _finalised(problem, folds, held, InnerFolds.of(problem, folds, pooling), every_count)


def fit_problem(problem: Problem) -> Model:
    """To all its rows, with its parameters as they are."""
    model, response = problem.task.fit(), problem.response
    if not isinstance(response, Outcome):
        return model
    risk, inner = Risk.of(model), InnerFolds.of(problem, [Fold.refit()])
    cohort = risk.step.cohort_of(problem.study, risk.learnt)
    (final,) = inner.final_models(risk.step, cohort, None)
    fitted, coefficients, units = final.likelihood.cohort, final.predictor.coefficients, None
    if problem.study.subjects is not None or problem.study.x.weights is not None:
        units = units_of(problem.study).of_row[np.concatenate([fold.test for fold in inner.folds[0]])]
    learnt = risk.learnt | response.kept(final)
    learnt |= {
        "coefficients": coefficients[:-1],
        "intercepts": final.predictor.intercepts,
        "errors": final.errors(units)[:-1],
        "slope": learnt["slope"] * coefficients[-1],
        "effect": coefficients[-1:] * np.sqrt(np.cov(fitted.terms[:, -1], aweights=fitted.weights)),
        "events": cohort.events.sum(keepdims=True),
    }
    doubts = response.scarcity(cohort) + [NO_SCORE] * bool(coefficients[-1] <= 0)
    for message in doubts:
        warn(message)
    model = replace(model, solution=replace(model.solution, warnings=[*model.solution.warnings, *doubts]))
    return model.with_y_chain(Chain((FittedStep(risk.step, learnt),)))


def fit_study(method: Method, study: Study) -> Model:
    """For a study that `method.study_of` gave."""
    if not method.response.is_outcome:
        return fit(method, study)
    return fit_problem(Problem(method, for_resampling(study, None, method.design), lambda model: model))
