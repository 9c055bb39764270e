"""Every option of a method, described once. The estimators inherit these fields, and formulas read them."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ..data.matrix import first_cell
from ..data.table import Grouping
from ..errors import OptionError, PLSError, listing
from ..parameters import FLAG, Choice, Count, CountRange, Label, Number, Option, Simpler, parameter
from ..preprocessing.design import Names
from ..preprocessing.missing import POLICIES
from ..preprocessing.transforms import Chained, Transforms
from ..products.costs import ROUTES
from ..products.moments import Scale
from ..responses.outcomes import Threshold
from ..solver.penalties import Penalty
from ..solver.prediction import DISTANCES, VOTES
from ..solver.settings import RULES

TOL = Option("tol", Number())
MAX_ITER = Option("max.iter", Count())
ROUTE = Option("route", Choice(("auto", *ROUTES)), optional=True)
DEVICE = Option("device", Choice(("cpu", "cuda")))
DISTANCE = Option(
    "distance",
    Choice(DISTANCES, {"maxdist": "max", "centroidsdist": "centroid"}),
    use="the -DA methods",
    for_classes=True,
)
ORTHO = Option(
    "ortho", Count(0, 1000), Simpler.SMALLER, use="PLS regression and PLS-DA, with any penalty", optional=True
)
EVENT_LABEL = Option("event", Label(), use="family=binomial", optional=True)
THRESHOLD = Option("threshold", Threshold(), use="family=binomial")
TRAINED = "gradPLS and attnPLS"
SEVERAL = "the block. methods"
PER_BLOCK = (
    "x_penalty",
    "x_groups",
    "x_subgroups",
    "x_standalone",
    "x_transform",
    "scale",
    "missing",
    "adjust",
    "ungrouped",
    "group_size",
)
GROUPED = "the other methods, with groups"
BlockDesign: TypeAlias = float | ArrayLike | pd.DataFrame | Mapping[str, Mapping[str, float]]
# A label for each column; or each block's number of columns, in order; or the names of the tables that are blocks.
BlockLabels: TypeAlias = ArrayLike | Mapping[str, int] | None


@dataclass(eq=False, repr=False)
class Options:
    """Those of every method."""

    n_components: int = parameter(
        2, Option("ncomp", Count(most=10_000), Simpler.SMALLER, called="ncomp (n_components)")
    )
    _: KW_ONLY
    scale: Scale = parameter(True, Option("scale", Choice((True, False, "pareto"))))
    x_transform: Chained = parameter(None, Option("transform.x", Transforms()))
    y_transform: Chained = parameter(None, Option("transform.y", Transforms()))
    adjust: str | Sequence[str] | None = parameter(None, Option("adjust", Names(several=True), optional=True))
    multilevel: str | None = parameter(None, Option("multilevel", Names(), optional=True))
    study: str | None = parameter(None, Option("study", Names(), optional=True))
    weights: str | None = parameter(None, Option("weights", Names(), optional=True))
    missing: str = parameter("error", Option("missing", Choice(POLICIES)))
    x_groups: Grouping | None = None
    y_groups: Grouping | None = None
    chunk_rows: int | None = parameter(None, Option("chunk.rows", Count(), optional=True))
    threads: int | None = parameter(None, Option("threads", Count(most=1024), optional=True))


@dataclass(eq=False, repr=False, kw_only=True)
class SelectingOptions(Options):
    """Those of the methods that take penalties."""

    x_penalty: Penalty | None = None
    y_penalty: Penalty | None = None
    x_subgroups: Grouping | None = None
    y_subgroups: Grouping | None = None
    x_standalone: Sequence[str] | None = None
    y_standalone: Sequence[str] | None = None
    ungrouped: str | None = parameter(None, Option("ungrouped", Choice(("keep", "drop")), use=GROUPED, optional=True))
    group_size: Sequence[float] | None = parameter(None, Option("group.size", CountRange(), use=GROUPED, optional=True))
    tol: float = parameter(1e-6, TOL)
    max_iter: int = parameter(500, MAX_ITER)
    rules: str = parameter("sgPLS", Option("rules", Choice(RULES)))


@dataclass(eq=False, repr=False, kw_only=True)
class PenalisedOptions(SelectingOptions):
    device: str = parameter("cpu", DEVICE)
    route: str | None = parameter(None, ROUTE)


@dataclass(eq=False, repr=False, kw_only=True)
class PcaOptions(PenalisedOptions):
    """A class variable is no field, so these are not among its parameters."""

    y_transform: ClassVar[None] = None  # type: ignore[misc]
    y_penalty: ClassVar[None] = None  # type: ignore[misc]
    y_groups: ClassVar[None] = None  # type: ignore[misc]
    y_subgroups: ClassVar[None] = None  # type: ignore[misc]
    y_standalone: ClassVar[None] = None  # type: ignore[misc]


@dataclass(frozen=True)
class Links(Number):
    """One number for every pair, or a table."""

    most: float = 1

    def check(self, name: str, value: object) -> None:
        if np.iterable(value) and not isinstance(value, str):
            link_table(value)
        else:
            super().check(name, value)


@dataclass(eq=False, repr=False, kw_only=True)
class BlockOptions(SelectingOptions):
    """Each option that is named in `PER_BLOCK` may also be a mapping from the names of blocks to their values."""

    blocks: BlockLabels = None
    design: BlockDesign = parameter(1.0, Option("design", Links(), Simpler.SMALLER, use=SEVERAL))
    vote: str = parameter("weighted", Option("vote", Choice(VOTES), use=SEVERAL))


@dataclass(eq=False, repr=False, kw_only=True)
class BlockDiscriminantOptions(BlockOptions):
    distance: str = parameter("max", DISTANCE)


@dataclass(eq=False, repr=False, kw_only=True)
class RegressionOptions(PenalisedOptions):
    ortho: int | None = parameter(None, ORTHO)


@dataclass(eq=False, repr=False, kw_only=True)
class DiscriminantOptions(RegressionOptions):
    distance: str = parameter("max", DISTANCE)


@dataclass(eq=False, repr=False, kw_only=True)
class LogisticOptions(RegressionOptions):
    event: str | float | None = parameter(None, EVENT_LABEL)
    threshold: float | str = parameter(0.5, THRESHOLD)


@dataclass(eq=False, repr=False, kw_only=True)
class BlockLogisticOptions(BlockOptions):
    event: str | float | None = parameter(None, EVENT_LABEL)
    threshold: float | str = parameter(0.5, THRESHOLD)


@dataclass(eq=False, repr=False, kw_only=True)
class CcaOptions(PenalisedOptions):
    x_ridge: float = parameter(0.0, Option("ridge.x", Number(), Simpler.LARGER, use="mode=cca"))
    y_ridge: float = parameter(0.0, Option("ridge.y", Number(), Simpler.LARGER, use="mode=cca"))


@dataclass(eq=False, repr=False, kw_only=True)
class JointOptions(Options):
    """Those of the head P, D, Q that gradient PLS and attention PLS share."""

    discriminant: bool = False
    x_recon: float | None = parameter(None, Option("recon.x", Number(), Simpler.LARGER, use=TRAINED, optional=True))
    y_recon: float = parameter(1.0, Option("recon.y", Number(), Simpler.LARGER, use=TRAINED))
    diagonal: bool = parameter(False, Option("diagonal", FLAG, use=TRAINED))
    distance: str = parameter("max", DISTANCE)


@dataclass(eq=False, repr=False, kw_only=True)
class GradientOptions(JointOptions):
    device: str = parameter("cpu", DEVICE)
    tol: float = parameter(1e-5, TOL)
    max_iter: int = parameter(2000, MAX_ITER)
    route: str | None = parameter(None, ROUTE)


@dataclass(eq=False, repr=False, kw_only=True)
class AttentionOptions(JointOptions):
    attention: str = parameter("softmax", Option("attention", Choice(("softmax", "linear", "none")), use="attnPLS"))
    decoder: bool = parameter(False, Option("decoder", FLAG, use="attnPLS"))
    context: int = parameter(256, Option("context", Count(), use="attnPLS"))
    epochs: int = parameter(200, Option("epochs", Count(), use="attnPLS"))
    random_state: int | None = parameter(0, Option("seed", Count(0, 2**63), optional=True))


def link_table(design: object) -> pd.DataFrame:
    try:
        table = pd.DataFrame(design).astype(float)
    except (TypeError, ValueError):
        raise PLSError("design must be one number from 0 to 1, or a table of them with a row for each block.") from None
    return table.rename(index=str, columns=str)


def _in_order(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """A table with no names has the blocks in their order. Like mixOmics's, any table may also have Y."""
    if table.shape[0] != table.shape[1]:
        raise OptionError(f"design must be square, and is {table.shape[0]} × {table.shape[1]}.", "design")
    numbers = [str(k) for k in range(len(table))]
    if list(table.columns) == numbers and len(table) - len(names) in (0, 1) and not set(names) <= set(numbers):
        table = table.set_axis([*names, "Y"][: len(table)], axis="columns")
    if list(table.index) == numbers and set(table.columns) != set(numbers):
        table = table.set_axis(table.columns)
    for labels in (table.index, table.columns):
        if absent := [name for name in names if name not in labels]:
            raise OptionError(f"design needs a row and a column for each block, and lacks {listing(absent)}.", "design")
        if unknown := [name for name in labels if name not in (*names, "Y")] or list(labels[labels.duplicated()]):
            raise OptionError(f"design has {listing(unknown)} besides the blocks {listing(names)}.", "design")
    if "Y" in table and "Y" not in names and not (table.loc[list(names), "Y"] == 1).all():
        raise OptionError("In design, the link of every block to Y must be 1.", "design")
    return table.loc[list(names), list(names)]


def links_of(design: BlockDesign, names: Sequence[str]) -> np.ndarray:
    """The matrix for these blocks. A block has no link to itself, so the diagonal is not used."""
    if not np.iterable(design):
        return (1 - np.eye(len(names))) * np.asarray(design, float)
    links = np.where(np.eye(len(names), dtype=bool), 0.0, _in_order(link_table(design), names).to_numpy())
    if cell := first_cell(~((links >= 0) & (links <= 1))):
        j, k = cell
        raise OptionError(f"design links {names[j]!r} to {names[k]!r} by {links[j, k]:g}, not by 0 to 1.", "design")
    if cell := first_cell(np.abs(links - links.T) > 1e-12):
        j, k = cell
        raise OptionError(
            f"design is not symmetric: it links {names[j]!r} to {names[k]!r} by {links[j, k]:g}, "
            f"and {names[k]!r} to {names[j]!r} by {links[k, j]:g}.",
            "design",
        )
    return links
