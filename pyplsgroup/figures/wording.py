"""The words in a figure."""

from ..engine.model import Model
from ..errors import PLSError, check_count, counted


def literal(value: object, most: int = 28) -> str:
    """A user's text on one line, never read as mathematics. A long one loses its middle, as names often start alike."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    if len(text) > most:
        text = text[: most - most // 3 - 1] + "…" + text[-(most // 3) :]
    return text.replace("$", r"\$")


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
