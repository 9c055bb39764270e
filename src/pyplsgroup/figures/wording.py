"""The words in a figure."""

import math

from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..engine.model import Model
from ..errors import PLSError, check_count, counted

FEWEST_LETTERS, MOST_LETTERS = 6, 100


def literal(value: object, most: int = 28) -> str:
    """A user's text on one line, never read as mathematics. A long one loses its middle, as names often start alike."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(text) > most:
        text = text[: most - most // 3 - 1] + "…" + text[-(most // 3) :]
    return text.replace("$", r"\$")


def width_of(text: str, size: float) -> float:
    """Both are in points."""
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), ismath=False)[0]


def width_of_longest(texts: list[str], size: float) -> float:
    return width_of(max(texts, key=len, default=""), size)


def fitted(value: object, size: float, width: float) -> str:
    """As much of a user's text as fits in so many points. No letter is wider than its size."""
    most = min(len(str(value)), MOST_LETTERS)
    while most * size > width and most > FEWEST_LETTERS:
        excess = width_of(literal(value, most), size) - width
        if excess <= 0:
            break
        most -= math.ceil(excess / size)
    return literal(value, max(most, FEWEST_LETTERS))


def capitalised(words: str) -> str:
    """The later letters are left as they are."""
    return words[0].upper() + words[1:]


def component_column(model: Model, component: int) -> int:
    """Users count components from 1."""
    if check_count("component", component) > model.components:
        raise PLSError(f"The model has {counted(model.components, 'component')}, so none is number {component}.")
    return component - 1


def component_name(model: Model, h: int) -> str:
    """Of column h of the scores."""
    solution = model.solution
    if not solution.is_rotated:
        return f"Component {h + 1}"
    return f"Predictive {h + 1}" if h < solution.predictive else f"Orthogonal {h + 1 - solution.predictive}"


def name_of(block: str | None) -> str:
    """What a figure calls X, or one of its blocks."""
    return "X" if block is None else literal(block, 20)
