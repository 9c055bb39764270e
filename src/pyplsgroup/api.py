"""The public functions that fit, read, validate and resample."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .data.sparse import SparseRows, is_mapping
from .data.stores import pick
from .data.table import Data, Table, refuse_short_lines
from .errors import PLSError
from .formula.binding import as_estimator, bind
from .formula.blocks import has_blocks
from .formula.inputs import NamedData, read_options
from .formula.nodes import Input
from .formula.problems import Bindings, Grid, Validated, documented, parse_formula, problem_context, running
from .formula.scope import Scope
from .formula.sections import Drawing
from .io.opening import is_path
from .model.model import HoldsModel, model_of
from .model.stream import fit_chunks
from .runtime.files import PathLike
from .validation import bootstrap as bootstrapping
from .validation import calibration, permutation, tuning
from .validation import stability as subsampling
from .validation.cross_validation import Validation
from .validation.problem import require_pls
from .validation.splits import DEFAULT_FOLDS, Folds

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from .estimators.base import Estimator


def _chunks(data: Bindings | Iterator[Bindings]) -> Iterator[Bindings] | None:
    """The data a chunk at a time, if they are an iterator or a mapping with iterators in it."""
    if isinstance(data, Iterator):
        return data
    if not is_mapping(data):
        return None
    live = {name: value for name, value in data.items() if isinstance(value, Iterator)}
    if not live:
        return None
    return ({**data, **dict(zip(live, parts, strict=True))} for parts in zip(*live.values(), strict=True))


def fit(formula: str, data: Bindings | Iterator[Bindings], **options: object) -> "Estimator":
    """Fit a formula, after tuning whatever it marks with ``tune(…)``.

    Parameters
    ----------
    formula : str
        The response, the predictors, their groups and options, as in ``"y ~ X | pathway, method=gPLS, keepX=3"``.
    data : mapping, DataFrame, path or iterator
        Maps the formula's names to arrays, memory maps, data frames, Dask collections, paths or lists of paths.
        It may also be one data frame or path whose columns are named, or an iterator of such chunks.
    **options
        Any option of the formula, with ``_`` for ``.``. Giving one twice is an error.

    Returns
    -------
    estimator
        Fitted: a `PLSR`, `PLSDA` or other, as the method requires.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> table = load_diabetes(as_frame=True).frame
    >>> model = pls.fit("target ~ . - sex, method=sPLS, ncomp=1", table, keepX=3)
    >>> list(model.selected()["feature"])
    ['bmi', 's5', 'bp']
    """
    parsed = parse_formula(formula, options)
    with running(parsed):
        chunks = _chunks(data)
        if chunks is None:
            return as_estimator(bind(parsed, Scope(data)).fit(Drawing.of(parsed.options)).model)
        bounds = (bind(parsed, Scope(chunk)) for chunk in chunks)
        first = next(bounds, None)
        if first is None:
            raise PLSError("The iterator gave no rows.")
        if first.is_tuned or not first.method.from_products:
            work = "Tuning" if first.is_tuned else "A block model" if has_blocks(parsed) else "Attention PLS"
            raise PLSError(
                f"{work} reads the rows many times, and an iterator gives them once. Use arrays or a list of files."
            )
        model = fit_chunks(first.method, (bound.study for bound in chain([first], bounds)))
        return as_estimator(model.with_formula(str(parsed)))


def read(path: PathLike | list[PathLike], **options: str | int | bool) -> pd.DataFrame:
    """Read any file that a formula can, as a data frame with its samples in rows.

    Parameters
    ----------
    path : path or list of paths
        Several files are stacked.
    **options
        Any read option, such as ``samples_in="columns"``, ``sheet``, ``format`` or ``layer``.

    Returns
    -------
    DataFrame
        Indexed by the sample IDs, if there are any. What the file says about its samples follows the features. A
        sparse matrix gives sparse columns. ``attrs["notes"]`` lists what was recognised and dropped.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from pathlib import Path
    >>> _ = Path("genes.csv").write_text("gene,s1,s2\\nTP53,1.5,2.5\\nMYC,0.5,4.5\\n")
    >>> pls.read("genes.csv", samples_in="columns")
        TP53  MYC
    s1   1.5  0.5
    s2   2.5  4.5
    """
    paths = path if isinstance(path, list | tuple) else [path]
    if not paths or not all(map(is_path, paths)):
        raise PLSError(f"Expected a path or a list of paths, not {path!r:.60}.")
    given = read_options((name, value) for name, value in options.items() if value is not None)
    data = NamedData({"path": Input(tuple(map(str, paths)), read=given)})
    table = data.table("path")
    data.check_read_options()
    return _as_frame(table)


def _as_frame(table: Table) -> pd.DataFrame:
    """A copy of the table. Columns of text, and codes such as 01, stay as they were typed."""
    names = pd.RangeIndex(table.width) if table.columns is None else table.columns
    merged = {name for name in table.respelt() if name in names and _merges_labels(table, names.get_loc(name))}
    is_typed = names.isin(table.padded | table.factors | merged)
    is_typed[list(table.text)] = True
    is_apart = is_typed | names.isin(table.sample_columns)  # with them, a sparse matrix would be made dense
    frame = _numbers(table, np.flatnonzero(~is_apart))
    apart: dict[int, np.ndarray | pd.Series | pd.Categorical] = {
        j: table.labels(j) if is_typed[j] else _numbers(table, np.array([j]))[j]
        for j in np.flatnonzero(is_apart).tolist()
    }
    for j in table.text:
        refuse_short_lines(pd.unique(apart[j]), table.name)
    for j in np.flatnonzero(names.isin(table.factors)).tolist():
        apart[j] = pd.Categorical(apart[j])
    if apart:
        frame = pd.concat([frame, pd.DataFrame(apart)], axis=1).sort_index(axis=1)
    frame.columns = names
    if table.ids is not None:
        frame.index = table.ids.rename(table.id_name or None)
    frame.attrs = {"notes": list(table.notes)}
    return frame


def _merges_labels(table: Table, column: int) -> bool:
    """Whether a column has one number typed in two ways, as subjects 1.1 and 1.10 are."""
    fractions = _numbers(table, np.array([column]))[column].loc[lambda numbers: numbers % 1 > 0]
    return fractions.nunique() < len(set(table.labels(column)[fractions.index]))


def _numbers(table: Table, columns: np.ndarray) -> pd.DataFrame:
    """Some columns, named by their positions."""
    values = pick(table.values, columns)
    if not isinstance(values, SparseRows):
        return pd.DataFrame(values[:], columns=columns, copy=True)
    by_column = values.sparse(slice(None)).tocsc()
    arrays = {j: pd.arrays.SparseArray.from_spmatrix(by_column[:, [k]]) for k, j in enumerate(columns)}
    return pd.DataFrame(arrays)


@documented
def cross_validate(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> Validation:
    """Held-out figures for every component count. Whatever is tuned is tuned again inside each fold.

    Returns
    -------
    Validation
        The `metrics`, their `table` by number of components, and the held-out `predictions()`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.cross_validate("y ~ X, ncomp=3", {"X": X, "y": y}, folds=5, seed=1)
    >>> result.measure, result.beats_baseline
    ('rmse', True)
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with problem_context(model, data, y, grid, settings, options) as given:
        return Validation(given.problem, given.drawing.scheme, measure)


