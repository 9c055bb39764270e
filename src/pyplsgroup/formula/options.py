"""The options of a formula, and how each reads its value. They are found from what the engine says of itself."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import islice, product

import numpy as np

from ..errors import PLSError
from ..methods import METHODS
from ..methods.multiblock.method import Multiblock
from ..methods.pls import Pca, Penalised
from ..model.method import Method
from ..model.options import PER_BLOCK, BlockOptions, Links, link_table
from ..parameters import Choice, Count, CountRange, Label, Number, Option, options_of
from ..preprocessing.design import Names
from ..preprocessing.transforms import named_arguments, transform_kinds
from ..responses.outcomes import Threshold
from ..solver.penalties import PENALTIES, Penalty
from ..solver.shrinkage import penalty_options
from ..validation.search import MAX_ALTERNATIVES
from .nodes import SUM, ByBlock, Call, OneOf, Spelt, Tune, written, written_call, written_keywords
from .values import (
    BOOLEANS,
    Fields,
    Reader,
    at_least,
    between,
    by_component,
    flatten,
    label,
    listed,
    number,
    number_reader,
    one_of,
    read_fields,
    text,
    tunable,
)
from .words import ABSENT, SpecError, error_at, not_a_choice, plain_key, pointing_at, refuse_foreign_option

NO_STEP = "none"
BLOCK = Multiblock.family.removesuffix(Penalised.family)  # before the name of a method, for several blocks


@dataclass(frozen=True)
class Meaning:
    """What a value of `method` stands for."""

    family: str
    penalty: type[Penalty] | None = None
    classifies: bool = False
    mode: str | None = None  # if the name fixes it
    ortho: int | None = None  # unless the formula gives it


def formula_mode(kind: type[Method]) -> str:
    """The value of `mode` that a method goes by."""
    return kind.mode.name if kind.mode.symmetric else "regression"


def method_names() -> dict[str, Meaning]:
    plain = {Penalised.family: Meaning(Penalised.family)}
    for penalty in PENALTIES.values():
        plain.setdefault(penalty.prefix + Penalised.family, Meaning(Penalised.family, penalty))
    for name, meaning in list(plain.items()):
        plain[f"{name.removesuffix(Penalised.family)}OPLS"] = replace(meaning, mode="regression", ortho=1)
        plain[BLOCK + name] = Meaning(Multiblock.family, meaning.penalty, mode="regression")
    for kind in METHODS.values():
        plain.setdefault(kind.family, Meaning(kind.family, mode=formula_mode(kind)))
    names = dict(plain)
    for name, meaning in plain.items():
        if meaning.family != Pca.family:
            names[f"{name}-DA"] = replace(meaning, classifies=True, mode="regression")
    for penalty in PENALTIES.values():
        names.setdefault(penalty.prefix + Pca.family, Meaning(Pca.family, penalty, mode="regression"))
    for kind in METHODS.values():
        if kind.shorthand is not None:
            names[kind.shorthand] = Meaning(kind.family, mode=formula_mode(kind))
    return names


def described_options() -> dict[str, Option]:
    """Those of every method and penalty, by their names in formulas."""
    options: list[Option] = []
    for kind in METHODS.values():
        options += options_of(kind.options_type).values()
    for penalty in PENALTIES.values():
        options += [*penalty_options(penalty, "X").values(), *penalty_options(penalty, "Y").values()]
    return {option.name: option for option in options}


def block_options() -> list[str]:
    """The names of those that may differ between blocks."""
    options = [option for penalty in PENALTIES.values() for option in penalty_options(penalty, "X").values()]
    options += [option for name, option in options_of(BlockOptions).items() if name in PER_BLOCK]
    return list(dict.fromkeys(option.name for option in options))


def _choice_reader(choice: Choice) -> Reader:
    words = [str(value).upper() if isinstance(value, bool) else value for value in choice.values]
    return one_of(words, {**choice.aliases, **BOOLEANS} if True in choice.values else choice.aliases)


def _count_range(value: object) -> list[float]:
    """Its ends are checked with the method."""
    return [math.inf if str(end).lower() == "inf" else at_least(1)(end) for end in flatten(value)]


def _threshold(value: object) -> float | str:
    """What a rule may be is checked with the method."""
    if isinstance(value, Call):
        return Spelt(
            f"{value.name.lower()}({', '.join(f'{number(item):g}' for item in flatten(replace(value, name='c')))})"
        )
    return Spelt(str(value).lower()) if _is_name(value) else between(0, 1)(value)


def _reader(option: Option) -> Reader:
    if isinstance(option.domain, Choice):
        return _choice_reader(option.domain)
    if isinstance(option.domain, Names):
        return read_covariates if option.domain.several else text
    if isinstance(option.domain, Label):
        return label
    if isinstance(option.domain, Threshold):
        return _threshold
    if isinstance(option.domain, Links):
        return read_design
    if isinstance(option.domain, CountRange):
        return _count_range
    if not isinstance(option.domain, Count | Number):
        return read_steps
    one = number_reader(option.domain)
    if option.simpler is None:
        return listed(one) if option.per_component else one
    return by_component(one) if option.per_component else tunable(one)


def _one_of_several(read: Reader) -> Reader:
    """A reader that also takes `tune(…)` of whole values."""

    def read_each(value: object) -> object:
        if not isinstance(value, Call) or value.name != "tune":
            return read(value)
        if not value.positional or value.keywords or value.comparisons:
            raise error_at(value, "tune() needs the values to try, between commas.")
        return OneOf(tuple(each for item in value.positional for each in _choices(read_each(item))))

    return read_each


def _choices(value: object) -> tuple[object, ...]:
    return value.values if isinstance(value, OneOf) else (value,)


def option_readers() -> dict[str, Reader]:
    names = method_names()
    aliases = {plain_key(name).replace("-", ""): name for name in names}
    aliases |= {"diablo": f"{BLOCK}sPLS-DA", plain_key(f"{BLOCK}PLS-R"): f"{BLOCK}PLS"}
    readers: dict[str, Reader] = {
        "method": one_of(names, aliases),
        "mode": one_of(dict.fromkeys(formula_mode(kind) for kind in METHODS.values())),
        "family": one_of(dict.fromkeys(kind.outcome for kind in METHODS.values()), {"logistic": "binomial"}),
        "scheduler": text,
    }
    readers |= {name: _reader(option) for name, option in described_options().items()}
    readers |= {name: _one_of_several(readers[name]) for name in ("method", "scale", "distance")}
    return readers | {name: by_block(readers[name], takes_sums=name == "adjust") for name in block_options()}


def read_options(pairs: Iterable[tuple[str, object]]) -> Fields[object]:
    pairs, readers = list(pairs), option_readers()
    common = {plain_key(name) for name in readers.keys() - {*block_options(), "design"}}
    for key, value in pairs:
        refuse_foreign_option(key, value)
        if isinstance(value, Call) and value.name == SUM and plain_key(key) != "adjust":
            raise error_at(value, f"Only `adjust` takes a sum. For a list, write {key}=c(…).")
        if is_by_block(value) and plain_key(key) in common:
            raise error_at(key, f"{key} takes one value for the whole model, not one for each block.")
    return read_fields(pairs, readers, "an option")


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
    if plain_key(call.name) == NO_STEP and not isinstance(value, Call):
        return NO_STEP
    kinds = {plain_key(name): kind for name, kind in transform_kinds().items()}
    kind = kinds.get(plain_key(call.name))
    if kind is None or call.comparisons:
        raise error_at(call, not_a_choice(call.name, repr(str(call.name)), transform_kinds()))
    with pointing_at(call):
        given = named_arguments(kind, call.positional, {str(key): item for key, item in call.keywords})
    arguments: dict = {}
    for name, item in given.items():
        domain = options_of(kind)[name].domain
        assert isinstance(domain, Count | Number)
        found = tunable(number_reader(domain))(item)
        arguments[name] = int(found) if isinstance(found, float) and found.is_integer() and found < 2**53 else found
    return StepCall(kind.spelling(), arguments) if arguments else kind.spelling()


def read_steps(value: object) -> object:
    """One step or a list of them. With `tune(…)` in place of a step, it is one of several such chains."""
    parts = [
        _one_of_several(read_steps)(item) if getattr(item, "name", "") == "tune" else _step(item)
        for item in _items(value)
    ]
    chains: list[object] = []
    for each in islice(product(*map(_choices, parts)), MAX_ALTERNATIVES + 1):
        steps = [step for step in _items(list(each)) if step != NO_STEP] or [NO_STEP]
        chains.append(steps[0] if len(steps) == 1 else steps)
    return OneOf(tuple(chains)) if any(isinstance(part, OneOf) for part in parts) else chains[0]


@dataclass(frozen=True)
class Factor:
    """A covariate whose numbers are labels."""

    column: str

    def written(self) -> str:
        return f"factor({written(self.column)})"


@dataclass(frozen=True)
class Series:
    """Covariates that lie side by side in a table, as in PC1:PC10."""

    first: str
    last: str

    def written(self) -> str:
        return f"{written(self.first)}:{written(self.last)}"


def _covariate(value: object) -> str | Factor | Series:
    if not isinstance(value, Call):
        return text(value)
    if value.name == "seq" and len(value.positional) == 2:
        return Series(*map(text, value.positional))
    if value.name not in ("factor", "as.factor"):
        advice = ABSENT.get(plain_key(value.name), "Name a column, or write factor(column).")
        raise error_at(value, f"{value.name}() is not a covariate. {advice}")
    items = flatten(replace(value, name="c"))
    if len(items) != 1:
        raise error_at(value, "factor() takes one column.")
    return Factor(text(items[0]))


def read_covariates(value: object) -> object:
    names = list(dict.fromkeys(_covariate(item) for item in _items(value)))
    return names[0] if len(names) == 1 else names


def is_by_block(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, Call) and value.name == "list")


def _entries(value: object) -> list[tuple[str, object]]:
    if isinstance(value, Mapping):
        return [(str(name), item) for name, item in value.items()]
    assert isinstance(value, Call)
    if value.positional or value.comparisons:
        raise error_at(value, "list() gives each block its value by name, as in list(mrna=10, mirna=c(14, 5)).")
    return list(value.keywords)


def by_block(read: Reader, takes_sums: bool = False) -> Reader:
    """A reader that also takes `list(name=…)` or a dict, whose values `read` reads."""

    def read_each(value: object) -> object:
        if not is_by_block(value):
            return read(value)
        values: dict[str, object] = {}
        for name, item in _entries(value):
            if name in values:
                raise error_at(name, f"The block {str(name)!r} is given twice.")
            if isinstance(item, Call) and item.name == SUM and not takes_sums:
                raise error_at(item, f"Only `adjust` takes a sum. For a list, write {name}=c(…).")
            try:
                values[name] = read(item)
            except SpecError:
                raise
            except PLSError as error:
                raise error_at(name, f"In the block {str(name)!r}: {error}") from None
        if not values:
            raise error_at(value, "This list is empty.")
        return ByBlock(values)

    return read_each


def _is_name(value: object) -> bool:
    if not isinstance(value, str):
        return False
    try:
        float(value.removesuffix("L"))
    except ValueError:
        return True
    return False


def read_design(value: object) -> object:
    """A number, `tune(…)`, the name of a table, or the table itself, which is written as a list of its columns."""
    link = between(0, 1)
    if _is_name(value):
        return text(value)
    if np.iterable(value) and not isinstance(value, str):
        value = {name: column.dropna().to_dict() for name, column in link_table(value).items()}
    return by_block(by_block(listed(link)))(value) if is_by_block(value) else tunable(link)(value)
