"""Whole commands, from starting Python to its exit: python -m benchmarks.commands [PART…]

PYPLSGROUP_BENCHMARK_OLDER names a folder with an older version (from `pip install --target`), to run beside this.
Each command is a further process, whose memory the harness does not see.
"""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from . import data
from .harness import main, race

SMALL = """
model: class ~ X, method=sPLS-DA, keepX=50, ncomp=3
data: {X: genes.csv, samples: samples.csv}
validate: {folds: 5}
"""


def _small_study(folder):
    """SRBCT's shape and classes, each of which raises 50 genes."""
    classes = np.repeat(np.arange(4), [23, 8, 12, 20])
    values = np.random.default_rng(0).normal(size=(63, 2308)) + (np.arange(2308) // 50 == classes[:, None])
    samples = pd.Index([f"s{i}" for i in range(63)], name="sample")
    pd.DataFrame(values.round(4), samples).add_prefix("g").to_csv(folder / "genes.csv")
    pd.DataFrame({"class": np.array(["EWS", "BL", "NB", "RMS"])[classes]}, samples).to_csv(folder / "samples.csv")
    return SMALL


def _tall_study(folder):
    X, y = data.tall("uint8")
    np.save(folder / "y.npy", y)
    return f"model: Y ~ X, method=PLS-DA, ncomp=20\ndata: {{X: {json.dumps(str(X.filename))}, Y: y.npy}}"


def running(checkout, write_study, options, compiles):
    """Python's bytecode is kept, as after installing. The kernels are too, unless each run `compiles` them."""
    scratch = TemporaryDirectory()
    Path(scratch.name, "spec.yaml").write_text(write_study(Path(scratch.name)))
    environment = os.environ | {"PYTHONPATH": str(checkout), "PYTHONPYCACHEPREFIX": str(data.FOLDER / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def work():
        with TemporaryDirectory() as empty:
            kernels = {"NUMBA_CACHE_DIR": empty if compiles else str(Path(scratch.name, "kernels"))}
            command = [sys.executable, "-m", "pyplsgroup", "run", "spec.yaml", *options]
            return subprocess.run(command, cwd=scratch.name, env=environment | kernels, capture_output=True, check=True)

    work()
    return work, lambda done: f"`{' '.join(done.stdout.decode().strip().splitlines()[-1].split())}`"


def _race(title, write_study, options=(), compiles=False):
    checkouts = {"pyplsgroup": Path(__file__).parents[1] / "src"}
    older = os.environ.get("PYPLSGROUP_BENCHMARK_OLDER")
    if older and Path(older, "pyplsgroup").is_dir():
        checkouts["the older version"] = Path(older).resolve()
    else:
        title += " (PYPLSGROUP_BENCHMARK_OLDER names no other version)"
    contestants = {name: partial(running, path, write_study, options, compiles) for name, path in checkouts.items()}
    race(title, contestants, "Last line printed")


def small():
    _race("`run` of sPLS-DA with 5 folds on 63 × 2,308", _small_study)


def first():
    _race("The same, the first time after installing", _small_study, compiles=True)


def report():
    _race("`run --out` of sPLS-DA with 5 folds on 63 × 2,308", _small_study, ["--out", "results"])
    _race("`run --out` of PLS-DA with 20 components on 240,000 × 784 bytes", _tall_study, ["--out", "results"])


if __name__ == "__main__":
    main(small, first, report)
