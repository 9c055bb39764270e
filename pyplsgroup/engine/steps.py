"""A model's preparation in words."""

import numpy as np

from ..prepare.covariates import Adjust
from ..prepare.imputation import Imputation
from .model import Model

SCALINGS = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}


def preparation(model: Model) -> str:
    """What was done to the data, in order. Filling is listed where a step follows it, and is always in the notes."""
    recipe, roles, done = model.method.recipe, model.method.roles, []
    for side, chain in (("X", model.preparation.x), ("Y", model.preparation.y)):
        steps = list(chain.steps)
        if steps and isinstance(steps[-1].step, Imputation):
            steps.pop()
        done += [fitted.step.words(side, fitted.learnt) for fitted in steps]
    if roles.study is None:
        done.append(SCALINGS[recipe.scale])
    text, size = ", then ".join(done), model.solution.size
    if recipe.balances:
        return f"{text}, with the classes weighted equally"
    if roles.weights is not None or size.weight != size.rows:
        return f"{text}, with the rows weighted by {roles.weights or 'sample_weight'}"
    return text


def beyond_covariates(model: Model) -> str | None:
    """For a numeric Y that was adjusted: what the covariates explain of it, and what X adds."""
    steps = [fitted for fitted in model.preparation.y.steps if isinstance(fitted.step, Adjust)]
    if not steps:
        return None
    solution, varies = model.solution, model.solution.y.norms > 0
    alone = np.zeros(len(varies))
    alone[~model.preparation.y.filtered_out(len(varies))] = steps[0].learnt["explained"]
    predictor = solution.predictor()
    head = predictor.head.T
    gained = np.vecdot(head, 2 * predictor.products.T - head @ predictor.gram)  # the fall in the sum of squares
    added = (1 - alone) * gained / np.where(varies, solution.y.norms**2, np.inf)
    count = max(int(varies.sum()), 1)
    return (
        f"On the training rows the covariates alone explain {alone[varies].sum() / count:.1%} of the variance of Y, "
        f"and X adds {added.sum() / count:.1%}. Validation says how much of that holds for new rows."
    )


def unit_notes(model: Model) -> list[str]:
    """On the units that predictions are in, where those are not Y's own."""
    method, found = model.method, []
    if method.options.y_transform and model.layout.y.width > 1:
        found.append("With several responses, predictions and their errors are in the units that transform.y gives.")
    if method.roles.subject is not None and not method.classifies:
        found.append("Predictions and their errors are of each row's departure from its subject's mean.")
    if method.roles.study is not None and not method.classifies:
        found.append("For a study that was not in training, predictions and their errors are in standardised units.")
    return found
