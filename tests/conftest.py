from contextlib import nullcontext

import matplotlib
import pytest

from pyplsgroup.report import figures

from .helpers import study

matplotlib.use("Agg")

# Left out of the quick tier: what draws, trains networks, starts processes, simulates, or crosses many cases.
SLOW = (
    *("test_cli", "test_docs", "test_examples", "test_real_data", "test_released", "report/", "plot/test_publication"),
    *("runtime/", "data/test_cluster", "data/test_sparse", "data/test_join", "io/test_omics", "io/test_splitting"),
    *("methods/test_attention", "methods/test_multiblock", "model/test_signature", "preprocessing/test_combinations"),
    *("solver/test_components", "solver/test_properties", "validation/test_grid", "validation/test_tuning"),
    *("io/test_genotypes", "io/test_chunked", "methods/test_risk", "methods/test_pca", "validation/test_alternatives"),
    *("test_docstrings", "test_project", "model/test_persistence", "formula/test_designs", "formula/test_multiblock"),
    *(
        "data/test_groups",
        "products/test_pool",
        "model/test_pooled",
        "preprocessing/test_designs",
        "compat/test_reference",
    ),
)


def pytest_collection_modifyitems(items):
    for item in items:
        if item.nodeid.removeprefix("tests/").startswith(SLOW):
            item.add_marker(pytest.mark.slow)


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(figures, "drawing", lambda results: nullcontext([]))


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The working folder, with genes.csv, samples.csv and pathways.csv."""
    genes, samples, pathways = study()
    genes.to_csv(tmp_path / "genes.csv")
    samples.to_csv(tmp_path / "samples.csv")
    pathways.to_csv(tmp_path / "pathways.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path
