"""A formula that is built from its pattern's template, against the same formula parsed in full."""

import random

import pytest

from formulacl import FormulaSyntaxError
from formulacl.formula import templates
from formulacl.formula.parser import _parse_in_full
from formulacl.formula.templates import Templates
from formulacl.sheet.groups import Formula

AREAS = ["A1", "$B7", "C$9", "$AA$12:AB40", "WZZ1047999", "XFD3", "XFD7", "LOG10", "A0", "a1", "A1048577"]
CONSTANTS = [
    "0",
    "2",
    "10.25",
    "1e5",
    "1E-99",
    "1E+400",
    "1e-320",
    ".5",
    '""',
    '"a,1,""b"',
    '"]"',
    '"\0\x33"',
]
JOINTS = [*"+-*^&=,;:%#!@ ", ",", "+", "", ")", "}", "]", '"', "'", "'a,1'!", "S!", "A:A", "#REF!", "#N/"]
OPENINGS = ["{}", "SUM({})", "({})", "-{}", "{{{}}}", "T[{}]", "'x {}'!A1", "S!{}", "F({})(1)", "IF(,{} )"]


@pytest.fixture
def parsed():
    return []


@pytest.fixture
def known(parsed):
    return Templates(lambda formula: parsed.append(formula) or _parse_in_full(formula))


def outcome(parse, formula):
    try:
        return parse(formula)
    except FormulaSyntaxError as error:
        return str(error)


def test_any_text_gives_the_same_tree_or_fault(known, parsed):
    draw, shared = random.Random(3), 0
    for _ in range(2_000):
        kinds = draw.choices([AREAS, CONSTANTS], k=draw.randint(1, 3))
        opening, joints = draw.choice(OPENINGS), [*draw.choices(JOINTS, k=len(kinds) - 1), ""]
        for _ in range(6):
            inside = "".join(draw.choice(kind) + joint for kind, joint in zip(kinds, joints, strict=True))
            formula = Formula(opening.format(inside), draw.randrange(99), draw.randrange(99))
            parsed.clear()
            assert outcome(known.tree, formula) == outcome(_parse_in_full, formula), formula
            shared += not parsed
    assert shared > 1_500


def test_a_column_of_different_formulas_is_parsed_twice(known, parsed):
    for row in range(1, 500):
        text = f"""IF($A{row * 7} = "item {row}", SUM('Q 1'!B1:C{row}, D:D) * {row / 8}, -{row}%)"""
        assert known.tree(Formula(text, row, 5)) == _parse_in_full(Formula(text, row, 5))
    assert len(parsed) == 2


def test_only_so_many_patterns_are_kept(known, parsed, monkeypatch):
    monkeypatch.setattr(templates, "_MOST_PATTERNS", 2)
    for name in "aaabca":
        parsed.clear()
        known.tree(Formula(f"{name}+1", 0, 0))
    assert parsed == [Formula("a+1", 0, 0)]


def test_the_end_of_an_error_is_no_hole(known):
    for row in range(1, 4):
        with pytest.raises(FormulaSyntaxError):
            known.tree(Formula(f"#REF!#N/A{row}", row, 0))


def test_a_cell_of_the_last_column_is_not_taken_for_a_hole(known):
    formula = Formula("SUM({1,2,3})+$XFD$4", 0, 0)
    assert [known.tree(formula) for _ in range(3)] == [_parse_in_full(formula)] * 3
