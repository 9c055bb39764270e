"""Weights, VIP and coefficients."""

from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from ..data.spectral import Spectrum, spectrum_of
from ..data.table import Data
from ..errors import PLSError, check_choice, check_count
from ..model.inspection import Features
from ..model.model import NewData
from ..validation.bootstrap import Bootstrap
from .arguments import FeatureLabels, Fitted, Given, documented
from .chart import (
    GREY,
    Chart,
    Palette,
    axes,
    bars,
    component_column,
    first_of_each_block,
    group_palette,
    literal,
    name_of,
    whiskers,
)
from .profiles import Profile, as_bars, as_line


def spectrum_in(features: Features) -> Spectrum | None:
    """After the steps of a pipeline, only the labels have the headers."""
    names = features.model.columns(features.side).given_names
    return None if features.blocks else spectrum_of(pd.Index(features.labels) if names is None else names)


def _limits(features: Features, table: pd.DataFrame | None, column: object) -> pd.DataFrame:
    """From a table of a bootstrap, `lower` and `upper` for each row of `features.table`."""
    if table is not None and features.block is not None and "block" in table:
        table = table[table["block"] == features.block]
    if table is not None:
        table = table[table.index.get_level_values(1) == column]
    if table is None or list(table.index.get_level_values(0)) != list(features.table["feature"]):
        raise PLSError("The bootstrap is not of this model: its features, components or responses are others.")
    return table[["lower", "upper"]].reset_index(drop=True)


def _largest(profile: Profile, top: int, are_all_selected: bool = False) -> Profile:
    """Of the values that are not 0. The title says how many."""
    table = profile.table[profile.table[profile.value] != 0]
    table, top = table.iloc[np.argsort(-table[profile.value].abs().round(12), kind="stable")], check_count("top", top)
    shown, largest = table[:top], "largest"
    if profile.features.blocks and profile.value in ("weight", "vip"):  # each block's have a scale of their own
        by_block = table.iloc[np.argsort(pd.Index(profile.features.blocks).get_indexer(table["block"]), kind="stable")]
        shown, largest = first_of_each_block(by_block, top), "the largest of each block:"
    extent = f"all {len(table)} selected" if are_all_selected else f"all {len(table)}"
    extent = f"{largest} {len(shown)} of {len(table):,}" if len(shown) < len(table) else extent
    return replace(profile, table=shown, title=f"{profile.title} ({extent})")


def _with_groups(table: pd.DataFrame, chosen: pd.DataFrame) -> pd.DataFrame:
    """Each feature has the groups of its first row among those chosen."""
    keys = ["block", "place"]
    return table.merge(chosen.drop_duplicates(keys)[[*keys, "group", "main_group"]], "left", keys)


def _drawn(profile: Profile, chosen: pd.DataFrame, top: int, ax: Axes | None) -> Chart:
    """`chosen` has the rows of the signature that the values come from."""
    profile = replace(profile, table=_with_groups(profile.table, chosen))
    if spectrum := spectrum_in(profile.features):
        return as_line(profile, spectrum, chosen, ax)
    return as_bars(_largest(profile, top, are_all_selected=profile.value == "weight"), ax)


def draw_weights(
    features: Features,
    groups: Palette,
    component: int = 1,
    top: int = 20,
    bootstrap: Bootstrap | None = None,
    ax: Axes | None = None,
) -> Chart:
    h, side = component_column(features.model, component), features.side
    parts = features.blocks.values() or [features]
    table = features.table.drop(columns="vip")
    table["weight"] = np.concatenate([part.model.part(side).weights[:, h] for part in parts])
    if bootstrap is not None:
        table = table.join(_limits(features, bootstrap.x_weights if side == "X" else bootstrap.y_weights, component))
    title = f"{name_of(features.block) if side == 'X' else 'Y'} weights, component {component}"
    level = None if bootstrap is None else bootstrap.level
    axis = f"Weight in component {component}" + ("" if features.block is None else f" of {name_of(features.block)}")
    profile = Profile(features, table, "weight", title, axis, groups, level)
    return _drawn(profile, features.signature.query("component == @component"), top, ax)


def draw_vip(features: Features, groups: Palette, top: int = 20, ax: Axes | None = None) -> Chart:
    features.model.require_response()
    title = "VIP" if features.block is None else f"VIP in {name_of(features.block)}"
    chart = _drawn(Profile(features, features.table, "vip", title, "VIP", groups), features.signature, top, ax)
    rule = chart.ax.axhline if spectrum_in(features) else chart.ax.axvline
    rule(1, color=GREY, linestyle="--", linewidth=0.8)
    return replace(chart, remark="The dashed line is at 1, the root mean square over all the features.")


def _per_feature(features: Features, values: np.ndarray) -> np.ndarray:
    """From the order of X's columns to that of `features.table`."""
    blocks = features.model.layout.named_blocks.values() if features.blocks else ()
    return np.concatenate([values[block.columns] for block in blocks] or [values])


