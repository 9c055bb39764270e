"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import fields, replace
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .data.read_options import ReadOptions
from .errors import PLSError, PLSWarning, nearest
from .runtime.files import Terminated, check_output, output, replacing, terminable
from .runtime.process import importing, prepare_streams, printing, show, tell

if TYPE_CHECKING:
    from .formula.nodes import Input, Spec
    from .model.model import Model

FAILED_COMPARISON, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Command(click.Command):
    def parse_args(self, context: click.Context, args: list[str]) -> list[str]:
        with printing():  # click prints the help and the version itself
            return super().parse_args(context, args)


class _Commands(_Command, click.Group):
    command_class = _Command

    def main(self, *args: Any, **kwargs: Any) -> Any:  # click's own signature
        prepare_streams()
        try:
            return super().main(*args, **kwargs)
        except PLSError as error:
            tell(f"Error: {error}")
            sys.exit(BAD_INPUT)

    def invoke(self, context: click.Context) -> object:
        with warnings.catch_warnings(), terminable():
            warnings.simplefilter("default", PLSWarning)
            warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
            try:
                return super().invoke(context)
            except (PLSError, OSError) as error:
                tell(f"Error: {error}")
                context.exit(BAD_INPUT)
            except MemoryError as error:
                tell(f"Error: Out of memory. {error}")
                context.exit(BAD_INPUT)
            except KeyboardInterrupt:
                tell("Interrupted.")
                context.exit(INTERRUPTED)
            except Terminated:
                tell("Interrupted.")
                raise


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pyplsgroup")
def main() -> None:
    """Sparse, group and sparse-group partial least squares."""


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--scheduler", metavar="ADDRESS", help="Use this running Dask cluster.")(command)
    command = click.option("--resume", is_flag=True, help="Go on from what a killed run left in DIR.")(command)
    command = click.option("--details", is_flag=True, help="Print every table, not one screen.")(command)
    command = click.option("--json", "as_json", is_flag=True, help="Print metrics.json alone.")(command)
    return click.option("--out", metavar="DIR", help="Write the model, the tables and report.html here.")(command)


def _read_options(command: Callable[..., None], multiple: bool = False) -> Callable[..., None]:
    for option in reversed(fields(ReadOptions)):
        flag = "--" + option.name.replace("_", "-")
        command = click.option(flag, help=option.metadata["help"], multiple=multiple)(command)
    return command


def _checked(read: dict[str, str | None]) -> ReadOptions:
    """The read options that were given."""
    from .formula.inputs import read_options

    return read_options((name, value) for name, value in read.items() if value is not None)


def _inputs(arguments: tuple[str, ...], options: ReadOptions) -> dict[str, "Input"]:
    """NAME=PATH pairs. A path alone is the one table, and several for one name are stacked."""
    from .formula.inputs import ONLY_TABLE
    from .formula.nodes import Input

    paths: dict[str, list[str]] = {}
    for argument in arguments:
        name, equals, path = argument.partition("=")
        if not equals or Path(argument).exists():
            name, path = ONLY_TABLE, argument
        paths.setdefault(name, []).append(path)
    return {name: Input(tuple(given), read=options) for name, given in paths.items()}


def _with_flags(inputs: dict[str, "Input"], read: dict[str, tuple[str, ...]]) -> dict[str, "Input"]:
    """The inputs with their read options. A flag is for the first of them, unless it says NAME=VALUE."""
    flags: dict[str, dict[str, str | None]] = {name: {} for name in inputs}
    for option, values in read.items():
        for given in values:
            name, _, value = given.partition("=")
            if not value or name not in inputs:
                name, value = next(iter(inputs)), given
            if option in flags[name]:
                raise PLSError(f"--{option.replace('_', '-')} is given twice for {name}. Aim each with NAME=VALUE.")
            flags[name][option] = value
    return {name: replace(each, read=_checked(flags[name])) for name, each in inputs.items()}


def _loaded(path: str) -> "Model":
    with importing():
        from . import methods as methods
        from .model.persistence.reading import load
        from .model.stream import Stream

    fitted = load(path)
    return fitted.solve(fitted.method) if isinstance(fitted, Stream) else fitted


def _run(spec: "Spec", out: str | None, as_json: bool, details: bool, resume: bool, scheduler: str | None) -> None:
    with importing():
        from .formula.run import run_spec
        from .report.record import json_text
        from .runtime.forking import allowing_forks

    with nullcontext() if scheduler else allowing_forks():  # a client has threads of its own
        analysis, written = run_spec(spec, out, scheduler, resume)
    if as_json:  # not read back from the folder, where another run may have followed this one
        show(json_text(analysis.metrics | ({} if written is None else {"files": written})))
    else:
        show(analysis.summary(details))
    if out is not None:
        tell(f"\nWrote the results to {out}; open {Path(out, 'report.html')}")


@main.command()
@click.argument("spec")
@_run_options
def run(spec: str, out: str | None, as_json: bool, details: bool, resume: bool, scheduler: str | None) -> None:
    """Fit, validate, test and report as a .yaml or .pls SPEC says."""
    with importing():
        from .formula.files import read_spec

    _run(read_spec(spec), out, as_json, details, resume, scheduler)


