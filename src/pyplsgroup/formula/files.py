"""Spec files, in either spelling."""

from dataclasses import replace
from pathlib import Path

import yaml

from ..errors import PLSError, nearest, reading
from ..runtime.files import PathLike
from .inputs import ONLY_TABLE
from .nodes import Binding, Call, Comparison, Keyword, Spec, Statement, Value
from .options import option_readers
from .sections import SECTIONS, build
from .syntax import MAX_DEPTH, MAX_SIZE, check_size, parse
from .values import BOOLEANS
from .words import Span, Word, error_at, plain_key

KEYS = ("model", "data", *SECTIONS, "where")
EMPTY = ("", "~", "null")
MAX_NODES = 100_000  # after aliases are expanded
PLAIN_TAGS = (
    yaml.BaseLoader.DEFAULT_SCALAR_TAG,
    yaml.BaseLoader.DEFAULT_SEQUENCE_TAG,
    yaml.BaseLoader.DEFAULT_MAPPING_TAG,
)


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


def yaml_statements(text: str, origin: str) -> list[Statement]:
    document = as_mapping(read_yaml(text, origin))
    if document is None:
        raise PLSError(f"{origin} must be a YAML mapping with the keys `model` and `data`.")
    statements: list[Statement] = []
    for key, value in document.keywords:
        name = key.lower()
        if name not in KEYS:
            raise _unknown_key(key)
        if name == "model":
            model, first_line = _text_to_parse(value)
            statements.append(parse(model, "lone_formula", origin, first_line))
        elif name == "data":
            statements += _bindings(key, value)
        elif name == "where":
            statements.append(_where(key, value, origin))
        elif name == "test":
            statements.append(_test(key, value, origin))
        elif not _is_switched_off(value):
            statements.append(_section(key, value))
    return statements


def _unknown_key(key: Word) -> PLSError:
    is_option = plain_key(key) in [plain_key(option) for option in option_readers()]
    advice = f"Write it in the model, as {key}=…" if is_option else nearest(key, KEYS)
    return error_at(key, f"{str(key)!r} is not a key of a spec. {advice}")


def _text_to_parse(value: Value) -> tuple[Word, int]:
    """A scalar that is written in the formula language, and the line on which its text starts."""
    if not isinstance(value, Word) or value.span is None:
        raise error_at(value, "Expected one line of text here.")
    line = value.span.text.count("\n", 0, value.span.start) + 1
    if value.quoted:  # a block scalar starts on the line after its | or >
        line += 1
    return value, line


def _named_entries(value: Value) -> tuple[Keyword, ...] | None:
    """The entries of a mapping, or None for what describes one table: a path, a list, or {path: …}."""
    mapping = as_mapping(value)
    if mapping is None or any(keyword.key in ("path", "dataset") for keyword in mapping.keywords):
        return None
    return mapping.keywords


def _bindings(key: Word, value: Value) -> list[Binding]:
    entries = _named_entries(value)
    if entries is None:
        return [Binding(Word.at(ONLY_TABLE, key.span), value)]
    return [Binding(name, source) for name, source in entries]


def _test(key: Word, value: Value, origin: str) -> Call:
    entries = _named_entries(value)
    if entries is None:
        if not isinstance(value, Call):
            return Call(key, (value,))
        by = tuple(each for each in value.keywords if each.key == "by")
        return Call(key, (replace(value, keywords=tuple(each for each in value.keywords if each not in by)),), by)
    keywords = []
    for name, item in entries:
        is_where = name.lower() == "where"
        keywords.append(Keyword(name, _where(Word.at("where", name.span), item, origin) if is_where else item))
    return Call(key, (), tuple(keywords))


def _where(key: Word, value: Value, origin: str) -> Call:
    """One condition or a list of them, each a text or a mapping, gathered into one call."""
    items = value.positional if isinstance(value, Call) and value.name == "c" else (value,)
    positional: list[Value] = []
    keywords: list[Keyword] = []
    comparisons: list[Comparison] = []
    for item in items:
        call = as_mapping(item)
        if call is None:
            conditions, first_line = _text_to_parse(item)
            call = parse(conditions, "lone_arguments", origin, first_line)
        positional += call.positional
        keywords += call.keywords
        comparisons += call.comparisons
    return Call(key, tuple(positional), tuple(keywords), tuple(comparisons))


