"""Writing a model file."""

import io
import json
import re
import zipfile
from dataclasses import asdict, replace
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ...data.sources import Source
from ...errors import PLSError
from ...preprocessing.recipe import Chain
from ...products.moments import Moments
from ...runtime.files import PathLike, replacing
from ...solver.solution import Solution
from ..calibration import Calibration
from ..layout import Layout
from ..model import Model, Provenance
from ..stream import Stream
from .format import OF_CALIBRATION, Json, encoded, encoded_step

FORMAT = 2
QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""  # as by repr
LISTING = re.compile(rf"(?<!\w){QUOTED}(?:, {QUOTED})*(?: and [\d,]+ more)?")
NOT_SAVED = "[not saved]"


def _stored(source: Source) -> dict:
    return {name: value for name, value in vars(source).items() if value or name not in ("alleles", "factor")}


class _Contents:
    """What goes into the file. Each section adds to the document, and to the arrays under its own prefix."""

    def __init__(self) -> None:
        self.about: dict[str, Json] = {"format": FORMAT, "written_by": f"pyplsgroup {version('pyplsgroup')}"}
        self.arrays: dict[str, np.ndarray] = {}

    def _add_arrays(self, prefix: str, holder: object) -> None:
        for name, value in vars(holder).items():
            if isinstance(value, np.ndarray):
                self.arrays[prefix + name] = value

    def add_layout(self, layout: Layout) -> None:
        sources: dict[str, Json] = {}
        groups: dict[str, Json] = {}
        for columns in (layout.x, layout.y):
            sources[columns.side] = [_stored(source) for source in columns.sources]
            if columns.groups is not None:
                groups[columns.side] = {"names": encoded(columns.groups.names), "notes": encoded(columns.groups.notes)}
                self._add_arrays(f"groups_{columns.side}_", columns.groups)
        self.about |= {"sources": sources, "groups": groups, "classes": None, "vector": layout.vector}
        for name, labels in (("classes", layout.classes), ("outcomes", layout.outcomes)):
            if labels is not None:
                self.about[name] = {"labels": encoded(labels), "dtype": labels.dtype.str}
        self.about["fact_sources"] = [_stored(source) for source in layout.metadata_sources]

    def add_chain(self, side: str, chain: Chain) -> None:
        steps: list[Json] = []
        for k, fitted in enumerate(chain.steps):
            labels: dict[str, Json] = {}
            for name, array in fitted.learnt.items():
                if array.dtype.kind == "U":
                    labels[name] = array.tolist()
                else:
                    self.arrays[f"step_{side}_{k}_{name}"] = array.astype(np.uint8) if array.dtype == bool else array
            steps.append({**encoded_step(fitted.step), "labels": labels})
        self.about[f"{side}_steps"] = steps

    def add_solution(self, solution: Solution) -> None:
        self.about["solution"] = {
            "mode": solution.mode.name,
            "size": asdict(solution.size),
            "route": solution.route,
            "warnings": encoded(solution.warnings),
        }
        main = {"gram": solution.gram, "strengths": solution.strengths, "iterations": solution.iterations}
        self.arrays |= {name: array for name, array in main.items() if array is not None}
        self._add_arrays("x_", solution.x)
        self._add_arrays("y_", solution.y)
        self.arrays |= {f"extra_{name}": array for name, array in solution.further_arrays().items()}

    def add_calibration(self, calibration: Calibration) -> None:
        self.about["calibration"] = {name: getattr(calibration, name) for name in OF_CALIBRATION}
        self._add_arrays("calibration_", calibration)

    def add_blocks(self, blocks: list["_Contents"]) -> None:
        """Each is a model of its own."""
        self.about["blocks"] = [block.about for block in blocks]
        for k, block in enumerate(blocks):
            self.arrays |= {f"block_{k}_{name}": array for name, array in block.arrays.items()}

    def add_moments(self, moments: Moments) -> None:
        self.about["stream"] = {"size": asdict(moments.size)}
        self._add_arrays("stream_", moments)
        self._add_arrays("stream_x_", moments.x)
        self._add_arrays("stream_y_", moments.y)


def _without_sample_ids(fitted: Model | Stream) -> Provenance:
    """Notes on the data quote samples among other names, so all that they quote goes.

    So do the names of the files, if there are enough of them to be one for each sample.
    """
    provenance = fitted.provenance
    size = fitted.solution.size if isinstance(fitted, Model) else fitted.moments.size
    texts = [provenance.identity, *(LISTING.sub(NOT_SAVED, note) for note in provenance.notes)]
    if len(provenance.paths) >= size.rows:
        for name in sorted({path.name for path in provenance.paths}, key=len, reverse=True):
            texts = [text.replace(name, NOT_SAVED) for text in texts]
    return replace(provenance, identity=texts[0], notes=texts[1:])


def _contents(fitted: Model | Stream) -> _Contents:
    contents, provenance = _Contents(), _without_sample_ids(fitted)
    contents.about |= {
        "estimator": fitted.method.name,
        "params": {name: encoded(value) for name, value in fitted.method.params().items()},
        "notes": encoded(provenance.notes),
        "identity": provenance.identity,
        "formula": provenance.formula,
        "tuned_by": None,
    }
    if provenance.tuned_by is not None:
        contents.about["tuned_by"] = encoded(
            {name: own for name, own in vars(provenance.tuned_by).items() if own != []}
        )
    contents.add_layout(fitted.layout)
    if isinstance(fitted, Model):
        contents.add_chain("x", fitted.preparation.x)
        contents.add_chain("y", fitted.preparation.y)
        contents.add_solution(fitted.solution)
        if fitted.calibration is not None:
            contents.add_calibration(fitted.calibration)
        if members := [_contents(block) for block in fitted.blocks.values() if block is not fitted]:
            contents.add_blocks(members)
    if fitted.moments is not None and (isinstance(fitted, Stream) or fitted.streamed):
        contents.add_moments(fitted.moments)
    return contents


def _is_model_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("about.npy") as file:
            return {"format", "estimator"} <= json.loads(np.lib.format.read_array(file).tobytes()).keys()
    except (OSError, zipfile.BadZipFile, KeyError, ValueError, AttributeError):
        return False


def to_bytes(fitted: Model | Stream) -> bytes:
    contents, buffer = _contents(fitted), io.BytesIO()
    named: dict = {"about": np.frombuffer(json.dumps(contents.about).encode(), np.uint8), **contents.arrays}
    np.savez(buffer, **named)
    return buffer.getvalue()


def save(fitted: Model | Stream, path: PathLike) -> None:
    """A stream may be saved before it can be solved, with one class seen, say."""
    contents = to_bytes(fitted)
    with replacing(path, fitted.provenance.paths) as scratch, scratch.open("wb") as file:
        if Path(path).exists() and Path(path).stat().st_size and not _is_model_file(Path(path)):
            raise PLSError(f"{path} is not a model file, and will not be overwritten. Remove it, or save elsewhere.")
        file.write(contents)
