"""Derivatives, against closed forms and central differences."""

import math
import runpy

import numpy as np
import pandas as pd
import pytest
from books import ROOT
from model_checks import book_of, host_reasons

import formulacl
from formulacl import InputError, ResultError
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import DataTable, Formula, Group, Kind

FLOWS = {"B1": "=-A1", "B2": "=A2", "B3": "=A2*A2/50", "C1": [45000, 45200, 45700]}
TABLE = {"B1": [0, 2, 4], "C1": "=A2", "C2": "=A2*A2", "C3": 7}


def differences(model, output, point, step=1e-5):
    """Central ones, for each cell of each input."""
    found = {}
    for name, value in point.items():
        value = np.array(value, float)
        sizes = step * np.maximum(np.abs(value.ravel()), 1e-2)
        moves = np.diag(sizes).reshape(-1, *value.shape)
        up, down = (
            model.run(point | {name: value + sign * moves}, errors="nan", dates=False)[output]
            for sign in (1, -1)
        )
        found[name] = ((up - down) / (2 * sizes)).reshape(value.shape)[()]
    return found


def check(cells, x, y, rel=1e-6, **options):
    model = book_of({"A1": 1, "A2": 1} | cells, **options).compile({"x": "A1", "y": "A2"}, {"z": "Z1"})
    found = model.gradient("z", {"x": x, "y": y})
    for lane, point in enumerate(np.broadcast(x, y)):
        expected = differences(model, "z", dict(zip("xy", point, strict=True)))
        actual = {name: np.ravel(each)[lane] for name, each in found.items()}
        assert actual == pytest.approx(expected, rel=rel, abs=1e-8), point
    return model


@pytest.mark.parametrize(
    "cells",
    [
        {"Z1": "=IF(A1>2,A1*A2,SQRT(A1)/A2)+IFERROR(LN(A1-2),A2)"},
        {"Z1": "=MAX(A1,A2)*MIN(A1,3)+ABS(A1-A2)+MOD(A1*7,A2)+INT(A1)"},
        TABLE | {"Z1": '=VLOOKUP(A1,B1:C3,2)*A1+INDEX(C1:C3,A1/2+1)+SUMIF(B1:B3,">1",C1:C3)'},
        {"B1": "=A1", "B2:B90": "=B1*(1+$A$2/100)-$A$1/99", "Z1": "=NPV(A2/50,B1:B90)+STDEV(B1:B90)"},
        {
            "B1:B40": "=$A$1^(ROW()/20)",
            "C1:C40": "=SUM(B$1:B1)*$A$2",
            "Z1": "=INDEX(C1:C40,A1*5)+MEDIAN(B1:B5)",
        },
        {"B1:B3": "=$A$1+ROW()", "Z1": "{=SUM(MMULT(TRANSPOSE(B1:B3),B1:B3^A2))/SUM(B1:B3/SUM(B1:B3^2))}"},
        {"B1": '=IF(A1>2,A1*A2,"")', "Z1": "=N(B1)+SUM(B1,A2)"},
    ],
)
def test_branches_lookups_recurrences_and_arrays(cells):
    check(cells, np.linspace(0.331, 5.07, 21), 1.7)


@pytest.mark.parametrize("formula", ["=IRR(B1:B3)", "=XIRR(B1:B3,C1:C3)", "=RATE(3,A2,-A1)"])
def test_roots(formula):
    # IRR's guess is the root of the first, and XIRR finds its root only to 1e-8.
    model = book_of({"A1": 1, "A2": 1, "Z1": formula} | FLOWS).compile({"x": "A1", "y": "A2"}, {"z": "Z1"})
    assert not host_reasons(model)
    for x in (50 / 1.1 + 50 / 1.21, 70):
        point = {"x": x, "y": 50}
        assert model.gradient("z", point) == pytest.approx(differences(model, "z", point, 1e-3), rel=1e-4)


@pytest.mark.parametrize(
    "formula",
    [
        "=A1*A2+3*A1",
        "=A2-(A2+A1)",
        "=SUM(A2,A1,-A2)",
        "=3^(A1+2)+A1^2",
        *(f"={name}(A1,10,A2,5,{due})" for name in ("PMT", "PV", "FV") for due in (0, 1)),
        *(f"={name}(A1,3,10,A2,5,{due})" for name in ("IPMT", "PPMT") for due in (0, 1)),
        *(f"=NPER(A1,-3,A2,5,{due})" for due in (0, 1)),
    ],
)
def test_at_zero_where_functions_take_a_shortcut(formula):
    model = book_of({"A1": 1, "A2": 1, "Z1": formula}).compile({"x": "A1", "y": "A2"}, {"z": "Z1"})
    point = {"x": 0, "y": 40}
    assert model.gradient("z", point) == pytest.approx(
        differences(model, "z", point, 1e-3), rel=1e-5, abs=1e-9
    )


def test_exact_to_the_last_digits_and_shaped_as_the_inputs():
    cells = {"A1": [[1, 2], [3, 4]], "C1": 0.5, "C2": "a", "Z1": "=SUMSQ(A1:B2)*EXP(C1)+D1*5+LEN(C2)"}
    model = book_of(cells).compile({"block": "A1:B2", "rate": "C1", "blank": "D1"}, {"z": "Z1"})
    rates, block = np.array([0.1, 0.2, 0.3]), np.array([[1, 2], [3, 4]])
    found = model.gradient("z", pd.DataFrame({"rate": rates}))
    np.testing.assert_allclose(found["block"], 2 * block * np.exp(rates)[:, None, None], rtol=1e-15)
    np.testing.assert_allclose(found["rate"], 30 * np.exp(rates), rtol=1e-15)
    assert found["blank"].tolist() == [5] * 3
    assert model.gradient("z")["block"].shape == (2, 2)


