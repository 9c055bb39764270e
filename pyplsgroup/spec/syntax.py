"""Parsing text into formulas, calls and words."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedInput, v_args
from lark.exceptions import VisitError
from lark.lark import PostLex

from ..errors import PLSError, nearest
from .nodes import Cuts, Formula, Side, Term
from .options import read_options
from .values import Call, at_least, flatten
from .words import Span, Word, error_at

MAX_SIZE = 1_000_000  # characters
MAX_DEPTH = 32

EXPECTED = {
    "NAME": "a name",
    "WORD": "a value",
    "SIGN": "'+' or '-'",
    "_NL": "the end of the line",
    "$END": "the end of the line",
}
JOINING = {",", "~", "+", "-", "|", "/", "=", ":", "$", "\n", "==", "!=", "<", "<=", ">", ">="}


class _TooDeep(Exception):
    pass


class _Lines(PostLex):
    """Drops the line breaks that do not end a statement."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth, joined = 0, True
        for token in stream:
            if token.type == "_NL" and (depth > 0 or joined):
                continue
            depth += (token in ("(", "[")) - (token in (")", "]"))
            joined = token in JOINING
            if depth > MAX_DEPTH:
                raise _TooDeep(token.start_pos)
            yield token


@cache
def _parser() -> Lark:
    grammar = files("pyplsgroup.grammar").joinpath("spec.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["file", "lone_formula", "lone_arguments"], postlex=_Lines())


@v_args(inline=True)
class _Nodes(Transformer):
    def __init__(self, whole: Span) -> None:
        super().__init__()
        self.whole = whole

    def __default_token__(self, token: Token) -> Word:
        quoted = token.type in ("QUOTED", "STRING")
        text = token[1:-1].replace(token[0] * 2, token[0]) if quoted else str(token)
        return Word.at(text, replace(self.whole, start=token.start_pos or 0, end=token.end_pos or 0), quoted)

    def file(self, *statements: Any) -> list[Any]:
        return list(statements)

    def lone_formula(self, node: Any) -> Any:
        return node

    column = lone_formula

    def keyword(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    option = comparison = binding = keyword

    def call(self, name: Word, *arguments: Any) -> Call:
        pairs, triples = (
            tuple(item for item in arguments if isinstance(item, tuple) and len(item) == k) for k in (2, 3)
        )
        return Call(name, tuple(item for item in arguments if not isinstance(item, tuple)), pairs, triples)

    section = call

    def vector(self, *arguments: Any) -> Call:
        return self.call(Word("c"), *arguments)

    lone_arguments = vector

    def range(self, first: Word, last: Word) -> Call:
        assert first.span and last.span
        return Call(Word.at("seq", replace(first.span, end=last.span.end)), (first, last))

    def term(self, table: Word | None, name: Word, last: Word | None) -> Term:
        pattern = not name.quoted and (name == "." or "*" in name)
        if pattern and last:
            raise error_at(name, "A run of columns needs a plain name at each end.")
        return Term(name, table, last, pattern)

    def terms(self, first: Term, *rest: Any) -> tuple[Term, ...]:
        return first, *(replace(term, minus=sign == "-") for sign, term in zip(rest[::2], rest[1::2], strict=True))

    def side(self, terms: tuple[Term, ...], groups: Any, subgroups: Any) -> Side:
        return Side(terms, _grouping(groups), _grouping(subgroups))

    def formula(self, y: Side, x: Side, *options: tuple[str, Any]) -> Formula:
        return Formula(y, x, *read_options(options))


def _grouping(node: Term | Call | None) -> Term | Cuts | None:
    if isinstance(node, Term) and (node.pattern or node.last):
        raise error_at(node.name, "Groups are given by one name, by blocks(size) or by cuts(…).")
    if not isinstance(node, Call):
        return node
    if node.name not in ("blocks", "cuts"):
        raise error_at(node, f"{node.name}() does not make groups. {nearest(node.name, ['blocks', 'cuts'])}")
    values = tuple(map(at_least(1), flatten(replace(node, name="c"))))
    if not values or (node.name == "blocks" and len(values) > 1):
        raise error_at(node, "blocks() takes one size, and cuts() the last column of each group but the final one.")
    return Cuts(node.name, values)


def _syntax_error(error: Any, whole: Span) -> PLSError:
    text, token = whole.text, getattr(error, "token", None)
    if isinstance(error, UnexpectedCharacters):
        start = error.pos_in_stream or 0
        end, found = start + 1, repr(error.char)
    elif token is None or token.type == "$END":
        start, end, found = len(text.rstrip()), len(text), "the end"
    else:
        start, end, found = (
            token.start_pos,
            token.end_pos,
            "the end of the line" if token.type == "_NL" else repr(str(token)),
        )
    names = getattr(error, "accepts", None) or getattr(error, "allowed", None) or getattr(error, "expected", ())
    symbols = {
        terminal.name: repr(terminal.pattern.value)
        for terminal in _parser().terminals
        if terminal.pattern.type == "str"
    }
    expected = sorted({word for name in names if (word := EXPECTED.get(name) or symbols.get(name))})
    hint = " That quote is not closed." if found[1:-1] in ("`", '"', "'") else ""
    return replace(whole, start=start, end=end).error(
        f"Expected {' or '.join(expected) or 'something else'}, but found {found}.{hint}"
    )


def parse(text: str, start: str, origin: str = "formula", first_line: int = 1) -> Any:
    """`start` is a rule of the grammar: file, lone_formula or lone_arguments."""
    if len(text) > MAX_SIZE:
        raise PLSError(f"{origin} is longer than the limit of {MAX_SIZE:,} characters.")
    whole = Span(str(text), 0, 0, origin, first_line)
    try:
        return _Nodes(whole).transform(_parser().parse(whole.text, start=start))
    except UnexpectedInput as error:
        raise _syntax_error(error, whole) from None
    except _TooDeep as error:
        raise replace(whole, start=error.args[0]).error(
            f"Brackets are nested deeper than the limit of {MAX_DEPTH}."
        ) from None
    except VisitError as error:
        raise error.orig_exc from None


def with_keywords(formula: Formula, keywords: dict[str, Any]) -> Formula:
    """Add options given as Python keywords. Text such as "tune(1:10)" is read as it would be in the formula."""

    def parsed(key: str, value: Any) -> Any:
        if isinstance(value, str) and any(mark in value for mark in "([:") and "//" not in value and key != "scheduler":
            call = parse(value, "lone_arguments", key)
            return call.positional[0] if len(call.positional) == 1 else call
        return value

    options, places = read_options((key, parsed(key, value)) for key, value in keywords.items() if value is not None)
    for name in options.keys() & formula.options.keys():
        raise error_at(formula.places[name], f"{name} is given twice: in the formula and as a keyword.")
    return replace(formula, options=formula.options | options, places=formula.places | places)
