import random

import pytest

from formulacl import CellError, FormulaSyntaxError, limits
from formulacl.formula.nodes import (
    OMITTED,
    ArrayLiteral,
    Call,
    Corners,
    FunctionName,
    Invoke,
    Literal,
    Name,
    Operation,
    Ref,
    TableRef,
)
from formulacl.formula.parser import BINDING, parse
from formulacl.formula.printer import print_tree
from formulacl.formula.tokens import tokenize
from formulacl.sheet.address import COLUMNS, ROWS
from formulacl.sheet.groups import Formula


def tree(text, row=0, column=0):
    return parse(Formula(text, row, column))


def shape(node):
    """The tree in prefix form, so that a test shows how operators bound."""
    if isinstance(node, Operation):
        return f"[{node.operator} {' '.join(map(shape, node.operands))}]"
    if isinstance(node, Call):
        return f"{node.name}({','.join(map(shape, node.arguments))})"
    return print_tree(node)


def cell(row, column, sheet=None, last=None):
    return Ref(Corners(row, column, row, column, False, False, False, False), sheet, last)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1+2*3", "[+ 1 [* 2 3]]"),
        ("1-2-3", "[- [- 1 2] 3]"),
        ("2^3^2", "[^ [^ 2 3] 2]"),
        ("-2^2", "[^ [- 2] 2]"),
        ("2^-2", "[^ 2 [- 2]]"),
        ("-5%^2", "[^ [% [- 5]] 2]"),
        ("1+2&3<>4", "[<> [& [+ 1 2] 3] 4]"),
        ("1<2>=3", "[>= [< 1 2] 3]"),
        ("--+A1", "[- [- [+ A1]]]"),
        ("(A1-B1)", "[() [- A1 B1]]"),
        ("A1:B2 B1:C3", "[  A1:B2 B1:C3]"),
        ("-A1:INDEX(B:B,2) C1", "[- [  [: A1 INDEX(B:B,2)] C1]]"),
        ("SUM((A1,B1 C1),D1)", "SUM([() [, A1 [  B1 C1]]],D1)"),
        ("A1,B1", "[, A1 B1]"),
        ("Sales (A:A)", "[  Sales [() A:A]]"),
        ("@A1:A5+1", "[+ SINGLE(A1:A5) 1]"),
        ("SUM(A1#)", "SUM(ANCHORARRAY(A1))"),
        ("A1.:.A9", "_TRO_ALL(A1:A9)"),
        ("A:.A", "_TRO_TRAILING(A:A)"),
        ("_xlfn._xlws.SORT(a1:a3)", "SORT(A1:A3)"),
        (" = sum ( a1 ,\n b1 ) * 2 ", "[* SUM(A1,B1) 2]"),
        ("A1 : B2", "[: A1 B2]"),
        ("A1 -B1", "[- A1 B1]"),
        ("LOG10(5)+log10 (5)+LOG10", "[+ [+ LOG10(5) LOG10(5)] LOG10]"),
        ("IF(,,)", "IF(,,)"),
    ],
)
def test_operators_bind_as_in_excel(text, expected):
    assert shape(tree(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('"say ""A1"""', Literal('say "A1"')),
        (".5e+1", Literal(5.0)),
        ("1e-320", Literal(0.0)),
        ("true", Literal(True)),
        ("TRUE()", Call("TRUE", ())),
        ("#div/0!", Literal(CellError.DIV0)),
        ("#N/A", Literal(CellError.NA)),
        ("Sheet1!#REF!", Literal(CellError.REF)),
        ("#REF!A1:B2", Literal(CellError.REF)),
        ("#REF!#REF!", Literal(CellError.REF)),
        ("{-1;TRUE}", ArrayLiteral(((Literal(-1.0),), (Literal(True),)))),
        ("F(1,)", Call("F", (Literal(1.0), OMITTED))),
        ("F(1)(2)", Invoke(Call("F", (Literal(1.0),)), (Literal(2.0),))),
        ("_xleta.SUM", FunctionName("SUM")),
        ("XFD1048576", cell(ROWS - 1, COLUMNS - 1)),
        ("XFE1", Name("XFE1")),
        ("A1048577", Name("A1048577")),
        ("A0", Name("A0")),
        ("A1_total", Name("A1_total")),
        ("\\größe.税?", Name("\\größe.税?")),
        ("'It''s A1'!B1", cell(0, 1, "It's A1")),
        ("2024!B1", cell(0, 1, "2024")),
        ("Jan:Dec!B1", cell(0, 1, "Jan", "Dec")),
        ("'Jan 1:Dec 1'!B1", cell(0, 1, "Jan 1", "Dec 1")),
        ("'Jan 1':'Dec 1'!B1", cell(0, 1, "Jan 1", "Dec 1")),
        ("A1:Two!B1", Operation(":", (cell(0, 0), cell(0, 1, "Two")))),
        ("[1]Data!B1", cell(0, 1, "[1]Data")),
        ("'[1]My data'!B1", cell(0, 1, "[1]My data")),
        ("[1]!rate", Name("rate", "[1]")),
        ("!B1", cell(0, 1)),
        ("T[]", TableRef("T", frozenset({"data"}))),
        ("T[#All]", TableRef("T", frozenset({"all"}))),
        ("T[a'[1'], '#b]", TableRef("T", frozenset({"data"}), "a[1], #b", "a[1], #b")),
        ("[@Unit price]", TableRef(None, frozenset({"this row"}), "Unit price", "Unit price")),
        ("T[@[a]:[b]]", TableRef("T", frozenset({"this row"}), "a", "b")),
        ("T[ [#Data], [#totals], [a]:[b] ]", TableRef("T", frozenset({"data", "totals"}), "a", "b")),
    ],
)
def test_operands(text, expected):
    assert tree(text) == expected


