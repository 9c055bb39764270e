"""Whose files a command may replace, and output that cannot be written."""

import errno
import io
import json
import os
import shlex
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
from pyplsgroup.data.readers import spool
from pyplsgroup.report import writing
from pyplsgroup.report.folder import possible_files
from pyplsgroup.runtime import ownership
from pyplsgroup.spec import run

from .helpers import cli, run_text, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'
PLAIN, VALIDATED = DATA + "protein ~ X", DATA + "fat ~ X\nvalidate(folds=3)"
OUT = Path("out")
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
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


def test_a_folder_without_checksums_is_known_by_its_metrics(files, monkeypatch):
    run_text(files, VALIDATED, out=OUT)
    (OUT / ownership.CHECKSUMS).unlink()
    written = (OUT / "metrics.json").stat().st_mtime
    os.utime(OUT / "vip.csv", (written, written + 3600))
    refused_before_the_work(files, monkeypatch, PLAIN, "changes to 'vip.csv'")
    os.utime(OUT / "vip.csv", (written, written + 1))  # as after a copy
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


def test_predict_and_convert_replace_only_their_own_kind(files):
    run_text(files, DATA + "fat + protein ~ X", out=OUT)
    Path("p.csv").touch()
    for _ in range(2):
        cli("predict out/model.npz genes.csv --out p.csv")
        cli("convert genes.csv genes.npy")
    pd.read_csv("p.csv").assign(remark="checked").to_csv("p.csv", index=False)
    np.save("mine.npy", np.eye(2))
    for command in ("predict out/model.npz genes.csv --out p.csv", "convert genes.csv mine.npy"):
        target = Path(command.split()[-1])
        before = target.read_bytes()
        assert "will not be overwritten" in cli(command, 2).stderr and target.read_bytes() == before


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
