"""A fitted model in words."""

from collections.abc import Iterable, Mapping
from html import escape

import numpy as np
import pandas as pd

from ..data.table import lookalike_warnings
from ..errors import counted, listing
from ..preprocessing.covariates import Adjust
from ..preprocessing.levels import ByStudy, Multilevel
from ..preprocessing.missing import Imputation
from ..preprocessing.recipe import Preparation
from ..solver.prediction import Vote, class_shares
from .inspection import component_index, selected, selection_unit
from .layout import Layout
from .method import Method
from .model import Model
from .risk import Risk

SCREEN_ROWS, SCREEN_COLUMNS = 40, 100
OF_THE_DESIGN = (Multilevel, Adjust, ByStudy)
SCALINGS = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}
MOST_ROWS, MOST_COLUMNS = 12, 12  # a larger table is shown by its ends
FRAME = "border-left:3px solid rgba(128,128,128,.5);padding-left:.9em;line-height:1.4"
LINE = "margin:.2em 0;max-width:60em"
FAINT = f"{LINE};opacity:.8"
WARNING = f"{LINE};padding:.2em .5em;background:rgba(230,159,0,.22)"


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
    of_y = [*_block_notes(model, "Y"), *unit_notes(model)] if "Y" in model.method.sides else []
    of_fit = [*model.solution.warnings, *model.provenance.notes, *of_x, *of_y]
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
    if model.method.response.is_absent:
        table["variance of the score"] = solution.strengths
    if solution.gram is not None:
        shares = {side: solution.explained(model.part(side)) for side in model.method.sides}
        table = table.assign(**{f"{side} variance": own for side, own in shares.items()})
        if not mode.symmetric:
            table = table.assign(**{f"R2{side}": own.cumsum() for side, own in shares.items()})
    if model.method.nested:
        table["iterations"] = solution.iterations
    return table


def explained_in_all(model: Model) -> dict[str, float]:
    """R2X and any R2Y, for a model that has one set of scores."""
    method = model.method
    if method.mode.symmetric or method.votes or method.response.is_outcome:
        return {}
    return {f"R2{side}": float(model.solution.explained(model.part(side)).sum()) for side in method.sides}


def headline(model: Model) -> str:
    samples, features = counted(model.solution.size.rows, "sample"), counted(model.layout.x.width, "feature")
    if model.layout.named_blocks:
        features += f" in {counted(len(model.blocks), 'block')}"
    responses = counted(model.layout.y.width, model.method.response.noun)
    if model.method.response.is_outcome:
        responses = counted(int(Risk.of(model).learnt["events"][0]), "event")
    sizes = ", ".join([samples, features, *[responses] * ("Y" in model.method.sides)])
    return f"{model.method.label} with {counted(model.components, 'component')}: {sizes}"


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
    sums = [] if model.method.votes else ["R2X", "R2Y"]
    table = component_table(model).drop(columns=sums, errors="ignore").loc[:most].reset_index()
    lines = table.to_string(index=False, formatters=shares, float_format="{:.4g}".format).splitlines()
    rest = model.components - most
    return [*lines, f"… and {counted(rest, 'more component')}."] if rest > 0 else lines


def explained_lines(model: Model) -> list[str]:
    in_all = ", ".join(f"{name} {share:.3f}" for name, share in explained_in_all(model).items())
    return [f"In all, on the training rows: {in_all}."] if in_all else []


def screen_rows(lines: list[str]) -> int:
    """How many they take on a terminal that wraps them."""
    return sum(max(1, -(-len(line) // SCREEN_COLUMNS)) for line in lines)


def _summary(model: Model, most: int) -> list[str]:
    lines = [headline(model), *description(model)]
    if model.components:
        lines += ["", *component_lines(model, most), *explained_lines(model)]
        for selection in selections(model, most):
            lines += ["", *selection]
    if model.method.response.is_outcome:
        effects = Risk.of(model).effects().iloc[:, :4].reset_index()
        lines += ["", *effects.to_string(index=False, float_format="{:.3g}".format, na_rep="").splitlines()]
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
    if model.method.response.is_outcome:
        tables["The final model"] = flat(Risk.of(model).effects())
    for side in selecting_sides(model):
        if model.components and side in model.method.penalties:
            by = "group" if model.method.penalties[side].needs_groups else "feature"
            tables[f"Selected {by}s of {side}"] = selected(model, side, by)
    return tables


def model_card(model: Model, *lines: str) -> str:
    """For a notebook, with any further lines."""
    return card(headline(model), [*description(model), *lines], model_tables(model), doubts(model), notes(model))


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
        done.append("X " * (recipe.scales[1] != recipe.scale) + SCALINGS[recipe.scale])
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
    if method.design.study is not None and method.response.is_outcome:
        found.append("A new study is predicted with the mean of the studies' baselines.")
    elif method.design.study is not None and not method.classifies:
        found.append("A new study is predicted about the mean of the studies' means, with their pooled deviation.")
    return found


def _line(text: str, style: str = LINE) -> str:
    return f'<div style="{style}">{escape(text)}</div>'


def _table(title: str, table: pd.DataFrame) -> str:
    shown = table.to_html(
        max_rows=MOST_ROWS,
        max_cols=MOST_COLUMNS,
        index=any(table.index.names),
        float_format="{:.4g}".format,
        na_rep="",
        border=0,
    )
    if len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS:
        title += f" ({len(table):,} × {table.shape[1]:,} in all)"
    return f'<div style="max-width:100%;overflow-x:auto">{_line(title, "font-weight:600")}{shown}</div>'


def flat(table: pd.DataFrame) -> pd.DataFrame:
    """With its index as the first columns, which saves a row of headings."""
    return table.reset_index(allow_duplicates=True)


def card(
    headline: str,
    lines: Iterable[str] = (),
    tables: Mapping[str, pd.DataFrame | None] | None = None,
    warnings: Iterable[str] = (),
    notes: Iterable[str] = (),
    small_print: Iterable[str] = (),
) -> str:
    """All text is escaped, and kept from MathJax. A note that is also a warning is shown once."""
    warnings = list(warnings)
    shown = [_table(title, table) for title, table in (tables or {}).items() if table is not None and table.size]
    parts = [
        _line(headline, f"{LINE};font-weight:600"),
        *map(_line, lines),
        *(_line(f"Warning: {text}", WARNING) for text in warnings),
        f'<div style="display:flex;flex-wrap:wrap;gap:.6em 2.5em;margin:.6em 0">{"".join(shown)}</div>',
        *(_line(text, FAINT) for text in small_print),
        *(_line(f"Note: {text}", FAINT) for text in notes if text not in warnings),
    ]
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{FRAME}">{"".join(parts)}</div>'
