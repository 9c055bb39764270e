"""Who does what in a comparison: transforms are applied here, and subjects and studies are left to mixOmics."""

from dataclasses import dataclass, replace
from typing import NoReturn

import pandas as pd

from ..data.block import Matrix
from ..engine.method import Method
from ..engine.model import Model
from ..errors import PLSError
from ..prepare.chain import Chain
from ..prepare.imputation import Imputation
from ..prepare.levels import Levels
from ..prepare.repeated import ByStudy, Multilevel

LEFT_TO_R = (Multilevel, ByStudy)


def refuse(reason: str) -> NoReturn:
    raise PLSError(f"R cannot fit this model: {reason}.")


@dataclass(frozen=True)
class Handover:
    """The one fact that sorts the rows into subjects or studies."""

    option: str  # `multilevel` or `study`, which mixOmics calls the same
    fact: str

    @classmethod
    def of(cls, method: Method) -> "Handover | None":
        """Refuses the designs that R lacks."""
        design = method.design
        if design.covariates:
            refuse("sgPLS, bigsgPLS and mixOmics have no `adjust`")
        if design.weights is not None:
            refuse("sgPLS, bigsgPLS and mixOmics have no `weights`")
        if design.subject is not None and design.study is not None:
            refuse("mixOmics takes `multilevel` or `study`, but not both")
        if design.subject is not None:
            return cls("multilevel", design.subject)
        return None if design.study is None else cls("study", design.study)

    def levels(self, rows: Matrix) -> pd.Categorical:
        """Each row's subject or study."""
        levels = Levels.of(rows, self.fact)
        return pd.Categorical(levels.names[levels.codes])

    def fit_arguments(self, rows: Matrix) -> dict[str, object]:
        levels = self.levels(rows)
        return {"study": levels} if self.option == "study" else {"multilevel": pd.DataFrame({"sample": levels})}

    def predict_arguments(self, rows: Matrix) -> dict[str, object]:
        return {"study.test": self.levels(rows)} if self.option == "study" else self.fit_arguments(rows)


def done_here(chain: Chain) -> Chain:
    """The steps whose result R gets in place of the data."""
    return Chain(tuple(fitted for fitted in chain.steps if not isinstance(fitted.step, LEFT_TO_R)))


def left_to_r(chain: Chain) -> Chain:
    """As mixOmics does them, which leaves a new study's responses standardised."""
    steps = []
    for fitted in chain.steps:
        if isinstance(fitted.step, ByStudy):
            steps.append(replace(fitted, step=ByStudy(fitted.step.study, fitted.step.scale)))
        elif isinstance(fitted.step, Multilevel):
            steps.append(fitted)
    return Chain(tuple(steps))


def unchecked_steps(model: Model, has_gaps: bool) -> list[str]:
    """In words, what was done to the data before R got them."""
    words = []
    for side, chain in (("X", model.preparation.x), ("Y", model.preparation.y)):
        for fitted in done_here(chain).steps:
            if has_gaps or not isinstance(fitted.step, Imputation):
                words.append(fitted.step.words(side, fitted.learnt))
    return words
