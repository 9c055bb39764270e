"""A column that sorts the rows into levels, such as subjects or studies, and a block's sums within each."""

import re
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np
import pandas as pd

from ..data.chunks import Execution
from ..data.matrix import Matrix, Stage, spans
from ..data.metadata import as_labels, column_of
from ..data.table import comparable
from ..errors import PLSError, listing
from ..products.moments import DOUBLE_ROUNDING, Scale
from ..products.pool import BatchRows, NeedsSingleFolds
from ..runtime.jit import kernel
from ..runtime.memory import reserve
from ..runtime.parallel import checkpoint
from .step import Learnt, Step, Undo, has_shapes


def metadata_column(block: Matrix, name: str) -> np.ndarray:
    """A column, which must have a value for every row."""
    if name not in block.metadata:
        raise PLSError(f"The model needs the column {column_of(name)!r} for each row of {block.name}.")
    column = block.metadata[name]
    bad = ~np.isfinite(column) if column.dtype.kind == "f" else pd.isna(column)
    if bad.any():
        row = int(bad.argmax())
        state = "missing" if pd.isna(column[row]) else "infinite"
        raise PLSError(f"{column_of(name)!r} is {state} for {block.place(row)}.")
    return column


@dataclass(frozen=True, eq=False)
class Levels:
    names: np.ndarray  # as text, sorted
    codes: np.ndarray  # for each row

    @classmethod
    def of(cls, block: Matrix, name: str) -> "Levels":
        codes, distinct = pd.factorize(metadata_column(block, name))
        is_text = all(isinstance(label, str) for label in distinct)
        labels = [label.strip() for label in distinct] if is_text else as_labels(distinct)
        names, places = np.unique(np.array(labels, str), return_inverse=True)
        return cls(names, places[codes])

    def __len__(self) -> int:
        return len(self.names)

    def among(self, known: np.ndarray) -> np.ndarray:
        """Each level's place among some that are known, or -1. A stored level may not be `comparable`."""
        places = {comparable(label): k for k, label in enumerate(known.tolist())}
        places |= {label: k for k, label in enumerate(known.tolist())}
        return np.array([places.get(label, -1) for label in self.names.tolist()], np.intp)

    def indicators(self, known: np.ndarray) -> np.ndarray:
        """Rows × known levels."""
        return (self.among(known)[self.codes, None] == np.arange(len(known))).astype(float)

    def lie_within(self, outer: "Levels") -> bool:
        """Whether the rows of one level always share their outer one."""
        return len(np.unique(self.codes * len(outer) + outer.codes)) == len(self)

    def single(self) -> np.ndarray:
        """For each level, whether it has only one row."""
        return np.bincount(self.codes) == 1

    def first_row(self, level: int) -> int:
        return int(np.argmax(self.codes == level))


def refuse_case_twins(labels: np.ndarray, name: str) -> None:
    """Subjects or studies that differ only in case are more likely one than two, and splitting one leaks."""
    seen: dict[str, str] = {}
    for label in pd.unique(labels):
        if isinstance(label, str) and seen.setdefault(label.casefold(), label) != label:
            raise PLSError(
                f"{column_of(name)!r} has {listing([seen[label.casefold()], label])}, which differ only in case. "
                "If they are one, spell them alike. If they are two, rename one."
            )


def _without_case_or_zeros(label: str) -> str:
    if re.fullmatch(r"\d+\.\d*", label):
        label = label.rstrip("0").removesuffix(".")
    return re.sub(r"(?<![\d.])0+(?=\d)", "", label.casefold())


def refuse_misspelt(block: Matrix, name: str, known: np.ndarray) -> None:
    """A level that is not known, but would be with other case, or other zeros around a number."""
    levels, spellings = Levels.of(block, name), {_without_case_or_zeros(label): label for label in known.tolist()}
    for level in np.flatnonzero(levels.among(known) < 0):
        label = str(levels.names[level])
        if (meant := spellings.get(_without_case_or_zeros(label))) is not None:
            raise PLSError(
                f"{column_of(name)!r} is {label!r} for {block.place(levels.first_row(int(level)))}, and the training "
                f"rows have {meant!r}. If they are one, spell it {meant!r}. If they are two, rename it."
            )


