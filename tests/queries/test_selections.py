"""Array expressions that compare long ranges with each row's values, against the host cell by cell."""

import random
from unittest import mock

import pytest
import tiers
from query_checks import check
from support import engine_of, values

from formulacl import CellError
from formulacl.compiler.queries import elements, groups
from formulacl.runtime.reference import unseen, vectorised
from formulacl.sheet.address import Rect
from formulacl.sheet.book import DefinedName
from formulacl.sheet.groups import Formula, Group, Kind

ROWS = 270
PLACE = "N1:N40"
NEAR = [0.3, 0.1 + 0.2, 0.30000000000001, 1e16, 1e16 + 2]
EMPTY = [0, "", False, None]
MIXED = [1, 2, -3, *NEAR, *EMPTY, True, "ant", "Ant", "Straße", "STRASSE", "2", "a*"]
ERRORS = [CellError.NA, CellError.DIV0]


def table(seed):
    rng = random.Random(seed)

    def column(*choices):
        return [rng.choice(choices) for _ in range(ROWS)]

    return {
        "A1": column(*MIXED),
        "B1": column(*MIXED, *ERRORS, 99, "gnu"),
        "C1": [round(rng.uniform(-50, 50), 2) for _ in range(ROWS)],
        "D1": column(*range(-3, 30), None),
        "E1": column("north", "North", "south", "east"),
        "F1": column(*[*range(-3, 9), "text", None, True] * 3, *ERRORS),
        "G1": [*column(*range(5))[:25], CellError.NUM, *column(*range(5), CellError.REF)[26:]],
        "H1": sorted(column(*range(90))),
    }


def in_full(formula):
    """`@A` is the column's cells."""
    for letter in "ABCDEFGH":
        formula = formula.replace(f"@{letter}", f"${letter}$1:${letter}${ROWS}")
    return formula


def seeded(formulas):
    return list(enumerate(map(in_full, formulas)))


