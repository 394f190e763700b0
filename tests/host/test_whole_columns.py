"""One row stands for all those below the used part of a whole column, wherever that gives the same."""

import pytest
import tiers
from support import calc, engine_of, values

from formulacl.runtime.reference import scopes
from formulacl.sheet.address import ROWS

CELLS = {"A1": [1, 2, "x", 4], "B1": [10, 20, 30]}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(BYROW(A:B,LAMBDA(r,SUM(r)+1)))", 67 + ROWS),
        ("INDEX(BYROW(A:B,SUM),2)+ROWS(BYROW(A:B,COUNT))", 22 + ROWS),
        ("SUM(MAP(A:A,B:B,LAMBDA(a,b,N(a)*b+1)))", 50 + ROWS),
        ("SUM(MAP(A:B,LAMBDA(a,--ISBLANK(a))))", 2 * ROWS - 7),
        ("REDUCE(0,A:B,LAMBDA(total,a,total+N(a)))", 67),
        ("SUM(SCAN(0,B:B,LAMBDA(total,a,total+a)))", 40 + 60 * (ROWS - 2)),
        ("SUM(--(A:A={1,0}))", 1 + ROWS - 4),
        ("SUM((B:B>10)*ISNUMBER(A:B))", 3),
        ("VLOOKUP(20,CHOOSE({1,2},B:B,A:A),2,0)", 2),
        ("AGGREGATE(14,6,ROW(B:B)/(B:B>0),1)", 3),
    ],
)
def test_few_calls_give_every_row(formula, expected, monkeypatch):
    calls, read = [], scopes.Scopes.reader
    monkeypatch.setattr(scopes.Scopes, "reader", lambda *name: lambda: calls.append(1) or read(*name)())
    assert calc(formula, **CELLS) == expected
    assert len(calls) < 99


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUM(BYROW(A1:B900,LAMBDA(r,ROW(r))))", 900 * 901 / 2),
        ("SUM(MAP(B1:B900,LAMBDA(r,N(OFFSET(r,0,1)))))", 5),
        ("LET(f,LAMBDA(c,ROW(c)),MAX(BYROW(B1:B900,LAMBDA(r,MAP(r,f)))))", 900),
        ("REDUCE(0,B1:B900,LAMBDA(count,a,count+1))", 900),
    ],
)
def test_a_lambda_that_can_tell_blank_rows_apart_sees_them_all(formula, expected):
    assert calc(formula, **CELLS, C800=5) == expected


def test_calls_are_remembered_apart_for_each_function_and_cell_in_a_variable():
    engine = engine_of(
        {"A1": [1] * 300, "B1": "7", "C1:C2": '=LET(x,IF(ROW()=1,$B$1,$B$1&""),SUM(x,$A$1:$A$300*1))'}
    )
    engine.calculate()
    assert values(engine, "C1:C2") == [300, 307]
    functions = "LET(total,LAMBDA(f,SUM(MAP(A1:A300*1,f))),total(LAMBDA(a,a))+total(LAMBDA(a,2*a)))"
    assert calc(functions, A1=[1] * 300) == 900


@pytest.mark.parametrize("tier", [tiers.closures, tiers.tape, tiers.lanes])
@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('LOOKUP(2,1/(A:A=""),ROW(A:A))', 1_048_576),
        ('MATCH(1,INDEX(--(A$1:A$999=""),0))', 999),
        ('MATCH(B1+9,INDEX(--(A$1:A$999=""),0))', 999),
        ("MATCH(B1-9,INDEX(--(A$1:A$999>0),0),-1)", 999),
        ("MATCH(B1,INDEX(--(A$1:A$999>0),0),-1)", 301),
        ('XMATCH("*x",A$1:A$999&"x",2,-1)', 999),
    ],
)
def test_a_search_of_an_array_goes_on_past_the_used_rows(tier, formula, expected, monkeypatch):
    tier(monkeypatch)
    engine = engine_of({"A1": list(range(1, 301)), "C1:C20": f"={formula}"})
    engine.calculate()
    assert set(values(engine, "C1:C20")) == {expected}
