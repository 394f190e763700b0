import pytest

from formulacl.formula.text import shifted, to_stored, to_typed
from formulacl.sheet.groups import Formula


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("A1+$A1+A$1+$A$1", "B3+$A3+B$1+$A$1"),
        ("SUM(A:$C, 2:$4)", "SUM(B:$C, 4:$4)"),
        ("LOG10(A1)&\"A1\"&'A1 B2'!A1&T[A1]&A1_x", "LOG10(B3)&\"A1\"&'A1 B2'!B3&T[A1]&A1_x"),
        ("1E5+XFD1048576", "1E5+A2"),
        ('A1+"open A1', 'B3+"open A1'),
    ],
)
def test_shifting_moves_only_relative_addresses(text, expected):
    assert shifted(Formula(text, 0, 0), 2, 1) == expected


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("SUM(A1:B2)*-2%", "SUM(A1:B2)*-2%"),
        ("XLOOKUP(1,A:A,B:B)", "_xlfn.XLOOKUP(1,A:A,B:B)"),
        (
            "SORT(FILTER(A1#,B1#))",
            "_xlfn._xlws.SORT(_xlfn._xlws.FILTER(_xlfn.ANCHORARRAY(A1),_xlfn.ANCHORARRAY(B1)))",
        ),
        ("@A1:A9+@INDEX(A:A,1)", "_xlfn.SINGLE(A1:A9)+_xlfn.SINGLE(INDEX(A:A,1))"),
        ("LET(x,1,sum,x,SUM(sum))+x", "_xlfn.LET(_xlpm.x,1,_xlpm.sum,_xlpm.x,SUM(_xlpm.sum))+x"),
        ("LAMBDA(f,[y],f(y))", "_xlfn.LAMBDA(_xlpm.f,_xlop.y,_xlpm.f(_xlpm.y))"),
        ("BYROW(A1:B2,SUM)", "_xlfn.BYROW(A1:B2,_xleta.SUM)"),
        ("T[@a]*T[@[b c]]", "T[[#This Row],[a]]*T[[#This Row],[b c]]"),
        ("SUM(A1.:.A9)", "SUM(_xlfn._TRO_ALL(A1:A9))"),
        ('"_xlfn.A"&MYUDF(1)', '"_xlfn.A"&MYUDF(1)'),
    ],
)
def test_typed_and_stored_forms(typed, stored):
    assert to_stored(typed) == to_stored(stored) == stored
    assert to_typed(stored) == typed


def test_a_table_is_named_only_in_the_file():
    assert to_stored("=[@a]/SUM([a])", table="T") == "T[[#This Row],[a]]/SUM(T[a])"
    assert to_typed("T[[#This Row],[a]]/SUM(T[a])+U[a]", table="T") == "[@a]/SUM([a])+U[a]"


def test_the_typed_form_keeps_spaces_and_faults():
    assert to_typed("_xlfn.IFS( A1 , _xlfn.SINGLE(A:A+1) ) )") == "IFS( A1 , @(A:A+1) ) )"
