"""The public names and signatures, and what it takes for them to stay compatible."""

import inspect

import click

import pyplsgroup as pls
from pyplsgroup.cli import main

from .cases import analysis
from .data import study

POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
REQUIRED = "(required)"
ESTIMATORS = ("PLSR", "PLSDA", "PLSW2A", "PLSC", "RCCA", "GradientPLS")
RESULTS = ("tuning", "validation", "test", "stability", "permutation", "bootstrap")


def signature(function):
    found = []
    for parameter in inspect.signature(function).parameters.values():
        default = REQUIRED if parameter.default is parameter.empty else repr(parameter.default)
        found.append({"name": parameter.name, "kind": parameter.kind.name, "default": default})
    return found


def members(thing):
    """A signature for each public method, and None for each attribute that can be read."""
    found = {}
    for name in dir(thing):
        # scikit-learn makes the set_…_request methods, differently in each of its versions.
        if name.startswith("_") or name.endswith("_request") or not hasattr(thing, name):
            continue
        member = getattr(thing, name)
        found[name] = signature(member) if inspect.ismethod(member) else None
    return found


def objects():
    """Fitted estimators, penalties and results, by name."""
    data = study(0)
    found = {}
    for name in ESTIMATORS:
        response = data["facts"]["class"] if name == "PLSDA" else data["Y"]
        found[name] = getattr(pls, name)().fit(data["X"], response)
    for name in ("AttentionPLS", "Lasso", "GroupLasso", "SparseGroupLasso", "SubgroupLasso"):
        found[name] = getattr(pls, name)()
    found["run()"] = analysis(data, 0)
    for name in RESULTS:
        found[f"run().{name}"] = getattr(found["run()"], name)
    found["tune()"] = pls.tune("Y ~ X, ncomp=tune(1:2)", {"X": data["X"], "Y": data["Y"]})
    found["cross_validate()"] = pls.cross_validate(pls.PLSR(), data["X"], data["Y"])
    found["stability()"] = pls.stability(pls.PLSR(x_penalty=pls.Lasso(3)), data["X"], data["Y"], n=2)
    found["bootstrap()"] = pls.bootstrap(pls.PLSR(), data["X"], data["Y"], n=2)
    found["permutation_test()"] = pls.permutation_test(pls.PLSR(), data["X"], data["Y"], n=1)
    return found


def commands():
    found = {}
    for name in main.list_commands(click.Context(main)):
        arguments = []
        for parameter in main.get_command(click.Context(main), name).params:
            default = REQUIRED if parameter.required else "(optional)"
            if isinstance(parameter, click.Argument):
                arguments.append({"name": f"argument {len(arguments)}", "kind": "POSITIONAL_ONLY", "default": default})
                continue
            for flag in parameter.opts + parameter.secondary_opts:
                kind = "switch" if parameter.is_flag else "takes a value"
                found[f"pyplsgroup {name} {flag}"] = [{"name": flag, "kind": kind, "default": default}]
        found[f"pyplsgroup {name}"] = arguments
    return found


def interface():
    found = {}
    for module in (pls, pls.plot, pls.r):
        for name in module.__all__:
            member = getattr(module, name)
            is_exception = inspect.isclass(member) and issubclass(member, Exception)
            found[f"{module.__name__}.{name}"] = None if is_exception else signature(member)
    for owner, thing in objects().items():
        found |= {f"{owner}.{name}": member for name, member in members(thing).items()}
    return found | commands()


def breaks(today, released):
    """Why a call that suited the released signature could now fail or mean something else."""
    if today is None or released is None:
        return [] if today == released else ["a method became an attribute, or the reverse"]
    found = []
    by_name = {parameter["name"]: parameter for parameter in today}
    kinds = {parameter["kind"] for parameter in today}
    for position, old in enumerate(released):
        name, new = old["name"], by_name.get(old["name"])
        if old["kind"].startswith("VAR_"):
            if old["kind"] not in kinds:
                found.append(f"*{name} is gone")
        elif new is None:
            found.append(f"{name} is gone")
        elif new["kind"] != old["kind"]:
            found.append(f"{name} is {new['kind']}, and was {old['kind']}")
        elif old["kind"] in POSITIONAL and today.index(new) != position:
            found.append(f"{name} has moved")
        elif old["default"] not in (REQUIRED, new["default"]):
            found.append(f"{name} defaults to {new['default']}, not {old['default']}")
    known = {parameter["name"] for parameter in released}
    for name, new in by_name.items():
        if name not in known and new["default"] == REQUIRED and not new["kind"].startswith("VAR_"):
            found.append(f"{name} is new and required")
    return found
