"""Fitting a formula to data."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import TYPE_CHECKING, TypeAlias

from ..data.cluster import connect
from ..data.sparse import is_mapping
from ..data.types import Data
from ..engine.stream import fit_chunks
from ..errors import PLSError, warn
from .binding import as_estimator, bind
from .blocks import has_blocks
from .drawing import Drawing
from .methods import pointing_at_options
from .named import Named
from .nodes import Formula
from .scope import Scope
from .syntax import parse, with_keywords

if TYPE_CHECKING:
    from ..estimators.base import Estimator

Bindings: TypeAlias = Mapping[str, Named] | Data


def parse_formula(text: object, options: Mapping[str, object]) -> Formula:
    if not isinstance(text, str):
        raise PLSError(f"Expected a formula such as 'y ~ X', not {text!r:.60}.")
    return with_keywords(parse(text, "lone_formula"), options)


@contextmanager
def running(formula: Formula, scheduler: str | None = None) -> Iterator[None]:
    """The context in which a formula's work is done.

    Dask sends the data and unpickles the reply, so an address in text, which may be someone else's, is never used.
    """
    scheduler = scheduler or formula.scheduler
    if scheduler is None and "scheduler" in formula.options:
        warn(
            "`scheduler` in a formula or a spec is not used, so the work is done on this machine. To send the data to "
            "a cluster that you trust, give its address with the flag --scheduler, or the Python argument scheduler=."
        )
    with connect(scheduler), pointing_at_options(formula):
        yield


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
        if first.grid or not first.method.from_products:
            work = "Tuning" if first.grid else "A block model" if has_blocks(parsed) else "Attention PLS"
            raise PLSError(
                f"{work} reads the rows many times, and an iterator gives them once. Use arrays or a list of files."
            )
        model = fit_chunks(first.method, (bound.study for bound in chain([first], bounds)))
        return as_estimator(model.with_formula(str(parsed)))
