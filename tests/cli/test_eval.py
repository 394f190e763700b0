import datetime
import sys

import openpyxl
import pytest
from books import openpyxl_book
from children import output_of

from formulacl import CellError, InputError
from formulacl.cli import display, loading
from formulacl.cli.typed import read_typed, split_assignment
from formulacl.xlsx.archive import Archive

CELLS = {"A1": "Price", "B1": 4, "A2": "Total", "B2": "=B1*2.5", "B3": "=NA()"}


def stored(path, address):
    return openpyxl.load_workbook(path, data_only=True)["S"][address].value


def test_without_an_output_it_previews_and_writes_nothing(run, write, tmp_path):
    before = write(CELLS).read_bytes()
    status, out, err = run("eval book.xlsx")
    assert (status, err) == (0, "")
    assert out.splitlines()[0].split() == ["S!B2", "Total", "10"]
    assert "2 formula cells in 2 groups on the host; 1 error" in out
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_json(run, write):
    write(CELLS)
    report = run("eval book.xlsx --set s!b1=6 --set 'C1==B2>1' --get S!B2 --get S!B3:C3 --get C1 --json").json
    assert set(report.pop("seconds")) == {"load", "calculate", "save"}
    assert report == {
        "formula_cells": 3,
        "groups": 3,
        "device": None,
        "device_cells": 0,
        "host_cells": 3,
        "error_cells": 1,
        "kernels_built": 0,
        "kernels_cached": 0,
        "tape_cells": 3,
        "python_cells": {},
        "errors": [
            {"range": "S!B3", "error": "#N/A", "formula": "=NA()", "label": "", "cells": 1, "dependents": 0}
        ],
        "unsupported": [],
        "locale": "en-US",
        "unknown_cells": 0,
        "unconverged": [],
        "intersected": [],
        "cached_links": [],
        "values": {"S!B2": 15, "S!B3:C3": [[{"error": "#N/A"}, None]], "C1": True},
    }


def test_a_forced_device_is_obeyed(run, write):
    write({f"A{row}": "=ROW()*2" for row in range(1, 9)})
    report = run("eval book.xlsx --device opencl --get A8 --json").json
    assert (report["device_cells"], report["values"]) == (8, {"A8": 16})


def test_saving(run, write):
    path = write(CELLS)
    assert run("eval book.xlsx -o out.xlsx").status == 0
    assert (stored("out.xlsx", "B2"), stored(path, "B2")) == (10, None)
    assert run("eval book.xlsx --in-place --set B1=8").status == 0
    assert stored(path, "B2") == 20


def test_sheet_places_bare_addresses_and_the_preview(run):
    openpyxl_book({"S": {"A1": "=1+1"}, "T": {"A1": "=2+2"}}).save("book.xlsx")
    assert run("eval book.xlsx --sheet t --get A1").out.startswith("A1 = 4\n")
    assert "S!A1" not in run("eval book.xlsx --sheet t").out


def test_a_cell_formatted_as_text_keeps_what_is_typed(run):
    book = openpyxl_book({"S": {"A1": "00001"}})
    book["S"]["A1"].number_format = "@"
    book.save("book.xlsx")
    outcome = run("eval book.xlsx --set A1=00420 --set A2=00420 --get A1:A2 --json")
    assert outcome.json["values"] == {"A1:A2": [["00420"], [420]]}


def test_strict(run, write, tmp_path):
    write({"A1": "=MYMACRO()", "A2": "=IFERROR(A1,0)"})
    status, _, err = run("eval book.xlsx")
    assert (status, err) == (
        1,
        "formulacl: cannot compute S!A1: unknown function MYMACRO (1 dependent cell)\n"
        "formulacl: 2 cells left without a value, and shown as #NAME?\n",
    )
    strict = run("eval book.xlsx --strict -o out.xlsx --json")
    assert (strict.status, strict.json["unsupported"][0]["range"]) == (1, "S!A1")
    assert not (tmp_path / "out.xlsx").exists()


def test_now_and_seed(run, write):
    write({"A1": "=TODAY()", "A2": "=RAND()"})
    first, again, other = (
        run(f"eval book.xlsx --now 2024-02-29 --seed {seed} --get A1:A2 --json").json["values"]["A1:A2"]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0] == [45351]


