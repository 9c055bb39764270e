import matplotlib
import pytest

from pyplsgroup.report import figures

from .helpers import study

matplotlib.use("Agg")


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr(figures, "exhibits", lambda results: [])


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The working folder, with genes.csv, samples.csv and pathways.csv."""
    genes, samples, pathways = study()
    genes.to_csv(tmp_path / "genes.csv")
    samples.to_csv(tmp_path / "samples.csv")
    pathways.to_csv(tmp_path / "pathways.csv", index=False)
    monkeypatch.chdir(tmp_path)
    return tmp_path
