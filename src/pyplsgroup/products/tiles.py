"""The innermost loop of a Gram matrix, written in vector instructions for processors with AVX-512."""

from collections.abc import Callable

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic
from numpy.typing import DTypeLike

from ..runtime.jit import COMPILING

MultiplyAdd = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]
Tile = Callable[[np.ndarray, int, int, int, np.ndarray, int, int], None]

HEIGHT = 8  # columns on the left of a tile
HALF_RATE = binding.get_host_cpu_name() == "znver4"  # AMD's Zen 4 runs each 512-bit instruction as two halves


def host_has(feature: str) -> bool:
    """Whether kernels may use an x86 feature. numba compiles for the host unless told to build portable code."""
    native = config.CPU_NAME is None and config.CPU_FEATURES is None and config.ENABLE_AVX
    if not COMPILING or not native or "x86_64" not in binding.get_process_triple():
        return False
    return bool(binding.get_host_cpu_features().get(feature))


def panels(count: int, steps: int, dtype: DTypeLike) -> np.ndarray:
    """Zeros for packed columns: panels × steps × one vector, with each vector on its own cache line."""
    size = 64 * count * steps
    room = np.zeros(size + 64, np.uint8)
    start = -room.ctypes.data % 64
    return room[start : start + size].view(dtype).reshape(count, steps, -1)


def instruction(builder: ir.IRBuilder, name: str, *vectors: ir.Value) -> ir.Value:
    """Emit a call of an LLVM intrinsic whose result has the type of its first argument."""
    kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


def tile(vector: ir.VectorType, across: int, panel: int, multiply_add: MultiplyAdd) -> Tile:
    """A function for kernels, `(packed, left, right, steps, sums, corner, stride)`.

    It adds the products of HEIGHT columns with `across` panels of columns to `sums`, and holds them all in
    registers meanwhile. `left`, `right` and `corner` are positions in the flattened arrays, and `panel` is the
    length of one. `multiply_add(builder, total, right, left)` emits the arithmetic.
    """
    lanes, word = vector.count, ir.IntType(32)
    cells = [(i, j) for i in range(HEIGHT) for j in range(across)]

    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]) -> None:
        packed, left, right, steps, sums, corner, stride = args
        source = context.make_array(signature.args[0])(context, builder, packed).data
        target = context.make_array(signature.args[4])(context, builder, sums).data
        number = steps.type

        def at(base: ir.Value, *offsets: ir.Value | int) -> ir.Value:
            for offset in offsets:
                base = builder.gep(base, [number(offset) if isinstance(offset, int) else offset])
            return base

        def vector_at(base: ir.Value, *offsets: ir.Value | int) -> ir.Value:
            return builder.bitcast(at(base, *offsets), vector.as_pointer())

        totals = {cell: cgutils.alloca_once_value(builder, vector([0] * lanes)) for cell in cells}
        with cgutils.for_range(builder, steps) as loop:
            step = at(source, builder.mul(loop.index, number(lanes)))
            wide = [builder.load(vector_at(step, right, j * panel), align=4) for j in range(across)]
            for i, j in cells:
                one = builder.insert_element(vector(ir.Undefined), builder.load(at(step, left, i)), word(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(word, lanes)([0] * lanes))
                builder.store(multiply_add(builder, builder.load(totals[i, j]), wide[j], spread), totals[i, j])
        add = builder.add if isinstance(vector.element, ir.IntType) else builder.fadd
        for i, j in cells:
            place = vector_at(target, corner, builder.mul(stride, number(i)), j * lanes)
            builder.store(add(builder.load(place, align=4), builder.load(totals[i, j])), place, align=4)

    @intrinsic
    def call(
        _: Context,
        packed: types.Array,
        left: types.Integer,
        right: types.Integer,
        steps: types.Integer,
        sums: types.Array,
        corner: types.Integer,
        stride: types.Integer,
    ) -> tuple[Signature, Callable[..., None]]:
        return types.void(packed, types.intp, types.intp, types.intp, sums, types.intp, types.intp), generate

    return call
