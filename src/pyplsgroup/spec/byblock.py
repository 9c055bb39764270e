"""Reading `list(name=…)`, which gives an option a value for each block, and reading `design`."""

from collections.abc import Mapping

import numpy as np

from ..engine.links import link_table
from ..errors import PLSError
from .nodes import ByBlock
from .scalars import between, text
from .statements import SUM, Call
from .values import Reader, listed, tunable
from .words import SpecError, error_at


def is_by_block(value: object) -> bool:
    return isinstance(value, Mapping) or (isinstance(value, Call) and value.name == "list")


def _entries(value: object) -> list[tuple[str, object]]:
    if isinstance(value, Mapping):
        return [(str(name), item) for name, item in value.items()]
    assert isinstance(value, Call)
    if value.positional or value.comparisons:
        raise error_at(value, "list() gives each block its value by name, as in list(mrna=10, mirna=c(14, 5)).")
    return list(value.keywords)


def by_block(read: Reader, takes_sums: bool = False) -> Reader:
    """A reader that also takes `list(name=…)` or a dict, whose values `read` reads."""

    def read_each(value: object) -> object:
        if not is_by_block(value):
            return read(value)
        values: dict[str, object] = {}
        for name, item in _entries(value):
            if name in values:
                raise error_at(name, f"The block {str(name)!r} is given twice.")
            if isinstance(item, Call) and item.name == SUM and not takes_sums:
                raise error_at(item, f"Only `adjust` takes a sum. For a list, write {name}=c(…).")
            try:
                values[name] = read(item)
            except SpecError:
                raise
            except PLSError as error:
                raise error_at(name, f"In the block {str(name)!r}: {error}") from None
        if not values:
            raise error_at(value, "This list is empty.")
        return ByBlock(values)

    return read_each


def _is_name(value: object) -> bool:
    if not isinstance(value, str):
        return False
    try:
        float(value.removesuffix("L"))
    except ValueError:
        return True
    return False


def read_design(value: object) -> object:
    """A number, `tune(…)`, the name of a table, or the table itself, which is written as a list of its columns."""
    link = between(0, 1)
    if _is_name(value):
        return text(value)
    if np.iterable(value) and not isinstance(value, str):
        value = {name: column.dropna().to_dict() for name, column in link_table(value).items()}
    return by_block(by_block(listed(link)))(value) if is_by_block(value) else tunable(link)(value)
