"""`compare`: a user's spec, fitted here and in R."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..runtime.files import PathLike
from ..runtime.memory import reserve
from ..solver.kernels import SPARSE_GROUP
from ..spec.api import fit_bound, running
from ..spec.files import read_spec
from ..spec.run import prepare
from . import agreement, bridge
from .translation import Translation, translate

Pair = tuple[str, np.ndarray, np.ndarray]  # a quantity, here and in R


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """`differences` has the largest relative difference per quantity, and `equal` what must match exactly."""

    reference: str
    tolerance: float
    differences: pd.Series
    equal: dict[str, bool]
    notes: list[str]

    @property
    def passed(self) -> bool:
        return bool((self.differences <= self.tolerance).all()) and all(self.equal.values())

    def summary(self) -> str:
        lines = [f"Compared with {self.reference}, at a tolerance of {self.tolerance:g}.", ""]
        lines += [
            f"  {name:26}{value:9.1e}  {'ok' if value <= self.tolerance else 'DIFFERENT'}"
            for name, value in self.differences.items()
        ]
        lines += [f"  {name:26}{'equal' if same else 'DIFFERENT':>9}" for name, same in self.equal.items()]
        return "\n".join(
            [
                *lines,
                "",
                *(f"Note: {note}" for note in self.notes),
                "The results agree." if self.passed else "The results DIFFER.",
            ]
        )

    __repr__ = summary


def _summed(weights: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """R's rows in our order. A column that R got several copies of has their sum."""
    out = np.zeros((width, weights.shape[1]))
    np.add.at(out, columns, weights)
    return out


def _cca_pairs(model: Any, call: Translation, found: dict[str, Any]) -> Iterator[Pair]:
    count, root = model.n_components_, np.sqrt(len(call.X) - 1)
    yield "canonical correlations", model.correlations_, found["cor"][:count]
    for side, ours in (("X", model.x_rotations_), ("Y", model.y_rotations_)):
        theirs = (
            found[f"{side.lower()}coef"][:, :count] * root if call.function == "cancor" else found["loadings"][side]
        )
        theirs = _summed(theirs, call.columns[side], len(ours))
        yield f"{side} coefficients", ours * agreement.signs(ours, theirs), theirs


def _pls_pairs(
    model: Any, call: Translation, found: dict[str, Any], scores: tuple[np.ndarray, np.ndarray]
) -> Iterator[Pair]:
    ours = {"X": model.x_weights_, "Y": model.y_weights_}
    theirs = {side: _summed(found["loadings"][side], call.columns[side], len(ours[side])) for side in "XY"}
    signs = agreement.signs(ours["X"], theirs["X"])
    for side, values in zip("XY", scores, strict=True):
        yield f"{side} weights", ours[side] * signs, theirs[side]
        yield f"{side} scores", np.asarray(values) * signs, found["variates"][side]
    if model._mode != "svd":
        yield (
            "X loadings",
            model.x_loadings_[call.columns["X"]] * signs,
            found["mat.c"] if "mat.c" in found else found["CEmat"]["Cmat"],
        )


def _predictions(
    model: Any, call: Translation, fitted: Any, rows: np.ndarray, notes: list[str]
) -> tuple[Pair, dict[str, bool]]:
    found = bridge.from_r(bridge.call("stats", "predict", fitted, rows[:, call.columns["X"]].astype(float)))
    theirs = found["predict" if "predict" in found else "pred"][:, :, -1]
    pair = "predictions", model._model.predict(None, None, rows)[:, call.columns["Y"]], theirs
    if not model._classify:
        return pair, {}
    distance = model.distance if "class" in found else "max"
    name = {"max": "max.dist", "centroid": "centroids.dist", "mahalanobis": "mahalanobis.dist"}[distance]
    if distance == "mahalanobis":
        notes.append("R's mahalanobis.dist is not the usual distance. The classes were compared under R's rule.")
    elif distance != model.distance:
        notes.append("bigsgPLS has only the max distance, so the classes were compared under that.")
    classes = found["class"][name][:, -1] - 1 if "class" in found else theirs.argmax(axis=1)
    return pair, {
        "classes": np.array_equal(model._model.classify(None, distance.replace("maha", "R maha"), rows), classes)
    }


def compare(spec: PathLike) -> Comparison:
    """Fit a spec's model here and in R. Anything marked `tune(…)` is tuned here first."""
    parsed = read_spec(spec)
    with running(parsed.formula):
        bound, test = prepare(parsed)
        model, tuned = fit_bound(bound, parsed.section("tuning"))
    task = model._task(bound.samples)
    samples, notes = task.samples, [f"Tuned here first: {tuned.choice()}."] if tuned else []
    reserve(
        64 * len(samples) * (samples.x.shape[1] + samples.y.shape[1]),
        "R's copies of the data",
        "Compare on fewer rows, with `where`.",
    )
    call = translate(model, task)
    fitted = bridge.fit(call.package, call.function, call.X, call.Y, call.arguments)
    found, equal = bridge.from_r(fitted), {}
    mixed = SPARSE_GROUP in (task.settings.x.kind, task.settings.y.kind)
    if any(len(call.columns[side]) < task.fitted.width(side) for side in "XY"):
        notes.append("R fails on constant columns, so it got the data without them. Here their weight is 0.")
    if model._mode == "cca":
        pairs = list(_cca_pairs(model, call, found))
    else:
        pairs = list(_pls_pairs(model, call, found, model.transform(samples, samples)))
        equal = {
            f"{name[0]} selection": agreement.same_selection(a, b, call.package, mixed)
            for name, a, b in pairs
            if "weights" in name
        }
    if model._mode == "regression" and not task.scale:
        notes.append("R cannot predict after scale=FALSE, so only the fit was compared.")
    elif model._mode == "regression":
        rows = model._block(test.x if test else samples.x).chunk()
        pair, classes = _predictions(model, call, fitted, rows[np.isfinite(rows).all(axis=1)], notes)
        pairs, equal = [*pairs, pair], equal | classes
    differences = pd.Series({name: agreement.difference(ours, theirs) for name, ours, theirs in pairs})
    reference = f"{call.package}::{call.function} {bridge.version(call.package)}"
    return Comparison(reference, agreement.tolerance(call.package, mixed), differences, equal, notes)
