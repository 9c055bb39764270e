import os
import pickle
import signal
import subprocess
import sys

import pytest

import pyplsgroup as pls
from pyplsgroup.runtime import journal, parallel

from ..helpers import cli, contents, study

SPEC = """
X = read("genes.csv")
samples = read("samples.csv")
kind ~ X, method=sPLS-DA, ncomp=2, keepX=tune(2, 5), threads=1, route=passes
validate(folds=3)
stability(n=4)
permutation(n=3)
bootstrap(n=4)
"""


class Killed(BaseException):
    pass


@pytest.fixture
def batches(tmp_path, monkeypatch, no_plots):
    """Counts those that are worked on and kept, and dies at `limit` of them."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(journal, "QUIET_SECONDS", 0)
    monkeypatch.setattr(journal, "BYTES_PER_SECOND", 1e12)
    genes, samples = study()[:2]
    genes.to_csv("genes.csv")
    samples.iloc[:, :1].set_axis(["kind"], axis=1).to_csv("samples.csv")
    (tmp_path / "spec.pls").write_text(SPEC)
    state, real = {"done": 0, "limit": None}, journal.Journal.__setitem__

    def keep(self, name, result):
        if state["done"] == state["limit"]:
            raise Killed
        state["done"] += 1
        real(self, name, result)

    monkeypatch.setattr(journal.Journal, "__setitem__", keep)
    return state


def killed(batches, after):
    batches.update(done=0, limit=after)
    with pytest.raises(Killed):
        pls.run("spec.pls", "out", resume=True)
    batches.update(done=0, limit=None)


def tables(folder):
    return {name: text for name, text in contents(folder).items() if name.endswith(".csv")}


def test_a_run_that_is_killed_after_every_batch_ends_the_same(batches, tmp_path):
    pls.run("spec.pls", "whole")
    total = batches["done"]
    for _ in range(total - 1):  # so each run has done exactly one that the last had not
        killed(batches, 1)
    pls.run("spec.pls", "out", resume=True)
    assert batches["done"] == 1 and total > 25
    assert tables(tmp_path / "out") == tables(tmp_path / "whole")
    assert not (tmp_path / "out" / journal.FOLDER).exists()


def test_a_result_that_was_cut_off_is_worked_out_again(batches, tmp_path):
    expected = pls.run("spec.pls").metrics
    killed(batches, 12)
    (file,) = (tmp_path / "out" / journal.FOLDER).iterdir()
    file.write_bytes(file.read_bytes()[:-7])
    assert pls.run("spec.pls", "out", resume=True).metrics == expected


@pytest.mark.parametrize("changed", ["spec", "data in genes.csv", "version"])
def test_any_change_is_refused_and_loses_nothing(batches, tmp_path, monkeypatch, changed):
    killed(batches, 5)
    before = contents(tmp_path / "out")
    if changed == "spec":
        (tmp_path / "spec.pls").write_text(SPEC.replace("n=3", "n=5"))
    elif changed == "version":
        monkeypatch.setattr(journal, "version", lambda name: "9.9")
    else:
        (tmp_path / "genes.csv").write_text((tmp_path / "genes.csv").read_text().replace("0.", "1.", 1))
    assert f"a change to the {changed}" in cli("run spec.pls --out out --resume", 2).output
    assert contents(tmp_path / "out") == before


def test_what_someone_else_wrote_is_never_unpickled(batches, monkeypatch):
    with monkeypatch.context() as theirs:
        theirs.setattr(journal, "_key", lambda: b"another key")
        killed(batches, 5)
    monkeypatch.setattr(pickle, "loads", None)
    with pytest.warns(pls.PLSWarning, match="done again"):
        pls.run("spec.pls", "out", resume=True)


def test_resuming_needs_a_folder(batches):
    assert "--out" in cli("run spec.pls --resume", 2).output


@pytest.mark.skipif(os.name != "posix", reason="SIGKILL")
def test_a_process_that_is_killed_outright_goes_on(batches, tmp_path):
    code = (
        "import os, pyplsgroup as pls; from pyplsgroup.runtime import journal; import pyplsgroup.formula.run as run;"
        "journal.QUIET_SECONDS, journal.BYTES_PER_SECOND = 0, 1e12;"
        "run.bootstrap = lambda *_, **__: os.kill(os.getpid(), 9); pls.run('spec.pls', 'out')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == -signal.SIGKILL
    resumed = pls.run("spec.pls", "out", resume=True)
    assert batches["done"] == 2 * 3 + 4 + 1  # the bootstrap's rounds of tuning, its resamples and its result
    assert resumed.summary() == pls.run("spec.pls").summary()


def test_a_long_run_logs_its_progress_off_a_terminal(batches, monkeypatch):
    assert "done in" not in cli("run spec.pls").stderr
    monkeypatch.setattr(parallel, "LOG_SECONDS", 0)
    assert "Permutations: 33% done in 1 second, about 1 second left." in cli("run spec.pls").stderr


def test_check_expects_more_work_to_take_longer(batches, tmp_path):
    assert "second" in cli("check spec.pls").output.split("Time: ")[1]
    (tmp_path / "spec.pls").write_text(SPEC.replace("n=3", "n=99999"))
    assert "second" not in cli("check spec.pls").output.split("Time: ")[1]
