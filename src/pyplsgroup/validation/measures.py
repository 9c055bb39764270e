"""One number for how well held-out rows are predicted, from tallies that add up over folds."""

from dataclasses import replace

import numpy as np

from ..data.block import Matrix
from ..data.study import Fold
from ..errors import check_choice
from ..prepare.preparation import learn_chain
from ..responses.base import Measure
from ..responses.numbers import response_variances
from .problem import AnyProblem, ForeignProblem

ALIASES = {"ber": "balanced_error", "overall": "error"}


def truth_variances(problem: AnyProblem, folds: list[Fold]) -> np.ndarray:
    """The same, in the units in which the folds are judged, which steps on Y may change."""
    study = problem.study
    if isinstance(problem, ForeignProblem) or not problem.method.recipe.without_imputation().y:
        return response_variances(study)
    recipe, execution, truths = problem.method.recipe, problem.method.execution, []
    first = [fold for fold in folds if fold.repeat == 0]
    for fold in first:
        training, test = study.take(fold.train(len(study))), study.take(fold.test)
        chain = learn_chain(recipe.y, recipe.weighted_blocks(training)[1], study.has_gaps, execution)[1]
        truths.append(chain.comparable(test.y, test.x, execution))
    tested = recipe.weighted_blocks(study)[0].take(np.concatenate([fold.test for fold in first]))
    return response_variances(replace(study, x=tested, y=Matrix(np.concatenate(truths)), has_gaps=True))  # of a filter


def measure_for(problem: AnyProblem, name: str | None, folds: list[Fold]) -> Measure:
    if name is not None:
        name = ALIASES.get(str(name).lower(), str(name).lower())
        check_choice("measure", name, problem.response.measures)
    return problem.response.measure(name, problem.study, lambda: truth_variances(problem, folds))
