"""A fitted model in words."""

import numpy as np
import pandas as pd

from ..data.spelling import lookalike_warnings
from ..errors import counted, listing
from ..solver.vote import Vote, class_shares
from .model import Model
from .notebook import card, flat
from .selection import component_index, selected, selection_unit
from .steps import beyond_covariates, preparation, unit_notes

SCREEN_ROWS, SCREEN_COLUMNS = 40, 100


def _block_notes(model: Model, side: str) -> list[str]:
    part, columns, penalty = model.part(side), model.columns(side), model.method.penalties.get(side)
    found: list[str] = []
    if columns.groups is not None:
        found += columns.groups.notes
        if part.group_norms is None:
            use = "report the selection" if columns.groups.used is None else "leave out columns and to report"
            found.append(f"This method has no group penalty on {side}, so the groups serve only to {use}.")
    if penalty is not None and penalty.keep is None:
        unit = "column" if part.group_norms is None else "group"
        found.append(f"keep{side} was not given, so every {unit} of {side} is kept.")
    if penalty is not None and model.method.mode.whitens:
        found.append(
            f"In CCA the penalty acts on the whitened weights of {side}: the canonical coefficients are not sparse."
        )
    if side == "Y" and model.solution.is_rotated and model.method.options.n_components == 1 < model.solution.predictive:
        found.append("ncomp=1 was not used: OPLS has a predictive component for each dimension of Y.")
    if side == "Y" and model.layout.classes is not None:
        found += lookalike_warnings(model.layout.classes, side)
    chain = model.preparation.x if side == "X" else model.preparation.y
    constant = columns.names[(part.norms == 0) & ~chain.filtered_out(columns.width)]
    if len(constant) and not (side == "Y" and model.method.classifies):
        found.append(f"{side} has {counted(len(constant), 'constant column')}, with weight 0: {listing(constant, 3)}.")
    return found


def _vote_notes(model: Model, vote: Vote) -> list[str]:
    found, shares = [], class_shares(vote.rule, np.array(list(vote.weights.values())))
    if model.method.classifies and vote.rule != "average" and len(shares) > 1 and shares.max() > 0.5:
        found.append(
            f"The vote is in effect that of the block {list(model.blocks)[shares.argmax()]!r} alone: no other can "
            "outvote it, so it decides every sample that has it. With vote=average, every block counts."
        )
    for name, block in model.blocks.items():
        if block.components < model.components:
            found.append(
                f"The block {name!r} holds only {counted(block.components, 'component')} of the {model.components}."
            )
    return found


def _held_rows(model: Model) -> list[str]:
    """Attention looks at training rows, and so does `missing=knn`."""
    steps = [fitted.step for block in model.blocks.values() for fitted in block.preparation.x.steps]
    if not (model.solution.holds_rows or any("donors" in step.learns for step in steps)):
        return []
    return [
        "The model and its saved file hold training rows of X, without their IDs. Share them as you would the data."
    ]


def notes(model: Model) -> list[str]:
    """What a reader should know about the data and the fit."""
    of_x = [] if model.vote is None else _vote_notes(model, model.vote)
    for name, own in model.blocks.items():
        of_x += [note if own is model else f"In the block {name!r}: {note}" for note in _block_notes(own, "X")]
    of_fit = [*model.solution.warnings, *model.provenance.notes, *of_x, *_block_notes(model, "Y"), *unit_notes(model)]
    return of_fit + _held_rows(model) + ([] if model.calibration is None else model.calibration.doubts())


def doubts(model: Model) -> list[str]:
    """Those of the notes that are warnings."""
    classes = model.layout.classes
    return [*model.solution.warnings, *([] if classes is None else lookalike_warnings(classes, "Y"))]


def selecting_sides(model: Model) -> list[str]:
    """The blocks whose weights are worth listing: X, and Y if it has a penalty."""
    if not model.method.linear:
        return []
    return ["X", "Y"] if "Y" in model.method.penalties else ["X"]


def component_table(model: Model) -> pd.DataFrame:
    tables = {name: _components(block) for name, block in model.blocks.items()}
    if model.vote is None:
        return model.layout.stacked(tables)
    for table, agreements in zip(tables.values(), model.vote.agreements, strict=True):
        table["correlation with Y"] = agreements[: len(table)]
    table = model.layout.stacked(tables).sort_index(kind="stable")
    if "X groups" in table:
        table.insert(2, "X groups", table.pop("X groups").astype("Int64").astype(object).fillna(""))
    return table[[*table.columns.drop("iterations"), "iterations"]]


def _components(model: Model) -> pd.DataFrame:
    solution, mode = model.solution, model.method.mode
    table = pd.DataFrame(index=component_index(model.components))
    if solution.is_rotated:
        table["kind"] = np.where(np.arange(model.components) < solution.predictive, "predictive", "orthogonal")
    for side in selecting_sides(model):
        table[f"{side} selected"] = np.count_nonzero(model.part(side).weights, axis=0)
        if model.columns(side).groups is not None:
            components = selected(model, side, by="group")["component"]
            table[f"{side} groups"] = np.bincount(components, minlength=model.components + 1)[1:]
    if mode.symmetric:
        table["correlation" if mode.whitens else "covariance"] = solution.strengths
    if solution.covariance_norm is not None:
        table["covariance share"] = np.square(solution.strengths / solution.covariance_norm.item())
    if solution.gram is not None:
        table["X variance"] = solution.explained(solution.x)
        table["Y variance"] = solution.explained(solution.y)
        if not mode.symmetric:
            table["R2X"], table["R2Y"] = table["X variance"].cumsum(), table["Y variance"].cumsum()
    if model.method.nested:
        table["iterations"] = solution.iterations
    return table


