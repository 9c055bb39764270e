"""Headers that are places in a spectrum, such as 900, nm900 or `NIR.900 nm`."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..errors import PLSError

# A dash or a point that follows a letter only separates, as in nm-900 and NIR.900.
NUMBER = re.compile(r"(?:(?<![^\W_])-)?(?:[0-9]+(?:[.,][0-9]+)?|(?<!\w)\.[0-9]+)(?:[eE][+-]?[0-9]+)?")
UNITS = {"nm": "Wavelength (nm)", "ppm": "Chemical shift (ppm)"}
FEWEST_POINTS = 20
EVEN = 0.9  # the share of steps that must be like the one before; the rest may be gaps
LOWEST_WAVELENGTH = 150  # nanometres
NEARBY_STEPS = 21  # with whose median a step is compared, since an even axis in nm is uneven in wavenumbers


class Spectrum(NamedTuple):
    places: np.ndarray  # one for each column, rising or falling
    quantity: str  # what they measure, for an axis


def numbers_in(header: str) -> list[float]:
    return [float(found.replace(",", ".")) for found in NUMBER.findall(header.replace("\N{MINUS SIGN}", "-"))]


def axis_of(headers: pd.Index | None, what: str, instead: str) -> np.ndarray:
    """The one number in each header. `what` needs them, and `instead` is advice."""
    if headers is None:
        raise PLSError(f"{what} reads the numbers in the headers, and these columns have none. {instead}")
    numbers = [numbers_in(str(header)) for header in headers]
    for header, found in zip(headers, numbers, strict=True):
        if len(found) != 1:
            raise PLSError(
                f"{what} needs one number in each column's header, as in 900 or nm900, but {header!r} has "
                f"{len(found) or 'none'}. Leave that column out. {instead}"
            )
    return np.ravel(numbers)


def _plain(names: pd.Index) -> pd.Index:
    """Numbers without the zeros that end their decimals."""
    return names.str.replace(r"^(-?[0-9]+)(?:\.0*|(\.[0-9]*[1-9])0+)$", lambda m: m[1] + (m[2] or ""), regex=True)


def places_of(names: Sequence[str], headers: pd.Index) -> np.ndarray:
    """Where each name is among the headers, or -1. 1100.0 is 1100, unless either list has both."""
    places = headers.get_indexer(names)
    if len(headers) and any(NUMBER.fullmatch(str(names[k])) for k in np.flatnonzero(places < 0).tolist()):
        wanted, given = _plain(pd.Index(names, dtype=str)), _plain(headers)
        if wanted.is_unique and given.is_unique:
            return given.get_indexer(wanted)
    return places


def _around_number(header: str) -> str:
    return NUMBER.sub(" ", header.replace("\N{MINUS SIGN}", "-")).strip()


@lru_cache(maxsize=8)
def gaps_in(headers: tuple[str, ...]) -> np.ndarray:
    """For each step from one header to the next, whether it skips part of the axis. None does, if there is no axis."""
    places = np.array([found[0] if len(found := numbers_in(header)) == 1 else np.nan for header in headers])
    texts = np.array([_around_number(header) for header in headers])
    steps = np.where(texts[1:] == texts[:-1], np.diff(places), np.nan)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratios = steps / pd.Series(steps).rolling(NEARBY_STEPS, center=True, min_periods=1).median().to_numpy()
    if not len(steps) or np.mean((ratios > 0.4) & (ratios < 2.5)) < 0.8:
        return np.zeros(len(steps), bool)
    doubled = np.count_nonzero((ratios > 1.5) & (ratios < 2.5))
    is_rounded = doubled > max(4, 0.02 * len(steps))  # as when steps of 1.3 are written as 1 or 2
    return ~((ratios >= 0) & (ratios < (2.5 if is_rounded else 1.5)))


def spectrum_of(headers: pd.Index) -> Spectrum | None:
    """The headers must differ in one number alone, which moves one way in even steps and does not merely count."""
    return _spectrum_of(tuple(map(str, headers.tolist()))) if len(headers) >= FEWEST_POINTS else None


@lru_cache(maxsize=2)
def _spectrum_of(headers: tuple[str, ...]) -> Spectrum | None:
    text, numbers = _around_number(headers[0]), []
    for header in headers:
        found = numbers_in(header)
        if len(found) != 1 or _around_number(header) != text:
            return None
        numbers += found
    places = np.array(numbers)
    steps = np.diff(places) * np.sign(places[-1] - places[0])
    if not (steps > 0).all() or np.mean(np.abs(np.log(steps[1:] / steps[:-1])) < 0.3) < EVEN:
        return None
    unit = next((word for word in re.findall("[a-z]+", text.lower()) if word in UNITS), None)
    may_be_nanometres = text in ("", "X") and places.min() >= LOWEST_WAVELENGTH  # R puts X before a number
    if np.median(steps) == 1 and unit is None and not may_be_nanometres:
        return None
    return Spectrum(places, "Place in the spectrum" if unit is None else UNITS[unit])
