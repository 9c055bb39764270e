"""How kernels are compiled, and kept on disk for the next process."""

import hashlib
import inspect
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import ParamSpec, TypeVar

import numba
import numpy as np
import platformdirs
from llvmlite import ir
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Context, Signature
from numba.extending import intrinsic, is_jitted

P = ParamSpec("P")
R = TypeVar("R")
REORDER = {"reassoc", "contract"}
COMPILING = not numba.config.DISABLE_JIT  # NUMBA_DISABLE_JIT=1 runs kernels as Python, for debuggers and coverage


@intrinsic
def _prefetch(_: Context, array: numba.types.Array, byte: numba.types.Integer) -> tuple[Signature, Callable[..., None]]:
    def generate(context: BaseContext, builder: ir.IRBuilder, signature: Signature, args: list[ir.Value]) -> None:
        word = ir.IntType(32)
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        place = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [args[1]])
        builder.call(hint, [place, word(0), word(2), word(1)])  # to read, into the level 2 cache, as data

    return numba.types.void(array, numba.types.intp), generate


def _no_prefetch(array: np.ndarray, byte: int) -> None:
    """Python has no use for the hint."""


# In a kernel, asks for the memory this many bytes into an array. A hint never faults, even past the end.
prefetch: Callable[[np.ndarray, int], None] = _prefetch if COMPILING else _no_prefetch


def _lender(value: object) -> ModuleType | None:
    """The module whose code a kernel may take in by using this global value."""
    if isinstance(value, ModuleType):
        is_package = "__path__" in vars(value)
        return None if is_package else value
    if is_jitted(value) or type(value) is type(_prefetch):
        return inspect.getmodule(value)
    return None


def _source_stamp(module: ModuleType) -> bytes:
    """A digest of all that goes into a module's kernels. numba itself would look at the module's file alone.

    It covers this file, the module, those that it takes kernels or instructions from, and the numbers they import.
    """
    package = module.__name__.partition(".")[0]
    digest = hashlib.sha256(numba.__version__.encode())
    seen = set()
    waiting = [module, sys.modules[__name__]]
    while waiting:
        source = waiting.pop()
        if source in seen:
            continue
        seen.add(source)
        digest.update(Path(inspect.getfile(source)).read_bytes())
        for name, value in list(vars(source).items()):
            if isinstance(value, Number):
                digest.update(f"{name}={value!r}".encode())
            lender = _lender(value)
            if lender is not None and lender.__name__.partition(".")[0] == package:
                waiting.append(lender)
    return digest.digest()


@contextmanager
def _in_cache_folder() -> Iterator[None]:
    """Point numba at the user's cache folder, unless NUMBA_CACHE_DIR names another.

    numba would write beside the source, where its files outlive `pip uninstall` and shadow a later install.
    """
    setting = numba.config.CACHE_DIR
    folder = Path(setting or platformdirs.user_cache_path("pyplsgroup", appauthor=False))
    folder.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()  # numba's answer to an unwritable folder is again the source's
    numba.config.CACHE_DIR = str(folder)
    try:
        yield
    finally:
        numba.config.CACHE_DIR = setting


def _options(summing: bool) -> dict[str, object]:
    return {"error_model": "numpy", "fastmath": REORDER if summing else False, "no_cfunc_wrapper": True}


def _compile(function: Callable[P, R], summing: bool) -> Callable[P, R]:
    if not COMPILING:
        return np.errstate(all="ignore")(function)  # compiled code does not warn either
    # Kernels release the GIL and run on Python threads. numba's own thread layers are
    # either not fork-safe (OpenMP) or not thread-safe (workqueue).
    options: dict = _options(summing) | {"nopython": True, "nogil": True}
    with suppress(RuntimeError, OSError), _in_cache_folder():
        try:
            from .kernel_cache import CachedKernel

            compiled = CachedKernel(function, locals={}, targetoptions=options)
            compiled.keep_on_disk(_source_stamp(sys.modules[function.__module__]))
        except (ImportError, AttributeError, TypeError):  # numba's private classes have changed
            return numba.jit(function, cache=True, **options)
        return compiled
    return numba.jit(function, **options)  # there is no writable cache folder, or no source file


def kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with strict floating-point order."""
    return _compile(function, summing=False)


def summing_kernel(function: Callable[P, R]) -> Callable[P, R]:
    """Compile with sums free to be reordered into vector lanes. NaN still propagates."""
    return _compile(function, summing=True)


def inner_kernel(summing: bool = False) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """For a helper that only kernels call. With no Python entry and no cache of its own, it compiles sooner."""
    return numba.njit(no_cpython_wrapper=True, **_options(summing))
