"""Each kind of formula, in a model: the right answers, in the place where it should run."""

import random

import pytest
from model_checks import book_of, checked_model, counted_work, host_reasons, recalculated

from formulacl import CellError, UnsupportedError, UnsupportedWarning, function
from formulacl.model import workspace

NUMBERS = [2.0, 0.0, -1.5, 3.0, 7.25, 1.0, 250.0, 1e-3, 4.0]
ODD = [None, "3", "x", True, CellError.NA, 1e308, -1e308, 1e-308, 1e-200]
DATA = {
    "A1": 2,
    "B1": [1, 2, 3, 4, 5, 6],
    "C1": ["a", "b", "a", "c", "A", "b"],
    "D1:D6": "=B1*$A$1",
    "E1": [[0, 10], [2, 20], [5, 30]],
}
IN_KERNELS = {
    "arithmetic": {"H1": "=(A1*A1*1E-200*1E200+1)/(A1*1E10)-A1"},
    "a sign of zero": {"H1": "=ATAN2(-1,A1*-2)"},
    "caught errors": {"H1": "=1/A1", "H2": "=IFERROR(H1,-1)+IFERROR(SQRT(A1),5)"},
    "text results": {"H1:H6": '=IF(D1>4,"high",IF(D1>2,C1,""))'},
    "a recurrence": {"H1": "=A1", "H2:H9": "=H1*1.1+D1-I1", "I2:I9": "=H2/4"},
    "a backward recurrence": {"H1:H6": "=H2*0.9+D1"},
    "two lines back": {"H3:H9": "=H2+H1+$A$1"},
    "rows that fuse": {"H1:N1": "=G1+$A$1", "I2:N2": "=H2+I1", "H3:N3": "=H1*H2", "H4:N4": "=I3-H3"},
    "a block": {"H1:J4": "=$D1*COLUMN()+D2+ROW()"},
    "a growing range": {"H1:H6": "=SUM(D$1:D1)+MAX(B$1:D1)+AVERAGE(D1:D$6)"},
    "a window": {"H1:H6": "=SUM(D1:D2)+STDEV(B1:D9)"},
    "whole columns": {"H1": '=SUM(D:D)+INDEX(D:D,3)+INDEX(D:D,99)+SUMIF(D:D,">4",B:B)'},
    "a scale": {"H1:H6": "=VLOOKUP(D1,$E$1:$F$3,2)+IFNA(VLOOKUP(D1,$E$1:$F$3,2,FALSE),0)"},
    "changing results": {"H1:H6": "=VLOOKUP(C1,$C$1:$D$6,$B$2,0)+INDEX($D$1:$D$6,MATCH($A$1,$B$1:$B$6))"},
    "changing keys": {"H1": "=MATCH(6,D1:D6,0)"},
    "constant conditions": {"H1:H6": '=SUMIFS(D:D,C:C,C1,B:B,">1")+AVERAGEIF($C$1:$C$6,"a*",$D$1:$D$6)'},
    "changing conditions": {"H1": '=COUNTIF(D1:D6,">4")+SUMIF(B1:B6,A1)+RANK(D2,D1:D6)'},
    "subtotals": {"H1": "=A1", "H2": "=SUBTOTAL(9,D1:D6,H1)", "H3": "=D2", "H4": "=SUBTOTAL(9,H1:H3)"},
    "array expressions": {"H1": '=SUMPRODUCT((C1:C6="a")*D1:D6)', "H2": "{=MAX(IF(B1:B6>2,D1:D6*{1,2}))}"},
    "a spill": {"H1": "#=D1:D6*SEQUENCE(1,2)+A1", "J1": "#=SUM(H1#)"},
    "a fixed OFFSET": {"H2:H6": "=OFFSET(D2,-$B$1,0)+SUM(OFFSET($D$1,0,0,B2))"},
    "a fixed INDIRECT": {"H1": '=INDIRECT("D"&B3)+SUM(D1:INDEX(D1:D6,B4))'},
    "LET": {"H1": "=LET(x,A1*2,x*x+x)"},
    "equal single cells": {
        f"{column}{row}": f"=D{row}*2" for column, row in zip("HHHHH", (1, 3, 5, 7, 9), strict=True)
    },
}
FOR_NUMBERS = {
    "matrices": {"H1:I2": "{=MMULT(TRANSPOSE(D1:D3*{1,2}),E1:F3)+1}", "J1": "=MMULT({1,2},D1:D2)"},
    "roots": {
        "H1": "=RATE(10,-20,100+A1^2/1000)",
        "I1": "=-40-ABS(A1)/10",
        "I2:I6": "=B2*9",
        "J1": "=IRR(I1:I6)",
    },
    "order": {"H1": "=MEDIAN(D1:D6)+LARGE(D1:D6,2)+PERCENTILE(D1:D6,0.3)"},
    "a criterion that is put together": {
        "H1": '=SUMIFS(D1:D6,B1:B6,">"&A1,C1:C6,"a")+COUNTIF(D:D,"<="&A1*2)'
    },
    "two positions": {"H1": "=IFERROR(INDEX(B1:D6,1+ABS(A1),1+MOD(INT(A1),4)),-1)"},
    "an error that a lookup finds": {
        "G1:G3": "=1/(E1-$A$1)+IF(E1=5,NA())",
        "H1": "=XLOOKUP(A1+1,E1:E3,G1:G3,-7)",
    },
    "a lookup for each item": {"H1:H6": "{=XLOOKUP(D1:D6,E1:E3,F1:F3,0,-1)}"},
}


