"""A fitted model in words."""

from typing import Any

import numpy as np
import pandas as pd

from ..errors import counted, listing

PREFIXES = {"Lasso": "s", "GroupLasso": "g", "SparseGroupLasso": "sg", "SubgroupLasso": "sgs"}
NAMES = {"PLSW2A": "PLS-W2A", "PLSC": "PLS-SVD", "RCCA": "CCA", "GradientPLS": "gradPLS", "AttentionPLS": "attnPLS"}


def _penalties(estimator: Any) -> dict[str, Any]:
    return {side: estimator._state.params.get(f"{side.lower()}_penalty") for side in "XY"}


def method_name(estimator: Any) -> str:
    prefix = next(
        (PREFIXES[type(penalty).__name__] for penalty in _penalties(estimator).values() if penalty is not None), ""
    )
    return prefix + NAMES.get(type(estimator).__name__, "PLS") + "-DA" * estimator._classify


def notes(estimator: Any) -> list[str]:
    """What a reader should know about the data and the fit."""
    model, state = estimator._model, estimator._state
    found = [*model.warnings, *state.notes]
    for side, penalty in _penalties(estimator).items():
        half, groups = estimator._half(side.lower()), state.groups.get(side)
        found += groups.notes if groups else ()
        if groups and half.group_norms is None:
            found.append(
                f"This method has no group penalty on {side}, so the groups serve only to report the selection."
            )
        if penalty is not None and penalty.keep is None:
            found.append(
                f"keep{side} was not given, "
                f"so every {'column' if half.group_norms is None else 'group'} of {side} is kept."
            )
        if penalty is not None and model.mode == "cca":
            found.append(
                f"In CCA the penalty acts on the whitened weights of {side}: the canonical coefficients are not sparse."
            )
        if len(constant := state.names(side)[half.norms == 0]) and not (side == "Y" and estimator._classify):
            found.append(
                f"{side} has {counted(len(constant), 'constant column')}, with weight 0: {listing(constant, 3)}."
            )
    return found


def component_table(estimator: Any) -> pd.DataFrame:
    model, state = estimator._model, estimator._state
    table = pd.DataFrame(index=pd.RangeIndex(1, model.components + 1, name="component"))
    for side, penalty in _penalties(estimator).items():
        if (side == "X" and estimator._linear) or penalty is not None:
            table[f"{side} selected"] = np.count_nonzero(estimator._half(side.lower()).weights, axis=0)
            if state.groups.get(side):
                chosen = estimator.selected(side.lower(), by="group")["component"]
                table[f"{side} groups"] = np.bincount(chosen, minlength=model.components + 1)[1:]
    if estimator._symmetric:
        table["correlation" if model.mode == "cca" else "covariance"] = model.strengths
    if model.gram is not None:
        table["X variance"], table["Y variance"] = model.explained(model.x), model.explained(model.y)
    if estimator._nested:
        table["iterations"] = model.iterations
    return table


def headline(estimator: Any) -> str:
    model, state = estimator._model, estimator._state
    response = counted(state.width("Y"), "class" if estimator._classify else "response")
    return (
        f"{method_name(estimator)} with {counted(model.components, 'component')}: "
        f"{counted(model.n, 'sample')}, {counted(state.width('X'), 'feature')}, {response}"
    )


def summarise(estimator: Any) -> str:
    model, state = estimator._model, estimator._state
    scaling = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}[
        state.params["scale"]
    ]
    transform = f"{state.params['x_transform']} of X, then " if state.params["x_transform"] else ""
    lines = [headline(estimator), *([f"Formula: {state.formula}"] if state.formula else [])]
    lines.append(f"Preparation: {transform}{scaling}. Route: {model.route}.")
    if not estimator._nested and len(curve := estimator.loss_curve_):
        steps = counted(estimator.n_iter_, "iteration" if estimator._linear else "epoch")
        lines.append(f"The loss went from {curve[0]:.5g} to {curve[-1]:.5g} in {steps}.")
    if model.components:
        share = "{:.1%}".format
        formats = {"X variance": share, "Y variance": share}
        lines += [
            "",
            component_table(estimator)
            .reset_index()
            .to_string(index=False, formatters=formats, float_format="{:.4g}".format),
        ]
    for side, penalty in _penalties(estimator).items():
        if penalty is not None and penalty.keep is not None and model.components:
            by = "feature" if estimator._half(side.lower()).group_norms is None else "group"
            lines += ["", f"Selected {by}s of {side}, largest weights first:"]
            lines += [
                f"  {h}: {listing(rows[by], 6)}"
                for h, rows in estimator.selected(side.lower(), by).groupby("component")
            ]
    if found := notes(estimator):
        lines += ["", *(f"Note: {note}" for note in found)]
    return "\n".join(lines)
