"""What a Python function receives from a formula, and what becomes of its result."""

import datetime
import math
from decimal import Decimal

import numpy as np
import pytest
from support import engine_of, values

from formulacl.errors import PluginWarning
from formulacl.functions.core.declaration import function
from formulacl.sheet.values import CellError, Value


def run(body, formula, **cells):
    engine = engine_of({**cells, "F1:F3": formula}, functions=[function(name="F")(body)])
    engine.calculate()
    return values(engine, "F1")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('=F("2.9","2.9",2,2.9,"2.9")', "2.9 2 True '2.9' '2.9'"),
        ("=F(,,,,)", "0.0 7 False '' 'default'"),
        ("=F(A1,A1,A1,A1,A1)", "0.0 0 False '' None"),
        ("=F(TRUE,-1.9,0,TRUE,NA())", "1.0 -1 False 'TRUE' CellError(#N/A)"),
        ("=F(1/0,NA())", CellError.DIV0),
        ('=F(1,1,"maybe")', CellError.VALUE),
    ],
)
def test_arguments_are_coerced(formula, expected):
    def body(number: float, whole: int = 7, flag: bool = False, text: str = "", value: Value = "default"):
        return " ".join(map(repr, (number, whole, flag, text, value)))

    assert run(body, formula) == expected


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        (3, "{3}"),
        (np.float32(0.5), "{0.5}"),
        (np.True_, "{TRUE}"),
        (Decimal("1.25"), "{1.25}"),
        (datetime.date(2008, 1, 1), "{39448}"),
        ([1, "a"], '{1;"a"}'),
        ([[1, 2], [math.inf]], "{1,2;#NUM!,#N/A}"),
        (np.array([[1, 2]]), "{1,2}"),
        (np.array([1e-320, np.nan]), "{0;#NUM!}"),
        (np.array(["a", "b"]), '{"a";"b"}'),
    ],
)
def test_results_become_values(result, expected):
    assert run(lambda: result, "=ARRAYTOTEXT(F(),1)") == expected


@pytest.mark.parametrize(
    ("result", "error"), [(math.nan, "NUM"), ([], "CALC"), ("a" * 32768, "VALUE")], ids=range(3)
)
def test_results_that_no_cell_holds(result, error):
    assert run(lambda: result, "=F()") == getattr(CellError, error)


@pytest.mark.parametrize(
    ("body", "cause"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: {1}, "hold a set")]
)
def test_an_exception_warns_once(body, cause):
    with pytest.warns(PluginWarning, match=rf"(?s)F raised at Sheet!F1.*{cause}") as caught:
        assert run(body, "=F()") == CellError.VALUE
    assert len(caught) == 1
