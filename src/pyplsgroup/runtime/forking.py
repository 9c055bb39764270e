"""Python's own work on several cores, which threads cannot give."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from ..errors import PLSError
from .parallel import meanwhile

R = TypeVar("R")
MOST_WORKERS = 4

_is_allowed = ContextVar("is_allowed", default=False)
_inherited: list[Callable[[], object]] = []


@contextmanager
def allowing_forks() -> Iterator[None]:
    """For a command, which knows all the threads of its process. The library never forks a user's program."""
    token = _is_allowed.set(sys.platform == "linux")  # macOS's own libraries do not survive a fork
    try:
        yield
    finally:
        _is_allowed.reset(token)


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _start_worker(tasks: Sequence[Callable[[], object]]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent reports it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    _inherited[:] = tasks


def _do(k: int) -> object:
    return _inherited[k]()


@contextmanager
def apart(work: Callable[[], object], workers: int) -> Iterator[None]:
    """`meanwhile`, but in a process of its own if that may be."""
    if not _may_fork(workers):
        with meanwhile(work):
            yield
        return
    with forked([work], workers) as results:
        yield
        next(results)


def _may_fork(workers: int) -> bool:
    return workers > 1 and _is_allowed.get()


@contextmanager
def forked(tasks: Sequence[Callable[[], R]], workers: int) -> Iterator[Iterator[R]]:
    """The tasks' results, in order. If forks are allowed, they start at once, so no other thread may be at work."""
    if not tasks or not _may_fork(workers):
        yield (task() for task in tasks)
        return
    workers = min(workers, len(tasks), MOST_WORKERS)
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start_worker, (tasks,))
    others = set(multiprocessing.active_children())
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)  # the others are idle
            results = pool.map(_do, range(len(tasks)))
        yield results  # type: ignore[misc]
    except BrokenExecutor:
        raise PLSError(
            "A helping process was ended, perhaps for lack of memory. threads=1 does without them."
        ) from None
    except BaseException:  # as from Ctrl-C, which must not wait for a long table
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)
