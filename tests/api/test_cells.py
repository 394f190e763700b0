import datetime
import decimal

import numpy as np
import pytest
from books import as_bytes, openpyxl_book
from openpyxl.worksheet.table import Table

import formulacl
from formulacl import CellError


@pytest.fixture(scope="module")
def data():
    book = openpyxl_book(
        {
            "Inputs": {"A1": 2, "A2": 3, "A3": "=A1*A2", "B1": "text", "B2": True, "B3": "=1/0"},
            "Bob's sheet": {"A1": "qty", "B1": "net", "A2": 5, "B2": "=Items[[#This Row],[qty]]*2"},
            "Dates": {"A1": datetime.date(2024, 2, 29), "A3": datetime.datetime(1900, 1, 1, 6)},
        },
        {
            "Width": "Inputs!$A$1",
            "Dates!Width": "Inputs!$A$2",
            "Dates!Only": "Dates!$A$1",
            "Dates!Twice": "1",
            "Inputs!Twice": "2",
            "Tax": "0.2",
            "Pair": "OFFSET(Inputs!$A$1,0,0,Width)",
            "Squares": "SUM(Inputs!$A$1:$A$2^2)",
        },
    )
    book["Bob's sheet"].add_table(Table(displayName="Items", ref="A1:B2"))
    book["Dates"]["C9"] = "=Squares"
    return as_bytes(book)


@pytest.fixture
def book(data):
    return formulacl.load(data, device="host")


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("Inputs!A3", 6.0),
        ("inputs!$a$3", 6.0),
        ("Inputs!Z99", None),
        ("Inputs!A1:B3", [[2.0, "text"], [3.0, True], [6.0, CellError.DIV0]]),
        ("Inputs!A:A", [[2.0], [3.0], [6.0]]),
        ("Inputs!2:2", [[3.0, True]]),
        ("Inputs!F:F", []),
        ("'Bob''s sheet'!B2", 10.0),
        ("Bob's sheet!B2", 10.0),
        ("WIDTH", 2.0),
        ("Dates!Width", 3.0),
        ("Only", 45351.0),
        ("Tax", 0.2),
        ("Pair", [[2.0], [3.0]]),
        ("Dates!C9", 13.0),
        ("Items[NET]", [[10.0]]),
        ("items", [[5.0, 10.0]]),
        ("Items[#Headers]", [["qty", "net"]]),
    ],
)
def test_reading(book, reference, expected):
    assert repr(book[reference]) == repr(expected)


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("Input!A1", "did you mean 'Inputs'"),
        ("No such!A1", "no sheet is named 'No such'"),
        ("Widht", "did you mean 'Width'"),
        ("Inputs!Only", "no cell address"),
        ("Inputs!A0", "no cell address"),
        ("Twice", "Inputs!Twice or Dates!Twice"),
        ("A1", "needs its sheet"),
        ("Inputs!A1+1", "is not a cell"),
        ("Inputs:Dates!A1", "is not a cell"),
        ("", "is not a cell"),
        (0, "is a string"),
        ("Items[gross]", "no column 'gross'"),
        ("Things[net]", "no table"),
        ("Items[#Totals]", "names no cells"),
    ],
)
def test_unknown_references(book, reference, message):
    with pytest.raises(KeyError, match=message) as raised:
        book[reference]
    assert isinstance(raised.value, formulacl.FormulaclError)
    assert reference not in book


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (7, 7.0),
        (np.float32(0.5), 0.5),
        (decimal.Decimal("1.25"), 1.25),
        (np.True_, True),
        (np.str_("5"), "5"),
        ("=", "="),
        (None, None),
        (float("nan"), None),
        (5e-324, 0.0),
        (CellError.NA, CellError.NA),
        (datetime.date(2024, 2, 29), 45351.0),
        (datetime.datetime(2024, 2, 29, 18), 45351.75),
        (np.datetime64("2024-02-29T18", "ns"), 45351.75),
        (np.datetime64("NaT"), None),
        (datetime.timedelta(hours=36), 1.5),
    ],
)
def test_assigning_a_value(book, value, expected):
    book["Inputs!D1"] = value
    book["Inputs!D2:E2"] = [value, "other"]
    assert repr([book["Inputs!D1"], book["Inputs!D2"]]) == repr([expected] * 2)


@pytest.mark.parametrize(
    ("reference", "values", "expected"),
    [
        ("Inputs!D1:D2", (1, "=A1"), [[1.0], ["=A1"]]),
        ("Inputs!D1:E1", np.array([1.5, np.nan]), [[1.5, None]]),
        ("Inputs!D1:E1", np.ma.array([1, 2], mask=[True, False]), [[None, 2.0]]),
        ("Inputs!D1:E2", np.arange(4).reshape(2, 2), [[0.0, 1.0], [2.0, 3.0]]),
        ("Inputs!D1:E2", [[1.0, True], range(2)], [[1.0, True], [0.0, 1.0]]),
        ("Inputs!D1:E1", 9, [[9.0, 9.0]]),
        ("Inputs!B:B", [8], [[8.0]]),
        ("Inputs!F:F", 8, [[8.0]] * 3),
    ],
)
def test_assigning_a_range(book, reference, values, expected):
    book[reference] = values
    assert repr(book[reference]) == repr(expected)


