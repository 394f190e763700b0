"""Rules that reach across families: empty arguments, errors in place of ranges, and which error wins."""

import pytest
from support import calc

from formulacl import CellError

CELLS = {"A1": [1, 2, 4], "B1": [3, CellError.NA, 5], "C1": [CellError.DIV0, 1, 2], "D1": [1, "a", True]}
XML = "\"<t><s k='x'>a</s><s>3</s><s> 7 </s><s>a</s></t>\""


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        # In Excel's older functions, an empty argument is 0 and not the default.
        ('=LEFT("ab",)&RIGHT("ab",)', ""),
        ('=FIND("a","a",)', CellError.VALUE),
        ('=SUBSTITUTE("a","a","b",)', CellError.VALUE),
        ("=FIXED(1.5,)&DOLLAR(1.5,)", "2$2"),
        ("=WEEKDAY(1,)", CellError.NUM),
        ("=DDB(9,1,5,1,)", CellError.NUM),
        ("=PERCENTRANK(A1:A3,2,)", CellError.NUM),
        ("=CEILING.MATH(-5.5,,1)", -6),
        # The Analysis ToolPak refuses one, as IronCalc has it, though it skips a blank cell.
        ("=GCD(A1:A3,)", CellError.NA),
        ("=LCM(,2)", CellError.NA),
        ("=LCM(A9,2)", 2),
        # (0.1+0.7)*10 is a little under 8.
        ("=DATE(2000,(0.1+0.7)*10,1)-DATE(2000,8,1)", 0),
        ("=MINUTE(TIME(0,(0.1+0.7)*10,0))", 8),
        ("=INDEX(SEQUENCE((0.1+0.7)*10),(0.1+0.7)*10)", 8),
        ("=HLOOKUP(1,A1:A3,(0.1+0.7)*10-6)", 2),
        ('=LEN(LEFT("abcdefghi",(0.1+0.7)*10))', 8),
        ("=INDEX(A1:A3,1.999999)", 1),
        # What is left of a deleted range.
        ("=SUMPRODUCT(#REF!,A1:A3)", CellError.REF),
        ("=SUMPRODUCT(A1:A3,--(#REF!=1))", CellError.REF),
        ("=CORREL(A1:A3,#REF!)", CellError.REF),
        ("=LOOKUP(2,A1:A3,#REF!)", CellError.REF),
        ("=XNPV(0.1,#REF!,A1:A3)", CellError.REF),
        ("=IRR(#REF!)", CellError.REF),
        ("=LINEST(#REF!)", CellError.REF),
        # Which error wins.
        ("=SUMPRODUCT(B1:B3,A1:A2)", CellError.NA),
        ("=SUMPRODUCT(A1:A2,B1:B3)", CellError.VALUE),
        ("=SLOPE(B1:B3,C1:C3)", CellError.DIV0),
        ("=FORECAST(1,A1,A9)", CellError.VALUE),
        ("=RSQ(A1,A2)", CellError.DIV0),
        ("=LINEST(A1:A3,B1:B3)", CellError.VALUE),
        ("=GCD(-1,D3)", CellError.VALUE),
        ("=XNPV(0.1,A1:A3,D1:D3)", CellError.VALUE),
        ("=AGGREGATE(9,6,A1:A3*1)", CellError.VALUE),
        # The ends of distributions and samples.
        ("=HYPGEOM.DIST({0,1,4},2,3,4,FALSE)", [[0, 0.5, 0]]),
        ("=HYPGEOM.DIST({0,4},2,3,4,TRUE)", [[0, 1]]),
        ("=HYPGEOM.DIST(0,0,0,0,FALSE)", 1),
        ("=Z.TEST(D1:D3,0,2)", CellError.DIV0),
        ("=T.TEST(A1:A3,D1:D3,1,2)", CellError.DIV0),
        ("=T.DIST(0,0,FALSE)", CellError.DIV0),
        # A unit with two readings takes the one that fits.
        ('=CONVERT(1,"pc",{"J","parsec"})*{1E12,1}', [[4.184, 1]]),
        # PCRE2's replacements.
        (r'=REGEXREPLACE("ab CD","(\w+) (\w+)","\U$1\E-\u\L\2\\U")', r"AB-Cd\u"),
        # XPath 1.0.
        (f'=FILTERXML({XML},"//s")', [["a"], [3], [7], ["a"]]),
        (f'=FILTERXML({XML},"t/s[.>4]")', 7),
        (f'=FILTERXML({XML},"//s[.*0!=0][not(preceding::*=.)]/@k")', "x"),
        (f'=FILTERXML({XML},"//z")', CellError.VALUE),
        (f'=FILTERXML({XML},"//s[")', CellError.VALUE),
        ('=FILTERXML("<t>","//t")', CellError.VALUE),
        ('=FILTERXML("<!DOCTYPE t [<!ENTITY e \'a\'>]><t>&e;</t>","//t")', CellError.VALUE),
        (f'=FILTERXML({XML},REPT("//*[",40)&1&REPT("]",40))', CellError.VALUE),
    ],
)
def test_edges(formula, expected):
    found = calc(formula, **CELLS)
    if isinstance(expected, list) and not isinstance(expected[0][0], str):
        assert found == [pytest.approx(row) for row in expected]
    else:
        assert found == expected


def test_vdb_gives_the_macrs_table_for_seven_year_property():
    """IRS Publication 946, table A-1, which moves 0.01 between years so that its rounded rates add up."""
    found = calc("=VDB(100,0,7,{0,0.5,1.5,2.5,3.5,4.5,5.5,6.5},{0.5,1.5,2.5,3.5,4.5,5.5,6.5,7})")
    assert found == [pytest.approx([14.29, 24.49, 17.49, 12.49, 8.93, 8.92, 8.93, 4.46], abs=0.006)]


def test_yield_in_the_last_period_follows_the_documented_formula():
    paid = 97 + 2.5 * 92 / 182
    expected = (102.5 - paid) / paid * 2 * 182 / 90
    found = calc("=YIELD(DATE(2004,1,31),DATE(2004,4,30),0.05,97,100,2,{1,2,3})")
    assert found == [pytest.approx([expected] * 3)]
