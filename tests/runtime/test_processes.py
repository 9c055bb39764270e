"""Compiled kernels, other people's threads and processes, and Ctrl-C."""

import os
import pickle
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import pyplsgroup as pls
from pyplsgroup.runtime.parallel import serial_blas

from ..helpers import PACKAGE, ROOT, close, latent, python

FIT = """
import numpy as np, pyplsgroup as pls
from pyplsgroup.solver.kernels import alternate
X = np.random.default_rng(0).normal(size=(20, 5))
pls.PLSR(x_penalty=pls.Lasso(2)).fit(X, X[:, 0])
"""


def test_a_second_process_compiles_nothing():
    python(FIT)
    request = "from numba.core import event\nwith event.install_recorder('numba:compile') as seen:\n"
    assert python(f"{request}    exec({FIT!r})\nprint(len(seen.buffer))").strip() == "0"


def test_a_fit_where_no_cache_can_be_written(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "pyplsgroup", ignore=shutil.ignore_patterns("__pycache__"))
    for folder in [*tmp_path.rglob("*/")]:
        if folder.is_dir():
            (folder / "__pycache__").touch()  # a file in the way stops even root
    (tmp_path / "home").touch()
    env = {key: value for key, value in os.environ.items() if key not in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
    code = FIT + "print(pls.__file__, alternate.stats.cache_path)"
    where, cache = python(code, cwd=tmp_path, env=env | {"HOME": str(tmp_path / "home")}).split()
    assert (where.startswith(str(tmp_path)), cache) == (True, "None")


def every_route():
    """Results from each route, stored type and penalty, and from the kernels that judge classes."""
    X, Y = latent(n=30)
    y = np.arange(30) % 3
    groups = np.arange(X.shape[1]) // 4
    byte_values = np.clip(128 + 40 * X, 0, 255).astype(np.uint8)
    results = []
    for route in ("moments", "passes", "factored"):
        for values in (X, byte_values):
            results.append(pls.PLSR(2, route=route, chunk_rows=17).fit(values, Y).coef_)
            results.append(pls.PLSDA(2, route=route).fit(values, y).coef_)
    penalties = [pls.Lasso(3), pls.GroupLasso(1), pls.SparseGroupLasso(1, alpha=0.5)]
    results += [pls.PLSR(2, x_groups=groups, x_penalty=penalty).fit(X, Y).coef_ for penalty in penalties]
    results.append(np.asarray(pls.cross_validate(pls.PLSDA(2), X, y, folds=3).table, float))
    tall = np.random.default_rng(0).normal(size=(1000, 64))  # enough for the tiled Gram matrix
    results.append(pls.PLSR(2, route="moments").fit(tall[:, 1:], tall[:, 0]).coef_)
    return results


def test_every_route_gives_the_same_with_the_compiler_off(tmp_path):
    code = """
    import pathlib, pickle, sys, warnings
    from tests.runtime.test_processes import every_route
    warnings.simplefilter("error", RuntimeWarning)
    pathlib.Path(sys.argv[1]).write_bytes(pickle.dumps(every_route()))
    """
    python(code, tmp_path / "results", cwd=ROOT, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    for found, expected in zip(pickle.loads((tmp_path / "results").read_bytes()), every_route(), strict=True):
        close(found, expected)


def coefficients(seed):
    return pls.PLSR(3, x_penalty=pls.Lasso(8), chunk_rows=10, threads=2).fit(*latent(seed=seed)).coef_


def test_fits_in_several_threads_at_once_leave_blas_as_it_was():
    expected, before = [coefficients(seed) for seed in range(16)], threadpool_info()
    with ThreadPoolExecutor(8) as pool:
        assert np.array_equal(list(pool.map(coefficients, range(16))), expected)
    assert threadpool_info() == before


def test_one_thread_may_limit_blas_and_another_restore_it():
    def blas_threads():
        return {each["num_threads"] for each in threadpool_info() if each.get("threading_layer") == "pthreads"}

    coefficients(0)
    if max(blas_threads(), default=1) == 1:
        pytest.skip("BLAS has no shared pool of threads")
    before = blas_threads()
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as last:
        first.submit(serial_blas.__enter__).result()
        during = blas_threads()
        last.submit(serial_blas.__exit__).result()
        assert (during, blas_threads()) == ({1}, before)
        with threadpool_limits(1):  # the user's own limits still work
            assert blas_threads() == {1}


def test_fits_in_joblib_processes():
    found = joblib.Parallel(2)(joblib.delayed(coefficients)(seed) for seed in range(4))
    assert np.array_equal(found, [coefficients(seed) for seed in range(4)])


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
def test_a_fit_after_a_fork():
    code = """
    import multiprocessing
    from tests.runtime.test_processes import coefficients
    expected = coefficients(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        print((pool.apply(coefficients, [0]) == expected).all())
    """
    assert python(code, cwd=ROOT).strip() == "True"


# Says when the work is under way, then lets the command line carry on.
ANNOUNCED = """
from pyplsgroup.cli import main
from pyplsgroup.solver import kernels
kernel = kernels.alternate
def announce(*arguments):
    kernel(*arguments)
    kernels.alternate = kernel
    print("working", flush=True)
kernels.alternate = announce
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_ctrl_c_stops_work_that_would_take_hours_and_leaves_no_output(files):
    (files / "long.pls").write_text(
        'X = read("genes.csv")\nS = read("samples.csv")\nclass ~ X, method=sPLS-DA, keepX=tune(1:12)\n'
        "permutation(n=1000000)"
    )
    command = [sys.executable, "-c", ANNOUNCED, "run", "long.pls", "--out", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline().startswith("working")
            child.send_signal(signal.SIGINT)
            errors = child.communicate(timeout=120)[1]
        finally:
            child.kill()
    assert (child.returncode, errors.strip()) == (130, "Interrupted.")
    assert not (files / "out").exists()


def test_a_blas_that_is_loaded_during_a_hold_is_held_and_restored():
    code = """
        import numpy as np
        from threadpoolctl import threadpool_info
        from pyplsgroup.products.cross import top_eigenvectors
        from pyplsgroup.runtime.parallel import serial_blas

        def threads():
            return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

        before = threads()
        with serial_blas:
            top_eigenvectors(np.diag(np.linspace(0, 1, 200))[None])
            print(threads())
        print(threads() == before)
    """
    assert python(code, env=os.environ | {"OPENBLAS_NUM_THREADS": "2"}).split() == ["{1}", "True"]
