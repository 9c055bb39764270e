"""Writes the recorded files. Run it from tests/, with a checkout of the released commit on the path:

    PYTHONPATH=CHECKOUT python -m released.record

Recording any later commit would make the tests compare the package with itself.
"""

import json
import lzma
import warnings
from pathlib import Path

import pyplsgroup as pls

from .cases import all_cases
from .data import SEEDS, study
from .interface import interface
from .quantities import flatten

HERE = Path(__file__).parent
INTERFACE = HERE / "interface.json"
RESULTS = HERE / "results.json.xz"
MODELS = HERE.parent / "format1" / "models"
MODEL_RESULTS = MODELS / "expected.json.xz"


def results(case):
    return flatten({f"seed {seed}": case(study(seed), seed) for seed in SEEDS})


def record():
    if Path(pls.__file__).resolve().is_relative_to(HERE.resolve().parent.parent):
        raise SystemExit(__doc__)
    warnings.simplefilter("ignore", pls.PLSWarning)
    lines = [f"{json.dumps(name)}: {json.dumps(member)}" for name, member in interface().items()]
    INTERFACE.write_text("{\n" + ",\n".join(lines) + "\n}\n")
    found = {name: results(case) for name, case in all_cases().items()}
    RESULTS.write_bytes(lzma.compress(json.dumps(found).encode()))


if __name__ == "__main__":
    record()
