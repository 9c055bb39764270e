"""A report's figures, drawn and named."""

import re
from typing import NamedTuple

from ..figures.printing import Print, printed
from ..runtime.parallel import progress
from ..runtime.startup import collector_paused
from . import model_plans, prediction_plans
from .folder import FIGURES
from .plans import Plan
from .results import Results

LONGEST_NAME = 60


class Exhibit(NamedTuple):
    section: str  # of the page
    stem: str  # of its files, from the results folder
    figure: Print


def _plans(results: Results) -> dict[str, list[Plan]]:
    """By the section of the page."""
    plans = {"prediction": prediction_plans.of_prediction(results), "trust": prediction_plans.of_trust(results)}
    if results.model.components:
        samples = model_plans.samples_of(results)
        plans["samples"] = model_plans.of_samples(results, samples)
        plans["signature"] = model_plans.of_signature(results, samples)
    return {section: list(own) for section, own in plans.items()}


def _stem(name: str, taken: list[str]) -> str:
    """One that any file system takes, and that differs from the others by more than case."""
    stem = plain = f"{FIGURES}/" + "_".join(re.findall("[a-z0-9]+", name.lower()))[:LONGEST_NAME]
    copies = 1
    while stem in taken:
        copies += 1
        stem = f"{plain}-{copies}"
    return stem


def exhibits(results: Results) -> list[Exhibit]:
    plans, found = _plans(results), list[Exhibit]()
    with progress("Figures", sum(map(len, plans.values()))) as tick:
        for section, own in plans.items():
            for plan in own:
                stem = _stem(plan.name, [each.stem for each in found])
                with collector_paused():
                    figure = printed(plan.draw, plan.size, results.annotations.with_pdf)
                found.append(Exhibit(section, stem, figure))
                tick()
    return found
