"""Reading a model file."""

import json
from dataclasses import fields, replace
from functools import singledispatch
from typing import TypeVar

import numpy as np

from ...data.groups import Groups
from ...data.matching import Source
from ...errors import PLSError, reading
from ...prepare.chain import Chain
from ...prepare.preparation import Preparation
from ...prepare.step import FittedStep
from ...products.moments import Moments, SideMoments
from ...products.size import SampleSize
from ...runtime.files import PathLike
from ...solver.solution import SideSolution, Solution
from ..calibration import Calibration
from ..layout import Columns, Layout
from ..method import METHODS, Method
from ..model import Model
from ..provenance import Provenance, TunedBy
from ..stream import Stream
from . import integrity
from .entries import refuse_unknown
from .migration import add_pooled_deviation, from_format_1
from .values import decoded, decoded_step
from .writing import FORMAT

Holder = TypeVar("Holder", SideSolution, SideMoments)
Arrays = dict[str, np.ndarray]


def _under(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): value for name, value in arrays.items() if name.startswith(prefix)}


def _filled(kind: type[Holder], prefix: str, arrays: Arrays) -> Holder:
    own = _under(prefix, arrays)
    return kind(**{each.name: own[each.name] for each in fields(kind) if each.name in own})


def _size(stored: dict) -> SampleSize:
    return SampleSize(int(stored["rows"]), float(stored["weight"]))


def _columns(side: str, about: dict, arrays: Arrays) -> Columns:
    columns = Columns(side, [Source(**source) for source in about["sources"][side]])
    stored = about["groups"].get(side)
    if not stored:
        return columns
    own, notes = _under(f"groups_{side}_", arrays), tuple(stored["notes"])
    groups = Groups(stored["names"], own["members"], own["pointer"], own["sub_pointer"], columns.width, notes)
    return replace(columns, groups=groups)


def _classes(stored: dict | None) -> np.ndarray | None:
    if stored is None:
        return None
    dtype = np.dtype(stored["dtype"])
    integrity.require(dtype.kind in "biufUSOM" and dtype.itemsize <= 2**16, "classes")
    return np.array(stored["labels"], dtype)


def _chain(side: str, about: dict, arrays: Arrays) -> Chain:
    steps = []
    for k, stored in enumerate(about[f"{side}_steps"]):
        labels = {name: np.array(texts, str) for name, texts in stored.get("labels", {}).items()}
        steps.append(FittedStep(decoded_step(stored), _under(f"step_{side}_{k}_", arrays) | labels))
    return Chain(tuple(steps))


def _solution(method: Method, stored: dict, arrays: Arrays) -> Solution:
    integrity.require(stored["mode"] == method.mode.name, "method")
    return method.solution_type(
        mode=method.mode,
        size=_size(stored["size"]),
        route=stored["route"],
        x=_filled(SideSolution, "x_", arrays),
        y=_filled(SideSolution, "y_", arrays),
        gram=arrays.get("gram"),
        strengths=arrays["strengths"],
        iterations=arrays["iterations"],
        warnings=list(stored["warnings"]),
    ).with_further_arrays(_under("extra_", arrays))


def _moments(stored: dict, arrays: Arrays) -> Moments:
    x, y = _filled(SideMoments, "stream_x_", arrays), _filled(SideMoments, "stream_y_", arrays)
    return Moments(_size(stored["size"]), x, y, arrays["stream_yx"])


def _provenance(about: dict) -> Provenance:
    tuning = decoded(about["tuned_by"])
    tuned_by = TunedBy(**tuning) if isinstance(tuning, dict) else None
    identity = str(about.get("identity", ""))
    return Provenance(list(about["notes"]), identity=identity, formula=about["formula"], tuned_by=tuned_by)


def _contents(path: PathLike) -> tuple[dict, Arrays]:
    """The document and the arrays, in the current format."""
    arrays = integrity.read_arrays(path)
    if "about" not in arrays:
        raise PLSError(f"{path} is not a pyplsgroup model.")
    about = json.loads(arrays["about"].tobytes())
    if about["format"] == 1:
        from_format_1(about, arrays)
    elif about["format"] != FORMAT:
        raise PLSError(
            f"{path} has format version {about['format']!r}, and this pyplsgroup reads versions up to {FORMAT}. "
            "Upgrade it."
        )
    return about, arrays


@singledispatch
def assembled(method: Method, model: Model, members: list[Model]) -> Model:
    """The model with those of its blocks. A method that has any registers its own way."""
    integrity.require(not members, "blocks")
    return model


def _fitted(path: PathLike, about: dict, arrays: Arrays) -> Model | Stream:
    refuse_unknown(path, about, arrays)
    add_pooled_deviation(about, arrays)
    method = METHODS[about["estimator"]].of({name: decoded(value) for name, value in about["params"].items()})
    method.check()
    x, y = _columns("X", about, arrays), _columns("Y", about, arrays)
    metadata_sources = [Source(**source) for source in about.get("fact_sources", ())]
    layout = Layout(x, y, _classes(about["classes"]), bool(about["vector"]), metadata_sources)
    integrity.check_layout(layout, method)
    integrity.check_shapes(layout, arrays, solved="solution" in about)
    moments = _moments(about["stream"], arrays) if "stream" in about else None
    if "solution" not in about:
        assert moments is not None, "it holds no model"
        return Stream(method, layout, moments, _provenance(about))
    preparation = Preparation(_chain("x", about, arrays), _chain("y", about, arrays))
    solution = _solution(method, about["solution"], arrays)
    model = Model(method, layout, preparation, solution, _provenance(about), moments, moments is not None)
    members = [_fitted(path, own, _under(f"block_{k}_", arrays)) for k, own in enumerate(about.get("blocks", ()))]
    model = assembled(method, model, [member for member in members if isinstance(member, Model)])
    if "calibration" in about:
        model = replace(model, calibration=Calibration(**(about["calibration"] | _under("calibration_", arrays))))
    integrity.check_model(model)
    return model


def load(path: PathLike) -> Model | Stream:
    """A stream that was saved before it could be solved is still a stream."""
    with reading(path, "model file"):
        return _fitted(path, *_contents(path))
