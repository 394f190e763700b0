import pytest

from formulacl import FormulaSyntaxError
from formulacl.formula.nodes import BoundName, Call, FunctionName, Invoke, Named, walk
from formulacl.formula.parser import parse
from formulacl.formula.printer import print_tree
from formulacl.formula.resolve import resolve, resolve_named
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, DefinedName, Table
from formulacl.sheet.groups import Formula

NAMES = [
    ("Rate", None, "Two!$B$1"),
    ("Local", None, "1"),
    ("Local", 0, "2"),
    ("Local", 1, "3"),
    ("ViaLocal", None, "Local"),
    ("LeftCell", None, "!XFD1"),
    ("Both", None, "One!$A$1,Two!$A$1"),
    ("Gap", None, "One!$A$1-One!$A$2"),
    ("Fib", None, "_xlfn.LAMBDA(_xlpm.n,IF(_xlpm.n<2,_xlpm.n,Fib(_xlpm.n-1)+Fib(_xlpm.n-2)))"),
    ("Ping", None, "Pong+1"),
    ("Pong", None, "Ping+1"),
    ("Broken", None, "1+"),
    *((f"Twice_{level}", None, f"Twice_{level + 1}+Twice_{level + 1}") for level in range(60)),
]


@pytest.fixture(scope="module")
def book():
    book = Book()
    for name in ("One", "Two", "Three 3"):
        book.add_sheet(name)
    book.add_sheet("[1]Far", external=True)
    for entry in NAMES:
        book.define(DefinedName(*entry))
    book.tables["t"] = Table("T", 0, Rect.parse("B2:D7"), ("a", "B b", "c"), totals_rows=1)
    book.tables["u"] = Table("U", 1, Rect.parse("A1:A3"), ("a",))
    return book


def resolved(book, text, cells="C4"):
    rect = Rect.parse(cells)
    return resolve(parse(Formula(text, rect.top, rect.left)), book, 0, rect)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("one!A1+TWO!A1+[1]Far!A1", "A1+Two!A1+[1]Far!A1"),
        ("Gone!A1", "#REF!"),
        ("SUM('Three 3:One'!A1)", "SUM((A1,Two!A1,'Three 3'!A1))"),
        ("Two!A1:Two!$B$2", "Two!A1:$B$2"),
        ("Rate:Two!C3", "Two!$B$1:C3"),
        ("rate*RATE(1,2,3)", "Two!$B$1*RATE(1,2,3)"),
        ("Local&Two!Local&'Three 3'!Local&[0]!Local&ViaLocal", "2&3&1&1&1"),
        ("LeftCell", "B4"),
        ("SUM(Both)", "SUM(($A$1,Two!$A$1))"),
        ("Gap*2", "($A$1-$A$2)*2"),
        ("Missing&Gone!Rate", "#NAME?&#REF!"),
        ("+A1*+B1", "A1*B1"),
        ("N(+A1:A2)", "N(+A1:A2)"),
        ("T", "$B$3:$D$6"),
        ("t[#All]", "$B$2:$D$7"),
        ("T[[#Headers],[b B]]", "$C$2"),
        ("T[[#Data],[#Totals],[c]:[B b]]", "$C$3:$D$7"),
        ("T[#Totals]", "$B$7:$D$7"),
        ("[@a]+T[@]", "$B4+$B4:$D4"),
        ("U[#Totals]&T[z]&V[a]&U[@a]", "#REF!&#REF!&#NAME?&#VALUE!"),
        ("A1:.A9", "TRIMRANGE(A1:A9,2,2)"),
        ("LET(rate,rate,rate)+rate", "LET(rate,Two!$B$1,rate)+Two!$B$1"),
        ("LET(local,5,ViaLocal)", "LET(local,5,1)"),
    ],
)
def test_resolution(book, text, expected):
    assert print_tree(resolved(book, text), 3, 2, book=book, sheet=0) == expected


def test_a_relative_name_does_not_wrap(book):
    assert resolved(book, "LeftCell") == resolved(book, "B4")


def test_a_named_lambda_may_call_itself(book):
    assert resolved(book, "FIB(A1)").callee == Named((None, "fib"))
    assert walk(resolve_named((None, "fib"), book, 0)).count(Named((None, "fib"))) == 2


def test_variables_and_functions_of_one_name(book):
    optional, year, body = resolved(book, "LAMBDA([F],year,f(YEAR(Year)))").arguments
    assert optional == BoundName("f", optional=True)
    assert body == Invoke(BoundName("f"), (Call("YEAR", (year,)),))


def test_a_function_is_a_value_only_where_one_is_expected(book):
    assert resolved(book, "GROUPBY(A:A,B:B,HSTACK(sum,MAX))").arguments[2].arguments[0] == FunctionName("SUM")
    assert print_tree(resolved(book, "BYROW(SUM,Rate)"), book=book) == "BYROW(#NAME?,Two!$B$1)"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ping", "Ping refers to itself"),
        ("Broken", "in the name Broken"),
        ("Twice_0", "too many other names"),
        ("[2]Far!A1", r"link to \[2\]Far"),
        ("LET(A1,1,A1)", "cell address"),
    ],
)
def test_what_cannot_be_known_is_refused(book, text, message):
    with pytest.raises(FormulaSyntaxError, match=message):
        resolved(book, text)
