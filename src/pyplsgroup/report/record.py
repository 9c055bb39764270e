"""metrics.json: a run's figures, for programs to read."""

import json
import math
import platform
from collections.abc import Mapping
from importlib.metadata import version

import numpy as np
import pandas as pd

from ..model.model import Model
from ..model.risk import Risk
from ..model.summary import component_table, explained_in_all, notes, preparation
from ..solver.prediction import Vote
from ..validation.bootstrap import Bootstrap
from ..validation.cross_validation import Validation
from ..validation.metrics import MEANINGS
from ..validation.permutation import Permutation
from ..validation.test_set import Evaluation
from ..validation.tuning import Tuning
from .results import Results


def _plain(value: object) -> object:
    """As strict JSON: a table becomes a list of rows, and NaN becomes null."""
    if isinstance(value, pd.DataFrame):
        value = value.reset_index().to_dict("records")
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic | np.ndarray):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def versions(model: Model) -> dict[str, str]:
    """Of the software that the results depend on."""
    packages = ["pyplsgroup", "numpy", "scipy", "numba", "scikit-learn", "pandas"]
    if not model.method.linear:
        packages += ["jax", "optax"]
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def _of_model(model: Model) -> dict[str, object]:
    return {
        "method": model.method.label,
        "formula": model.provenance.formula,
        "ncomp": model.components,
        "samples": model.solution.size.rows,
        "features": model.layout.x.width,
        "preparation": preparation(model),
        "route": model.solution.route,
        **explained_in_all(model),
        "components": component_table(model),
        **({"effects": Risk.of(model).effects()} if model.method.response.is_outcome else {}),
        **({} if model.vote is None else _of_vote(model, model.vote)),
    }


def _of_vote(model: Model, vote: Vote) -> dict[str, object]:
    blocks = [
        {"block": name, "features": model.blocks[name].layout.x.width, "vote_weight": weight}
        for name, weight in vote.weights.items()
    ]
    return {"vote": vote.rule, "blocks": blocks}


def _of_tuning(tuning: Tuning) -> dict[str, object]:
    return {
        "scheme": tuning.scheme,
        "measure": tuning.measure,
        "best": tuning.best,
        "optimistic_score": tuning.optimistic_score,
        "baseline": tuning.baseline,
        "beats_baseline": tuning.beats_baseline,
        **({} if tuning.alternatives is None else {"alternatives": tuning.alternatives}),
        "notes": tuning.notes,
    }


def _of_validation(validation: Validation) -> dict[str, object]:
    return {
        **validation.metrics,
        "scheme": validation.scheme,
        "nested": validation.nested,
        "measure": validation.measure,
        "score": validation.score,
        "standard_error": validation.standard_error,
        "interval": list(validation.interval),
        "baseline": validation.baseline,
        "baseline_source": validation.baseline_source,
        "beats_baseline": validation.beats_baseline,
        "gain": validation.gain,
        **({} if validation.gain_interval is None else {"gain_interval": list(validation.gain_interval)}),
        **({} if validation.operating_point is None else {"operating_point": validation.operating_point}),
        "table": validation.table,
        "meanings": {name: meaning for name, meaning in MEANINGS.items() if name in validation.table},
        **({} if validation.blocks is None else {"blocks": validation.blocks}),
        **({} if validation.studies is None else {"studies": validation.studies}),
        "notes": validation.notes,
    }


def _of_test(test: Evaluation) -> dict[str, object]:
    judged = (
        {} if test.judgement is None else {name: own for name, own in vars(test.judgement).items() if own is not None}
    )
    return {**test.metrics, **judged, "notes": test.notes}


def _of_permutation(permutation: Permutation) -> dict[str, object]:
    return {
        "measure": permutation.measure,
        "score": permutation.score,
        "p_value": permutation.p_value,
        "components": permutation.components,
        "figures": permutation.figures,
        "shuffled": permutation.shuffled,
        "notes": permutation.notes,
    }


def _of_bootstrap(bootstrap: Bootstrap) -> dict[str, object]:
    return {name: getattr(bootstrap, name) for name in ("n", "level", "align", "by_chance", "notes")}


def record(results: Results) -> dict[str, object]:
    found: dict[str, object] = {"model": _of_model(results.model)}
    if results.associations is not None:
        found["associations"] = results.associations.set_index("column")
    if results.tuning is not None:
        found["tuning"] = _of_tuning(results.tuning)
    if results.validation is not None:
        training = {} if results.training_rmse is None else {"rmse_training": results.training_rmse}
        found["validation"] = _of_validation(results.validation) | training
    if results.test is not None:
        found["test"] = _of_test(results.test)
    if results.stability is not None:
        found["stability"] = {name: getattr(results.stability, name) for name in ("n", "fraction", "fdr", "shuffles")}
    if results.permutation is not None:
        found["permutation"] = _of_permutation(results.permutation)
    if results.bootstrap is not None:
        found["bootstrap"] = _of_bootstrap(results.bootstrap)
    found |= {"notes": notes(results.model), "seed": results.seed, "versions": versions(results.model)}
    return {name: _plain(value) for name, value in found.items()}


def json_text(metrics: Mapping[str, object]) -> str:
    return json.dumps(metrics, indent=2, allow_nan=False)