@pytest.fixture(params=["host", "opencl"])
def device(request):
    return request.param


@pytest.mark.parametrize("name", [*IN_KERNELS, *FOR_NUMBERS])
def test_in_kernels(name, device):
    book = book_of(DATA | (IN_KERNELS | FOR_NUMBERS)[name])
    model = checked_model(book, {"A1": NUMBERS}, ["H1:N9"], device)
    assert not host_reasons(model)
    assert not recalculated(model)
    assert model.explain().kernel_cells
    assert device == "host" or model._compiled.counts["on a device"]
    checked_model(book, {"A1": ODD}, ["H1:N9"], device)


@pytest.mark.parametrize(
    "cells",
    [
        {"H1": "=A1*2", "H2": '=INDEX(H1:H3,MATCH("a",I1:I3,0))+1', "H3": "=H2*3", "I1": ["a", "b", "c"]},
        {"H1:H3": "=$A$1*ROW()", "I1": [7, 8, 9], "J1": "x", "K1:K3": '{=IF(J1="x",H1:H3,I1:I3)*2}'},
        {"H1:H3": "=$A$1*ROW()", "I1": [7, 8, 9], "K1:K3": "{=(I1:I3-1)*H1:H3}"},
        {"I1": [7, ".", 9], "K1:K3": '=IF(OR(I1=".",ISTEXT(I2),$A$1>2),"",$A$1)'},
        {"H1:H3": "=$A$1*ROW()", "I1": [4, 2, "a"], "K1:K3": "=XLOOKUP(ROW()^2,$I$1:$I$3,$H$1:$H$3,-7,-1)"},
    ],
)
def test_constants_settle_what_is_read(cells):
    model = checked_model(book_of({"A1": 1} | cells), {"A1": NUMBERS}, ["H1:K3"])
    assert not host_reasons(model)
    assert not recalculated(model)


def test_formulas_of_which_no_two_are_alike(device):
    shapes = [
        "=({}+{})*0.5+{}",
        "=MAX({},{},$D$1:$D$6)-{}",
        "=IF({}>{},ROW(),$B$2/{})",
        "=IFERROR({}/{},0)+{}",
    ]
    rng, cells, known = random.Random(1), dict(DATA), ["D1", "D2", "B3", "A1"]
    for column in "HIJ":
        added = {
            f"{column}{row}": shapes[row % 4].format(*rng.sample(known, 2), rng.randint(1, 9))
            for row in range(1, 101)
        }
        cells, known = cells | added, list(added)
    model = checked_model(book_of(cells), {"A1": [*NUMBERS, "x"]}, ["H1:J100"], device)
    assert not host_reasons(model)
    assert recalculated(model) == 1  # the text


