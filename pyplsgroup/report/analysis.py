"""The result of a run, and its folder."""

import json
import math
import platform
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.study import Study
from ..estimators import summary
from ..runtime.files import PathLike, staged
from ..validation.crossval import Validation
from ..validation.permutation import Permutation
from ..validation.resampling import Bootstrap, Stability
from ..validation.testing import Evaluation
from ..validation.tuning import Tuning
from .tables import tables, write_csv


def _plain(value: Any) -> Any:
    """As strict JSON: NaN becomes null."""
    if isinstance(value, pd.DataFrame):
        value = value.reset_index().to_dict("records")
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _earlier_results(folder: Path) -> list[Path]:
    """The files that the last run wrote here, by its own list. Nothing else in the folder is ever removed."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        listed = json.loads((folder / "metrics.json").read_text("utf-8"))["files"]
        return [path for path in folder.glob("*.csv") if path.name in listed]
    return []


@dataclass(frozen=True, eq=False, repr=False)
class Analysis:
    """The fitted `model`, with a result for each section of the spec and None for the others."""

    model: Any
    spec: str
    seed: int
    _samples: Study
    _inputs: tuple[Path, ...]
    tuning: Tuning | None = None
    validation: Validation | None = None
    test: Evaluation | None = None
    stability: Stability | None = None
    permutation: Permutation | None = None
    bootstrap: Bootstrap | None = None

    @property
    def metrics(self) -> dict[str, Any]:
        """What metrics.json holds."""
        model = self.model
        about = {"method": summary.method_name(model), "formula": model._state.formula, "ncomp": model.n_components_}
        about |= {"samples": model._model.n, "features": model.n_features_in_, "route": model.route_}
        found: dict[str, Any] = {"model": about | {"components": summary.component_table(model)}}
        fields = {
            "tuning": ("scheme", "measure", "best", "optimistic_score", "baseline", "beats_baseline"),
            "validation": (
                "scheme",
                "nested",
                "measure",
                "score",
                "standard_error",
                "baseline",
                "beats_baseline",
                "table",
                "notes",
            ),
            "test": ("notes",),
            "stability": ("n", "fraction"),
            "permutation": ("measure", "score", "p_value", "components"),
            "bootstrap": ("n", "level"),
        }
        for name, keys in fields.items():
            if result := getattr(self, name):
                found[name] = getattr(result, "metrics", {}) | {key: getattr(result, key) for key in keys}
        packages = (
            "pyplsgroup",
            "numpy",
            "scipy",
            "numba",
            "scikit-learn",
            "pandas",
            *("jax", "optax") * (not model._linear),
        )
        versions = {"python": platform.python_version()} | {name: version(name) for name in packages}
        return _plain(found | {"notes": summary.notes(model), "seed": self.seed, "versions": versions})

    def _json(self, **more: Any) -> str:
        return json.dumps(self.metrics | more, indent=2, allow_nan=False)

    def summary(self) -> str:
        parts = (self.model, self.tuning, self.validation, self.permutation, self.stability, self.bootstrap, self.test)
        return "\n\n".join(part.summary() for part in parts if part is not None)

    __repr__ = summary

    def save(self, out: PathLike) -> None:
        """Write the results folder. Earlier results there stay whole until every new file is on disk."""
        from .page import render

        folder = Path(out)
        with staged(folder, self._inputs, _earlier_results(folder)) as stage:
            self.model.save(stage / "model.npz")
            for name, table in tables(self):
                write_csv(table, stage / f"{name}.csv")
            written = sorted(path.name for path in stage.iterdir())
            (stage / "report.html").write_text(render(self, written), "utf-8")
            (stage / "metrics.json").write_text(self._json(files=written) + "\n", "utf-8")
