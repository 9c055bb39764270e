"""Several blocks, through formulas, specs and the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import pyplsgroup as pls
from pyplsgroup.formula.problems import parse_formula

from ..helpers import REFERENCE, ROOT, cli, close, needs_reference, reference_tables, run_text
from ..methods.test_multiblock import BLOCKS, CLASSES, NAMES, NUMBERS, lassos, omics

SAMPLES = pd.concat([CLASSES, NUMBERS], axis=1).assign(age=np.arange(45.0) % 7, site=np.arange(45) // 15)
SETS = {"early": ["f0", "f1", "f2"], "middle": ["f3", "f4", "f5"], "late": ["f9", "f10"]}
DATA = BLOCKS | {"samples": SAMPLES, "pathway": SETS}
ALL = "subtype ~ mrna + mirna + protein"
KEEP = "keepX=list(mrna=c(5, 3), mirna=4, protein=c(2, 3))"
DIABLO = f"{ALL}, method=DIABLO, design=0.1, {KEEP}"
WIDE = pd.concat([*(block.add_prefix(f"{name}_") for name, block in BLOCKS.items()), CLASSES], axis=1)
LINKS = pd.DataFrame([[0, 0.2, 1], [0.2, 0, 0], [1, 0, 0]], list(NAMES), list(NAMES))


def estimator(**params):
    return pls.BlockPLSDA(**{"x_penalty": lassos(), "design": 0.1} | params).fit(BLOCKS, CLASSES)


@pytest.mark.parametrize(
    "text",
    [
        "y ~ (a - b + t$c | g / h) + gene_* - gene_1 + (n1:n9 | bands(20)), method=block.sgsPLS, design=links",
        "y ~ a + b, keepX=list(a=tune(1:5), `b c`=c(14, 5), `g*`=2), design=tune(0.1, 0.5), vote=average",
        "y ~ a + b, transform.x=list(a=c(log2, savgol(tune(5, 7), 2))), adjust=list(b=c(age, factor(sex)))",
    ],
)
def test_a_formula_is_printed_as_it_is_parsed(text):
    assert str(parse_formula(text, {})) == text


@pytest.mark.parametrize("method", ["DIABLO", "block.splsda", "Block.sPLS-DA", "block_spls-da"])
def test_the_names_of_the_method(method):
    assert parse_formula(f"y ~ a + b, method={method}", {}).options == {"method": "block.sPLS-DA"}


def test_the_spellings_of_a_value_per_block():
    expected = parse_formula("y ~ a, keepX=list(a=tune(1:3), `g*`=c(4, 5)), adjust=list(a=c(u, v))", {})
    assert parse_formula("y ~ a, keepX=list(a=tune(1:3), g*=4:5), adjust=list(a=u + v)", {}) == expected
    assert parse_formula("y ~ a, keepX={a: tune(1:3),\n 'g*': [4, 5]}, adjust={a: [u, v]}", {}) == expected
    keywords = {"keepX": {"a": "tune(1:3)", "g*": [4, 5]}, "adjust": {"a": "u + v"}}
    assert parse_formula("y ~ a", keywords) == expected


def test_a_formula_is_the_estimator():
    model = pls.fit(DIABLO, DATA)
    assert isinstance(model, pls.BlockPLSDA)
    close(model.x_weights_, estimator().x_weights_)
    close(model.decision_function(DATA), estimator().decision_function(BLOCKS))


def test_blocks_of_one_table_are_named_by_their_columns(tmp_path):
    keep = "keepX=list(mrna_*=c(5, 3), mirna_f0:mirna_f8=4, data=c(2, 3))"
    formula = f"subtype ~ mrna_* + mirna_f0:mirna_f8 + (. - m*), method=DIABLO, design=0.1, {keep}"
    pls.fit(formula, WIDE).save(tmp_path / "m.npz")
    model = pls.load(tmp_path / "m.npz")
    assert list(model.blocks_) == ["mrna_*", "mirna_f0:mirna_f8", "data"]
    close(model.x_weights_, estimator().x_weights_)
    close(model.decision_function(WIDE), estimator().decision_function(BLOCKS))
    without = estimator().decision_function({name: BLOCKS[name] for name in ("mrna", "mirna")})
    close(model.decision_function(WIDE.iloc[:, :23]), without)
    close(model.decision_function({"data": WIDE.iloc[:, :23]}), without)


def test_subtraction_inside_and_outside_the_brackets():
    model = pls.fit("subtype ~ (mrna - mrna$f1) + mirna + protein - mirna$f2, method=block.PLS-DA", DATA)
    left = BLOCKS | {"mrna": BLOCKS["mrna"].drop(columns="f1"), "mirna": BLOCKS["mirna"].drop(columns="f2")}
    close(model.x_weights_, pls.BlockPLSDA().fit(left, CLASSES).x_weights_)


def test_a_block_without_groups_takes_the_lasso():
    formula = "subtype ~ (mrna | pathway / blocks(1)) + mirna + (protein | cuts(3) / blocks(1)), method=block.sgsPLS-DA"
    options = "keepX=list(mrna=2, mirna=4), alpha.x=0.3, subgroup.x=list(mrna=0.1, protein=0.2), ungrouped=drop"
    expected = estimator(
        x_penalty={
            "mrna": pls.SubgroupLasso(2, 0.3, 0.1),
            "mirna": pls.Lasso(4),
            "protein": pls.SubgroupLasso(None, 0.3, 0.2),
        },
        x_groups={"mrna": SETS, "protein": np.arange(6) // 3},
        x_subgroups={"mrna": np.arange(14), "protein": np.arange(6)},
        ungrouped="drop",
    )
    close(pls.fit(f"{formula}, design=0.1, {options}", DATA).x_weights_, expected.x_weights_)


def test_each_block_has_its_own_preparation():
    gappy = BLOCKS["protein"].mask(np.eye(45, 6, dtype=bool))
    options = "scale=list(mrna=pareto), transform.x=list(mirna=c(log2, snv)), missing=list(protein=median)"
    model = pls.fit(f"{DIABLO}, {options}, adjust=list(mrna=age)", DATA | {"protein": gappy})
    expected = pls.BlockPLSDA(
        x_penalty=lassos(),
        design=0.1,
        scale={"mrna": "pareto"},
        x_transform={"mirna": ["log2", "snv"]},
        missing={"protein": "median"},
        adjust={"mrna": "age"},
    ).fit(BLOCKS | {"protein": gappy, "sheet": SAMPLES[["age"]]}, CLASSES)
    close(model.x_weights_, expected.x_weights_)


@pytest.mark.parametrize("links", [LINKS, LINKS.to_numpy(), LINKS.iloc[::-1, [1, 0, 2]], LINKS.to_dict()])
def test_a_table_of_links(links):
    formula, expected = f"{ALL}, method=DIABLO, {KEEP}", estimator(design=LINKS).x_weights_
    close(pls.fit(formula, DATA | {"links": links}, design="links").x_weights_, expected)
    close(pls.fit(formula, DATA, design=links).x_weights_, expected)
    close(pls.fit(str(parse_formula(formula, {"design": links})), DATA).x_weights_, expected)


@pytest.mark.filterwarnings("ignore:Tuning chose")
@pytest.mark.parametrize(
    ("fixed", "tuned", "columns"),
    [
        (f"{ALL}, method=DIABLO", "keepX=tune(1, 3), design=tune(0, 1)", {*(f"keepX.{name}" for name in NAMES)}),
        (f"{ALL}, method=DIABLO", "ncomp=tune(1, 3), keepX=list(mrna=tune(2, 4), mirna=3:1)", {"keepX.mrna"}),
        (f"{ALL}, method=block.PLS-DA", "transform.x=list(mrna=c(log2, variable(tune(4, 9))), mirna=snv)", set()),
        ("fat + salt ~ mrna + mirna, method=block.sPLS", "keepX=list(mirna=tune(1, 5)), keepY=tune(1:2)", {"keepY"}),
        ("fat ~ (mrna | cuts(4, 9)) + mirna, method=block.sgPLS", "alpha.x=tune(0.1, 0.9)", {"alpha.x.mrna"}),
        ("fat ~ mrna | blocks(2), method=block.gPLS", "keepX=tune(1:2)", {"keepX.mrna"}),
    ],
)
def test_the_choice_of_tuning_parses_back(fixed, tuned, columns):
    tuning = pls.tune(f"{fixed}, {tuned}", DATA, folds=3)
    assert columns <= set(tuning.table)
    close(pls.fit(f"{fixed}, {tuning.choice()}", DATA).x_weights_, tuning.model.x_weights_)


@pytest.mark.parametrize(
    ("formula", "underlined", "message"),
    [
        ("subtype ~ (mrna | pathway) + mirna, method=gPLS-DA", "(", "write method=block.gPLS-DA"),
        (f"{ALL}, method=sPLS-DA, {KEEP}", "keepX", "write method=block.sPLS-DA"),
        (f"{ALL}, method=sPLS-DA, design=0.1", "design", "It is for the block. methods"),
        (f"{ALL}, method=DIABLO, keepX=list(mrnas=2)", "mrnas", "not a block. Did you mean 'mrna'"),
        (f"{ALL}, method=DIABLO, keepX=list(mrna=2, mrna=3)", "mrna", "given twice"),
        (f"{ALL}, method=DIABLO, keepX=list(2, 3, 4)", "list", "by name"),
        (f"{ALL}, method=DIABLO, keepX=8", "keepX", "In the block 'protein': keepX is 8"),
        (f"{ALL}, method=DIABLO, keepX=list(protein=tune(1, 8))", "keepX", "In the block 'protein': keepX is 8"),
        (f"{ALL}, method=DIABLO, ncomp=list(mrna=2)", "ncomp", "one value for the whole model"),
        (f"{ALL}, method=DIABLO, alpha.x=0.5", "alpha.x", "does not apply to method=block.sPLS-DA"),
        (f"{ALL}, method=DIABLO, mode=canonical", "mode", "does not apply"),
        (f"{ALL}, method=DIABLO, missing=list(mrna=drop)", "missing", "once for all"),
        (f"{ALL}, method=DIABLO, adjust=list(mrna=aeg)", "aeg", "Did you mean 'age'"),
        (f"{ALL}, method=DIABLO, design=full", "full", "no table is named 'full'"),
        (f"{ALL}, method=DIABLO, design=pathway", "pathway", "a table of them with a row for each block"),
        (f"{ALL}, method=DIABLO, design=skewed", "design", "not symmetric: it links 'mrna' to 'mirna'"),
        (f"{ALL}, method=block.gPLS-DA", "method", "In the block 'mrna': GroupLasso needs groups"),
        (f"{ALL} | pathway, method=block.gPLS-DA", "pathway", "Groups go in brackets"),
        (f"{ALL} + mrna, method=DIABLO", "mrna", "Two blocks are called 'mrna'"),
        (f"{ALL} + mrna$f1, method=DIABLO", "f1", "'mrna' and 'mrna$f1' share the columns 'f1'"),
        (f"{ALL} - mirna, method=DIABLO", "mirna", "No column is left in the block 'mirna'"),
        ("fat ~ (mrna | pathway) + mirna, method=block.sgPLS, alpha.x=list(mirna=0.5)", "mirna", "has no groups"),
        ("fat ~ (mrna + (mirna)), method=block.PLS", "(", "inside another"),
        ("(fat + salt) ~ mrna, method=block.PLS", "(", "The response is one block"),
    ],
)
def test_errors_show_their_place(formula, underlined, message):
    with pytest.raises(pls.PLSError) as caught:
        pls.fit(formula, DATA | {"skewed": LINKS.assign(mrna=0.7)})
    text, line, marks = str(caught.value).splitlines()
    assert message in text and line[marks.index("^") : len(marks)] == underlined


NEW, NEW_CLASSES, _ = omics(12)
NEW = {name: block.rename(index=str.upper) + 0.1 for name, block in NEW.items()}
RAGGED = {"mrna": NEW["mrna"][:9], "mirna": NEW["mirna"][:2:-1]}
FILES = "".join(f'{name} = read("{name}.csv")\n' for name in (*NAMES, "samples"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sheet = NEW_CLASSES.rename(index=str.upper).to_frame().assign(age=np.arange(12.0) % 5)[::-1]
    new = {f"new_{name}": table for name, table in (RAGGED | {"samples": sheet}).items()}
    for name, table in (BLOCKS | new | {"samples": SAMPLES, "links": LINKS}).items():
        table.to_csv(f"{name}.csv")
    return tmp_path


def same_answers(table, expected):
    assert sorted(table["sample"]) == sorted(expected.index)
    found = table.set_index("sample").loc[expected.index, expected.columns]
    assert found.to_csv(index=False) == expected.to_csv(index=False)


@pytest.mark.parametrize("options", ["", ", adjust=age"])
def test_new_files_may_lack_blocks_and_samples(folder, options):
    test = 'test(mrna="new_mrna.csv", mirna="new_mirna.csv", samples="new_samples.csv")'
    analysis = run_text(folder, f"{FILES}{DIABLO}{options}\n{test}")
    sheet = pd.read_csv("new_samples.csv", index_col=0)
    expected = analysis.model.predict_blocks(RAGGED | {"samples": sheet})
    assert expected.isna().sum().tolist() == [0, 3, 3, 12]
    same_answers(analysis.test.predictions, expected.join(sheet["subtype"].rename("observed")))
    checked = cli("check spec.pls").stdout
    assert "Block mirna: 45 rows, 9 columns" in checked and "lacks the block 'mirna' for 3 samples" in checked
    analysis.model.save("m.npz")
    result = cli("predict m.npz mirna=new_mirna.csv mrna=new_mrna.csv samples=new_samples.csv")
    same_answers(pd.read_csv(io.StringIO(result.stdout)), expected)
    assert "without the block 'protein': 12 samples" in result.stderr
    assert "no block 'rppa'" in cli("predict m.npz mrna=new_mrna.csv rppa=protein.csv", 2).stderr
    assert "Name the block" in cli("predict m.npz mrna=new_mrna.csv protein.csv", 2).stderr


def test_one_file_with_some_of_the_blocks(folder):
    model = pls.fit("subtype ~ mrna_* + protein_*, method=block.PLS-DA", WIDE)
    model.save("m.npz")
    WIDE.iloc[:, :14].to_csv("some.csv")
    for argument in ("some.csv", "mrna_*=some.csv"):
        cli(f"predict m.npz {argument} --out answers.csv")  # the second replaces the first
        same_answers(pd.read_csv("answers.csv"), model.predict_blocks(WIDE.iloc[:, :14]))


def test_held_out_rows_may_lack_a_block(folder):
    BLOCKS["mrna"][:40].to_csv("mrna.csv")
    BLOCKS["protein"][:30].to_csv("protein.csv")
    formula = f"{ALL}, method=DIABLO, design=links, {KEEP}"
    analysis = run_text(folder, f'{FILES}links = read("links.csv")\n{formula}\ntest(where=site == 2)')
    training = {name: block[:30] for name, block in BLOCKS.items()}
    model = pls.BlockPLSDA(x_penalty=lassos(), design=LINKS).fit(training, CLASSES[:30])
    close(analysis.model.x_weights_, model.x_weights_)
    expected = model.predict_blocks({"mrna": BLOCKS["mrna"][30:40], "mirna": BLOCKS["mirna"][30:]})
    same_answers(analysis.test.predictions, expected)
    with pytest.raises(pls.PLSError, match=r"protein\.csv lacks 10 samples"):
        run_text(folder, f"{FILES}{DIABLO}\ntest(fraction=0.2)")


def test_training_rows_are_noticed_in_a_test_set_that_lacks_a_block(folder):
    BLOCKS["mirna"][:5].rename(index=str.upper).to_csv("copied.csv")
    CLASSES[:5].rename(index=str.upper).to_csv("labels.csv")
    with pytest.raises(pls.PLSError, match="5 of the 5 test rows had the values"):
        run_text(folder, f'{FILES}{DIABLO}\ntest(mirna="copied.csv", samples="labels.csv", by=none)')


def test_numbered_samples_are_joined_however_they_are_written():
    model = estimator()
    numbers = pd.Index(range(101, 113), name="id")
    new = {"mrna": NEW["mrna"].set_axis(numbers), "mirna": NEW["mirna"].set_axis(numbers.map("{:05}".format))[::-1]}
    close(model.decision_function(new), model.decision_function({name: NEW[name] for name in new}))


def test_compare_refuses_blocks(folder):
    (folder / "spec.pls").write_text(FILES + DIABLO)
    assert "does not take block.sPLS-DA" in cli("compare spec.pls", 2).stderr


@needs_reference
@pytest.mark.parametrize("path", sorted(REFERENCE.glob("studies/blocks-*")), ids=lambda path: path.stem)
def test_results_are_those_of_r(path):
    case = json.loads(path.read_text())
    tables = reference_tables(case["data"])
    held = np.isin(np.arange(len(next(iter(tables.values())))) + 1, case.get("test_rows", []))
    model = pls.fit(case["formula"], {name: table[~held] for name, table in tables.items()})
    weights, expected = np.array(case["expected"]["x_weights"]), np.array(case["expected"]["predict"])
    ends = np.cumsum([block.n_features_in_ for block in model.blocks_.values()])[:-1]
    for ours, theirs in zip(np.split(model.x_weights_, ends), np.split(weights, ends), strict=True):
        close(ours * np.sign(np.sum(ours * theirs, axis=0)), theirs, 1e-8)
    new = (
        reference_tables(case["test_data"])
        if "test_data" in case
        else {name: table[held] for name, table in tables.items()}
    )
    if expected.dtype.kind == "f":
        close(model.predict(new), expected, 1e-8)
    else:
        assert list(model.predict(new)) == list(expected)


@needs_reference
def test_the_tcga_test_set_which_has_no_proteins(tmp_path):
    case = json.loads((REFERENCE / "studies/blocks-tcga-vignette.json").read_text())
    files = {"data": case["data"], "test": case["test_data"] | {"samples": "tcga_test_samples.csv"}}
    spec = {key: {name: str(REFERENCE / "data" / file) for name, file in own.items()} for key, own in files.items()}
    analysis = run_text(tmp_path, json.dumps({"model": case["formula"]} | spec), "spec.yaml")
    assert analysis.test.confusion().to_numpy().tolist() == [[20, 1, 0], [0, 13, 1], [0, 3, 32]]


def test_the_example_finds_what_was_planted():
    analysis = pls.run(ROOT / "specs/blocks.yaml")
    planted = {f"gene{j}" for j in range(1, 11)} | {f"{kind}{j}" for kind in ("mir", "protein") for j in (1, 2, 3)}
    assert set(analysis.model.selected()["feature"]) == planted
    assert analysis.validation.beats_baseline and analysis.test.metrics["accuracy"] > 0.9
