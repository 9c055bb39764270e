"""What the report's figures and tables hold."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.plot.chart import all_fitted, literals
from pyplsgroup.report.page_tables import columns_of

from ..helpers import close, run_text, study

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    """Two blocks and three labs, with a gross outlier among the training rows."""
    folder, (genes, samples, _) = tmp_path_factory.mktemp("blocks"), study(60, 40)
    genes.iloc[0, 30:] += 30 * (-1) ** np.arange(10)
    genes.to_csv(folder / "genes.csv")
    samples.drop(columns="subject").assign(lab=np.repeat(["x", "y", "z"], 20)).to_csv(folder / "samples.csv")
    spec = """model: class ~ g1:g20 + g21:g40, method=block.PLS-DA, study=lab
data: {X: genes.csv, S: samples.csv}
validate: {folds: 3, repeats: 2}
test: {where: "id == c(s21, s22, s23, s24)"}
"""
    run_text(folder, spec, "spec.yaml", folder / "out")
    return folder / "out"


def test_training_rows_get_their_distances_beside_a_test_set(out):
    assert pd.read_csv(out / "figures/distances_g21_g40_training.csv").nlargest(1, "t2")["sample"].item() == "s00"
    assert len(pd.read_csv(out / "figures/distances_g21_g40.csv")) == 4


def test_the_largest_coefficients_of_blocks_are_the_largest():
    rng = np.random.default_rng(0)
    blocks = {"A": rng.normal(size=(50, 4)), "B": rng.normal(size=(50, 60))}
    model = pls.BlockPLSR(1).fit(blocks, blocks["A"].sum(axis=1))
    per_sd = np.abs(model.coef_[0]) * np.hstack(list(blocks.values())).std(axis=0, ddof=1)
    drawn = [abs(bar.get_width()) for bar in pls.plot.coefficients(model, top=4).patches]
    close(drawn, np.sort(per_sd)[::-1][:4])


def test_the_page_says_what_each_figure_is_of(out):
    page = (out / "report.html").read_text()
    answer = page[page.index('id="answer"') : page.index("<nav")]
    assert "Each block alone" in answer and "In each study" in answer
    for words in ("averaged over 2 repeats", "The 2 repeats are pooled", "it has the largest Q"):
        assert words in page


def test_each_study_has_its_error_and_names_its_fold():
    genes, samples, _ = study(60, 12)
    data = {"X": genes, "c": samples["class"], "y": samples["fat"], "lab": np.repeat(["x", "y", "z"], 20)}
    result = pls.cross_validate("c ~ X, method=PLS-DA, study=lab, ncomp=tune(1:2)", data)
    held = result.predictions()
    assert list(held["fold"]) == list(data["lab"]) and list(result.choices.index) == ["x", "y", "z"]
    close(result.studies["error"], (held["observed"] != held["predicted"]).groupby(held["fold"]).mean())
    result = pls.cross_validate("y ~ X, study=lab", data, folds=4)
    held = result.predictions()
    close(result.studies["rmse"], ((held["observed"] - held["predicted"]) ** 2).groupby(held["study"]).mean() ** 0.5)
    assert set(held["fold"]) == {1, 2, 3, 4}


def test_the_network_has_the_strongest_pairs_across_blocks(out):
    edges, values = (pd.read_csv(out / f"figures/{name}.csv") for name in ("network", "values_by_class"))
    genes = pd.read_csv(out.parent / "genes.csv", index_col=0).groupby(np.arange(60) // 20, group_keys=False)
    prepared = genes.apply(lambda own: (own := own.filter(values["sample"], axis=0)).sub(own.mean()).div(own.std()))
    across = prepared.corr().iloc[:20, 20:].stack()
    assert list(edges.columns[:3]) == ["source", "target", "interaction"]
    close(edges["correlation"], across.sort_values(key=abs, ascending=False)[:50])
    close(
        edges["correlation"], [prepared.corr().loc[pair] for pair in zip(edges["source"], edges["target"], strict=True)]
    )
    close(values.iloc[:, -1], prepared[values.columns[-1]])


def test_shortened_labels_stay_apart():
    names = [f"REACTOME_SIGNALING_BY_{word}_RECEPTOR_IN_DISEASE" for word in ("FGFR1", "FGFR2", "EGFR", "FGFR2")]
    for shown in (literals(names, 14), all_fitted(names, 7, 30)):
        assert len(set(shown)) == 3 and shown[1] == shown[3] and max(map(len, shown)) <= 14


def test_tables_hide_rounding_error_and_give_error_rates_as_percentages():
    frame = pd.DataFrame({"Q2_cumulative": [3.331e-16, 0.5], "balanced_error": 0.06234, "p_value": [1e-20, 1]})
    assert [column.cells[0] for column in columns_of(frame)] == ["0", "6.2%", "1e-20"]
