"""The command line. Each command imports what it needs, so that `--help` is quick."""

import sys
import warnings
from collections.abc import Callable
from dataclasses import fields
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import click

from .data.read_options import ReadOptions
from .errors import PLSError, PLSWarning, nearest

if TYPE_CHECKING:
    from .spec.nodes import Input, Spec

FAILED_COMPARISON, BAD_INPUT, INTERRUPTED = 1, 2, 130


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> object:
        with warnings.catch_warnings():
            warnings.simplefilter("default", PLSWarning)
            warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
            try:
                return super().invoke(context)
            except PLSError as error:
                click.echo(f"Error: {error}", err=True)
                context.exit(BAD_INPUT)
            except MemoryError as error:
                click.echo(f"Error: Out of memory. {error}", err=True)
                context.exit(BAD_INPUT)
            except KeyboardInterrupt:
                click.echo("Interrupted.", err=True)
                context.exit(INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pyplsgroup")
def main() -> None:
    """Sparse, group and sparse-group partial least squares."""


def _run_options(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option("--scheduler", metavar="ADDRESS", help="Use this running Dask cluster.")(command)
    command = click.option("--json", "as_json", is_flag=True, help="Print metrics.json alone.")(command)
    return click.option("--out", metavar="DIR", help="Write the model, the tables and report.html here.")(command)


def _read_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(fields(ReadOptions)):
        command = click.option("--" + option.name.replace("_", "-"), help=option.metadata["help"])(command)
    return command


def _checked(read: dict[str, str | None]) -> ReadOptions:
    """The read options that were given."""
    from .spec.inputs import read_options

    return read_options((name, value) for name, value in read.items() if value is not None)


def _inputs(arguments: tuple[str, ...], options: ReadOptions) -> dict[str, "Input"]:
    """NAME=PATH pairs. A path alone is the one table, and several for one name are stacked."""
    from .spec.inputs import ONLY_TABLE
    from .spec.nodes import Input

    paths: dict[str, list[str]] = {}
    for argument in arguments:
        name, equals, path = argument.partition("=")
        if not equals or Path(argument).exists():
            name, path = ONLY_TABLE, argument
        paths.setdefault(name, []).append(path)
    return {name: Input(tuple(given), read=options) for name, given in paths.items()}


def _run(spec: "Spec", out: str | None, as_json: bool, scheduler: str | None) -> None:
    from .report.record import json_text
    from .spec.run import run_spec

    analysis = run_spec(spec, out, scheduler)
    if not as_json:
        click.echo(analysis.summary())
    elif out is None:
        click.echo(json_text(analysis.metrics))
    else:
        click.echo(Path(out, "metrics.json").read_text("utf-8"), nl=False)
    if out is not None:
        click.echo(f"\nWrote the results to {out}; open {Path(out, 'report.html')}", err=True)


@main.command()
@click.argument("spec")
@_run_options
def run(spec: str, out: str | None, as_json: bool, scheduler: str | None) -> None:
    """Fit, validate, test and report as a .yaml or .pls SPEC says."""
    from .spec.files import read_spec

    _run(read_spec(spec), out, as_json, scheduler)


@main.command()
@click.argument("formula")
@click.argument("data", nargs=-1, required=True, metavar="[NAME=]PATH...")
@_run_options
def fit(formula: str, data: tuple[str, ...], out: str | None, as_json: bool, scheduler: str | None) -> None:
    """Fit a FORMULA to files, without a spec."""
    from .spec.nodes import Spec
    from .spec.syntax import parse

    _run(Spec(parse(formula, "lone_formula"), _inputs(data, ReadOptions())), out, as_json, scheduler)


@main.command()
@click.argument("model")
@click.argument("data", nargs=-1, required=True, metavar="[NAME=]PATH...")
@click.option("--out", metavar="FILE", help="Write here instead of to standard output.")
@_read_options
def predict(model: str, data: tuple[str, ...], out: str | None, **read: str | None) -> None:
    """Predict new samples with a saved MODEL, as CSV. Files are read as the training files were."""
    from .engine.files.reading import load
    from .engine.stream import Stream
    from .report.csvfile import write_csv
    from .runtime.files import replacing
    from .spec.testset import new_samples
    from .validation.testing import Evaluation

    fitted = load(model)
    if isinstance(fitted, Stream):
        fitted = fitted.solve(fitted.method)
    test = new_samples(fitted.layout, _inputs(data, _checked(read)))
    result = Evaluation(fitted, test)
    for note in result.notes:
        click.echo(f"Note: {note}", err=True)
    if out is None:
        write_csv(result.predictions, sys.stdout)
        return
    with replacing(out, [Path(model), *test.paths]) as scratch:
        write_csv(result.predictions, scratch)


@main.command()
@click.argument("spec")
def check(spec: str) -> None:
    """Read a SPEC's data and show their shapes, the route and the memory. Nothing is fitted."""
    from .spec import files, run

    click.echo(run.check(files.read_spec(spec)))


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
            click.echo(f"{stem:16}{item.read_text('utf-8').splitlines()[0].lstrip('# ')}")
        return
    found = shipped.get(Path(name).stem)
    if found is None:
        raise PLSError(f"There is no example {name!r}. {nearest(name, shipped)}")
    try:
        with open(found.name, "xb") as file:
            file.write(found.read_bytes())
    except OSError as error:
        raise PLSError(f"Cannot write {found.name}: {error.strerror}.") from None
    click.echo(f"Wrote {found.name}. Run it with: pyplsgroup run {found.name}")


@main.command()
@click.argument("path")
@click.argument("out")
@_read_options
def convert(path: str, out: str, **read: str | None) -> None:
    """Stream the table at PATH into OUT, a memory-mappable .npy that keeps the names."""
    from .data.readers import read_table
    from .data.readers.npy import write_npy

    if not out.lower().endswith(".npy"):
        raise PLSError(f"The output's name must end in .npy, and {out} does not.")
    rows, columns = write_npy(read_table(path, _checked(read)), Path(out))
    click.echo(f"Wrote {out}: {rows:,} samples × {columns:,} numeric columns.")


@main.command()
@click.argument("spec")
def compare(spec: str) -> None:
    """Fit a SPEC here and in R, and print the differences. The exit status is 1 if they disagree."""
    from .r.comparison import compare

    result = compare(spec)
    click.echo(result.summary())
    if not result.passed:
        sys.exit(FAILED_COMPARISON)
