"""A methods paragraph for a paper, written from what a run did."""

import re
from dataclasses import dataclass

import numpy as np

from ..engine.model import Model
from ..engine.options import AttentionOptions
from ..engine.penalised import Penalised
from ..errors import LeftOut, counted
from . import model_prose, references, resampling_prose
from .model_prose import series
from .record import versions
from .references import Bibliography
from .results import Results

MOST_NAMED = 8  # classes or responses


@dataclass(frozen=True)
class Paragraph:
    text: str  # with citations such as [1] and [2, 3]
    references: list[str]  # in the order of their numbers, and without them


def _section(results: Results, name: str) -> str:
    """What the spec has between the brackets of a section, without quotes; or nothing."""
    found = re.search(rf"^{name}\((.*)\)$", results.spec, re.MULTILINE)
    return "" if found is None else found[1].replace('"', "")


def _features(model: Model) -> str:
    text = counted(model.layout.x.width, "feature")
    if model.layout.named_blocks:
        sizes = ", ".join(f"{name}: {block.layout.x.width:,}" for name, block in model.blocks.items())
        return f"{text} in {counted(len(model.blocks), 'block')} ({sizes})"
    return text


def _responses(results: Results) -> str:
    labels, names = results.study.labels, results.model.layout.y.names
    if labels is None:
        named = len(names) <= MOST_NAMED and results.study.y.columns is not None
        return counted(len(names), "response") + (f" ({series(names)})" if named else "")
    sizes = np.bincount(np.asarray(labels.codes), minlength=len(labels.classes))
    each = ", ".join(f"{name}: {size:,}" for name, size in zip(labels.classes, sizes, strict=True))
    if len(sizes) > MOST_NAMED:
        each = f"{sizes.min():,}{f' to {sizes.max():,}' * bool(np.ptp(sizes))} samples each"
    return f"{counted(len(sizes), 'class')} ({each})"


def _left_out(notes: list[str], what: str) -> list[str]:
    parts = [f"{counted(note.samples, 'sample')} {note.reason}" for note in notes if isinstance(note, LeftOut)]
    return [f"The {what} excluded {series(parts)}."] if parts else []


def _gaps_in_test(results: Results) -> list[str]:
    if results.test is None:
        return []
    found = _left_out(results.test.notes, "test set")
    for name, count in results.test.absent_blocks.items():
        found.append(f"The block {name} was absent for {counted(count, 'test sample')}, so the others voted alone.")
    return found


def _data(results: Results) -> list[str]:
    model = results.model
    samples, data = counted(model.solution.size.rows, "sample"), "data" if results.test is None else "training data"
    if model.method.classifies:
        return [f"The {data} comprised {samples} in {_responses(results)}, with {_features(model)}."]
    return [f"The {data} comprised {samples}, with {_features(model)} and {_responses(results)}."]


def _test_set(results: Results) -> list[str]:
    if results.test is None:
        return []
    settings, samples = _section(results, "test"), counted(int(results.test.metrics["n"]), "sample")
    start = f"The final model was {'applied to' if results.test.judgement is None else 'evaluated on'}"
    if "read(" in settings:
        return [f"{start} a separate test set of {samples}."]
    where = re.search(r"where=c\((.*)\)", settings)
    how = "drawn at random" + " within each class" * results.model.method.classifies
    how += ", as whole subjects" * results.test.has_subjects
    how = how if where is None else f"those with {where[1]}"
    return [f"{start} a test set of {samples} ({how}), which took no part in preparation, tuning or fitting."]


def _seeds(results: Results) -> str:
    """Words to end a sentence with, if anything was drawn."""
    drawn = (results.validation, results.tuning, results.permutation, results.stability, results.bootstrap)
    options, own = results.model.method.options, []
    for name in ("test", "tuning", "permutation", "stability", "bootstrap"):
        found = re.search(r"(?:^|, )seed=(\d+)(?:,|$)", _section(results, name))
        if found is not None and int(found[1]) != results.seed:
            own.append(f"{name}: {found[1]}")
    if isinstance(options, AttentionOptions):
        own += [f"network: {options.random_state or 0}"] * ((options.random_state or 0) != results.seed)
    elif not any(drawn) and "fraction=" not in _section(results, "test"):
        return ""
    return f", with the random seed {results.seed}" + (f" ({', '.join(own)})" if own else "")


def _software(results: Results, papers: Bibliography) -> str:
    found = versions(results.model)
    text = f"The analysis was run in pyplsgroup {found['pyplsgroup']} under Python {found['python']}{_seeds(results)}"
    if isinstance(results.model.method, Penalised):
        return f"{text}; it implements the algorithm of Lafaye de Micheaux et al.{papers.cite(references.ALGORITHM)}."
    return f"{text}."


def methods_paragraph(results: Results) -> Paragraph:
    papers = Bibliography()
    sentences = [
        *_data(results),
        *_left_out(results.model.provenance.notes, "analysis"),
        *model_prose.preparation(results.model, papers),
        *model_prose.method(results.model, papers),
        *resampling_prose.tuning(results),
        *resampling_prose.validation(results, papers),
        *resampling_prose.permutation(results, papers),
        *resampling_prose.refitting(results, papers),
        *_test_set(results),
        *_gaps_in_test(results),
        _software(results, papers),
    ]
    return Paragraph(" ".join(sentences), papers.cited)