def test_copies_of_a_formula_share_one_tree():
    assert tree("B2+$C3+D$4+SUM(E:E,5:$6)", 1, 0) == tree("D5+$C6+F$4+SUM(G:G,8:$6)", 4, 2)
    assert tree("B2", 1, 0) != tree("B2", 2, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ends too soon"),
        ("1+", "ends too soon"),
        ("SUM(1", r"'\)' is missing"),
        ("SUM(1;2)", "';' at character 6"),
        ("1)", r"'\)' at character 2"),
        ("1,5", "',' at character 2"),
        ("A1 2", "'2' at character 4"),
        ("2A1", "'A1' at character 2"),
        ('1&"open', 'misplaced " at character 3'),
        ("'open!A1", "misplaced ' at character 1"),
        ("{1,2;3}", "unequal length"),
        ("{A1}", "'A1' at character 2"),
        ("1e999", "too large"),
        ("#WHAT!", "character 1"),
        ("T[[#Nope],[a]]", "malformed table reference"),
        ("_xlfn.23L(1)", "unexpected '_xlfn.23L'"),
        ("T[[a],[b]]", "malformed table reference"),
        ("(" * 200 + "1" + ")" * 200, "nested more than"),
        ("-" * 200 + "1", "nested more than"),
        ("1" + "%" * 200, "nested more than"),
        ("F()" + "()" * 200, "nested more than"),
        ("1+" * 5000 + "1", "chains more than"),
        ("1" * (limits.FORMULA_LENGTH + 1), "longer than"),
    ],
    ids=lambda value: value[:20],
)
def test_faults_have_their_place(text, message):
    with pytest.raises(FormulaSyntaxError, match=message):
        tree(text)


@pytest.mark.parametrize("text", ["Tax :Vat", "Start :Sheet1!B9", "':a'!B9", "A1:B2:C3", "first:last"])
def test_a_span_does_not_print_as_one_reference(text):
    assert print_tree(tree(text)) == text


