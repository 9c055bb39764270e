"""What a figure for a paper shows, and its files."""

import re
import xml.etree.ElementTree as ElementTree
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster.hierarchy import leaves_list, linkage
from scipy.stats import zscore
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

import pyplsgroup as pls
from pyplsgroup import plot
from pyplsgroup.data.spectral import spectrum_of
from pyplsgroup.plot.chart import colour
from pyplsgroup.plot.of_samples import outliers

from ..helpers import classes, close, contents, latent, run_text, study

DATA = 'X = read("genes.csv")\nS = read("samples.csv")\npathway = read("pathways.csv")\n'
SVG = "{http://www.w3.org/2000/svg}"
GENES, SAMPLES, PATHWAYS = study()
CLASSES = SAMPLES["class"]


def new():
    return Figure().add_subplot()


def names(labels):
    return [label.get_text().strip() for label in labels]


def key_of(ax):
    """The colour of each entry of the first legend."""
    legend = ax.get_legend()
    colours = (
        each.get_color() if hasattr(each, "get_color") else each.get_facecolor() for each in legend.legend_handles
    )
    return dict(zip(names(legend.get_texts()), map(to_hex, colours), strict=True))


def bar_colours(ax):
    return dict(zip(names(ax.get_yticklabels()), (to_hex(bar.get_facecolor()) for bar in ax.patches), strict=True))


# Samples


def test_a_bar_has_the_colour_that_its_highest_class_has_among_the_scores():
    model = pls.PLSDA(x_penalty=pls.Lasso(4)).fit(GENES, CLASSES)
    of_classes, highest = key_of(plot.scores(model, GENES, CLASSES, ax=new())), GENES.groupby(CLASSES).mean().idxmax()
    for ax in (plot.weights(model, 2, ax=new(), X=GENES, y=CLASSES), plot.vip(model, ax=new(), X=GENES, y=CLASSES)):
        assert bar_colours(ax) == {gene: of_classes[highest[gene]] for gene in names(ax.get_yticklabels())}
    later = CLASSES != "a"
    assert key_of(plot.scores(model, GENES[later], CLASSES[later], ax=new())).items() < of_classes.items()


def test_colour_and_marker_are_joined_by_id():
    model = pls.PLSDA().fit(GENES, CLASSES)
    site = pd.Series(np.where(np.arange(36) < 10, "near", "far"), GENES.index, name="site")
    ax = plot.scores(model, GENES, CLASSES, ax=new(), colour=CLASSES, marker=site[::-1])
    close(ax.collections[1].get_offsets(), model.transform(GENES)[:10])
    assert list(map(to_hex, ax.collections[1].get_facecolor())) == list(CLASSES[:10].map(key_of(ax)))


def test_a_sample_far_from_its_class_is_named():
    X = GENES.copy()
    model = pls.PLSDA().fit(X, CLASSES)
    X.loc["s07"] += 12 * X.std() * model.x_weights_[:, 0]
    assert names(plot.scores(model, X, CLASSES, ax=new()).texts)[0] == "s07"


@pytest.mark.parametrize(("size", "dimensions"), [(5, 2), (12, 1), (200, 2)])
def test_one_in_a_hundred_of_a_normal_cloud_is_outlying(size, dimensions):
    points = np.random.default_rng(0).normal(size=(20_000, dimensions)).cumsum(axis=1)
    assert len(outliers(points, np.split(np.arange(20_000), range(size, 20_000, size)))) / 20_000 == pytest.approx(
        0.01, abs=0.0025
    )


def test_two_hundred_classes_have_two_hundred_colours():
    assert len(set(map(colour, range(200)))) == 200


# Features


def test_a_group_has_one_colour_and_is_in_a_key_only_if_selected():
    X, Y = latent()
    groups = {f"set{k}": [f"X{j % 24 + 1}" for j in range(4 * k, 4 * k + 8)] for k in range(6)}  # they overlap
    X = pd.DataFrame(X, columns=[f"X{j + 1}" for j in range(24)])
    model = pls.PLSR(3, x_groups=groups, x_penalty=pls.GroupLasso(3)).fit(X, Y)
    keys, chosen = [key_of(plot.weights(model, h, top=24, ax=new())) for h in (1, 2, 3)], model.selected(by="group")
    for h, key in enumerate(keys, 1):
        assert set(key) <= set(chosen["group"][chosen["component"] == h])
    pairs = {pair for key in keys for pair in key.items()}
    assert len(pairs) == len(dict(pairs)) == len(set(dict(pairs).values())) < sum(map(len, keys))


