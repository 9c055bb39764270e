"""Reading the options that describe a study's design and preprocessing."""

from dataclasses import dataclass, replace

from ..errors import nearest
from ..parameters import Count, Number, options_of
from ..prepare.transforms import named_arguments, transform_kinds
from .lists import flatten
from .nodes import Tune
from .printing import written, written_call, written_keywords
from .scalars import text
from .statements import SUM, Call
from .values import number_reader, tunable
from .words import error_at, plain_key, pointing_at


@dataclass(frozen=True)
class StepCall:
    """A step with arguments, any of which may be marked for tuning."""

    name: str
    arguments: dict[str, float | Tune]

    def written(self) -> str:
        """As a step writes itself: the first two arguments in order, and the rest by name."""
        items = list(self.arguments.items())
        in_order = [name for name, _ in items[:2]] == list(options_of(transform_kinds()[self.name]))[: len(items[:2])]
        count = 2 if in_order else 0
        positional = [written(value) for _, value in items[:count]]
        return written_call(self.name, [*positional, *written_keywords(dict(items[count:]))])


def _items(value: object) -> list[object]:
    """Those of c(…), of a sum or of a Python list, which may be calls themselves."""
    if isinstance(value, Call) and value.name in ("c", SUM) and not value.keywords and not value.comparisons:
        value = list(value.positional)
    if not isinstance(value, list | tuple):
        return [value]
    if not value:
        raise error_at(value, "This list is empty.")
    return [inner for item in value for inner in _items(item)]


def _step(value: object) -> str | StepCall:
    call = value if isinstance(value, Call) else Call(text(value), ())
    kinds = {plain_key(name): kind for name, kind in transform_kinds().items()}
    kind = kinds.get(plain_key(call.name))
    if kind is None or call.comparisons:
        raise error_at(call, f"{str(call.name)!r} is not a valid value here. {nearest(call.name, transform_kinds())}")
    with pointing_at(call):
        given = named_arguments(kind, call.positional, {str(key): item for key, item in call.keywords})
    arguments: dict = {}
    for name, item in given.items():
        domain = options_of(kind)[name].domain
        assert isinstance(domain, Count | Number)
        found = tunable(number_reader(domain))(item)
        arguments[name] = int(found) if isinstance(found, float) and found.is_integer() and found < 2**53 else found
    return StepCall(kind.name, arguments) if arguments else kind.name


def read_steps(value: object) -> object:
    """One step, or a list of them."""
    steps = [_step(item) for item in _items(value)]
    return steps[0] if len(steps) == 1 else steps


@dataclass(frozen=True)
class Factor:
    """A covariate whose numbers are labels."""

    column: str

    def written(self) -> str:
        return f"factor({written(self.column)})"


def _covariate(value: object) -> str | Factor:
    if not isinstance(value, Call):
        return text(value)
    if value.name not in ("factor", "as.factor"):
        raise error_at(value, f"{value.name}() is not a covariate. Name a column, or write factor(column).")
    items = flatten(replace(value, name="c"))
    if len(items) != 1:
        raise error_at(value, "factor() takes one column.")
    return Factor(text(items[0]))


def read_covariates(value: object) -> object:
    names = list(dict.fromkeys(_covariate(item) for item in _items(value)))
    return names[0] if len(names) == 1 else names
