"""From a formula's options to a method and a tuning grid."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from ..engine.method import CHAINS, Method
from ..engine.methods import METHODS
from ..errors import OptionError, PLSError
from ..prepare.transforms import as_parameter, transform_kinds
from ..solver.shrinkage import penalty_options
from ..validation.grid import starting_params
from .designs import Factor, StepCall
from .nodes import Formula, Tune
from .options import described_options, formula_mode, method_names
from .words import error_at, pointing_at, span_of

OF_THE_FORMULA = ("method", "mode", "scheduler", "seed")  # options that go with any method


class Plan(NamedTuple):
    method: Method  # still without its groups
    grid: dict[str, list[float]]  # the values that `tune(…)` marks


def _blank(formula: Formula) -> Method:
    """The method that `method` and `mode` name, with default options."""
    name = formula.options.get("method", "PLS")
    meaning = method_names()[name]
    mode = formula.options.get("mode", meaning.mode or "regression")
    if meaning.mode not in (None, mode):
        message = f"mode={mode} does not apply to method={name}, whose mode is {meaning.mode}."
        raise error_at(formula.places["mode"], message)
    kinds = [kind for kind in METHODS.values() if kind.family == meaning.family and formula_mode(kind) == mode]
    method = next(filter(None, (kind.blank(meaning.classifies) for kind in kinds)), None)
    if method is None:
        raise error_at(formula.places.get("method"), f"method={name} does not take this kind of response.")
    if meaning.penalty is None:
        return method
    penalties = {"x_penalty": meaning.penalty()}
    of_y = [option.name for option in penalty_options(meaning.penalty, "Y").values()]
    if not meaning.classifies and any(option in formula.options for option in of_y):
        penalties["y_penalty"] = meaning.penalty()
    return method.with_params(penalties)


def _misplaced(formula: Formula, method: Method, name: str) -> PLSError:
    message = f"{name} does not apply to method={formula.options.get('method', 'PLS')}."
    option = described_options()[name]
    if method.classifies and option.per_component and name.endswith(("Y", ".y")):
        message += " Classes take no penalty."
    elif option.use:
        message += f" It is for {option.use}."
    return error_at(formula.places[name], message)


def _chain(parameter: str, value: object, place: str) -> tuple[str | list[str], dict[str, list[float]]]:
    """The steps, each with its least values, and the grid of those that are tuned."""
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


def plan_for(formula: Formula) -> Plan:
    method = _blank(formula)
    parameters = {}  # by their names in formulas
    for parameter, option in method.described().items():
        if method.classifies or not option.for_classes:
            parameters[option.name] = parameter
    params: dict[str, object] = {}
    grid: dict[str, list[float]] = {}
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
        else:
            params[parameters[name]] = str(value) if isinstance(value, str) else value  # without its place
    return Plan(method.with_params(params | starting_params(grid)), grid)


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
