import gzip
import io
import json
import shlex

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from .helpers import ROOT, cli, close, idx_bytes, python, study

GENES, SAMPLES, _ = study()
FIT = "fit 'class ~ X | g, method=gPLS-DA, keepX=2' X=genes.csv samples.csv g=pathways.csv"


def test_fit_then_predict(files):
    assert "gPLS-DA with 2 components" in cli(f"{FIT} --out out").stdout
    expected = pls.load("out/model.npz").predict(GENES)
    GENES.T.to_csv("turned.csv")
    for data in ("genes.csv", "X=genes.csv", "turned.csv --samples-in columns"):
        table = pd.read_csv(io.StringIO(cli(f"predict out/model.npz {data}").stdout))
        assert (list(table["sample"]), list(table["predicted"])) == (list(GENES.index), list(expected))
    assert cli("predict out/model.npz genes.csv --out p.csv").stdout == ""
    assert list(pd.read_csv("p.csv")["predicted"]) == list(expected)
    assert "is an input" in cli("predict out/model.npz genes.csv --out genes.csv", 2).stderr


def test_json_is_the_metrics_file_alone(files):
    printed = json.loads(cli(f"run {shlex.quote(str(ROOT / 'specs/digits.yaml'))} --json --out out").stdout)
    assert printed == json.loads((files / "out/metrics.json").read_text())
    predictions = pd.read_csv("out/predictions.csv")
    assert printed["test"]["accuracy"] == pytest.approx(np.mean(predictions["predicted"] == predictions["observed"]))
    assert printed["test"]["accuracy"] > 0.9


def test_example_and_check(files):
    names = "adjust blocks breast_cancer counts digits emnist fashion_mnist genotypes multilevel spectra studies"
    assert [line.split()[0] for line in cli("example").stdout.splitlines()] == [*names.split(), "survival", "weights"]
    cli("example breast_cancer")
    assert "File exists" in cli("example breast_cancer", 2).stderr
    text = cli("check breast_cancer.pls").stdout
    assert "569 rows, 30 columns of float64" in text and "10 groups" in text and "Route:" in text and "Memory:" in text


def test_the_emnist_spec_reads_files_with_the_names_that_nist_gives(files):
    cli("example emnist")
    rng = np.random.default_rng(0)
    shapes = rng.integers(0, 100, (10, 28, 28))
    for part, n in (("train", 300), ("test", 50)):
        labels = np.arange(n, dtype=np.uint8) % 10
        images = (shapes[labels] + rng.integers(0, 150, (n, 28, 28))).astype(np.uint8)
        for name, array in (("images-idx3", images), ("labels-idx1", labels)):
            (files / f"emnist-digits-{part}-{name}-ubyte.gz").write_bytes(gzip.compress(idx_bytes(array)))
    assert "Test set (50 samples): accuracy 100%" in cli("run emnist.yaml --details").stdout


def test_convert(files):
    assert "36 samples × 12" in cli("convert genes.csv genes.npy").stdout
    close(np.load("genes.npy"), GENES, 0)
    assert cli(FIT.replace("genes.csv", "genes.npy")).stdout == cli(FIT).stdout.replace("genes.csv", "genes.npy")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run absent.yaml", "absent.yaml: No such file"),
        ("run genes.csv", "is not a spec"),
        ("fit 'fat ~ X, methd=PLS' X=genes.csv samples.csv", "Did you mean 'method'"),
        ("fit 'fat ~ X' X=absent.csv samples.csv", "absent.csv: No such file"),
        ("fit 'fat ~ X' X=genes.csv samples.csv --out genes.csv", "need a folder"),
        ("predict genes.csv genes.csv", "Cannot read the model file genes.csv"),
        ("example digit", "Did you mean 'digits'"),
        ("convert genes.csv genes.csv", "must end in .npy"),
    ],
)
def test_a_fault_is_one_message_and_status_2(files, command, message):
    result = cli(command, 2)
    assert message in result.stderr and result.stderr.count("Error:") == 1 and result.stdout == ""


def test_warnings_go_to_standard_error(files):
    result = cli("fit 'fat ~ X, ncomp=20' X=genes.csv samples.csv --json")
    assert result.stderr.startswith("Warning: The data hold only") and json.loads(result.stdout)["model"]["ncomp"] <= 12


def test_help_loads_no_heavy_library():
    code = """
        import sys
        from pyplsgroup.cli import main
        main(["--help"], standalone_mode=False)
        print(sorted({"numpy", "sklearn", "numba", "pandas"} & set(sys.modules)))
    """
    assert python(code).endswith("[]\n")


def test_commands_load_no_scikit_learn_and_matplotlib_only_for_a_report(files):
    (files / "spec.yaml").write_text(
        "model: class ~ X, method=sPLS-DA, keepX=tune(2:3)\n"
        "data: {X: genes.csv, S: samples.csv}\n"
        "test: {fraction: 0.25}\nvalidate: {folds: 3}\nstability: {n: 3}\npermutation: {n: 3}\nbootstrap: {n: 3}\n"
    )
    cli(f"{FIT} --out earlier")
    code = """
        import shlex, sys
        from pyplsgroup.cli import main
        for command in sys.argv[1:]:
            assert main(shlex.split(command), standalone_mode=False) is None, command
            print("loaded:", sorted({"sklearn", "matplotlib"} & set(sys.modules)))
    """
    plain = ["check spec.yaml", FIT, "run spec.yaml", "run spec.yaml --json", "predict earlier/model.npz genes.csv"]
    printed = python(code, *plain, "run spec.yaml --out out").splitlines()
    loaded = [line for line in printed if line.startswith("loaded:")]
    assert loaded == ["loaded: []"] * len(plain) + ["loaded: ['matplotlib']"]
