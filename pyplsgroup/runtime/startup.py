"""Sparing a command the garbage collector's searches through imported modules, which are never garbage."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """For a command's imports. It affects the whole process, so the library itself never uses it."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
        atexit.register(gc.freeze)  # nor is the last search of any use
