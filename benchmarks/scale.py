"""Many rows: python -m benchmarks.scale [PART…]"""

from functools import partial
from pathlib import Path

import joblib
import numpy as np
import psutil
from matplotlib.figure import Figure

import pyplsgroup as pls
from examples.two_blocks import FORMULA, groups_in, simulate
from pyplsgroup.plot import chart, legends

from . import data
from .harness import LEAST_RUNS, main, race, timed

ROWS = 560_000
ALLOWANCE = 300e6  # bytes that a capped process may still allocate
PICTURE = Path(__file__).parent.parent / "docs" / "images" / "chunks.png"


def our_simulation():
    X, Y, planted = simulate(ROWS)

    def judge(model):
        pairs = zip((model.x_weights_, model.y_weights_), planted, strict=True)
        return "yes" if all(groups_in(found)[0] in np.sort(groups).tolist() for found, groups in pairs) else "no"

    return partial(pls.fit, FORMULA, {"X": X, "Y": Y}, ncomp=1), judge


def bare_product():
    X, Y, _ = simulate(ROWS)
    return lambda: X.T @ Y, lambda _: ""


def simulation():
    contestants = {"NumPy's `X.T @ Y`": bare_product, "pyplsgroup": our_simulation}
    race("gPLS on 560,000 × 400 against 500", contestants, "Planted groups found")


def capped(copies):
    """Fitting and predicting, where Linux refuses to allocate more than the allowance."""
    X, y = data.tall("float64", copies)
    model, process = pls.PLSDA(20), psutil.Process()
    model.fit(X[:20_000], y[:20_000]).predict(X[:20_000])  # libraries reserve their buffers on first use
    process.rlimit(psutil.RLIMIT_DATA, (limit := process.memory_info().data + int(ALLOWANCE), limit))
    size = f"{X.nbytes / 1e9:.1f} GB, {X.nbytes / limit:.1f} times the limit"
    return lambda: model.fit(X, y).predict(X), lambda found: f"{size}; {np.mean(found == y):.2%}"


def beyond_memory():
    contestants = {f"{60_000 * copies:,} rows": partial(capped, copies) for copies in (2, 20)}
    race("Fitting and predicting under a memory limit", contestants, "File; training accuracy")


def chunks():
    """The 2019 paper's plot of time against the number of chunks, for each number of cores."""
    counts, cores = [1, 2, 4, 10, 100, 1000, 10_000], [2**k for k in range(joblib.cpu_count().bit_length())]
    work, _ = our_simulation()
    rounds = [  # taken in turn, so that a slow spell of the machine does not bend one part of a curve
        [[timed(partial(work, threads=k, chunk_rows=ROWS // count))[0] for count in counts] for k in cores]
        for _ in range(1 + LEAST_RUNS)
    ]
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    ax = chart.axes(figure.add_subplot(), "gPLS on 560,000 × 400 against 500", "Chunks", "Seconds")
    lines = {}
    for k, (used, times) in enumerate(zip(cores, np.median(rounds[1:], axis=0), strict=True)):
        print(f"threads={used}:", ", ".join(f"{n}: {t:.2f} s" for n, t in zip(counts, times, strict=True)), flush=True)
        (lines[used],) = ax.plot(counts, times, color=chart.colour(k), marker=chart.marker(k))
    legends.key(ax, list(lines.values()), lines, "Cores")
    ax.set(xscale="log", ylim=0)
    ax.xaxis.set_major_formatter("{x:,g}")
    figure.savefig(PICTURE, dpi=110)


if __name__ == "__main__":
    main(simulation, beyond_memory, chunks)
