"""What each command imports, and how long work shows its progress and ends."""

import io
import json
import sys
import threading
from concurrent.futures import CancelledError
from functools import partial
from itertools import count

import pytest
import tqdm

import pyplsgroup as pls
from pyplsgroup.runtime.parallel import checkpoint, meanwhile, results_in_order

from ..helpers import python

SPEC = "model: class ~ X, method=sPLS-DA, keepX=3\ndata: {X: genes.csv, samples: samples.csv}\nvalidate: {folds: 3}"
LISTING = """
import json, sys
from pyplsgroup.cli import main
main({arguments}, standalone_mode=False)
print(json.dumps(list(sys.modules)))
"""
COMPILER = "numba.np.arraymath"  # which numba loads before it compiles anything
UNUSED = {
    *("sklearn", "matplotlib", "jinja2", "filelock", "tqdm", "narwhals", "dask", "jax", "rpy2", "cupy"),
    *("scipy.linalg", "scipy.stats", "scipy.sparse", "pyarrow.parquet", "python_calamine", "xlrd", COMPILER),
    *("pyplsgroup.estimators", "pyplsgroup.r"),
}


def imported(*arguments):
    return set(json.loads(python(LISTING.format(arguments=list(arguments))).splitlines()[-1]))


def test_commands_import_only_what_they_use(files):
    (files / "spec.yaml").write_text(SPEC)
    model = pls.run("spec.yaml").model  # this compiles the kernels for the commands too
    model.save("model.npz")
    model.predict("genes.csv")
    assert {"numba", "lark", "scipy.special"} <= (by_run := imported("run", "spec.yaml"))
    assert by_run & UNUSED == set()
    (files / "numbers.yaml").write_text(SPEC.replace("class ~", "fat ~").replace("-DA", ""))
    pls.run("numbers.yaml")
    assert imported("run", "numbers.yaml") & UNUSED == set()
    assert imported("check", "spec.yaml") & {*UNUSED, "scipy.special"} == set()
    assert imported("predict", "model.npz", "genes.csv") & {*UNUSED, "scipy.special", "lark"} == set()
    assert imported("--help") & {*UNUSED, "numpy"} == set()


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_reading_resampling_and_reporting_show_progress_on_a_terminal(files, monkeypatch):
    class Prompt(tqdm.tqdm):
        def __init__(self, delay, **options):
            super().__init__(**options)

    monkeypatch.setattr(tqdm, "tqdm", Prompt)
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr("pyplsgroup.report.tables.BATCH_CELLS", 1)
    monkeypatch.setattr("pyplsgroup.report.tables.LEAST_ROWS", 10)
    (files / "spec.yaml").write_text(SPEC + "\npermutation: {n: 200}")
    pls.run("spec.yaml", "out")
    for label in ("Reading genes.csv", "Permutations", "Writing scores_x.csv", "Figures"):
        assert label in sys.stderr.getvalue()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_ends_endless_work_on_another_thread_and_in_its_pool(threads):
    started, endings, before = threading.Event(), [], threading.active_count()

    def endless():
        try:
            with results_in_order(lambda _: checkpoint(), count(), threads) as results:
                for _ in results:
                    started.set()
        except CancelledError:
            endings.append("cancelled")

    with pytest.raises(KeyboardInterrupt), meanwhile(endless):
        started.wait()
        raise KeyboardInterrupt
    assert endings == ["cancelled"]
    assert threading.active_count() <= before


def test_a_failure_on_the_other_thread_is_raised_after_the_block():
    with pytest.raises(ValueError, match="invalid literal"), meanwhile(partial(int, "x")):
        pass
