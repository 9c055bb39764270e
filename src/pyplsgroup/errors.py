"""The package's error and warning, and the phrases that messages share."""

import difflib
import importlib
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from types import ModuleType


class PLSError(ValueError):
    """A fault in the input, and a `ValueError`. The message names the cause and the place.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> try:
    ...     pls.PLSR(scale="paretto").fit([[1, 2], [2, 1], [3, 5]], [1, 2, 3])
    ... except pls.PLSError as error:
    ...     print(error)
    scale cannot be 'paretto'. Did you mean 'pareto'?
    """


class OptionError(PLSError):
    """A fault in one option. `option` is its name in formulas, so that a formula can underline it."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


class PLSWarning(UserWarning):
    """A result was returned, but it is not quite what was asked for.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> import warnings
    >>> with warnings.catch_warnings(record=True, action="always", category=pls.PLSWarning) as caught:
    ...     model = pls.PLSR(3).fit([[1, 2], [2, 1], [3, 5], [4, 3]], [1, 2, 3, 5])
    >>> model.n_components_, caught[0].category.__name__
    (2, 'PLSWarning')
    """


class LeftOut(str):
    """A note that samples were left out of the analysis. `reason` follows "3 samples", as "with no response" does."""

    samples: int
    reason: str

    @classmethod
    def of(cls, note: str, samples: int, reason: str) -> "LeftOut":
        left_out = cls(note)
        left_out.samples, left_out.reason = int(samples), reason
        return left_out


def warn(message: str) -> None:
    warnings.warn(message, PLSWarning, stacklevel=3)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, quoted, and a count of the rest."""
    items = list(items)
    shown = ", ".join(repr(str(item)) for item in items[:most])
    return shown + (f" and {len(items) - most:,} more" if len(items) > most else "")


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    ending = "es" if noun.endswith("s") else "s"
    return f"{count:,} {noun}{ending}"


def nearest(word: object, choices: Iterable[object]) -> str:
    """A sentence that offers the closest valid word, or else lists the choices."""
    by_lower = {str(choice).lower(): str(choice) for choice in choices}
    matches = difflib.get_close_matches(str(word).lower()[:100], by_lower, n=1)
    if matches:
        return f"Did you mean {by_lower[matches[0]]!r}?"
    return f"The choices are {listing(by_lower.values(), 16)}." if by_lower else ""


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    if not (value is None or isinstance(value, str | Real)) or value not in choices:
        raise PLSError(f"{name} cannot be {value!r}. {nearest(value, choices)}")


def check_count(name: str, value: object, least: int = 1, most: int = 10**9) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise PLSError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise PLSError(f"{name} is {value}, above the limit of {most:,}.")
    return int(value)


def check_number(name: str, value: object, least: float = 0.0, most: float = 1e300) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not least <= float(value) <= most:
        span = f"of at least {least:g}" if most >= 1e300 else f"from {least:g} to {most:g}"
        raise PLSError(f"{name} must be a number {span}, not {value!r}.")
    return float(value)


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Report whatever a format's library raises on a missing or damaged file as a PLSError."""
    try:
        yield
    except (PLSError, PLSWarning):
        raise
    except UnicodeError as error:
        hint = " or give its encoding, as in `encoding: cp1252` or `encoding: utf-16`" if kind == "table" else ""
        raise PLSError(f"{path} is not UTF-8 text ({error}). Save it as UTF-8{hint}.") from None
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise PLSError(f"Cannot read the {kind} {path}: {cause}.") from error


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise PLSError(
            f"This needs {module.split('.')[0]} ({error}). "
            f'Install it from the pyplsgroup folder with: pip install ".[{extra}]"'
        ) from error


def capitalised(words: str) -> str:
    """The later letters are left as they are."""
    return words[0].upper() + words[1:]
