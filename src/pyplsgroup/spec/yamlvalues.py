"""YAML as words and calls. It is only composed, never constructed: scalars stay text, and no tag makes an object."""

import yaml

from ..errors import PLSError
from .statements import Call, Keyword, Value
from .syntax import MAX_DEPTH
from .words import Span, Word

MAX_NODES = 100_000  # after aliases are expanded
PLAIN_TAGS = (
    yaml.BaseLoader.DEFAULT_SCALAR_TAG,
    yaml.BaseLoader.DEFAULT_SEQUENCE_TAG,
    yaml.BaseLoader.DEFAULT_MAPPING_TAG,
)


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
