"""Whose files a command may replace, and output that cannot be written."""

import errno
import io
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.cli import main
from pyplsgroup.formula import run
from pyplsgroup.io import reader as spool
from pyplsgroup.report import analysis as writing
from pyplsgroup.report.results import possible_files
from pyplsgroup.runtime import files as ownership

from ..helpers import cli, latent, run_text, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'
PLAIN, VALIDATED = DATA + "protein ~ X", DATA + "fat ~ X\nvalidate(folds=3)"
OUT = Path("out")
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs modes, links and signals")
pytestmark = pytest.mark.usefixtures("no_plots")


def contents():
    return {path.name: path.read_bytes() for path in OUT.iterdir()}


def refused_before_the_work(files, monkeypatch, text, message):
    before = contents()
    with monkeypatch.context() as patch, pytest.raises(pls.PLSError, match=message):
        patch.setattr(run, "_analyse", lambda *_: pytest.fail("The work started."))
        run_text(files, text, out=OUT)
    assert contents() == before


@pytest.mark.parametrize("name", ["validation.csv", "report.html", "model.npz", "metrics.json"])
def test_a_file_of_the_users_is_kept(files, monkeypatch, name):
    OUT.mkdir()
    (OUT / name).write_text('{"files": ["metrics.json"], "versions": {}}')
    refused_before_the_work(files, monkeypatch, VALIDATED, f"'{name}' in out, which no earlier run wrote")
    with pytest.raises(pls.PLSError, match="no earlier run wrote"):
        run_text(files, VALIDATED).save(OUT)
    assert list(contents()) == [name]


def test_a_file_of_the_users_matters_only_to_a_run_that_needs_its_name(files, monkeypatch):
    run_text(files, PLAIN, out=OUT)
    (OUT / "validation.csv").write_text("mine")
    run_text(files, PLAIN, out=OUT)
    assert contents()["validation.csv"] == b"mine"
    refused_before_the_work(files, monkeypatch, VALIDATED, "'validation.csv'")


@pytest.mark.parametrize("name", ["vip.csv", "validation.csv", "metrics.json"])
def test_a_changed_result_is_neither_replaced_nor_removed(files, monkeypatch, name):
    run_text(files, VALIDATED, out=OUT)
    (OUT / name).write_bytes((OUT / name).read_bytes().swapcase())
    refused_before_the_work(files, monkeypatch, PLAIN, f"changes to '{name}'")
    (OUT / name).rename(OUT / "mine")
    run_text(files, PLAIN, out=OUT)
    assert "mine" in contents() and "validation_details.csv" not in contents()


def test_a_folder_without_checksums_is_not_ours_whatever_its_times(files, monkeypatch):
    run_text(files, VALIDATED, out=OUT)
    (OUT / ownership.CHECKSUMS).unlink()
    refused_before_the_work(files, monkeypatch, PLAIN, "no earlier run wrote")


def test_a_whole_copy_of_a_folder_is_ours_whatever_its_times(files):
    run_text(files, VALIDATED, out="first")
    shutil.copytree("first", OUT)
    os.utime(OUT / "vip.csv", (2e9, 2e9))
    run_text(files, PLAIN, out=OUT)
    assert "validation.csv" not in contents() and b"protein" in contents()["metrics.json"]


@pytest.mark.parametrize(
    "formula", ["class ~ X | pathway, method=gPLS-DA, keepX=tune(1:3)", "fat + protein ~ X, method=sPLS, keepY=1"]
)
@pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")  # about the results, which do not matter here
def test_the_early_check_knows_every_file(files, formula):
    sections = "\ntest(fraction=0.25)\nvalidate(folds=3)\nstability(n=5)\npermutation(n=5)\nbootstrap(n=5)"
    written = run_text(files, DATA + formula + sections).save(OUT)
    foreseen = possible_files(["test", "validate", "tuning", "stability", "permutation", "bootstrap"])
    assert len(written) > 15 and set(written) <= set(foreseen)


def test_two_runs_at_once_leave_the_results_of_one(files, monkeypatch):
    results = [run_text(files, text) for text in (VALIDATED, DATA + "protein ~ X\ntest(fraction=0.25)")]
    alone = [{"report.html", "metrics.json", ownership.CHECKSUMS, *each.save("alone")} for each in results]
    both_staged = threading.Barrier(2, timeout=60)
    monkeypatch.setattr(writing, "json_text", lambda metrics: (both_staged.wait(), json.dumps(metrics))[1])
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda each: each.save(OUT), results))
    validated = "validation" in json.loads(contents()["metrics.json"])
    assert set(contents()) == alone[0 if validated else 1]
    assert list(pd.read_csv(OUT / "coefficients.csv"))[1] == ("fat" if validated else "protein")


