"""What a run found, as the tables and the page are made from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from ..data import cluster
from ..data.study import Study
from ..errors import PLSError
from ..model.associations import explained_by
from ..model.inspection import COLUMNS, Features
from ..model.model import Model
from ..preprocessing.missing import gaps_per_column, imputation_for
from ..responses.numbers import mean_squares
from ..runtime.files import Outputs, writing_in
from ..runtime.parallel import default_threads
from ..validation.bootstrap import Bootstrap
from ..validation.cross_validation import Validation
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.test_set import Evaluation
from ..validation.tuning import Tuning

LEADING = 3  # components, of which every pair is plotted
FIGURES = "figures"  # the folder that has them, each beside its numbers
# The stems of the tables that any model, and each section of a spec, may give.
TABLES = {
    "model": (
        *("components", "effects", "coefficients", "vip", "weights_x", "weights_y", "loadings_x", "loadings_y"),
        *("scores_x", "scores_y", "canonical_coefficients_x", "canonical_coefficients_y"),
        *("associations", "signature", "selected", "selected_y", "selected_groups", "selected_groups_y"),
    ),
    "test": ("predictions", "test_details", "test_confusion", "test_gains", "test_operating_point"),
    "validate": (
        *("validation", "validation_details", "validation_predictions"),
        *("validation_confusion", "validation_choices", "validation_blocks", "validation_studies"),
        *("validation_gains", "validation_operating_point"),
    ),
    "tuning": ("tuning", "alternatives"),
    "permutation": ("permutation", "permutation_figures", "permutation_null"),
    "stability": ("stability_features", "stability_groups", "stability_y_features", "stability_y_groups"),
    "bootstrap": ("bootstrap_x_weights", "bootstrap_y_weights", "bootstrap_y_correlations", "bootstrap_coefficients"),
}


@dataclass(frozen=True, eq=False)
class Annotations:
    """The sample columns have a value for each fitted row, and their header as their name."""

    classes_name: str | None = None  # the header of the response, if it is classes
    colour: pd.Series | None = None  # by default, the response
    marker: pd.Series | None = None  # by default, the classes
    sample_labels: pd.Series | None = None  # by default, the IDs
    feature_labels: np.ndarray | None = None  # one for each column of X; a gap stands for its name
    associated: Sequence[pd.Series] = ()
    components: int = LEADING
    with_pdf: bool = False
    sections: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # as written; no `test` if it is files
    test_conditions: str = ""  # that held the test rows out


@dataclass(frozen=True, eq=False)
class Results:
    """A section that the spec does not have is None."""

    model: Model
    spec: str
    seed: int
    study: Study  # the rows that were fitted
    tuning: Tuning | None
    validation: Validation | None
    test: Evaluation | None
    stability: Stability | None
    permutation: Permutation | None
    bootstrap: Bootstrap | None
    annotations: Annotations

    @property
    def workers(self) -> int:
        """The processes that may share the writing. One, if the data lie on a device or a cluster."""
        execution = self.model.method.execution
        is_elsewhere = execution.device != "cpu" or cluster.is_wanted([self.study.x, self.study.y])
        return 1 if is_elsewhere else execution.threads or default_threads()

    @cached_property
    def block_scores(self) -> np.ndarray:
        """Blocks × rows × components, for the rows that were fitted. They take a pass over the data."""
        return self.model.block_scores(self.study.x)

    @cached_property
    def associations(self) -> pd.DataFrame | None:
        columns = self.annotations.associated
        return explained_by(self.model, self.block_scores, columns) if columns and self.model.components else None

    @cached_property
    def features(self) -> Features:
        """Of X. Finding the class in which each is highest takes a pass over the data."""
        features = Features.of(self.model, "X", self.annotations.feature_labels)
        has_classes = self.model.method.linear and self.model.method.response.reads_labels
        return features.with_classes(self.study.x, self.study.kinds if has_classes else None)

    @cached_property
    def signature(self) -> pd.DataFrame | None:
        """A row for each weight that is not 0. `stability` is the share of subsamples that selected it at all."""
        if not self.model.method.linear:
            return None
        keys, stability = ["block", "place"], self.stability
        known = self.features.table[keys].assign(
            stability=np.nan if stability is None else stability.features["frequency"].to_numpy()
        )
        if stability is not None and stability.fdr is not None:
            known["q_value"] = stability.features["q_value"].to_numpy()
        if imputation_for(self.model.method.missing):
            gaps = gaps_per_column(self.study.x, self.model.method.execution) / len(self.study)
            known["imputed"] = np.concatenate([gaps[block.columns] for block in self.model.layout.blocks.values()])
        table = self.features.signature.merge(known, "left", keys)
        further = list(known.columns.drop(keys))
        if stability is not None and stability.fdr is not None and stability.groups is not None:
            groups = (
                stability.groups.reset_index().reindex(columns=["block", "group", "q_value"]).astype({"block": object})
            )
            by_group = {
                (None if pd.isna(block) else block, name): q for block, name, q in groups.itertuples(index=False)
            }
            table["group_q_value"] = [
                by_group.get((None if pd.isna(block) else block, name), np.nan)
                for block, name in zip(table["block"], table["main_group"], strict=True)
            ]
            further.insert(2, "group_q_value")
        return table[[*COLUMNS, *further]]

    @cached_property
    def training_rmse(self) -> float | None:
        """For one numeric response, in the units of its held-out errors."""
        model = self.model
        if "rmse" not in model.method.response.measures or model.layout.y.width > 1 or self.validation is None:
            return None
        errors = mean_squares(
            model.observed(self.study), np.asarray(model.responses(self.study.x)), self.study.x.weights
        )
        return float(np.sqrt(errors[0]))

    @cached_property
    def sample_names(self) -> pd.Index:
        """What the figures call the rows that were fitted."""
        names, labels = self.study.x.sample_names(), self.annotations.sample_labels
        return names if labels is None else pd.Index(labels.where(labels.notna(), names), name="sample")


def possible_files(sections: Iterable[str]) -> list[str]:
    tables = [f"{stem}.csv" for section in ("model", *sections) for stem in TABLES[section]]
    return ["model.npz", "report.html", "metrics.json", *tables]


def results_in(folder: Path, inputs: Iterable[Path]) -> Outputs:
    with writing_in(folder):
        if folder.exists() and not folder.is_dir():
            raise PLSError(f"{folder} is a file, but the results need a folder.")
        if (figures := folder / FIGURES).is_symlink() or (figures.exists() and not figures.is_dir()):
            raise PLSError(f"{figures} is in the way: the figures need an ordinary folder of that name.")
    return Outputs(folder, tuple(inputs), are_results=True)


def check_folder(folder: Path, names: list[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse now what would be refused after the work."""
    results_in(folder, inputs).check(names)
