import os
import shlex
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import pyplsgroup as pls
from pyplsgroup.cli import main

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "pyplsgroup"
REFERENCE = Path(os.environ.get("PYPLSGROUP_REFERENCE", ROOT.parent / "shared" / "reference"))
needs_reference = pytest.mark.skipif(
    not REFERENCE.is_dir(), reason="no folder of reference data (PYPLSGROUP_REFERENCE)"
)

ROUTES = ["moments", "passes", "factored"]
BY_MODE = {"regression": pls.PLSR, "canonical": pls.PLSW2A, "svd": pls.PLSC, "cca": pls.RCCA}


def latent(n=60, p=24, q=9, seed=0):
    """Two blocks that share three latent variables, in assorted units."""
    rng = np.random.default_rng(seed)
    scores = rng.normal(size=(n, 3)) * [3, 2, 1.2]
    X, Y = (
        (scores @ rng.normal(size=(3, k)) + 1.5 * rng.normal(size=(n, k))) * rng.uniform(0.5, 2, k) + rng.normal(size=k)
        for k in (p, q)
    )
    return X, Y


def classes(n=60, p=24, k=3, seed=0, signal=1.5):
    rng = np.random.default_rng(seed)
    codes = np.arange(n) % k
    X = rng.normal(size=(n, p))
    X[:, :6] += signal * rng.normal(size=(k, 6))[codes]
    return X, np.array(list("abcdefghij"))[codes]


def close(actual, expected, tolerance=1e-9):
    """The largest difference is small beside the largest expected entry."""
    actual, expected = np.asarray(actual, float), np.asarray(expected, float)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance * np.abs(expected).max(), equal_nan=False)


def same_model(a, b, tolerance=1e-9):
    for name in ("x_weights_", "y_weights_", "x_rotations_", "x_loadings_", "y_loadings_", "x_mean_", "x_scale_"):
        close(getattr(a, name), getattr(b, name), tolerance)


def fashion_mnist():
    """The paths of the training images, their labels and the test images."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    return [folder / f"{name}-ubyte.gz" for name in ("train-images-idx3", "train-labels-idx1", "t10k-images-idx3")]


def reference_tables(files):
    """Tables of reference data, from their files by name."""
    return {name: pd.read_csv(REFERENCE / "data" / file, index_col=0) for name, file in files.items()}


def idx_bytes(array, code=8):
    return bytes([0, 0, code, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes()


def study(n=36, p=12):
    """Genes, a sample sheet with classes, subjects and two measurements, and each gene's pathway."""
    X, y = classes(n, p)
    ids = pd.Index([f"s{i:02}" for i in range(n)], name="id")
    genes = pd.DataFrame(X, ids, [f"g{j + 1}" for j in range(p)])
    noise = np.random.default_rng(1).normal(size=(2, n))
    columns = {
        "class": y,
        "subject": np.arange(n) // 3,
        "fat": X[:, 0] + noise[0] / 3,
        "protein": X[:, 1] - noise[1] / 3,
    }
    pathways = pd.DataFrame({"gene": genes.columns, "pathway": [f"p{j % 4}" for j in range(p)]})
    return genes, pd.DataFrame(columns, ids), pathways


def run_text(folder, text, name="spec.pls", out=None):
    (folder / name).write_text(text, "utf-8")
    return pls.run(folder / name, out)


def contents(folder):
    """Every file's bytes, by its path from the folder."""
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def python(code, *arguments, **options):
    """What the code prints, in a process of its own."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def cli(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def planted():
    """The response follows the second and fifth of eight groups of ten columns."""
    rng = np.random.default_rng(0)
    X, signal = rng.normal(size=(80, 80)), rng.normal(size=(80, 2))
    X[:, 10:20] += signal[:, :1]
    X[:, 40:50] += signal[:, 1:]
    return {"X": X, "y": signal.sum(axis=1) + rng.normal(size=80) / 4}
