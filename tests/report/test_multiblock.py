"""The plots, tables and page of a model of several blocks."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pyplsgroup as pls
from benchmarks import claims
from pyplsgroup import plot
from pyplsgroup.model.model import model_of
from pyplsgroup.report.analysis import Analysis
from pyplsgroup.report.results import possible_files

from ..helpers import close
from ..methods.test_multiblock import BLOCKS, CLASSES, NAMES, NUMBERS, diablo

PATCHY = BLOCKS | {"mirna": BLOCKS["mirna"][10:]}


def new():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text().strip() for text in ax.get_legend().get_texts()]


def ticks(labels):
    return [label.get_text() for label in labels]


@pytest.fixture(scope="module")
def model():
    return diablo(tol=1e-6).fit(BLOCKS, CLASSES)


def test_the_scores_of_a_block_are_those_of_the_samples_that_have_it(model):
    ax = plot.scores(model, PATCHY, CLASSES, ax=new(), block="mirna")
    close(ax.collections[1].get_offsets(), model.blocks_["mirna"].transform(PATCHY["mirna"])[CLASSES[10:] == "b"])
    assert "of mirna" in ax.get_xlabel()
    assert plot.scores(model, BLOCKS, ax=new()).get_title("left") == "Mean scores of the blocks, components 1 and 2"


def test_linked_scores_pair_the_samples_that_have_both_blocks(model):
    ax = plot.linked_scores(model, PATCHY, component=2, ax=new())
    mrna, mirna, protein = (model.blocks_[name].transform(BLOCKS[name])[:, 1] for name in NAMES)
    pairs = [(mrna[10:], mirna[10:]), (mrna, protein), (mirna[10:], protein[10:])]
    assert ticks(ax.texts) == [*NAMES, *(f"{np.corrcoef(*pair)[0, 1]:.2f}" for pair in pairs)]
    close(ax.child_axes[1].collections[0].get_offsets(), np.column_stack([protein, mrna]))
    two = {name: BLOCKS[name] for name in ("mrna", "protein")}
    assert len(plot.linked_scores(model, two, CLASSES, ax=new()).child_axes) == 1


def test_linked_features_are_correlated_after_their_steps():
    model = diablo(tol=1e-6, x_transform={"mrna": "log"}).fit(BLOCKS, CLASSES)
    ax = plot.linked_features(model, PATCHY, ax=new())
    cells, across, down = ax.images[0].get_array(), ticks(ax.get_xticklabels()), ticks(ax.get_yticklabels())
    assert set(across[:5]) == set(model.selected().query("block == 'mrna' and component == 1")["feature"])
    assert cells.shape == (6, 9) and cells.mask[:4, 5:].all() and cells.mask.sum() == 16
    close(cells[1, 2], np.log(BLOCKS["mrna"][across[2]]).corr(PATCHY["mirna"][down[1]]))
    close(cells[5, 6], PATCHY["mirna"][across[6]].corr(BLOCKS["protein"][down[5]]))


def test_plots_of_features_keep_the_blocks_apart(model):
    chosen = model.selected().query("component == 1")
    ax = plot.weights(model, block="mirna", ax=new())
    close([bar.get_width() for bar in ax.patches], chosen.query("block == 'mirna'")["weight"])
    ax = plot.weights(model, top=6, ax=new())
    close([bar.get_width() for bar in ax.patches], chosen.groupby("block").head(2)["weight"])
    assert legend(ax) == legend(plot.explained_variance(model, new())) == list(NAMES)
    ax = plot.correlation_circle(model, ax=new())
    used = BLOCKS["protein"].loc[:, model.blocks_["protein"].x_weights_.any(axis=1)]
    close(ax.collections[3].get_offsets(), np.corrcoef(used.T, model.transform(BLOCKS).T)[:-2, -2:])
    stability = pls.stability(model, BLOCKS, CLASSES, n=4)
    assert legend(plot.stability(stability, ax=new())) == list(NAMES)
    frequency = stability.features.query("block == 'protein'")["frequency"]
    close(
        [bar.get_width() for bar in plot.stability(stability, ax=new(), block="protein").patches],
        sorted(frequency)[::-1],
    )


def test_a_plot_that_cannot_be_drawn_says_why(model):
    plain = model.blocks_["mrna"]
    for message, draw in {
        "linked_scores": lambda: plot.paired_scores(model, BLOCKS, CLASSES),
        "'mrna'": lambda: plot.weights(model, block="mRNA"),
        "several blocks": lambda: plot.weights(plain, block="mrna"),
        "two blocks or more": lambda: plot.linked_scores(plain, BLOCKS["mrna"]),
        "only 'mrna'": lambda: plot.linked_features(model, {"mrna": BLOCKS["mrna"]}),
        "has the block 'protein'": lambda: plot.scores(model, {"mrna": BLOCKS["mrna"]}, block="protein"),
        "linked_features": lambda: plot.correlation_heatmap(BLOCKS, NUMBERS),
    }.items():
        with pytest.raises(pls.PLSError, match=message):
            draw()


@pytest.mark.filterwarnings("ignore:The intervals")
@pytest.mark.parametrize("resample", [pls.bootstrap, pls.stability])
def test_the_count_for_chance_is_qualified_if_the_blocks_are_linked(resample):
    for design in (0, 0.1):
        summary = resample(diablo(tol=1e-6, design=design), BLOCKS, CLASSES, n=3).summary()
        assert ("The blocks are linked" in summary) == (design > 0)


def test_the_intervals_of_a_block_are_corrected_for_shrinkage():
    """Plain percentiles hold about three quarters of these weights."""
    covers = claims.covers(claims.LINKED, claims.equal_weights(10), n=60)
    assert np.mean([covers(claims.informative(np.random.default_rng(seed))) for seed in range(4)]) >= 0.9


def test_the_results_folder(tmp_path):
    penalties = {"mrna": pls.Lasso(3), "mirna": pls.GroupLasso(1)}
    estimator = pls.BlockPLSR(2, x_penalty=penalties, x_groups={"mirna": list("uuuvvvwww")}, design=0.1)
    y, grid = NUMBERS.rename(columns={"salt": "block"}), {"x_penalty__mirna__keep": [1, 3]}
    tuning = pls.tune(estimator, BLOCKS, y, grid=grid, folds=3)
    assert plot.tuning(tuning, new(), block="mirna").get_xlabel() == "keepX.mirna"
    validation, model = pls.cross_validate(estimator, BLOCKS, y, grid=grid, folds=3), tuning.model
    fitted, stability = model_of(model), pls.stability(model, BLOCKS, y, n=4)
    analysis = Analysis(fitted, "", 0, fitted.study_of(BLOCKS, y), (), tuning, validation, stability=stability)
    written = {name for name in analysis.save(tmp_path) if not name.startswith("figures/")}
    assert written <= set(possible_files(["tuning", "validate", "stability"]))
    tables = {path.stem: pd.read_csv(path) for path in tmp_path.glob("*.csv")}
    for name, block in model.blocks_.items():
        own = {stem: table[table["block"] == name] for stem, table in tables.items() if "block" in table}
        for stem in ("weights_x", "loadings_x", "vip", "coefficients", "stability_features"):
            assert list(own[stem]["feature"]) == list(BLOCKS[name])
        close(own["weights_x"][["comp1", "comp2"]], block.x_weights_)
        close(own["scores_x"][["comp1", "comp2"]], block.transform(BLOCKS[name]))
    coefficients = tables["coefficients"].iloc[:, 2:].to_numpy()
    close(coefficients[0] + np.hstack(list(BLOCKS.values())) @ coefficients[1:], model.predict(BLOCKS))
    assert set(tables["selected_groups"]["block"]) == set(tables["weights_x"].dropna()["block"]) == {"mirna"}
    assert list(tables["validation_blocks"]["block"]) == [*NAMES, "vote"]
    assert list(tables["validation_choices"]) == ["keepX.mirna"]
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    close([block["vote_weight"] for block in metrics["model"]["blocks"]], model.vote_weights_)
    assert metrics["validation"]["blocks"][-1][validation.measure] == pytest.approx(validation.score)
    page = (tmp_path / "report.html").read_text()
    for text in ("mrna weights", "Scores of protein", "Stability in mirna", "between blocks", "Vote: weighted"):
        assert text in page