def test_the_heat_map_is_clustered_and_its_labels_follow_their_cells():
    model = pls.PLSDA(x_penalty=pls.Lasso(3)).fit(GENES, CLASSES)
    ax = plot.signature_heatmap(model, GENES, CLASSES, ax=Figure((9, 5)).add_subplot())
    genes, samples = names(ax.get_yticklabels()), names(ax.get_xticklabels())
    standard = pd.DataFrame(zscore(GENES[genes], ddof=1), GENES.index, genes)
    assert set(genes) == set(model.selected()["feature"])
    assert samples == list(GENES.index[leaves_list(linkage(standard, "ward"))])
    close(ax.images[0].get_array(), standard.loc[samples].T)
    bar, above, beside = ax.child_axes
    assert list(map(to_hex, bar.images[0].get_array()[0])) == list(CLASSES[samples].map(key_of(ax)))
    assert [len(tree.collections[0].get_segments()) for tree in (above, beside)] == [35, len(genes) - 1]


def test_a_hundred_features_of_a_heat_map_are_all_named(files):
    X, y = classes(60, 150)
    np.save("X.npy", X)
    np.save("y.npy", y)
    run_text(files, 'X = read("X.npy")\ny = read("y.npy")\ny ~ X, method=sPLS-DA, ncomp=1, keepX=100', out="out")
    texts = {text.text for text in ElementTree.parse(files / "out/figures/heatmap.svg").iter(f"{SVG}text")}
    shown = set(pd.read_csv(files / "out/figures/heatmap.csv")["feature"])
    assert len(shown) == 100 and shown < texts


def test_a_new_heat_map_has_room_for_its_names():
    X, y = classes(60, 150)
    ax = plot.signature_heatmap(pls.PLSDA().fit(X, y), X, y, top=80)
    assert len(set(names(ax.get_yticklabels()))) == 80
    pyplot.close(ax.figure)


def test_with_many_classes_each_bar_names_its_own():
    rng, y = np.random.default_rng(0), np.arange(120) % 12
    X = pd.DataFrame(3 * np.eye(12)[y] + rng.normal(size=(120, 12))).add_prefix("up in ")
    ax = plot.vip(pls.PLSDA(4).fit(X, y), ax=new(), X=X, y=y)
    assert names(ax.get_yticklabels()) == [f"up in {k}" for k in names(ax.child_axes[0].get_yticklabels())]


def test_the_best_explained_responses_get_figures(files):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 1)) + 0.2 * rng.normal(size=(60, 5))
    np.save("X.npy", X)
    np.save("Y.npy", np.hstack([rng.normal(size=(60, 3)), X[:, :4]]))
    run_text(files, 'X = read("X.npy")\nY = read("Y.npy")\nY ~ X, ncomp=1', out="out")
    assert sorted(path.stem[-1] for path in files.glob("out/figures/coefficients*.svg")) == list("4567")


def test_plotcim_has_dendrograms():
    ax = pls.r.plotcim(*latent(), ax=new())
    assert [len(tree.collections[0].get_segments()) for tree in ax.child_axes] == [23, 8]


def test_coefficients_are_per_standard_deviation_with_their_intervals():
    genes = GENES.iloc[:, :4]
    model = pls.PLSR(4).fit(genes, SAMPLES["fat"])
    result = pls.bootstrap(model, genes, SAMPLES["fat"], n=20)
    ax = plot.coefficients(model, ax=new(), bootstrap=result)
    shown, table = names(ax.get_yticklabels()), result.coefficients.droplevel(1)
    assert "fat" in ax.get_xlabel()
    close([bar.get_width() for bar in ax.patches], (model.coef_.ravel() * genes.std())[shown])
    limits = table[["lower", "upper"]].mul(genes.std(), axis=0).loc[shown]
    close(np.array(ax.collections[0].get_segments())[..., 0], limits)
    with pytest.raises(pls.PLSError, match="not of this model"):
        plot.weights(pls.PLSR().fit(GENES.iloc[:, :5], SAMPLES["fat"]), ax=new(), bootstrap=result)


def test_a_spectrum_is_a_line_with_its_selected_bands_shaded():
    X, places = latent(p=40)[0], np.arange(900, 980, 2)
    X = pd.DataFrame(X, columns=[f"nm{place}" for place in places])
    model = pls.fit("y ~ X | bands(20), method=gPLS, ncomp=1, keepX=1", {"X": X, "y": X["nm944"].to_numpy()})
    ax, chosen = plot.weights(model, ax=new()), places[model.x_weights_[:, 0] != 0]
    close(ax.lines[0].get_xydata(), np.c_[places, model.x_weights_])
    (shade,) = ax.collections[0].get_paths()
    assert (shade.vertices[:, 0].min(), shade.vertices[:, 0].max()) == (chosen[0] - 1, chosen[-1] + 1)
    assert ax.get_xlabel() == "Wavelength (nm)" and list(key_of(ax)) == [f"{chosen[0]} to {chosen[-1]}"]


