"""A model for use without this package: a table of coefficients on raw values, or one function in base R."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from textwrap import fill, indent

import numpy as np
import pandas as pd

from ..data.metadata import column_of
from ..data.table import as_text
from ..errors import PLSError
from ..model.folding import Affine, Folded, is_affine
from ..model.model import Model
from ..model.risk import Risk
from ..preprocessing.covariates import INTERCEPT, Covariate
from ..preprocessing.missing import Imputation
from ..preprocessing.recipe import Chain
from ..preprocessing.spectra import Savgol
from ..preprocessing.step import FittedStep, Step
from ..preprocessing.transforms import Filter, Transform
from ..runtime.files import check_output, output
from ..solver.prediction import class_shares
from .tables import write_csv

# What each cell-wise step does in R, and what undoes it.
IN_R = {
    "log": ("log(x)", "exp(x)"),
    "log2": ("log2(x)", "2^x"),
    "log10": ("log10(x)", "10^x"),
    "log1p": ("log1p(x)", "expm1(x)"),
    "sqrt": ("sqrt(x)", "pmax(x, 0)^2"),
}
FILLS = ("mean", "median", "low")
USE_R = "Export it as an R function instead, to a file that ends in .R."


def _spelt(step: Step) -> str:
    if isinstance(step, Imputation):
        return f"missing={step.name}"
    return step.written() if isinstance(step, Transform) else step.name


def _is_in_r(step: Step) -> bool:
    return step.name in (*IN_R, *FILLS, "snv", "savgol", "detrend") or isinstance(step, Filter)


@dataclass(frozen=True, eq=False)
class Exported:
    model: Model
    blocks: dict[str, Folded]
    shares: np.ndarray  # of each block
    counts_votes: bool  # whether each block picks a class. Otherwise their outputs are averaged.

    @classmethod
    def of(cls, model: Model) -> "Exported":
        method, vote = model.method, model.vote
        if not method.linear or method.design.subject is not None:
            what = (
                "Attention PLS is not linear in X"
                if not method.linear
                else "With multilevel, a row's prediction needs its subject's other rows"
            )
            raise PLSError(f"{what}, so it cannot be exported. Share the model file, and use `predict`.")
        counts_votes = vote is not None and method.classifies and vote.rule != "average" and len(model.blocks) > 1
        distance = "max" if vote is not None and vote.rule == "average" else method.distance
        blocks = {name: Folded.of(own, distance) for name, own in model.blocks.items()}
        steps = [step for own in blocks.values() for step in (*(fitted.step for fitted in own.first), *own.undone)]
        if unknown := [_spelt(step) for step in steps if not _is_in_r(step)]:
            raise PLSError(f"The step {unknown[0]} cannot be exported. Share the model file, and use `predict`.")
        shares = model.solution.shares()
        if vote is not None and counts_votes:
            shares = class_shares(vote.rule, np.array(list(vote.weights.values())))
        return cls(model, blocks, shares, counts_votes)

    @property
    def labels(self) -> np.ndarray | None:
        """Of the classes, if a prediction is one."""
        layout = self.model.layout
        return layout.outcomes if self.model.method.response.reads_labels and layout.classes is None else layout.classes

    @property
    def outputs(self) -> pd.Index:
        if self.model.method.response.is_absent:
            return pd.Index([f"comp{h + 1}" for h in range(self.model.components)])
        return self.model.layout.y.names if self.labels is None else as_text(self.labels)

    @property
    def studies(self) -> np.ndarray | None:
        return next(iter(self.blocks.values())).studies

    def affine(self, name: str) -> Affine:
        """A binary outcome's log odds are set against a first column that holds the threshold."""
        affine = self.blocks[name].affine
        if self.labels is None or self.model.method.classifies:
            return affine
        return affine.times(np.array([0.0, 1.0])).plus({INTERCEPT: np.append(Risk.of(self.model).learnt["cut"], 0)})

    def names(self, block: str) -> pd.Index:
        return self.model.layout.x.names[self.model.layout.blocks[block].columns]

    def table(self) -> pd.DataFrame:
        """A row for each term and study. A prediction is the sum of value × coefficient, and the largest class wins."""
        steps = [fitted.step for own in self.blocks.values() for fitted in own.first if not is_affine(fitted.step)]
        if steps := steps + [step for own in self.blocks.values() for step in own.undone]:
            raise PLSError(
                f"The step {_spelt(steps[0])} is not linear, so no table of coefficients gives this model. {USE_R}"
            )
        if self.counts_votes:
            raise PLSError(f"The blocks each pick a class and then vote, which no table of coefficients can. {USE_R}")
        features: dict[Covariate, np.ndarray] = {}
        total = None
        for name, share in zip(self.blocks, self.shares, strict=True):
            own = self.affine(name).times(np.array(share))
            used = np.flatnonzero(own.features.any(axis=(0, 2)))
            features |= {Covariate(self.names(name)[j]): own.features[:, j] for j in used}
            total = own if total is None else total.plus(own.terms)
        assert total is not None
        terms = [
            (_header(name) + ("" if level is None else f"={level}"), own) for (name, level), own in total.terms.items()
        ]
        names, values = zip(*terms, *((term.name, own) for term, own in features.items()), strict=True)
        table = pd.DataFrame(np.stack(values, axis=1).reshape(-1, len(self.outputs)) + 0.0, columns=self.outputs)
        if self.studies is not None:
            table.insert(
                0, _header(str(self.model.method.design.study)), self.studies.repeat(len(names)), allow_duplicates=True
            )
        table.insert(0, "term", np.resize(np.array(names, object), len(table)), allow_duplicates=True)
        if alleles := {name: own for source in self.model.layout.x.sources for name, own in source.alleles.items()}:
            table["counted_allele"] = [alleles.get(name, "").partition("/")[0] for name in table.iloc[:, 0]]
        return table

    def _block_in_r(self, name: str) -> str:
        """It reads only the columns that it needs."""
        own, affine, names = self.blocks[name], self.affine(name), self.names(name)
        used = np.flatnonzero(affine.features.any(axis=(0, 2)))
        is_weighted = np.isin(np.arange(len(names)), own.columns[used])
        read, passed = np.flatnonzero(Chain(tuple(own.first)).needed(is_weighted)), np.arange(len(names))
        lines = [f"x <- numbers({_texts(names[read])})"]
        for fitted in own.first:
            if (kept := fitted.step.kept(fitted.learnt)) is None:
                lines.append(f"x <- {_step_in_r(fitted, np.isin(passed, read))}")
            elif not (stays := np.isin(read, passed := passed[kept])).all():
                lines.append(f"x <- x[, {_numbers(np.flatnonzero(stays) + 1)}, drop = FALSE]")
                read = read[stays]
        if len(read) > len(used):
            lines.append(f"x <- x[, {_numbers(np.searchsorted(read, own.columns[used]) + 1)}, drop = FALSE]")
        levels: dict[str, list[str | None]] = {}
        for term in list(affine.terms)[1:]:
            levels.setdefault(term.name, []).append(term.level)
        parts = [
            f"numbers({_texts([_header(name)])})"
            if known == [None]
            else f"indicators({_texts([_header(name)])}, {_texts(known)})"
            for name, known in levels.items()
        ]
        rows = [
            affine.terms[INTERCEPT],
            *(affine.terms[Covariate(name, level)] for name, known in levels.items() for level in known),
        ]
        matrices = np.concatenate([np.stack(rows, axis=1), affine.features[:, used]], axis=1)
        by_study = ",\n".join(map(_matrix, matrices))
        lines.append(f"x <- linear(cbind({', '.join(['rep(1, nrow(frame))', *parts, 'x'])}), list({by_study}))")
        return (
            "local({\n"
            + indent("\n".join([*lines, *(f"x <- {IN_R[step.name][1]}" for step in own.undone), "x"]), "  ")
            + "\n})"
        )

    def function(self) -> str:
        study = "rep(1, nrow(frame))"
        if self.studies is not None:
            study = f"level({_texts([_header(str(self.model.method.design.study))])}, {_texts(self.studies)})"
        factors = [source for source in self.model.layout.x.sources if source.factor is not None]
        lines = [
            *(
                f"frame[{_texts(own.column_names())}] <- indicators({_texts([own.factor])}, {_texts(own.levels)})"
                for own in factors
            ),
            f"study <- {study}",
            "blocks <- list(" + ", ".join(map(self._block_in_r, self.blocks)) + ")",
            f"shares <- {_numbers(self.shares)}",
            f"outputs <- {_texts(self.outputs)}",
            f"has_classes <- {str(self.labels is not None).upper()}",
            f"counts_votes <- {str(self.counts_votes).upper()}",
        ]
        return (
            files(__package__)
            .joinpath("export.R")
            .read_text("utf-8")
            .replace("  # MODEL", indent("\n".join(lines), "  "))
        )


