"""Groups are found while scanning, whether the file shares its formulas or spells them out."""

import random

import pytest
from packages import book_of, groups_of, rows_of

from formulacl.formula.parser import parse
from formulacl.formula.text import shifted
from formulacl.sheet.address import Rect, cell_name
from formulacl.sheet.groups import DataTable, Formula, Kind


def spelled_out(**texts):
    cells = {address: f"<f>{text.replace('&', '&amp;')}</f>" for address, text in texts.items()}
    return book_of(rows_of(**cells))


def test_both_dialects_give_the_same_groups():
    rows = range(2, 1200)
    shared = {f"{letter}{row}": '<f t="shared" si="7"/>' for letter in "CD" for row in rows}
    shared["C2"] = '<f t="shared" ref="C2:D1199" si="7">A1*$A2+A$1</f>'
    texts = {f"{here}{r}": f"{there}{r - 1}*$A{r}+{there}$1" for here, there in ("CA", "DB") for r in rows}
    assert (
        groups_of(book_of(rows_of(**shared))) == groups_of(spelled_out(**texts)) == {"C2:D1199": "A1*$A2+A$1"}
    )


def test_tall_groups_come_before_wide_ones():
    book = spelled_out(A1="1", B1="1", C1="1", A2="1", A3="2", A4="1")
    assert groups_of(book) == {"A1:A2": "1", "B1:C1": "1", "A3": "2", "A4": "1"}
    assert len({group.formula for group in book.sheets[0].groups}) == 2


def test_shared_text_need_not_come_first():
    rows = rows_of(
        B1='<f t="shared" si="9"/>',
        C1='<f si="0" t="shared" ref="C1:C2">B1+1</f>',
        B2='<f t="shared" ref="B1:B3" si="9">A2</f>',
        C2='<f t="shared" si="0"></f>',
        B3='<f t="shared" si="9"/>',
        E3='<f t="shared" si="4"/>',
        F3='<f ca="1"/>',
    )
    assert groups_of(book_of(rows)) == {"B1:B3": "A1", "C1:C2": "B1+1", "E3": ""}


@pytest.mark.parametrize(
    ("first", "second", "joined"),
    [
        ("LOG10(A1)", "LOG10(A2)", True),
        ("LOG10(A1)", "LOG11(A2)", False),
        ('"A1"&A1', '"A1"&A2', True),
        ('"A1"', '"A2"', False),
        ("'Q1'!A1+Q1!A1", "'Q1'!A2+Q1!A2", True),
        ("Q1!A1", "Q2!A2", False),
        ("T[[#This Row],[A1]]", "T[[#This Row],[A1]]", True),
        ("T[A1]", "T[A2]", False),
        ("SUM(5:6,B:B)", "SUM(6:7,B:B)", True),
        ("SUM(5:6)", "SUM(5:6)", False),
        ("A1", "A1", False),
        ("1E5", "1E6", False),
        ("_xlfn.DAYS360(a9,B99)", "_xlfn.DAYS360(A10,B100)", True),
        ("SUM(A1.:.B2)", "SUM(A2.:.B3)", True),
        ("\x7fA1", "\x7fA2", False),
        ("A1.:last", "A2.:last", False),
        ("A1.:B1.:C1", "A2.:B2.:C2", False),
        ("1:2.:3", "2:3.:3", False),
        ("A1048576", "A1048577", False),
        ("Rate1", "Rate2", False),
        ("A1\u2003+1", "A1\u2003+1", False),
    ],
)
def test_only_references_shift(first, second, joined):
    assert len(groups_of(spelled_out(H1=first, H2=second))) == (1 if joined else 2)


@pytest.mark.parametrize("seed", range(5))
def test_every_cell_keeps_its_meaning(seed):
    chance = random.Random(seed)
    terms = [
        "B9",
        "$B9",
        "B$9",
        "Z98:AA99",
        "C:$D",
        "8:$9",
        "'A1'!A1",
        '"B9"',
        "LOG10(9)",
        "S1:S3!A1",
        "x.A1",
    ]
    sources = [Formula("+".join(chance.choices(terms, k=3)), 0, 0) for _ in range(3)]
    texts = {}
    for cell in Rect(0, 0, 30, 6).cells():
        source = sources[0] if chance.random() < 0.8 else chance.choice(sources)
        texts[cell] = shifted(source, *cell) if chance.random() < 0.9 else source.text
    groups = spelled_out(**{cell_name(*cell): text for cell, text in texts.items()}).sheets[0].groups
    assert sum(group.rect.size for group in groups) == len(texts)
    assert {cell: parse(group.formula) for group in groups for cell in group.rect.cells()} == {
        cell: parse(Formula(text, *cell)) for cell, text in texts.items()
    }


def test_an_array_formula_owns_its_cells():
    book = book_of(rows_of(A1='<f t="array" ref="A1:B3">D1:E3</f>', A2="<f>D1:E3</f>", A4="<f>1</f>"))
    kinds = {str(group.rect): group.kind for group in book.sheets[0].groups}
    assert kinds == {"A1:B3": Kind.ARRAY, "A4": Kind.FILLED}


@pytest.mark.parametrize(
    ("attributes", "table"),
    [
        ('dt2D="0" dtr="1" r1="F2"', DataTable((1, 5), None)),
        ("r1='F2'", DataTable(None, (1, 5))),
        ('dt2D="1" dtr="1" r1="F2" r2="F3"', DataTable((1, 5), (2, 5))),
        ('r1="F2" del1="1"', DataTable(None, None)),
    ],
)
def test_data_tables(attributes, table):
    (group,) = book_of(rows_of(B2=f'<f t="dataTable" ref="B2:C3" {attributes}/>')).sheets[0].groups
    assert (str(group.rect), group.kind, group.data_table) == ("B2:C3", Kind.DATA_TABLE, table)
