"""Study designs as users write them: in formulas and specs, on the command line, and in the report."""

import html
import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import pyplsgroup as pls
from pyplsgroup.formula.files import spec_from_text
from pyplsgroup.formula.groups import band_labels

from ..helpers import ROOT, classes, cli, close, run_text, same_model

IDS = pd.Index([f"s{i:02}" for i in range(48)], name="id")
VALUES, LABELS = classes(48, 10, k=2)
GENES = pd.DataFrame(np.exp(VALUES / 2), IDS, [f"g{j + 1}" for j in range(10)])
SHEET = pd.DataFrame(
    {
        "class": LABELS,
        "fat": VALUES[:, 0] + np.random.default_rng(1).normal(size=48),
        "age": np.random.default_rng(2).integers(20, 70, 48),
        "sex": np.take(["f", "m"], np.arange(48) // 2 % 2),
        "subject": [f"p{i // 2}" for i in range(48)],
        "lab": np.take(list("ABCD"), np.arange(48) // 12),
        "w": np.arange(48) % 3 + 1.0,
    },
    IDS,
)
DATA = {"X": GENES, "samples": SHEET}
TRAINING = {"X": GENES[:36], "samples": SHEET[:36]}
READS = 'X = read("genes.csv")\nsamples = read("samples.csv")\n'
DESIGNS = ["adjust=age + sex", "multilevel=subject", "study=lab", "adjust=samples$age, weights=w, transform.x=log2"]


@pytest.fixture
def files(tmp_path, monkeypatch):
    """The first three labs for training and the last as new, whose sheet is in another order."""
    monkeypatch.chdir(tmp_path)
    GENES[:36].to_csv("genes.csv")
    SHEET[:36].to_csv("samples.csv")
    GENES[36:].to_csv("new.csv")
    SHEET[:35:-1].to_csv("new_samples.csv")
    return tmp_path


def predicted(command):
    return pd.read_csv(io.StringIO(cli(f"predict {command}").stdout))["predicted"]


def test_the_spellings_of_adjust_agree():
    model = pls.fit("fat ~ X, adjust=c(age, sex)", DATA)
    same_model(pls.fit("fat ~ X, adjust=age+sex, ncomp=2", DATA), model)
    same_model(pls.fit("fat ~ X", DATA, adjust="age + sex"), model)
    same_model(pls.fit("fat ~ X - age, adjust=age +\n factor(sex)", DATA), model)


def test_a_spec_with_steps_prints_and_parses_again():
    formula = (
        "y ~ X | bands(0.04) / bands(9, 4.5, 1e-7), adjust=age + factor(`a b`) + t$x + 400, multilevel=subject, "
        "transform.x=c(present(tune(0.5, 0.7)), savgol(tune(5:9), 2, deriv=1), clr(0.5), snv), transform.y=log"
    )
    spec = spec_from_text(f"model: {formula}\ntest: {{where: [lab == D, age > 30]}}", True)
    assert spec == spec_from_text(str(spec), False)
    for test in ("where(lab == D, age > 30)", "where=c(lab=D, age > 30)"):
        assert spec == spec_from_text(f"{formula}\ntest({test})", False)
    assert spec_from_text("y ~ X\ntest(where=lab == D)", False) == spec_from_text(
        "model: y ~ X\ntest: {where: {lab: D}}", True
    )


@pytest.mark.parametrize(
    ("headers", "values", "names"),
    [
        ("900 910 920 930 940", [20], ["900 to 910"] * 2 + ["920 to 930"] * 2 + ["940"]),
        ("nm930 NIR.910 wl-905 X915,5", [20], ["930"] + ["905 to 915.5"] * 3),
        ("0.3ppm 0.29ppm 0.2ppm -0.01ppm", [0.1], ["0.3", "0.2 to 0.29", "0.2 to 0.29", "-0.01"]),
        ("4000 3000 2500 1000", [5000, 3000, 2000], ["3000 to 4000"] * 2 + ["2500", "1000"]),
    ],
)
def test_bands(headers, values, names):
    assert list(band_labels(values, pd.Index(headers.split()))) == names


def test_bands_are_groups():
    spectra = GENES.set_axis(range(900, 1000, 10), axis=1)
    model = pls.fit("fat ~ X | bands(20), method=gPLS, keepX=2", DATA | {"X": spectra})
    same_model(model, pls.fit("fat ~ X | blocks(2), method=gPLS, keepX=2", DATA))
    assert model.selected(by="group")["group"][0] == "900 to 910"
    with pytest.raises(pls.PLSError, match="these columns have none"):
        pls.fit("y ~ X | bands(20)", {"X": VALUES, "y": VALUES[:, 0]})


@pytest.mark.parametrize(
    ("formula", "underlined", "message"),
    [
        ("fat ~ X | subject", "subject", "multilevel=subject"),
        ("y ~ X | samples$subject", "subject", r"multilevel=samples\$subject"),
        ("y ~ X | person", "person", "multilevel=person"),
        ("y ~ X | codes", "codes", "multilevel=codes"),
        ("fat ~ X + (1|subject)", "(", "multilevel=subject"),
        ("fat ~ X, covariates=age + sex", "covariates", "adjust="),
        ("fat ~ X, logratio='CLR'", "logratio", "transform.x=clr"),
        ("fat ~ X, ind.block.x=c(2, 4)", "ind.block.x", r"X \| cuts"),
        ("class ~ X, method=mint.splsda", "mint.splsda", "study="),
        ("fat ~ X, adjust=age + factor(sx)", "sx", "Did you mean 'sex'"),
        ("fat ~ X, adjust=age*sex", "*sex", "no interactions"),
        ("fat ~ X, adjust=age - sex", "-", "Nothing can be taken away"),
        ("fat ~ X, transform.x=log + snv", "+", r"transform.x=c\("),
        ("fat ~ X | bands(0)", "bands", "above 0"),
        ("fat ~ X | bands(3, 9, 5)", "bands", "in order"),
        ("fat ~ X | bands(100)", "bands", "one group: the headers run from 1 to 10"),
        ("fat ~ X + age | bands(2)", "bands", "'age' has none"),
    ],
)
def test_first_tries_lead_to_the_right_word(formula, underlined, message):
    vectors = {"y": SHEET["fat"], "person": SHEET["subject"], "codes": np.arange(48) // 2}
    with pytest.raises(pls.PLSError, match=message) as caught:
        pls.fit(formula, DATA | vectors)
    *_, line, marks = str(caught.value).splitlines()
    assert line[marks.index("^") : len(marks)] == underlined


def test_subtracting_a_covariate_leads_to_adjust():
    with pytest.warns(pls.PLSWarning, match="write adjust=age"):
        pls.fit("fat ~ X - age", DATA)


@pytest.mark.filterwarnings("ignore:Outside the model")  # msc divides one of these rows by a slope near zero
def test_rows_held_out_by_a_condition_are_in_no_fit_tuning_or_step(files):
    formula = "fat ~ X, method=sPLS, keepX=tune(2, 5), adjust=age, transform.x=c(variable(8), msc)"
    text = f"{READS}{formula}\nvalidate(folds=3)\n"
    apart = run_text(files, text + 'test(X="new.csv", samples="new_samples.csv")')
    GENES.to_csv("genes.csv")
    SHEET.to_csv("samples.csv")
    held = run_text(files, text + "test(where=lab == D)")
    same_model(held.model, apart.model)
    close(held.validation.table, apart.validation.table)
    assert held.tuning.optimistic_score == pytest.approx(apart.tuning.optimistic_score)
    pd.testing.assert_frame_equal(held.test.predictions, apart.test.predictions)


def test_a_test_set_says_what_the_covariates_give_alone(files):
    test = run_text(files, f"{READS}fat ~ X, adjust=age\ntest(where=lab == C)").test
    line = np.polyfit(SHEET["age"][:24], SHEET["fat"][:24], 1)
    errors = SHEET["fat"][24:36] - np.polyval(line, SHEET["age"][24:36])
    assert test.metrics["covariates_rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert f"against R² {1 - np.mean(errors**2) / np.var(SHEET['fat'][24:36]):.3f} for the covariates" in test.summary()


def test_check_finds_a_new_level_in_the_test_set(files):
    (files / "spec.pls").write_text(f"{READS}fat ~ X, adjust=lab\ntest(where=lab == C)")
    assert "The covariate 'lab' is 'C'" in cli("check spec.pls", 2).stderr


def test_what_a_condition_can_split(files):
    SHEET[:36].assign(kind=np.where(SHEET["lab"] == "C", "z", LABELS)[:36]).to_csv("samples.csv")
    result = run_text(files, f"{READS}kind ~ X + age, method=PLS-DA\ntest(where=c(lab == C, age > 0))")
    assert list(result.model.classes_) == ["a", "b"] and "not in training" in result.test.notes[-1]
    with pytest.raises(pls.PLSError, match="share 18 values of subject"):
        run_text(files, f"{READS}fat ~ X\ntest(where=class == a)")
    assert run_text(files, f"{READS}fat ~ X\ntest(where=class == a, by=none)").test.metrics["n"] == 18


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("where=age > 0", "none would be left"),
        ("where=age < 0", "would be empty"),
        ("where=lab == E", "No row has lab equal to 'E'"),
        ("where=lab", "takes conditions"),
        ("lab == A", r"test\(where="),
        ("where=lab == A, fraction=0.2", "not by both"),
    ],
)
def test_faulty_conditions(files, test, message):
    with pytest.raises(pls.PLSError, match=f"line 4: .*{message}"):
        run_text(files, f"{READS}fat ~ X\ntest({test})")


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.filterwarnings("ignore:New to the model")
def test_new_files_carry_their_design(files, design):
    model = pls.fit(f"fat ~ X, {design}", TRAINING)
    expected = model.predict({"X": GENES[36:], "samples": SHEET[36:]})
    model.save("model.npz")
    GENES[36:].join(SHEET).to_csv("joined.csv")
    GENES[36:].T.to_csv("turned.csv")
    SHEET[::-1].drop(columns=["fat", "w"]).to_csv("blind.csv")
    for given in (
        "joined.csv",
        "X=new.csv samples=new_samples.csv",
        "new.csv sheet=blind.csv",
        "turned.csv samples=blind.csv --samples-in columns",
    ):
        close(predicted(f"model.npz {given}"), expected)
    for given, is_scored in (('samples="new_samples.csv"', True), ('samples="blind.csv"', False)):
        test = run_text(files, f'{READS}fat ~ X, {design}\ntest(X="new.csv", {given})').test
        close(test.predictions["predicted"], expected)
        assert ("rmse" in test.metrics) == is_scored


def test_a_new_sheet_is_read_as_the_training_one(files):
    GENES[:36].T.to_csv("genes.csv")
    GENES[36:].T.to_csv("new.csv")
    for name, rows in (("samples", SHEET[:36]), ("new_samples", SHEET[:35:-1])):
        rows.reset_index().rename(columns={"id": "tube"}).iloc[:, ::-1].to_csv(f"{name}.csv", index=False)
    text = 'X = read("genes.csv", samples_in=columns)\nsamples = read("samples.csv", id=tube)\nfat ~ X, adjust=age'
    model = run_text(files, text).model
    model.save("model.npz")
    close(predicted("model.npz new.csv sheet=new_samples.csv"), model.predict(GENES[36:].join(SHEET)))


def test_missing_drop_passes_over_new_rows_that_lack_a_covariate(files):
    pls.fit("fat ~ X, adjust=age, missing=drop", TRAINING).save("model.npz")
    SHEET[37:].assign(age=SHEET["age"].mask(IDS == "s40")).to_csv("new_samples.csv")
    result = cli("predict model.npz new.csv samples=new_samples.csv")
    assert len(result.stdout.splitlines()) == 11 and "'s36'" in result.stderr and "'s40'" in result.stderr


@pytest.mark.parametrize(
    ("design", "change", "given", "message"),
    [
        ("adjust=age", {}, "", "needs the column 'age' for each row, and it is not in 'new.csv'"),
        ("adjust=age", {}, "new_samples.csv", "Give a sample sheet a name of its own"),
        ("adjust=age", {"age": np.nan}, "samples=new_samples.csv", "'age' is missing for"),
        ("adjust=sex", {"sex": "x"}, "samples=new_samples.csv", "The covariate 'sex' is 'x' for"),
        ("multilevel=subject", {"subject": "q"}, "samples=new_samples.csv", "subject 'q' has only one"),
        ("study=lab", {"lab": "E"}, "samples=new_samples.csv", "lab 'E' has only one"),
    ],
)
def test_faulty_new_rows(files, design, change, given, message):
    pls.fit(f"fat ~ X, {design}", TRAINING).save("model.npz")
    sheet = SHEET[36:].astype({"age": float})
    sheet.loc[["s40", "s41"], "subject"] = "p19"
    for column, value in change.items():
        sheet.loc["s40", column] = value
    sheet.to_csv("new_samples.csv")
    error = cli(f"predict model.npz new.csv {given}", 2).stderr
    assert message in error and (not change or "'s40'" in error)


def test_check_the_summary_and_the_report_say_what_was_done(files):
    formula = "fat ~ X, ncomp=1, transform.x=c(present(0.5), log2), missing=low, adjust=age + sex, weights=w"
    result = run_text(files, READS + formula, out="out")
    done = (
        "Preparation: present(0.5) kept 10 of 10 columns of X, then log2 of X, then gaps in X filled with half of each "
        "column's smallest value, then X adjusted for age (numeric), sex (2 levels), and Y likewise, then centred and "
        "scaled, with the rows weighted by w."
    )
    page = html.unescape((files / "out/report.html").read_text("utf-8"))
    assert done in result.summary() and done in cli("check spec.pls").stdout and done in page
    (added,) = [line for line in result.summary().splitlines() if "X adds" in line]
    assert added in page


@pytest.mark.parametrize("design", DESIGNS[:3])
def test_plots_find_the_design(design):
    model, joined = pls.fit(f"fat ~ X, {design}", DATA), GENES.join(SHEET)
    scores = model.transform(DATA)
    for X in (DATA, joined):
        ax = pls.plot.scores(model, X, SHEET["fat"], ax=Figure().add_subplot())
        close(ax.collections[0].get_offsets(), scores)
        ax = pls.plot.scores(model, X, SHEET["class"][::-1], ax=Figure().add_subplot())
        assert [text.get_text().strip() for text in ax.get_legend().get_texts()] == ["a", "b"]
        ax = pls.plot.paired_scores(model, X, SHEET["fat"], ax=Figure().add_subplot())
        assert "Component 1" in ax.get_title("left")


@pytest.mark.parametrize(
    ("name", "first"),
    [
        ("adjust", {"s5", "s3"}),
        ("multilevel", {f"gene{j}" for j in range(1, 6)}),
        ("studies", {f"gene{j}" for j in range(1, 6)}),
        ("counts", {f"taxon{j}" for j in range(1, 6)}),
        ("spectra", {f"nm{j}" for j in range(1500, 1550, 5)}),
        ("weights", None),
    ],
)
def test_the_shipped_designs_find_what_was_planted(name, first):
    result = pls.run(ROOT / "specs" / f"{name}.yaml")
    assert result.validation.beats_baseline
    assert first is None or set(result.model.selected().query("component == 1")["feature"]) == first
