"""What a fitted Cox or logistic model says besides its linear predictor."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.matrix import Matrix
from ..errors import PLSError, listing
from ..preprocessing.step import Learnt
from ..responses.base import Outputs
from ..responses.intervals import UPPER
from ..responses.likelihood import LinearPredictor
from ..responses.outcomes import Residuals, for_studies
from .model import Model

SCORE = "X's score, per SD"


@dataclass(frozen=True, eq=False)
class Risk:
    model: Model
    step: Residuals
    learnt: Learnt

    @classmethod
    def of(cls, model: Model) -> "Risk":
        for fitted in model.preparation.y.steps:
            if isinstance(fitted.step, Residuals):
                return cls(model, fitted.step, fitted.learnt)
        raise PLSError(f"This needs a model of Surv(time, event) or with family=binomial, not {model.method.label}.")

    def outputs(self, rows: Matrix) -> Outputs:
        """The risks with X and without it, and for a binary outcome whether each is called an event."""
        risks = np.asarray(self.model.responses(rows))[:, 0]
        without_x = LinearPredictor(self.learnt["null"], self.learnt["null_intercepts"])(
            self.step.cohort(self.learnt, rows)
        )
        called = None if self.step.has_times else (risks >= self.learnt["cut"]).astype(int)
        return Outputs(np.column_stack([risks, without_x]), called)

    def survival(self, rows: Matrix, times: ArrayLike) -> pd.DataFrame:
        """Rows × times. It is NaN beyond the follow-up of a row's own study."""
        if not self.step.has_times:
            raise PLSError("A binary outcome has no times. Survival needs a model of Surv(time, event).")
        given, follow_up = np.ravel(times), self.learnt["follow_up"]
        asked = pd.to_numeric(given, errors="coerce").astype(float)
        if not len(asked) or not (is_known := (asked >= 0) & (asked <= follow_up.max())).all():
            wrong = listing(given[~is_known]) if len(asked) else "none"
            raise PLSError(f"Times are numbers from 0 to the longest follow-up, {follow_up.max():g}, not {wrong}.")
        hazards = self.learnt["hazards"][:, np.searchsorted(self.learnt["times"], asked, "right") - 1]
        own = for_studies(
            np.where(asked <= follow_up[:, None], hazards, np.nan), self.step.cohort(self.learnt, rows).studies
        )
        survival = np.exp(-own * np.exp(np.asarray(self.model.responses(rows))))
        return pd.DataFrame(survival, rows.sample_names(), pd.Index(pd.to_numeric(given), name="time"))

    def effects(self) -> pd.DataFrame:
        """The usual standard error of X's score ignores the overlap of its folds, so it has none."""
        from scipy.special import ndtr, ndtri

        errors = np.append(np.where(self.learnt["errors"] > 0, self.learnt["errors"], np.nan), np.nan)
        logs = np.append(np.where(np.isnan(errors[:-1]), np.nan, self.learnt["coefficients"]), self.learnt["effect"])
        margins, name = ndtri(UPPER) * errors, "hazard_ratio" if self.step.has_times else "odds_ratio"
        with np.errstate(over="ignore"):
            columns = {name: np.exp(logs), "lower": np.exp(logs - margins), "upper": np.exp(logs + margins)}
        columns |= {"p_value": 2 * ndtr(-np.abs(logs / errors)), "coefficient": logs, "se": errors}
        return pd.DataFrame(columns, pd.Index([*self.step.terms(self.learnt), SCORE], name="term"))
