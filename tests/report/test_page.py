"""The report in Chromium: its table, its tooltips and its labels."""

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls

from ..browser import chromium, label_faults
from ..helpers import REFERENCE, needs_reference, run_text, study

pytestmark = pytest.mark.filterwarnings("ignore::pyplsgroup.PLSWarning")
HOSTILE = '"><img src=x onerror=alert(1)></script>$a_{&'
SPEC = """
X = read("genes.csv")
S = read("samples.csv")
pathway = read("pathways.csv")
class ~ X | pathway, method=gPLS-DA, keepX=tune(2, 3)
validate(folds=3)
test(fraction=0.25)
stability(n=5)
bootstrap(n=5)
permutation(n=5)
report(colour=fat)
"""
MILLIMETRE = 96 / 25.4  # pixels
RIGHT_EDGES = "(what) => [...document.querySelectorAll(what)].map((each) => each.getBoundingClientRect().right)"
REAL = {
    "pca": """
        model: ~ X, method=PCA, ncomp=4
        data: {X: DATA/stemcells_gene.csv, samples: DATA/stemcells_samples.csv}
        report: {associate: [study, celltype]}""",
    "srbct": """
        model: class ~ X, method=sPLS-DA, ncomp=3, keepX=tune(5, 10, 20, 30)
        data: {X: DATA/srbct_gene.csv, samples: DATA/srbct_samples.csv}
        stability: {n: 20}
        permutation: {n: 9}""",
    "tcga": """
        model: subtype ~ mrna + mirna + protein, method=DIABLO, design=0.1, keepX=list(mrna=16, mirna=18, protein=5)
        data: {mrna: DATA/tcga_mrna.csv, mirna: DATA/tcga_mirna.csv, protein: DATA/tcga_protein.csv,
               samples: DATA/tcga_samples.csv}
        test: {mrna: DATA/tcga_test_mrna.csv, mirna: DATA/tcga_test_mirna.csv, samples: DATA/tcga_test_samples.csv}""",
    "vac18": """
        model: stimulation ~ X, method=sPLS-DA, ncomp=3, keepX=30, multilevel=subject
        data: {X: DATA/vac18_gene.csv, samples: DATA/vac18_samples.csv}
        report: {marker: subject}""",
    "stemcells": """
        model: celltype ~ X | blocks(20), method=sgPLS-DA, keepX=3, alpha.x=0.8, study=study
        data: {X: DATA/stemcells_gene.csv, samples: DATA/stemcells_samples.csv}
        report: {colour: study, marker: class}""",
    "sacurine": """
        model: gender ~ X, method=OPLS-DA, ortho=2
        data: {X: DATA/sacurine_metabolites.csv, samples: DATA/sacurine_samples.csv}
        bootstrap: {n: 20}
        report: {colour: age}""",
    "gasoline": """
        model: octane ~ X | bands(20), method=gPLS, ncomp=3, keepX=tune(2:8), transform.x=snv
        data: {X: DATA/gasoline_nir.csv, samples: DATA/gasoline_samples.csv}
        test: {fraction: 0.25}
        bootstrap: {n: 20}""",
}


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True) as context:
        yield context.new_page()


@pytest.fixture(scope="module")
def out(browser, tmp_path_factory):
    """The results of a study in which a sample, a gene, a class and a pathway have a hostile name."""
    folder = tmp_path_factory.mktemp("report")
    genes, samples, pathways = study()
    genes.rename(index={"s01": HOSTILE}, columns={"g1": HOSTILE}).to_csv(folder / "genes.csv")
    samples.rename(index={"s01": HOSTILE}).replace({"a": HOSTILE}).to_csv(folder / "samples.csv")
    pathways.replace({"g1": HOSTILE, "p0": HOSTILE}).to_csv(folder / "pathways.csv", index=False)
    run_text(folder, SPEC, out=folder / "out")
    return folder / "out"


@pytest.fixture
def report(page, out):
    """The open page. It may ask for nothing else, and raise no error or dialogue."""
    events, address = [], (out / "report.html").as_uri()
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda what: events.append(what))
    page.on("request", lambda request: request.url == address or events.append(request.url))
    page.goto(address)
    yield page
    assert events == []


def column(report, heading):
    place = report.locator("#signature th").all_inner_texts().index(heading) + 1
    return report.locator(f"#signature tbody tr:visible td:nth-child({place})").all_inner_texts()


def faults_in(page, folder):
    figures = sorted(folder.glob("figures/*.svg"))
    assert len(figures) > 8
    return [fault for path in figures for fault in label_faults(page, path)]


