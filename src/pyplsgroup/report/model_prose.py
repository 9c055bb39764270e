"""The sentences of a methods paragraph on the preparation and the model."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..data.metadata import column_of
from ..errors import counted
from ..model.model import Model
from ..model.options import AttentionOptions, CcaOptions, JointOptions, SelectingOptions
from ..model.risk import Risk
from ..parameters import options_of
from ..preprocessing.missing import Imputation
from ..responses.likelihood import expit
from ..solver.penalties import Lasso, stored_kind
from ..solver.prediction import Vote
from .references import (
    ALGORITHM,
    CCA,
    COX_PLS,
    DIABLO,
    OPLS,
    PCA,
    PLS,
    PLS_DA,
    PLS_SVD,
    PREVALIDATION,
    RIDGE_CCA,
    SPARSE_PCA,
    SPARSE_PLS_DA,
    Bibliography,
)

SCALINGS = {True: "centring and scaling to unit variance", False: "centring", "pareto": "centring and Pareto scaling"}
METHODS = {  # by the names in model files
    "PLSR": ("Partial least squares (PLS) regression", PLS),
    "PLSDA": ("Partial least squares discriminant analysis (PLS-DA)", PLS_DA),
    "PLSCox": ("Partial least squares (PLS) regression of those residuals", COX_PLS),
    "PLSLogistic": ("Partial least squares (PLS) regression of those residuals", PLS),
    "BlockPLSCox": ("Multiblock partial least squares regression of those residuals", DIABLO),
    "BlockPLSLogistic": ("Multiblock partial least squares regression of those residuals", DIABLO),
    "PLSW2A": ("Partial least squares (PLS) in canonical mode (PLS-W2A)", ALGORITHM),
    "PLSC": ("Partial least squares correlation (PLS-SVD)", PLS_SVD),
    "MeanCentredPLSC": ("Mean-centred task partial least squares (PLS-SVD)", PLS_SVD),
    "PCA": ("Principal component analysis (PCA)", PCA),
    "RCCA": ("Canonical correlation analysis (CCA)", CCA),
    "BlockPLSR": ("Multiblock partial least squares regression, the counterpart of DIABLO", DIABLO),
    "BlockPLSDA": ("Multiblock partial least squares discriminant analysis (DIABLO)", DIABLO),
    "GradientPLS": ("A linear partial least squares (PLS) model, trained by L-BFGS on a reconstruction loss,", ""),
    "AttentionPLS": ("A neural network that ends in a partial least squares (PLS) layer, trained by AdamW,", ""),
}
DISTANCES = {
    "max": "the largest predicted indicator",
    "centroid": "the nearest centroid of the scores",
    "mahalanobis": "the nearest centroid of the scores, by Mahalanobis distance",
}
AGREEMENT = "the mean correlation of its scores with those of the response"
VOTES = {  # by the rule, and whether there are classes
    ("weighted", True): f"The blocks then voted, each weighted by {AGREEMENT}.",
    ("majority", True): "The class was that of most blocks, with ties settled by their correlations with the response.",
    ("average", True): "Each sample was assigned to the class with the largest mean predicted indicator over blocks.",
    ("weighted", False): f"The prediction was the mean of the blocks' predictions, each weighted by {AGREEMENT}.",
    ("average", False): "The prediction was the mean of the blocks' predictions.",
}


def series(items: Iterable[object], last: str = "and") -> str:
    """As in "a, b and c"."""
    *others, final = map(str, items)
    return f"{', '.join(others)} {last} {final}" if others else final


def _in_turn(phrases: Sequence[str]) -> str:
    *others, final = phrases
    return f"{', then '.join(others)}, and then {final}" if others else final


def _steps(model: Model, side: str, papers: Bibliography) -> str:
    """Everything that is done to one side, in order."""
    phrases = []
    for fitted in (model.preparation.x if side == "X" else model.preparation.y).steps:
        is_idle = side == "Y" and isinstance(fitted.step, Imputation) and model.layout.y.width == 1
        if not is_idle:  # a row without its one response is dropped
            phrases.append(fitted.step.prose() + papers.cite(fitted.step.citation))
    if model.method.design.study is None and model.method.recipe.scales[side == "Y"] == model.method.recipe.scale:
        phrases.append(SCALINGS[model.method.recipe.scale])
    return _in_turn(phrases)


def preparation(model: Model, papers: Bibliography) -> list[str]:
    """Whatever is prepared alike is named together."""
    alike: dict[str, list[str]] = {}
    for name, block in model.blocks.items():
        alike.setdefault(_steps(block, "X", papers), []).append(name)
    subjects = {
        steps: f"features of {series(names)}" if len(alike) > 1 else "features" for steps, names in alike.items()
    }
    of_y, is_one = _steps(model, "Y", papers), model.layout.y.width == 1
    y = "class indicators" if model.method.classifies else model.method.response.noun + "s" * (not is_one)
    if "Y" in model.method.sides:
        shared = f"{subjects.get(of_y)}, and the {y}," if len(alike) > 1 else f"features and the {y}"
        subjects[of_y] = shared if of_y in subjects else y
    found = [
        f"The {subject} {'was' if subject in ('response', 'outcome') else 'were'} prepared by {steps}."
        for steps, subject in subjects.items()
    ]
    if model.method.recipe.balances:
        found.append("In the fit, samples were weighted so that every class had the same total weight.")
    elif (weights := model.method.design.weights) is not None:
        found.append(f"In the fit, samples were weighted by {column_of(weights)}.")
    return found


def _settings(model: Model, papers: Bibliography) -> list[str]:
    """Those that only some methods have."""
    options, found = model.method.options, []
    if isinstance(options, CcaOptions) and (options.x_ridge or options.y_ridge):
        found.append(
            f"Ridges of {options.x_ridge:g} and {options.y_ridge:g} were added to the covariance matrices of the "
            f"features and of the responses{papers.cite(RIDGE_CCA)}."
        )
    if isinstance(options, JointOptions):
        of_x = "the default weight" if options.x_recon is None else f"weight {options.x_recon:g}"
        found.append(
            f"In the loss, reconstruction of the features had {of_x} and that of the responses weight "
            f"{options.y_recon:g}{', and the map between the two sets of scores was diagonal' * options.diagonal}."
        )
    if isinstance(options, AttentionOptions):
        attention = f"{options.attention} attention to at most {counted(options.context, 'training sample')}"
        found.append(
            f"The network had {'no attention' if options.attention == 'none' else attention}"
            f"{' and a cross-attention decoder' * options.decoder}, and was trained for at most "
            f"{counted(options.epochs, 'epoch')}."
        )
    return found


def _design(vote: Vote) -> str:
    names, links = list(vote.weights), vote.links
    pairs = {f"{names[j]} and {names[k]}": links[j, k] for j, k in zip(*np.triu_indices(len(names), 1), strict=True)}
    if not any(pairs.values()):
        return "The design linked each block to the response only."
    start = "The design linked each block to the response with weight 1, and"
    if len(set(pairs.values())) == 1:
        return f"{start} to the other blocks with weight {links[0, 1]:g}."
    each = "; ".join(f"{pair}, {link:g}" for pair, link in pairs.items())
    return f"{start} the blocks as follows: {each}."


def _fit(model: Model, papers: Bibliography) -> list[str]:
    name, paper = METHODS.get(model.method.name, (model.method.label, ""))
    if not model.components:
        return [f"{name}{papers.cite(paper)} found no component, so the model does not use the features."]
    found = [f"{name}{papers.cite(paper)} was fitted with {counted(model.components, 'component')}."]
    if model.vote is not None:
        found.append(_design(model.vote))
    return found + _settings(model, papers)


def _by_component(value: object, components: int) -> list[str]:
    """One value, if every component has it."""
    values = [f"{each:,.6g}" for each in np.ravel(np.asarray(value, float))[:components]]
    return values if len(set(values)) > 1 else values[:1]


def _penalty(model: Model, side: str, what: str, papers: Bibliography, before: Model | None = None) -> list[str]:
    """`before` is the block that was described last."""
    penalty = model.method.penalties.get(side)
    if penalty is None or not model.components:
        return []
    kind, groups = stored_kind(penalty), model.columns(side).groups
    of_classes = SPARSE_PLS_DA if kind is Lasso and model.method.classifies else ""
    cited = papers.cite(kind.citation, of_classes) if "Y" in model.method.sides else papers.cite(SPARSE_PCA)
    name = (kind.in_prose or f"custom penalty ({kind.__name__})") + cited
    settings = [
        f"{key} = {series(_by_component(getattr(penalty, key), model.components))}"
        for key in options_of(kind)
        if key != "keep"
    ]
    noun = "feature" if side == "X" else "response"
    noun, total = ("group", len(groups)) if penalty.needs_groups and groups else (noun, model.columns(side).width)
    kept = ["all"] if penalty.keep is None else _by_component(penalty.keep, model.components)
    where = " in each component" * (model.components > 1) if len(kept) == 1 else " in the successive components"
    weights = "whitened weights" if model.method.mode.whitens else "weights"
    is_alike = before is not None and type(before.method.penalties.get(side)) is type(penalty)
    subject = f"That on {what}" if is_alike else f"A {name} on the {weights} of {what}"
    subject += f", with {series(settings)}," if settings else ""
    return [f"{subject} was set to keep {series(kept)} of the {counted(total, noun)}{where}."]


def _grouping(model: Model, where: str) -> list[str]:
    options = model.method.options
    if not isinstance(options, SelectingOptions) or model.layout.x.groups is None:
        return []
    rules = []
    if options.group_size is not None:
        least, most = options.group_size
        sizes = f"{least:g} to {most:g}" if np.isfinite(most) else f"at least {least:g}"
        rules.append(f"only groups of {sizes} features were used")
    if model.layout.x.groups.used is not None:
        rules.append("features in no group were left out")
    elif model.layout.x.groups.singletons:
        rules.append("each feature in no group formed a group of its own")
    return [f"In grouping {where}, {series(rules)}."] if rules else []


def _rotation(model: Model, papers: Bibliography) -> list[str]:
    solution = model.solution
    if not solution.is_rotated:
        return []
    return [
        f"The model was rotated into {solution.predictive} predictive and "
        f"{counted(model.components - solution.predictive, 'orthogonal component')} "
        f"(OPLS){papers.cite(OPLS)}."
    ]


def _prediction(model: Model) -> list[str]:
    method = model.method
    assigned = f"each sample to the class with {DISTANCES[method.distance]}."
    if model.vote is None:
        return [f"The model assigned {assigned}"] if method.classifies and method.response.predicts else []
    vote = VOTES[model.vote.rule, method.classifies]
    counts_classes = method.classifies and model.vote.rule != "average"
    return [f"Each block assigned {assigned}", vote] if counts_classes else [vote]


def _final_model(model: Model, papers: Bibliography) -> list[str]:
    if not model.method.response.is_outcome:
        return []
    step, terms = Risk.of(model).step, series([*map(column_of, model.method.design.covariates), "the PLS score"])
    found = [
        f"The final model was a {'Cox model (Efron’s rule for ties)' if step.has_times else 'logistic regression'} "
        f"on {terms}, where each sample's score came from a fit without it, in 5 folds (pre-validation)"
        f"{papers.cite(PREVALIDATION)}; a score with a negative coefficient was left out."
    ]
    if not step.has_times:
        rule, chance = model.method.param("threshold"), float(expit(Risk.of(model).learnt["cut"])[0])
        learnt = f", as learnt from the pre-validated risks by the rule {rule}" * isinstance(rule, str)
        found.append(f"A sample was called an event from a probability of {chance:.3g}{learnt}.")
    return found


def method(model: Model, papers: Bibliography) -> list[str]:
    """The fit, its penalties, and how it predicts."""
    found = _fit(model, papers)
    before = None
    for name, block in model.blocks.items():
        name = "the features" if block is model else name
        found += _penalty(block, "X", name, papers, before) + _grouping(block, name)
        before = block
    found += _penalty(model, "Y", "the responses", papers)
    return found + _rotation(model, papers) + _prediction(model) + _final_model(model, papers)
