"""`compare`: a user's spec, fitted here and in R."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..data.matrix import Matrix
from ..formula.files import read_spec
from ..formula.problems import running
from ..formula.run import prepare
from ..formula.sections import Drawing
from ..model.model import Model, ScorePair
from ..model.task import Task
from ..runtime.files import PathLike
from ..runtime.memory import reserve
from ..solver import modes
from . import agreement, bridge
from .arguments import Regularised
from .prediction import DISTANCES
from .translation import Translation, check_design, check_method, done_here, left_to_r, translate, unchecked_steps

if TYPE_CHECKING:
    from rpy2.rinterface import Sexp

CONVERGED = {"tol": 1e-24, "max_iter": 5000}  # mixOmics stops by another rule, so only the limits can be compared
R_NAMES = {"max": "max.dist", "centroid": "centroids.dist", "mahalanobis": "mahalanobis.dist"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` found.

    Attributes
    ----------
    reference : str
        The R function, and its package's version.
    tolerance : float
        The largest difference that counts as agreement.
    differences : pandas.Series
        For each quantity, the largest difference over R's largest entry, after aligning the components' signs.
    equal : dict of str to bool
        Whether the selections and the classes, which must match exactly, do so.
    notes : list of str
        What was left out or done differently for R's sake.
    passed : bool
        Whether everything agrees.

    See Also
    --------
    compare : Makes one, and has an example.
    """

    reference: str
    tolerance: float
    differences: pd.Series
    equal: dict[str, bool]
    notes: list[str]

    @property
    def passed(self) -> bool:
        """Whether everything agrees."""
        return bool((self.differences <= self.tolerance).all()) and all(self.equal.values())

    def summary(self) -> str:
        """The comparison as text.

        Returns
        -------
        str
            A line for each quantity, then the notes and the verdict.
        """
        lines = [f"Compared with {self.reference}, at a tolerance of {self.tolerance:g}.", ""]
        for name, value in self.differences.items():
            lines.append(f"  {name:26}{value:9.1e}  {'ok' if value <= self.tolerance else 'DIFFERENT'}")
        for name, same in self.equal.items():
            lines.append(f"  {name:26}{'equal' if same else 'DIFFERENT':>9}")
        lines.append("")
        lines += [f"Note: {note}" for note in self.notes]
        lines.append("The results agree." if self.passed else "The results DIFFER.")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return self.summary()


def compare(spec: PathLike) -> Comparison:
    """Fit a spec's model here and in R, and measure the differences.

    This needs R, rpy2, and the R package that has the method. Anything marked `tune(…)` is tuned here first.
    `multilevel` and `study` are checked against mixOmics. What R lacks, such as `adjust`, is an error.

    Parameters
    ----------
    spec : path
        A .yaml or .pls file.

    Returns
    -------
    Comparison
        `passed` is the verdict, `differences` and `equal` are its grounds, and `summary()` gives them as text.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import numpy as np
    >>> import pyplsgroup as pls
    >>> rng = np.random.default_rng(0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(Path(folder, "X.npy"), rng.normal(size=(40, 5)))
    ...     np.save(Path(folder, "Y.npy"), rng.normal(size=(40, 3)))
    ...     spec = Path(folder, "cca.pls")
    ...     _ = spec.write_text('''
    ...     X = read("X.npy")
    ...     Y = read("Y.npy")
    ...     Y ~ X, method=CCA
    ...     ''')
    ...     result = pls.compare(spec)
    >>> result.reference.split()[0], result.passed
    ('stats::cancor', True)
    """
    parsed = read_spec(spec)
    with running(parsed.formula):
        bound, test, _ = prepare(parsed)
        handover = check_method(bound.method)
        model, tuned = bound.fit(Drawing.of(parsed.section("tuning")))
        study, mode, asked = bound.usable(), model.method.mode, model
        if handover is not None:
            # First, because what it refuses may square the tolerance, which rounding then keeps out of reach.
            check_design(handover, Task.of(model.method, study).settings)
            model = Task.of(model.method.with_params(CONVERGED), study).fit()
    cells = len(study) * (study.x.shape[1] + study.y.shape[1])
    reserve(64 * cells, "R's copies of the data", "Compare on fewer rows, with `where`.")
    call = translate(model, Task.of(model.method, study))
    fitted = bridge.fit(call.package, call.function, call.X, call.Y, call.arguments)

    findings = Findings(model, call)
    if tuned is not None:
        findings.notes.append(f"Tuned here first: {tuned.choice()}.")
    if steps := unchecked_steps(model, study.has_gaps):
        findings.notes.append(f"R got the data after these steps, so it did not check them: {', then '.join(steps)}.")
    if handover is not None:
        findings.add_convergence(asked)
    if not all(model.part(side).norms.all() for side in "XY"):
        findings.notes.append("R fails on constant columns, so it got the data without them. Here their weight is 0.")
    if mode is modes.CCA:
        findings.add_cca(bridge.from_r(fitted))
    else:
        findings.add_components(bridge.from_r(fitted), model.score_pair(study))
    if not mode.symmetric:
        if model.method.options.scale or call.package == "mixOmics":
            findings.add_predictions(fitted, study.x if test is None else test.x)
        else:
            findings.notes.append("R cannot predict after scale=FALSE, so only the fit was compared.")

    reference = f"{call.package}::{call.function} {bridge.version(call.package)}"
    tolerance = agreement.tolerance(call.package, findings.sparse_group)
    return Comparison(reference, tolerance, pd.Series(findings.differences), findings.equal, findings.notes)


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
