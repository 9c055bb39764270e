"""A model's preparation in words."""

from collections.abc import Mapping

import numpy as np

from ..prepare.covariates import Adjust
from ..prepare.imputation import Imputation
from ..prepare.preparation import Preparation
from ..prepare.repeated import ByStudy, Multilevel
from .layout import Layout
from .method import Method
from .model import Model

OF_THE_DESIGN = (Multilevel, Adjust, ByStudy)
SCALINGS = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}


def _of_chains(prepared: Preparation, fills_y: bool) -> list[str]:
    """Each block's own steps, and then those of the design, which Y may share."""
    done = []
    for side, chain in (("X", prepared.x), ("Y", prepared.y)):
        for fitted in chain.steps:
            is_idle = side == "Y" and isinstance(fitted.step, Imputation) and not fills_y
            if not is_idle and not isinstance(fitted.step, OF_THE_DESIGN):
                done.append(fitted.step.words(side, fitted.learnt))
    of_y = [fitted.step for fitted in prepared.y.steps]
    for fitted in prepared.x.steps:
        if isinstance(fitted.step, OF_THE_DESIGN):
            is_shared = any(isinstance(step, type(fitted.step)) for step in of_y)
            done.append(fitted.step.words("X", fitted.learnt) + (", and Y likewise" if is_shared else ""))
    return done


def in_order(method: Method, prepared: Preparation, layout: Layout, weighted: bool) -> str:
    """What is done to the data. `weighted` says whether the rows were given weights."""
    recipe, design = method.recipe, method.design
    done = _of_chains(prepared, fills_y=layout.y.width > 1)  # a row without its one response is dropped
    if design.study is None:
        done.append(SCALINGS[recipe.scale])
    text = ", then ".join(done)
    if recipe.balances:
        return f"{text}, with the classes weighted equally"
    if design.weights is not None or weighted:
        return f"{text}, with the rows weighted by {design.weights or 'sample_weight'}"
    return text


def of_blocks(words: Mapping[str, str]) -> str:
    """From each block's preparation. Those that are alike are named together."""
    if len(words) == 1:
        return next(iter(words.values()))
    names: dict[str, list[str]] = {}
    for name, text in words.items():
        names.setdefault(text, []).append(name)
    return "; ".join(f"for {', '.join(own)}: {text}" for text, own in names.items())


def preparation(model: Model) -> str:
    weighted, blocks = model.solution.size.weight != model.solution.size.rows, model.blocks.items()
    return of_blocks({name: in_order(own.method, own.preparation, own.layout, weighted) for name, own in blocks})


def beyond_covariates(model: Model) -> str | None:
    """For a numeric Y that was adjusted: what the covariates explain of it, and what X adds."""
    steps = [fitted for fitted in model.preparation.y.steps if isinstance(fitted.step, Adjust)]
    if not model.method.design.covariates or not steps or model.method.votes:  # a vote's gain shows only in validation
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
    if model.preparation.y.filtered_out(model.layout.y.width).any():
        found.append("Responses that were filtered out are predicted as 0, and are not scored.")
    if method.design.subject is not None and not method.classifies:
        found.append("Predictions and their errors are of each row's departure from its subject's mean.")
    if method.design.study is not None and not method.classifies:
        found.append("A new study is predicted about the mean of the studies' means, with their pooled deviation.")
    return found