SELECTED = [
    "SUMPRODUCT((@A=B1)*@C)",
    "SUMPRODUCT(--(B1=A:A),D:D)",
    "SUMPRODUCT(--(A:A=A1),--(C:C>C1))",
    "SUMPRODUCT(--(A:A=A1),C:C+0.1)",
    "SUMPRODUCT((@A>B1)*1)",
    "SUMPRODUCT((B1>=@A)*@C)",
    "SUMPRODUCT((@A<>A1)*(@E=E1)*@C)",
    "SUMPRODUCT(--(@E=E1),--(@A=A2),@C,@A)",
    "SUMPRODUCT((@G=D1)*@C)",
    'SUMPRODUCT((@E&""=LEFT(E1,5))*(MOD(@D,3)=MOD(D1,3))*(@A<>"ant")*@C/$C$1)',
    "SUMPRODUCT((@D<=D1)*(@H>=H1))",
    "SUMPRODUCT((@E=E1)*(@D>D1)*(@D<=D1+9)*(@A<B1))",
    "SUMPRODUCT((@E=E1)*(@H<=H1*3)*@C)",
    "SUMPRODUCT((@D>D1)*(@D<D1+9)*(@H>H1)*(@H<H1+40)*@D)",
    "SUMPRODUCT((@E=E1)*($C$1:$D$1<>C1)*$C$1:$D$270)",
    "SUMPRODUCT((@C>C1)/COUNTIF(@C,@C))",
    "SUMPRODUCT((A$1:A1=B1)*C$1:C1)",
    "SUMPRODUCT((G$1:G1=G1)*(E$1:E1=E1))",
    "SUMPRODUCT((E1:E$40=E1)*C1:C$40)",
    "SUMPRODUCT((E1:E260=E1)*(D1:D260>D1)*C1:C260)",
    "SUMPRODUCT((ROW(@A)<ROW())*(@A=A1))",
    "SUMPRODUCT(MAX((@A=B1)*@C))",
    "SUMPRODUCT(MIN((@H>=D1)*(@H+1)))",
    "SUMPRODUCT(MAX((A$1:A1=A2)*ROW(A$1:A1)))",
    "MAX(INDEX((E:E=E1)*(D:D<D1)*(H:H>H1)*C:C,0))",
    "MATCH(1,INDEX((@A=B1)*(@G=G1),0),0)",
    "MATCH(TRUE,INDEX(A:A>B1,),0)",
    "XMATCH(1,(A:A=A1)*(D:D<=D1),0,-1)",
    'XLOOKUP(1,(@A=B1)*(@D<=D1)*(@H>=H1),@F,"none")',
    "XLOOKUP(1,(G$26:G26=G2)*1,C$26:C26,0,0,-1)",
    "LOOKUP(2,1/(@A=B1),@F)",
    "LOOKUP(2,1/((E$1:E1=E2)*(D$1:D1>D2)),C$1:C1)",
    "AGGREGATE(14,6,@F/(@A=B1),1)",
    "AGGREGATE(15,6,@C/((@E=E1)*(@D>D1)),2)",
    'TEXTJOIN("-",TRUE,FILTER($D$1:$E$270,(@A=B1)*(@D>5),"none"))',
    "COUNTA(UNIQUE(FILTER(@F,@A=B1)))",
    "SUM(FILTER(C:C,D:D=D1))",
    'XLOOKUP(1,(@A=B1)*(@D>D1),@F,E1)&"-"&SUMPRODUCT(--(E$1:E1=E1))',
    'LEN(LOOKUP(2,1/(@A=B1),@F))+LEN(XLOOKUP(TRUE,@D>D1+9,@A)&"")',
    "SUMPRODUCT(--EXACT(@A,B1),@C)",
    "SUMPRODUCT(((@A=A1)+(@E=E1)>0)*@C)",
    "SUMPRODUCT((A:A=B1)+(G:G=D1))",
    "SUMPRODUCT(((D$1:D1=D1)+(H$1:H1>D1))*F$1:F1)",
    "LOOKUP(2,1/((@D=D1)+(@H=D1)),@C)",
    "SUM(FILTER(@C,(@D=D1)+(@A=B1),0))",
    "SUMPRODUCT((@E=E1)*(@C-F1)^2/D1)",
    "SUMPRODUCT((@A=A1)*(D1-@D<=9)*@F)",
    "SUMPRODUCT(ISNUMBER(SEARCH(B1,@A))*@C)",
    "MATCH(TRUE,INDEX(ISNUMBER(FIND(D1,C:C)),0),0)",
]
# These are arrays only in an array formula, or in a name.
NAMED = [
    ("MAX({})", "IF(@A=$B1,@F)"),
    ("MIN({})", "IF(@E=$E1,IF(@D>$D1,@C,1E+99),1E+99)"),
    ("SUM({})", 'IF(@A=$B1,@C,"")'),
    ("AVERAGE({})", "IF((@A=$A1)*(@D<$D1),@F)"),
    ("COUNT({})", "IF(@G=$G1,@F)"),
    ("MAX({})", "IF($A$1:$A1=$A2,$F$1:$F1)"),
    ("OR({})", "@A=$B1"),
    ("STDEV({})", "IF(@A=$B1,@F)"),
    ("MEDIAN({})", "IF(@A=$B1,@F)"),
    ("LARGE({},2)", "IF($A:$A=$A1,$C:$C)"),
    ("MATCH(1,{},0)", "(@A=$B1)*(@E=$E1)"),
    ('TEXTJOIN(",",TRUE,{})', 'IF(@A=$A1,@E,"")'),
]
# The elements that fail a test count, or errors depend on the tests.
IN_FULL = [
    "SUMPRODUCT(1/(2-(@A=B1)))",
    "SUMPRODUCT(--(@A=A1),@F,@G)",
    "SUMPRODUCT((@A=A1)*$C$1:$C$269)",
    "LOOKUP(2,@D/(@E=E1),@C)",
    "XLOOKUP(1,1*(1-(@E=E1))^(@D=D1),@C)",
    "SUMPRODUCT(((@A=A1)+@D)*C1)",
    "SUMPRODUCT((@E=E1)*@C/(@D-D1))",
    "SUMPRODUCT(((@E=E1)>0)*@C*C1)",
]


@pytest.fixture
def answered(monkeypatch):
    """The answers that were given for all rows at once."""
    calls, answers = [], elements.Elements.answers

    def spy(self):
        results = answers(self)
        calls.append(results)
        return results

    monkeypatch.setattr(elements.Elements, "answers", spy)
    monkeypatch.setattr("formulacl.runtime.costs.MOST_KERNELS", 0)
    return calls


@pytest.mark.parametrize(("seed", "formula"), seeded(SELECTED))
def test_all_rows_are_answered_at_once(seed, formula, answered):
    check(engine_of(table(seed) | {PLACE: f"={formula}"}, device="opencl"), PLACE, formula)
    assert answered


@pytest.mark.parametrize(("seed", "parts"), list(enumerate(NAMED)))
def test_so_are_the_arrays_of_names(seed, parts, answered):
    formula = parts[0].format("chosen")
    engine = engine_of(table(seed) | {PLACE: f"={formula}"}, device="opencl")
    engine.book.define(DefinedName("chosen", None, in_full(parts[1])))
    check(engine, PLACE, formula)
    assert answered


