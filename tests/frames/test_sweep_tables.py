from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from formulacl.cli import run_command

LINE = "--input a=A1 b=A2 --output y=B1 -o out.parquet --from "


def swept(sweep, text, options=""):
    Path("in.csv").write_bytes(text.encode())
    sweep(f"{LINE} in.csv {options}")
    return pd.read_parquet("out.parquet")


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n0.5,1200.25\n-2,3",
        "\ufeffa;b\r\n0,5;1.200,25\r\n-2;3\r\n",
        "sep=;\nb;a\n1\u00a0200,25;50%\n3;\u22122\n",
        "a\tb\r0.5\t1200.25\r-2\t3\r",
        'Plan of "May\n\n A , B ,\n\n0.5, "$1,200.25",\n,,\n(2),3e0\n\n',
        'a,b\n"0,5","1200,25"\n-2,3\n',
    ],
)
def test_tables_as_people_save_them(sweep, text):
    assert swept(sweep, text)["y"].tolist() == [1205.25, -17]


def test_other_columns_pass_through_and_text_and_logicals_are_inputs(sweep):
    text = "id,A,b,where,on\n007,2025-01-02,0,south,TRUE\n008,0,0.30000000000000004,,false\n"
    table = swept(sweep, text, "--input where=A3 on=A4 --output label=B3")
    assert list(table) == ["id", "a", "b", "where", "on", "y", "label", "error"]
    assert table[["id", "y", "label"]].to_numpy().tolist() == [
        ["007", 456590, "-south"],
        ["008", 0.1 + 0.2, ""],
    ]


def test_text_is_guarded_in_a_csv_and_numbers_that_pass_through_are_not(sweep):
    Path("in.csv").write_text("where,other\n-5,-5\nx,@SUM(1)\n")
    sweep("--input where=A3 --output label=B3 --from in.csv -o out.csv")
    table = pd.read_csv("out.csv")
    assert (table["label"].tolist(), table["other"].tolist()) == (["'-5", "x"], ["-5", "'@SUM(1)"])


def test_a_last_row_of_totals_is_pointed_out(sweep, capsys):
    Path("in.csv").write_text("name,a,\nx,1,\nTotal,1,\n")
    assert run_command(["sweep", "book.xlsx", "--input", "a=A1", "--output", "B1", "--from", "in.csv"]) == 0
    assert "row 3 looks like a total" in capsys.readouterr().err


def test_one_column_with_decimal_commas(sweep):
    Path("in.csv").write_text("a\n0,5\n1,250\n")
    assert sweep("--input a=A1 --output y=B1 --from in.csv")["outputs"]["y"]["max"] == 13.5


def test_the_decimal_mark_can_be_given(sweep):
    assert swept(sweep, "a;b\n0;1.234\n", "--decimal ,")["y"][0] == 1234
    assert swept(sweep, "a;b\n0;1.234\n", "--decimal .")["y"][0] == 1.234


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"a,c\n1,2\n", "has no column 'b'"),
        (b"a,b,b\n1,2,3\n", "2 columns are named 'b'"),
        (b"Title\na,b\n1,2\n\n3,n/a\n", "row 5, column 'b': 'n/a' is not a number"),
        (b"a,b\n1,2\n3\n", "row 3, column 'b': the value is missing"),
        (b"a,b\n1,2\n1,5,2,5\n", "row 3: it has 4 fields"),
        (b"a;b\n1;1.234\n", "could be two numbers"),
        (b"a;b\n0,5;0.5\n", "with the decimal mark ','"),
        (b"a,b\n01/02/2024,1\n", "YYYY-MM-DD"),
        (b"a,b\n1e999,1\n", "is not a number"),
        (b"a,b,c\n1,2,caf\xe9\n", "not UTF-8"),
        (b'a,b,c\n1,2,"x\n3,4,y\n', "cannot read in.csv"),
        ("a,b\n1,2\n".encode("utf-16"), "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16-le"), "not UTF-8"),
        (b"a,b\n1890-01-01,1\n", "row 2, column 'a': 1890-01-01 00:00:00 is before 1900"),
        (b"a,b\n", "no rows"),
        (b"", "no rows"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(sweep, data, message):
    Path("in.csv").write_bytes(data)
    assert message in sweep(LINE + "in.csv", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["book.xlsx", "in.csv"]


def test_parquet(sweep):
    pd.DataFrame({"B": [1, 2], "a": ["0.5", "1"]}).to_parquet("in.parquet")
    sweep(LINE + "in.parquet")
    assert pd.read_parquet("out.parquet")["y"].tolist() == [6, 12]
    pd.DataFrame({"b": [1, None], "a": 1}).to_parquet("in.parquet")
    assert "row 2, column 'b': the value is missing" in sweep(LINE + "in.parquet", status=2)


def test_a_workbook_is_searched_for_the_header(sweep):
    book = openpyxl.Workbook()
    book.active["A1"] = "Notes"
    sheet = book.create_sheet()
    for row in [["Scenarios"], [], [None, "A", "b"], [None, 1, "=1/3"], [], [None, 2, "4"]]:
        sheet.append(row)
    book.save("in.xlsx")
    sweep(LINE + "in.xlsx")
    assert pd.read_parquet("out.parquet")["b"].tolist() == [1 / 3, 4]
    sheet["B6"] = "=NA()"
    book.save("in.xlsx")
    assert "row 6, column 'A': '#N/A' is not a number" in sweep(LINE + "in.xlsx", status=2)