@documented
def tune(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> tuning.Tuning:
    """Choose by cross-validation what ``tune(…)`` marks, or from an estimator's `grid`, and refit.

    Returns
    -------
    Tuning
        The `best` values, the `table` of candidates, and the refitted `model`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> pls.tune("y ~ X, method=sPLS, ncomp=1, keepX=tune(1, 5)", {"X": X, "y": y}).choice()
    'ncomp=1, keepX=c(5)'
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with problem_context(model, data, y, grid, settings, options) as given:
        problem = require_pls(given.problem, "Tuning")
        if problem.search is not None:  # a model that was tuned before is tuned again in the new way
            problem = replace(problem, search=given.drawing.search(problem.grid, problem.search.alternatives))
        return tuning.tune(problem, str(parse_formula(model, options)) if isinstance(model, str) else None)


@documented
def calibrate(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    rule: str = "best",
    grid: Grid | None = None,
    **options: object,
) -> "BaseEstimator":
    """Fit to all rows, and learn outlier limits and intervals or probabilities from cross-validation.

    Whatever is tuned is tuned again inside each fold.

    Returns
    -------
    estimator or Pipeline
        Fitted, with `predict_interval` or `predict_proba`, and with `outlier` in its `diagnostics`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = pls.calibrate("y ~ X, ncomp=3", {"X": X, "y": y})
    >>> list(model.predict_interval(X[:2], level=0.9))
    ['predicted', 'lower', 'upper']
    >>> model.diagnostics(10 * X[:2])["outlier"].tolist()
    [True, True]
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure, "rule": rule}
    with problem_context(model, data, y, grid, settings, options) as given:
        problem = require_pls(given.problem, "Calibration")
        formula = str(parse_formula(model, options)) if isinstance(model, str) else None
        return problem.present(calibration.calibrate(problem, given.drawing.scheme, formula))


