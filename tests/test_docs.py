"""The README and docs/: their examples run, their links lead somewhere, and they leave no public name out.

Blocks marked `python` and `sh` are run in order. `output` lines must have been printed, a `yaml` or `pls` block is
saved under the name in its first line, and `formulas` are parsed. `console` blocks need an installer or R.
"""

import re
import runpy

import pytest

import pyplsgroup as pls
from pyplsgroup.cli import main
from pyplsgroup.spec.files import read_spec
from pyplsgroup.spec.options import option_readers
from pyplsgroup.spec.sections import READ_FIELDS, SECTIONS
from pyplsgroup.spec.syntax import parse

from .helpers import ROOT, cli

PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.M | re.S)


def shell(line):
    program, _, rest = line.partition(" ")
    if program == "python":
        runpy.run_path(str(ROOT / rest), run_name="__main__")
        return ""
    assert program == "pyplsgroup"
    return cli(rest).stdout


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(PAGES[page])], ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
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
            (path := tmp_path / lines[0].removeprefix("# ")).write_text(text)
            specs.append(read_spec(path))
            assert specs[-1] == specs[0]  # a page's spellings of its spec say the same
        elif kind == "formulas":
            assert all(parse(line, "lone_formula").options for line in lines)
        else:
            assert kind == "console"


def test_links():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
            target = (page.parent / name).resolve() if name else page
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.M)
                assert anchor in [heading.lower().replace(" ", "-") for heading in headings], (page.name, anchor)


def test_every_public_name_is_documented():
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
    for kind in (pls.PLSR, pls.PLSDA, pls.PLSW2A, pls.PLSC, pls.RCCA, pls.GradientPLS, pls.AttentionPLS):
        own = [base for base in kind.__mro__ if base.__module__.startswith("pyplsgroup")]
        names |= {name for base in own for name in vars(base) if not name.startswith(("_", "set_"))}
    assert [name for name in sorted(names) if not re.search(rf"\b{re.escape(name)}\b", code)] == []
