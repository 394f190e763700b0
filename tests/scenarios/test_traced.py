"""Irregular models give what setting the cells and reading them gives."""

import pickle

import numpy as np
import pytest

import formulacl
from formulacl.model import workspace

_TEXT = """
{x}+{y}*{z}  {x}-{y}  {x}/{y}  {x}^2-{y}  ABS({x})^0.5  -{x}%  {x}*1E+200*{y}  {x}*1E-200*1E-109  {x}
IF({x}<{y},{z},{x}*2)  IF({x},{y})  IF({x}>1,"big",{y})  IF({x}="big",1,2)  {x}>={y}
({x}+0.1+0.2={x}+0.3)*2  IFERROR({x}/{y},{z})  IFNA({x},7)  IFERROR(SQRT({x}),0)  IFS({x}>2,{y},{x}>0,{z})
SWITCH({x},1,{y},2,{z},9)  CHOOSE({x},{y},{z},3)  SUM({x},{y},1)  SUM({r})  SUM({r},{x}*1)  MAX({r})
MIN({x},{y}+0)  AVERAGE({r})  COUNT({r})  AND({x}>0,{y}>0)  OR({r})  NOT({x})  ROUND({x}/7,2)  MOD({x},{y})
INT({x})  EXP({x}/100)  LN({x})  ISNUMBER({x})  ISERROR({x})+1  NPV(0.1,{r})  PRODUCT({r})
SUMPRODUCT({r},{s})  SUMPRODUCT(({r}>1)*{s})  MEDIAN({r})  STDEV({r})  VLOOKUP({x},$H$1:$I$5,2)
VLOOKUP({x},$H$1:$I$5,2,FALSE)  MATCH({x},{r},0)  1*SUM(INDEX({r},{x}))  @INDEX({r},{x})  INDEX({r},2)
XLOOKUP({x},$H$1:$H$5,$I$1:$I$5,-1)  LOOKUP({x},$H$1:$H$5,$I$1:$I$5)  SUMIF($H$1:$H$3,">0",{r})
SUMIF({r},">1")  COUNTIF({r},{x})  SUMIF({r},">1",{s})  LEN({x}&"a")  SUM(IF({x}>1,{y},{z}))
LET(a,{x}*2,a+a*{y})  SUM(OFFSET(A1,0,1,1,2))  INDIRECT("C"&1)+{x}  SUM(MAP({r},LAMBDA(a,a*2)))
SUM(IF({r}>1,{s},0))  SUM(IFERROR({r}/{s},1))  MAX(ABS({r}))
SUBTOTAL(9,{r})  SUBTOTAL(4,{r})
"""
FORMULAS = _TEXT.split()
COLUMNS, ROWS = "ABCDEF", 14
INPUTS = [f"{letter}1" for letter in COLUMNS]


def workbook(cells):
    book = formulacl.new(device="host")
    for name, value in cells.items():
        book[name] = value
    return book


def irregular(rng):
    cells = dict(zip(INPUTS, (1.5, 2.0, 0.25, 3.0, 1.0, 2.5), strict=True))
    cells |= {"A2": 1, "B2": "text", "C2": True, "E2": 2, "F2": "3", "A3": 2, "C3": 0.5, "D3": 3, "F3": 1}
    for row, (key, result) in enumerate(((0, 5), (1, "one"), (2, "=A1*2"), (3, None), (10, "=NA()")), 1):
        cells |= {f"H{row}": key, f"I{row}": result}
    for row in range(4, ROWS + 1):
        for letter in COLUMNS:
            names = {
                name: f"{rng.choice([*COLUMNS])}{rng.choice([1, rng.integers(1, row)])}" for name in "xyz"
            }
            for name in "rs":
                column, top = rng.choice([*COLUMNS]), rng.integers(1, row - 2)
                names[name] = f"{column}{top}:{column}{top + 2}"
            cells[f"{letter}{row}"] = "=" + rng.choice(FORMULAS).format(**names)
    return workbook(cells)


def check(book, given, output):
    model = book.compile(list(given), [output])
    found = model.run(given, errors="keep", dates=False)[output]
    for scenario, own in enumerate(found):
        for name, values in given.items():
            book[name] = values[scenario]
        assert np.asarray(own).tolist() == book.to_numpy(output, errors="keep", dates=False).tolist()
    return model


@pytest.mark.filterwarnings("ignore::formulacl.InputWarning")
@pytest.mark.parametrize("seed", range(3))
def test_an_irregular_workbook_gives_what_set_and_read_gives(seed):
    rng = np.random.default_rng(seed)
    given = {name: rng.choice([0, 1, 2, 3, -1, 0.1, 1.5, 2.75, 12.0], 12) for name in INPUTS}
    model = check(irregular(rng), given, f"A4:F{ROWS}")
    assert model.explain().kernel_cells + model.explain().host_cells > 20


def test_arithmetic_branches_and_lookups_need_no_recalculation():
    cells = {"A1": 1.5, "H1": 0, "H2": 2, "I1": 10, "I2": "=A1*3", "B1": "=IFERROR(1/A1,-1)"}
    cells |= {"B2": "=ROUND(VLOOKUP(A1,H1:I2,2)/7,1)", "B3": '=IF(A1>1,SUM(B1:B2),"low")'}
    model = check(workbook(cells), {"A1": np.arange(-2, 40) / 4}, "B1:B3")
    assert (dict(+model._compiled.counts), model.explain().host_cells) == ({"traced": 42}, 0)


@pytest.mark.parametrize(("fewest", "way"), [(1, "in variants"), (500, "recalculated")])
@pytest.mark.parametrize(
    "formula",
    ['=INDIRECT("H"&A1)*2', "=OFFSET(H1,A1-1,0)", "=SUM(C1:C3)", '=IF(A1>0,"n"&INDIRECT("H"&A1),0)'],
)
def test_scenarios_that_move_a_reference_or_resize_a_spill_are_calculated_apart(
    formula, fewest, way, monkeypatch
):
    monkeypatch.setattr(workspace, "FEWEST_FOR_A_VARIANT", fewest)
    monkeypatch.setattr(workspace, "_FEWEST_GAINED", 1)
    cells = {"A1": 2, "H1": 5, "H2": "=A1*7", "H3": 9, "B1": formula, "B2": 1}
    cells |= {"C1": "=SEQUENCE(A1)"} if "C1" in formula else {}
    assert check(workbook(cells), {"A1": np.array([2.0, 1, 3, 2])}, "B1:B2")._compiled.counts[way] == 2


def test_text_for_a_number_and_for_a_text():
    book = workbook({"A1": 1, "A2": "low", "B1": "=A1*2", "B2": '=IF(A2="HIGH",A2&"!",A1)'})
    given = {"A1": np.array([1, 4, "'x", True], object), "A2": np.array(["high", "low", "High", "mid"])}
    check(book, given, "B1:B2")


def test_it_is_explained_pickled_and_differentiated():
    book = workbook({"A1": 2, "A2": 1, "B1": "=A1^3", "B2": "=B1+A1"})
    with pytest.warns(formulacl.InputWarning, match="A2"):
        model = book.compile(["A1", "A2"], ["B2"])
        twin = pickle.loads(pickle.dumps(model))
    assert [stage.range for stage in model.explain().steps] == ["Sheet1!B1:B2"]
    assert twin(A1=3)["B2"] == 30
    assert model.gradient("B2", {"A1": 3})["A1"] == pytest.approx(28)
