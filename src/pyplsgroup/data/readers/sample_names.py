"""Samples that a program has named after their files, or after what it measured."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from ..join.keys import Key
from ..table import Table

_ALIGNMENT = re.compile(r"(?:.*[/\\])?(?P<file>(?P<sample>[^/\\]+)\.(?:bam|sam|cram))", re.IGNORECASE)
LFQ = "LFQ intensity "


def name_forms(names: Sequence[str]) -> list[pd.Index]:
    """The names from their shortest form to the full one. A form that would make two alike is left out."""
    files = [_ALIGNMENT.fullmatch(name) for name in names]
    samples = [file["sample"] if file else name.removeprefix(LFQ) for file, name in zip(files, names, strict=True)]
    if samples == list(names):
        return [pd.Index(names)]
    without_folder = [file["file"] if file else name for file, name in zip(files, names, strict=True)]
    shorter = [pd.Index(samples), pd.Index(without_folder)]
    return [*(form for form in shorter if form.is_unique), pd.Index(names)]


def with_names(table: Table, forms: Sequence[pd.Index]) -> Table:
    """The first form gives the IDs, and a sample sheet may have any."""
    return replace(table, ids=forms[0], keys=tuple(Key(None, form, declared=True) for form in forms))


def with_short_names(table: Table) -> Table:
    if table.ids is None or len(forms := name_forms(table.ids.tolist())) == 1:
        return table
    return with_names(table, forms)
