"""Spec files. YAML is only composed, never constructed: scalars stay text, and no tag makes an object."""

from pathlib import Path
from typing import Any

import yaml

from ..errors import PLSError, nearest, reading
from ..runtime.files import PathLike
from .nodes import Spec
from .options import OPTIONS
from .sections import ONLY_TABLE, SECTIONS, build
from .syntax import MAX_DEPTH, MAX_SIZE, parse
from .values import BOOLEANS, Call
from .words import Span, Word, error_at, plain_key

MAX_NODES = 100_000  # after aliases are expanded
KEYS = ("model", "data", *SECTIONS, "where")


class _Yaml:
    """Turns a document into the statements that a .pls file would give."""

    def __init__(self, text: str, origin: str) -> None:
        self.text, self.origin, self.budget = text, origin, MAX_NODES

    def span(self, node: Any) -> Span:
        return Span(self.text, node.start_mark.index, node.end_mark.index, self.origin)

    def compose(self) -> Any:
        try:
            depth = 0
            for event in yaml.parse(self.text, yaml.BaseLoader):
                depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
                if depth > MAX_DEPTH:
                    raise self.span(event).error(f"The spec is nested deeper than the limit of {MAX_DEPTH}.")
            return yaml.compose(self.text, yaml.BaseLoader)
        except (yaml.YAMLError, OverflowError, ValueError) as error:
            if isinstance(error, PLSError):
                raise
            mark = getattr(error, "problem_mark", None)
            start = mark.index if mark else getattr(error, "position", 0)
            problem = getattr(error, "problem", None) or getattr(error, "reason", None) or str(error)
            raise Span(self.text, start, start, self.origin).error(f"This is not valid YAML: {problem}.") from None

    def value(self, node: Any, depth: int = 0) -> Any:
        """A Word, or a call of c() for a list, or of read() for a mapping."""
        self.budget -= 1
        if self.budget < 0 or depth > MAX_DEPTH:
            raise self.span(node).error(
                f"The spec's aliases expand beyond the limit of {MAX_NODES:,} values or {MAX_DEPTH} levels."
            )
        span = self.span(node)
        if node.tag not in (
            yaml.BaseLoader.DEFAULT_SCALAR_TAG,
            yaml.BaseLoader.DEFAULT_SEQUENCE_TAG,
            yaml.BaseLoader.DEFAULT_MAPPING_TAG,
        ):
            raise span.error("YAML tags are not used in a spec. Put text that starts with ! in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return Word.at(node.value, span, quoted=node.style in ("|", ">"))
        if isinstance(node, yaml.SequenceNode):
            return Call(Word.at("c", span), tuple(self.value(item, depth + 1) for item in node.value))
        pairs = [(self.value(key, depth + 1), self.value(item, depth + 1)) for key, item in node.value]
        if not all(isinstance(key, Word) for key, _ in pairs):
            raise span.error("A key must be a name.")
        own = [pair for pair in pairs if pair[0] != "<<" or not _is_mapping(pair[1])]
        names = {key for key, _ in own}
        merged = [
            pair
            for key, item in pairs
            if key == "<<" and _is_mapping(item)
            for pair in item.keywords
            if pair[0] not in names
        ]
        return Call(Word.at("read", span), (), (*merged, *own))

    def parsed(self, word: Any, rule: str) -> Any:
        if not isinstance(word, Word) or word.span is None:
            raise error_at(word, "Expected one line of text here.")
        return parse(word, rule, self.origin, self.text.count("\n", 0, word.span.start) + 1 + word.quoted)

    def where(self, key: Word, value: Any) -> Call:
        items = value.positional if isinstance(value, Call) and value.name == "c" else (value,)
        calls = [item if _is_mapping(item) else self.parsed(item, "lone_arguments") for item in items]
        return Call(
            key,
            *(sum((getattr(call, part) for call in calls), ()) for part in ("positional", "keywords", "comparisons")),
        )

    def statements(self) -> list[Any]:
        root = self.compose()
        document = None if root is None else self.value(root)
        if not _is_mapping(document):
            raise PLSError(f"{self.origin} must be a YAML mapping with the keys `model` and `data`.")
        statements: list[Any] = []
        for key, value in document.keywords:  # type: ignore[union-attr]
            name = key.lower()
            if name not in KEYS:
                is_option = plain_key(key) in map(plain_key, OPTIONS)
                raise error_at(
                    key,
                    f"{str(key)!r} is not a key of a spec. "
                    + (f"Write it in the model, as {key}=…" if is_option else nearest(key, KEYS)),
                )
            whole = not _is_mapping(value) or any(field in ("path", "dataset") for field, _ in value.keywords)
            if name == "model":
                statements.append(self.parsed(value, "lone_formula"))
            elif name == "data":
                statements += [(Word.at(ONLY_TABLE, key.span), value)] if whole else value.keywords
            elif name == "where":
                statements.append(self.where(key, value))
            elif _is_mapping(value) and not (name == "test" and whole):
                statements.append(Call(key, (), value.keywords))
            elif name == "test" or not isinstance(value, Word) or value.lower() not in ("", "~", "null", *BOOLEANS):
                statements.append(Call(key, (value,)))
            elif BOOLEANS.get(value.lower(), True):
                statements.append(Call(key, ()))
        return statements


def _is_mapping(value: Any) -> bool:
    return isinstance(value, Call) and value.name == "read"


def spec_from_text(text: str, is_yaml: bool, origin: str = "spec", path: Path | None = None) -> Spec:
    if len(text) > MAX_SIZE:
        raise PLSError(f"{origin} is longer than the limit of {MAX_SIZE:,} characters.")
    return build(_Yaml(text, origin).statements() if is_yaml else parse(text, "file", origin), origin, path)


def read_spec(path: PathLike) -> Spec:
    path = Path(path)
    with reading(path, "spec"), path.open(encoding="utf-8-sig") as file:
        if path.suffix.lower() not in (".yaml", ".yml", ".pls"):
            raise PLSError(f"{path} is not a spec: its name must end in .yaml, .yml or .pls.")
        text = file.read(MAX_SIZE + 1)
    return spec_from_text(text, path.suffix.lower() != ".pls", path.name, path)
