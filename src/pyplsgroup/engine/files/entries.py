"""The entries that a model file may hold.

A later release may add entries to format 2, and writes one only for a model that uses it. Any entry may change a
prediction, so a reader never passes over one that it does not know.
"""

from collections.abc import Iterable
from dataclasses import fields

from ...data.matching import Source
from ...errors import PLSError, listing
from ...products.moments import SideMoments
from ...runtime.files import PathLike
from ...solver.solution import SideSolution
from ..method import METHODS

OF_THE_FIT = ("format", "written_by", "estimator", "params", "notes", "identity", "formula", "tuned_by")
OF_THE_LAYOUT = ("sources", "groups", "classes", "vector", "fact_sources")
DOCUMENT = (*OF_THE_FIT, *OF_THE_LAYOUT, "x_steps", "y_steps", "solution", "stream", "blocks", "calibration")
OF_CALIBRATION = ("samples", "unit", "scheme", "distance", "knows_studies", "most_gaps")
CALIBRATION_ARRAYS = ("limits", "largest", "errors", "scored", "slope", "offsets")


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
