"""Timing contestants one after another, each in a process of its own.

A contestant is a function that prepares its data and returns two more: `work()`, which is timed, and
`judge(result)`, which says how good the result is.
"""

import multiprocessing
import os
import platform
import statistics
import sys
import time
from dataclasses import dataclass

import joblib
import psutil
from threadpoolctl import threadpool_info

import pyplsgroup as pls

SLOW = 15  # seconds: work that takes longer is run once
BUDGET = 8  # seconds of warm runs, within the bounds below
LEAST_RUNS, MOST_RUNS = 3, 25


@dataclass
class Timing:
    first: float
    warm: float
    megabytes: float
    quality: str


def _allocated(process):
    """Resident memory without mapped files."""
    info = process.memory_info()
    return info.rss - getattr(info, "shared", 0)


def timed(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def _child(pipe, contestant):
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # what peers print would break the table
    try:
        work, judge = contestant()
    except (ImportError, pls.PLSError) as error:
        pipe.send(str(error))
        return
    pipe.send(_allocated(psutil.Process()))
    first, result = timed(work)
    pipe.send(first)
    quality, times = judge(result), []
    del result
    while first < SLOW and (len(times) < LEAST_RUNS or (sum(times) < BUDGET and len(times) < MOST_RUNS)):
        times.append(timed(work)[0])
    pipe.send((statistics.median(times or [first]), quality))
    for worker in multiprocessing.active_children():  # a peer's idle workers would hold up the exit for minutes
        worker.terminate()


def measure(contestant):
    """A Timing, or the reason that the contestant cannot run. Memory is watched during the first run only."""
    context = multiprocessing.get_context("spawn")
    pipe, other_end = context.Pipe()
    child = context.Process(target=_child, args=(other_end, contestant))
    child.start()
    other_end.close()
    try:
        if isinstance(before := pipe.recv(), str):
            return before
        process, peak = psutil.Process(child.pid), before
        while not pipe.poll(0.005):
            peak = max(peak, _allocated(process))
        first, (warm, quality) = pipe.recv(), pipe.recv()
        return Timing(first, warm, (peak - before) / 1e6, quality)
    finally:
        child.join()


def race(title, contestants, quality="Result"):
    """Print a Markdown table. Each time is also given as a multiple of the first contestant's."""
    print(f"\n### {title}\n\n| | Warm median (s) | Ratio | First run (s) | Peak allocated (MB) | {quality} |")
    print("|---|--:|--:|--:|--:|---|", flush=True)
    timings = {}
    for name, contestant in contestants.items():
        if isinstance(timing := measure(contestant), str):
            print(f"| {name} | | | | | not run: {timing} |", flush=True)
            continue
        timings[name] = timing
        ratio = timing.warm / next(iter(timings.values())).warm
        print(
            f"| {name} | {timing.warm:.3g} | {ratio:,.{2 if ratio < 10 else 0}f} | {timing.first:.3g} "
            f"| {timing.megabytes:,.0f} | {timing.quality} |",
            flush=True,
        )
    return timings


def main(*parts):
    """Run the parts named on the command line, or all of them."""
    by_name = {part.__name__: part for part in parts}
    if unknown := set(sys.argv[1:]) - set(by_name):
        sys.exit(f"Unknown: {', '.join(unknown)}. The parts are: {', '.join(by_name)}.")
    memory = psutil.virtual_memory().total / 2**30
    blas = {
        f"{each['internal_api']} for {each.get('architecture')}"
        for each in threadpool_info()
        if "blas" in each["user_api"]
    }
    print(f"{joblib.cpu_count()} cores, {platform.machine()}, {memory:.0f} GiB, {', '.join(blas)}")
    print(f"pyplsgroup {pls.__version__}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
