"""Checking a model file, which may be damaged or forged. A fault here is a ValueError, which `load` words."""

import math
import zipfile
from collections.abc import Iterable

import numpy as np

from ...prepare.chain import Chain
from ...prepare.step import Step, has_shapes
from ...runtime.files import PathLike
from ...runtime.memory import reserve
from ..calibration import Calibration
from ..layout import Columns, Layout
from ..method import Method
from ..model import Model
from ..summary import summarise
from .migration import as_in_version_0_1
from .values import encoded_step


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


def require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"it has a fault in its {what}")


def _is_text(items: Iterable[object]) -> bool:
    return all(isinstance(item, str) for item in items)


def _check_columns(columns: Columns) -> None:
    side, groups = columns.side, columns.groups
    for source in columns.sources:
        require(_is_text([source.name, *(source.columns or ())]) and source.read_options(), f"sources of {side}")
    require(len(columns.names) == columns.width and columns.names.is_unique, f"column names of {side}")
    require(groups is None or (groups.is_valid(columns.width) and _is_text(groups.names)), f"groups of {side}")


def check_layout(layout: Layout, method: Method) -> None:
    if method.classifies:
        require(layout.classes is not None and layout.classes.shape == (layout.y.width,), "classes")
    else:
        require(layout.classes is None, "classes")


def check_shapes(layout: Layout, arrays: dict[str, np.ndarray], solved: bool) -> None:
    """Kernels trust shapes, so every array must fit the others."""
    h = arrays["x_weights"].shape[1] if solved else 0
    needed: dict[str, tuple[int, ...]] = {"strengths": (h,)}
    optional: dict[str, tuple[int, ...]] = {"gram": (h, h), "stream_yx": (layout.y.width, layout.x.width)}
    for side, columns in (("x", layout.x), ("y", layout.y)):
        width = columns.width
        needed |= {f"{side}_{name}": (width,) for name in ("mean", "scale", "norms")}
        needed |= {f"{side}_{name}": (width, h) for name in ("weights", "rotations", "loadings", "products")}
        optional[f"{side}_group_norms"] = (len(columns.groups or ()), h)
        optional |= {f"stream_{side}_{name}": (width,) for name in ("origin", "offset", "squares")}
        optional[f"stream_{side}_gram"] = (width, width)
    if "gram" not in arrays:  # a PLS-SVD stream
        optional["x_products"] = needed.pop("x_products")
    for name, shape in (needed | optional).items():
        array = arrays.get(name)
        if array is None:
            require(not solved or name in optional, name)
        else:
            require(array.shape == shape and array.dtype == float and np.isfinite(array).all(), name)
    _check_columns(layout.x)  # the arrays have now shown that the widths are real
    _check_columns(layout.y)


def _check_chain(chain: Chain, wanted: tuple[Step, ...], columns: Columns) -> None:
    """`wanted` are the steps that the model's parameters ask for."""
    stored = [encoded_step(fitted.step) for fitted in chain.steps]
    allowed = [[encoded_step(step) for step in steps] for steps in (wanted, as_in_version_0_1(wanted))]
    require(stored in allowed, f"list of the steps of {columns.side}")
    width = columns.width
    for fitted in chain.steps:
        step, learnt = fitted.step, fitted.learnt
        require(set(learnt) >= set(step.learns) and step.is_valid(learnt, width), f"step {step.name} of {columns.side}")
        kept = step.kept(learnt)
        width = width if kept is None else len(kept)


def _check_calibration(model: Model, calibration: Calibration) -> None:
    stored = {name: value for name, value in vars(calibration).items() if isinstance(value, np.ndarray)}
    width = model.layout.y.width
    shapes: dict[str, tuple[int, ...]] = {"slope": (1,), "offsets": (width,)}
    if not model.method.classifies:
        shapes = {"errors": (max(1, len(stored.get("errors", ()))), width), "scored": (width,)}
    if model.method.linear:
        shapes |= dict.fromkeys(("limits", "largest"), (len(model.blocks), 2))
    require(has_shapes(stored, shapes), "calibration")
    require(all(array.min() >= 0 for name, array in stored.items() if name != "offsets"), "calibration")
    require(isinstance(calibration.samples, int) and calibration.samples > 0, "calibration")
    require(isinstance(calibration.knows_studies, bool) and 0 <= calibration.most_gaps <= 1, "calibration")
    require(_is_text([calibration.unit, calibration.scheme, calibration.distance]), "calibration")


def check_model(model: Model) -> None:
    solution = model.solution
    require(min(solution.x.scale.min(), solution.y.scale.min()) > 0, "scales")
    if solution.is_rotated or (model.method.ortho is not None and model.components):
        turn = {"unrotation": solution.further_arrays()["unrotation"]}
        require(has_shapes(turn, {"unrotation": (model.components, model.components)}), "orthogonal components")
    recipe = model.method.recipe
    _check_chain(model.preparation.x, recipe.x, model.layout.x)
    _check_chain(model.preparation.y, recipe.y, model.layout.y)
    needs_centroids = model.method.classifies and recipe.y and not model.method.votes
    if model.components and (needs_centroids or solution.class_sums is not None):
        classes = model.layout.y.width
        shapes = {"class_weights": (classes,), "class_sums": (model.components, classes)}
        stored = {name: array for name, array in solution.further_arrays().items() if name in shapes}
        require(has_shapes(stored, shapes), "class centroids")
    if model.calibration is not None:
        _check_calibration(model, model.calibration)
    summarise(model)
    if solution.gram is not None:
        at_the_mean = solution.predictor().responses(solution.scores(solution.x.mean[None]))
        require(np.isfinite(at_the_mean).all(), "weights")