ARRAY_FORMULAS = [
    "MAX(IF(@A=B1,@C))",
    "MAX(IF(E:E=E1,D:D))",
    "INDEX(@C,MATCH(E1&D2,@E&@D,0))",
    "IFERROR(INDEX(@A,MATCH(1,(@E=E1)*(@D=D2),0)),0)",
    'TEXTJOIN(",",TRUE,IF(@D=D1,@A,""))',
    'CONCAT(IF(@D=D1,@E&";",""))',
    "IFERROR(INDEX(C:C,SMALL(IF(@D>20,ROW(@D)),ROWS(N$1:N1))),0)",
    "SMALL(IF(@F>2,ROW(@F)),ROW(A1))",
    "LARGE(IF(@D>2,ROW(@D)),D1)",
    "SMALL(IF(@E=E1,@C),A1)",
    "LARGE(IF(@G>=D1,@C),D2)",
    "AGGREGATE(15,6,ROW(@D)/(@D=D1),D2/2)",
    "AGGREGATE(14,6,@F/(@D>9),A1)+AGGREGATE(17,6,@F,D1)",
    "PRODUCT(1+C$1:C1/100)+SUM(ABS(F$1:F1))",
    "INDEX(@C,D1)*2",
    "LET(key,E1,met,@E=key,MAX(IF(met,@C))/SUM(--met))",
    'TEXTJOIN("",FALSE,IF(@D=D1,@A,""))',
    "PERCENTILE(IF(@A=B1,@F),D1/30)+MEDIAN(IF((@E=E1)*(@G=D1),@C))",
    "SMALL(IF(D$1:D$999=D1,ROW(D$1:D$999)),COUNTIF(D$1:D1,D1))",
    "MAX((D$1:D$999=D1)*ROW(D$1:D$999))",
    "MIN(IF((@E=E1)+(@D=D1),ABS(@C-C1)/D1))",
    "MATCH(1,(@E=E1)*(@C=MAX(IF(@E=E1,@C))),0)",
]


def with_arrays(seed, formula, device, length=40):
    """In groups of this length."""
    engine = engine_of(table(seed), device=device)
    rects = [Rect(row, 13, row + length, 14) for row in range(0, 40, length)]
    engine.book.sheets[0].add_groups(Group(rect, Formula(formula, 0, 13), Kind.EACH_ARRAY) for rect in rects)
    return engine


@pytest.mark.usefixtures("answered")
@pytest.mark.parametrize(("seed", "formula"), seeded(ARRAY_FORMULAS))
def test_array_formulas_in_each_cell_compile(seed, formula):
    report = check(with_arrays(seed, formula, "opencl"), PLACE, formula, array=True)
    assert report.device_cells > 20 or formula.startswith(("TEXTJOIN", "CONCAT"))


@pytest.mark.parametrize(("seed", "formula"), seeded(ARRAY_FORMULAS + SELECTED[::4]))
def test_short_groups_share_what_they_find(seed, formula):
    engine = with_arrays(seed, formula, "host", 4)
    check(engine, PLACE, formula, array=True)
    engine.set_values(0, Rect.parse("C20:E25"), engine.book.strings.box(2.0))
    check(engine, PLACE, formula, array=True)


@pytest.mark.parametrize(
    "formula",
    ['XLOOKUP(1,(@E=E1)*(@D=D1+1),@A,H1)&""', "E1&SUMPRODUCT(--(E$1:E1=E1))", "LOOKUP(2,1/(@D=D1),@A)"],
)
def test_closures_answer_ahead(formula, answered, monkeypatch):
    tiers.closures(monkeypatch)
    formula = in_full(formula)
    check(engine_of(table(5) | {PLACE: f"={formula}"}), PLACE, formula)
    assert answered


