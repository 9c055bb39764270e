"""The model file's format: its entries, its parameters as JSON, and the way up from older versions.

A later release may add entries to format 2, and writes one only for a model that uses it. Any entry may change a
prediction, so a reader never passes over one that it does not know.
"""

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import TypeAlias, TypeVar

import numpy as np
import pandas as pd

from ...data.read_options import BY_NAME
from ...data.sources import Source
from ...errors import PLSError, listing
from ...preprocessing.covariates import Adjust
from ...preprocessing.levels import ByStudy, ResponseByStudy, pooled_divisor
from ...preprocessing.step import STEPS, Step
from ...products.moments import SideMoments
from ...runtime.files import PathLike
from ...solver.penalties import PENALTIES, Penalty, stored_kind
from ...solver.solution import SideSolution
from ..method import METHODS

OF_THE_FIT = ("format", "written_by", "estimator", "params", "notes", "identity", "formula", "tuned_by")
OF_THE_LAYOUT = ("sources", "groups", "classes", "outcomes", "vector", "fact_sources")
DOCUMENT = (*OF_THE_FIT, *OF_THE_LAYOUT, "x_steps", "y_steps", "solution", "stream", "blocks", "calibration")
OF_CALIBRATION = ("samples", "unit", "scheme", "distance", "knows_studies", "most_gaps")
CALIBRATION_ARRAYS = ("limits", "largest", "errors", "scored", "slope", "offsets")
T = TypeVar("T")
Json: TypeAlias = "str | int | float | bool | list[Json] | dict[str, Json] | None"


def _field_names(kind: type, prefix: str = "") -> list[str]:
    return [prefix + each.name for each in fields(kind)]


def _unknown_arrays(about: dict, names: Iterable[str]) -> list[str]:
    """Those of a step, a block or a method are left for it to check."""
    known, prefixes = ["about", "gram", "strengths", "iterations", "stream_yx"], ["extra_"]
    prefixes += [f"block_{k}_" for k in range(len(about.get("blocks", ())))]
    known += [f"calibration_{name}" for name in CALIBRATION_ARRAYS if "calibration" in about]
    for side in "xy":
        known += _field_names(SideSolution, f"{side}_") + _field_names(SideMoments, f"stream_{side}_")
        known += [f"groups_{side.upper()}_{name}" for name in ("members", "pointer", "sub_pointer")]
        prefixes += [f"step_{side}_{k}_" for k in range(len(about.get(f"{side}_steps", ())))]
    return [name for name in names if name not in known and not name.startswith(tuple(prefixes))]


def _unknown(about: dict, arrays: Iterable[str]) -> list[str]:
    if unknown := [name for name in about if name not in DOCUMENT]:
        return unknown
    if about["estimator"] not in METHODS:
        return [about["estimator"]]
    options = _field_names(METHODS[about["estimator"]].options_type)
    sources = [source for of_side in about["sources"].values() for source in of_side]
    return [
        *(name for name in about["params"] if name not in options),
        *(side for side in about["sources"] if side not in ("X", "Y")),
        *(name for source in sources for name in source if name not in _field_names(Source)),
        *(name for name in about.get("calibration", ()) if name not in OF_CALIBRATION),
        *_unknown_arrays(about, arrays),
    ]


def refuse_unknown(path: PathLike, about: dict, arrays: Iterable[str]) -> None:
    if unknown := _unknown(about, arrays):
        raise PLSError(
            f"Cannot read the model file {path}: it holds {listing(dict.fromkeys(unknown))}, which this pyplsgroup "
            f"does not know. If {about.get('written_by', 'its writer')!s:.40} is later, upgrade to it."
        )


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


def from_format_1(about: dict, arrays: dict[str, np.ndarray]) -> None:
    """Format 1 had no steps: it kept the transform among the parameters, and filled gaps with the stored means."""
    params, model, stream_rows = about["params"], about.pop("model"), about.pop("stream_rows")
    if "x_penalty" in params:
        params["ungrouped"] = "keep"
    if model:
        size = {"rows": model["n"], "weight": model["n"]}
        about["solution"] = {
            "mode": model["mode"],
            "size": size,
            "route": model["route"],
            "warnings": model["warnings"],
        }
        about["x_steps"], about["y_steps"] = [], []
        if params["x_transform"] is not None:
            about["x_steps"].append({"step": params["x_transform"], "params": {}})
        if params["missing"] == "mean":
            for side in "x" if about["classes"] else "xy":
                steps = about[f"{side}_steps"]
                arrays[f"step_{side}_{len(steps)}_fill"] = arrays[f"{side}_mean"]
                steps.append({"step": "mean", "params": {}})
    for sources in about["sources"].values():  # a model may count rows among its features that a format now drops
        for source in sources:
            source["read"] = {**source.get("read", {}), "format": BY_NAME}
    if stream_rows:
        about["stream"] = {"size": {"rows": stream_rows, "weight": stream_rows}}
    about["tuned_by"] = None
    if search := about.pop("search"):
        fields = dict(search["pairs"])
        fields["folds"], fields["repeats"], fields["seed"] = fields.pop("scheme")
        about["tuned_by"] = {"pairs": [[name, value] for name, value in fields.items()]}


def add_pooled_deviation(about: dict, arrays: dict[str, np.ndarray]) -> None:
    """Version 0.1 kept none for a new study's responses, nor the studies' sizes, so here the studies count equally."""
    for k, step in enumerate(about.get("y_steps", ())):
        if step["step"] == ByStudy.name and about["classes"] is None:
            step["step"], divisors = ResponseByStudy.name, arrays[f"step_y_{k}_divisors"]
            arrays[f"step_y_{k}_pooled"] = pooled_divisor(divisors, np.ones(len(divisors)), step["params"]["scale"])


def as_in_version_0_1(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """It adjusted with no regard to subjects or studies. Its models keep those steps, since their weights need them."""
    plain = [Adjust(step.covariates) if isinstance(step, Adjust) else step for step in steps]
    return tuple(step for step in plain if step != Adjust(()))