def _header(name: str) -> str:
    """Of a covariate's column."""
    return column_of(name).split("$", 1)[-1]


def _texts(names: Iterable[object]) -> str:
    """Only plain letters stand for themselves, so no name can end its string, and any locale reads them alike."""
    escaped = (
        "".join(
            each if each.isascii() and each.isprintable() and each not in '"\\' else f"\\U{{{ord(each):x}}}"
            for each in str(name)
        )
        for name in names
    )
    return "c(" + ",\n  ".join(f'"{name}"' for name in escaped) + ")"


def _numbers(values: np.ndarray) -> str:
    text = fill(", ".join(map(repr, values.ravel().tolist())), 100, subsequent_indent="  ", break_on_hyphens=False)
    return f"c({text})" if values.size else "numeric(0)"


def _matrix(values: np.ndarray) -> str:
    return f"matrix({_numbers(values)}, ncol = {values.shape[1]}, byrow = TRUE)"


def _step_in_r(fitted: FittedStep, is_read: np.ndarray) -> str:
    """`is_read` marks those of the step's columns that the function has."""
    step, learnt = fitted.step, fitted.learnt
    if isinstance(step, Savgol):
        return f"savgol(x, {_matrix(step.matrix)}, {_numbers(np.array([0, *learnt.get('starts', ()), len(is_read)]))})"
    if step.name == "detrend":
        return f"detrend(x, {_matrix(learnt['basis'])})"
    if step.name in FILLS:
        return f"filled(x, {_numbers(learnt['fill'][is_read])})"
    return "snv(x)" if step.name == "snv" else IN_R[step.name][0]


def export(model: Model, path: Path, inputs: Sequence[Path] = ()) -> None:
    """`inputs` are never overwritten."""
    if (ending := path.suffix.lower()) not in (".csv", ".r"):
        raise PLSError(f"The name must end in .csv for a table or in .R for a function, and {path.name} does not.")
    exported = Exported.of(model)
    contents = exported.table() if ending == ".csv" else exported.function()
    check_output(path, [*inputs, *model.provenance.paths])
    with output(path, [*inputs, *model.provenance.paths]) as scratch:
        if isinstance(contents, str):
            scratch.write_text(contents, "ascii")
        else:
            write_csv(contents, scratch)
