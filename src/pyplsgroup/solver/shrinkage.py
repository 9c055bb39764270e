"""A penalty checked against its block, in the form that the solver takes."""

from dataclasses import dataclass, replace

import numpy as np

from ..data.groups import Groups
from ..errors import OptionError, PLSError, counted
from ..parameters import Count, Number, Option, options_of
from ..products.cross import unit
from . import kernels, thresholds
from .penalties import PENALTIES, Penalty, stored_kind

COMPILED_PARAMETERS = ("keep", "alpha", "subgroup")  # the first columns of a sparsity, which the kernels read


@dataclass(frozen=True, eq=False)
class Shrinkage:
    """`sparsity` has a row per component, and a column for each of the `parameters`."""

    sparsity: np.ndarray
    penalty: Penalty | None = None
    groups: Groups | None = None  # for the group penalties only
    parameters: tuple[str, ...] = COMPILED_PARAMETERS
    used: np.ndarray | None = None  # the columns that may have a weight, unless all may

    @classmethod
    def none(cls, components: int) -> "Shrinkage":
        return cls(np.zeros((components, len(COMPILED_PARAMETERS))))

    @property
    def members(self) -> np.ndarray | None:
        """The block's columns as the penalty orders and copies them. None stands for all, as they are."""
        return self.used if self.groups is None else self.groups.members

    def values(self, name: str) -> np.ndarray:
        """One parameter, for each component."""
        return self.sparsity[:, self.parameters.index(name)]

    def leaves_a_share(self, sparsity: np.ndarray) -> np.ndarray:
        """For each row, whether α and the subgroups' α add up to at most 1. The groups have the rest."""
        alphas = np.flatnonzero([name.rpartition("__")[2] == "alpha" for name in self.parameters])
        return np.all(sparsity[:, alphas] + sparsity[:, alphas + 1] <= 1 + 1e-12, axis=1)

    @property
    def is_compiled(self) -> bool:
        return self.penalty is None or self.penalty.is_compiled()

    def for_kernel(self, rules: str, is_x: bool) -> thresholds.Shape | None:
        """For a compiled group penalty. The two R packages' `rules` differ only for the sparse group penalty."""
        if self.penalty is None or self.groups is None:
            return None
        kind, groups, subgroups = self.penalty.kernel, self.groups.pointer, self.groups.sub_pointer
        as_sgpls = kind == thresholds.SPARSE_GROUP and rules == "sgPLS"
        kappa = 0.5 if as_sgpls or kind == thresholds.GROUP else 1.0
        slack = 1.0 if as_sgpls and is_x else 0.0
        return thresholds.Shape(kind, groups, subgroups, np.searchsorted(subgroups, groups), kappa, slack)


class Shrinker:
    """unit(S(a)) for a loop in Python, whether the penalty is compiled or not."""

    def __init__(self, shrinkage: Shrinkage, rules: str, is_x: bool) -> None:
        self.shrinkage, self.shape = shrinkage, shrinkage.for_kernel(rules, is_x)

    def __call__(self, rows: np.ndarray, sparsity: np.ndarray, levels: np.ndarray | None = None) -> np.ndarray:
        """Each row has its own sparsity, and may be overwritten. `levels` carries λ from one call to the next."""
        if self.shrinkage.penalty is None:
            return unit(rows[None])[0]
        if not self.shrinkage.is_compiled:
            return unit(np.array([self._in_numpy(*pair) for pair in zip(rows, sparsity, strict=True)])[None])[0]
        rows, levels = np.ascontiguousarray(rows), np.zeros(len(rows)) if levels is None else levels
        scratch = thresholds.Scratch.of(rows.shape[1])
        kernels.shrink_to_unit(rows, self.shape, np.ascontiguousarray(sparsity), levels, scratch)
        return rows

    def _in_numpy(self, a: np.ndarray, sparsity: np.ndarray) -> np.ndarray:
        shrinkage, penalty = self.shrinkage, self.shrinkage.penalty
        assert penalty is not None
        values = dict(zip(shrinkage.parameters, sparsity.tolist(), strict=True))
        shrunk = np.asarray(penalty.shrink(a, shrinkage.groups, values), float)
        if shrunk.shape != a.shape or not np.isfinite(shrunk).all():
            raise PLSError(f"{type(penalty).__name__}.shrink must give a finite number for each weight.")
        return shrunk


def penalty_options(kind: type[Penalty], side: str) -> dict[str, Option]:
    """A penalty's parameters, with the names that they have on X or on Y."""
    options = {}
    for name, option in options_of(kind).items():
        options[name] = replace(option, name=option.name.format(x=side.lower(), X=side.upper()))
    return options


def _per_component(option: Option, given: object, components: int) -> list[float]:
    values = np.asarray(given, dtype=object).reshape(-1).tolist()
    if len(values) not in (1, components):
        raise OptionError(
            f"{option.name} has {counted(len(values), 'value')} for {counted(components, 'component')}. "
            "Give one, or one each.",
            option.name,
        )
    for value in values:
        whole = isinstance(option.domain, Count) and isinstance(value, float) and value.is_integer()
        option.check(option.name, int(value) if whole else value)
    return values * (components // len(values))


def _check_groups(penalty: Penalty, groups: Groups | None, has_subgroups: bool, side: str) -> None:
    name, letter = type(penalty).__name__, side.lower()
    if penalty.needs_subgroups and not has_subgroups:
        raise OptionError(
            f"{name} needs subgroups: write `{side} | groups / subgroups`, or give {letter}_subgroups.", "method"
        )
    if penalty.needs_groups and groups is None:
        raise OptionError(f"{name} needs groups of {side}: write `{side} | groups`, or give {letter}_groups.", "method")


def checked_shrinkage(
    penalty: object, side: str, width: int, groups: Groups | None, has_subgroups: bool, components: int
) -> Shrinkage:
    """`side` is X or Y, which has this width and these groups."""
    used = None if groups is None else groups.used
    if penalty is None:
        return replace(Shrinkage.none(components), used=used)
    if not isinstance(penalty, Penalty):
        raise PLSError(f"{side.lower()}_penalty must be one of {', '.join(PENALTIES)}, or None, not {penalty!r}.")
    _check_groups(penalty, groups, has_subgroups, side)
    groups = groups if penalty.needs_groups else None
    usable = width if used is None else len(used)
    most = usable if groups is None else len(groups)
    options = penalty_options(stored_kind(penalty), side)
    parameters = tuple(dict.fromkeys([*COMPILED_PARAMETERS, *options]))
    sparsity = np.zeros((components, len(parameters)))
    for name, option in options.items():
        given = getattr(penalty, name)
        if given is None and name == "keep":
            given = most
        if given is None:
            wanted = "a number"
            if isinstance(option.domain, Number):
                wanted += f" from {option.domain.least:g} to {option.domain.most:g}"
            raise OptionError(f"{type(penalty).__name__} needs {option.name} (its `{name}`), {wanted}.", "method")
        sparsity[:, parameters.index(name)] = _per_component(option, given, components)
    if (keep := int(sparsity[:, 0].max())) > most:
        available = counted(most, "column" if groups is None else "group")
        if used is not None:
            available += " left"
        raise OptionError(f"keep{side} is {keep}, but {side} has only {available}.", f"keep{side}")
    shrinkage = Shrinkage(sparsity, penalty, groups, parameters, used)
    if not shrinkage.leaves_a_share(sparsity).all():
        letter = side.lower()
        raise OptionError(f"alpha.{letter} and subgroup.{letter} must add up to at most 1.", f"alpha.{letter}")
    return shrinkage
