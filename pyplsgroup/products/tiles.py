"""The innermost loop of a Gram matrix, written in vector instructions for processors with AVX-512."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

HEIGHT = 8  # columns on the left of a tile
HALF_RATE = binding.get_host_cpu_name() == "znver4"  # AMD's Zen 4 runs each 512-bit instruction as two halves


def host_has(feature: str) -> bool:
    """Whether kernels may use an x86 feature. numba compiles for the host unless told to build portable code."""
    native = config.CPU_NAME is None and config.CPU_FEATURES is None and config.ENABLE_AVX
    return bool(native and "x86_64" in binding.get_process_triple() and binding.get_host_cpu_features().get(feature))


def panels(count: int, steps: int, dtype: Any) -> np.ndarray:
    """Zeros for packed columns: panels × steps × one vector, with each vector on its own cache line."""
    room = np.zeros(64 * (count * steps + 1), np.uint8)
    return room[-room.ctypes.data % 64 :][: 64 * count * steps].view(dtype).reshape(count, steps, -1)


def instruction(builder: Any, name: str, *vectors: Any) -> Any:
    kind = ir.FunctionType(vectors[0].type, [vector.type for vector in vectors])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), vectors)


def tile(vector: Any, across: int, panel: int, multiply_add: Callable[[Any, Any, Any, Any], Any]) -> Any:
    """A function for kernels, `(packed, left, right, steps, sums, corner, stride)`.

    It adds the products of HEIGHT columns with `across` panels of columns to `sums`, and holds them all in
    registers meanwhile. `left`, `right` and `corner` are positions in the flattened arrays, and `panel` is the
    length of one. `multiply_add(builder, total, right, left)` emits the arithmetic.
    """
    lanes, word = vector.count, ir.IntType(32)
    cells = [(i, j) for i in range(HEIGHT) for j in range(across)]

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        source, target = (context.make_array(signature.args[k])(context, builder, args[k]).data for k in (0, 4))
        left, right, steps, corner, stride = (args[k] for k in (1, 2, 3, 5, 6))
        number = steps.type

        def at(base: Any, *terms: Any) -> Any:
            for term in terms:
                base = builder.gep(base, [number(term) if isinstance(term, int) else term])
            return base

        def vector_at(*place: Any) -> Any:
            return builder.bitcast(at(*place), vector.as_pointer())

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
    def call(_: Any, packed: Any, left: Any, right: Any, steps: Any, sums: Any, corner: Any, stride: Any) -> Any:
        return types.void(packed, types.intp, types.intp, types.intp, sums, types.intp, types.intp), generate

    return call
