"""Bringing the contents of an older model file up to the current format, in memory."""

import numpy as np

from ...data.read_options import BY_NAME
from ...prepare.covariates import Adjust
from ...prepare.repeated import ByStudy, ResponseByStudy, pooled_divisor
from ...prepare.step import Step


def from_format_1(about: dict, arrays: dict[str, np.ndarray]) -> None:
    """Format 1 had no steps: it kept the transform among the parameters, and filled gaps with the stored means."""
    params, model, stream_rows = about["params"], about.pop("model"), about.pop("stream_rows")
    if "x_penalty" in params:
        params["ungrouped"] = "keep"
    if model:
        size = {"rows": model["n"], "weight": model["n"]}
        about["solution"] = {
            "mode": model["mode"],
            "size": size,
            "route": model["route"],
            "warnings": model["warnings"],
        }
        about["x_steps"], about["y_steps"] = [], []
        if params["x_transform"] is not None:
            about["x_steps"].append({"step": params["x_transform"], "params": {}})
        if params["missing"] == "mean":
            for side in "x" if about["classes"] else "xy":
                steps = about[f"{side}_steps"]
                arrays[f"step_{side}_{len(steps)}_fill"] = arrays[f"{side}_mean"]
                steps.append({"step": "mean", "params": {}})
    for sources in about["sources"].values():  # a model may count rows among its features that a format now drops
        for source in sources:
            source["read"] = {**source.get("read", {}), "format": BY_NAME}
    if stream_rows:
        about["stream"] = {"size": {"rows": stream_rows, "weight": stream_rows}}
    about["tuned_by"] = None
    if search := about.pop("search"):
        fields = dict(search["pairs"])
        fields["folds"], fields["repeats"], fields["seed"] = fields.pop("scheme")
        about["tuned_by"] = {"pairs": [[name, value] for name, value in fields.items()]}


def add_pooled_deviation(about: dict, arrays: dict[str, np.ndarray]) -> None:
    """Version 0.1 kept none for a new study's responses, nor the studies' sizes, so here the studies count equally."""
    for k, step in enumerate(about.get("y_steps", ())):
        if step["step"] == ByStudy.name and about["classes"] is None:
            step["step"], divisors = ResponseByStudy.name, arrays[f"step_y_{k}_divisors"]
            arrays[f"step_y_{k}_pooled"] = pooled_divisor(divisors, np.ones(len(divisors)), step["params"]["scale"])


def as_in_version_0_1(steps: tuple[Step, ...]) -> tuple[Step, ...]:
    """It adjusted with no regard to subjects or studies. Its models keep those steps, since their weights need them."""
    plain = [Adjust(step.covariates) if isinstance(step, Adjust) else step for step in steps]
    return tuple(step for step in plain if step != Adjust(()))
