"""The transforms for counts and concentrations, which take out each row's total or dilution."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import CellError, Matrix, Stage
from ..errors import PLSError
from ..parameters import Number, Option, Simpler, parameter
from .columns import column_medians
from .step import Learnt
from .transforms import Transform, require_above, require_not_negative


def _shares(chunk: np.ndarray, step: str) -> np.ndarray:
    """Each row over its sum, in place. Some cells may be negative, as in the baseline of a spectrum."""
    sums = chunk.sum(axis=1, keepdims=True)
    unfit = (sums <= 0) & np.isfinite(sums)
    if unfit.any():
        row = int(unfit.argmax())
        state = f"sums to {sums[row, 0]:g}" if chunk[row].any() else "is all zeros"
        raise CellError(f"{step} divides each row by its sum, which must be above 0, and {{place}} {state}.", row)
    return np.divide(chunk, sums, out=chunk)


class Tss(Transform):
    """Total sum scaling."""

    name = "tss"
    in_prose = "total sum scaling"
    mixes_columns = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        return _shares(chunk, self.name)


class LogCpm(Transform):
    """log₂(1 + counts per million)."""

    name = "logcpm"
    in_prose = "conversion to log2(1 + counts per million)"
    mixes_columns = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_not_negative(chunk, self.name)
        chunk = _shares(chunk, self.name)
        chunk *= 1e6
        chunk += 1
        return np.log2(chunk, out=chunk)


@dataclass(frozen=True)
class Clr(Transform):
    """The centred log-ratio."""

    offset: float = parameter(0, Option("offset", Number(), Simpler.SMALLER))

    name = "clr"
    in_prose = "centred log-ratio transformation with an offset of {offset:g}"
    citation = (
        "Aitchison J (1982). The statistical analysis of compositional data. "
        "Journal of the Royal Statistical Society, Series B 44(2):139–177."
    )
    mixes_columns = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        require_above(0 - self.offset, chunk, self.written(), "An offset, as in clr(1), allows zeros.")
        chunk += self.offset
        np.log(chunk, out=chunk)
        chunk -= chunk.mean(axis=1, keepdims=True)
        return chunk


class RowMedian(Transform):
    """Takes each row's median off it, which evens out the loading of samples whose values are logarithms."""

    name = "row_median"  # "median" is the imputation's
    in_prose = "subtraction of each sample's median"
    mixes_columns = True

    @classmethod
    def spelling(cls) -> str:
        return "median"

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        chunk -= np.median(chunk, axis=1, keepdims=True)
        return chunk


class Pqn(Transform):
    """Probabilistic quotient normalisation, against the median of the training rows' shares."""

    name = "pqn"
    in_prose = "probabilistic quotient normalisation"
    citation = (
        "Dieterle F, Ross A, Schlotterbeck G, Senn H (2006). Probabilistic quotient normalization as robust method to "
        "account for dilution of complex biological mixtures. Application in 1H NMR metabonomics. "
        "Analytical Chemistry 78(13):4281–4290."
    )
    learns = ("reference",)
    mixes_columns = True

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        reference = column_medians(block.then(Stage(partial(_shares, step=self.name))))
        if not reference.any():
            raise PLSError(f"pqn needs a column of {block.name} that is not 0 in most rows, and there is none.")
        return {"reference": reference}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        chunk, reference = _shares(chunk, self.name), learnt["reference"]
        used = reference != 0
        ratios = chunk[:, used] / reference[used]
        ratios.sort(axis=1)
        count = ratios.shape[1]
        dilution = (ratios[:, (count - 1) // 2] + ratios[:, count // 2]) / 2
        if (dilution <= 0).any():
            row = int(np.argmax(dilution <= 0))
            state = "is mostly zeros" if dilution[row] == 0 else "mostly has the opposite sign"
            raise CellError(f"pqn divides each row by its median ratio to the reference, and {{place}} {state}.", row)
        return np.divide(chunk, dilution[:, None], out=chunk)

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        return super().is_valid(learnt, width) and bool(learnt["reference"].any())
