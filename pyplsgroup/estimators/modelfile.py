"""The model file: an .npz of plain arrays and one JSON document. Nothing in it is ever run."""

import copy
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, fields
from importlib.metadata import version
from typing import Any

import numpy as np
import pandas as pd

from ..data.groups import Groups
from ..data.matching import Source
from ..errors import PLSError, reading
from ..products.moments import BlockMoments, Moments
from ..runtime.files import PathLike, replacing
from ..solver.solution import BlockSolution
from .attention import AttentionPLS
from .base import Estimator
from .fitted import Fitted
from .gradient import GradientPLS
from .integrity import check, read_arrays
from .linear import PLSC, PLSDA, PLSR, PLSW2A, RCCA
from .penalties import PENALTIES, Penalty

FORMAT = 1
ESTIMATORS: dict[str, type[Estimator]] = {
    kind.__name__: kind for kind in (PLSR, PLSDA, PLSW2A, PLSC, RCCA, GradientPLS, AttentionPLS)
}
GROUP_ARRAYS = ("members", "pointer", "sub_pointer")


def _encoded(value: Any) -> Any:
    """A parameter as JSON. Objects are tagged, so that mappings keep keys of any type."""
    if isinstance(value, Penalty):
        return {"penalty": type(value).__name__, "params": {name: _encoded(item) for name, item in vars(value).items()}}
    if isinstance(value, pd.Series):
        return {"index": _encoded(value.index), "series": _encoded(value.to_numpy())}
    if isinstance(value, Mapping):
        return {"pairs": [[_encoded(key), _encoded(item)] for key, item in value.items()]}
    if isinstance(value, np.generic):
        return _encoded(value.item())
    if isinstance(value, str | int | float):
        return value
    if np.iterable(value):
        return [_encoded(item) for item in value]
    return None if pd.isna(value) else str(value)


def _decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [_decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "penalty" in value:
        return PENALTIES[value["penalty"]](**value["params"])
    if "series" in value:
        return pd.Series(value["series"], value["index"])
    return {key: _decoded(item) for key, item in value["pairs"]}


def _arrays_of(prefix: str, holder: Any) -> dict[str, np.ndarray]:
    return {prefix + name: value for name, value in vars(holder).items() if isinstance(value, np.ndarray)}


def _parts(kind: Any, prefix: str, arrays: dict[str, np.ndarray]) -> Any:
    return kind(**{part.name: arrays[prefix + part.name] for part in fields(kind) if prefix + part.name in arrays})


def save(estimator: Estimator, path: PathLike) -> None:
    state = estimator._state
    if state.model is None:  # a stream may be saved before it can be solved, with one class seen, say
        with suppress(PLSError):
            estimator._model  # noqa: B018
        state = estimator._state
    model = state.model
    arrays: dict[str, Any] = {}
    # The distance is chosen when predicting, so it may have been changed since the fit.
    params = state.params | ({"distance": estimator._distance} if "distance" in state.params else {})
    about: dict[str, Any] = {
        "format": FORMAT,
        "written_by": f"pyplsgroup {version('pyplsgroup')}",
        "estimator": next(kind.__name__ for kind in type(estimator).__mro__ if kind in ESTIMATORS.values()),
        "params": {name: _encoded(value) for name, value in params.items()},
        "sources": {side: [asdict(source) for source in sources] for side, sources in state.sources.items()},
        "classes": None
        if state.classes is None
        else {"labels": _encoded(state.classes), "dtype": state.classes.dtype.str},
        "groups": {
            side: {"names": groups.names, "notes": groups.notes} for side, groups in state.groups.items() if groups
        },
        "search": _encoded(state.search),
        "model": model and {"mode": model.mode, "n": model.n, "route": model.route, "warnings": model.warnings},
        "stream_rows": state.moments.n if state.streamed and state.moments else None,
    } | {name: getattr(state, name) for name in ("vector", "notes", "formula")}
    if model:
        arrays |= _arrays_of("", model) | _arrays_of("x_", model.x) | _arrays_of("y_", model.y)
        arrays |= {f"extra_{name}": value for name, value in model.extras.items()}
    for side in about["groups"]:
        arrays |= _arrays_of(f"groups_{side}_", state.groups[side])
    if state.streamed and (moments := state.moments):
        arrays |= (
            _arrays_of("stream_", moments) | _arrays_of("stream_x_", moments.x) | _arrays_of("stream_y_", moments.y)
        )
    with replacing(path, state.paths) as scratch, scratch.open("wb") as file:
        np.savez(file, about=np.frombuffer(json.dumps(about).encode(), np.uint8), **arrays)


def load(path: PathLike) -> Any:
    """Open a model that `save` wrote."""
    with reading(path, "model file"):
        arrays = read_arrays(path)
        if "about" not in arrays:
            raise PLSError(f"{path} is not a pyplsgroup model.")
        about = json.loads(arrays["about"].tobytes())
        if about["format"] != FORMAT:
            raise PLSError(
                f"{path} has format version {about['format']!r}, and this pyplsgroup reads version {FORMAT}. "
                "Upgrade it."
            )
        estimator = ESTIMATORS[about["estimator"]](**{name: _decoded(value) for name, value in about["params"].items()})
        classes = about["classes"]
        if classes and ((dtype := np.dtype(classes["dtype"])).kind not in "biufUSOM" or dtype.itemsize > 2**16):
            raise ValueError("its classes are damaged")
        state = Fitted(
            copy.deepcopy(estimator.get_params(deep=False)),
            {side: [Source(**source) for source in about["sources"][side]] for side in "XY"},
            None if classes is None else np.array(classes["labels"], classes["dtype"]),
            bool(about["vector"]),
            notes=list(about["notes"]),
            formula=about["formula"],
            search=_decoded(about["search"]),
        )
        for side, groups in about["groups"].items():
            members, pointer, finer = (arrays[f"groups_{side}_{name}"] for name in GROUP_ARRAYS)
            state.groups[side] = Groups(groups["names"], members, pointer, finer, tuple(groups["notes"]))
        if about["model"]:
            state.model = estimator._model_type(
                x=_parts(BlockSolution, "x_", arrays),
                y=_parts(BlockSolution, "y_", arrays),
                gram=arrays.get("gram"),
                strengths=arrays["strengths"],
                iterations=arrays["iterations"],
                extras={
                    name.removeprefix("extra_"): value for name, value in arrays.items() if name.startswith("extra_")
                },
                **about["model"],
            )
        if about["stream_rows"]:
            margins = _parts(BlockMoments, "stream_x_", arrays), _parts(BlockMoments, "stream_y_", arrays)
            state.moments, state.streamed = (Moments(int(about["stream_rows"]), *margins, arrays["stream_yx"]), True)
        estimator._fitted = state
        check(estimator, arrays)
    return estimator
