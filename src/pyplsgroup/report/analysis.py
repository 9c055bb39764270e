"""The result of a run, and its folder."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..data.study import Study
from ..model.model import Model
from ..model.persistence import writing
from ..model.summary import card, headline, model_tables
from ..runtime.files import PathLike, files_under
from ..runtime.forking import apart
from ..runtime.parallel import default_threads
from ..runtime.process import collector_paused
from ..validation.bootstrap import Bootstrap
from ..validation.cross_validation import Validation
from ..validation.permutation import Permutation
from ..validation.stability import Stability
from ..validation.test_set import Evaluation
from ..validation.tuning import Tuning
from .answer import answer, essentials, in_brief, in_full
from .record import json_text, record
from .results import Annotations, Results, results_in
from .tables import tables, write_csv

if TYPE_CHECKING:
    from ..estimators.base import Estimator
    from .figures import Exhibit


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """What `pyplsgroup.run` returns: the model, and a result for each section of the spec.

    Attributes
    ----------
    model : estimator
        Fitted to the training rows.
    metrics : dict
        What metrics.json holds.
    spec : str
        The spec as it was carried out. Saved as a .pls file, it repeats the run.
    seed : int
        The seed of the cross-validation's folds.
    tuning : Tuning or None
        As from `tune`, if the formula marks something to tune.
    validation : Validation or None
        As from `cross_validate`, if the spec has a `validate` section.
    test : Evaluation or None
        The `predictions` and `metrics` of the test set, if the spec has one.
    stability : Stability or None
        As from `stability`, if the spec has that section.
    permutation : Permutation or None
        As from `permutation_test`, likewise.
    bootstrap : Bootstrap or None
        As from `bootstrap`, likewise.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> import pyplsgroup as pls
    >>> folder = TemporaryDirectory()
    >>> spec = Path(folder.name, "iris.yaml")
    >>> _ = spec.write_text("{data: {dataset: iris}, model: 'target ~ ., method=PLS-DA', test: {fraction: 0.2}}")
    >>> analysis = pls.run(spec)
    >>> analysis.test.metrics["n"], analysis.bootstrap is None
    (30, True)
    >>> folder.cleanup()
    """

    _fitted: Model
    spec: str
    seed: int
    _study: Study
    _inputs: tuple[Path, ...]  # the files read, which are never overwritten
    tuning: Tuning | None = None
    validation: Validation | None = None
    test: Evaluation | None = None
    stability: Stability | None = None
    permutation: Permutation | None = None
    bootstrap: Bootstrap | None = None
    _annotations: Annotations = field(default_factory=Annotations)

    def _results(self) -> Results:
        return Results(
            model=self._fitted,
            spec=self.spec,
            seed=self.seed,
            study=self._study,
            tuning=self.tuning,
            validation=self.validation,
            test=self.test,
            stability=self.stability,
            permutation=self.permutation,
            bootstrap=self.bootstrap,
            annotations=self._annotations,
        )

    @cached_property
    def model(self) -> "Estimator":
        """The fitted estimator. If it was tuned, this is `tuning.model`."""
        if self.tuning is not None:
            return self.tuning.model
        from ..estimators.loading import estimator_of

        return estimator_of(self._fitted)

    @property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds: an entry for the model and each section, then `notes`, `seed` and `versions`."""
        return record(self._results())

    def summary(self, details: bool = False) -> str:
        """The answer, what was done, and every warning and note, on one screen.

        Parameters
        ----------
        details : bool, default False
            Describe the model and each section's result in full instead, with their tables.

        Returns
        -------
        str
            What `pyplsgroup run` prints.
        """
        return in_full(self._results()) if details else in_brief(self._results())

    __repr__ = summary

    def _repr_html_(self) -> str:
        results = self._results()
        found, tables = answer(results), model_tables(self._fitted)
        if self.validation is not None:
            tables |= self.validation.tables()
        return card(headline(self._fitted), found.lines, tables, found.warnings, found.notes, essentials(results))

    def save(self, out: PathLike) -> list[str]:
        """Write the results folder: model.npz, the tables as CSV, the figures, metrics.json and report.html.

        Parameters
        ----------
        out : str or path
            The folder, which is made if need be. Earlier results there stay whole until every new file is on disk.
            A file that no earlier run wrote, or that was changed since, is never replaced: that is an error.

        Returns
        -------
        list of str
            The names of the model's file, the tables and the figures, as under "files" in metrics.json.
        """
        return write_results(self._results(), Path(out), self._inputs)


def _write_tables(by_file: dict[str, pd.DataFrame], folder: Path) -> None:
    for name, table in by_file.items():
        write_csv(table, folder / name, max(1, default_threads() - 1))  # drawing has the other


def _written(exhibit: "Exhibit", folder: Path) -> "Exhibit":
    path, figure = folder / exhibit.stem, exhibit.figure
    path.parent.mkdir(exist_ok=True)
    path.with_suffix(".svg").write_text(figure.svg, "utf-8")
    if figure.pdf is not None:
        path.with_suffix(".pdf").write_bytes(figure.pdf)
    write_csv(figure.table, path.with_suffix(".csv"))
    return exhibit


def write_results(results: Results, folder: Path, inputs: Iterable[Path]) -> list[str]:
    """Gives the names of all the files but the page and metrics.json. `inputs` are never overwritten."""
    with results_in(folder, inputs).staged() as stage:
        writing.save(results.model, stage / "model.npz")
        by_file = {f"{name}.csv": table for name, table in tables(results).items()}
        with apart(partial(_write_tables, by_file, stage), results.workers):
            with collector_paused():
                from . import figures
            with figures.drawing(results) as drawn:
                from . import page

                exhibits = [_written(exhibit, stage) for exhibit in drawn]
            text = page.render(results, exhibits, sorted(["model.npz", *by_file]))
        written = files_under(stage)
        (stage / "report.html").write_text(text, "utf-8", "backslashreplace")
        (stage / "metrics.json").write_text(json_text(record(results) | {"files": written}) + "\n", "utf-8")
    return written
