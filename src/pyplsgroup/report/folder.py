"""The results folder: what a run may write there."""

from collections.abc import Iterable
from pathlib import Path

from ..errors import PLSError
from ..runtime.files import writing_in
from ..runtime.ownership import Outputs

FIGURES = "figures"  # the folder that has them, each beside its numbers
# The stems of the tables that any model, and each section of a spec, may give.
TABLES = {
    "model": (
        *("components", "coefficients", "vip", "weights_x", "weights_y", "loadings_x", "loadings_y"),
        *("scores_x", "scores_y", "canonical_coefficients_x", "canonical_coefficients_y"),
        *("signature", "selected", "selected_y", "selected_groups", "selected_groups_y"),
    ),
    "test": ("predictions", "test_details", "test_confusion"),
    "validate": (
        *("validation", "validation_details", "validation_predictions"),
        *("validation_confusion", "validation_choices", "validation_blocks"),
    ),
    "tuning": ("tuning",),
    "permutation": ("permutation", "permutation_figures", "permutation_null"),
    "stability": ("stability_features", "stability_groups", "stability_y_features", "stability_y_groups"),
    "bootstrap": ("bootstrap_x_weights", "bootstrap_y_weights", "bootstrap_y_correlations", "bootstrap_coefficients"),
}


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