@documented
def stability(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 100,
    fraction: float = 0.5,
    fdr: float | None = None,
    shuffles: int = 50,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    **options: object,
) -> subsampling.Stability:
    """How often each feature and group is selected over `n` subsamples, each a `fraction` of the samples.

    Returns
    -------
    Stability
        The frequencies of the `features` and `groups`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> result = pls.stability(pls.PLSR(1, x_penalty=pls.Lasso(keep=2)), X, y, n=20)
    >>> sorted(result.features["frequency"].nlargest(2).index)
    ['bmi', 's5']
    """
    settings = {"by": by, "seed": seed}
    with problem_context(model, data, y, None, settings, options) as given:
        return subsampling.stability(given.problem, n, fraction, given.drawing.seed, fdr, shuffles)


@documented
def bootstrap(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 200,
    level: float = 0.95,
    align: str = "signs",
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    **options: object,
) -> bootstrapping.Bootstrap:
    """Intervals and bootstrap ratios for the weights and coefficients, from `n` resamples.

    Returns
    -------
    Bootstrap
        The tables `x_weights`, `y_weights`, and `coefficients` or `y_correlations`; and the `ratios()`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> list(pls.bootstrap(pls.PLSR(2), X, y, n=50).coefficients.columns)
    ['estimate', 'se', 'lower', 'upper', 'ratio']
    """
    settings = {"by": by, "seed": seed}
    with problem_context(model, data, y, None, settings, options) as given:
        return bootstrapping.bootstrap(given.problem, n, level, given.drawing.seed, align)


@documented
def permutation_test(
    model: Validated,
    data: Bindings,
    y: Data | None = None,
    *,
    n: int = 199,
    folds: Folds = DEFAULT_FOLDS,
    repeats: int = 1,
    by: str | ArrayLike | None = None,
    seed: int | None = None,
    measure: str | None = None,
    permutations: Data | None = None,
    **options: object,
) -> permutation.Permutation:
    """A p-value for the cross-validated score from `n` shuffles of the response, and per component for PLS-SVD.

    With `by`, subjects that have one response exchange it, and any other subject has its own rows shuffled.
    For PLS-SVD, `folds="none"` tests the singular values alone, which is far quicker.

    Returns
    -------
    Permutation
        The `p_value`, the observed `score`, and the `null` scores.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> pls.permutation_test(pls.PLSR(2), X, y, n=19).p_value  # the least that 19 shuffles can give
    0.05
    """
    settings = {"folds": folds, "repeats": repeats, "by": by, "seed": seed, "measure": measure}
    with problem_context(model, data, y, None, settings, options) as given:
        return permutation.permutation_test(given.problem, given.drawing.scheme, n, measure, permutations)


def export(model: HoldsModel, path: PathLike) -> None:
    """Write a model for use without this package: as a table of coefficients on raw values, or as a function in base R.

    Parameters
    ----------
    model : estimator
        A fitted one.
    path : str or Path
        It ends in .csv for the table, or in .R for the function `predict_pls(frame)`.

    Examples
    --------
    >>> import pyplsgroup as pls
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> pls.export(pls.PLSR(1, x_penalty=pls.Lasso(keep=2)).fit(X, y), "score.csv")
    >>> open("score.csv").read().count("\\n")
    4
    """
    from .report.export import export as write

    write(model_of(model), Path(path))
