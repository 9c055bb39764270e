"""Labels that are not what they seem: one spelt in several ways, or a spreadsheet's error."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np

from ..errors import PLSError, listing, warn

MOST_SHOWN = 3  # sets of lookalikes in a message
UNCALCULATED = "#UNCALCULATED!"  # stands for a formula whose result the workbook does not hold
SHEET_ERROR = re.compile(r"#(DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!|SPILL!|CALC!|UNCALCULATED!)|Err:\d{3}")
SHORT_LINE = "#SHORT LINE "  # followed by `3 has 5 cells`, it stands for a cell that the line lacks at its end
FILL_ADVICE = "Complete the line or, if it only lacks empty cells at its end, say so with the read option `fill: true`."


def refuse_short_lines(cells: Iterable[object], name: str) -> None:
    """A line may end early, but not before a cell that is used."""
    for cell in cells:
        if isinstance(cell, str) and cell.startswith(SHORT_LINE):
            raise PLSError(f"{name}, line {cell.removeprefix(SHORT_LINE)}, and lacks one that is used. {FILL_ADVICE}")


def refuse_sheet_errors(labels: Iterable[object], name: str) -> None:
    """A failed formula is no class or group, and nor is a cell that a short line lacks."""
    labels = list(labels)
    refuse_short_lines(labels, name)
    errors = [label for label in labels if isinstance(label, str) and SHEET_ERROR.fullmatch(label)]
    if errors:
        raise PLSError(f"{name} holds the spreadsheet error {listing(errors)}. Correct or empty those cells.")


def comparable(text: str) -> str:
    """The form in which labels are compared: no surrounding spaces, and é as one character, not as e and an accent."""
    return unicodedata.normalize("NFC", text.strip())


def one_form_each(labels: np.ndarray) -> np.ndarray:
    """Distinct labels, less those that are another with surrounding spaces or in a different Unicode form.

    The one that stays is a spelling that was given, so that predictions equal the user's own labels.
    """
    if labels.dtype.kind not in "OU":
        return labels
    chosen: dict[str, int] = {}
    for k, label in enumerate(map(str, labels)):
        if comparable(label) not in chosen or comparable(label) == label:
            chosen[comparable(label)] = k
    return labels[sorted(chosen.values())]


def _look(label: str) -> str:
    """Without case, spaces, invisible characters and typographic variants such as full-width letters."""
    folded = unicodedata.normalize("NFKD", label).casefold()
    return "".join(letter for letter in folded if not letter.isspace() and unicodedata.category(letter) != "Cf")


def lookalike_warnings(classes: Iterable[object], name: str) -> list[str]:
    """A message if some classes are probably one class typed in several ways."""
    by_look: dict[str, list[str]] = {}
    for label in classes:
        if isinstance(label, str):
            by_look.setdefault(_look(label), []).append(label)
    alike = [listing(labels) for labels in by_look.values() if len(labels) > 1]
    if not alike:
        return []
    shown = "; ".join(alike[:MOST_SHOWN]) + ("; …" if len(alike) > MOST_SHOWN else "")
    return [
        f"{name} has labels that differ only in case, spaces or lookalike characters ({shown}). "
        "They count as different classes: if they are one, spell them alike."
    ]


def warn_of_lookalikes(classes: Iterable[object], name: str) -> None:
    for message in lookalike_warnings(classes, name):
        warn(message)
