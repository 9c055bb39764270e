"""The README and docs/: their examples run, their links lead somewhere, and they leave no public name out.

Blocks marked `python` and `sh` are run in order. `output` lines must have been printed, a `yaml` or `pls` block is
saved under the name in its first line, and `formulas` are parsed. `console` blocks need an installer or R.
A worked analysis must also bear out what its page concludes, and give the figures that it quotes.
"""

import json
import re
import runpy
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import pyplsgroup as pls
from examples import covariates, spectra
from pyplsgroup.cli import main
from pyplsgroup.formula.files import read_spec
from pyplsgroup.formula.inputs import READ_FIELDS
from pyplsgroup.formula.options import option_readers
from pyplsgroup.formula.sections import SECTIONS
from pyplsgroup.formula.syntax import parse

from .helpers import PACKAGE, ROOT, cli

PAGES = {path: path.read_text("utf-8") for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)
WORKED = {page.stem.removeprefix("worked-"): page for page in PAGES if page.stem.startswith("worked-")}
OTHERS = [page for page in PAGES if BLOCK.search(PAGES[page]) and page not in WORKED.values()]


def shell(line):
    program, _, rest = line.partition(" ")
    if program == "python":
        runpy.run_path(str(ROOT / rest), run_name="__main__")
        return ""
    assert program == "pyplsgroup"
    return cli(rest).stdout


def follow(page):
    """Do what the page says, in the working folder."""
    names, printed, specs = {}, "", []
    for kind, text in BLOCK.findall(PAGES[page]):
        lines = text.splitlines()
        if kind == "python":
            exec(compile(text, page.name, "exec"), names)
        elif kind == "sh":
            printed = "".join(map(shell, lines))
        elif kind == "output":
            assert [line for line in lines if line not in printed] == []
        elif kind in ("yaml", "pls"):
            (path := Path(lines[0].removeprefix("# "))).write_text(text)
            specs.append(read_spec(path))
            assert specs[-1] == specs[0]  # a page's spellings of its spec say the same
        elif kind == "formulas":
            assert all(parse(line, "lone_formula").options for line in lines)
        else:
            assert kind == "console"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", OTHERS, ids=lambda page: page.name)
def test_examples(page):
    follow(page)


class Worked:
    """A worked analysis, once its page has been followed."""

    def __init__(self, name):
        follow(WORKED[name])
        self.text = " ".join(PAGES[WORKED[name]].split())
        self.folder = Path("analyses", name)
        self.metrics = json.loads((self.folder / "results/metrics.json").read_text("utf-8"))

    def table(self, name):
        return pd.read_csv(self.folder / f"{name}.csv")

    def without(self, option):
        """The run of the same spec, less the last option of its model."""
        spec = self.folder / "analysis.yaml"
        spec.write_text(re.sub(rf",\s+{re.escape(option)}=.*", "", spec.read_text()))
        return pls.run(spec)

    def says(self, *passages):
        assert [passage for passage in passages if passage not in self.text] == []


def test_every_worked_analysis_has_a_test():
    assert [name for name in WORKED if f"test_worked_{name}" not in globals()] == []


def test_worked_covariates():
    page = Worked("covariates")
    naive = page.without("adjust")
    found, misled = set(page.table("results/selected")["feature"]), set(naive.model.selected()["feature"])
    real, confounded = set(covariates.OF_DISEASE), {*covariates.OF_AGE, *covariates.OF_PLATE}
    validated, tested = page.metrics["validation"]["score"], page.metrics["test"]["balanced_error"]
    naive_tested = naive.metrics["test"]["balanced_error"]
    assert misled <= set(covariates.OF_AGE) and not found & confounded
    assert tested < naive.validation.score < validated < page.metrics["validation"]["baseline"] <= naive_tested

    frequency = page.table("results/stability_features").set_index("feature")["frequency"]
    stable, (false,) = set(frequency.index[frequency >= 0.8]), found - real
    assert stable <= real and frequency.get(false, 0) < 0.5

    cases, controls = (rows for _, rows in page.table("samples").groupby("status"))
    page.says(
        f"are {cases['age'].mean() - controls['age'].mean():.0f} years older",
        f"{cases['plate'].eq('B').mean():.0%} of them are on plate B",
        f"Guessing has an error of {page.metrics['validation']['baseline']:.0%}.",
        f"ten selected | {len(found & real)} | {len(misled & real)} |",
        f"among them | {len(found & confounded)} | {len(misled & confounded)} |",
        f"cross-validated | {validated:.1%} | {naive.validation.score:.1%} |",
        f"matched cohort | {tested:.1%} | {naive_tested:.1%} |",
        f"the {len(stable)} genes that at least 80%",
    )


