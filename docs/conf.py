"""The manual as a site, from the top of the repository: sphinx-build -W -c docs . build/site"""

import re
from pathlib import Path

from pygments.lexers import get_lexer_by_name

project = "pyplsgroup"
extensions = ["myst_parser", "sphinx.ext.autodoc", "numpydoc"]
include_patterns = ["*.md", "docs/*.md", "docs/*.rst"]
exclude_patterns = ["build"]
html_theme = "furo"
html_title = project
html_show_copyright = False
myst_heading_anchors = 3
smartquotes = False
default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_preserve_defaults = True
numpydoc_show_class_members = False
root_doc = "README"


def add_menu(app, name, source):
    """The menu is that of contents.md, so that every page stays plain Markdown."""
    if name == root_doc:
        for section in (Path(__file__).parent / "contents.md").read_text("utf-8").split("\n## ")[1:]:
            pages = "\n".join(f"docs/{page}" for page in re.findall(r"\]\(([^)]+)\.(?:md|rst)\)", section))
            source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {section.splitlines()[0]}\n{pages}\n```\n"
    elif name == "docs/contents":
        source[0] = f"---\norphan: true\n---\n{source[0]}"


def add_front_page(app, error):
    if error is None:
        Path(app.outdir, "index.html").write_bytes(Path(app.outdir, "README.html").read_bytes())


def is_left_out(app, what, name, member, skip, options):
    """Scikit-learn's own methods, and the attributes that an estimator's docstring lists already."""
    return True if name.endswith(("_request", "_")) else None


def setup(app):
    app.connect("autodoc-skip-member", is_left_out)
    for kind, like in (("formulas", "text"), ("pls", "text"), ("output", "text")):
        app.add_lexer(kind, type(get_lexer_by_name(like)))
    app.connect("source-read", add_menu)
    app.connect("build-finished", add_front_page)
