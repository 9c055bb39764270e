"""From a formula, a .pls file or YAML to one Spec, then to bound data and a run."""
