"""A command's process: its start, and its standard output and error under any locale."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from ..errors import PLSError

CLOSED_PIPE = 141  # the status that a shell gives for SIGPIPE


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


def _prepared(stream: TextIO | None) -> TextIO:
    if stream is None:  # it was closed before the program started
        return open(os.devnull, "w", encoding="utf-8", errors="replace")
    if not isinstance(stream, io.TextIOWrapper):
        return stream
    if stream.isatty():
        stream.reconfigure(errors="backslashreplace")
        return stream
    if isinstance(stream.buffer, io.FileIO):  # under `python -u`, a write that fills the disk is cut short in silence
        stream = open(stream.fileno(), "w", 1, closefd=False)  # noqa: SIM115
    stream.reconfigure(encoding="utf-8", errors="surrogateescape")  # a file's name goes out as the bytes that came in
    return stream


def prepare_streams() -> None:
    """Files and pipes get UTF-8. A terminal keeps its encoding, and shows an escape for a character that it lacks."""
    sys.stdout, sys.stderr = _prepared(sys.stdout), _prepared(sys.stderr)


def _abandon(stream: TextIO) -> None:
    """Drop what could not be written, which Python would try again at exit."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextmanager
def printing() -> Iterator[TextIO]:
    """Standard output. If its reader has gone, as `head` does, the program ends quietly."""
    try:
        yield sys.stdout
        sys.stdout.flush()
    except OSError as error:
        _abandon(sys.stdout)
        if isinstance(error, BrokenPipeError):
            sys.exit(CLOSED_PIPE)
        raise PLSError(f"Cannot write to standard output: {error.strerror}.") from None


def show(text: str) -> None:
    """Print on standard output."""
    with printing() as output:
        print(text, file=output)


def tell(text: str) -> None:
    """Print on standard error. A remark that cannot be written does not stop the work."""
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        _abandon(sys.stderr)
