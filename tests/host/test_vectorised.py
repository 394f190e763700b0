"""Long arrays take NumPy's path, and must give what each cell gives on its own."""

import itertools

import pytest
from support import calc, engine_of, values

from formulacl.sheet.values import CellError

MIXED = [None, 0, 2, -8, 1 / 3, 0.8, 0.1 + 0.7, 1e200, 1e-200, True, False, "", "a", "A", "b", "2", "true"]
MIXED += [CellError.NA, CellError.DIV0]
LEFT, RIGHT = map(list, zip(*itertools.product(MIXED, repeat=2), strict=True))
OPERATORS = ["+", "-", "*", "/", "^", "&", "=", "<>", "<", "<=", ">", ">="]
CALLS = [
    "IF({a},{b})",
    "IF({a},1,{b})",
    "IFERROR({a},{b})",
    "IFNA({a},{b})",
    "ROUND({a},{b})",
    "-{a}",
    "{a}%",
]
CALLS += [f"{name}({{a}})" for name in ("ISERROR", "ISNA", "ISNUMBER", "ISBLANK", "ISTEXT", "ISLOGICAL")]
CALLS += ["ABS({a})", "SQRT({a})", "LEN({a})", '{a}="a"', "{a}>1", "{a}<>TRUE"]


@pytest.mark.parametrize("template", [f"{{a}}{operator}{{b}}" for operator in OPERATORS] + CALLS)
def test_array_matches_single_cells(template):
    last = len(LEFT)
    engine = engine_of({"A1": LEFT, "B1": RIGHT, f"C1:C{last}": "=" + template.format(a="A1", b="B1")})
    engine.calculate()
    whole = calc("=" + template.format(a=f"A1:A{last}", b=f"B1:B{last}"), A1=LEFT, B1=RIGHT)
    assert [repr(value) for (value,) in whole] == list(map(repr, values(engine, f"C1:C{last}")))


def test_shapes_broadcast_and_pad():
    assert calc("=SEQUENCE(30)*SEQUENCE(1,3)") == [[row, 2 * row, 3 * row] for row in range(1, 31)]
    assert calc("=SEQUENCE(30)+SEQUENCE(29)")[-2:] == [[58], [CellError.NA]]


def test_cells_beyond_the_used_range_count():
    assert calc("=SUM(IF(A:A>1,A:A,1))", A1=[1, 2, 3]) == 1_048_576 + 3
    assert calc("=SUM(C:D+1)") == 2 * 1_048_576


@pytest.mark.parametrize(
    "template", ["ROUND({a},{b})", "MONTH({a})", "ISEVEN(+{a})", "NORM.S.DIST({a},{b})", "ROMAN({a})"]
)
def test_translated_function_matches_single_cells(template):
    repeats, last = 30, len(LEFT)
    engine = engine_of({"A1": LEFT, "B1": RIGHT, f"C1:C{last}": "=" + template.format(a="A1", b="B1")})
    engine.calculate()
    call = template.format(a=f"A1:A{last * repeats}", b=f"B1:B{last * repeats}")
    whole = calc(f"=TAKE({call},-{last})", A1=LEFT * repeats, B1=RIGHT * repeats)
    for (value,), single in zip(whole, values(engine, f"C1:C{last}"), strict=True):
        assert value == (pytest.approx(single, rel=1e-14) if type(single) is float else single)