def test_the_answer_comes_first_and_every_figure_is_shown(report, out):
    lines = report.locator("h1 + #answer p").all_inner_texts()
    assert len(lines) <= 4 and "95% interval" in lines[0] and lines[1].startswith("Signature")
    widths = report.evaluate("[...document.images].map((image) => image.naturalWidth)")
    assert len(widths) == len(list(out.glob("figures/*.svg"))) and min(widths) > 0


def test_the_table_sorts(report, out):
    table = pd.read_csv(out / "signature.csv")
    assert column(report, "Feature") == list(table["feature"])
    for is_rising in (False, True):
        report.get_by_role("button", name="Weight").click()
        assert column(report, "Feature") == list(table.sort_values("weight", ascending=is_rising)["feature"])
    report.get_by_role("button", name="Feature").click()
    numbers = [int(name[1:]) for name in column(report, "Feature") if name != HOSTILE]
    assert numbers == sorted(numbers) and numbers[0] < 10 <= numbers[-1]


def test_the_table_is_searched(report, out):
    table, box = pd.read_csv(out / "signature.csv"), report.get_by_role("searchbox")
    box.fill("P1")
    wanted = list(table["feature"][table["group"] == "p1"])
    assert wanted and column(report, "Feature") == wanted
    assert report.locator("#signature output").inner_text() == f"{len(wanted)} of {len(table)} rows"
    box.fill(HOSTILE)
    assert HOSTILE in column(report, "Feature")
    box.fill("")
    assert len(column(report, "Feature")) == len(table)


def test_the_search_passes_over_numbers_and_parts_of_classes(report, out):
    table, box = pd.read_csv(out / "signature.csv"), report.get_by_role("searchbox")
    box.fill(column(report, "VIP")[0])
    assert column(report, "Feature") == []
    box.fill("onerror")
    is_named = (table["feature"] == HOSTILE) | (table["group"] == HOSTILE)
    assert column(report, "Feature") == list(table["feature"][is_named])
    box.fill("b")
    assert column(report, "Feature") == list(table["feature"][table["highest_class"] == "b"])


def test_sorting_uses_the_whole_numbers(report):
    report.evaluate("for (const cell of document.querySelectorAll('#signature td[data-value]')) cell.textContent = 1")
    report.get_by_role("button", name="VIP").click()
    cells = report.locator("#signature td:nth-last-child(2)").all()
    values = [float(cell.get_attribute("data-value")) for cell in cells]
    assert values == sorted(values, reverse=True) and values[0] > values[-1]


def test_every_figure_and_table_is_downloaded_from_the_lone_file(page, out, tmp_path):
    (tmp_path / "sent.html").write_bytes((out / "report.html").read_bytes())
    page.goto((tmp_path / "sent.html").as_uri())
    links = page.locator("a[download]")
    assert links.count() == 2 * page.locator("figure").count() + page.locator("table").count()
    assert all(address.startswith("data:") for address in links.evaluate_all("all => all.map((a) => a.href)"))
    for name in ("figures/heatmap.svg", "figures/heatmap.csv", "signature.csv", "components.csv"):
        with page.expect_download() as download:
            page.locator(f"a[download='{name.removeprefix('figures/')}']").click()
        assert download.value.path().read_bytes() == (out / name).read_bytes()
    targets = page.locator("nav a").evaluate_all("all => all.map((a) => document.querySelector(a.hash).textContent)")
    assert targets == page.locator("h2").all_inner_texts()


def assert_prints_whole(page):
    page.set_viewport_size({"width": round(182 * MILLIMETRE), "height": 1000})  # A4, less the margins
    page.emulate_media(media="print")
    assert max(page.evaluate(RIGHT_EDGES, "table, img, pre")) <= page.viewport_size["width"] + 1
    narrow = page.locator("figure:not(.wide) img").evaluate_all("all => all.map((image) => image.width)")
    assert 85 * MILLIMETRE < min(narrow) <= max(narrow) < 90 * MILLIMETRE
    assert page.pdf(format="A4").count(b"/Type /Page\n") in range(5, 20)


def test_it_prints_every_column_and_figures_at_their_size(report):
    assert_prints_whole(report)


def test_on_a_phone_text_keeps_its_size_and_a_row_its_name(report):
    report.set_viewport_size({"width": 390, "height": 800})
    assert report.evaluate("document.documentElement.scrollWidth") == 390
    assert min(report.evaluate("[...document.images].map((image) => image.width / image.naturalWidth)")) >= 1
    name = report.locator("#signature td").first
    before = name.bounding_box()["x"]
    assert report.locator("#signature .scroll").evaluate("(box) => ((box.scrollLeft = 1000), box.scrollLeft)") > 50
    assert abs(name.bounding_box()["x"] - before) < 1


