"""Staying within memory, and refusing work that cannot."""

import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.runtime import memory

from ..helpers import python

linux = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on allocations")

CAP = """
import psutil
def cap(room):
    limit = psutil.Process().memory_info().data + room
    psutil.Process().rlimit(psutil.RLIMIT_DATA, (limit, limit))
"""


@pytest.mark.parametrize(
    ("membership", "folder", "limit", "used"),
    [
        ("0::/jobs/mine", "jobs", "memory.max", "anon"),
        ("4:memory:/jobs/mine", "memory/jobs", "memory.limit_in_bytes", "total_rss"),
    ],
)
def test_a_container_limit_refuses_a_job_at_once(tmp_path, monkeypatch, membership, folder, limit, used):
    (tmp_path / "cgroup").write_text(membership)
    (tmp_path / folder).mkdir(parents=True)
    (tmp_path / folder / limit).write_text("150000000\n")
    (tmp_path / folder / "memory.stat").write_text(f"{used} 50000000\nfile 90000000\n")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "cgroup")
    X, y = np.random.default_rng(0).normal(size=(20, 20_000)), np.arange(20.0)
    with pytest.raises(pls.PLSError, match=r"moments route needs about 3\.\d GB of memory, and 100 MB is available"):
        pls.PLSR(route="moments").fit(X, y)
    assert pls.PLSR().fit(X, y).route_ != "moments"


@pytest.mark.parametrize(
    "model",
    [
        pls.PLSR(3, x_penalty=pls.Lasso(50), y_penalty=pls.Lasso(20)),
        pls.PLSW2A(),
        pls.PLSC(),
        pls.RCCA(x_ridge=0.1, y_ridge=0.1),
    ],
)
def test_two_wide_blocks_never_form_their_cross_product(model):
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(12, 30_000)), rng.normal(size=(12, 8_000))  # XᵀY would be 1.9 GB
    model.fit(X[:, :300], Y[:, :300])  # compiles
    tracemalloc.start()
    try:
        model.fit(X, Y)
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()
    assert model.route_ == "factored"


@pytest.mark.parametrize(
    "options",
    [
        "transform.x=c(log1p, savgol(11, 2), msc, snv)",
        "transform.x=c(variable(300), clr(1)), missing=mean",
        "adjust=c(age, factor(site)), study=lab, weights=w",
    ],
)
def test_steps_and_designs_never_copy_x(options):
    rng, rows = np.random.default_rng(0), 12_000
    X = rng.random((rows, 400))
    samples = pd.DataFrame(rng.integers(1, 4, (rows, 5)), columns=["y", "age", "site", "lab", "w"])
    formula = f"y ~ X, method=PLS-DA, chunk.rows=500, threads=1, {options}"
    pls.fit(formula, {"X": X[:1000], "samples": samples[:1000]})  # compiles
    data = {"X": X, "samples": samples}
    tracemalloc.start()
    try:
        pls.fit(formula, data).predict(data)
        assert tracemalloc.get_traced_memory()[1] < X.nbytes / 3
    finally:
        tracemalloc.stop()


@linux
def test_a_file_four_times_the_room_is_fitted_and_predicted(tmp_path):
    code = """
import sys, numpy as np, pyplsgroup as pls
X = np.lib.format.open_memmap(sys.argv[1], "w+", float, (100_000, 500))  # 400 MB, nearly all of it a hole
X[:200, :5] = np.random.default_rng(0).normal(size=(200, 5))
y = np.array(X[:, 0] - X[:, 3])
X = np.load(sys.argv[1], mmap_mode="r")
model = pls.PLSR(5, chunk_rows=1000, threads=1)
model.fit(X[:5000], y[:5000]).predict(X[:5000])
cap(100_000_000)
try:
    X.copy()
except MemoryError:
    print(np.abs(model.fit(X, y).predict(X) - y).max())
"""
    assert float(python(CAP + code, tmp_path / "X.npy")) < 1e-9


@linux
def test_oversized_input_is_refused_under_a_cap(tmp_path):
    (tmp_path / "huge-ubyte").write_bytes(bytes([0, 0, 8, 2]) + b"\xff" * 8 + bytes(10))
    aliases = "".join(f"a{k}: &a{k} [{', '.join([f'*a{k - 1}'] * 9)}]\n" for k in range(1, 12))
    specs = {
        "aliases.yaml": "a0: &a0 [x]\n" + aliases,
        "range.pls": "y ~ X, keepX=1:1e12",
        "rep.pls": "y ~ X, keepX=rep(rep(1:1000, 1000), 1000)",
        "deep.pls": "y ~ X, keepX=" + "c(" * 100_000,
        "long.pls": "#" * 2_000_000,
        "header.pls": 'X = read("huge-ubyte")\nX ~ X',
    }
    for name, text in specs.items():
        (tmp_path / name).write_text(text)
    code = """
import sys
from pyplsgroup import PLSError, run
cap(100_000_000)
for name in sys.argv[1:]:
    try:
        run(name)
    except PLSError as error:
        print(str(error).splitlines()[0])
"""
    lines = python(CAP + code, *specs, cwd=tmp_path).splitlines()
    assert ["limit of" in line for line in lines] == [True] * 5 + [False]
    assert "truncated" in lines[-1]
