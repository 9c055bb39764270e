"""Noticing when columns that were given no group crowd the groups out of a selection."""

from dataclasses import replace

import numpy as np

from ..errors import counted, listing
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import SideSolution, Solution


def singleton_warnings(side: str, shrinkage: Shrinkage, selections: np.ndarray) -> list[str]:
    """`selections` says how often each group was selected in each component, over one fit or several."""
    groups = shrinkage.groups
    if groups is None:
        return []
    contested = shrinkage.values("keep")[: selections.shape[1]] < len(groups)
    places = selections[:, contested]  # in the components that leave some group out
    singletons = np.array(groups.singletons, int)
    taken = places[singletons]
    if not taken.any():
        return []
    names = [groups.names[k] for k in singletons[taken.any(axis=1)]]
    return [
        f"Columns of {side} that are in no group took {taken.sum():,} of the {counted(int(places.sum()), 'place')} "
        f"that keep{side} gave ({listing(names, 3)}): each competes as a group of its own. "
        "Use ungrouped=drop to select among the groups only, or give such a column a group."
    ]


def _warnings(side: str, shrinkage: Shrinkage, part: SideSolution) -> list[str]:
    return [] if part.group_norms is None else singleton_warnings(side, shrinkage, part.group_norms != 0)


def with_singleton_warnings(solution: Solution, settings: Settings) -> Solution:
    found = [*_warnings("X", settings.x, solution.x), *_warnings("Y", settings.y, solution.y)]
    return replace(solution, warnings=[*solution.warnings, *found]) if found else solution