def test_the_keyboard_reaches_every_sample(report, out):
    table, named = pd.read_csv(out / "figures/scores_1_2.csv").sort_values("comp1"), []
    report.get_by_alt_text("Scores, components 1 and 2").focus()
    for _ in range(len(table)):
        report.keyboard.press("ArrowRight")
        named.append(report.get_by_role("tooltip").inner_text().splitlines()[0])
    assert named == list(table["sample"])


def test_pointing_at_a_sample_names_it(report, browser, out):
    """Where each mark is drawn is read from the vector file, and whose it is from the table beside it."""
    table = pd.read_csv(out / "figures/scores_1_2.csv").sort_values("comp1")
    with browser.new_page() as drawing:
        drawing.goto((out / "figures/scores_1_2.svg").as_uri())
        edge = drawing.locator(":root").bounding_box()
        marks = drawing.locator("#axes_1 > [id^=PathCollection]").locator("path:not(defs path), use")
        boxes = pd.DataFrame([mark.bounding_box() for mark in marks.all()])
    across = (boxes["x"] + boxes["width"] / 2) / edge["width"]
    down = (boxes["y"] + boxes["height"] / 2) / edge["height"]
    image, tooltip = report.get_by_alt_text("Scores, components 1 and 2"), report.get_by_role("tooltip")
    image.scroll_into_view_if_needed()
    size, named = image.bounding_box(), []
    for k in np.argsort(across):
        image.hover(position={"x": across[k] * size["width"], "y": down[k] * size["height"]})
        named.append(tooltip.inner_text().splitlines()[:2])
    assert named == [[name, f"class: {own}"] for name, own in zip(table["sample"], table["class"], strict=True)]
    assert HOSTILE in set(table["sample"])
    image.hover(position={"x": 2, "y": size["height"] - 2})
    assert not tooltip.is_visible()


def test_no_label_covers_another_or_is_cut_off(page, out):
    assert faults_in(page, out) == []


def test_faults_in_labels_are_noticed(page, tmp_path):
    texts = '<text y="20">one</text><text y="24">two</text><text x="95" y="60">three</text>'
    path = tmp_path / "a.svg"
    path.write_text(f'<svg xmlns="http://www.w3.org/2000/svg" width="100" height="100">{texts}</svg>')
    assert label_faults(page, path) == ["a.svg: 'two' covers 'one'", "a.svg: 'three' is cut off"]


def test_long_names_and_small_numbers_fit(page, tmp_path):
    genes, samples, _ = study()
    genes.add_prefix("REACTOME_SIGNALING_BY_RECEPTOR_TYROSINE_KINASES_").to_csv(tmp_path / "genes.csv")
    (samples[["fat"]] * 1e-7).to_csv(tmp_path / "fat.csv")
    spec = 'X = read("genes.csv")\nS = read("fat.csv")\nfat ~ X, method=OPLS\nvalidate(folds=3)'
    run_text(tmp_path, spec, out=tmp_path / "out")
    assert faults_in(page, tmp_path / "out") == []


def test_two_hundred_classes(page, tmp_path):
    rng, codes = np.random.default_rng(0), np.arange(800) % 200
    np.save(tmp_path / "X.npy", rng.normal(size=(200, 12))[codes] + 0.5 * rng.normal(size=(800, 12)))
    np.save(tmp_path / "y.npy", np.char.add("species ", codes.astype(str)))
    spec = 'X = read("X.npy")\ny = read("y.npy")\ny ~ X, method=PLS-DA\nvalidate(folds=2)'
    run_text(tmp_path, spec, out=tmp_path / "out")
    assert faults_in(page, tmp_path / "out") == []
    assert (tmp_path / "out/figures/scores_1_2.svg").read_text().count("species") > 10
    assert (tmp_path / "out/figures/mistakes_held_out.svg").exists()


@needs_reference
@pytest.mark.parametrize("name", REAL)
def test_real_studies(page, tmp_path, name):
    spec = REAL[name].replace("\n        ", "\n").replace("DATA", str(REFERENCE / "data")) + "\nvalidate: {folds: 4}"
    (tmp_path / "spec.yaml").write_text(spec)
    pls.run(tmp_path / "spec.yaml", tmp_path / "out")
    assert faults_in(page, tmp_path / "out") == []
    assert (tmp_path / "out/report.html").stat().st_size < 3e6
    page.goto((tmp_path / "out/report.html").as_uri())
    assert_prints_whole(page)
