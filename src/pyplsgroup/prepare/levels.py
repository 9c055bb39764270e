"""A fact that sorts the rows into levels, such as subjects or studies, and a block's sums within each."""

import re
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from ..data.block import Matrix, Stage, spans
from ..data.chunks import Execution
from ..data.facts import as_labels, column_of
from ..errors import PLSError, listing
from ..products.scaling import DOUBLE_ROUNDING
from ..runtime.jit import kernel
from ..runtime.memory import reserve
from ..runtime.parallel import checkpoint


def metadata_column(block: Matrix, name: str) -> np.ndarray:
    """A fact, which must have a value for every row."""
    if name not in block.metadata:
        raise PLSError(f"The model needs the column {column_of(name)!r} for each row of {block.name}.")
    fact = block.metadata[name]
    bad = ~np.isfinite(fact) if fact.dtype.kind == "f" else pd.isna(fact)
    if bad.any():
        row = int(bad.argmax())
        state = "missing" if pd.isna(fact[row]) else "infinite"
        raise PLSError(f"{column_of(name)!r} is {state} for {block.place(row)}.")
    return fact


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
        """Each level's place among some that are known, or -1. A stored level may have spaces around it."""
        places = {label.strip(): k for k, label in enumerate(known.tolist())}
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
        offsets = sums[:, 1] / totals[:, None]
        means, squares = sums[:, 0] + offsets, np.maximum(sums[:, 2] - sums[:, 1] * offsets, 0.0)
        freedom = totals - np.minimum(1.0, totals / np.bincount(levels.codes))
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
