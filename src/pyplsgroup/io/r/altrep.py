"""Vectors that R stores in a short form. `rdata` 1.1 cuts 6:1 short, and writes numbers as text otherwise than R."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from rdata.parser import DEFAULT_ALTREP_MAP, CharFlags, RObject, RObjectInfo, RObjectType

DIGITS = 15  # that `as.character` keeps
R_NA = 1954  # the low bits of the NaN that is NA


def _info(kind: RObjectType, flags: int = 0) -> RObjectInfo:
    return RObjectInfo(kind, object=False, attributes=False, tag=False, gp=flags, reference=0)


def _whole_numbers(state: RObject) -> tuple[RObjectInfo, object]:
    length, start, step = map(int, state.value)
    return _info(RObjectType.INT), np.arange(start, start + length * step, step).astype(np.int32)


def _as_character(number: np.generic, penalty: int) -> str | None:
    """`penalty` is R's `scipen`: how much longer plain digits may be than a power of ten."""
    if number is np.ma.masked:
        return None
    if not isinstance(number, np.float64):
        return str(number)
    if np.isnan(number):
        return None if number.view(np.int64) & 0xFFFFFFFF == R_NA else "NaN"
    if np.isinf(number):
        return "Inf" if number > 0 else "-Inf"
    rounded = float(f"{number:.{DIGITS}g}") + 0.0
    plain, scientific = np.format_float_positional(rounded, trim="-"), np.format_float_scientific(rounded, trim="-")
    return plain if len(plain) <= len(scientific) + penalty else scientific


def _numbers_as_text(state: RObject) -> tuple[RObjectInfo, object]:
    numbers, penalty = state.value[0].value, int(state.value[1].value[0])
    empty = RObject(_info(RObjectType.CHAR, CharFlags.ASCII), None, None)
    texts = (_as_character(number, penalty) for number in numbers)
    return _info(RObjectType.STR), [empty if text is None else replace(empty, value=text.encode()) for text in texts]


EXPANSIONS: dict[bytes, Callable[[RObject], tuple[RObjectInfo, object]]] = {
    **DEFAULT_ALTREP_MAP,
    b"compact_intseq": _whole_numbers,
    b"deferred_string": _numbers_as_text,
    b"wrap_list": DEFAULT_ALTREP_MAP[b"wrap_real"],
}
