"""A fitted model, and applying it to new rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from ..data.chunks import map_rows
from ..data.join.align import align, identify
from ..data.matrix import Matrix
from ..data.metadata import column_of, holder_of, only_columns, with_metadata
from ..data.sparse import is_mapping
from ..data.stores import is_dask, is_frame
from ..data.study import Study
from ..data.table import Data, Table
from ..errors import PLSError, check_choice, check_count, warn
from ..io.arguments import from_arguments, identified, match
from ..io.opening import open_table
from ..preprocessing.levels import refuse_case_twins
from ..preprocessing.missing import gaps_per_row
from ..preprocessing.recipe import Chain, Preparation
from ..products.moments import Moments
from ..solver.prediction import Predictor, Vote
from ..solver.solution import SideSolution, Solution
from .calibration import Calibration
from .few_rows import FewRows, is_few_rows
from .layout import Columns, Layout
from .method import Method

GridValues: TypeAlias = list[float] | list[list[float]]  # those to try for a parameter, or a list for each component
NewData: TypeAlias = Data | Table | Matrix | Mapping[str, Data | Table]


class NotLinearError(PLSError, AttributeError):
    """Asked of a model that has no weight per feature."""


class ScorePair(NamedTuple):
    x: np.ndarray
    y: np.ndarray


@dataclass(frozen=True)
class TunedBy:
    """How a model was tuned, so that validation can tune it again in every fold."""

    grid: dict[str, GridValues]
    start: dict[str, object]  # the parameters from which the search began
    folds: int | str
    repeats: int
    seed: int
    measure: str | None
    rule: str
    alternatives: list[dict] = field(default_factory=list)


@dataclass(frozen=True)
class Provenance:
    notes: list[str] = field(default_factory=list)  # on the data
    paths: tuple[Path, ...] = ()  # the files read, which are never overwritten
    identity: str = ""  # what the sample ID was, in words
    formula: str | None = None
    tuned_by: TunedBy | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """Results for Dask data are lazy Dask arrays."""

    method: Method
    layout: Layout
    preparation: Preparation
    solution: Solution
    provenance: Provenance
    moments: Moments | None = None  # of the training rows, if the route formed them: more rows can then be added
    streamed: bool = False  # whether the moments are saved too
    training: Study | None = None  # in their place, a reference to the rows
    calibration: Calibration | None = None  # what held-out rows showed of this very fit

    def __getstate__(self) -> dict[str, object]:
        """What is sent to a worker never holds the training rows."""
        return {each.name: getattr(self, each.name) for each in fields(self)} | {"training": None}

    @property
    def components(self) -> int:
        return self.solution.components

    @property
    def blocks(self) -> Mapping[str, "Model"]:
        """An ordinary model of Y for each block of X."""
        return {"X": self}

    @property
    def vote(self) -> Vote | None:
        """None where there is one answer."""
        return None

    def presence(self, rows: Matrix) -> np.ndarray:
        """Blocks × rows: whether the row has the block."""
        return np.ones((1, len(rows)), bool)

    def block_scores(self, data: NewData) -> np.ndarray:
        """Blocks × rows × components, with NaN where a row lacks a block, and 0 where a block lacks a component."""
        return np.asarray(self.scores(data))[None]

    def columns(self, side: str) -> Columns:
        """`side` is x or y, in either case."""
        return self.layout.x if _is_x(side) else self.layout.y

    def part(self, side: str) -> SideSolution:
        return self.solution.x if _is_x(side) else self.solution.y

    def with_formula(self, formula: str) -> "Model":
        return replace(self, provenance=replace(self.provenance, formula=formula))

    def with_y_chain(self, chain: Chain) -> "Model":
        return replace(self, preparation=replace(self.preparation, y=chain))

    def require_linear(self) -> None:
        if not self.method.linear:
            raise NotLinearError(
                "Attention PLS is not linear in X, so features have no weights. "
                "See `attention_weights` and `x_loadings_`."
            )

    def require_response(self) -> None:
        if self.method.response.is_absent:
            raise PLSError("PCA has no response, and so no coefficients, VIP or scores of Y.")

    def checked_count(self, n_components: int | None) -> int | None:
        """A number of components that the model can predict with. None stands for all."""
        if n_components is None:
            return None
        if not self.method.nested and n_components != self.components:
            raise PLSError(f"The components of {self.method.name} are fitted together, so all of them must be used.")
        if check_count("n_components", n_components) > self.components:
            raise PLSError(f"The model has {self.components} components, not {n_components}.")
        return n_components

    def needed(self) -> np.ndarray:
        """For each column of X, whether a prediction reads it."""
        if not self.method.linear:
            return np.ones(self.layout.x.width, bool)
        return self.preparation.x.needed(np.count_nonzero(self.solution.x.rotations, axis=1) > 0)

    @cached_property
    def layout_for_new_rows(self) -> Layout:
        return self.layout if (needed := self.needed()).all() else self.layout.needing(needed)

    def _matched(self, data: NewData) -> Matrix:
        return new_rows(data, self.layout_for_new_rows, self.method)

    def rows(self, data: NewData) -> Matrix:
        """New rows of X as they are, in the model's columns, with their metadata. A user's new study is a warning."""
        rows = self._matched(data)
        if rows.metadata and not isinstance(data, Matrix):
            for remark in self.remarks(rows):
                warn(remark)
        return rows

    def remarks(self, rows: Matrix) -> list[str]:
        """On the subjects and studies of new rows, which are refused if they seem misspelt."""
        design = self.method.design
        for name in filter(None, (design.subject, design.study)):
            refuse_case_twins(rows.metadata.get(name, np.zeros(0)), name)
        if design.study is None or design.study not in rows.metadata:
            return []
        return next(iter(self.blocks.values())).preparation.x.remarks(
            rows.take(np.flatnonzero(pd.notna(rows.metadata[design.study])))
        )

    def complete(self, rows: Matrix) -> np.ndarray:
        """Whether each row has all that a prediction needs, with nothing filled in."""
        complete = gaps_per_row(rows, self.method.execution) == 0
        for name in self.method.design.for_new_rows:
            complete &= pd.notna(rows.metadata[name])
        return complete

    def study_of(self, X: NewData | Study, y: Data | Table | Matrix | None, as_classes: bool = False) -> Study:
        """New rows with their responses, joined as in a fit. `as_classes` takes labels whatever the method."""
        design = self.method.design
        response: Data | Table | Matrix | None = y
        if is_mapping(X):
            rows = self.rows(X)
            X = rows_as_table(rows)
        elif design.for_training and not isinstance(X, Study | Matrix):
            table, response = identified(open_table(X, "X", self.layout.x.sources[0].read_options()), y)
            X = only_columns(with_metadata(table, design.for_new_rows), self.layout.x.given_names)
        needed = [name for source in (*self.layout.x.sources, *self.layout.y.sources) for name in source.columns or ()]
        classify, drop = as_classes or self.method.response.reads_labels, self.method.drops_unmatched
        study = from_arguments(X, response, classify, drop, needed)
        return study if as_classes else self.method.response.coded(study, self.layout.outcomes)

    def observed(self, study: Study) -> np.ndarray:
        """A study's numeric responses, in the units of their predictions."""
        y = match(study.y, self.layout.y.sources, self.method.name, "Y")
        return self.preparation.y.comparable(y, study.x, self.method.execution)

    def x_block(self, data: NewData) -> Matrix:
        """New rows of X, matched to the model's columns and prepared as the training rows were."""
        return self.preparation.x.on(self.rows(data), self.method.execution)

    def y_block(self, study: Study) -> Matrix:
        """A study's responses, likewise."""
        if self.layout.classes is not None:
            block = study.with_classes(self.layout.classes).y
        else:
            block = match(study.y, self.layout.y.sources, self.method.name, "Y")
        return self.preparation.y.on(replace(block, metadata=study.x.metadata), self.method.execution)

    def scores(self, data: NewData) -> np.ndarray:
        return self._from_scores(self.solution.scores, self.x_block(data), "Scores")

    def _from_scores(self, task: Callable[[np.ndarray], np.ndarray], block: Matrix, label: str) -> np.ndarray:
        """The results of a task that needs only the scores of each chunk."""
        return map_rows(task, block, self.method.execution, label, self.solution.takes_sparse)

    def score_pair(self, X: NewData | Study, y: Data | Matrix | None = None) -> ScorePair:
        self.require_response()
        study = self.study_of(X, y)
        x_scores = self.scores(study.x)
        y_scores = map_rows(self.solution.y.project, self.y_block(study), self.method.execution)
        y_scores = y_scores - x_scores @ self.solution.y_overlap()
        return ScorePair(x_scores, y_scores[:, : self.solution.y_components])

    def _of_few_rows(self, data: NewData, distance: str) -> np.ndarray | None:
        return self._few_rows.decisions(data, distance) if is_few_rows(data) and self._few_rows else None

    @cached_property
    def _few_rows(self) -> FewRows | None:
        is_plain = self.method.linear and not self.method.design.for_new_rows
        return FewRows.of(self.preparation, self.solution) if is_plain else None

    def decisions(self, data: NewData, n_components: int | None = None, distance: str | None = None) -> np.ndarray:
        """A value per row and class, largest for the class chosen. By default, with the method's distance."""
        distance = distance or self.method.distance
        if n_components is None and (quick := self._of_few_rows(data, distance)) is not None:
            return quick
        if self.method.response.is_outcome and n_components not in (None, self.components):
            raise PLSError("The final model of an outcome rests on all the components. Fit one with fewer.")
        predictor, rows = self.solution.predictor(self.checked_count(n_components)), self.rows(data)
        task = partial(decisions_of, self.solution, predictor, distance)
        values = self._from_scores(task, self.preparation.x.on(rows, self.method.execution), "Predicting")
        return self.preparation.y.restorer(rows, self.layout.y.width)(values) if distance == "max" else values

    def responses(self, data: NewData, n_components: int | None = None) -> np.ndarray:
        """A column for each response or, for classes, each predicted indicator."""
        return self.decisions(data, n_components, "max")

    def class_codes(self, data: NewData, n_components: int | None = None, distance: str | None = None) -> np.ndarray:
        if is_few_rows(data) or not self.preparation.y.only_fills:
            return self.decisions(data, n_components, distance).argmax(axis=1)
        predictor = self.solution.predictor(self.checked_count(n_components))
        task = partial(_class_codes, self.solution, predictor, distance or self.method.distance)
        return self._from_scores(task, self.x_block(data), "Predicting")

    def predict(self, data: NewData, n_components: int | None = None) -> np.ndarray:
        """Responses in the shape that they were fitted in, or classes."""
        classes = self.layout.classes
        if classes is None:
            values = self.responses(data, n_components)
            if self.layout.outcomes is not None and "cut" in (learnt := self.preparation.y.steps[0].learnt):
                return self.layout.outcomes[(np.asarray(values)[:, 0] >= learnt["cut"]).astype(int)]
            return values[:, 0] if self.layout.vector else values
        codes = self.class_codes(data, n_components)
        return codes.map_blocks(classes.take, meta=classes[:0]) if is_dask(codes) else classes[codes]

    def coefficients(self) -> np.ndarray:
        """Features × responses, for the prepared columns in their own units."""
        self.require_linear()
        self.require_response()
        return self.solution.coefficients() * self._of_final_model("slope", 1.0)

    def intercept(self) -> np.ndarray:
        return self._of_final_model("intercepts", self.solution.y.mean) - self.solution.x.mean @ self.coefficients()

    def _of_final_model(self, name: str, otherwise: np.ndarray | float) -> np.ndarray | float:
        """For an outcome, the coefficients are of its risk, and not of the residuals that the solver got."""
        return self.preparation.y.steps[0].learnt[name].mean() if self.method.response.is_outcome else otherwise


