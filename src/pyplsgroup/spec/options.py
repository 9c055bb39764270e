"""The options of a formula, and how each reads its value. They are found from what the engine says of itself."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..engine.blocks import Multiblock
from ..engine.links import Links
from ..engine.method import Method
from ..engine.methods import METHODS
from ..engine.options import PER_BLOCK, BlockOptions
from ..engine.penalised import Penalised
from ..parameters import Choice, Count, CountRange, Number, Option, options_of
from ..prepare.roles import Names
from ..solver.penalties import PENALTIES, Penalty
from ..solver.shrinkage import penalty_options
from .byblock import by_block, is_by_block, read_design
from .designs import read_covariates, read_steps
from .hints import refuse_foreign_option
from .lists import flatten
from .scalars import BOOLEANS, at_least, one_of, text
from .statements import SUM, Call
from .values import Fields, Reader, by_component, listed, number_reader, read_fields, tunable
from .words import error_at, plain_key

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
        names[f"{name}-DA"] = replace(meaning, classifies=True, mode="regression")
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


def _reader(option: Option) -> Reader:
    if isinstance(option.domain, Choice):
        return _choice_reader(option.domain)
    if isinstance(option.domain, Names):
        return read_covariates if option.domain.several else text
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


def option_readers() -> dict[str, Reader]:
    names = method_names()
    aliases = {plain_key(name).replace("-", ""): name for name in names}
    aliases |= {"diablo": f"{BLOCK}sPLS-DA", plain_key(f"{BLOCK}PLS-R"): f"{BLOCK}PLS"}
    readers: dict[str, Reader] = {
        "method": one_of(names, aliases),
        "mode": one_of(dict.fromkeys(formula_mode(kind) for kind in METHODS.values())),
        "scheduler": text,
    }
    readers |= {name: _reader(option) for name, option in described_options().items()}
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
