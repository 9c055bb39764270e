"""The steps for rows that come in sets: the samples of one subject, or of one study."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.block import Block, Stage
from ..data.chunks import Execution
from ..data.facts import column_of
from ..errors import PLSError
from ..products.scaling import Scale
from .levels import Levels, Within, standardise_by_level
from .step import Learnt, Step, Undo, has_shapes


def _stage(levels: Levels, means: np.ndarray, factors: np.ndarray) -> Stage:
    return Stage(partial(standardise_by_level, means=means, factors=factors), per_row=levels.codes)


@dataclass(frozen=True)
class Multilevel(Step):
    """Takes each subject's mean off its rows. New subjects use their own, so nothing is learnt."""

    subject: str

    name = "multilevel"
    citation = (
        "Westerhuis JA, van Velzen EJ, Hoefsloot HC, Smilde AK (2010). Multivariate paired data analysis: "
        "multilevel PLSDA versus OPLSDA. Metabolomics 6(1):119–128."
    )
    mixes_rows = True

    def stage(self, learnt: Learnt, block: Block, execution: Execution) -> Stage:
        subjects = Levels.of(block, self.subject)
        if (single := subjects.single()).any():
            level = int(single.argmax())
            raise PLSError(
                f"multilevel takes each subject's mean off its rows, but {column_of(self.subject)} "
                f"{str(subjects.names[level])!r} has only one: {block.place(subjects.first_row(level))}. "
                "Give all of a subject's rows together, or leave that one out."
            )
        within = Within.of(block, subjects, execution)
        return _stage(subjects, within.means, within.deviations.any(axis=0, keepdims=True).astype(float))

    def words(self, block: str, learnt: Learnt) -> str:
        return f"{block} centred within each {column_of(self.subject)}"

    def prose(self) -> str:
        return f"subtraction of the mean of each {column_of(self.subject)} (the multilevel approach)"


@dataclass(frozen=True)
class ByStudy(Step):
    """MINT: centres and scales within each study. A new study uses its own means and deviations."""

    study: str
    scale: Scale = True

    name = "study"
    citation = (
        "Rohart F, Eslami A, Matigian N, Bougeard S, Lê Cao K-A (2017). MINT: a multivariate integrative method to "
        "identify reproducible molecular signatures across independent experiments and platforms. "
        "BMC Bioinformatics 18:128."
    )
    learns = ("studies", "means", "divisors")
    mixes_rows = True

    def _divisors(self, within: Within) -> np.ndarray:
        """0 makes a column zeros: in a study where it is constant or, with no scaling, if it is so in all."""
        if not self.scale:
            return np.ones(within.means.shape) * within.deviations.any(axis=0)
        return np.sqrt(within.deviations) if self.scale == "pareto" else within.deviations

    def learn(self, block: Block, execution: Execution) -> Learnt:
        studies = Levels.of(block, self.study)
        within = Within.of(block, studies, execution)
        return {"studies": studies.names, "means": within.means, "divisors": self._divisors(within)}

    def stage(self, learnt: Learnt, block: Block, execution: Execution) -> Stage:
        studies = Levels.of(block, self.study)
        places = studies.among(learnt["studies"])
        means, divisors, new = learnt["means"][places], learnt["divisors"][places], places < 0
        if (lonely := new & studies.single()).any():
            level = int(lonely.argmax())
            raise PLSError(
                f"A new study is standardised by its own rows, but {column_of(self.study)} "
                f"{str(studies.names[level])!r} has only one: {block.place(studies.first_row(level))}. "
                "Give all of its rows together."
            )
        if new.any():
            own = Within.of(block, studies, execution)
            means[new], divisors[new] = own.means[new], self._divisors(own)[new]
        return _stage(studies, means, 1 / np.where(divisors > 0, divisors, np.inf))

    def undo(self, learnt: Learnt, rows: Block) -> Undo:
        studies = Levels.of(rows, self.study)
        places = studies.among(learnt["studies"])[studies.codes]
        new = (places < 0)[:, None]  # their responses' means and deviations are unknown
        factor, shift = np.where(new, 1.0, learnt["divisors"][places]), np.where(new, 0.0, learnt["means"][places])
        return Undo(factor=factor, shift=shift, stuck=new if new.any() else None)

    def words(self, block: str, learnt: Learnt) -> str:
        done = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}[self.scale]
        return f"{block} {done} within each {column_of(self.study)} ({len(learnt['studies'])} in all)"

    def prose(self) -> str:
        done = {True: "centring and scaling", False: "centring", "pareto": "centring and Pareto scaling"}[self.scale]
        return f"{done} within each {column_of(self.study)}, as in MINT"

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        shape = (learnt["studies"].size, width)
        return has_shapes(learnt, {"means": shape, "divisors": shape}, ["studies"]) and learnt["divisors"].min() >= 0
