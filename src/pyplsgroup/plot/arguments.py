"""What a user passes to a plot, as the figures take it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeAlias, cast, runtime_checkable

import numpy as np
import pandas as pd

from ..data.join.align import align
from ..data.matrix import Matrix
from ..data.metadata import read_metadata
from ..data.study import Study
from ..data.table import Data, Table, as_text
from ..errors import PLSError, check_choice, listing
from ..io.opening import open_table
from ..model.inspection import Features
from ..model.model import HoldsModel, Model, NewData, model_of
from ..runtime.docstrings import parameters_from
from .styles import Samples

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline


@runtime_checkable
class HasModel(Protocol):
    """The result of `run` or of `tune`."""

    @property
    def model(self) -> object: ...


Fitted: TypeAlias = "Model | HoldsModel | HasModel | Pipeline"
FeatureLabels: TypeAlias = "Mapping[str, str] | pd.Series"


PARAMETERS = """
model : estimator or Pipeline
    Fitted.
result : Validation or Evaluation
    From `cross_validate`, or the `test` of a run.
X : array, data frame, path or mapping
    The samples, which may be new ones.
y : array, series or path, optional
    Their classes, or a numeric response.
component : int, default 1
    Counted from 1.
components : pair of int, default (1, 2)
    Counted from 1.
response : str, optional
    Its name, if there are several. By default, the first.
top : int
    The most to show.
block : str, optional
    One of several blocks of X. By default, all of them.
colour : array or series, optional
    Another column about the samples. It is joined to X as y is.
labels : mapping or Series, optional
    What to call the features, by their names.
bootstrap : Bootstrap, optional
    From `bootstrap` of this model. Its intervals are drawn.
ax : matplotlib.axes.Axes, optional
    Where to draw. By default, on a new figure.
"""
documented = parameters_from(PARAMETERS, Returns="matplotlib.axes.Axes")


class Sampled(NamedTuple):
    rows: Matrix
    study: Study | None  # if their responses were given
    samples: Samples


def check_block(model: Model, block: str | None) -> None:
    if block is None:
        return
    if not model.layout.named_blocks:
        raise PLSError(f"`block` is for a model of several blocks, and this is {model.method.label}.")
    check_choice("block", block, model.blocks)


def block_of(model: Model, block: str | None) -> Model:
    """The model of one of several blocks. None stands for the whole."""
    check_block(model, block)
    return model if block is None else model.blocks[block]


def sample_column(rows: Matrix, given: Data | None, what: str) -> pd.Series | None:
    """Joined to the rows as a response would be."""
    if given is None:
        return None
    joined = align([Table(rows.name, rows, rows.columns, rows.sample_ids), open_table(given, what)])
    table, own_rows = joined.tables[1], joined.rows[1]
    if len(columns := table.data_columns()) != 1:
        raise PLSError(f"`{what}` takes one column, and {table.name} has {len(columns)}.")
    values = read_metadata(table, int(columns[0]), what)
    name = what if table.columns is None else table.columns[columns[0]]
    return pd.Series(values if own_rows is None else values[own_rows], name=name)


@dataclass(frozen=True)
class Given:
    """A model, with the steps that came before it in a pipeline."""

    model: Model
    front: "Pipeline | None" = None

    @classmethod
    def of(cls, fitted: Fitted) -> "Given":
        if isinstance(fitted, HasModel):
            fitted = cast(Fitted, fitted.model)
        if not isinstance(fitted, Model | HoldsModel):
            from sklearn.pipeline import Pipeline

            if isinstance(fitted, Pipeline):
                steps = [(name, step) for name, step in fitted.steps[:-1] if step not in (None, "passthrough")]
                return cls(model_of(fitted[-1]), Pipeline(steps) if steps else None)
        return cls(model_of(cast(HoldsModel, fitted)))

    def data(self, X: NewData) -> NewData:
        """As the model itself takes them. A frame's samples keep their names."""
        if self.front is None:
            return X
        values = self.front.transform(X)
        return (
            pd.DataFrame(values, X.index) if isinstance(X, pd.DataFrame) and isinstance(values, np.ndarray) else values
        )

    def rows(self, X: NewData) -> Matrix:
        return self.model.rows(self.data(X))

    def sampled(self, X: NewData, y: Data | None, colour: Data | None = None, marker: Data | None = None) -> Sampled:
        """Text in y is taken for classes, whatever the method."""
        study, title = None, None
        if y is not None:
            table = open_table(y, "Y")
            study = self.model.study_of(self.data(X), table, as_classes=bool(table.text))
            if table.columns is not None and len(columns := table.data_columns()) == 1:
                title = table.columns[columns[0]]
        rows = self.rows(X) if study is None else self.model.rows(study.x)
        samples = Samples.of(self.model, rows, study, title)
        samples = samples.shown_by(sample_column(rows, colour, "colour"), sample_column(rows, marker, "marker"))
        return Sampled(rows, study, samples)

    def _names_from_front(self) -> np.ndarray | None:
        """Steps that give bare arrays still know which columns they kept, unless they are the user's own."""
        if self.front is None or self.model.layout.x.given_names is not None:
            return None
        if not all(hasattr(step, "get_feature_names_out") for _, step in self.front.steps):
            return None
        return np.asarray(self.front.get_feature_names_out(), object)

    def features(self, side: str = "x", labels: "FeatureLabels | None" = None) -> Features:
        side = self.model.columns(side).side
        features = Features.of(self.model, side, self._names_from_front() if side == "X" else None)
        if labels is None:
            return features
        given = pd.Series(labels)
        given = given.set_axis(as_text(given.index))
        found = given[~given.index.duplicated()].reindex(features.labels).to_numpy(object)
        if pd.isna(found).all():
            raise PLSError(f"`labels` names none of the features, which are {listing(features.labels, 3)}.")
        return replace(features, labels=np.where(pd.isna(found), features.labels, found))

    def classed_features(
        self, X: "NewData | None", y: Data | None, side: str, block: str | None, labels: "FeatureLabels | None"
    ) -> Features:
        """With the class in which each is highest, if X and y are given and y is classes."""
        features = self.features(side, labels)
        check_block(self.model, block)
        if (X is None) != (y is None):
            raise PLSError("To colour the features by class, give both X and y.")
        if X is not None and features.side == "X":
            rows, study, _ = self.sampled(X, y)
            assert study is not None
            features = features.with_classes(rows, study.labels)
        return features if block is None or features.side == "Y" else features.blocks[block]
