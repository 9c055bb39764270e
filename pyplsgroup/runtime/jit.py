"""How kernels are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

REORDER = {"reassoc", "contract"}


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    # Kernels release the GIL and run on Python threads. numba's own thread layers are
    # either not fork-safe (OpenMP) or not thread-safe (workqueue).
    jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    try:
        return jit(cache=True)(function)
    except RuntimeError:  # no writable cache folder
        return jit()(function)


def kernel(function: Callable[..., Any]) -> Any:
    """Compile with strict floating-point order."""
    return _compile(function)


def inner_kernel(summing: bool = False) -> Callable[[Callable[..., Any]], Any]:
    """For a helper that only kernels call. With no Python entry and no cache of its own, it compiles sooner."""
    return numba.njit(error_model="numpy", fastmath=summing and REORDER, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """Compile with sums free to be reordered into vector lanes. NaN still propagates."""
    return _compile(function, fastmath=REORDER)


@intrinsic
def prefetch(_: Any, array: Any, byte: Any) -> Any:
    """In a kernel, ask for the memory this many bytes into an array. A hint never faults, even past the end."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        word, data = ir.IntType(32), context.make_array(signature.args[0])(context, builder, args[0]).data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])
        builder.call(hint, [place, word(0), word(2), word(1)])  # to read, into the level 2 cache, as data

    return numba.types.void(array, numba.types.intp), generate
