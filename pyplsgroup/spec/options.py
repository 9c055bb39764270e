"""The options of a formula, and how each reads its value. They are found from what the engine says of itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from ..engine.method import Method
from ..engine.methods import METHODS
from ..engine.penalised import Penalised
from ..parameters import Choice, Count, CountRange, Number, Option, options_of
from ..prepare.roles import Names
from ..solver.penalties import PENALTIES, Penalty
from ..solver.shrinkage import penalty_options
from .designs import read_covariates, read_steps
from .hints import refuse_foreign_option
from .statements import SUM, Call
from .values import (
    BOOLEANS,
    Fields,
    Reader,
    at_least,
    flatten,
    listed,
    number_reader,
    one_of,
    read_fields,
    text,
    tunable,
)
from .words import error_at, plain_key


@dataclass(frozen=True)
class Meaning:
    """What a value of `method` stands for."""

    family: str
    penalty: type[Penalty] | None = None
    classifies: bool = False
    mode: str | None = None  # if the name fixes it


def formula_mode(kind: type[Method]) -> str:
    """The value of `mode` that a method goes by."""
    return kind.mode.name if kind.mode.symmetric else "regression"


def method_names() -> dict[str, Meaning]:
    plain = {Penalised.family: Meaning(Penalised.family)}
    for penalty in PENALTIES.values():
        plain.setdefault(penalty.prefix + Penalised.family, Meaning(Penalised.family, penalty))
    for kind in METHODS.values():
        plain.setdefault(kind.family, Meaning(kind.family, mode=formula_mode(kind)))
    names = dict(plain)
    for name, meaning in plain.items():
        names[f"{name}-DA"] = Meaning(meaning.family, meaning.penalty, classifies=True, mode="regression")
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


def _choice_reader(choice: Choice) -> Reader:
    words = [str(value).upper() if isinstance(value, bool) else value for value in choice.values]
    return one_of(words, {**choice.aliases, **BOOLEANS} if True in choice.values else choice.aliases)


def _count_range(value: object) -> list[float]:
    """Its ends are checked with the method."""
    return [math.inf if str(end).lower() == "inf" else at_least(1)(end) for end in flatten(value)]


def _reader(option: Option) -> Reader:
    if isinstance(option.domain, Choice):
        return _choice_reader(option.domain)
    if isinstance(option.domain, Names):
        return read_covariates if option.domain.several else text
    if isinstance(option.domain, CountRange):
        return _count_range
    if not isinstance(option.domain, Count | Number):
        return read_steps
    one = number_reader(option.domain)
    untuned: Reader = listed(one) if option.per_component else one
    return untuned if option.simpler is None else tunable(one, untuned)


def option_readers() -> dict[str, Reader]:
    names = method_names()
    readers: dict[str, Reader] = {
        "method": one_of(names, {name.lower().replace("-", ""): name for name in names}),
        "mode": one_of(dict.fromkeys(formula_mode(kind) for kind in METHODS.values())),
        "scheduler": text,
    }
    return readers | {name: _reader(option) for name, option in described_options().items()}


def read_options(pairs: Iterable[tuple[str, object]]) -> Fields[object]:
    pairs = list(pairs)
    for key, value in pairs:
        refuse_foreign_option(key, value)
        if isinstance(value, Call) and value.name == SUM and plain_key(key) != "adjust":
            raise error_at(value, f"Only `adjust` takes a sum. For a list, write {key}=c(…).")
    return read_fields(pairs, option_readers(), "an option")