def random_selection(rng):
    """Tests that are multiplied and added, beside arithmetic on the row's values."""
    span = rng.choice(["$?$1:$?$270"] * 3 + ["?$1:?1", "?1:?$270", "?1:?260", "$?$1:$?$2000"])

    def cells(letters):
        return span.replace("?", rng.choice(letters))

    def test():
        tested, key = rng.choice([("A", "B"), ("D", "D"), ("E", "E"), ("H", "D"), ("G", "F"), ("B", "A")])
        forms = ["({}={})"] * 5 + ["({}>{})", "({}<>{})", "EXACT({},{})", "ISNUMBER(SEARCH({1},{0}))"]
        return rng.choice(forms).format(cells(tested), f"{key}1")

    def amount():
        forms = ["{}", "{}*{}", "({}-{})^2", "{}/{}", "(ABS({}-{})<9)", "{1}/{0}", "{1}"]
        return rng.choice(forms).format(cells("CCCDDF"), rng.choice("CCDDFA") + "1")

    tests = rng.choice(["{}", "{}*{}", "({}+{})", "({}+{}>0)", "({}*{}+{})", "{}*({}+{})"])
    tests = tests.format(test(), test(), test())
    array = rng.choice(["{}*{}", "{1}*{0}", "IF({},{})", "IF({},{},0)", 'IF({},{},"")', "{1}/({0})"])
    calls = ["SUMPRODUCT({})", "SUM({})", "MAX({})", "MIN({})", "AVERAGE({})", "COUNT({})", "STDEV({})"]
    calls += ["MEDIAN({})", "SMALL({},2)", "MATCH(1,{},0)", "MATCH(1E+99,{})", "AGGREGATE(14,6,{},1)"]
    return rng.choice([*calls, 'TEXTJOIN(",",TRUE,{})']).format(array.format(tests, amount()))


@pytest.mark.parametrize("seed", [*range(17), 135, 136])
def test_random_selections(seed, monkeypatch):
    monkeypatch.setattr("formulacl.compiler.queries.pairs._AT_ONCE", 2_000)
    formula = random_selection(random.Random(seed))
    tiers.lanes(monkeypatch)
    check(with_arrays(seed, formula, "host"), PLACE, formula, array=True)


def test_answers_ahead_do_not_outlast_the_cells_that_they_rest_on():
    cells = {
        "A1": [1, 2] * 150,
        "B1": 1,
        "B2:B300": "=MOD(C1,3)",
        "C1:C300": "=SUMPRODUCT((A$1:A1=A1)*B$1:B1)",
    }
    check(engine_of(cells), "C1:C300", "SUMPRODUCT((A$1:A1=A1)*B$1:B1)")


def test_all_records_but_those_of_one_key():
    rng = random.Random(6)
    keys, amounts = rng.choices(range(900), k=3000), [rng.uniform(0, 9) for _ in range(3000)]
    engine = engine_of({"A1": keys, "B1": amounts, "C1:C3000": "=SUMPRODUCT((A:A<>A1)*B:B)"})
    engine.calculate()
    others = [
        sum(amount for key, amount in zip(keys, amounts, strict=True) if key != own) for own in keys[:50]
    ]
    assert values(engine, "C1:C50") == pytest.approx(others, 1e-12)


def test_a_sum_over_very_many_records_is_added_in_order_where_it_cancels():
    amounts = [0.1, 0.7, -0.8] * 1500
    formula = "SUMPRODUCT(($A$1:$A$4500>A1)*$B$1:$B$4500)"
    engine = engine_of({"A1": list(range(1, 4501)), "B1": amounts, "C1:C4500": f"={formula}"})
    check(engine, "C3:C3", formula.replace(">A1", ">A3"))
    assert values(engine, "C1:C2") == pytest.approx([-0.1, -0.8])


@pytest.mark.parametrize(("seed", "formula"), seeded(IN_FULL))
def test_other_arrays_are_calculated_in_full(seed, formula, answered):
    check(engine_of(table(seed) | {PLACE: f"={formula}"}, device="opencl"), PLACE, formula)
    assert not answered


@pytest.mark.parametrize("test", ["$A$1:$A$9000=$A1", "$A$1:$A$9000>$A1", "$B$1:$B$9000<=$B1*300"])
def test_sums_keep_the_order_of_addition(test, answered):
    rng = random.Random(5)
    cells = {
        "A1": [rng.randrange(3) for _ in range(9000)],
        "B1": list(range(9000)),
        "C1": [rng.uniform(-1, 1) * 10 ** rng.randrange(9) for _ in range(9000)],
    }
    formula = f"SUMPRODUCT(({test})*$C$1:$C$9000)"
    engine = engine_of(cells | {PLACE: f"={formula}", "O1:O40": "=VAR.P(chosen)"}, device="opencl")
    engine.book.define(DefinedName("chosen", None, f"IF({test},$C$1:$C$9000)"))
    check(engine, PLACE, formula)
    check(engine, "O1:O40", "VAR.P(chosen)")
    assert len(answered) == 2


def test_a_row_filled_to_the_right(answered):
    formula = in_full("SUMPRODUCT((@D=COLUMN())*@C)")
    engine = engine_of(table(1) | {"A400:Z400": f"={formula}"}, device="opencl")
    assert check(engine, "A400:Z400", formula).device_cells == 26
    assert answered


