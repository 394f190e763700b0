"""LET, LAMBDA and their helpers, after Excel's documentation."""

import pytest
from support import calc, engine_of, values

from formulacl.sheet.book import DefinedName
from formulacl.sheet.values import CellError

CELLS = {"A1": [[1, 2, 3], [4, 5, 6]]}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=LET(x,5,SUM(x,1))", 6),
        ("=LET(x,1,y,x+1,LET(x,10,x+y)+x)", 13),
        ("=LET(r,A1:C1,SUM(OFFSET(r,1,0)))", 15),
        ("=LET(k,2,f,LAMBDA(x,x*k),LET(k,100,f(3)))", 6),
        ("=LAMBDA(x,LAMBDA(y,x-y))(5)(3)", 2),
        ("=LAMBDA(x,x)", CellError.CALC),
        ("=LAMBDA(x,x)(1,2)", CellError.VALUE),
        ("=LAMBDA(x,y,x)(1)", CellError.VALUE),
        ('=LAMBDA(x,y,IF(ISOMITTED(y),"Missing",x+y))(1,)', "Missing"),
        ("=LAMBDA(x,[y],ISOMITTED(y))(1,D9)", False),
        ("=LAMBDA(x,[kind],ADDRESS(x,1,kind))(2)", "$A$2"),
        ("=LET(f,LAMBDA(g,n,IF(n=0,0,n+g(g,n-1))),f(f,1000))", 500500),
        ("=LET(f,LAMBDA(g,g(g)+g(g)),f(f))", CellError.NUM),
        ("=MAP(A1:C2,LAMBDA(a,IF(a>4,a*a,a)))", [[1, 2, 3], [4, 25, 36]]),
        ("=MAP(A1:C1,A2:C2,LAMBDA(a,b,a*b))", [[4, 10, 18]]),
        ("=MAP(A1:A2,LAMBDA(a,ROW(a)))", [[1], [2]]),
        ("=MAP(A1:C1,LAMBDA(a,b,a))", CellError.VALUE),
        ("=MAP(A1:C1,LAMBDA(a,{1,2}))", CellError.CALC),
        ("=REDUCE(,A1:C2,LAMBDA(a,b,a+b^2))", 91),
        ("=REDUCE(0,A1:B1,LAMBDA(a,b,HSTACK(a,b)))", [[0, 1, 2]]),
        ("=SCAN(1,A1:C2,LAMBDA(a,b,a*b))", [[1, 2, 6], [24, 120, 720]]),
        ('=SCAN("",{"a","b"},LAMBDA(a,b,a&b))', [["a", "ab"]]),
        ("=BYROW(A1:C2,LAMBDA(r,SUMSQ(r)))", [[14], [77]]),
        ("=BYCOL(A1:C2,MAX)", [[4, 5, 6]]),
        ("=MAKEARRAY(2,3,LAMBDA(r,c,r*c))", [[1, 2, 3], [2, 4, 6]]),
        ("=MAKEARRAY(0,3,LAMBDA(r,c,1))", CellError.VALUE),
        ("=MAKEARRAY(1E6,1E4,LAMBDA(r,c,1))", CellError.NUM),
    ],
)
def test_formula(formula, expected):
    assert calc(formula, **CELLS) == expected


def test_named_lambda_calls_itself():
    engine = engine_of({"A1": "=Factorial(10)"})
    text = "_xlfn.LAMBDA(_xlpm.n,IF(_xlpm.n<2,1,_xlpm.n*Factorial(_xlpm.n-1)))"
    engine.book.define(DefinedName("Factorial", None, text))
    engine.calculate()
    assert values(engine, "A1") == 3628800
