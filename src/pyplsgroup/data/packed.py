"""Products with 2-bit calls that stay packed, four to a byte.

A byte has 256 values, so all that its four calls can add to a product is worked out once, as a table. Each byte then
costs one look-up and one vector addition. The vector's `lanes` are the products that are formed together. They are
given as a tuple of that length, so that each length is compiled by itself.
"""

from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic

from ..runtime.jit import COMPILING, inner_kernel, kernel, prefetch

FEW_LANES, MOST_LANES = 4, 8
TILE = 32  # bytes whose tables are in the cache together
TOGETHER = 4  # sums that are added to in turn, so that none waits for its last addition
AHEAD = 16  # variants, whose bytes are asked for early
RUN = 1024  # bytes of each variant that are turned at a time
Lanes = tuple[int, ...]


def _vectors(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]) -> list[ir.Value]:
    """The arguments, with a pointer for each array. One to doubles steps by a whole vector."""
    vector, found = ir.VectorType(ir.DoubleType(), len(signature.args[0])), []
    for kind, value in zip(signature.args[1:], args[1:], strict=True):
        if isinstance(kind, types.Array):
            value = context.make_array(kind)(context, builder, value).data
            value = builder.bitcast(value, vector.as_pointer()) if kind.dtype == types.float64 else value
        found.append(value)
    return found


@intrinsic
def _add_compiled(
    _: Context, lanes: types.Type, out: types.Type, at: object, terms: types.Type, a: object, b: object
) -> tuple[Signature, Callable[..., None]]:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]) -> None:
        out, at, terms, a, b = _vectors(context, builder, signature, args)
        first, second = (builder.load(builder.gep(terms, [each]), align=8) for each in (a, b))
        builder.store(builder.fadd(first, second), builder.gep(out, [at]), align=8)

    return types.void(lanes, out, types.intp, terms, types.intp, types.intp), generate


def _add_plainly(lanes: Lanes, out: np.ndarray, at: int, terms: np.ndarray, a: int, b: int) -> None:
    out[at] = terms[a] + terms[b]


@intrinsic
def _look_up_compiled(
    _: Context,
    lanes: types.Type,
    tables: types.Type,
    codes: types.Type,
    starts: types.Type,
    step: object,
    count: object,
    sums: types.Type,
) -> tuple[Signature, Callable[..., None]]:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]) -> None:
        tables, codes, starts, step, count, sums = _vectors(context, builder, signature, args)
        places = [count.type(r) for r in range(TOGETHER)]
        rows = [builder.gep(codes, [builder.load(builder.gep(starts, [r]))]) for r in places]
        totals = [cgutils.alloca_once_value(builder, builder.load(builder.gep(sums, [r]), align=8)) for r in places]
        with cgutils.for_range(builder, count) as loop:
            table = builder.gep(tables, [builder.mul(loop.index, count.type(256))])
            for row, total in zip(rows, totals, strict=True):
                code = builder.zext(builder.load(builder.gep(row, [builder.mul(loop.index, step)])), count.type)
                builder.store(
                    builder.fadd(builder.load(total), builder.load(builder.gep(table, [code]), align=8)), total
                )
        for r, total in zip(places, totals, strict=True):
            builder.store(builder.load(total), builder.gep(sums, [r]), align=8)

    return types.void(lanes, tables, codes, starts, types.intp, types.intp, sums), generate


def _look_up_plainly(
    lanes: Lanes, tables: np.ndarray, codes: np.ndarray, starts: np.ndarray, step: int, count: int, sums: np.ndarray
) -> None:
    for r in range(TOGETHER):
        sums[r] += tables[256 * np.arange(count) + codes[starts[r] + step * np.arange(count)]].sum(axis=0)


_add: Callable[..., None] = _add_compiled if COMPILING else _add_plainly
_look_up: Callable[..., None] = _look_up_compiled if COMPILING else _look_up_plainly


def room_for_tables(lanes: int) -> np.ndarray:
    """No vector crosses a cache line."""
    room = np.empty(256 * TILE * lanes + 8)
    return room[-room.ctypes.data % 64 // 8 :][: 256 * TILE * lanes].reshape(-1, lanes)


@inner_kernel()
def _tabulate(lanes: Lanes, terms: np.ndarray, tables: np.ndarray, first: int) -> None:
    """Row 4i + c of `terms` is what call i of a byte adds if its code is c. The 32 rows after those are scratch."""
    for pair in range(32):
        half = 8 * (pair >> 4)
        _add(lanes, terms, 16 + pair, terms, half + (pair & 3), half + 4 + (pair >> 2 & 3))
    for byte in range(256):
        _add(lanes, tables, first + byte, terms, 16 + (byte & 15), 32 + (byte >> 4))


@kernel
def sum_over_people(
    lanes: Lanes, codes: np.ndarray, starts: np.ndarray, by_code: np.ndarray, by_person: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """For each variant and lane, the sum of `by_code` × `by_person`. Variants start at `starts` among the `codes`.

    The people are a multiple of 4, and the variants of `TOGETHER`.
    """
    sums, terms = np.zeros((len(starts), len(lanes))), np.empty((48, len(lanes)))
    for first in range(0, len(by_person) // 4, TILE):
        count, tile = min(TILE, len(by_person) // 4 - first), codes[first:]
        for k in range(count):
            for term in range(16):
                for lane in range(len(lanes)):
                    terms[term, lane] = by_code[term & 3, lane] * by_person[4 * (first + k) + (term >> 2), lane]
            _tabulate(lanes, terms, tables, 256 * k)
        for j in range(0, len(starts), TOGETHER):
            for later in range(j + AHEAD, min(j + AHEAD + TOGETHER, len(starts))):
                prefetch(tile, starts[later] + TILE - 1)
            _look_up(lanes, tables, tile, starts[j:], 1, count, sums[j:])
    return sums


@kernel
def add_over_variants(
    lanes: Lanes, codes: np.ndarray, starts: np.ndarray, by_call: np.ndarray, tables: np.ndarray, sums: np.ndarray
) -> None:
    """Add to each person's `sums` what `by_call`, which is variants × codes × lanes, gives for their calls.

    Four variants' bytes are turned into one byte for each person. The people and the variants are multiples of 4.
    """
    terms, turned, places = np.empty((48, len(lanes))), np.empty(TILE * (4 * RUN + 64), np.uint8), RUN * np.arange(4)
    for first in range(0, len(starts) // 4, TILE):
        count = min(TILE, len(starts) // 4 - first)
        for k in range(count):
            for term in range(16):
                for lane in range(len(lanes)):
                    terms[term, lane] = by_call[4 * (first + k) + (term >> 2), term & 3, lane]
            _tabulate(lanes, terms, tables, 256 * k)
        for start in range(0, len(sums) // 4, RUN):
            size = min(RUN, len(sums) // 4 - start)
            for k in range(count):
                own = starts[4 * (first + k) :]
                a, b, c, d = (
                    codes[own[0] + start :],
                    codes[own[1] + start :],
                    codes[own[2] + start :],
                    codes[own[3] + start :],
                )
                for person in range(4):
                    out, s = turned[k * (4 * RUN + 64) + person * RUN :], 2 * person
                    for i in range(size):
                        out[i] = (a[i] >> s & 3) | (b[i] >> s & 3) << 2 | (c[i] >> s & 3) << 4 | (d[i] >> s & 3) << 6
            for i in range(size):
                _look_up(lanes, tables, turned[i:], places, 4 * RUN + 64, count, sums[4 * (start + i) :])
