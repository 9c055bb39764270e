"""The largest differences from R's recorded results, as a Markdown table: python -m compat.agreement"""

from collections import defaultdict

from .cases import all_cases
from .checking import check
from .record import recorded
from .tolerances import TOLERANCES

if __name__ == "__main__":
    found = defaultdict(list)
    for case in all_cases():
        found[case.package, case.sparse_group].append(check(case, recorded(case)))
    print("| R package | Cases | Largest difference | Tolerance |\n|---|--:|--:|--:|")
    for (package, mixed), values in found.items():
        name = package + ", sparse group penalty" * mixed
        print(f"| {name} | {len(values)} | {max(values):.0e} | {TOLERANCES[package, mixed]:.0e} |")
