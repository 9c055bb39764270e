"""Sparing the garbage collector its searches through what is not garbage, such as imported modules."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """For a command's imports. It affects the whole process, so the library itself never uses it."""
    with collector_paused():
        try:
            yield
        finally:
            gc.freeze()
            atexit.register(gc.freeze)  # nor is the last search of any use


@contextmanager
def collector_paused() -> Iterator[None]:
    """For brief work that makes many small objects and little garbage, such as an import or one figure."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