def test_only_the_part_that_cannot_compile_stays_on_the_host(device):
    cells = {"H1:H6": "=UPPER(C1)&ROUND(D1,0)", "I1:I6": '=IF(H1="a2",D1,LEN(C1))', "J1": "=SUM(I1:I6)"}
    model = checked_model(book_of(DATA | cells), {"A1": NUMBERS + ODD}, ["J1", "H2"], device)
    assert host_reasons(model) == {"Sheet!H1:H6": "it joins text"}
    assert (model.explain().kernel_cells, model.explain().host_cells, recalculated(model)) == (13, 6, 5)
    assert "Sheet!H1:H6: 6 cells, host\n   on the host: it joins text" in str(model.explain())


@pytest.mark.parametrize(
    "cells",
    [
        {"H1": "=A1", "H2:H6": '=LEN(H1&"x")+D1'},
        {"H1": "{=SUM(IF(A1>1,D1:D6,5))}"},
        {"H1": "#=SORT(D1:D6)", "I1": "=H1-H6"},
        {"H1": "#=SEQUENCE(MAX(1,MIN(A1,8)))", "I1": "=H7+1"},
        {"H1": "=TREND(D1:D6,B1:B6,F1)", "I1:I3": "{=TREND(D1:D6,B1:B6,F1:F3)}"},
        {"H1": '=INDIRECT("D"&A1)'},
    ],
)
def test_what_the_host_must_do(cells):
    model = checked_model(book_of(DATA | cells), {"A1": NUMBERS}, ["H1:I9"])
    assert all(host_reasons(model).values())
    assert host_reasons(model)


@pytest.mark.parametrize(
    "formula",
    [
        "=OFFSET(D1,G3,0)*2",
        "=SUM(OFFSET(D1,0,0,G3+1))",
        '=INDIRECT("D"&G3+1)',
        "=SUM(D1:INDEX(D1:D6,G3+1))",
        "=SUM(OFFSET(IF(G3>1,B1,D1),0,0,3))*A1",
        "=SUM(J1:J6)",
        "#=IF(G3>1,D1:D3,5)",
    ],
)
def test_scenarios_that_take_another_course_get_traces_of_their_own(formula, device, monkeypatch):
    monkeypatch.setattr(workspace, "FEWEST_FOR_A_VARIANT", 1)
    monkeypatch.setattr(workspace, "_FEWEST_GAINED", 1)
    cells = {"G1": 1, "G2": "a", "G3": "=G1+0", "H2": formula, "H1": '=IF(G2="b","yes",G2)'}
    given = {"G1": [0, 2, 1, 2, 0, 2, 0, 5, "x", "x"], "A1": [*NUMBERS, "?"], "G2": [*"abcabcabcB"]}
    model = checked_model(book_of(DATA | cells | {"J1": "#=SEQUENCE(G3+1)*A1"}), given, ["H1:H2"], device)
    assert model._compiled.counts["in variants"] >= 4
    assert recalculated(model) <= 2


def test_a_branch_that_is_not_taken_does_no_harm():
    @function
    def halvings(number: float) -> float:
        count = 0
        while number != 1:
            number, count = number / 2, count + 1
        return count

    @function
    def told(number: float) -> str:
        seen.append(number)
        return "yes"

    seen, cells = [], {"A1": 3, "B1": "=IF(A1>3,HALVINGS(A1),0)", "B2": '=IF(A1>3,TOLD(A1),"no")'}
    model = checked_model(book_of(cells, functions=[halvings, told]), {"A1": [8, -1, 3, 64]}, ["B1:B2"])
    assert (set(seen), recalculated(model)) == ({8, 64}, 0)