def test_one_program_serves_each_column_of_a_block_and_follows_edits(answered):
    formula = "XLOOKUP(1,($E$1:$E$270=$E1)*(C$1:C$270>C1),$H$1:$H$270,0)"
    engine = engine_of(table(2) | {"N1:O40": f"={formula}"}, device="opencl")
    assert check(engine, "N1:O40", formula).device_cells == 80
    assert len(answered) == 2
    engine.set_values(0, Rect.parse("E2"), engine.book.strings.box("west"))
    check(engine, "N1:O40", formula)


def test_a_recurrence_may_read_the_row_that_a_selection_finds(answered):
    cells = {"A2": list("abaabcabcc"), "B2:B11": "=IFERROR(LOOKUP(2,1/(A$1:A1=A2),B$1:B1),0)+1"}
    engine = engine_of(cells, device="opencl")
    assert engine.calculate().device_cells == 10
    assert values(engine, "B2:B11") == [1, 1, 2, 3, 2, 1, 4, 3, 2, 3]
    assert answered


@pytest.mark.parametrize(
    ("formula", "array"),
    [
        ("MAX(named)", "IF($A1:$F2>$D1,$B1:$G2)"),
        ("MATCH(D1&E2,named,0)", "$D:$D&$E:$E"),
        ("MATCH(1,named,0)", "--($A1:$F1=2)"),
    ],
)
def test_other_arrays_of_names_run_in_the_kernel(formula, array, answered):
    engine = engine_of(table(3) | {PLACE: f"={formula}"}, device="opencl")
    engine.book.define(DefinedName("named", None, array))
    assert check(engine, PLACE, formula).device_cells == 40
    assert not answered


def test_no_kernel_loops_over_a_whole_column(answered):
    formula = "SUMPRODUCT((A:A=A1)+D:D)"
    assert not check(
        engine_of(table(4) | {PLACE: f"={formula}"}, device="opencl"), PLACE, formula
    ).device_cells


@pytest.mark.parametrize(
    "formula",
    [
        'IFERROR(INDEX(@A,MATCH(0,COUNTIF(N$1:N1,@A),0)),"")',
        "INDEX(@D,MATCH(0,INDEX(COUNTIF(N$1:N1,@D)+(@C<0),0),0))",
        "INDEX(@B,MATCH(1,IF(@D>5,--(COUNTIF(B$1:B1,@B)<2)),0))",
        "LOOKUP(2,1/(COUNTIF(N$1:N1,@F)=0),@F)",
        'XLOOKUP(0,COUNTIF(N$1:N1,@G),@G,"none")',
        "XMATCH(TRUE,COUNTIF(D1:D9,@D)=1,0,-1)",
    ],
)
def test_a_list_of_distinct_values_counts_only_its_new_cells(formula, monkeypatch):
    monkeypatch.setitem(globals(), "MIXED", MIXED[:-1])  # a pattern is no key
    formula, answer = (
        in_full(formula),
        mock.create_autospec(unseen._Unseen.answer, side_effect=unseen._Unseen.answer),
    )
    monkeypatch.setattr(unseen._Unseen, "answer", answer)
    tiers.closures(monkeypatch)
    engine = engine_of(table(3))
    engine.book.sheets[0].add_groups([Group(Rect.parse("N2:N41"), Formula(formula, 1, 13), Kind.EACH_ARRAY)])
    check(engine, "N2:N41", formula, array=True)
    assert answer.call_count > 25
    engine.set_values(0, Rect.parse("A2:G5"), engine.book.strings.box(17.0))
    check(engine, "N2:N41", formula, array=True)


@pytest.mark.parametrize(
    "call",
    [
        "COUNTIF(@A,@B)",
        "COUNTIF(A:A,@A)",
        "SUMIF(@A,@B,@F)",
        "AVERAGEIF(@D,@D)",
        'COUNTIFS(@A,@A,@E,"north")',
        'SUMIFS(@C,@E,@E,@D,">"&@D)',
        "MAXIFS(@C,@A,@B,@D,@D)",
    ],
)
def test_an_array_of_criteria_is_answered_at_once(call, monkeypatch):
    def results():
        engine = engine_of(table(7))
        engine.book.sheets[0].add_groups(
            [Group(Rect.parse("N1:N270"), Formula(in_full(call), 0, 13), Kind.ARRAY)]
        )
        engine.calculate()
        return values(engine, "N1:N270")

    tiers.closures(monkeypatch)
    one_by_one = results()
    monkeypatch.setattr(vectorised, "_WORTH_GROUPING", 0)
    with mock.patch.object(groups, "by_keys", wraps=groups.by_keys) as at_once:
        assert results() == one_by_one
    assert at_once.called
