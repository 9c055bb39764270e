"""Every option of a method, described once. The estimators inherit these fields, and formulas read them."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from ..data.partition import BlockLabels
from ..data.types import Grouping
from ..parameters import FLAG, Choice, Count, CountRange, Number, Option, Simpler, parameter
from ..prepare.imputation import POLICIES
from ..prepare.roles import Names
from ..prepare.transforms import Chained, Transforms
from ..products.plan import ROUTES
from ..products.scaling import Scale
from ..solver.classes import DISTANCES
from ..solver.penalties import Penalty
from ..solver.settings import RULES
from ..solver.vote import VOTES
from .links import BlockDesign, Links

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
