"""The steps for rows that come in sets: the samples of one subject, or of one study."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..data.block import Matrix, Stage
from ..data.chunks import Execution
from ..data.facts import column_of
from ..errors import PLSError, listing
from ..products.scaling import Scale
from .levels import Levels, Within, centring, refuse_misspelt, standardising
from .step import Learnt, Step, Undo, has_shapes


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

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        subjects = Levels.of(block, self.subject)
        if (single := subjects.single()).any():
            level = int(single.argmax())
            raise PLSError(
                f"multilevel takes each subject's mean off its rows, but {column_of(self.subject)} "
                f"{str(subjects.names[level])!r} has only one: {block.place(subjects.first_row(level))}. "
                "Give all of a subject's rows together, or leave that one out."
            )
        return centring(block, subjects, execution)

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
    learns: ClassVar[tuple[str, ...]] = ("studies", "means", "divisors")
    mixes_rows = True

    def places(self, learnt: Learnt, rows: Matrix) -> np.ndarray:
        """Each row's study among the known ones, or -1."""
        studies = Levels.of(rows, self.study)
        return studies.among(learnt["studies"])[studies.codes]

    def _divisors(self, within: Within) -> np.ndarray:
        """0 makes a column zeros: in a study where it is constant or, with no scaling, if it is so in all."""
        if not self.scale:
            return np.ones(within.means.shape) * within.deviations.any(axis=0)
        return np.sqrt(within.deviations) if self.scale == "pareto" else within.deviations

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        studies = Levels.of(block, self.study)
        within = Within.of(block, studies, execution)
        return {"studies": studies.names, "means": within.means, "divisors": self._divisors(within)}

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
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
        return standardising(studies, means, 1 / np.where(divisors > 0, divisors, np.inf))

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        """A new study's class indicators stay standardised, as in MINT."""
        places = self.places(learnt, rows)
        new = (places < 0)[:, None]
        factor, shift = np.where(new, 1.0, learnt["divisors"][places]), np.where(new, 0.0, learnt["means"][places])
        return Undo(factor=factor, shift=shift, complete=not new.any())

    def undo_as_typical(self, learnt: Learnt, rows: Matrix) -> Undo:
        """With the mean of the studies' means for a new one, and their pooled deviation."""
        places, means, divisors = self.places(learnt, rows), learnt["means"], learnt["divisors"]
        pooled = learnt["pooled"] if "pooled" in learnt else pooled_divisor(divisors, np.ones(len(means)), self.scale)
        return Undo(factor=np.vstack([divisors, pooled])[places], shift=np.vstack([means, means.mean(axis=0)])[places])

    def check_new_rows(self, learnt: Learnt, rows: Matrix) -> list[str]:
        """Refuse a known study that is misspelt, and name any that is new."""
        refuse_misspelt(rows, self.study, learnt["studies"])
        studies = Levels.of(rows, self.study)
        if not len(new := studies.names[studies.among(learnt["studies"]) < 0]):
            return []
        return [
            f"New to the model: {column_of(self.study)} {listing(new)}. A new study is standardised by its own rows, "
            "so predictions rank its samples, and take its average to be that of the training studies."
        ]

    def words(self, block: str, learnt: Learnt) -> str:
        done = {True: "centred and scaled", False: "centred", "pareto": "centred and Pareto-scaled"}[self.scale]
        return f"{block} {done} within each {column_of(self.study)} ({len(learnt['studies'])} in all)"

    def prose(self) -> str:
        done = {True: "centring and scaling", False: "centring", "pareto": "centring and Pareto scaling"}[self.scale]
        return f"{done} within each {column_of(self.study)}, as in MINT"

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        shape = (learnt["studies"].size, width)
        return has_shapes(learnt, {"means": shape, "divisors": shape}, ["studies"]) and learnt["divisors"].min() >= 0


def pooled_divisor(divisors: np.ndarray, freedom: np.ndarray, scale: Scale) -> np.ndarray:
    """What the studies' pooled deviation gives for a divisor. `freedom` has a number for each study."""
    power = 4 if scale == "pareto" else 2  # which makes a divisor a variance
    return (freedom @ divisors**power / (freedom.sum() or 1)) ** (1 / power)


@dataclass(frozen=True)
class ResponseByStudy(ByStudy):
    """For numbers. A new study is predicted with the mean of the studies' means, and their pooled deviation."""

    name = "study_response"
    citation = ByStudy.citation
    learns = (*ByStudy.learns, "pooled")

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        learnt, codes = super().learn(block, execution), Levels.of(block, self.study).codes
        totals = np.bincount(codes, block.row_weights())
        freedom = totals - np.minimum(1.0, totals / np.bincount(codes))
        return learnt | {"pooled": pooled_divisor(learnt["divisors"], freedom, self.scale)}

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return self.undo_as_typical(learnt, rows)

    def margin(self, learnt: Learnt, rows: Matrix, level: float) -> np.ndarray:
        """How far the mean of each row's study may be from the one assumed, in standardised units: 0 if it is known."""
        from scipy.special import stdtrit

        means, count = learnt["means"], len(learnt["means"])
        spread = np.sqrt(means.var(axis=0) * (count + 1) / max(count - 1, 1)) * stdtrit(count - 1, (1 + level) / 2)
        is_new = self.places(learnt, rows)[:, None] < 0
        return np.where(is_new, spread / np.where(learnt["pooled"] > 0, learnt["pooled"], np.inf), 0.0)

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        others = {name: learnt[name] for name in learnt if name != "pooled"}
        return super().is_valid(others, width) and has_shapes({"pooled": learnt["pooled"]}, {"pooled": (width,)})
