"""The transforms for spectra, which take out scatter, baselines and noise."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..data.chunks import Execution
from ..data.matrix import CellError, Matrix, Stage
from ..data.spectral import axis_of, gaps_in, spectrum_of
from ..errors import PLSError, counted
from ..parameters import Count, Number, Option, Simpler, parameter, required
from ..products import routes
from ..products.pool import BatchRows, NeedsSingleFolds
from ..runtime.jit import summing_kernel
from .step import Learnt, has_shapes
from .transforms import Filter, Transform

FLAT = 1e-14  # a row whose spread is at most this share of its level has none


@summing_kernel
def _standardise_rows(chunk: np.ndarray) -> int:
    """In place, passing over gaps. Returns the first row that has no spread, or -1."""
    for i in range(len(chunk)):
        row, total, count, squares = chunk[i], 0.0, 0, 0.0
        for j in range(len(row)):
            total += 0.0 if np.isnan(row[j]) else row[j]
            count += not np.isnan(row[j])
        if not np.isfinite(total):
            continue  # it is reported as it stands
        mean = total / count
        for j in range(len(row)):
            value = row[j] - mean
            squares += 0.0 if np.isnan(value) else value * value
        deviation = np.sqrt(squares / (count - 1))
        if not deviation > FLAT * abs(mean):
            return i
        factor = 1 / deviation
        for j in range(len(row)):
            row[j] = (row[j] - mean) * factor
    return -1


class Snv(Transform):
    """The standard normal variate: each row less its mean, over its deviation. It passes over gaps."""

    name = "snv"
    in_prose = "standard normal variate correction"
    citation = (
        "Barnes RJ, Dhanoa MS, Lister SJ (1989). Standard normal variate transformation and de-trending of "
        "near-infrared diffuse reflectance spectra. Applied Spectroscopy 43(5):772–777."
    )
    mixes_columns = True

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        if (flat := _standardise_rows(chunk)) >= 0:
            raise CellError("snv needs spread within each row, and {place} has none.", flat)
        return chunk


class Msc(Transform):
    """Multiplicative scatter correction: a row that is about a + b·(the training mean) becomes (row − a) / b."""

    name = "msc"
    in_prose = "multiplicative scatter correction"
    citation = (
        "Geladi P, MacDougall D, Martens H (1985). Linearization and scatter-correction for near-infrared "
        "reflectance spectra of meat. Applied Spectroscopy 39(3):491–500."
    )
    learns = ("reference",)
    mixes_columns = has_batch_form = True

    def in_batch(self, rows: BatchRows) -> None:
        own, resamples = rows.own(), rows.resamples
        references = (resamples.weights[:, None] @ own)[:, 0] / resamples.totals
        if rows.is_response or not (np.ptp(references, axis=1) > FLAT * np.abs(references).max(axis=1)).all():
            raise NeedsSingleFolds
        for chunk, reference in zip(own, references, strict=True):
            self.apply({"reference": reference}, chunk)

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        reference = routes.column_moments(block, execution).mean
        if np.ptp(reference) <= FLAT * np.abs(reference).max():
            raise PLSError(f"msc needs a mean spectrum with some shape, and that of {block.name} is flat.")
        return {"reference": reference}

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        level = learnt["reference"].mean()
        shape = learnt["reference"] - level
        mean = chunk.mean(axis=1)
        chunk -= mean[:, None]
        along = chunk @ shape
        flat = np.abs(along) <= FLAT * np.abs(mean) * np.abs(shape).sum()
        if flat.any():
            raise CellError("msc needs each row to follow the mean spectrum, and {place} is flat.", int(flat.argmax()))
        chunk *= (shape @ shape / along)[:, None]
        chunk += level
        return chunk

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        return super().is_valid(learnt, width) and np.ptp(learnt["reference"]) > 0


@summing_kernel
def _slide(chunk: np.ndarray, matrix: np.ndarray, out: np.ndarray) -> None:
    """Row j of the matrix has the weights for the j-th value of a window. All but the ends are a window's middle."""
    window, half, width = len(matrix), len(matrix) // 2, chunk.shape[1]
    weights = matrix[half]
    for i in range(len(chunk)):
        for j in range(half):
            first = last = 0.0
            for k in range(window):
                first += matrix[j, k] * chunk[i, k]
                last += matrix[window - 1 - j, k] * chunk[i, width - window + k]
            out[i, j], out[i, width - 1 - j] = first, last
        middle = out[i, half : out.shape[1] - half]
        for j in range(len(middle)):
            middle[j] = weights[0] * chunk[i, j]
        for k in range(1, len(weights), 2):  # two at a time, which halves the stores
            left, right, a, b = chunk[i, k:], chunk[i, k + 1 :], weights[k], weights[k + 1]
            for j in range(len(middle)):
                middle[j] += a * left[j] + b * right[j]


@cache
def _savgol_matrix(window: int, order: int, deriv: int) -> np.ndarray:
    from scipy.signal import savgol_filter

    return savgol_filter(np.eye(window), window, order, deriv, mode="interp").T.copy()