@kernel
def _add_by_level(
    chunk: np.ndarray, codes: np.ndarray, weights: np.ndarray, totals: np.ndarray, sums: np.ndarray
) -> None:
    """sums[level] holds the level's first row, and the sum and the sum of squares of the rows less that."""
    for i in range(len(chunk)):
        row, level, weight = chunk[i], codes[i], weights[i]
        origin, total, squares = sums[level, 0], sums[level, 1], sums[level, 2]
        if totals[level] == 0:
            for j in range(len(row)):
                origin[j] = row[j]
        totals[level] += weight
        for j in range(len(row)):
            value = row[j] - origin[j]
            total[j] += weight * value
            squares[j] += weight * value * value


def _freedom(totals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Of levels that have so many rows, with these total weights."""
    return totals - np.minimum(1.0, totals / np.maximum(rows, 1))


@dataclass(frozen=True, eq=False)
class Within:
    """Each level's weighted means and deviations. Where a column is constant in a level, they are exact."""

    means: np.ndarray
    deviations: np.ndarray

    @classmethod
    def of(cls, block: Matrix, levels: Levels, execution: Execution) -> "Within":
        width, weights = block.shape[1], block.row_weights()
        reserve(48 * len(levels) * width, f"The means of {len(levels):,} subjects or studies")
        totals, sums = np.zeros(len(levels)), np.zeros((len(levels), 3, width))
        for span in spans(len(block), execution.rows_per_chunk(block.values.shape[1])):
            _add_by_level(block.chunk(span), levels.codes[span], weights[span], totals, sums)
            checkpoint()
        if not np.isfinite(sums).all():
            block.refuse_non_finite()
        return cls.of_sums(sums, totals, np.bincount(levels.codes))

    @classmethod
    def of_sums(cls, sums: np.ndarray, totals: np.ndarray, rows: np.ndarray) -> "Within":
        offsets = sums[:, 1] / np.where(totals > 0, totals, 1.0)[:, None]
        means, squares = sums[:, 0] + offsets, np.maximum(sums[:, 2] - sums[:, 1] * offsets, 0.0)
        freedom = _freedom(totals, rows)
        deviations = np.sqrt(squares / np.where(freedom > 0, freedom, 1.0)[:, None])
        return cls(means, np.where(deviations > DOUBLE_ROUNDING * np.abs(means), deviations, 0.0))


@kernel
def standardise_by_level(chunk: np.ndarray, codes: np.ndarray, means: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """(row − its level's means) × its level's factors, in place. One row of factors may serve every level."""
    for i in range(len(chunk)):
        row, mean, factor = chunk[i], means[codes[i]], factors[codes[i] if len(factors) > 1 else 0]
        for j in range(len(row)):
            row[j] = (row[j] - mean[j]) * factor[j]
    return chunk


def standardising(levels: Levels, means: np.ndarray, factors: np.ndarray) -> Stage:
    return Stage(partial(standardise_by_level, means=means, factors=factors), per_row=levels.codes)


def centring(block: Matrix, levels: Levels, execution: Execution) -> Stage:
    """Takes each level's mean off its rows. A column that is constant within every level becomes exactly 0."""
    within = Within.of(block, levels, execution)
    return standardising(levels, within.means, within.deviations.any(axis=0, keepdims=True).astype(float))


class BatchLevels:
    """A column's levels in each model of a batch. A level that a model only tests is measured by those rows."""

    def __init__(self, rows: BatchRows, name: str) -> None:
        levels, resamples = Levels.of(rows.block, name), rows.resamples
        self.shape = models, count = len(resamples.counts), len(levels)
        self.cells = rows.by_model(levels.codes, name) + count * np.arange(models)[:, None]
        self.is_known = self._sums(resamples.counts) > 0
        is_trained = self.is_known.take(self.cells)
        self.weights = np.where(is_trained, resamples.weights, resamples.is_tested)
        self.totals = self._sums(self.weights)
        self.rows = self._sums(np.where(is_trained, resamples.counts, resamples.is_tested))
        self.is_new = ~self.is_known & (self.rows > 0)

    def _sums(self, of_rows: np.ndarray) -> np.ndarray:
        return np.bincount(self.cells.ravel(), of_rows.ravel(), self.shape[0] * self.shape[1]).reshape(self.shape)

    def within(self, values: np.ndarray) -> Within:
        """Models × levels × columns, from models × rows × columns."""
        width, size = values.shape[-1], self.totals.size
        totals, sums = np.zeros(size), np.zeros((size, 3, width))
        chunk = values.reshape(self.cells.size, width)
        chunk.flags.writeable = False  # as the kernel has been compiled for
        _add_by_level(chunk, self.cells.ravel(), self.weights.ravel(), totals, sums)
        found = Within.of_sums(sums, totals, self.rows.ravel())
        return Within(found.means.reshape(*self.shape, width), found.deviations.reshape(*self.shape, width))

    def squares(self, values: np.ndarray) -> np.ndarray:
        """Of each model's training rows, about their levels' means."""
        freedom = _freedom(self.totals, self.rows) * self.is_known
        return (freedom[:, None] @ np.square(self.within(values).deviations))[:, 0]

    def varies(self, within: Within) -> np.ndarray:
        """Whether each column varies within any of the known levels. For a new level, it is taken to."""
        known = self.is_known[..., None]
        return (within.deviations * known).any(axis=1, keepdims=True) | ~known

    def standardise(self, values: np.ndarray, means: np.ndarray, factors: np.ndarray) -> None:
        """In place."""
        chunk, shape = values.reshape(self.cells.size, values.shape[-1]), (self.totals.size, values.shape[-1])
        standardise_by_level(chunk, self.cells.ravel(), means.reshape(shape), factors.reshape(shape))

    def centre(self, values: np.ndarray) -> None:
        """In place, as `centring` does."""
        within = self.within(values)
        self.standardise(values, within.means, self.varies(within).astype(float))

    def of_rows(self, by_level: np.ndarray) -> np.ndarray:
        return by_level.reshape(self.totals.size, -1).take(self.cells, axis=0)


@dataclass(frozen=True)
class Multilevel(Step):
    """Takes each subject's mean off its rows. New subjects use their own, so nothing is learnt."""

    subject: str

    name = "multilevel"
    citation = (
        "Westerhuis JA, van Velzen EJ, Hoefsloot HC, Smilde AK (2010). Multivariate paired data analysis: "
        "multilevel PLSDA versus OPLSDA. Metabolomics 6(1):119–128."
    )
    mixes_rows = has_batch_form = True

    def is_alike_in_folds(self, is_weighted: bool) -> bool:
        """No fold splits a subject. Held-out rows have no weights, though."""
        return not is_weighted

    def in_batch(self, rows: BatchRows) -> None:
        subjects = BatchLevels(rows, self.subject)
        if (subjects.rows == 1).any():
            raise NeedsSingleFolds
        subjects.centre(rows.own())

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
    mixes_rows = has_batch_form = True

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

    def in_batch(self, rows: BatchRows) -> Undo | None:
        studies = BatchLevels(rows, self.study)
        if (studies.is_new & (studies.rows == 1)).any():
            raise NeedsSingleFolds
        within = studies.within(rows.own())
        divisors = self._divisors(within) if self.scale else studies.varies(within).astype(float)
        studies.standardise(rows.own(), within.means, 1 / np.where(divisors > 0, divisors, np.inf))
        return self._undo_in_batch(studies, within.means, divisors) if rows.is_response else None

    def _undo_in_batch(self, studies: BatchLevels, means: np.ndarray, divisors: np.ndarray) -> Undo:
        known = studies.is_known[..., None]
        factor, shift = studies.of_rows(np.where(known, divisors, 1.0)), studies.of_rows(means * known)
        return Undo(factor=factor, shift=shift, complete=not studies.is_new.any())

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
    total = freedom.sum(axis=-1, keepdims=True)
    return ((freedom[..., None] * divisors**power).sum(axis=-2) / np.where(total > 0, total, 1.0)) ** (1 / power)


@dataclass(frozen=True)
class ResponseByStudy(ByStudy):
    """For numbers. A new study is predicted with the mean of the studies' means, and their pooled deviation."""

    name = "study_response"
    citation = ByStudy.citation
    learns = (*ByStudy.learns, "pooled")
    has_batch_form = True

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        learnt, codes = super().learn(block, execution), Levels.of(block, self.study).codes
        freedom = _freedom(np.bincount(codes, block.row_weights()), np.bincount(codes))
        return learnt | {"pooled": pooled_divisor(learnt["divisors"], freedom, self.scale)}

    def undo(self, learnt: Learnt, rows: Matrix) -> Undo:
        return self.undo_as_typical(learnt, rows)

    def _undo_in_batch(self, studies: BatchLevels, means: np.ndarray, divisors: np.ndarray) -> Undo:
        known = studies.is_known[..., None]
        pooled = pooled_divisor(divisors, _freedom(studies.totals, studies.rows) * studies.is_known, self.scale)
        factors = np.where(known, divisors, pooled[:, None])
        shifts = np.where(known, means, means.mean(axis=1, keepdims=True, where=known))
        return Undo(factor=studies.of_rows(factors), shift=studies.of_rows(shifts))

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
