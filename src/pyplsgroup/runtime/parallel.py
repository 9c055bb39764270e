"""One thread pool pattern, whose results never depend on the number of threads."""

import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence, Sized
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import cache, cached_property
from typing import Any, TypeVar

import joblib
import numpy as np
from threadpoolctl import LibController, ThreadpoolController

from ..errors import check_count, counted

T = TypeVar("T")
R = TypeVar("R")
LOG_SECONDS = 30.0


class _ThreadState(threading.local):
    stop: threading.Event | None = None  # tells a thread that the work it was started for has ended
    in_pool = False
    has_bar = False


_local = _ThreadState()


def _enlist(stop: threading.Event, in_pool: bool) -> None:
    _local.stop, _local.in_pool = stop, in_pool


@contextmanager
def without_threads() -> Iterator[None]:
    """For a worker of a cluster, whose other cores have tasks of their own."""
    before, _local.in_pool = _local.in_pool, True
    try:
        with serial_blas:
            yield
    finally:
        _local.in_pool = before


@cache
def default_threads() -> int:
    """The cores that this process may use, or fewer where OMP_NUM_THREADS (set by joblib) says so."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    cores = joblib.cpu_count()
    return max(1, min(cores, int(limit))) if limit.isdecimal() else cores


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _no_libraries() -> ThreadpoolController:
    return _blas().select(user_api=[])


def _let_others_set_blas() -> None:
    """threadpoolctl 3.8 ignores all threads but the first to set a limit, until that thread leaves a `with` block."""
    with _no_libraries().limit():
        pass


class _SerialBlas:
    """Holds BLAS to one thread. The limit is process-wide, so concurrent fits share one hold, which the last ends."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._holders = 0
        self._threads_before: list[tuple[LibController, int]] = []

    def _limit(self) -> None:
        for library in _blas().lib_controllers:
            if (threads := library.get_num_threads()) != 1:
                self._threads_before.append((library, threads))
                library.set_num_threads(1)
        _let_others_set_blas()

    def find_libraries(self) -> None:
        """Take in any BLAS that has been loaded since the first hold."""
        with self._lock:
            _blas.cache_clear()
            if self._holders:
                self._limit()

    def __enter__(self) -> None:
        with self._lock:
            if not self._holders:
                self._limit()
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                while self._threads_before:
                    library, threads = self._threads_before.pop()
                    library.set_num_threads(threads)
                _let_others_set_blas()


serial_blas = _SerialBlas()


class own_property(cached_property[T]):
    """A `cached_property` of an object that one thread works on. Python 3.11's locks out all other instances."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


def checkpoint() -> None:
    """End this pool task if its caller has failed or was interrupted."""
    if _local.stop is not None and _local.stop.is_set():
        raise CancelledError
    if (logged := _Logged.current) is not None:
        logged.write_if_due()


def _on_terminal() -> bool:
    return sys.stderr is not None and sys.stderr.isatty()


def duration(seconds: float) -> str:
    for size, unit in ((86400, "day"), (3600, "hour"), (60, "minute")):
        if seconds >= 1.5 * size:
            return counted(round(seconds / size), unit)
    return counted(max(1, round(seconds)), "second")


class _Logged:
    """The outermost labelled work, where there is no terminal. Any thread's checkpoint may write its line."""

    current: "_Logged | None" = None
    last_line: float | None = None  # during a run, so that many short pieces of work are logged too

    def __init__(self, label: str, total: int | None) -> None:
        self.label, self.total, self.done, self.start = label, total, 0, time.monotonic()
        self.due, self._lock = (_Logged.last_line or self.start) + LOG_SECONDS, threading.Lock()

    def tick(self) -> None:
        self.done += 1
        checkpoint()

    def write_if_due(self) -> None:
        with self._lock:
            if (now := time.monotonic()) < self.due:
                return
            self.due, _Logged.last_line = now + LOG_SECONDS, _Logged.last_line and now
        share = f"{self.done / self.total:.0%}" if self.total else f"{self.done:,}"
        line = f"{self.label}: {share} done in {duration(now - self.start)}"
        if self.done and self.total:
            line += f", about {duration((now - self.start) * (self.total / self.done - 1))} left"
        with suppress(OSError, ValueError):  # a closed pipe is no reason to lose the work
            print(f"{line}.", file=sys.stderr, flush=True)


@contextmanager
def as_one_run() -> Iterator[None]:
    _Logged.last_line = time.monotonic()
    try:
        yield
    finally:
        _Logged.last_line = None


@contextmanager
def progress(label: str | None, total: int | None) -> Iterator[Callable[[], object]]:
    """A tick function. Only the outermost labelled work is shown: as a bar on a terminal, and otherwise in lines."""
    if label is None or total in (0, 1) or _local.in_pool or _local.has_bar or _Logged.current or sys.stderr is None:
        yield checkpoint
        return
    if not _on_terminal():
        _Logged.current = logged = _Logged(label, total)
        try:
            yield logged.tick
        finally:
            _Logged.current = None
        return
    from tqdm import tqdm

    _local.has_bar = True
    try:
        with tqdm(total=total, desc=label, delay=1, leave=False) as bar:

            def tick() -> None:
                checkpoint()
                bar.update()

            yield tick
    finally:
        _local.has_bar = False


def on_threads(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    if threads == 1 or (isinstance(items, Sized) and len(items) < 2) or _local.in_pool:  # pools do not nest
        yield from map(work, items)
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=_enlist, initargs=(stop, True))
    pending: deque[Future[R]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads + 1:  # bounds the results that wait in memory
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


@contextmanager
def results_in_order(
    work: Callable[[T], R], items: Iterable[T], threads: int | None = None, label: str | None = None
) -> Iterator[Iterator[R]]:
    """The work's result for each item, made in parallel a little ahead of its use. Leaving the block ends the work."""
    total = len(items) if isinstance(items, Sized) else None
    with progress(label, total) as tick, closing(on_threads(work, items, threads or default_threads())) as results:

        def ticking() -> Iterator[R]:
            for result in results:
                yield result
                tick()

        yield ticking()


@contextmanager
def meanwhile(work: Callable[[], object]) -> Iterator[None]:
    """Do the work on another thread during the block, and then wait for it. If the block fails, the work is ended."""
    stop = threading.Event()
    with ThreadPoolExecutor(1, initializer=_enlist, initargs=(stop, False)) as other_thread:
        try:
            done = other_thread.submit(work)
            yield
            done.result()
        finally:
            stop.set()


def reduce_tasks(
    work: Callable[[T], R],
    items: Sequence[T],
    merge: Callable[[R, R], R],
    threads: int | None = None,
    label: str | None = None,
) -> R:
    """Do the work for each item in parallel, and merge the results in the items' order."""
    with serial_blas, progress(label, len(items)) as tick:
        results = on_threads(work, items, threads or default_threads())
        try:
            total = next(results)
            tick()
            for result in results:
                total = merge(total, result)
                tick()
            return total
        finally:
            results.close()


def map_tasks(
    work: Callable[[T], R], items: Iterable[T], threads: int | None = None, label: str | None = None
) -> list[R]:
    """The result of the work for each item, in order."""
    items = list(items)
    return reduce_tasks(lambda item: [work(item)], items, list.__iadd__, threads, label) if items else []


def generator(seed: int, *stream: int) -> np.random.Generator:
    """Each repeat or resample has its own stream, so that threads can take them in any order."""
    return np.random.default_rng([check_count("seed", seed, 0, 2**63), *stream])
