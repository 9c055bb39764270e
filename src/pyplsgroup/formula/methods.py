"""From a formula's options to a method and a tuning grid."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from ..errors import OptionError, PLSError, nearest
from ..methods import METHODS
from ..model.method import CHAINS, Method
from ..model.model import GridValues
from ..model.options import PER_BLOCK
from ..preprocessing.transforms import as_parameter, transform_kinds
from ..solver.penalties import Lasso
from ..solver.shrinkage import penalty_options
from ..validation.search import MAX_ALTERNATIVES, starting_params
from .nodes import ByBlock, Formula, OneOf, Side, Tune, written
from .options import NO_STEP, Factor, StepCall, block_options, described_options, formula_mode, method_names
from .words import error_at, pointing_at, span_of

OF_THE_FORMULA = ("method", "mode", "family", "scheduler", "seed")  # options that go with any method
OF_GROUPS = ("ungrouped", "group.size")  # besides the options of a group penalty


class Plan(NamedTuple):
    method: Method  # still without its groups
    grid: dict[str, GridValues]  # the values that `tune(…)` marks


def _blank(formula: Formula) -> Method:
    """The method that `method` and `mode` name, with default options."""
    name = formula.options.get("method", "PLS")
    meaning = method_names()[name]
    mode = formula.options.get("mode", meaning.mode or "regression")
    if meaning.mode not in (None, mode):
        message = f"mode={mode} does not apply to method={name}, whose mode is {meaning.mode}."
        raise error_at(formula.places["mode"], message)
    family = formula.options.get("family", "cox" if formula.survival else "gaussian")
    if (family == "cox") != bool(formula.survival):
        raise error_at(formula.places["family"], "Surv(time, event) goes with family=cox, and no other response does.")
    if family == "binomial":  # which says all that -DA would
        meaning = replace(meaning, classifies=False)
    kinds = [
        kind
        for kind in METHODS.values()
        if (kind.family, formula_mode(kind), kind.outcome) == (meaning.family, mode, family)
    ]
    method = next(filter(None, (kind.blank(meaning.classifies) for kind in kinds)), None)
    if method is None and family != "gaussian":
        raise error_at(
            formula.places.get("mode", formula.places.get("method")),
            f"method={name}{f', mode={mode}' * ('mode' in formula.options)} has no model of an event. "
            "Use PLS, sPLS, gPLS or sgPLS as a regression, for one block or several.",
        )
    if method is None:
        raise error_at(formula.places.get("method"), f"method={name} does not take this kind of response.")
    if method.response.is_absent and formula.y.terms:
        raise error_at(formula.y.place, f"PCA has no response, so the formula starts at the tilde: ~ {formula.x}.")
    if not method.response.is_absent and not formula.y.terms:
        raise error_at(formula.x.place, "Name a response before the `~` or, to look at X alone, write method=PCA.")
    if meaning.ortho is not None:
        method = method.with_params({"ortho": meaning.ortho})
    if meaning.penalty is None:
        return method
    penalties = {"x_penalty": meaning.penalty()}
    of_y = [option.name for option in penalty_options(meaning.penalty, "Y").values()]
    if not method.response.suffix and any(option in formula.options for option in of_y):
        penalties["y_penalty"] = meaning.penalty()
    return method.with_params(penalties)


def _misplaced(formula: Formula, method: Method, name: str) -> PLSError:
    message = f"{name} does not apply to method={formula.options.get('method', 'PLS')}."
    option = described_options()[name]
    if name in ("route", "device") and method.votes:
        message += " Each block is read in passes, on the CPU."
    elif method.response.suffix and option.per_component and name.endswith(("Y", ".y")):
        message += " Classes take no penalty." if method.classifies else " An event takes no penalty."
    elif option.use:
        message += f" It is for {option.use}."
    return error_at(formula.places[name], message)


def _chain(parameter: str, value: object, place: str) -> tuple[str | list[str] | None, dict[str, list[float]]]:
    """The steps, each with its least values, and the grid of those that are tuned."""
    if value == NO_STEP:
        return None, {}
    steps, grid = [], {}
    for k, item in enumerate(value if isinstance(value, list) else [value]):
        call = item if isinstance(item, StepCall) else StepCall(str(item), {})
        least = {}
        for name, argument in call.arguments.items():
            least[name] = min(argument.values) if isinstance(argument, Tune) else argument
            if isinstance(argument, Tune):
                grid[f"{parameter}__{k}__{name}"] = list(argument.values)
        steps.append(transform_kinds()[call.name](**least))
        with pointing_at(place):
            steps[-1].check()
    return as_parameter(steps), grid


def covariate_names(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    return [f"factor({item.column})" if isinstance(item, Factor) else str(item) for item in items]


def _parameters(method: Method) -> dict[str, str]:
    """By their names in formulas."""
    described = method.described().items()
    return {option.name: name for name, option in described if method.classifies or not option.for_classes}


def _with_options(method: Method, formula: Formula) -> Plan:
    parameters = _parameters(method)
    params: dict[str, object] = {}
    grid: dict[str, GridValues] = {}
    for name, value in formula.options.items():
        if name not in parameters:
            if name not in OF_THE_FORMULA:
                raise _misplaced(formula, method, name)
        elif parameters[name] in CHAINS:
            params[parameters[name]], step_grid = _chain(parameters[name], value, formula.places[name])
            grid |= step_grid
        elif name == "adjust":
            params[parameters[name]] = covariate_names(value)
        elif isinstance(value, Tune):
            grid[parameters[name]] = list(value.values)
        elif isinstance(value, list) and any(isinstance(item, Tune) for item in value):
            grid[parameters[name]] = [list(item.values) if isinstance(item, Tune) else [item] for item in value]
        else:
            params[parameters[name]] = _plain(value)
    return Plan(method.with_params(params | starting_params(grid)), grid)


def _plain(value: object) -> object:
    """Without the places of its words."""
    if isinstance(value, ByBlock):
        return {str(name): _plain(item) for name, item in value.values.items()}
    return str(value) if isinstance(value, str) else value


def _of_block(formula: Formula, method: Method, block: str, lacks_groups: bool) -> Plan:
    """One block's own options. If it `lacks_groups` that others have, it takes the lasso."""
    blank = own = method.for_block(None)
    if lacks_groups and "X" in own.penalties and own.penalties["X"].needs_groups:
        own = own.with_params({"x_penalty": Lasso()})
    idle = {*OF_GROUPS, *_parameters(blank).keys() - _parameters(own).keys()} if lacks_groups else set()
    options = {}
    for name in block_options():
        value = formula.options.get(name)
        if isinstance(value, ByBlock):
            if block in value.values and name in idle:
                place = next(key for key in value.values if key == block)
                raise error_at(place, f"The block {block!r} has no groups, so {name} does not apply to it.")
            value = value.values.get(block)
        if value is not None and name not in idle:
            options[name] = value
    return _with_options(own, replace(formula, options={"method": formula.options["method"]} | options))


