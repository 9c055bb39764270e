"""Spec files, in either spelling."""

from pathlib import Path

from ..errors import PLSError, reading
from ..runtime.files import PathLike
from .nodes import Spec
from .sections import build
from .syntax import MAX_SIZE, check_size, parse
from .yamlspec import yaml_statements


def spec_from_text(text: str, is_yaml: bool, origin: str = "spec", path: Path | None = None) -> Spec:
    """`origin` names the text in errors. The spec's own paths start from the folder of `path`."""
    check_size(text, origin)
    statements = yaml_statements(text, origin) if is_yaml else parse(text, "file", origin)
    return build(statements, origin, path)


def read_spec(path: PathLike) -> Spec:
    """Read a .yaml, .yml or .pls file."""
    path = Path(path)
    suffix = path.suffix.lower()
    with reading(path, "spec"), path.open(encoding="utf-8-sig") as file:
        if suffix not in (".yaml", ".yml", ".pls"):
            raise PLSError(f"{path} is not a spec: its name must end in .yaml, .yml or .pls.")
        text = file.read(MAX_SIZE + 1)  # enough to tell that it is too long
    return spec_from_text(text, is_yaml=suffix != ".pls", origin=path.name, path=path)
