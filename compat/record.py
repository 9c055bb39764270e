"""Store R's answer to every case: python -m compat.record"""

import json
from pathlib import Path

import numpy as np

from pyplsgroup.r import bridge

from .cases import all_cases
from .runners import in_r

FOLDER = Path(__file__).parent / "recorded"


def recorded(case):
    return json.loads((FOLDER / f"{case.function}.json").read_text())[case.id]


def rounded(value):
    if isinstance(value, np.ndarray):
        return rounded(value.tolist())
    if isinstance(value, dict):
        return {name: rounded(item) for name, item in value.items()}
    if isinstance(value, list):
        return [rounded(item) for item in value]
    return value if value is None else int(value) if value.is_integer() else float(f"{value:.13g}")


def main():
    FOLDER.mkdir(exist_ok=True)
    for function in dict.fromkeys(case.function for case in all_cases()):
        cases = [case for case in all_cases() if case.function == function]
        versions = {"R": bridge.version("base"), cases[0].package: bridge.version(cases[0].package)}
        entries = {"versions": versions} | {case.id: rounded(in_r(case)) for case in cases}
        lines = [
            f"{json.dumps(name)}:{json.dumps(entry, separators=(',', ':'), allow_nan=False)}"
            for name, entry in entries.items()
        ]
        (FOLDER / f"{function}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
        print(f"{function}: {len(cases)} cases from {versions}")


if __name__ == "__main__":
    main()