def test_profile(run, write):
    write({"A1": "=SUM(MAP(SEQUENCE(10000),LAMBDA(n,n*n)))"})
    [step] = run("eval book.xlsx --profile --json").json["steps"]
    assert step.items() >= {"step": "S!A1", "where": "host", "cells": 1}.items()
    lines = run("eval book.xlsx --profile").out.splitlines()
    assert ["1", "host", "S!A1"] in [line.split()[-3:] for line in lines]
    assert lines[-1].endswith("it uses a LAMBDA")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("absent.xlsx -o out.xlsx", "absent.xlsx"),
        ("out.xlsx -o other.xlsx", "out.xlsx"),
        ("book.xlsx -o out.xlsx --set Nope!A1=1", "'Nope'"),
        ("book.xlsx -o out.xlsx --set B1", "REF=VALUE"),
        ("book.xlsx -o out.xlsx --set B1=1,5", "ambiguous"),
        ("book.xlsx -o out.xlsx --set 'B1==SUM('", "B1: "),
        ("book.xlsx -o out.xlsx --get nothing", "'nothing'"),
        ("book.xlsx -o out.xlsx --sheet Nope", "'Nope'"),
        ("book.xlsx -o out.xlsx --now tomorrow", "'tomorrow'"),
        ("book.xlsx -o out.xlsx --device abacus", "abacus"),
        ("book.xlsx -o out.txt", "must end in"),
        ("book.xlsx -o absent/out.xlsx", "no folder"),
        ("book.xlsx -o ./book.xlsx", "--in-place"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_the_output(run, write, tmp_path, line, cause):
    write(CELLS)
    (tmp_path / "out.xlsx").write_text("not a workbook")
    status, out, err = run(f"eval {line}")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert cause in err
    assert (tmp_path / "out.xlsx").read_text() == "not a workbook"


@pytest.mark.parametrize("line", ["", "calculate", "eval", "eval book.xlsx -o out.xlsx --in-place"])
def test_bad_usage(run, line):
    status, _, err = run(line)
    assert status == 2
    assert err.startswith("usage: formulacl")


def test_a_workbook_cannot_steer_the_terminal(run, write):
    write({"A1": '=CHAR(27)&"[2J"'})
    assert run("eval book.xlsx --get A1").out.startswith("A1 = \\x1b[2J\n")


def test_progress_shows_only_on_a_terminal_and_is_erased(run, write, monkeypatch):
    write(CELLS)
    monkeypatch.setattr(display, "_QUIET_SECONDS", 0)
    assert run("eval book.xlsx").err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    *_, drawn, erased = filter(None, run("eval book.xlsx").err.split("\r"))
    assert "of 2 cells" in drawn
    assert erased == " " * len(drawn)


def test_a_large_file_is_scanned_before_numpy_is_needed(run, write, monkeypatch):
    path = write({**CELLS, "C1": "=LEN(A1)"})
    script = (
        "import sys, formulacl.cli.display, formulacl.cli.eval, formulacl.xlsx.kinds\n"
        "from formulacl.cli.loading import scanner_for\n"
        "print(scanner_for(sys.argv[1]).scan('xl/worksheets/sheet1.xml').spanned > 0, 'numpy' in sys.modules)"
    )
    assert output_of(script, path) == "True False\n"
    monkeypatch.setattr(loading, "_LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(Archive, "is_large", lambda *_: True)
    assert run("eval book.xlsx --get B2 --get C1 --json").json["values"] == {"B2": 10, "C1": 5}
    path.write_bytes(path.read_bytes()[:-40])
    assert run("eval book.xlsx").status == 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("5%", 0.05),
        ("1e3", 1000.0),
        (" -$1,234.50 ", -1234.5),
        ("1,234,567", 1234567.0),
        ("1 1/2", 1.5),
        ("true", True),
        ("#N/A", CellError.NA),
        ("", None),
        ("2024-02-29", datetime.datetime(2024, 2, 29)),
        ("2024-02-29T18:00", datetime.datetime(2024, 2, 29, 18)),
        ("29 Feb 2024", 45351.0),
        ("18:00", 0.75),
        ("'1,5", "1,5"),
        *((text, text) for text in ("nan", "inf", "1_000", "Smith, J", "1.2.3", "555-0100-22")),
    ],
)
def test_values_are_read_as_typed(text, expected):
    assert repr(read_typed(text, False)) == repr(expected)


@pytest.mark.parametrize(
    "text",
    ["1,5", "1,500", "1.234,5", "2,5%", "03/04/2025", "3.4.2025", "1/2", "Mar 5", "2025-02-30", "1e999"],
)
def test_values_that_could_be_misread_are_refused(text):
    with pytest.raises(InputError, match="apostrophe"):
        read_typed(text, False)


@pytest.mark.parametrize("reference", ["S!A1", "'a=b'!A1", "'it''s='!A1", "Bob's!A1", "T[a=b]"])
def test_an_assignment_splits_after_its_reference(reference):
    assert split_assignment(f"{reference}=='x'!A1=1") == (reference, "='x'!A1=1")
