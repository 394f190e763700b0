"""A plugin can declare whatever a built-in does, and is then treated as that one is."""

import functools
import re
import types

import openpyxl
import pytest

import formulacl
from formulacl.functions.core.traits import Traits
from formulacl.plugin.registry import Registry

BUILTINS = Registry(disabled=["*"]).functions
# With the trait that each rests on. `#` is the row. E1 is a cell that no argument names, and is edited.
FORMULAS = {
    "volatile": "=NOW()+A#",
    "dynamic": '=INDIRECT("E"&1)+A#',
    "positional": "=SUBTOTAL(9,D$1:D$3)",
    "own_cell": "=ROW()&COLUMN()",
    "reads_formulas": "=ISFORMULA(D#)",
    "locates": "=ROWS(C$1:C#)",
    "first_cell": "=N(A$2:A$3)",
    "resizes": '=SUMIF(A$1:A$3,"<2",E$1)+SUMIF(A$1:B$1,"<9",D$1)',
    "overruns": "=LOOKUP(3,A$1:A$3,B$1:B$2)",
    "criteria": '=SUMIFS(B$1:B$6,A$1:A$6,"<"&A#)',
    "branches": "=IF(A#>0,B#,C#)",
    "reference": "=SUM(A$1:INDEX(A$1:A$6,A#),OFFSET(D$1,0,1))",
    "form": "=VLOOKUP(A#,A$1:B$6,2,FALSE)+MAX(A$1:A#)",
    "spills": "=SUM(SEQUENCE(A#))",
    "lambda": "=REDUCE(0,A$1:A#,LAMBDA(x,y,x+y))",
}


@functools.cache
def copy_of(name):
    function = BUILTINS[name]
    body = function.body
    copy = types.FunctionType(body.__code__, body.__globals__, name, body.__defaults__, body.__closure__)
    copy.__module__, copy.__annotations__, copy.__kwdefaults__ = (
        __name__,
        body.__annotations__,
        body.__kwdefaults__,
    )
    traits = {trait: getattr(function, trait) for trait in Traits.__annotations__}
    return formulacl.function(**traits | {"name": f"MY.{name}", "aliases": ()})(copy)


def test_every_built_in_declaration_is_open_to_a_plugin():
    functions = Registry(map(copy_of, BUILTINS), disabled=["*"]).functions
    assert not any(functions[f"MY.{name}"].builtin for name in BUILTINS)


def results(formula, device, functions=()):
    draft = openpyxl.Workbook()
    for row in range(1, 7):
        draft.active.append(
            [row, 10 * row, formula.replace("#", str(row)), "=SUBTOTAL(9,A1)" if row == 2 else 1, 5]
        )
    book = formulacl.load(draft, device=device, now="2025-01-01", strict=True, functions=functions)
    before = book["C1:C6"]
    book["E1"] = 700
    return before, book["C1:C6"]


@pytest.mark.parametrize("device", ["host", "opencl"])
@pytest.mark.parametrize("trait", FORMULAS)
def test_a_copy_calculates_as_its_original(trait, device):
    formula, call = FORMULAS[trait], r"\b(?!LAMBDA)([A-Z]+)\("
    copies = map(copy_of, re.findall(call, formula))
    assert results(re.sub(call, r"MY.\1(", formula), device, copies) == results(formula, "host")


def test_a_copy_refuses_an_array_where_its_original_does():
    book = formulacl.load(openpyxl.Workbook(), functions=[copy_of("COUNTIF")])
    with pytest.raises(formulacl.InputError, match="must be a range"):
        book["A1"] = "=MY.COUNTIF({1,2},1)"