def test_a_run_waits_only_so_long_for_another(files, monkeypatch):
    result = run_text(files, PLAIN)
    OUT.mkdir()
    monkeypatch.setattr(ownership, "LOCK_SECONDS", 0.1)
    with ownership.alone_in(OUT), pytest.raises(pls.PLSError, match="Another run is writing in out"):
        result.save(OUT)
    assert contents() == {}


@pytest.mark.parametrize(
    "command",
    [
        "fit 'y ~ .' absent.csv --out genes.csv/results",
        "predict absent.npz absent.csv --out genes.csv/p.csv",
        "convert absent.csv genes.csv/x.npy",
    ],
)
def test_the_output_is_checked_before_the_data_are_read(files, command):
    assert "Cannot write in genes.csv" in cli(command, 2).stderr


def test_bigsgpls_checks_its_folder_before_the_data_are_read(files):
    with pytest.raises(pls.PLSError, match=r"Cannot write in genes\.csv"):
        pls.r.bigsgpls("absent.csv", "absent.csv", big_matrix_backing="genes.csv/scores")


def test_a_disk_that_fills_leaves_the_earlier_results(files, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    run_text(files, VALIDATED, out=OUT)
    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(pls.PLSError, match="Cannot write in out: No space left on device"):
        run_text(files, PLAIN, out=OUT)
    assert contents() == before


def test_a_failed_run_leaves_no_folder(files):
    cli("fit 'y ~ .' absent.csv --out new/results", 2)
    assert not Path("new").exists()


WRITERS = {  # by a file that each writes
    "p.csv": lambda: main.main(["predict", "m.npz", "genes.csv", "--out", "p.csv"]),
    "genes.npy": lambda: main.main(["convert", "genes.csv", "genes.npy"]),
    "m.npz": lambda: pls.PLSR().fit(study()[0], study()[1]["fat"]).save("m.npz"),
    "xi.bin": lambda: pls.r.bigsgpls(*latent(), big_matrix_backing="."),
    "out/vip.csv": lambda: run_text(Path(), PLAIN, out=OUT),
}


def write(name):
    """Whether the file was written, and not refused."""
    try:
        WRITERS[name]()
    except SystemExit as end:
        return end.code == 0
    except pls.PLSError as error:
        assert "will not be overwritten" in str(error)
        return False
    return True


@pytest.fixture(params=WRITERS)
def target(request, files):
    """The name of an output that has been written once."""
    assert write("m.npz") and write(request.param)
    return request.param


def test_an_output_replaces_itself_or_an_empty_file_and_nothing_else(target):
    path = Path(target)
    assert write(target)
    path.write_bytes(b"the user's")
    assert not write(target) and path.read_bytes() == b"the user's"
    path.unlink()
    assert write(target)
    if target != "out/vip.csv":
        path.write_bytes(b"")
        Path(ownership.CHECKSUMS).unlink(missing_ok=True)
        for other in ("xi.desc", "omega.desc", "omega.bin"):
            Path(other).unlink(missing_ok=True)
        assert write(target) and path.stat().st_size


@pytest.mark.parametrize("name", ["p.csv", "genes.npy", "xi.bin"])
def test_one_edited_value_is_noticed(files, name):
    assert write("m.npz") and write(name)
    edited = bytearray(Path(name).read_bytes())
    edited[200] ^= 1
    Path(name).write_bytes(edited)
    assert not write(name) and Path(name).read_bytes() == edited


def test_a_model_does_not_replace_other_arrays(files):
    np.savez("m.npz", X=np.eye(2))
    assert not write("m.npz") and list(np.load("m.npz")) == ["X"]


def test_predictions_and_results_share_a_folder(files):
    for _ in range(2):
        run_text(files, PLAIN, out=OUT)
        cli("predict out/model.npz genes.csv --out out/new.csv")
    run_text(files, VALIDATED, out=OUT)
    assert len(pd.read_csv(OUT / "new.csv")) == 36


@needs_posix
def test_a_file_keeps_its_mode(target):
    Path(target).chmod(0o640)
    assert write(target) and Path(target).stat().st_mode & 0o777 == 0o640


@needs_posix
def test_a_link_is_followed(target):
    path, real = Path(target), Path("elsewhere", "kept").absolute()
    real.parent.mkdir()
    if target in ("p.csv", "genes.npy"):  # these are recorded where they lie
        path.unlink()
        real.touch()
    else:
        path.rename(real)
    path.symlink_to(real)
    for _ in range(2):
        os.utime(real, (0, 0))
        assert write(target) and path.is_symlink() and real.stat().st_mtime > 0 and real.stat().st_size


@needs_posix
def test_a_link_leads_to_no_file_of_the_users(files):
    OUT.mkdir()
    Path("mine").write_text("mine")
    (OUT / ownership.CHECKSUMS).symlink_to(files / "mine")
    (OUT / "vip.csv").symlink_to(files / "mine")
    assert not write("out/vip.csv")
    (OUT / "vip.csv").unlink()
    assert write("out/vip.csv") and Path("mine").read_text() == "mine"


# The command line, which sends itself a signal at a given call of a function in os.
SIGNALLED = """
import itertools, os, sys
from pyplsgroup.cli import main
from pyplsgroup.report import figures
from contextlib import nullcontext
figures.drawing, calls, step = lambda results: nullcontext([]), itertools.count(), getattr(os, sys.argv[1])
def signalling(*arguments):
    if next(calls) == int(sys.argv[2]):
        os.kill(os.getpid(), int(sys.argv[3]))
    return step(*arguments)
setattr(os, sys.argv[1], signalling)
main(["run", "spec.pls", "--out", "out"])
"""


def signalled(step, count, number):
    Path("spec.pls").write_text(PLAIN)
    command = [sys.executable, "-c", SIGNALLED, step, str(count), str(int(number))]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


@needs_posix
def test_sigterm_leaves_the_old_results_or_the_new_and_nothing_else(files):
    run_text(files, VALIDATED, out=OUT)
    before = contents()
    done = signalled("fsync", 2, signal.SIGTERM)
    assert (done.returncode, done.stderr.strip()) == (143, "Interrupted.") and contents() == before
    assert signalled("replace", 5, signal.SIGTERM).returncode == 143
    names = json.loads(contents()["metrics.json"])["files"]
    assert set(contents()) == {*names, "report.html", "metrics.json", ownership.CHECKSUMS}
    assert "validation.csv" not in names


@needs_posix
@pytest.mark.parametrize("moves", [8, 22])  # as old files leave, and as new ones arrive
def test_the_next_run_clears_up_after_one_that_was_killed(files, monkeypatch, moves):
    run_text(files, VALIDATED, out=OUT)
    before = set(contents())
    assert signalled("replace", moves, signal.SIGKILL).returncode == -signal.SIGKILL
    assert any(path.is_dir() for path in OUT.iterdir()) and (OUT / ownership.LOCK).exists()
    monkeypatch.setattr(ownership, "LOCK_SECONDS", 5)
    run_text(files, VALIDATED, out=OUT)
    assert set(contents()) == before


def process(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment):
    words = [sys.executable, "-m", "pyplsgroup", *shlex.split(command)]
    return subprocess.run(words, stdout=stdout, stderr=stderr, env=os.environ | environment, timeout=300)


@pytest.mark.parametrize(
    "locale", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}]
)
def test_redirected_output_keeps_names(files, locale):
    table = study()[0].assign(类=["α", "é"] * 18).rename(index=lambda name: f"β{name}")
    table.to_csv("t.csv")
    fitted = process("fit '类 ~ ., method=PLS-DA' t.csv --out résultats", **locale)
    assert "类" in fitted.stdout.decode() and "résultats" in fitted.stderr.decode()
    predicted = pd.read_csv(io.BytesIO(process("predict résultats/model.npz t.csv", **locale).stdout))
    assert list(predicted["sample"]) == list(table.index) and set(predicted["predicted"]) == {"α", "é"}


@needs_full_device
@pytest.mark.parametrize("command", ["example", "--help", "fit --help", "predict out/model.npz genes.csv"])
def test_standard_output_that_is_full_or_closed(files, command):
    run_text(files, PLAIN, out=OUT)
    with open("/dev/full", "w") as full:
        done = process(command, full)
    assert (done.returncode, done.stderr) == (2, b"Error: Cannot write to standard output: No space left on device.\n")
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as closed:
        done = process(command, closed)
    assert (done.returncode, done.stderr) == (141, b"")


@needs_full_device
def test_a_warning_that_cannot_be_written_does_not_stop_the_run(files):
    with open("/dev/full", "w") as full:
        done = process("fit 'fat ~ X, ncomp=20' X=genes.csv samples.csv --json", stderr=full)
    assert done.returncode == 0 and json.loads(done.stdout)["model"]["samples"] == 36


def test_a_full_temporary_folder_is_named(files, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(spool, "IN_MEMORY", 10)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: io.BufferedWriter(Full()))
    assert "No space left on device. Set TMPDIR" in cli("fit 'fat ~ X' X=genes.csv samples.csv", 2).stderr
