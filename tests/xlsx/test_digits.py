"""A saved number has the shortest digits that read back the same, as Python's repr has."""

import re
from decimal import Decimal

import numpy as np
from packages import SHEET, parts_of, rows_of, unzipped, zipped

import formulacl


def test_numbers_of_every_size_and_length(tmp_path):
    chance = np.random.default_rng(0)
    edges = np.concatenate([2.0 ** np.arange(-14, 56), 10.0 ** np.arange(-5, 18)])
    short = chance.integers(1, 10 ** chance.integers(1, 18, 5_000)) / 10.0 ** chance.integers(0, 19, 5_000)
    exact = np.ldexp(chance.integers(1, 1 << chance.integers(1, 54, 5_000)), chance.integers(-60, 0, 5_000))
    centres = np.concatenate([edges, short, -exact, np.exp(chance.uniform(-9, 37, 5_000))])
    numbers = np.concatenate([centres, np.nextafter(centres, 0), np.nextafter(centres, np.inf)])
    book = formulacl.load(zipped(parts_of(rows_of(A1="<v>1</v>"))), device="host")
    book["Data!A1"] = numbers
    book.save(path := tmp_path / "out.xlsx")

    texts = re.findall("<v>(.*?)</v>", unzipped(path.read_bytes())[SHEET].decode())
    assert list(map(float, texts)) == numbers.tolist()
    small = [
        (text, number) for text, number in zip(texts, numbers.tolist(), strict=True) if abs(number) < 1e15
    ]
    assert [text for text, number in small if Decimal(text) != Decimal(repr(number))] == []
    assert [text for text, _ in small if not re.fullmatch(r"-?(0|[1-9]\d*)(\.\d*[1-9])?(e-\d+)?", text)] == []