def rows_as_table(rows: Matrix) -> Table:
    return Table(rows.name, rows, rows.columns, rows.sample_ids, metadata=dict(rows.metadata), alleles=rows.alleles)


def count_for(block: Model, count: int | None) -> int | None:
    """A block that has fewer components than that uses all of its own."""
    return count if count is not None and count < block.components else None


def _is_x(side: str) -> bool:
    check_choice("side", side.lower() if side in ("X", "Y") else side, ("x", "y"))
    return side in ("x", "X")


def decisions_of(solution: Solution, predictor: Predictor, distance: str, chunk: np.ndarray) -> np.ndarray:
    """They are finite if and only if the chunk is, which is how `map_rows` finds a bad cell."""
    scores = solution.scores(chunk)
    if not np.isfinite(scores if scores.size else chunk).all():
        return np.full((len(chunk), len(predictor.mean)), np.nan)
    values = predictor.decisions(scores, distance)
    return values if distance == "max" else np.maximum(values, -1e300)


def _class_codes(solution: Solution, predictor: Predictor, distance: str, chunk: np.ndarray) -> np.ndarray:
    values = decisions_of(solution, predictor, distance, chunk)
    return values[:, 0] if np.isnan(values).any() else values.argmax(axis=1)


@runtime_checkable
class HoldsModel(Protocol):
    """A door to a model: a fitted estimator, or the result of one of R's functions."""

    def __pls_model__(self) -> Model: ...


