"""`compare`: a user's spec, fitted here and in R."""

from dataclasses import dataclass

import pandas as pd

from ..engine.task import Task
from ..runtime.files import PathLike
from ..runtime.memory import reserve
from ..solver import modes
from ..spec.api import running
from ..spec.drawing import Drawing
from ..spec.files import read_spec
from ..spec.run import prepare
from . import agreement, bridge
from .design import unchecked_steps
from .findings import Findings
from .translation import check_design, check_method, translate

CONVERGED = {"tol": 1e-24, "max_iter": 5000}  # mixOmics stops by another rule, so only the limits can be compared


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
