import csv
import datetime
import sys

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from books import ROOT, as_bytes, openpyxl_book

import formulacl
from formulacl.cli import run_command

DAY, NOON = datetime.date(2025, 3, 4), datetime.datetime(2025, 3, 4, 12)
ROWS = [
    ["n", "text", "flag", "day", "at", "mixed", "n", None],
    [0.1 + 0.2, "-a", True, DAY, NOON, 1, "=A2*10", 5],
    [None, None, None, None, None, "x", -2, 6],
    [3, "é,\n@", False, DAY, NOON, True, "=1/A3", 7],
]


def data():
    book = openpyxl_book({"Q1": {}, "Other": {"A1": 1}}, {"squares": "{1,4;9,16}"})
    for row in ROWS:
        book["Q1"].append(row)
    return as_bytes(book)


def test_pandas_columns_are_typed():
    frame = formulacl.load(data()).to_pandas("q1", errors="nan")
    assert list(frame) == ["n", "text", "flag", "day", "at", "mixed", "n_2", "H"]
    assert [dtype.kind for dtype in frame.dtypes] == list("fObMMOff")
    assert frame.isna().sum().tolist() == [1, 1, 1, 1, 1, 0, 1, 0]
    assert frame["mixed"].tolist() == [1, "x", True]
    assert frame["at"][0] == NOON


@pytest.mark.parametrize("method", ["to_arrow", "to_polars"])
def test_arrow_columns_are_typed(method):
    frame = getattr(formulacl.load(data()), method)("Q1!B1:F4")
    assert (frame.to_pydict() if method == "to_arrow" else frame.to_dict(as_series=False)) == {
        "text": ["-a", None, "é,\n@"],
        "flag": [True, None, False],
        "day": [DAY, None, DAY],
        "at": [NOON, None, NOON],
        "mixed": ["1", "x", "TRUE"],
    }


def test_options():
    book = formulacl.load(data())
    with pytest.raises(formulacl.ResultError, match="'Q1'!G4 is #DIV/0!"):
        book.to_pandas("Q1")
    assert book.to_pandas("Q1!G:G", errors="keep")["n"][2] == formulacl.CellError.DIV0
    assert book.to_pandas("Q1!D2", header=False, dates=False).to_dict("list") == {"D": [45720]}
    assert book.to_pandas("squares", header=False).to_numpy().tolist() == [[1, 4], [9, 16]]
    with pytest.raises(formulacl.UnknownReferenceError, match="did you mean 'Other'"):
        book.to_pandas("Others")


def test_a_table_gives_its_own_headings_and_a_frame_of_its_own():
    book = formulacl.load(ROOT / "samples/sales.xlsx")
    frame = book.to_pandas("Orders")
    pd.testing.assert_frame_equal(book.to_pandas("Orders[Net]"), frame[["Net"]])
    pd.testing.assert_frame_equal(book.to_pandas("Orders!A:E"), frame)
    before = frame["Net"].to_numpy().copy()
    book["Prices!B2:B5"] = 0
    assert book.to_pandas("Orders")["Net"].sum() == 0
    np.testing.assert_array_equal(frame["Net"], before)


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "polars", None)
    with pytest.raises(formulacl.FormulaclError, match="this needs polars"):
        formulacl.load(data()).to_polars("Other")


@pytest.fixture
def export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "book.xlsx").write_bytes(data())
    return lambda *words: run_command(["eval", "book.xlsx", *words])


def test_eval_writes_csv_in_which_text_stays_text(export):
    assert export("-o", "out.CSV", "--sheet", "Q1", "--set", "H2='=1+1", "--set", "H3=1e300") == 0
    with open("out.CSV", encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1:] == [
            ["0.3", "'-a", "TRUE", "2025-03-04", "2025-03-04 12:00:00", "1", "3", "'=1+1"],
            ["", "", "", "", "", "x", "-2", "1e+300"],
            ["3", "é,\n@", "FALSE", "2025-03-04", "2025-03-04 12:00:00", "TRUE", "#DIV/0!", "7"],
        ]


def test_eval_writes_parquet_with_errors_in_their_own_column(export):
    assert export("-o", "out.parquet", "--sheet", "Q1") == 0
    columns = pq.read_table("out.parquet").to_pydict()
    assert columns["day"] == [DAY, None, DAY]
    assert columns["n_2"] == [3, -2, None]
    assert columns["error"] == [None, None, "n_2: #DIV/0!"]


def test_eval_asks_which_sheet(export, capsys, tmp_path):
    assert export("-o", "out.csv") == 2
    assert "--sheet from 'Q1', 'Other'" in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_elapsed_hours_are_no_dates(tmp_path):
    book = openpyxl_book({"S": {"A1": "hours", "A2": 1.5}})
    book["S"]["A2"].number_format = "[h]:mm"
    book.save(tmp_path / "in.xlsx")
    assert formulacl.load(book).to_pandas("S")["hours"].tolist() == [1.5]
    assert run_command(["eval", str(tmp_path / "in.xlsx"), "-o", str(tmp_path / "out.csv")]) == 0
    assert (tmp_path / "out.csv").read_text().split() == ["hours", "1.5"]


def test_half_of_an_emoji_can_be_exported():
    book = formulacl.load(openpyxl_book({"S": {"A1": "text"}}))
    book["A2"] = "\ud83dx"
    assert book.to_pandas("S")["text"].tolist() == ["\ud83dx"]
    assert book.to_arrow("S")["text"].to_pylist() == ["?x"]
