"""Bringing the contents of an older model file up to the current format, in memory."""

import numpy as np

from ...data.read_options import BY_NAME


def from_format_1(about: dict, arrays: dict[str, np.ndarray]) -> None:
    """Format 1 had no steps: it kept the transform among the parameters, and filled gaps with the stored means."""
    params, model, stream_rows = about["params"], about.pop("model"), about.pop("stream_rows")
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