def test_a_cycle_that_some_scenarios_break_is_exact_in_those(device):
    cells = {"A1": 1, "A2": 0.1, "B1": "=B2+A2", "B2": "=B3*2", "B3": "=IF(A1>0,B1/9,A2)"}
    book = book_of(cells, iterate=True)
    model = checked_model(book, {"A1": [1, 0, 0, 1], "A2": [0.2, 0.0142, 7, 0.1]}, ["B1:B3"], device)
    assert not recalculated(model)


def test_a_spill_that_grows_into_a_cell_which_an_output_reads():
    book = book_of({"A1": 2, "H1": "#=SEQUENCE(A1)", "I1": "=H4*10"})
    assert book.compile(["A1"], ["I1"])(A1=[2, 5, 3])["I1"].tolist() == [0, 40, 0]


def test_a_column_that_was_typed_over():
    book = book_of({"A1": 1, "B1": 1, "B2:B200": "=B1+$A$1", "C1:C200": "=B1*2"})
    book["B70"], book["C90"] = 5, "text"
    assert not host_reasons(checked_model(book, {"A1": NUMBERS}, ["C1:C200"]))


def test_precision_as_displayed():
    book = book_of({"A1": 1, "B1": "=A1/3", "B2": "=B1*3"}, precision_as_displayed=True)
    book._book.number_formats = ("0.00",)
    assert book.compile(["A1"], ["B2"])(A1=[1, 2])["B2"].tolist() == [0.99, 2.01]


def test_iteration_stops_in_each_scenario_as_it_would_alone(device):
    cells = {"A1": 0.1, "B1": "=1000+B3", "B2": "=(1000+B1)/2", "B3": "=B2*A1", "B4": "=B1*2"}
    given = {"A1": [0.1, 0.0, 0.5, 1.9, 3.0, "x", None, 0.3, 0.2]}
    with pytest.warns(UnsupportedWarning, match="did not converge"):
        model = checked_model(book_of(cells, iterate=True), given, ["B1:B4"], device)
    assert not host_reasons(model)
    assert recalculated(model) == 4  # 1.9 and 3.0 do not settle in 100 rounds, and two are no numbers
    assert model(A1=0.5)["B1:B4"][0] == pytest.approx(1250 / 0.75, abs=1e-3)


def test_plugins_run_in_kernels_or_on_the_host(device):
    @function
    def halved(value: float) -> float:
        return value / 2

    @function(vectorized=True)
    def tripled(value: float) -> float:
        sizes.append(len(value))
        return value * 3

    sizes, book = (
        [],
        book_of({"A1": 1, "B1": "=HALVED(A1)", "B2": "=TRIPLED(B1)"}, functions=[halved, tripled]),
    )
    book.device = device
    model = book.compile(["A1"], ["B2"])
    assert model(A1=[2, 4, 4, 6])["B2"].tolist() == [3, 6, 6, 9]
    assert list(host_reasons(model)) == ["Sheet!B2"]
    assert sizes[-1] == 3


@pytest.mark.filterwarnings("ignore::formulacl.UnsupportedWarning")
def test_cells_that_cannot_be_computed():
    book = book_of({"A1": 1, "B1": "=MACRO(A1)", "B2": "=IFERROR(B1,0)", "C1": "=A1+C2", "C2": "=C1"})
    book["D1"], book["D2"] = "=MACRO(5)", "=IFERROR(D1,4)*A1"
    with pytest.raises(UnsupportedError, match="Sheet!B1: unknown function MACRO"):
        book.compile(["A1"], ["B2"])
    with pytest.raises(UnsupportedError, match="Sheet!C1:C2: a circular reference"):
        book.compile(["A1"], ["C2"])
    assert book.compile(["A1"], ["D2"]).run({"A1": [2]}, errors="keep")["D2"] == [CellError.NAME]
    assert book.compile(["B1"], ["B2"])(B1=[2])["B2"] == [2]
    assert book.compile(["C2"], ["C1"])(C2=[2])["C1"] == [3]


