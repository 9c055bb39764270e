"""`tune`: the search, the refitted model, and what to make of them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from ..errors import PLSError
from .design import Design
from .folds import check_classes
from .measures import WORDS
from .search import SPARSITY, Choice, checked_grid, run_search, starting_params

OPTION_NAMES = {"n_components": "ncomp"} | {
    template.format(side): option.format(side, side.upper())
    for side in "xy"
    for template, option in (
        ("{}_penalty__keep", "keep{1}"),
        ("{}_penalty__alpha", "alpha.{0}"),
        ("{}_penalty__subgroup", "subgroup.{0}"),
        ("{}_ridge", "ridge.{0}"),
        ("{}_recon", "recon.{0}"),
    )
}


@dataclass(frozen=True, eq=False, repr=False)
class Tuning:
    """`table` scores every candidate, `best` is the choice in the formula's terms, and `model` is refitted with it."""

    table: pd.DataFrame
    best: dict[str, Any]
    model: Any
    measure: str
    optimistic_score: float
    baseline: float
    beats_baseline: bool
    scheme: str

    def choice(self) -> str:
        """As options for a formula."""

        def written(value: Any) -> str:
            return f"c({', '.join(map(written, value))})" if isinstance(value, list) else f"{value:.10g}"

        return ", ".join(f"{name}={written(value)}" for name, value in self.best.items())

    def summary(self) -> str:
        lines = [
            f"Tuning ({self.scheme}) chose {self.choice()}.",
            f"Its {WORDS[self.measure]} of {self.optimistic_score:.4g} is optimistic, "
            "since the same folds made the choice; "
            f"nested validation gives the figure to report. With no model: {self.baseline:.4g}.",
        ]
        return "\n".join(lines + ["The baseline is not beaten."] * (not self.beats_baseline))

    __repr__ = summary


def ready(design: Design) -> Design:
    """The design with its grid checked, and its parameters where the search starts."""
    if design.search is None:
        return design
    search = replace(design.search, grid=checked_grid(design, design.search.grid))
    return replace(design.with_params(starting_params(search.grid)), search=search)


def choose_within(design: Design) -> Choice:
    """Tune on part of the rows, for a design that is `ready`."""
    assert design.search is not None
    return run_search(design, replace(design.search, scheme=design.search.scheme.inner(design.samples)))


def tune(design: Design) -> Tuning:
    if design.search is None:
        raise PLSError("There is nothing to tune. Mark a value as in keepX=tune(1:10), or give an estimator a `grid`.")
    check_classes(design.samples)
    design = ready(design)
    search = design.search
    assert search is not None
    choice = run_search(design, search)
    params = choice.final_params(design)
    model = design.with_params(params).fit()
    known = design.needs_pls("Tuning").get_params()
    start = {
        name: np.asarray(known[name]).tolist() for name in params if name in (*SPARSITY, *search.grid, "n_components")
    }
    (model[-1] if isinstance(model, Pipeline) else model)._state.search = search.as_data() | {"start": start}
    measure = choice.measure
    return Tuning(
        choice.table.rename(columns=OPTION_NAMES | {"score": measure.name}),
        {OPTION_NAMES[name]: params[name] for name in ("n_components", *search.grid)},
        model,
        measure.name,
        choice.score,
        choice.baseline,
        measure.beats(choice.score, choice.error, choice.baseline),
        search.scheme.describe(design.samples),
    )
