"""Engineering functions, against Excel's documentation, SciPy and mpmath."""

import mpmath
import pytest
from scipy import constants, special
from support import calc

from formulacl.sheet.values import CellError

CELLS = {"A1": ["3+4i", None, "5-3i"]}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("=BIN2DEC({1100100,1111111111})", [[100, -1]]),
        ("=BIN2HEX(11111011,4)", "00FB"),
        ("=BIN2OCT(1111111111)", "7777777777"),
        ("=BIN2DEC(2)", CellError.NUM),
        ("=BIN2DEC(TRUE)", CellError.VALUE),
        ("=DEC2BIN({9,-100,512},4)", [["1001", "1110011100", CellError.NUM]]),
        ("=DEC2HEX(64,{1,2,11})", [[CellError.NUM, "40", CellError.NUM]]),
        ("=DEC2OCT(-100)", "7777777634"),
        ('=HEX2BIN("F",8)', "00001111"),
        ('=HEX2DEC({"a5","FFFFFFFF5B","1_0"})', [[165, -165, CellError.NUM]]),
        ('=HEX2OCT("FFFFFFFF00")', "7777777400"),
        ("=OCT2BIN(7777777000)", "1000000000"),
        ("=OCT2DEC(7777777533)", -165),
        ("=OCT2HEX(100,4)", "0040"),
        ("=HSTACK(BITAND(13,25),BITOR(23,10),BITXOR(5,3))", [[9, 31, 6]]),
        ("=BITAND({-1,1.5,281474976710656},1)", [[CellError.NUM] * 3]),
        ("=BITLSHIFT(4,{2,-1,46,54})", [[16, 2, CellError.NUM, CellError.NUM]]),
        ("=BITRSHIFT(13,2)", 3),
        ("=HSTACK(DELTA(5,4),DELTA(0),GESTEP(-4,-5),GESTEP(-1))", [[0, 1, 1, 0]]),
        ('=COMPLEX(3,{4,1,-1,0},"j")', [["3+4j", "3+j", "3-j", "3"]]),
        ('=COMPLEX(1,1,"I")', CellError.VALUE),
        ('=IMREAL({"6-9i","i","1e2+3e-1j","1+2"})', [[6, 0, 100, CellError.NUM]]),
        ('=IMAGINARY({"3+4i","0-j",4,"1e2i"})', [[4, -1, 0, 100]]),
        ('=IMABS("5+12i")', 13),
        ("=IMARGUMENT(0)", CellError.DIV0),
        ("=IMCONJUGATE(A1)", "3-4i"),
        ("=IMSUM(A1:A3)", "8+i"),
        ('=IMSUM(A1,"j")', CellError.VALUE),
        ('=IMSUB("13+4i","5+3i")', "8+i"),
        ("=IMPRODUCT(A1,A3)", "27+11i"),
        ('=IMDIV("-238+240i","10+24i")', "5+12i"),
        ("=IMDIV(A1,0)", CellError.NUM),
        ('=IMPOWER("2+3i",3)', "-46+9.00000000000001i"),
        ('=IMSQRT("1+i")', "1.09868411346781+0.455089860562227i"),
        ("=IMLN(0)", CellError.NUM),
        ('=CONVERT(2.5,"ft","sec")', CellError.NA),
        ('=CONVERT(1,"kft","m")', CellError.NA),
        ("=BESSELK(0,1)", CellError.NUM),
        ("=BESSELJ(1,-1)", CellError.NUM),
        ("=BESSELJ(1,1E9)", 0),
    ],
)
def test_formula(formula, expected):
    assert calc(formula, **CELLS) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('=CONVERT(1,"lbm","kg")', 0.45359237),
        ('=CONVERT(68,"F","C")', 20),
        ('=CONVERT(0,"C","mK")', 273150),
        ('=CONVERT(100,"ft2","m^2")', 9.290304),
        ('=CONVERT(1,"km3","l")', 1e12),
        ('=CONVERT(1,"Mibyte","kbit")', 8388.608),
        ('=CONVERT(1,"gal","in3")', 231),
        ('=CONVERT(1,"psi","Pa")', constants.psi),
        ('=CONVERT(1,"HP","W")', constants.hp),
        ('=CONVERT(1,"kn","m/s")', constants.knot),
        ("=IMARGUMENT(A1)", 0.927295218),
        ("=ERF(0.745)", special.erf(0.745)),
        ("=ERF(-7,-6)", special.erfc(6) - special.erfc(7)),
        ("=ERF.PRECISE(-1)", special.erf(-1)),
        ("=ERFC(20)", special.erfc(20)),
        ("=BESSELI(1.5,1)", 0.981666428),
        ("=BESSELJ(1.9,2)", 0.329925829),
        ("=BESSELK(1.5,1)", 0.277387804),
        ("=BESSELY(2.5,1)", 0.145918138),
    ],
)
def test_number(formula, expected):
    assert calc(formula, **CELLS) == pytest.approx(expected, rel=5e-9, abs=0)


@pytest.mark.parametrize(
    ("kind", "exact"), [("I", special.iv), ("J", special.jv), ("K", special.kv), ("Y", special.yv)]
)
def test_bessel_is_within_the_error_of_its_fits(kind, exact):
    points, orders = [0.1, 1.5, 3, 5, 9, 20], [0, 1, 2, 5, 30]
    found = calc(f"=BESSEL{kind}(+A1:A6,+B1:F1)", A1=points, B1=[orders])
    for x, row in zip(points, found, strict=True):
        assert row == pytest.approx(exact(orders, x), rel=3e-5, abs=0)


@pytest.mark.parametrize(
    "name",
    ["exp", "ln", "log10", "log2", "sin", "cos", "tan", "cot", "sec", "csc", "sinh", "cosh", "sech", "csch"],
)
def test_complex_function(name):
    exact = mpmath.log(4 + 3j, 2) if name == "log2" else getattr(mpmath, name)(4 + 3j)
    assert complex(calc(f'=IM{name.upper()}("4+3j")')) == pytest.approx(complex(exact), rel=1e-14)