def draw_coefficients(
    features: Features,
    values: np.ndarray,
    groups: Palette,
    response: str | None = None,
    top: int = 20,
    bootstrap: Bootstrap | None = None,
    ax: Axes | None = None,
) -> Chart:
    """`values` are features × responses. Bars are per standard deviation, so that features in any units compare."""
    model, names = features.model, features.model.layout.y.names
    check_choice("response", response := names[0] if response is None else str(response), names)
    table = features.table.drop(columns="vip")
    table["coefficient"] = _per_feature(features, values[:, names.get_loc(response)])
    bootstrap = None if model.method.response.is_outcome else bootstrap  # it does not fit the final model again
    if bootstrap is not None:
        table = table.join(_limits(features, bootstrap.coefficients, response))
    value, axis = "coefficient", f"Coefficient for {literal(response, 20)}"
    if not spectrum_in(features):
        deviations = model.solution.x.norms * model.solution.x.scale / np.sqrt(model.solution.size.freedom)
        value, axis = "per_sd", f"Coefficient × SD, for {literal(response, 14)}"
        columns = ["coefficient", "lower", "upper"]
        scaled = table.filter(columns).mul(_per_feature(features, deviations), axis=0)
        table = table.drop(columns=columns[1:], errors="ignore").join(scaled.rename(columns={"coefficient": value}))
    title = f"Coefficients{'' if features.block is None else ' of ' + name_of(features.block)} for {literal(response)}"
    profile = Profile(features, table, value, title, axis, groups, None if bootstrap is None else bootstrap.level)
    chart = _drawn(profile, features.signature, top, ax)
    if value == "coefficient":
        return chart
    of_what = "the blocks' mean prediction" if features.blocks else "the prediction"
    return replace(chart, remark=f"The change in {of_what} when a feature rises by its standard deviation.")


def response_correlations(bootstrap: Bootstrap, component: int, top: int = 20, ax: Axes | None = None) -> Chart:
    """Of PLS-SVD's responses with one component's X scores."""
    assert bootstrap.y_correlations is not None
    table = bootstrap.y_correlations.reset_index().query("component == @component")
    shown = table.sort_values("estimate", key=abs, ascending=False, kind="stable")[:top]
    title = f"Correlations of Y with X score {component} ({len(shown)} of {len(table):,})"
    ax = axes(ax, title, f"Correlation ({100 * bootstrap.level:g}% bootstrap interval)")
    bars(ax, shown["response"], shown["estimate"])
    whiskers(ax, shown["lower"], shown["upper"])
    ax.set_xlim(-1, 1)
    return Chart(ax, shown)


@documented
def weights(
    model: Fitted,
    component: int = 1,
    side: str = "x",
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    X: NewData | None = None,
    y: Data | None = None,
    labels: "FeatureLabels | None" = None,
    bootstrap: Bootstrap | None = None,
) -> Axes:
    """Plot one component's largest weights as bars, or all its weights along a spectrum.

    Parameters
    ----------
    side : {"x", "y"}, default "x"
        The block.
    block : str, optional
        One of several blocks of X. By default, the largest weights of each, coloured by block.
    X, y : array, data frame or path, optional
        Samples and their classes. Each bar then has the colour of the class in which its feature is highest, and not
        that of its group or block.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> model = pls.PLSDA(x_penalty=pls.Lasso(2)).fit(X, y)
    >>> pls.plot.weights(model).get_title("left")
    'X weights, component 1 (all 2 selected)'
    """
    given = Given.of(model)
    features = given.classed_features(X, y, side, block, labels)
    return draw_weights(features, group_palette(given.model, side), component, top, bootstrap, ax).ax


@documented
def vip(
    model: Fitted,
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    X: NewData | None = None,
    y: Data | None = None,
    labels: "FeatureLabels | None" = None,
) -> Axes:
    """Plot the largest variable importances in projection: as bars, or along a spectrum.

    Parameters
    ----------
    X, y : array, data frame or path, optional
        Samples and their classes. Each bar then has the colour of the class in which its feature is highest.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> pls.plot.vip(pls.PLSDA().fit(X, y), top=5, X=X, y=y).get_yticklabels()[0].get_text()
    'alcohol'
    """
    given = Given.of(model)
    return draw_vip(given.classed_features(X, y, "x", block, labels), group_palette(given.model), top, ax).ax


@documented
def coefficients(
    model: Fitted,
    response: str | None = None,
    top: int = 20,
    ax: Axes | None = None,
    block: str | None = None,
    *,
    labels: "FeatureLabels | None" = None,
    bootstrap: Bootstrap | None = None,
) -> Axes:
    """Plot the coefficients for one response or class: the largest as bars, or all along a spectrum.

    A bar is the coefficient times its feature's standard deviation, so that features in any units compare.

    Parameters
    ----------
    response : str, optional
        Its name, or that of a class. By default, the first.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.PLSR().fit(X, y)
    >>> pls.plot.coefficients(model, bootstrap=pls.bootstrap(model, X, y, n=50)).get_xlabel()
    'Coefficient × SD, for target (95% bootstrap interval)'
    """
    given = Given.of(model)
    features, values = given.classed_features(None, None, "x", block, labels), given.model.coefficients()
    if block is not None:
        values = values[given.model.layout.blocks[block].columns]
    return draw_coefficients(features, values, group_palette(given.model), response, top, bootstrap, ax).ax
