"""report.html: the answer, then the figures and the signature, then what is needed to repeat it."""

import base64
import hashlib
import json
from dataclasses import replace
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from ..model import summary
from ..plot.printing import COLUMN
from ..validation.metrics import HEADINGS, Q2
from .answer import agreement, answer
from .figures import Exhibit
from .paragraph import methods_paragraph
from .record import versions
from .results import Results
from .tables import meanings, result_tables, signature_table


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _shown(exhibit: Exhibit) -> dict[str, object]:
    """A browser runs nothing in an image, whatever its text is."""
    figure = exhibit.figure
    return {
        "section": exhibit.section,
        "stem": exhibit.stem,
        "title": figure.title,
        "remark": figure.remark,
        "is_wide": figure.size.width > COLUMN,
        "image": _base64(figure.svg.encode()),
        "spots": json.dumps(figure.spots, ensure_ascii=False, separators=(",", ":")) if figure.spots else None,
    }


def _of_prediction(results: Results) -> list[str]:
    """What the answer has no room for."""
    found, validation = [], results.validation
    if validation is not None and Q2 in validation.metrics:
        fitted = [f"{name} {share:.3f}" for name, share in summary.explained_in_all(results.model).items()]
        found.append(", ".join([*fitted, f"{HEADINGS[Q2]} {validation.metrics[Q2]:.3f}."]))
    found += agreement(results)
    if results.tuning is not None:
        found.append(replace(results.tuning, notes=[]).summary().replace("\n", " "))
    found += [result.summary().split("\n")[0] for result in (results.test, results.permutation) if result is not None]
    if added := summary.beyond_covariates(results.model):
        found.append(added)
    return found


def render(results: Results, exhibits: list[Exhibit], beside: list[str]) -> str:
    """`beside` names the files in the page's folder."""
    model, signature, script = results.model, results.signature, _source("report.js")
    resampled = [result for result in (results.stability, results.bootstrap) if result is not None]
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(_source("report.html")).render(
        style=_source("report.css"),
        script=script,
        script_hash=_base64(hashlib.sha256(script.encode()).digest()),
        headline=summary.headline(model),
        answer=answer(results),
        formula=model.provenance.formula,
        identity=model.provenance.identity,
        preparation=summary.preparation(model),
        vote=model.vote and summary.vote_in_words(model.vote),
        prediction=_of_prediction(results),
        figures=[_shown(exhibit) for exhibit in exhibits],
        has_later_scores=model.components > results.annotations.components,
        signature=None if signature is None or signature.empty else signature_table(signature),
        signature_rows=0 if signature is None else len(signature),
        resampling=[replace(result, notes=[]).summary() for result in resampled],
        methods=methods_paragraph(results),
        tables=result_tables(results),
        meanings=meanings(results),
        spec=results.spec,
        seed=results.seed,
        versions=versions(model),
        files=beside,
    )
