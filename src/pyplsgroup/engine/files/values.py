"""Parameters as JSON. Objects are tagged, and only registered penalties and steps are ever made from a tag."""

from collections.abc import Mapping
from dataclasses import fields
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ...errors import PLSError
from ...prepare.step import STEPS, Step
from ...solver.penalties import PENALTIES, Penalty, stored_kind

T = TypeVar("T")

Json: TypeAlias = "str | int | float | bool | list[Json] | dict[str, Json] | None"


def _fields(holder: Penalty | Step, kind: type) -> dict[str, Json]:
    return {each.name: encoded(getattr(holder, each.name)) for each in fields(kind)}


def encoded_step(step: Step) -> dict[str, Json]:
    return {"step": step.name, "params": _fields(step, STEPS[step.name])}


def encoded(value: object) -> Json:
    if isinstance(value, Penalty):
        kind = stored_kind(value)
        return {"penalty": kind.__name__, "params": _fields(value, kind)}
    if isinstance(value, Step):
        return encoded_step(value)
    if isinstance(value, pd.Series):
        return {"index": encoded(value.index), "series": encoded(value.to_numpy())}
    if isinstance(value, pd.DataFrame):
        return encoded(value.to_dict())
    if isinstance(value, Mapping):  # as pairs, so that keys keep their types
        return {"pairs": [[encoded(key), encoded(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return encoded(value.item())
    if isinstance(value, str | int | float):
        return value
    if np.iterable(value):
        return [encoded(item) for item in value]
    return None if pd.isna(value) else str(value)


def _made(table: Mapping[str, type[T]], what: str, tagged: dict) -> T:
    name = tagged[what]
    if name not in table:
        raise PLSError(
            f"The model uses the {what} {name!r}, which is not defined here. "
            "Upgrade pyplsgroup or, if it is your own, import the module that defines it."
        )
    return table[name](**{key: decoded(item) for key, item in tagged["params"].items()})


def decoded_step(tagged: dict) -> Step:
    return _made(STEPS, "step", tagged)


def decoded(value: object) -> object:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "penalty" in value:
        return _made(PENALTIES, "penalty", value)
    if "step" in value:
        return decoded_step(value)
    if "series" in value:
        return pd.Series(value["series"], value["index"])
    return {key: decoded(item) for key, item in value["pairs"]}
