from pathlib import Path

import formulacl_fuzzy as fuzzy
import pytest

import formulacl


@pytest.fixture
def book():
    return formulacl.load(Path(__file__).parents[1] / "sample.xlsx", functions=fuzzy.formulacl_functions())


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('=FUZZY.DISTANCE("kitten","sitting")', 3),
        ('=FUZZY.DISTANCE(1234,"")', 4),
        # Six letters match and one pair is swapped, so Jaro's measure is 17/18. Three begin alike.
        ('=FUZZY.SIMILARITY("Martha","MARHTA")', pytest.approx(17 / 18 + 0.3 / 18)),
        ('=FUZZY.SIMILARITY("abc","xyz")', 0),
        ('=FUZZY.MATCH("colour",{1,"cold","color"})', 3),
        ('=FUZZY.MATCH("colour",{"shape"})', formulacl.CellError.NA),
        ('=FUZZY.MATCH("colour",{"shape"},2)', formulacl.CellError.NUM),
    ],
)
def test_values(book, formula, expected):
    book["Orders!H1"] = formula
    assert book["Orders!H1"] == expected


def test_the_sample(book):
    assert book["Orders!B2:B6"] == [*book["Customers!A1:A4"], ["unknown"]]
    assert book["Orders!C4"] > 0.9 > book["Orders!C6"]