def _is_switched_off(value: Value) -> bool:
    """As in `stability: false`."""
    return isinstance(value, Word) and BOOLEANS.get(value.lower()) is False


def _section(key: Word, value: Value) -> Call:
    """A section with its settings. Nothing, or `true`, asks for the defaults."""
    mapping = as_mapping(value)
    if mapping is not None:
        return Call(key, (), mapping.keywords)
    if isinstance(value, Word) and (value.lower() in EMPTY or value.lower() in BOOLEANS):
        return Call(key, ())
    return Call(key, (value,))


def read_yaml(text: str, origin: str) -> Value | None:
    """A scalar is a Word, a list a call of c(), and a mapping a call of read(). An empty document is None."""
    document = _Document(text, origin)
    root = document.compose()
    return None if root is None else document.value(root, depth=0)


def as_mapping(value: Value | None) -> Call | None:
    """The value, if it was a YAML mapping."""
    if isinstance(value, Call) and value.name == "read":
        return value
    return None


class _Document:
    def __init__(self, text: str, origin: str) -> None:
        self.text = text
        self.origin = origin
        self.nodes_seen = 0

    def span(self, node: yaml.Node | yaml.Event) -> Span:
        assert node.start_mark is not None and node.end_mark is not None
        return Span(self.text, node.start_mark.index, node.end_mark.index, self.origin)

    def compose(self) -> yaml.Node | None:
        try:
            self.check_depth()
            return yaml.compose(self.text, yaml.BaseLoader)
        except PLSError:
            raise
        except (yaml.YAMLError, OverflowError, ValueError) as error:
            raise self.invalid(error) from None

    def check_depth(self) -> None:
        """Composing recurses, so the depth is first taken from the flat stream of events."""
        depth = 0
        for event in yaml.parse(self.text, yaml.BaseLoader):
            if isinstance(event, yaml.CollectionStartEvent):
                depth += 1
            elif isinstance(event, yaml.CollectionEndEvent):
                depth -= 1
            if depth > MAX_DEPTH:
                raise self.span(event).error(f"The spec is nested deeper than the limit of {MAX_DEPTH}.")

    def invalid(self, error: Exception) -> PLSError:
        """The library's error, at its place in the text."""
        start = 0
        problem = str(error)
        if isinstance(error, yaml.reader.ReaderError):
            start = error.position
            problem = error.reason
        elif isinstance(error, yaml.MarkedYAMLError):
            if error.problem_mark is not None:
                start = error.problem_mark.index
            if error.problem:
                problem = error.problem
        return Span(self.text, start, start, self.origin).error(f"This is not valid YAML: {problem}.")

    def value(self, node: yaml.Node, depth: int) -> Value:
        span = self.span(node)
        self.nodes_seen += 1
        if self.nodes_seen > MAX_NODES or depth > MAX_DEPTH:
            raise span.error(
                f"The spec's aliases expand beyond the limit of {MAX_NODES:,} values or {MAX_DEPTH} levels."
            )
        if node.tag not in PLAIN_TAGS:
            raise span.error("YAML tags are not used in a spec. Put text that starts with ! in quotes.")
        if isinstance(node, yaml.ScalarNode):
            return Word.at(node.value, span, quoted=node.style in ("|", ">"))
        if isinstance(node, yaml.SequenceNode):
            items = tuple(self.value(item, depth + 1) for item in node.value)
            return Call(Word.at("c", span), items)
        entries = [(self.value(key, depth + 1), self.value(item, depth + 1)) for key, item in node.value]
        return Call(Word.at("read", span), (), _keywords(entries, span))


def _keywords(entries: list[tuple[Value, Value]], span: Span) -> tuple[Keyword, ...]:
    """A mapping's entries, after those that `<<` merges in and that it does not set itself."""
    own: list[Keyword] = []
    merged: list[Keyword] = []
    for key, value in entries:
        if not isinstance(key, Word):
            raise span.error("A key must be a name.")
        mapping = as_mapping(value)
        if key == "<<" and mapping is not None:
            merged += mapping.keywords
        else:
            own.append(Keyword(key, value))
    own_keys = {keyword.key for keyword in own}
    inherited = [keyword for keyword in merged if keyword.key not in own_keys]
    return (*inherited, *own)