def band_starts(block: Matrix) -> np.ndarray:
    """The columns that follow a gap: in the numbers of the headers, or where a filter has left columns out."""
    stored = block.stored_columns()
    is_gap = np.diff(stored) != 1
    if block.columns is not None:
        is_gap |= gaps_in(tuple(block.columns.astype(str).tolist()))[stored[:-1]]
    return np.flatnonzero(is_gap) + 1


@dataclass(frozen=True)
class Savgol(Transform):
    """The Savitzky–Golay filter, with unit spacing. Each end takes the polynomial of its own window."""

    window: int = required(Option("window", Count(3), Simpler.LARGER))
    order: int = required(Option("order", Count(0), Simpler.SMALLER))
    deriv: int = parameter(0, Option("deriv", Count(0), Simpler.SMALLER))

    name = "savgol"
    in_prose = "Savitzky–Golay filtering ({window} points, polynomial order {order}, derivative order {deriv})"
    citation = (
        "Savitzky A, Golay MJE (1964). Smoothing and differentiation of data by simplified least squares procedures. "
        "Analytical Chemistry 36(8):1627–1639."
    )
    mixes_columns = is_linear = True

    def check(self) -> None:
        super().check()
        if self.window % 2 == 0 or not self.deriv <= self.order < self.window:
            raise PLSError(
                f"{self.written()} needs an odd window, an order below that, and a deriv of at most the order."
            )

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        """Where each band starts, if the axis has gaps."""
        starts = band_starts(block)
        return {"starts": starts} if len(starts) else {}

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        starts = learnt.get("starts", np.zeros(0, int))
        is_list = set(learnt) <= {"starts"} and starts.ndim == 1 and starts.dtype.kind == "i"
        return is_list and np.diff([0, *starts, width]).min() > 0

    def stage(self, learnt: Learnt, block: Matrix, execution: Execution) -> Stage:
        ends = [0, *learnt.get("starts", ()), block.shape[1]]
        if self.window > (widths := np.diff(ends)).min():
            where = block.name
            if len(widths) > 1:
                first = block.column_place(block.stored_columns()[ends[widths.argmin()]])
                where = f"the band that starts at {first}. It never filters across a gap in the axis"
            columns = counted(widths.min(), "column")
            raise PLSError(f"{self.written()} has a window wider than the {columns} of {where}.")
        return super().stage(learnt, block, execution)

    @property
    def matrix(self) -> np.ndarray:
        """Row j holds the weights that give the j-th value of a row as long as the window."""
        return _savgol_matrix(self.window, self.order, self.deriv)

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        if "starts" in learnt:
            return np.hstack([self.apply({}, band.copy()) for band in np.hsplit(chunk, learnt["starts"])])
        out = np.empty(chunk.shape)
        _slide(chunk, self.matrix, out)
        return out


class Detrend(Transform):
    """Takes a quadratic off each row: in the numbers of the headers if they make an axis, or else in the position."""

    name = "detrend"
    in_prose = "subtraction of a quadratic baseline (de-trending)"
    citation = Snv.citation
    mixes_columns = is_linear = True

    def learn(self, block: Matrix, execution: Execution) -> Learnt:
        if block.shape[1] < 4:
            raise PLSError(f"detrend takes a quadratic off each row, so it needs at least 4 columns of {block.name}.")
        spectrum, stored = None if block.columns is None else spectrum_of(block.columns), block.stored_columns()
        axis = stored if spectrum is None else spectrum.places[stored]
        return {"basis": np.linalg.qr(np.vander((axis - axis.mean()) / axis.std(), 3))[0]}

    def is_valid(self, learnt: Learnt, width: int) -> bool:
        return has_shapes(learnt, {"basis": (width, 3)})

    def apply(self, learnt: Learnt, chunk: np.ndarray) -> np.ndarray:
        chunk -= chunk @ learnt["basis"] @ learnt["basis"].T
        return chunk


@dataclass(frozen=True)
class Crop(Filter):
    """Keeps the columns whose headers' numbers lie in a range, with its ends."""

    from_: float = required(Option("from", Number(-1e300), Simpler.LARGER))
    to: float = required(Option("to", Number(-1e300), Simpler.SMALLER))
    name = "crop"
    in_prose = "cropping to the range from {from_:g} to {to:g}"

    def is_alike_in_folds(self, is_weighted: bool) -> bool:
        return True

    def passing(self, block: Matrix, execution: Execution) -> np.ndarray:
        axis = axis_of(block.columns, "crop", "A formula can name a run of columns, as in a:b.")[block.stored_columns()]
        passes = (axis >= min(self.from_, self.to)) & (axis <= max(self.from_, self.to))
        if not passes.any():
            raise PLSError(
                f"{self.written()} keeps nothing: {block.name}'s headers run from {axis.min():g} to {axis.max():g}."
            )
        return passes
