"""Checking a model file, which may be damaged or forged. A fault here is a ValueError, which `load` words."""

import math
import zipfile
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..data.readers.options import ReadOptions
from ..runtime.files import PathLike
from ..runtime.memory import reserve
from .base import Estimator
from .fitted import Fitted


def read_arrays(path: PathLike) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path) as archive:
        reserve(sum(member.file_size for member in archive.infolist()), f"Loading {path}")
        for member in archive.infolist():
            with archive.open(member) as file:
                if np.lib.format.read_magic(file) != (1, 0):
                    raise ValueError(f"{member.filename} has an unknown header")
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if dtype.kind not in "iuf" or math.prod(shape) * dtype.itemsize != member.file_size - file.tell():
                    raise ValueError(f"{member.filename} does not hold the numbers that its header describes")
                file.seek(0)
                arrays[member.filename.removesuffix(".npy")] = np.lib.format.read_array(file, allow_pickle=False)
    return arrays


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"it has a fault in its {what}")


def _is_text(items: Iterable[Any]) -> bool:
    return all(isinstance(item, str) for item in items)


def _check_names(state: Fitted, side: str, width: int) -> None:
    for source in state.sources[side]:
        _require(
            _is_text([source.name, *(source.columns or ())]) and ReadOptions.from_given(source.read),
            f"sources of {side}",
        )
    _require(len(state.names(side)) == width and state.names(side).is_unique, f"column names of {side}")
    groups = state.groups.get(side)
    _require(groups is None or (groups.is_valid(width) and _is_text(groups.names)), f"groups of {side}")


def _check_shapes(state: Fitted, arrays: dict[str, np.ndarray]) -> None:
    """Kernels trust shapes, so every array must fit the others."""
    h, p, q = state.model.components if state.model else 0, state.width("X"), state.width("Y")
    shapes: dict[str, tuple[int, ...]] = {"gram": (h, h), "strengths": (h,), "stream_yx": (q, p)}
    needed = {"strengths"}
    for side, width in (("x", p), ("y", q)):
        own: dict[str, tuple[int, ...]] = {f"{side}_{name}": (width,) for name in ("mean", "scale", "norms")}
        own |= {f"{side}_{name}": (width, h) for name in ("weights", "rotations", "loadings", "products")}
        needed |= set(own)
        shapes |= own | {f"{side}_group_norms": (len(state.groups.get(side.upper()) or ()), h)}
        shapes |= {f"stream_{side}_{name}": (width,) for name in ("origin", "offset", "squares")}
        shapes[f"stream_{side}_gram"] = (width, width)
    if "gram" not in arrays:  # a PLS-SVD stream
        needed.remove("x_products")
    for name, shape in shapes.items():
        if (array := arrays.get(name)) is None:
            _require(not (state.model and name in needed), name)
        else:
            _require(array.shape == shape and array.dtype == float and np.isfinite(array).all(), name)


def check(estimator: Estimator, arrays: dict[str, np.ndarray]) -> None:
    state = estimator._state
    _require(state.model or state.moments, "contents")
    _check_shapes(state, arrays)
    for side in "XY":
        _check_names(state, side, state.width(side))
    classes = None if state.classes is None else state.classes.shape
    _require(classes == ((state.width("Y"),) if estimator._classify else None), "classes")
    estimator._check_parameters()
    if model := state.model:
        _require(
            model.mode == estimator._mode and min(model.x.scale.min(), model.y.scale.min()) > 0, "method or scales"
        )
        estimator.summary()
        _require(model.gram is None or np.isfinite(model.predict(None, None, model.x.mean[None])).all(), "weights")
