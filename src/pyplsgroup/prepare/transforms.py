"""The values of `transform.x` and `transform.y`: one step or a list, each a name or a call such as "clr(1)"."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, fields, replace
from typing import TypeAlias

from ..errors import PLSError, nearest
from ..parameters import Domain
from .step import STEPS, Step


@dataclass(frozen=True)
class Transform(Step):
    """A step that users ask for by name."""


Chained: TypeAlias = str | Transform | Sequence[str | Transform] | None


def transform_kinds() -> dict[str, type[Transform]]:
    return {name: kind for name, kind in STEPS.items() if issubclass(kind, Transform)}


def named_arguments(kind: type[Transform], positional: Sequence[object], named: Mapping[str, object]) -> dict:
    """R's matching: by name first, then in order."""
    known = [each.name for each in fields(kind)]
    free = [name for name in known if name not in named]
    usage = f"{kind.name}({', '.join(known)})" if known else f"{kind.name}, with no arguments"
    if len(positional) > len(free) or not set(named) <= set(known):
        raise PLSError(f"Write this step as {usage}.")
    arguments = {**dict(zip(free, positional, strict=False)), **named}
    for each in fields(kind):
        if each.default is MISSING and each.name not in arguments:
            raise PLSError(f"{kind.name} needs its {each.name}: write {usage}.")
    return {name: arguments[name] for name in known if name in arguments}


def _from_text(text: str, parameter: str) -> Transform:
    """The text is parsed, and never run."""
    name, kinds = text.partition("(")[0].strip(), transform_kinds()
    if name not in kinds:
        raise PLSError(f"{parameter} cannot be {text!r}. {nearest(name, kinds)}")
    if "(" not in text:
        return kinds[name](**named_arguments(kinds[name], (), {}))
    try:
        call = ast.parse(text.strip()[:200], mode="eval").body
        if not isinstance(call, ast.Call):
            raise ValueError(text)
        positional = [ast.literal_eval(item) for item in call.args]
        named = {str(item.arg): ast.literal_eval(item.value) for item in call.keywords}
    except (SyntaxError, ValueError):
        raise PLSError(f"{parameter} cannot be {text!r:.80}. Write a step as in 'savgol(11, 2, deriv=1)'.") from None
    return kinds[name](**named_arguments(kinds[name], positional, named))


def as_transforms(value: object, parameter: str = "x_transform") -> tuple[Transform, ...]:
    """The checked steps that a parameter's value stands for."""
    if value is None:
        return ()
    steps = []
    for item in value if isinstance(value, list | tuple) else [value]:
        step = _from_text(item, parameter) if isinstance(item, str) else item
        if not isinstance(step, Transform):
            raise PLSError(f"{parameter} cannot be {item!r:.60}. {nearest(item, transform_kinds())}")
        step.check()
        steps.append(step)
    return tuple(steps)


def as_parameter(steps: Sequence[Transform]) -> str | list[str]:
    """The plainest value that stands for these steps."""
    texts = [step.written() for step in steps]
    return texts[0] if len(texts) == 1 else texts


def with_step_param(chain: object, part: str, value: object) -> object:
    """`part` is a step's place in the chain and its parameter, as in `0__window`."""
    place, _, name = part.partition("__")
    steps = list(as_transforms(chain))
    steps[int(place)] = replace(steps[int(place)], **{name: value})
    is_text = all(isinstance(item, str) for item in (chain if isinstance(chain, list | tuple) else [chain]))
    return as_parameter(steps) if is_text else steps


class Transforms(Domain):
    def check(self, name: str, value: object) -> None:
        as_transforms(value, name)