def test_worked_blocks():
    page = Worked("blocks")
    real = [f"{kind}{j + 1}" for kind, count in (("gene", 10), ("mir", 3), ("protein", 3)) for j in range(count)]
    selected = page.table("results/selected").drop_duplicates("feature")
    errors = page.table("results/validation_blocks").set_index("block")["balanced_error"]
    assert page.metrics["validation"]["nested"] and errors["vote"] < errors.drop("vote").min()
    assert selected["feature"].isin(real).all() and selected["block"].nunique() == 3
    for block, features in selected.groupby("block")["feature"]:
        page.says(f"| `{block}` | {len(features)} | {features.isin(real).sum()} | {errors[block]:.1%} |")

    test = page.table("results/predictions")
    assert test["protein_predicted"].isna().all() and test["mrna_predicted"].notna().all()
    assert test.filter(like="probability").isna().all(axis=None)
    page.says(
        f"Guessing has an error of {page.metrics['validation']['baseline']:.1%}.",
        f"| their vote | | | {errors['vote']:.1%} |",
        f"It has {len(selected)} of the {len(real)} real features",
        f"get {test['predicted'].eq(test['observed']).sum()} of the {len(test)} test samples right",
    )


def test_worked_spectra():
    page = Worked("spectra")
    raw, validation = page.without("transform.x"), page.metrics["validation"]
    (band,) = page.table("results/selected_groups")["group"]
    first, last = map(int, band.split(" to "))
    assert first < 1525 < last and validation["nested"] and validation["score"] < raw.validation.score

    test = page.table("results/predictions")
    held = test["observed"].between(test["lower"], test["upper"])
    page.says(
        f"Predicting the mean has an RMSE of {validation['baseline']:.2f}.",
        f"| Components | {page.metrics['model']['ncomp']} | {raw.model.n_components_} |",
        f"| Bands selected | 1 | {raw.model.selected(by='group')['group'].nunique()} |",
        f"nested cross-validation | {validation['score']:.2f} | {raw.validation.score:.2f} |",
        f"only the band `{band}`",
        f"RMSE is {page.metrics['test']['rmse']:.2f}, and {held.sum()} of the {len(held)} intervals",
    )

    assayed = page.table("samples").set_index("sample")["protein"][spectra.MEASURED_AGAIN]
    new = page.table("new")
    assert [row.lower < assayed < row.upper for row in new.itertuples()] == [True, False]
    assert list(new["outlier"]) == [False, True]
    page.says(f"its protein is {assayed:.1f}")
    for row in new.itertuples():
        page.says(f"| {row.sample} | {row.predicted:.1f} | {row.lower:.1f} | {row.upper:.1f} | {row.outlier} |")


def test_worked_survival():
    page = Worked("survival")
    assert set(page.table("results/selected")["feature"]) == {f"gene{j}" for j in range(1, 6)}
    assert page.metrics["validation"]["gain_interval"][0] > 0
    page.says(re.search("model: (.*)", Path("survival.yaml").read_text())[1])


def test_links():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)


def test_the_contents_list_every_page():
    linked = {"contents.md", *re.findall(r"\]\(([\w-]+\.md)\)", PAGES[ROOT / "docs/contents.md"])}
    assert [page.name for page in ROOT.glob("docs/*.md") if page.name not in linked] == []


def test_ci_runs_the_commands_of_the_readme_in_order():
    commands = [text.strip() for kind, text in BLOCK.findall(PAGES[ROOT / "README.md"]) if kind == "console"]
    assert len(commands) == 2
    assert [line for line in (ROOT / ".ci/run").read_text().splitlines() if line in commands] == commands


def test_the_changelog_starts_with_this_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"^## (.*)", PAGES[ROOT / "CHANGELOG.md"], re.M)[1] == version


def test_the_source_files_that_the_architecture_names_exist():
    names = re.findall(r"`([\w/]+/(?:\w+\.\w+)?)`", PAGES[ROOT / "docs/architecture.md"])
    assert len(names) > 30
    assert [name for name in names if not ((ROOT / name).exists() or (PACKAGE / name).exists())] == []


def test_every_public_name_is_documented():
    """The estimators' members are left to their docstrings."""
    code = " ".join(re.findall(r"`[^`\n]+`", " ".join(PAGES.values())))
    names = {
        *pls.__all__,
        *pls.r.__all__,
        *pls.plot.__all__,
        *main.commands,
        *option_readers(),
        *READ_FIELDS,
        *SECTIONS,
    }
    assert [name for name in sorted(names) if not re.search(rf"\b{re.escape(name)}\b", code)] == []
