"""Noticing when columns that were given no group crowd the groups out of a selection."""

from dataclasses import replace

import numpy as np

from ..errors import counted, listing
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage
from ..solver.solution import BlockSolution, Solution


def _warnings(side: str, shrinkage: Shrinkage, part: BlockSolution) -> list[str]:
    groups = shrinkage.groups
    if groups is None or part.group_norms is None:
        return []
    contested = shrinkage.values("keep")[: part.group_norms.shape[1]] < len(groups)
    places = part.group_norms[:, contested] != 0  # groups × the components that leave some group out
    singletons = np.array(groups.singletons, int)
    taken = places[singletons]
    if not taken.any():
        return []
    names = [groups.names[k] for k in singletons[taken.any(axis=1)]]
    return [
        f"Columns of {side} that are in no group took {taken.sum():,} of the {counted(int(places.sum()), 'place')} "
        f"that keep{side} gives ({listing(names, 3)}): each competes as a group of its own. "
        "Use ungrouped=drop to select among the groups only, or give such a column a group."
    ]


def with_singleton_warnings(solution: Solution, settings: Settings) -> Solution:
    found = [*_warnings("X", settings.x, solution.x), *_warnings("Y", settings.y, solution.y)]
    return replace(solution, warnings=[*solution.warnings, *found]) if found else solution
