"""report.html: the answer, then the figures and the signature, then what is needed to repeat it."""

import base64
import hashlib
import io
import json
from dataclasses import replace
from importlib.resources import files

import pandas as pd
from jinja2 import Environment, StrictUndefined

from ..model import summary
from ..plot.printing import COLUMN
from ..validation.metrics import HEADINGS, Q2
from .answer import agreement, answer
from .figures import Exhibit
from .page_tables import PRINTED_ROWS, Table, columns_of, leading_rows, meanings, result_tables, signature_table
from .paragraph import methods_paragraph
from .record import versions
from .results import Results
from .tables import write_csv

MOST_CELLS = 250_000  # of a table that the page carries
TITLES = {
    "done": "What was done",
    "prediction": "How well it predicts",
    "samples": "The samples",
    "features": "The signature",
    "trust": "How far to trust a prediction",
    "paper": "Methods, to adapt",
    "tables": "Tables",
    "repeat": "To repeat it",
}
WITHOUT_Y = {"prediction": "The test set", "features": "The features", "trust": "Outliers"}


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _csv_link(frame: pd.DataFrame) -> str | None:
    """The table itself, so that the page needs no other file. None if it is too large to carry."""
    if frame.size > MOST_CELLS:
        return None
    write_csv(frame, text := io.StringIO(), 1)
    return f"data:text/csv;charset=utf-8;base64,{_base64(text.getvalue().encode())}"


def _shown(exhibit: Exhibit) -> dict[str, object]:
    """A browser runs nothing in an image, whatever its text is."""
    figure = exhibit.figure
    return {
        "section": exhibit.section,
        "name": exhibit.stem.rpartition("/")[2],
        "title": figure.title,
        "remark": figure.remark,
        "is_wide": figure.size.width > COLUMN,
        "image": _base64(figure.svg.encode()),
        "pdf": figure.pdf and _base64(figure.pdf),
        "csv": _csv_link(figure.table),
        "spots": json.dumps(figure.spots, ensure_ascii=False, separators=(",", ":")) if figure.spots else None,
    }


def _listed(table: Table) -> dict[str, object]:
    return table._asdict() | {"columns": columns_of(table.frame), "csv": _csv_link(table.frame)}


def _signature(whole: pd.DataFrame | None) -> dict[str, object] | None:
    if whole is None or whole.empty:
        return None
    shown, link = signature_table(whole), _csv_link(whole)
    return {
        "stem": "signature" if link else "signature_largest",
        "columns": columns_of(shown),
        "csv": link or _csv_link(shown),
        "printed": set(leading_rows(shown, PRINTED_ROWS).tolist()),
        "shown": len(shown),
        "rows": len(whole),
    }


def _of_prediction(results: Results) -> list[str]:
    """What the answer has no room for."""
    found, validation = [], results.validation
    if validation is not None and Q2 in validation.metrics:
        fitted = ", ".join(f"{name} {share:.3f}" for name, share in summary.explained_in_all(results.model).items())
        training = f" The fit to the training rows, which flatters the model: {fitted}." * bool(fitted)
        found.append(f"Held out: {HEADINGS[Q2]} {validation.metrics[Q2]:.3f}.{training}")
    found += agreement(results)
    if results.tuning is not None:
        found.append(replace(results.tuning, notes=[]).summary().replace("\n", " "))
    found += [result.summary().split("\n")[0] for result in (results.test, results.permutation) if result is not None]
    if added := summary.beyond_covariates(results.model):
        found.append(added)
    return found


def render(results: Results, exhibits: list[Exhibit], beside: list[str]) -> str:
    """`beside` names the files in the page's folder."""
    model, script = results.model, _source("report.js")
    signature, prediction, tables = _signature(results.signature), _of_prediction(results), result_tables(results)
    used = {
        "done",
        "paper",
        "repeat",
        "tables",
        *(each.section for each in exhibits),
        *(each.section for each in tables),
    }
    used |= {name for name, content in (("features", signature), ("prediction", prediction)) if content}
    titles = TITLES | (WITHOUT_Y if model.method.response.is_absent else {})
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
        titles={name: title for name, title in titles.items() if name in used},
        prediction=prediction,
        figures=[_shown(exhibit) for exhibit in exhibits],
        has_later_scores=model.components > results.annotations.components,
        signature=signature,
        resampling=[replace(result, notes=[]).summary() for result in resampled],
        methods=methods_paragraph(results),
        tables=[_listed(table) for table in tables],
        meanings=meanings(results),
        spec=results.spec,
        seed=results.seed,
        versions=versions(model),
        files=beside,
    )
