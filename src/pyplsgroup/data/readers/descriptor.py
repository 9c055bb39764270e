"""The R code in a bigmemory descriptor. It is scanned, never evaluated."""

import re

_TOKEN = re.compile(
    r"""
    "(?P<string>(?:[^"\\]|\\.)*+)"        # text in quotes
    | (?P<name>[\w.]++)\s*+=              # name =
    | (?P<word>[\w.+-]++)(?P<call>\()?    # a number or constant, or a function and its bracket
    | (?P<mark>["()])                     # a lone quote or bracket
    """,
    re.DOTALL | re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r"}


def _unescaped(match: re.Match[str]) -> str:
    """The character that an escape in an R string stands for."""
    escape = match[1]
    if len(escape) > 1:
        return chr(int(escape[1:], 16))
    return _CONTROLS.get(escape, escape)


def descriptor_fields(text: str) -> dict[str, list[str]]:
    """The values after each `name =` in `new(…, description = list(…))`. Broken text raises a ValueError."""
    fields: dict[str, list[str]] = {}
    values: list[str] = []  # of the field being read
    depth = 0  # of brackets
    for token in _TOKEN.finditer(text):
        string = token["string"]
        if string is not None:
            values.append(_ESCAPE.sub(_unescaped, string))
        elif token["mark"] == '"':
            raise ValueError("a quote is not closed")
        elif token["call"] or token["mark"] == "(":
            depth += 1
        elif token["mark"] == ")":
            depth -= 1
        elif token["name"] and depth <= 2:  # a deeper name belongs to an element of a vector
            values = []
            fields[token["name"]] = values
        elif token["word"] and token["word"] != "NULL":
            values.append(token["word"].removesuffix("L"))
    if depth != 0:
        raise ValueError("it is cut short")
    return fields
