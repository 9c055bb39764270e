"""Groups as the filters leave them. A penalty weighs a group by its size, to which a filtered column adds nothing."""

from dataclasses import replace

import numpy as np

from ..prepare.chain import Chain
from ..prepare.preparation import Preparation
from ..solver.settings import Settings
from ..solver.shrinkage import Shrinkage


def _narrowed(shrinkage: Shrinkage, chain: Chain) -> Shrinkage:
    """A group that has lost every column keeps one, which is all zeros, so that the groups keep their numbers."""
    groups = shrinkage.groups
    if groups is None:
        return shrinkage
    stays = ~chain.filtered_out(groups.width)[groups.members]
    if stays.all():
        return shrinkage
    starts = groups.pointer[:-1]
    stays[starts[~np.logical_or.reduceat(stays, starts)]] = True
    before = np.append(0, np.cumsum(stays))
    pointer, sub_pointer = before[groups.pointer], np.unique(before[groups.sub_pointer])
    narrow = replace(groups, members=groups.members[stays], pointer=pointer, sub_pointer=sub_pointer)
    return replace(shrinkage, groups=narrow)


def after_filters(settings: Settings, preparation: Preparation) -> Settings:
    return replace(settings, x=_narrowed(settings.x, preparation.x), y=_narrowed(settings.y, preparation.y))
