"""The columns that a spec's `report` names. They are looked up after the model is bound, and so cannot change it."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..data.join.align import align
from ..data.metadata import MARKERS, as_labels, check_markers, column_of, read_metadata
from ..errors import PLSError
from ..report.results import LEADING, Annotations
from .binding import Bound
from .columns import covariates_in
from .groups import feature_column
from .methods import covariate_names
from .nodes import Spec
from .scope import ID, Scope
from .words import pointing_at


def _classes_name(bound: Bound) -> str | None:
    source = bound.label_source
    if source is None:
        return None
    return str(source.columns[0]) if source.columns and len(source.columns) == 1 else "Class"


def _fitted_rows(bound: Bound) -> np.ndarray:
    """Among those that are bound, of which `missing` may drop some."""
    numbered = replace(bound.study, subjects=np.arange(len(bound.study)))
    return np.asarray(bound.method.study_of(numbered, None).subjects)


def _table_rows(scope: Scope, bound: Bound, name: str) -> np.ndarray:
    """A table's row for each bound sample. One that the model does not use may lack some, which get -1."""
    lead = next(iter(bound.rows))
    places = np.arange(len(scope.table(name)))
    if name not in bound.rows:
        mine, theirs = align([scope.table(lead), scope.table(name)], drop=True).rows
        found = np.full(len(scope.table(lead)), -1)
        found[slice(None) if mine is None else mine] = places if theirs is None else theirs
        places, name = found, lead
    return places if bound.rows[name] is None else places[bound.rows[name]]


def _sample_column(scope: Scope, bound: Bound, name: str | None) -> pd.Series | None:
    """For the fitted rows. `class` stands for the classes, unless a column has that name."""
    if name is None:
        return None
    try:
        pick = scope.find_labels(name if name == column_of(name) else column_of(name))
    except PLSError:
        if name.lower() != "class" or bound.study.labels is None:
            raise
        labels = bound.study.gathered().take(_fitted_rows(bound)).labels
        assert labels is not None
        return pd.Series(labels.classes[labels.codes], name=_classes_name(bound))
    table, column = scope.table(pick.table), int(pick.columns[0])
    with pointing_at(name):
        values = as_labels(scope.labels(pick)) if column == ID else read_metadata(table, column, name)
        rows = _table_rows(scope, bound, pick.table)[_fitted_rows(bound)]
    header = name if table.columns is None or column == ID else table.columns[column]
    return pd.Series(values, name=str(header)).reindex(rows).reset_index(drop=True)


def _default_marker(bound: Bound) -> pd.Series | None:
    """The studies of a model that has them, so that a batch effect shows."""
    name = bound.method.design.study
    if name is None or len(pd.unique(bound.study.x.metadata[name])) > len(MARKERS):
        return None
    return pd.Series(bound.study.x.metadata[name][_fitted_rows(bound)], name=name.split("$", 1)[-1])


def _associated(spec: Spec, scope: Scope, bound: Bound) -> list[pd.Series]:
    if "associate" not in spec.report:
        return []
    names = covariate_names(covariates_in(scope, spec.report["associate"]))
    return [column for name in names if (column := _sample_column(scope, bound, name)) is not None]


def annotations(spec: Spec, scope: Scope, bound: Bound) -> Annotations:
    settings = spec.report
    associated = _associated(spec, scope, bound)
    colour, marker, labels = settings.get("colour"), settings.get("marker"), settings.get("labels")
    markers = _default_marker(bound) if marker is None and colour is None else _sample_column(scope, bound, marker)
    if marker is not None and markers is not None:
        with pointing_at(marker):
            check_markers(markers)
    of_features = (
        None
        if labels is None
        else feature_column(
            scope,
            labels,
            bound.study.x.columns,
            bound.study.x.shape[1],
            [source.name for source in bound.study.x_sources],
            bound.rows,
        )
    )
    of_samples = _sample_column(scope, bound, labels) if of_features is None else None
    return Annotations(
        classes_name=_classes_name(bound),
        colour=associated[0]
        if associated and colour is None and not spec.formula.y.terms
        else _sample_column(scope, bound, colour),
        associated=associated,
        marker=markers,
        sample_labels=None if of_samples is None else pd.Series(as_labels(of_samples.to_numpy())),
        feature_labels=of_features,
        components=settings.get("components", LEADING),
        with_pdf=settings.get("pdf", False),
        sections=spec.sections,
        test_conditions=" and ".join(map(str, spec.test_conditions())).replace('"', ""),
    )
