"""Parsing text into formulas, calls and words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from importlib.resources import files
from typing import Literal, cast, overload

from lark import Lark, Token, UnexpectedCharacters, UnexpectedToken
from lark.exceptions import VisitError
from lark.lark import PostLex

from ..errors import PLSError
from .hints import syntax_hint
from .nodes import Formula
from .options import read_options
from .statements import Call, Statement, Value
from .tree import NodeBuilder
from .words import Span, error_at

MAX_SIZE = 1_000_000  # characters
MAX_DEPTH = 32
STARTS = ["file", "lone_formula", "lone_arguments", "lone_sum"]

# How a message names the grammar's terminals that have no fixed text.
EXPECTED = {
    "NAME": "a name",
    "WORD": "a value",
    "SIGN": "'+' or '-'",
    "_NL": "the end of the line",
    "$END": "the end of the line",
}
# A statement goes on past a line break that follows one of these.
JOINING = {",", "~", "+", "-", "|", "/", "=", ":", "$", "\n", "==", "!=", "<", "<=", ">", ">="}


class _TooDeep(Exception):
    def __init__(self, position: int) -> None:
        self.position = position


class _Lines(PostLex):
    """Drops the line breaks that do not end a statement."""

    always_accept = ("_NL",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        depth = 0
        joined = True
        for token in stream:
            if token.type == "_NL" and (depth > 0 or joined):
                continue
            if token in ("(", "[", "{"):
                depth += 1
            elif token in (")", "]", "}"):
                depth -= 1
            if depth > MAX_DEPTH:
                raise _TooDeep(token.start_pos or 0)
            joined = token in JOINING
            yield token


@cache
def _parser() -> Lark:
    grammar = files("pyplsgroup.grammar").joinpath("spec.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=STARTS, postlex=_Lines())


def _expected(terminals: Iterable[str]) -> str:
    """In words, what could have come next."""
    words = {}
    for terminal in _parser().terminals:
        if terminal.pattern.type == "str":
            words[terminal.name] = repr(terminal.pattern.value)
    words.update(EXPECTED)
    terminals = set(terminals)
    if "NAME" in terminals:  # a bracket may stand for a name, but few formulas have one
        terminals.discard("OPEN")
    expected = sorted({words[name] for name in terminals if name in words})
    return " or ".join(expected) if expected else "something else"


def _bad_character(error: UnexpectedCharacters, whole: Span) -> PLSError:
    start = error.pos_in_stream or 0
    return _unexpected(replace(whole, start=start, end=start + 1), repr(error.char), error.allowed or ())


def _bad_token(error: UnexpectedToken, whole: Span) -> PLSError:
    token = error.token
    terminals = error.accepts or error.expected
    if token.type == "$END":
        end = replace(whole, start=len(whole.text.rstrip()), end=len(whole.text))
        return _unexpected(end, "the end", terminals)
    found = "the end of the line" if token.type == "_NL" else repr(str(token))
    return _unexpected(replace(whole, start=token.start_pos, end=token.end_pos), found, terminals)


def _unexpected(span: Span, found: str, terminals: Iterable[str]) -> PLSError:
    message = f"Expected {_expected(terminals)}, but found {found}."
    if found in (repr("`"), repr('"'), repr("'")):
        message += " That quote is not closed."
    return span.error(f"{message} {syntax_hint(span)}")


def check_size(text: str, origin: str) -> None:
    if len(text) > MAX_SIZE:
        raise PLSError(f"{origin} is longer than the limit of {MAX_SIZE:,} characters.")


@overload
def parse(text: str, start: Literal["file"], origin: str = ..., first_line: int = ...) -> list[Statement]: ...
@overload
def parse(text: str, start: Literal["lone_formula"], origin: str = ..., first_line: int = ...) -> Formula: ...
@overload
def parse(text: str, start: Literal["lone_arguments"], origin: str = ..., first_line: int = ...) -> Call: ...
@overload
def parse(text: str, start: Literal["lone_sum"], origin: str = ..., first_line: int = ...) -> Value: ...
def parse(text: str, start: str, origin: str = "formula", first_line: int = 1) -> list[Statement] | Formula | Value:
    """Parse by the grammar's rule `start`. Errors say that the text begins on `first_line` of `origin`."""
    check_size(text, origin)
    whole = Span(str(text), 0, 0, origin, first_line)
    try:
        tree = _parser().parse(whole.text, start=start)
        return NodeBuilder(whole).transform(tree)
    except UnexpectedCharacters as error:
        raise _bad_character(error, whole) from None
    except UnexpectedToken as error:
        raise _bad_token(error, whole) from None
    except _TooDeep as error:
        span = replace(whole, start=error.position)
        raise span.error(f"Brackets are nested deeper than the limit of {MAX_DEPTH}.") from None
    except VisitError as error:
        raise error.orig_exc from None


def _keyword_value(key: str, value: object) -> object:
    """Text that spells a call, a list or a sum is parsed. An address has a colon too, but stays as it is."""
    if isinstance(value, Mapping):
        return {block: _keyword_value(key, item) for block, item in value.items()}
    if key == "adjust" and isinstance(value, str) and re.search(r"\+\s*[\w`]", value):
        return parse(value, "lone_sum", key)
    if not isinstance(value, str) or not any(mark in value for mark in "([:"):
        return value
    if "//" in value or key == "scheduler":
        return value
    call = parse(value, "lone_arguments", key)
    return call.positional[0] if len(call.positional) == 1 else call


def with_keywords(formula: Formula, keywords: Mapping[str, object]) -> Formula:
    """Add options given as Python keywords. Text such as "tune(1:10)" is read as it would be in the formula."""
    given = ((key, _keyword_value(key, value)) for key, value in keywords.items() if value is not None)
    options, places = read_options(given)
    for name in options:
        if name in formula.options:
            raise error_at(formula.places[name], f"{name} is given twice: in the formula and as a keyword.")
    scheduler = cast("str | None", options.pop("scheduler", None))
    return replace(formula, options=formula.options | options, places=formula.places | places, scheduler=scheduler)
