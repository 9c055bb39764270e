"""`pyplsgroup compare`, and the files that the real bigmemory writes."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.r import bridge
from pyplsgroup.r.folds import sample
from pyplsgroup.solver.components import Solver
from tests.helpers import cli, close, latent, python, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'


@pytest.fixture
def spec(tmp_path):
    genes, samples, pathways = study()
    renamed = {"g1": 'stop("a name was run")'}
    genes.rename(columns=renamed).to_csv(tmp_path / "genes.csv")
    samples.to_csv(tmp_path / "samples.csv")
    pathways.replace(renamed).to_csv(tmp_path / "pathways.csv", index=False)

    def write(formula):
        (tmp_path / "spec.pls").write_text(DATA + formula)
        return tmp_path / "spec.pls"

    return write


@pytest.mark.parametrize(
    ("package", "formula"),
    [
        ("stats", "fat + protein ~ X, method=CCA"),
        ("mixOmics", "fat + protein ~ X, method=CCA, ridge.x=0.1, ridge.y=0.2"),
        ("sgPLS", "fat + protein ~ X, method=sPLS, keepX=c(5, 3), keepY=1\ntest(fraction=0.25)"),
        ("sgPLS", "fat ~ X, scale=FALSE"),
        ("sgPLS", "fat + protein ~ X | pathway, method=gPLS, mode=canonical, keepX=2"),
        ("sgPLS", "fat ~ X | pathway, method=gPLS, keepX=1, transform.x=snv, missing=mean"),
        ("sgPLS", "class ~ X | pathway, method=sgPLS-DA, keepX=2, alpha.x=0.5, distance=mahalanobis"),
        ("sgPLS", "class ~ X | pathway, method=gPLS-DA, keepX=tune(1:3), distance=centroid"),
        ("bigsgPLS", "fat + protein ~ X | pathway, method=gPLS, mode=svd, keepX=2"),
        ("bigsgPLS", "class ~ X | pathway, method=sgPLS-DA, keepX=2, alpha.x=0.5, rules=bigsgPLS"),
    ],
)
def test_a_spec_agrees(spec, needs_r, package, formula):
    needs_r(package)
    printed = cli(f"compare {spec(formula)}").stdout
    assert printed.startswith(f"Compared with {package}::")
    assert printed.endswith("The results agree.\n")


def test_a_difference_gives_status_1(spec, needs_r, monkeypatch):
    needs_r("stats")
    strengths = Solver.strengths.fget
    monkeypatch.setattr(Solver, "strengths", property(lambda solver: strengths(solver) * (1 + 1e-6)))
    assert "DIFFERENT" in cli(f"compare {spec('fat + protein ~ X, method=CCA')}", status=1).stdout


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("fat ~ X, scale=pareto", "Pareto"),
        ("fat ~ X, method=gradPLS", "neither sgPLS nor bigsgPLS"),
        ("fat ~ X | pathway / blocks(1), method=sgsPLS, keepX=2, alpha.x=0.2, subgroup.x=0.2", "subgroup"),
    ],
)
def test_a_model_that_r_lacks(spec, formula, reason):
    with pytest.raises(pls.PLSError, match=f"R cannot fit this model: .*{reason}"):
        pls.compare(spec(formula))


@pytest.mark.parametrize("path", [None, "libraries"])
def test_starting_r_leaves_the_library_path_of_later_processes_alone(needs_r, monkeypatch, path):
    needs_r("stats")
    monkeypatch.delenv("LD_LIBRARY_PATH", raising=False)
    if path:
        monkeypatch.setenv("LD_LIBRARY_PATH", path)
    code = """
    import os
    from pyplsgroup.r import bridge
    bridge.version("stats")
    print(os.environ.get("LD_LIBRARY_PATH"))
    """
    assert python(code).split()[-1] == str(path)


def test_without_r_it_says_what_to_install(spec):
    code = """
    import os, sys, pyplsgroup as pls
    os.environ["PATH"] = os.environ["R_HOME"] = ""
    try:
        pls.compare(sys.argv[1])
    except pls.PLSError as error:
        print(error)
    """
    assert "r-project.org" in python(code, spec("fat ~ X"))


def test_without_a_package_it_says_what_to_install(needs_r):
    needs_r("stats")
    with pytest.raises(pls.PLSError, match=r"install\.packages\('absent'\)"):
        bridge.version("absent")


@pytest.mark.parametrize(("n", "seed"), [(1, 1), (64, 7), (1000, -3), (70_000, 123456)])
def test_samples_are_those_of_r(needs_r, n, seed):
    needs_r("stats")
    bridge.call("base", "set.seed", seed)
    assert np.array_equal(sample(n, seed), bridge.from_r(bridge.call("base", "sample.int", n)))


WRITE = """function(values, type, folder, names) {
    options(bigmemory.typecast.warning = FALSE)
    big <- bigmemory::filebacked.big.matrix(nrow(values), ncol(values), type = type, dimnames = names,
        backingfile = "X.bin", descriptorfile = "X.desc", backingpath = folder)
    big[, ] <- ifelse(is.nan(values), NA, values)
    bigmemory::flush(big)
}"""


@pytest.mark.parametrize("kind", ["char", "short", "integer", "float", "double"])
def test_files_of_bigmemory(tmp_path, needs_r, kind):
    needs_r("bigmemory")
    values = np.arange(12.0).reshape(4, 3) - 5
    values[2, 1] = np.nan
    names = ["a", "b", "c", "d"], ["x y", 'say "no"', "back\\slash"]
    bridge.evaluate(WRITE)(*map(bridge.to_r, (values, kind, str(tmp_path), names)))
    # Y is out of order, so that the rows' names count too.
    X = pd.DataFrame(values, *names)
    Y = pd.DataFrame({"y": [1.0, 4.0, 2.0, 9.0]}, names[0])
    from_file, expected = (pls.PLSR(missing="mean").fit(*pair) for pair in [(tmp_path / "X.desc", Y[::-1]), (X, Y)])
    assert list(from_file.feature_names_in_) == names[1]
    close(from_file.coef_, expected.coef_, 1e-12)
    close(from_file.x_mean_, X.mean(), 1e-12)
    close(from_file.predict(tmp_path / "X.desc"), expected.predict(X), 1e-12)


def test_r_opens_backed_scores(tmp_path, needs_r):
    needs_r("bigmemory")
    fit = pls.r.bigsgpls(*latent(), big_matrix_backing=tmp_path)
    read = bridge.evaluate("function(path) bigmemory::as.matrix(bigmemory::attach.big.matrix(path))")
    close(bridge.from_r(read(bridge.to_r(str(tmp_path / "xi.desc")))), fit["variates"]["X"])
