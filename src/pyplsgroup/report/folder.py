"""The results folder: what a run may write there, and putting it in place."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import PLSError
from ..runtime.files import check_writable, files_under, refuse_inputs, scratch_folder, swap, writing_in
from ..runtime.ownership import alone_in, replaceable, write_checksums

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


def _making_way(folder: Path, names: list[str], inputs: Iterable[Path]) -> list[Path]:
    """The files that must go, none of which is the user's or an input."""
    if (figures := folder / FIGURES).is_symlink() or (figures.exists() and not figures.is_dir()):
        raise PLSError(f"{figures} is in the way: the figures need an ordinary folder of that name.")
    refuse_inputs([folder / name for name in names], inputs)
    earlier = replaceable(folder, names)
    refuse_inputs(earlier, inputs)
    return earlier


def check_folder(folder: Path, names: list[str], inputs: Iterable[Path] = ()) -> None:
    """Refuse now what `replacing_results` would refuse after the work. Nothing is left on disk."""
    with writing_in(folder):
        if folder.exists() and not folder.is_dir():
            raise PLSError(f"{folder} is a file, but the results need a folder.")
        check_writable(folder)
        if folder.exists():
            with alone_in(folder):
                _making_way(folder, names, inputs)


@contextmanager
def replacing_results(folder: Path, inputs: Iterable[Path]) -> Iterator[Path]:
    """A scratch folder whose files take the place of all the last run's, when the block succeeds."""
    with scratch_folder(folder) as stage:
        yield stage
        write_checksums(stage)
        with alone_in(folder):
            swap(stage, folder, _making_way(folder, files_under(stage), inputs))