def test_quotes_around_a_sheet_are_not_part_of_its_name():
    assert (tree("''!total"), tree("'''a'!total")) == (Name("total"), Name("total", "'a"))


def test_the_longest_chain():
    text = "+".join(["A1"] * limits.FORMULA_DEPTH)
    assert print_tree(tree(text)) == text
    assert len({tree(text), tree(text), tree("B" + text)}) == 2


def random_reference(draw, depth):
    kind = draw.randrange(8 if depth else 4)
    if kind < 2:
        positions = [draw.randrange(size) for size in (ROWS, COLUMNS) * 2]
        sheets = draw.choice([(), ("S",), ("it's",), ("R1C1",), ("a b", "c"), ("[2]x y",), ("Übers",)])
        return Ref(Corners(*positions, *(draw.random() < 0.5 for _ in range(4))), *sheets)
    if kind == 2:
        return Name(draw.choice(["total", "_a.b", "größe"]), draw.choice([None, "a b"]))
    if kind == 3:
        items = draw.choice([{"data"}, {"all"}, {"this row"}, {"headers", "data"}])
        columns = draw.choice([(), ("a", "a"), (" b ", " b "), ("x[#']", "@y, z")])
        return TableRef("T", frozenset(items), *columns)
    if kind == 4:
        union = Operation(",", tuple(random_reference(draw, depth - 1) for _ in range(3)))
        return Operation("()", (union,))
    if kind == 5:
        return Operation(draw.choice(": "), tuple(Call("F", (random_tree(draw, depth - 1),)) for _ in "ab"))
    return Call(draw.choice(["SINGLE", "ANCHORARRAY", "XLOOKUP"]), (random_tree(draw, depth - 1),))


def random_tree(draw, depth):
    kind = draw.randrange(7 if depth else 3)
    literal = Literal(
        draw.choice([draw.random() * 10.0 ** draw.randint(-30, 30), 'a"', "", True, CellError.NA])
    )
    if kind < 3:
        return [literal, ArrayLiteral(((literal, Literal(-2.0)),) * 2), random_reference(draw, depth)][kind]
    left, right = random_tree(draw, depth - 1), random_tree(draw, depth - 1)
    if kind == 3:
        return Operation(draw.choice(["-", "+", "%", "()"]), (left,))
    if kind == 4:
        return draw.choice([Call("IF", (left, OMITTED, right)), Invoke(Call("F", (left,)), (right,))])
    return Operation(draw.choice(list(BINDING)), (left, right))


def without_parentheses(node):
    if isinstance(node, Operation) and node.operator == "()":
        return without_parentheses(node.operands[0])
    return node.with_children(tuple(map(without_parentheses, node.children)))


@pytest.mark.parametrize("stored", [False, True])
def test_parsing_undoes_printing(stored):
    draw = random.Random(7)
    for _ in range(1500):
        original = random_tree(draw, 4)
        text = print_tree(original, stored=stored)
        assert without_parentheses(tree(text)) == without_parentheses(original), text


def test_any_text_parses_or_is_refused():
    draw, parsed = random.Random(7), 0
    pieces = [*"+-*^&=<>(),;:%{}@#![]'\"$. \n", "A1", "B", "2", "SUM", "é", "#REF!", "[a]", "1e5", "TRUE"]
    for _ in range(20_000):
        text = "".join(draw.choices(pieces, k=draw.randint(1, 6)))
        assert "".join(map("".join, tokenize(text))) == text
        try:
            node = tree(text)
        except FormulaSyntaxError:
            continue
        parsed += 1
        assert tree(print_tree(node)) == node, text
    assert parsed > 500


@pytest.mark.parametrize(
    "text", ["SINGLE(x) y", "A1:SINGLE(x)", "J2 :A2:M2", "ANCHORARRAY(x)()", "_xleta._xlpm.()"]
)
def test_what_has_no_shorter_spelling_prints_as_it_was_written(text):
    assert print_tree(parse(Formula(text, 0, 0))) == text