def test_a_plugin_is_walked_backwards_too():
    @formulacl.function(opencl="return x * x * x;")
    def cubed(x: float) -> float:
        return x * x * x

    model = book_of({"A1": 2, "Z1": "=CUBED(A1)"}, functions=[cubed]).compile(["A1"], ["Z1"])
    assert model.gradient("Z1") == {"A1": 12}


def test_a_step_on_the_host_takes_differences_and_says_so():
    @formulacl.function(vectorized=True)
    def wavy(x: float) -> float:
        return np.sin(x)

    cells = {
        "B1:B3": "=$A$1*ROW()",
        "C1:C3": "=WAVY(B1)*$A$2",
        "D1": '=A1&""',
        "Z1": "=SUMSQ(C1:C3)+LEN(D1)*0",
    }
    model = check(cells, np.array([0.5, 1.5]), 2, functions=[wavy])
    assert [stage.derivatives for stage in model.explain().steps if "C1" in stage.range] == ["differences"]
    assert "its derivatives are differences" in str(model.explain())


def test_references_that_move():
    cells = {"B1": "=A1^2", "B2": "=A1^3", "Z1": "=OFFSET(B1,A2,0)*(1+A2)"}
    found = (
        book_of({"A1": 1, "A2": 0} | cells)
        .compile(["A1", "A2"], ["Z1"])
        .gradient("Z1", {"A1": 2, "A2": [0, 1]})
    )
    assert found["A1"].tolist() == [4, 24]
    assert found["A2"] == pytest.approx([4, 8])


def test_an_iteration_has_the_derivatives_of_its_limit():
    cells = {"A1": 100, "B1": "=A1+B2", "B2": "=B1*0.2"}
    assert book_of(cells, iterate=True).compile(["A1"], ["B1"]).gradient("B1")["A1"] == pytest.approx(
        1.25, 1e-12
    )


def test_draws_stand_still():
    model = book_of({"A1": 1, "Z1": "=A1*RAND()"}).compile(["A1"], ["Z1"])
    found = model.gradient("Z1", {"A1": [1, 5]}, trials=30, seed=2)["A1"]
    np.testing.assert_array_equal(found, [model.run(count=30, seed=2)["Z1"]] * 2)


def test_errors():
    model = book_of({"A1": 1, "Z1": "=1/A1"}).compile(["A1"], ["Z1", "Z1:Z2"])
    with pytest.raises(ResultError, match="scenario 1 is #DIV/0!"):
        model.gradient("Z1", {"A1": [2, 0]})
    np.testing.assert_array_equal(model.gradient("Z1", {"A1": [2, 0]}, errors="nan")["A1"], [-0.25, math.nan])
    with pytest.raises(InputError, match="2 cells"):
        model.gradient("Z1:Z2")


def function_samples():
    for path in sorted(ROOT.glob("tests/functions/samples/*.py")):
        for name, samples in runpy.run_path(str(path))["SAMPLES"].items():
            if all(type(each) in (int, float) for each in samples[0]) and samples[0]:
                yield name, samples[0]


def test_functions_of_numbers():
    """Arguments that are written as whole numbers often must be, so only the others vary."""
    checked, wrong = 0, []
    for name, arguments in list(function_samples())[::3]:
        cells = {f"A{row}": each for row, each in enumerate(arguments, 1)}
        if point := {cell: each * 1.0037 for cell, each in cells.items() if each % 1 and each < 9999}:
            model = book_of(cells | {"Z1": f"={name}({','.join(cells)})"}).compile(list(point), ["Z1"])
            found, expected = model.gradient("Z1", point, errors="nan"), differences(model, "Z1", point)
            checked += 1
            if found != pytest.approx(expected, rel=1e-4, abs=1e-7, nan_ok=True):
                wrong.append(f"{name}: {found} for {expected}")
    assert checked > 25
    assert not wrong, "\n".join(wrong)


def test_a_data_table_is_differenced():
    book = book_of({"A1": 1.0, "A2": 3.0, "C1": "=A1*A2^2", "B2": [2.0, 5.0], "Z1": "=SUM(C2:C3)+A2"})
    table = Group(Rect.parse("C2:C3"), Formula("", 1, 2), Kind.DATA_TABLE, DataTable(None, (0, 0)))
    book._engine.add_groups(0, [table])
    model = book.compile({"y": "A2"}, {"z": "Z1"})
    assert model.gradient("z", {"y": [3.0, -0.5]})["y"] == pytest.approx([43.0, -6.0], rel=1e-6)  # 14y + 1


def test_a_model_knows_the_row_and_column_of_a_plugins_call():
    @formulacl.function
    def placed(x: float) -> float:
        return x * formulacl.calling_cell().row + formulacl.calling_cell().column

    book = formulacl.new(functions=[placed])
    book["A1"], book["C4:C5"] = 1, "=PLACED($A$1)"
    model = book.compile({"x": "A1"}, {"z": "C4:C5", "last": "C5"})
    assert model(x=[2, 10])["z"].tolist() == [[11, 13], [43, 53]]
    assert model.gradient("last", {"x": 2})["x"] == pytest.approx(5)