def test_a_cycle_that_closes_in_some_scenarios_warns():
    model = book_of({"A1": 1, "B1": "=IF(A1>5,B2,A1)", "B2": "=B1+1"}).compile(["A1"], ["B2"])
    with pytest.warns(UnsupportedWarning, match="circular"):
        assert model.run({"A1": [9, 2]}, errors="keep")["B2"].tolist() == [CellError.NAME, 3]


def test_a_device_with_memory_of_its_own(monkeypatch):
    monkeypatch.setattr("formulacl.runtime.opencl.quirks.works_in_host_memory", lambda device: False)
    cells = {"H1:H6": "=C1&ROUND(D1,0)", "I1:I6": "=IF(LEN(H1)=2,D1,1/D1)", "J1": "#=SEQUENCE(1+(A1=3))"}
    model = checked_model(book_of(DATA | cells), {"A1": NUMBERS + ODD}, ["H1:J6", "I2"], "opencl")
    assert not model._compiled.devices.placement.environment.memory.in_place
    assert model._compiled.counts["on a device"] and recalculated(model)


@pytest.mark.parametrize(
    "formula",
    [
        '=SUMIF(B1:B6,">0",G1:G2)+A1',
        '=AVERAGEIF(B1:B6,">0",G1)+A1',
        "=ISFORMULA(D2)*A1",
        "=FORMULATEXT(D2)&A1",
    ],
)
def test_cells_that_a_formula_does_not_name_or_does_not_read_are_kept(formula):
    book = book_of({**DATA, "G1": [1, 2, 3, 4, 5, 6], "H1": formula})
    checked_model(book, {"A1": [1.0, 2.0], "G4": [40.0, -7.0]}, ["H1"])


@pytest.mark.parametrize(
    "cells",
    [
        {"H1": "=SUMPRODUCT(SUBTOTAL(9,OFFSET(D1,B1:B4,0)))"},
        {"H1": "=SUMPRODUCT(N(OFFSET(D1,ROW(B1:B4)-1,0)))"},
        {"J1": "#=SEQUENCE(A1)", "H1": "#=ROWS(J1#)"},
        {"J1": "#=SEQUENCE(A1-2)", "H1": "#=SUM(J1#)"},
        {"G3": "#=SEQUENCE(2)", "H1": "=G3"},
    ],
    ids=["many offsets", "offsets by row", "a spill's size", "a spill that failed", "a blocked spill"],
)
def test_references_and_spills_that_change_shape(cells):
    checked_model(
        book_of({**DATA, "G4": 1, **cells}), {"A1": [3.0, 4.0, 2.0], "G4": [1.0, None, 2.0]}, ["H1"]
    )


@pytest.mark.parametrize(
    "cells",
    [
        {"C1": "{=SUM(B1:B@/SUM(IF(B1:B@>2,B1:B@,0)))}"},
        {"C1": "=SUMPRODUCT(B1:B@/SUMPRODUCT(B1:B@,B1:B@))"},
        {"C1:C@": "{=IF(B1:B@>3,B1:B@/SUM(IF(B1:B@>2,B1:B@,0)),0)}"},
        {"C1:C@": "=IF($A$1>0,B1/SQRT(SUM($B$1:$B$@)),B1-MAX($B$1:$B$@))"},
    ],
)
def test_an_aggregate_is_calculated_once_for_all_elements(cells):
    def model(rows):
        filled = {"A1": 1, "B1:B@": "=$A$1*ROW()"} | cells
        sized = {at.replace("@", rows): str(text).replace("@", rows) for at, text in filled.items()} | {
            "A1": 1
        }
        return checked_model(book_of(sized), {"A1": [0.5, 2, -1]}, [f"C1:C{rows}"])

    short, long = model("60"), model("240")
    assert not host_reasons(long)
    assert 2 < counted_work(long) / counted_work(short) < 5
