import random

import pytest
from support import calc

from formulacl import CellError
from formulacl.functions.core.context import Context
from formulacl.functions.core.ranges import Reference
from formulacl.functions.lookup.lookups import match, xmatch
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book

NA, REF, VALUE = CellError.NA, CellError.REF, CellError.VALUE

# The table of Microsoft's MATCH page, with a header, a gap and a third column.
FRUIT = {
    "A1": "Product",
    "A2": "Bananas",
    "A3": "Oranges",
    "A4": "Apples",
    "A5": "Pears",
    "A7": "a*b",
    "B1": "Count",
    "B2": 25,
    "B3": 38,
    "B4": 40,
    "B5": 41,
    "C2": "w",
    "C3": "x",
    "C4": "y",
    "C5": "z",
}


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("MATCH(39,B2:B5,1)", 2),
        ("MATCH(41,B2:B5,0)", 4),
        ("MATCH(40,B2:B5,-1)", NA),
        ("MATCH(39,B2:B5,)", NA),
        ("MATCH(39,B:B)", 3),
        ("MATCH(1E+300,B:B)", 5),
        ("MATCH(24,B:B)", NA),
        ("MATCH(3,{9,5,2,1},-1)", 2),
        ("MATCH(2,{1,2,2,2,3})", 4),
        ("MATCH(4,{9,3,6})", 2),
        ('MATCH("APPLES",A:A,0)', 4),
        ('MATCH("*an?es",A:A,0)', 3),
        ('MATCH("a~*b",A:A,0)', 7),
        ('MATCH("25",B:B,0)', NA),
        ("MATCH(A6,A1:A7,0)", NA),
        ("MATCH(A6,{-1,2})", 1),
        ("MATCH(1,{-1,2,3,4},-1)", NA),
        ('MATCH("ß",{"ss","ß"},0)', 2),
        ('XMATCH("ß",{"ss","ß"})', 1),
        ("XMATCH(2,{1,2,2,2,3},0,2)", 2),
        ("MATCH(TRUE,{1,TRUE},0)", 2),
        ("MATCH(0.1+0.7,{0.8},0)", NA),
        ("MATCH(25,A2:B5,0)", NA),
        ("MATCH(1/0,B2:B5,0)", CellError.DIV0),
        ("MATCH({41,25},B2:B5,0)", [[4, 1]]),
        ('VLOOKUP("pears",A:B,2,FALSE)', 41),
        ("VLOOKUP(39,B2:C5,2)", "x"),
        ("VLOOKUP(39,B2:C5,2,)", NA),
        ("VLOOKUP({25;38},B2:C5,{2,1})", [["w"], ["x"]]),
        ("VLOOKUP(40,B2:C5,2.9,0)", "y"),
        ("VLOOKUP(40,B2:C5,3,0)", REF),
        ("VLOOKUP(40,B2:C5,0,0)", VALUE),
        ("VLOOKUP(40,#REF!,1,0)", REF),
        ('VLOOKUP("a~*b",A:B,2,0)&""', ""),
        ('HLOOKUP("count",A1:C5,3,FALSE)', 38),
        ('HLOOKUP(3,{1,2,3;"a","b","c";"d","e","f"},2,TRUE)', "c"),
        ("LOOKUP(40.5,B2:B5,C2:C5)", "y"),
        ("LOOKUP(40.5,B2:C5)", "y"),
        ("LOOKUP(0,B2:B5,C2:C5)", NA),
        ('LOOKUP("c",{"a","b","c","d";1,2,3,4})', 3),
        ("LOOKUP(2,1/(B2:B5<41),A2:A5)", "Apples"),
        ("XMATCH(39,B2:B5,1)", 3),
        ("XMATCH(4,{5,4,3,2,1})", 2),
        ("XMATCH(4.5,{5,4,3,2,1},1)", 1),
        ("XMATCH(4,{1,3,9,3},-1,-1)", 4),
        ("XMATCH(39,B2:B5,-1,2)", 2),
        ("XMATCH(39,B2:B5,1,2)", 3),
        ("XMATCH(39,B2:B5,0,2)", NA),
        ("XMATCH(4,{9,5,3,1},-1,-2)", 3),
        ("XMATCH(4,{9,5,3,1},1,-2)", 2),
        ('XMATCH("a*b",A:A)', 7),
        ('XMATCH("*s",A:A,2,-1)', 5),
        ('XMATCH("^[OP].*s$",A:A,3)', 3),
        ("XMATCH(D1,A1:A7)", 6),
        ("XMATCH(1,B2:B5,4)", VALUE),
        ("XMATCH(1,B2:B5,2,2)", VALUE),
        ('XLOOKUP("Apples",A2:A5,B2:C5)', [[40, "y"]]),
        ('XLOOKUP("Count",A1:C1,A2:C3)', [[25], [38]]),
        ('XLOOKUP("Kiwis",A:A,B:B,"none")', "none"),
        ('XLOOKUP("Kiwis",A:A,B:B,,0)', NA),
        ('XLOOKUP("Apples",A2:A5,B2:B4)', VALUE),
        ('SUM(XLOOKUP("Oranges",A:A,B:B):XLOOKUP("Pears",A:A,B:B))', 119),
        ("INDEX(A1:C5,3,2)", 38),
        ("INDEX(A1:C1,2)", "Count"),
        ("INDEX(B2:C5,2,)", [[38, "x"]]),
        ("INDEX({1,2;3,4},0,2)", [[2], [4]]),
        ("INDEX(B2:C5,2)", REF),
        ("INDEX(B2:B5,5)", REF),
        ("INDEX(B2:B5,-1)", VALUE),
        ("INDEX((A1:A2,B2:C3),2,2,2)", "x"),
        ("SUM(B2:INDEX(B2:B5,2))", 63),
        ("RANK(3.5,{7,3.5,3.5,1,2},1)", 3),
        ("RANK.EQ(38,B:B)", 3),
        ("RANK.EQ(39,B:B)", NA),
        ("RANK.AVG(3.5,{7,3.5,3.5,1,2})", 2.5),
    ],
)
def test_lookups(formula, expected):
    assert calc(f"={formula}", **FRUIT) == expected


def test_indexes_answer_as_a_scan_does_while_the_column_changes():
    rng, book = random.Random(1), Book()
    sheet = book.add_sheet("Sheet1")
    context = Context(book, 0.0, 0, None)
    values = [float(rng.randrange(-20, 20)) for _ in range(600)]
    for row, value in enumerate(values):
        sheet.put(row, 0, value)
    for step in range(900):
        if step % 300 == 299:
            values[:50] = [-99.0] * 50
            for row in range(50):
                sheet.put(row, 0, -99.0)
            book.next_epoch()
        top = rng.randrange(500)
        part = values[top : top + rng.randint(1, 100)]
        cells, sought = Reference(book, sheet, Rect(top, 0, top + len(part), 1)), rng.choice(part)
        assert match(context, sought, cells, 0) == part.index(sought) + 1
        assert xmatch(context, sought + 0.5, cells, -1, -1) == len(part) - part[::-1].index(sought)