@main.command()
@click.argument("formula")
@click.argument("data", nargs=-1, required=True, metavar="[NAME=]PATH...")
@_run_options
@partial(_read_options, multiple=True)
def fit(
    formula: str,
    data: tuple[str, ...],
    out: str | None,
    as_json: bool,
    details: bool,
    resume: bool,
    scheduler: str | None,
    **read: tuple[str, ...],
) -> None:
    """Fit a FORMULA to files, without a spec.

    A read flag is for the first file's name, as in: --samples-in columns X=genes.csv samples=sheet.csv.
    It may be repeated, and aimed at another name: --sheet samples=Clinical.
    """
    with importing():
        from .formula.nodes import Spec
        from .formula.syntax import parse

    formula = formula.encode(errors="surrogateescape").decode(errors="replace")  # UTF-8, where the locale is ASCII
    spec = Spec(parse(formula, "lone_formula"), _with_flags(_inputs(data, ReadOptions()), read))
    _run(spec, out, as_json, details, resume, scheduler)


@main.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True, metavar="[NAME=]PATH...")
@click.option("--out", metavar="FILE", help="Write here instead of to standard output.")
@click.option("--times", multiple=True, metavar="T[,T...]", help="For a Cox model, give the survival at these times.")
@_read_options
def predict(model: str, data: tuple[str, ...], out: str | None, times: tuple[str, ...], **read: str | None) -> None:
    """Predict new samples with a saved MODEL, as CSV. Files are read as the training files were.

    Covariates, subjects and studies are found by name, in those files or in a sample sheet given as samples=PATH.
    A block model takes whichever blocks there are, as in mrna=PATH mirna=PATH.
    """
    with importing():
        from .formula.new_rows import new_samples
        from .report.tables import write_csv
        from .validation.test_set import Evaluation

    inputs = _inputs(data, _checked(read))
    if out is not None:
        paths = [model, *(argument.split("=", 1)[-1] for argument in data)]
        check_output(Path(out), [Path(path) for path in paths])
    fitted = _loaded(model)
    test = new_samples(fitted, inputs)
    result = Evaluation(fitted, test, [time for given in times for time in given.split(",")])
    for note in result.notes:
        tell(f"Note: {note}")
    if out is None:
        with printing() as stream:
            write_csv(result.predictions, stream)
        return
    with output(Path(out), [Path(model), *test.paths]) as scratch:
        write_csv(result.predictions, scratch)


@main.command()
@click.argument("model")
@click.argument("out")
def export(model: str, out: str) -> None:
    """Write a saved MODEL to OUT: a .csv table of coefficients on raw values, or a function in base .R."""
    with importing():
        from .report.export import export

    export(_loaded(model), Path(out), [Path(model)])
    show(f"Wrote {out}.")


@main.command()
@click.argument("spec")
def check(spec: str) -> None:
    """Read a SPEC's data and show their shapes, the route, the memory and the time. Nothing is fitted."""
    with importing():
        from .formula import files, run

    show(run.check(files.read_spec(spec)))


@main.command()
@click.argument("name", required=False)
def example(name: str | None) -> None:
    """List the example specs, or copy the one called NAME into this folder."""
    shipped = {
        Path(item.name).stem: item
        for item in files("pyplsgroup.specs").iterdir()
        if item.name.endswith((".yaml", ".pls"))
    }
    if name is None:
        for stem, item in sorted(shipped.items()):
            show(f"{stem:16}{item.read_text('utf-8').splitlines()[0].lstrip('# ')}")
        return
    found = shipped.get(Path(name).stem)
    if found is None:
        raise PLSError(f"There is no example {name!r}. {nearest(name, shipped)}")
    if Path(found.name).exists():
        raise PLSError(f"Cannot write {found.name}: File exists.")
    with replacing(found.name) as scratch:
        scratch.write_bytes(found.read_bytes())
    show(f"Wrote {found.name}. Run it with: pyplsgroup run {found.name}")


@main.command()
@click.argument("path")
@click.argument("out")
@_read_options
def convert(path: str, out: str, **read: str | None) -> None:
    """Stream the table at PATH into OUT, a memory-mappable .npy that keeps the names."""
    with importing():
        from .io.binary.arrays import write_npy
        from .io.opening import read_table

    if not out.lower().endswith(".npy"):
        raise PLSError(f"The output's name must end in .npy, and {out} does not.")
    check_output(Path(out), [Path(path)])
    rows, columns = write_npy(read_table(path, _checked(read)), Path(out))
    show(f"Wrote {out}: {rows:,} samples × {columns:,} numeric columns.")


@main.command()
@click.argument("spec")
def compare(spec: str) -> None:
    """Fit a SPEC here and in R, and print the differences. The exit status is 1 if they disagree."""
    with importing():
        from .r.comparison import compare

    result = compare(spec)
    show(result.summary())
    if not result.passed:
        sys.exit(FAILED_COMPARISON)