def model_of(fitted: Model | HoldsModel) -> Model:
    if isinstance(fitted, Model):
        return fitted
    if not isinstance(fitted, HoldsModel):
        raise PLSError(f"Expected a fitted pyplsgroup model, not {fitted!r:.60}.")
    return fitted.__pls_model__()


def opened_tables(data: Mapping[str, Data | Table], layout: Layout, names: list[str]) -> dict[str, Table]:
    """The entries that may be tables of samples: the rest may be groups, say."""
    sources = {source.name: source for source in (*layout.metadata_sources, *layout.x.sources)}
    tables = {}
    for name, value in data.items():
        if name in sources:
            tables[name] = open_table(value, name, sources[name].read_options())
        elif isinstance(value, Table) or is_frame(value) or name in map(column_of, names):
            tables[name] = open_table(value, name)
    return tables


def new_rows(data: NewData, layout: Layout, method: Method) -> Matrix:
    """Metadata are found by name: in the one table, or in any table of a mapping."""
    names, sources = method.design.for_new_rows, layout.x.sources
    if not names or isinstance(data, Matrix):
        return match(data, sources, method.name)
    if not is_mapping(data):
        (table,) = identify([open_table(data, "X", sources[0].read_options())])
        return match(with_metadata(table, names), sources, method.name)
    opened, first = opened_tables(data, layout, names), sources[0].name
    tables = dict(zip(opened, identify(list(opened.values())), strict=True))
    if first not in tables:
        return match(tables, sources, method.name)
    sheets = dict.fromkeys(holder_of(name, tables[first], tables)[0] for name in names)
    named = align([tables[first], *(sheet for sheet in sheets if sheet is not tables[first])]).rows[0]
    rows = match(tables | {first: with_metadata(tables[first], names, tables)}, sources, method.name)
    return rows if named is None or len(sources) > 1 else rows.take(named)  # as in a fit to part of a cohort
