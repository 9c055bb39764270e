"""An estimator's parameters checked against the data: ready to fit on all rows or on some."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..data.block import Block
from ..data.chunks import Execution
from ..data.study import Study
from ..errors import PLSError, counted, listing
from ..products import missing, plan, routes
from ..products.blocks import Scale
from ..products.moments import Wanted
from ..solver.settings import Settings
from .fitted import Fitted


class NoRowsError(PLSError):
    """Every row was dropped."""


@dataclass(frozen=True, eq=False)
class Task:
    samples: Study
    settings: Settings
    scale: Scale
    execution: Execution
    fitted: Fitted  # without a model yet

    def take(self, rows: np.ndarray) -> "Task":
        return replace(self, samples=self.samples.take(rows))

    def blocks(self) -> tuple[Block, Block]:
        """X and Y, with missing cells filled from these rows alone."""
        x, y = self.samples.x, self.samples.y
        if self.samples.imputed:
            x = missing.filled(x, self.execution)
            y = missing.filled(y, self.execution) if self.samples.classes is None else y
        return x, y

    def plan(self) -> plan.Plan:
        return plan.choose(self.samples.x, self.samples.y, self.settings.mode, self.settings.components, self.execution)

    def check_values(self) -> None:
        """Find any missing or infinite value, as a fit would."""
        routes.measure(*self.blocks(), Wanted(yx=False), self.execution)

    def products(self) -> routes.Products:
        chosen = self.plan()
        return routes.build(*self.blocks(), self.scale, chosen, self.execution)


def _keep_classes(samples: Study) -> Study:
    """Forget classes whose rows have all been dropped."""
    if samples.classes is None:
        return samples
    return samples.with_classes(samples.classes[np.unique(np.asarray(samples.codes))])


def treat_missing(samples: Study, policy: str, execution: Execution) -> Study:
    """Drop the rows that cannot be used. Missing numbers under "error" are met in the first pass, at no cost."""
    unlabelled: Any = None if samples.codes is None else samples.codes < 0
    if policy == "error":
        if unlabelled is not None and unlabelled.any():
            rows = np.flatnonzero(np.asarray(unlabelled))
            raise PLSError(
                f"{counted(len(rows), 'row')} with a missing class label (empty, NA or NaN), the first at "
                f"{samples.y.place(rows[0])}. Fit with missing=drop to leave such rows out."
            )
        return samples
    x_gaps = missing.gaps_per_row(samples.x, execution)
    y_gaps = missing.gaps_per_row(samples.y, execution) if unlabelled is None else np.asarray(unlabelled)
    no_response = y_gaps == (samples.y.shape[1] if unlabelled is None else 1)
    gaps = x_gaps + y_gaps
    dropped = gaps > 0 if policy == "drop" else no_response
    if dropped.all():
        raise NoRowsError("Every row has a missing value, so none is left." + " Try missing=mean." * (policy == "drop"))
    notes = list(samples.notes)
    if dropped.any():
        reason = "missing values" if policy == "drop" else "no response"
        notes.append(
            f"Dropped {counted(dropped.sum(), 'row')} with {reason}: {listing(samples.x.sample_names()[dropped], 5)}."
        )
        samples = _keep_classes(samples.take(np.flatnonzero(~dropped)))
    if imputed := int(gaps[~dropped].sum()):
        notes.append(f"Imputed {counted(imputed, 'missing value')} with column means.")
    return replace(samples, imputed=bool(imputed), notes=notes)


def check_enough(n: int, classes: np.ndarray | None, name: str) -> None:
    if n < 2:
        raise PLSError(f"PLS needs at least 2 samples, and there is only {n} sample.")
    if classes is not None and len(classes) < 2:
        raise PLSError(
            f"{name} has only one class, {listing(classes)}. Discriminant analysis needs at least two classes."
        )