def explained_in_all(model: Model) -> dict[str, float]:
    """R2X and R2Y, for a model that predicts from one set of scores."""
    if not model.method.has_one_regression:
        return {}
    solution = model.solution
    return {"R2X": float(solution.explained(solution.x).sum()), "R2Y": float(solution.explained(solution.y).sum())}


def headline(model: Model) -> str:
    samples, features = counted(model.solution.size.rows, "sample"), counted(model.layout.x.width, "feature")
    if model.layout.named_blocks:
        features += f" in {counted(len(model.blocks), 'block')}"
    responses = counted(model.layout.y.width, "class" if model.method.classifies else "response")
    return f"{model.method.label} with {counted(model.components, 'component')}: {samples}, {features}, {responses}"


def _training(model: Model) -> list[str]:
    curve = model.solution.loss_curves.get("training", np.zeros(0))
    if not len(curve):
        return []
    steps = counted(int(model.solution.iterations.max(initial=1)), "iteration" if model.method.linear else "epoch")
    return [f"The loss went from {curve[0]:.5g} to {curve[-1]:.5g} in {steps}."]


def _selection(model: Model, side: str, name: str, most: int) -> list[str]:
    penalty = model.method.penalties.get(side)
    if penalty is None or penalty.keep is None:
        return []
    by = selection_unit(model, side)
    lines = [f"Selected {by}s of {name}, largest weights first:"]
    if most < model.components:
        lines[0] = f"{lines[0][:-1]} ({most} of {counted(model.components, 'component')}):"
    for component, rows in list(selected(model, side, by).groupby("component"))[:most]:
        lines.append(f"  {component}: {listing(rows[by], 6)}")
    return lines


def selections(model: Model, most: int) -> list[list[str]]:
    """Lines for each penalised block, on its first so many components."""
    of_x = [_selection(block, "X", name, most) for name, block in model.blocks.items()]
    return [lines for lines in (*of_x, _selection(model, "Y", "Y", most)) if lines]


def vote_in_words(vote: Vote) -> str:
    weights = ", ".join(f"{name} {weight:.3f}" for name, weight in vote.weights.items())
    return "Vote: average." if vote.rule == "average" else f"Vote: {vote.rule}, where the blocks weigh {weights}."


def origin(model: Model) -> list[str]:
    """The formula and the sample IDs."""
    formula, identity = model.provenance.formula, model.provenance.identity
    return [f"Formula: {formula}"] * bool(formula) + [f"Sample IDs: {identity}."] * bool(identity)


def description(model: Model) -> list[str]:
    """How the model was made."""
    lines = [*origin(model), f"Preparation: {preparation(model)}. Route: {model.solution.route}."]
    lines += _training(model) + ([] if model.vote is None else [vote_in_words(model.vote)])
    if added := beyond_covariates(model):
        lines.append(added)
    return lines if model.calibration is None else [*lines, model.calibration.words()]


def component_lines(model: Model, most: int) -> list[str]:
    """The table of the first so many components."""
    shares = dict.fromkeys(["covariance share", "X variance", "Y variance"], "{:.1%}".format)
    table = component_table(model).drop(columns=list(explained_in_all(model))).loc[:most].reset_index()
    lines = table.to_string(index=False, formatters=shares, float_format="{:.4g}".format).splitlines()
    rest = model.components - most
    return [*lines, f"… and {counted(rest, 'more component')}."] if rest > 0 else lines


def explained_lines(model: Model) -> list[str]:
    in_all = explained_in_all(model)
    return ["In all, on the training rows: R2X {R2X:.3f}, R2Y {R2Y:.3f}.".format(**in_all)] if in_all else []


def screen_rows(lines: list[str]) -> int:
    """How many they take on a terminal that wraps them."""
    return sum(max(1, -(-len(line) // SCREEN_COLUMNS)) for line in lines)


def _summary(model: Model, most: int) -> list[str]:
    lines = [headline(model), *description(model)]
    if model.components:
        lines += ["", *component_lines(model, most), *explained_lines(model)]
        for selection in selections(model, most):
            lines += ["", *selection]
    found = notes(model)
    return [*lines, "", *(f"Note: {note}" for note in found)] if found else lines


def summarise(model: Model, details: bool = False) -> str:
    """Without `details`, later components are left out if they would not fit on a screen."""
    most = model.components if details else min(model.components, SCREEN_ROWS)
    lines = _summary(model, most)
    while not details and most > 1 and (excess := screen_rows(lines) - SCREEN_ROWS) > 0:
        most = max(1, min(most - 1, most * SCREEN_ROWS // (SCREEN_ROWS + excess)))
        lines = _summary(model, most)
    return "\n".join(lines)


def model_tables(model: Model) -> dict[str, pd.DataFrame]:
    """For a notebook."""
    tables = {"Components": flat(component_table(model))} if model.components else {}
    for side in selecting_sides(model):
        if model.components and side in model.method.penalties:
            by = "group" if model.method.penalties[side].needs_groups else "feature"
            tables[f"Selected {by}s of {side}"] = selected(model, side, by)
    return tables


def model_card(model: Model, *lines: str) -> str:
    """For a notebook, with any further lines."""
    return card(headline(model), [*description(model), *lines], model_tables(model), doubts(model), notes(model))
