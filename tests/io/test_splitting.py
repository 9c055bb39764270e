"""The quick ways through a text file, against the careful ones."""

import itertools
import random
import re

import numpy as np
import pyarrow as pa
import pytest

from pyplsgroup import PLSError
from pyplsgroup.data.read_options import ReadOptions
from pyplsgroup.io.opening import read_table
from pyplsgroup.io.text import splitting
from pyplsgroup.io.text.cells import MISSING, NUMBER
from pyplsgroup.io.text.layout import Layout

PLAIN = ["1.5", "-2", "", "NA", "g1", '"g2"', '""', " 3 ", "é", "\xa0", "a\\"]
AWKWARD = [
    '"a,b;\t"',
    '"a\nb"',
    '"a""b"',
    '"a\\"b"',
    '"a\\"',
    'a"b',
    '"a"b',
    ' "a"',
    '"a" ',
    '"',
    "\n",
    "\r",
    ",",
    "\t",
]


def layout_of(width, first_line=1, decimal="."):
    return Layout(first_line, 0, width, None, decimal, ())


def outcome(some_batches):
    try:
        return [cell for batch in some_batches for cell in batch.to_pylist()]
    except PLSError as error:
        return str(error)


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", " ", "§"])
def test_lines_split_together_give_the_cells_and_errors_of_lines_split_singly(tmp_path, monkeypatch, separator):
    rng, path, errors = random.Random(0), tmp_path / "t.csv", 0
    for _ in range(300):
        monkeypatch.setattr(splitting, "BATCH_CHARACTERS", rng.choice([1, 9, 30, 1000]))
        layout, end = layout_of(rng.randint(1, 4), first_line=2), rng.choice(["\n", "\r\n", "\r"])
        rows = [[rng.choice(AWKWARD if rng.random() < 0.04 else PLAIN) for _ in range(layout.width)] for _ in range(8)]
        text = end.join(["header", *map(separator.join, rows)]) + rng.choice(["", end, 2 * end])
        path.write_bytes(text.encode())
        file = splitting.TextFile(path, separator, None)
        expected = outcome(splitting.batches_of(file.rows(), layout, path.name))
        assert outcome(file.batches(layout)) == expected, text
        errors += isinstance(expected, str)
    assert 20 < errors < 290


def test_what_r_and_excel_write_is_not_split_singly(tmp_path, monkeypatch):
    monkeypatch.delattr(splitting, "batches_of")
    (tmp_path / "t.csv").write_bytes(b'"","a","b"\r\n"s 1",1.5,NA\r\n"s2",-2e3,4\r\n')
    table = read_table(tmp_path / "t.csv", ReadOptions())
    assert list(table.ids) == ["s 1", "s2"]
    np.testing.assert_array_equal(table.block()[:], [[1.5, np.nan], [-2000, 4]])


@pytest.mark.parametrize("decimal", [".", ","])
def test_a_cell_is_a_number_only_if_it_is_written_as_one(decimal):
    parts = ["", "+", "-", "1", "0", ".", ",", "e", "e400", "inf", "nan", "NA", "0x", "d", "/"]
    for cell in {"".join(some) for some in itertools.product(parts, repeat=3)}:
        parsed = splitting.parse(pa.array(["name", cell, "7"]), layout_of(3, decimal=decimal))
        with_point = cell if decimal == "." else cell.replace(".", "?").replace(",", ".")
        is_number = re.match(NUMBER, with_point) is not None
        assert repr(parsed.numbers.tolist()) == repr([[np.nan, float(with_point) if is_number else np.nan, 7.0]]), cell
        assert parsed.is_text.tolist() == [[True, not is_number and cell not in MISSING, False]], cell
