"""A model beside the same model fitted in R, quantity by quantity."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ..data.block import Matrix
from ..engine.model import Model, ScorePair
from . import agreement, bridge
from .arguments import Regularised
from .design import done_here, left_to_r
from .prediction import DISTANCES
from .translation import Translation

if TYPE_CHECKING:
    from rpy2.rinterface import Sexp

R_NAMES = {"max": "max.dist", "centroid": "centroids.dist", "mahalanobis": "mahalanobis.dist"}


@dataclass(eq=False)
class Findings:
    """Each `add_…` compares some quantities. `theirs` is what R returned, as a dict."""

    model: Model
    call: Translation
    differences: dict[str, float] = field(default_factory=dict)
    equal: dict[str, bool] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def sparse_group(self) -> bool:
        return self.call.kind is Regularised.SPARSE_GROUP

    def _add(self, name: str, ours: np.ndarray, theirs: np.ndarray) -> None:
        self.differences[name] = agreement.difference(ours, theirs)

    def _in_our_order(self, weights: np.ndarray, side: str) -> np.ndarray:
        """A column that R got several copies of has the sum of their rows."""
        out = np.zeros((self.model.columns(side).width, weights.shape[1]))
        np.add.at(out, self.call.columns[side], weights)
        return out

    def add_convergence(self, asked: Model) -> None:
        """`asked` is the model with the spec's own tolerance."""
        ours, limit = asked.solution.x.weights, self.model.solution.x.weights
        self.notes.append(
            f"mixOmics stops iterating by another rule, so both ran to tol={self.call.arguments['tol']:g}. "
            f"With the spec's own tol, the X weights differ from these by {agreement.difference(ours, limit):.1e}."
        )

    def add_cca(self, theirs: dict[str, Any]) -> None:
        count = self.model.components
        self._add("canonical correlations", self.model.solution.strengths, theirs["cor"][:count])
        for side in "XY":
            if self.call.function == "cancor":  # its scores have length 1, and ours variance 1
                coefficients = theirs[f"{side.lower()}coef"][:, :count] * np.sqrt(len(self.call.X) - 1)
            else:
                coefficients = theirs["loadings"][side]
            coefficients, ours = self._in_our_order(coefficients, side), self.model.part(side).rotations
            self._add(f"{side} coefficients", ours * agreement.signs(ours, coefficients), coefficients)

    def add_components(self, theirs: dict[str, Any], scores: ScorePair) -> None:
        x = self.model.solution.x
        signs = agreement.signs(x.weights, self._in_our_order(theirs["loadings"]["X"], "X"))
        for side, our_scores in (("X", scores.x), ("Y", scores.y)):
            ours, weights = self.model.part(side).weights, self._in_our_order(theirs["loadings"][side], side)
            self._add(f"{side} weights", ours * signs, weights)
            self._add(f"{side} scores", np.asarray(our_scores) * signs, theirs["variates"][side])
            same = agreement.same_selection(ours, weights, self.call.package, self.sparse_group)
            self.equal[f"{side} selection"] = same
        deflation = self.model.solution.mode.deflation
        r_has_loadings = not self.call.function.startswith("mint")
        if deflation is not None and deflation.by_scores and r_has_loadings:
            loadings = theirs["CEmat"]["Cmat"] if self.call.package == "bigsgPLS" else theirs["mat.c"]
            self._add("X loadings", x.loadings[self.call.columns["X"]] * signs, loadings)

    def add_predictions(self, fitted: "Sexp", x: Matrix) -> None:
        """Of R's `fitted` model and ours, for the complete rows of x."""
        model, handover = self.model, self.call.handover
        rows = model.rows(x)
        values = done_here(model.preparation.x).on(rows, model.method.execution).chunk()
        complete = np.flatnonzero(np.isfinite(values).all(axis=1))
        rows, values = rows.take(complete), values[complete][:, self.call.columns["X"]].astype(float)
        arguments = {} if handover is None else handover.predict_arguments(rows)
        theirs = bridge.from_r(bridge.predict(self.call.package, fitted, values, arguments))
        responses = theirs["pred" if self.call.package == "bigsgPLS" else "predict"][:, :, -1]
        restore = left_to_r(model.preparation.y).restorer(rows, model.layout.y.width)
        ours = restore(model.solution.predictor().responses(np.asarray(model.scores(rows))))
        self._add("predictions", ours[:, self.call.columns["Y"]], responses)
        if model.method.classifies:
            self._add_classes(theirs, responses, rows)

    def _add_classes(self, theirs: dict[str, Any], responses: np.ndarray, rows: Matrix) -> None:
        distance = self.model.method.distance
        if "class" in theirs:
            name = R_NAMES[distance]
            classes = theirs["class"][name][:, -1].astype(int) - 1
            if distance == "mahalanobis":
                self.notes.append(
                    "R's mahalanobis.dist is not the usual distance. The classes were compared under R's rule."
                )
        else:
            name, classes = "max.dist", responses.argmax(axis=1)
            if distance != "max":
                self.notes.append("bigsgPLS has only the max distance, so the classes were compared under that.")
        self.equal["classes"] = np.array_equal(self.model.class_codes(rows, distance=DISTANCES[name]), classes)