@pytest.mark.parametrize(
    ("form", "numbers", "is_spectrum"),
    [
        ("{}", range(900, 1000, 2), True),
        ("X{}", range(400, 450), True),
        ("NIR.{} nm", range(900, 950), True),
        ("{:.2f}", np.linspace(9, -1, 51), True),
        ("{}", [*range(900, 1000, 2), *range(1200, 1300, 2)], True),
        ("{}", range(50), False),
        ("gene{}", range(400, 450), False),
        ("{}", np.arange(1, 50) ** 3 % 997, False),
        ("ILMN_{}", np.cumsum(np.arange(1, 50) ** 3 % 97 + 1), False),
        ("{}", range(900, 910, 2), False),
    ],
)
def test_which_headers_are_a_spectrum(form, numbers, is_spectrum):
    found = spectrum_of(pd.Index([form.format(number) for number in numbers]))
    assert (found is not None) == is_spectrum
    if is_spectrum:
        close(found.places, numbers)


def test_plots_take_a_pipeline():
    pipeline = make_pipeline(SelectKBest(k=5), pls.PLSDA()).fit(GENES, CLASSES)
    ax = plot.scores(pipeline, GENES, CLASSES, ax=new())
    close(ax.collections[0].get_offsets(), pipeline.transform(GENES)[CLASSES == "a"])
    assert ax.get_legend().get_title().get_text() == "class"
    ax = plot.weights(pipeline, ax=new(), X=GENES, y=CLASSES)
    weights = pd.Series(pipeline[-1].x_weights_[:, 0], pipeline[0].get_feature_names_out())
    close([bar.get_width() for bar in ax.patches], weights[names(ax.get_yticklabels())])
    assert plot.signature_heatmap(pipeline, GENES, CLASSES, ax=new()).images[0].get_array().shape == (5, 36)


# Files


def test_each_figure_is_a_vector_file_of_a_columns_width_beside_its_data(files):
    with matplotlib.rc_context({"svg.fonttype": "path", "font.size": 30}):
        run_text(files, DATA + "class ~ X, method=sPLS-DA, ncomp=3, keepX=3\nreport(pdf=TRUE)", out="out")
    page, figures = (files / "out/report.html").read_text(), sorted(files.glob("out/figures/*.svg"))
    assert {f"scores_{a}_{b}" for a, b in combinations("123", 2)} < {path.stem for path in figures}
    assert sorted(re.findall(r'download="([^"]*svg)"', page)) == [path.name for path in figures]
    for path in figures:
        root = ElementTree.parse(path).getroot()
        assert round(float(root.get("width").removesuffix("pt")) * 25.4 / 72) == (
            183 if path.stem in ("heatmap", "values_by_class") else 89
        )
        assert len(list(root.iter(f"{SVG}text"))) > 5 and len(pd.read_csv(path.with_suffix(".csv")))
        assert b"/FontFile2" in path.with_suffix(".pdf").read_bytes()  # TrueType, which can be edited
    assert "<image" not in (files / "out/figures/scores_1_2.svg").read_text()


def test_a_dense_cloud_is_a_picture_within_the_file(files):
    X, y = classes(6000)
    np.save("X.npy", X)
    np.save("y.npy", y)
    run_text(files, 'X = read("X.npy")\ny = read("y.npy")\ny ~ X, method=PLS-DA', out="out")
    text = (files / "out/figures/scores_1_2.svg").read_text()
    assert "<image" in text and text.count("<use") < 100 and "Component 1" in text


def test_the_folder_of_figures_is_replaced_but_for_the_users_files(files):
    run_text(files, DATA + "fat ~ X, ncomp=2", out="out")
    (files / "out/figures/mine.svg").write_text("mine")
    run_text(files, DATA + "fat ~ X, ncomp=1", out="out")
    before = contents(files / "out")
    assert "figures/scores_1_2.svg" not in before and before["figures/mine.svg"] == b"mine"
    (files / "out/figures/scores_1.svg").write_text("retouched")
    with pytest.raises(pls.PLSError, match=r"changes to 'figures/scores_1\.svg'"):
        run_text(files, DATA + "fat ~ X", out="out")
    assert contents(files / "out") == before | {"figures/scores_1.svg": b"retouched"}