def _check_block_names(formula: Formula, blocks: Mapping[str, Side]) -> None:
    for name in block_options():
        value = formula.options.get(name)
        for block in value.values if isinstance(value, ByBlock) else ():
            if block not in blocks:
                message = f"{name} has a value for {str(block)!r}, which is not a block. {nearest(block, blocks)}"
                raise error_at(block, message)


def plan_for(formula: Formula, blocks: Mapping[str, Side]) -> Plan:
    """`blocks` are those of a method for several, each of which is planned as a method of its own."""
    blank = _blank(formula)
    if not blank.votes:
        return _with_options(blank, formula)
    _check_block_names(formula, blocks)
    common = {name: value for name, value in formula.options.items() if name not in block_options()}
    method, grid = _with_options(blank, replace(formula, options=common))
    grouped = [name for name, side in blocks.items() if side.groups or any(term.is_factor for term in side.plain_terms)]
    plans = {name: _of_block(formula, blank, name, bool(grouped) and name not in grouped) for name in blocks}
    for block, plan in plans.items():
        grid |= {name.replace("__", f"__{block}__", 1): values for name, values in plan.grid.items()}
    for parameter in PER_BLOCK:
        values = {block: plan.method.param(parameter) for block, plan in plans.items()}
        first = next(iter(values.values()))
        is_tuned = any(name.startswith(f"{parameter}__") for name in grid)
        is_common = not is_tuned and all(value == first for value in values.values())
        method = method.with_params({parameter: first if is_common else values})
    return Plan(method, grid)


def _choices_in(options: Mapping[str, object]) -> dict[tuple[str, str | None], OneOf]:
    """By the option and any block."""
    found: dict[tuple[str, str | None], OneOf] = {}
    for name, value in options.items():
        by_block: Mapping = value.values if isinstance(value, ByBlock) else {None: value}
        found |= {(name, block): own for block, own in by_block.items() if isinstance(own, OneOf)}
    return found


def _own_options(formula: Formula, is_any_opls: bool) -> set[str]:
    """Beside OPLS, `ortho` is its option and `ncomp` that of the others."""
    blank = _blank(formula)
    names = {*OF_THE_FORMULA, *_parameters(blank)}
    return names - {"ortho" if blank.ortho is None else "ncomp"} if is_any_opls else names


def alternatives_of(formula: Formula) -> list[tuple[dict[str, object], Formula]]:
    """The formula with each combination of its whole values, and their labels. Each keeps the options that it has."""
    choices, found = _choices_in(formula.options), []
    for values in islice(product(*(each.values for each in choices.values())), MAX_ALTERNATIVES + 1):
        options, labels = dict(formula.options), {}
        for (name, block), value in zip(choices, values, strict=True):
            options[name] = value if block is None else ByBlock(options[name].values | {block: value})
            label = [written(step) for step in value] if isinstance(value, list) else value
            labels[name if block is None else f"{name}.{block}"] = (
                written(label) if isinstance(label, StepCall) else label
            )
        found.append((labels, replace(formula, options=options)))
    if ("method", None) not in choices:
        return found
    is_any_opls = any(_blank(own).ortho is not None for _, own in found)
    kept = [_own_options(own, is_any_opls) for _, own in found]
    idle = formula.options.keys() - set().union(*kept)  # these stay, and are refused in their place
    return [
        (labels, replace(own, options={name: value for name, value in own.options.items() if name in names | idle}))
        for (labels, own), names in zip(found, kept, strict=True)
    ]


@contextmanager
def pointing_at_options(formula: Formula) -> Iterator[None]:
    """Underline the option that an error is about."""
    try:
        yield
    except OptionError as error:
        span = span_of(formula.places.get(error.option))
        if span is None:
            raise
        raise span.error(str(error)) from None