@pytest.mark.parametrize(
    ("reference", "value", "message"),
    [
        ("Inputs!A1:A3", [1, 2], "2 values do not fit"),
        ("Inputs!A1:B2", [1, 2, 3, 4], "do not fit"),
        ("Inputs!A1:A2", [[1, 2]], "1 by 2 values"),
        ("Inputs!A1:B2", [[1, 2], [3]], "differ in length"),
        ("Inputs!A1", float("inf"), "infinite"),
        ("Inputs!A1", 10**400, "infinite"),
        ("Inputs!A1:A2", np.array([1, np.inf]), "infinite"),
        ("Inputs!A1", {"a": 1}, "type dict"),
        ("Inputs!A1", 1j, "type complex"),
        ("Inputs!A1", "x" * 40_000, "32,767"),
        ("Inputs!A1", datetime.date(1850, 1, 1), "before 1900"),
        ("Inputs!A1", "=1+*2", "Inputs!A1: unexpected '.' at character 4"),
        ("Tax", 0.3, "names no cells"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_refused_assignment_changes_nothing(book, reference, value, message):
    with pytest.raises(formulacl.InputError, match=message):
        book[reference] = value
    assert book["Inputs!A1:A3"] == [[2.0], [3.0], [6.0]]


def test_a_name_that_calculates_its_cells_can_be_assigned(book):
    book["Pair"] = [2, 5]
    assert book["Inputs!A1:A3"] == [[2.0], [5.0], [10.0]]


def test_only_brackets_make_a_formula(book):
    book["Inputs!D1"] = "=a1+1"
    book.set("Inputs!D2", "=A1+1")
    assert book["Inputs!D1:D2"] == [[3.0], ["=A1+1"]]
    assert book.formula("Inputs!D1:D2") == [["=A1+1"], [None]]


@pytest.mark.parametrize("reference", ["Inputs!D1:D3", "Inputs!D:D"])
def test_a_formula_fills_a_range(book, reference):
    book[reference] = "=A1/$A$1"
    assert book[reference] == [[1.0], [1.5], [3.0]]
    assert book.formula("Inputs!D3") == "=A3/$A$1"


def test_a_spill_follows_its_size(book):
    book["Inputs!D1"] = "=SEQUENCE(Width)"
    assert book["Inputs!D1#"] == [[1.0], [2.0]]
    assert book.formula("Inputs!D1#") == [["=SEQUENCE(Width)"], [None]]
    book["Width"] = 1
    assert book["Inputs!D1#"] == [[1.0]]


def test_formulas_in_tables_read_as_typed(book):
    assert book.formula("'Bob''s sheet'!B2") == "=[@qty]*2"
    book["Items[net]"] = "=[@qty]+1"
    assert book["Items[net]"] == [[6.0]]


def test_names_and_sheets(book):
    assert book.sheet_names == ["Inputs", "Bob's sheet", "Dates"]
    assert book.names.items() >= {"Width": "Inputs!$A$1", "Dates!Width": "Inputs!$A$2"}.items()


@pytest.mark.parametrize(
    ("reference", "options", "expected"),
    [
        ("Inputs!A1:A4", {}, np.array([2, 3, 6, np.nan])),
        ("Inputs!A1", {}, np.array([2.0])),
        ("Inputs!B2", {}, np.array([True])),
        ("Inputs!A1:B2", {}, np.array([[2.0, "text"], [3.0, True]], object)),
        ("Inputs!A3:B3", {"errors": "nan"}, np.array([6, np.nan])),
        ("Inputs!A3:B3", {"errors": "keep"}, np.array([6.0, CellError.DIV0])),
        ("Dates!A:A", {}, np.array(["2024-02-29", "NaT", "1900-01-01T06"], "datetime64[ms]")),
        ("Dates!A:A", {"dates": False}, np.array([45351, np.nan, 1.25])),
    ],
)
def test_to_numpy(book, reference, options, expected):
    np.testing.assert_array_equal(book.to_numpy(reference, **options), expected, strict=True)


def test_to_numpy_names_the_first_error(book):
    with pytest.raises(formulacl.ResultError, match="Inputs!B3 is #DIV/0!"):
        book.to_numpy("Inputs!A1:B3")
    with pytest.raises(formulacl.InputError, match="errors must be"):
        book.to_numpy("Inputs!A1", errors="ignore")


def test_arrays_are_not_shared_with_the_workbook(book):
    given = np.array([4.0, 5.0])
    book["Inputs!A1:A2"] = given
    given[:] = book.to_numpy("Inputs!A1:A2")[:] = 0
    assert book["Inputs!A1:A3"] == [[4.0], [5.0], [20.0]]


def test_reading_a_whole_sheet_cell_by_cell_is_refused(book):
    with pytest.raises(formulacl.LimitError):
        book["Inputs!A2:XFC1048576"]
