"""Reading a model file, which may be damaged or forged. A fault is a ValueError, which `load` words."""

import io
import json
import math
import zipfile
from collections.abc import Iterable
from dataclasses import fields, replace
from functools import singledispatch
from typing import TypeVar

import numpy as np

from ...data.groups import Groups
from ...data.sources import Source
from ...errors import PLSError, reading
from ...preprocessing.recipe import Chain, Preparation
from ...preprocessing.step import FittedStep, Step, has_shapes
from ...products.moments import Moments, SampleSize, SideMoments
from ...runtime.files import PathLike
from ...runtime.memory import reserve
from ...solver.solution import SideSolution, Solution
from ..calibration import Calibration
from ..layout import Columns, Layout
from ..method import METHODS, Method
from ..model import Model, Provenance, TunedBy
from ..stream import Stream
from ..summary import summarise
from .format import (
    add_pooled_deviation,
    as_in_version_0_1,
    decoded,
    decoded_step,
    encoded_step,
    from_format_1,
    refuse_unknown,
)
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
    require(dtype.kind in "biufUSOM" and dtype.itemsize <= 2**16, "classes")
    return np.array(stored["labels"], dtype)


def _chain(side: str, about: dict, arrays: Arrays) -> Chain:
    steps = []
    for k, stored in enumerate(about[f"{side}_steps"]):
        labels = {name: np.array(texts, str) for name, texts in stored.get("labels", {}).items()}
        steps.append(FittedStep(decoded_step(stored), _under(f"step_{side}_{k}_", arrays) | labels))
    return Chain(tuple(steps))


def _solution(method: Method, stored: dict, arrays: Arrays) -> Solution:
    require(stored["mode"] == method.mode.name, "method")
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


def _contents(path: PathLike, stored: bytes | None) -> tuple[dict, Arrays]:
    """The document and the arrays, in the current format."""
    arrays = read_arrays(path, stored)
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
    require(not members, "blocks")
    return model


def _fitted(path: PathLike, about: dict, arrays: Arrays) -> Model | Stream:
    refuse_unknown(path, about, arrays)
    add_pooled_deviation(about, arrays)
    method = METHODS[about["estimator"]].of({name: decoded(value) for name, value in about["params"].items()})
    method.check()
    x, y = _columns("X", about, arrays), _columns("Y", about, arrays)
    metadata_sources = [Source(**source) for source in about.get("fact_sources", ())]
    layout = Layout(x, y, _classes(about["classes"]), bool(about["vector"]), metadata_sources)
    layout = replace(layout, outcomes=_classes(about.get("outcomes")))
    check_layout(layout, method)
    check_shapes(layout, arrays, solved="solution" in about)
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
    check_model(model)
    return model


def load(path: PathLike, stored: bytes | None = None) -> Model | Stream:
    """A stream that was saved before it could be solved is still a stream. `stored` stands for the file's bytes."""
    with reading(path, "model file"):
        return _fitted(path, *_contents(path, stored))


def read_arrays(path: PathLike, stored: bytes | None) -> dict[str, np.ndarray]:
    arrays = {}
    with zipfile.ZipFile(path if stored is None else io.BytesIO(stored)) as archive:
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
        texts = [source.name, *(source.columns or ()), *source.alleles.values(), source.factor or ""]
        require(_is_text(texts) and source.read_options(), f"sources of {side}")
    require(len(columns.names) == columns.width and columns.names.is_unique, f"column names of {side}")
    require(groups is None or (groups.is_valid(columns.width) and _is_text(groups.names)), f"groups of {side}")


def check_layout(layout: Layout, method: Method) -> None:
    require((() if layout.outcomes is None else layout.outcomes.shape) == (2,) * method.response.is_outcome, "outcomes")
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
    if model.method.response.is_outcome or model.method.response.is_absent:
        shapes = {}
    elif not model.method.classifies:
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
