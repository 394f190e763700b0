import pytest
from openpyxl.worksheet.formula import ArrayFormula

CHAIN = {"A1": 1, "A2": "=A1*2", "A3": "=A2+1", "A4": "=A3*10", "A5": '=INDIRECT("A"&4)'}
RIGHT = {"A2": 2, "A3": 3, "A4": 30, "A5": 30}


def origins(outcome):
    return [origin["cell"] for origin in outcome.json[0]["origins"]]


def test_agreement(run, write):
    write(CHAIN, RIGHT)
    assert run("check book.xlsx") == (0, "book.xlsx: no differences in 4 stored values\n", "")


def test_it_shows_where_a_difference_begins(run, write):
    write(CHAIN, {"A2": 4, "A3": 5, "A4": 50, "A5": 50})
    status, out, _ = run("check book.xlsx")
    assert status == 1
    assert [line.split() for line in out.splitlines()[2:]] == [["S!A2", "4", "2", "=A1*2"]]
    assert "4 of 4 stored values differ" in out


def test_a_second_fault_downstream_is_found_too(run, write):
    write(CHAIN, {"A2": 4, "A3": 5, "A4": 7, "A5": 7})
    assert origins(run("check book.xlsx --json")) == ["S!A2", "S!A4"]
    assert origins(run("check book.xlsx --json --limit 1")) == ["S!A2"]


def test_array_formulas(run, write):
    cells = {"A1": "=1+1", "B1": ArrayFormula("B1:B2", "=A1*{1;2}"), "B2": 6}
    write(cells, {"A1": 3, "B1": 3})
    assert origins(run("check book.xlsx --json")) == ["S!A1"]
    write(cells, {"A1": 2, "B1": 2})
    assert origins(run("check book.xlsx --json")) == ["S!B2"]


@pytest.mark.parametrize(("options", "status"), [("", 1), ("--tolerance 1e-3", 0), ("--absolute 0.1", 0)])
def test_tolerance(run, write, options, status):
    write(CHAIN, {**RIGHT, "A5": 30.01})
    assert run(f"check book.xlsx {options}").status == status


def test_rounding_that_grows_is_a_difference(run, write):
    write({"A1": "=0+1", "A2": "=(A1-1)*1E12"}, {"A1": 1 + 2**-40, "A2": 2**-40 * 1e12})
    status, out, _ = run("check book.xlsx")
    assert status == 1
    assert "drifts at" in out


def test_volatile_cells_and_their_dependents_are_left_out(run, write):
    cells = {"A1": "=TODAY()", "A2": "=A1+1"}
    write(cells, {"A1": 100, "A2": 101})
    assert run("check book.xlsx --json").json[0].items() >= {"ok": True, "volatile": 2}.items()
    assert origins(run("check book.xlsx --json --now 2024-01-01")) == ["S!A1"]
    write(cells, {"A1": 100, "A2": 5})
    assert origins(run("check book.xlsx --json")) == ["S!A2"]


def test_what_cannot_be_compared_fails_only_under_strict(run, write):
    write(CHAIN)
    write({"A1": "=MYMACRO()"}, {"A1": 1}, "macro.xlsx")
    status, out, _ = run("check book.xlsx macro.xlsx")
    assert status == 0
    assert "no value is stored for 4 formula cells" in out
    assert "unknown function MYMACRO" in out
    assert [run(f"check {name}.xlsx --strict").status for name in ("book", "macro")] == [1, 1]


def test_a_bad_file_does_not_stop_the_others(run, write):
    write(CHAIN, RIGHT)
    outcome = run("check absent.xlsx book.xlsx --json")
    assert (outcome.status, [result["ok"] for result in outcome.json]) == (2, [False, True])
    assert "absent.xlsx" in outcome.err
