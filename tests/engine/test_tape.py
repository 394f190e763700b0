"""The tape, with its patterns and remembered references, gives the very same as closures of each group."""

import random
import statistics

import pytest
import tiers
from random_sheets import Script
from support import engine_of

from formulacl import CellError
from formulacl.native import machine
from formulacl.runtime.tape.operations import Opcode
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Formula, Group, Kind


def test_python_numbers_the_operations_as_the_machine_does():
    assert [(op.value, op.name) for op in Opcode] == list(enumerate(machine.OPERATIONS))


def test_the_two_tiers_are_what_they_claim():
    script = Script(random.Random(1))
    assert script.results(tiers.tape)[1] > 0 == script.results(tiers.closures)[1]


@pytest.mark.parametrize("seed", range(40))
def test_irregular_workbooks_through_edits(seed):
    script = Script(random.Random(seed))
    assert not script.differences(), script


@pytest.mark.parametrize("seed", range(100, 130))
def test_irregular_workbooks_in_lanes(seed):
    script = Script(random.Random(seed))
    script.iterate = False  # the tiers may go round a cycle different numbers of times
    assert not script.differences(tiers.lanes), script


@pytest.mark.parametrize(
    ("formula", "expected"),
    [("SUM((A1,B2))", [5, 7, 0]), ("LARGE((A1,B2),1)", [4, 5, 0]), ("COUNT(IF(1,(A1,B2)))", [2, 2, 1])],
)
def test_a_union_in_a_long_column_is_all_its_cells(formula, expected):
    with tiers.using(tiers.lanes):
        engine = engine_of({"A1": [[1, 3], [2, 4], [0, 5]], "G1:G3": "=" + formula})
        engine.calculate()
    assert [engine.book.sheets[0].peek(row, 6) for row in range(3)] == expected


def on_both(cells):
    """The values of all cells on the tape, and in closures; and the tape's report."""
    found = []
    for tier in (tiers.closures, tiers.tape):
        with tiers.using(tier):
            engine = engine_of(cells)
            report = engine.calculate()
        sheet = engine.book.sheets[0]
        found.append(sheet.strings.unbox_all(sheet.read(Rect(0, 0, sheet.used_rows, sheet.used_columns))))
    return [repr(row) for row in found[1]], [repr(row) for row in found[0]], report


def in_moods(rng, count):
    """Long runs of like numbers, so that a function settles on a path, with others that leave it."""
    moods = [
        lambda: rng.uniform(1, 100),
        lambda: -rng.uniform(1, 100),
        lambda: float(rng.randint(0, 3)),
        lambda: rng.randint(-9, 9) / 2,
        lambda: 10.0 ** rng.randint(-20, 20),
    ]
    runs = [rng.choice(moods) for _ in range(count // 50)]
    return [(mood if rng.random() < 0.9 else rng.choice(moods))() for mood in runs for _ in range(50)]


@pytest.mark.parametrize(
    "formula",
    [
        *("ROUND(A1,B1)", "ROUNDUP(A1,2)", "MOD(A1,B1)", "SQRT(A1)", "LN(A1)", "INT(A1)", "CEILING(A1,B1)"),
        *("SUM(A1,B1,-A1)", "AVERAGE(A1:B2)", "MAX(0,A1)", "AND(A1>0,B1)", "OR(A1,B1>2)", "PRODUCT(A1:B1)"),
        *("PMT(A1/100,B1,1000)", "NPV(A1/100,B1:B3)", "DATE(2000+B1,A1,1)", "SIGN(A1-B1)", "STDEV(A1:B2)"),
    ],
)
def test_a_function_is_right_on_its_usual_path_and_off_it(formula):
    rng = random.Random(formula)
    found, expected, report = on_both(
        {"A1": in_moods(rng, 600), "B1": in_moods(rng, 600), "C1:C600": "=" + formula}
    )
    assert found == expected
    assert sum(report.python_calls.values()) < 200


TABLE = {
    "A1": ["ash", "elm", "ASH", 2, None, "2", True, "oak"],
    "B1": [1, 2, 4, 8, 16, "x", 64, -0.5],
    "C1": ["elm", "ash", None, 2, ">1", "fir"],
    "D1": [1, 3, 5, 7, 9, 11, 13, 15],
    "E1": [0, 1, 4.5, 15, 99, 7],
}


@pytest.mark.parametrize(
    "terms",
    [
        "SUMIFS(B1:B8,A1:A8,C1:C6)*D1:D6",
        'SUMIFS(B1:B8,D1:D8,">1",A1:A8,C1:C6),D1:D6',
        "COUNTIF(A1:A8,C1:C6),D1:D6,E1:E6",
        "IFERROR(MATCH(E1:E6,D1:D8),-1)*D1:D6",
        "_xlfn.XLOOKUP(E1:E6,D1:D8,D1:D8,100,-1)*D1:D6",
        "A1:A8,B1:B8",
        "B1:B8",
        "(D1:D8>4)*(D1:D8<12)-(D1:E1>0)",
    ],
)
def test_sums_of_products_and_searches_for_each_item_need_no_python(terms):
    found, expected, report = on_both({**TABLE, "G1": f"=SUMPRODUCT({terms})"})
    assert found == expected
    assert not report.python_calls and not report.python_cells


@pytest.mark.parametrize(
    "terms", ["D1:D8,E1:E6", "1/E1:E6,D1:D6", "D1:D8*1E200,D1:D8*1E200", '"5"', 'COUNTIF(A1:A8,{"a*","elm"})']
)
def test_unusual_sums_of_products_are_the_functions_to_answer(terms):
    found, expected, _ = on_both({**TABLE, "G1": f"=SUMPRODUCT({terms})"})
    assert found == expected


@pytest.mark.parametrize(
    "choice",
    [
        'IF(A1:A8="ash",B1:B8)',
        "IF(E1:E6,C1:C6,D1:D8)",
        "IF(A1:A8,D1,D1:E1)",
        "IF(D1:D8>4,IF(D1:D8<12,A1:A8),)",
        "IFERROR(1/E1:E6,C1:C6)",
        "IFERROR(A1:A8*1,D1:E1)",
        '_xlfn.IFNA(D1:D8/E1:E6,"short")',
    ],
)
def test_a_choice_over_an_array_is_made_item_by_item(choice):
    items = {
        f"{letter}{row}": f"=_xlfn.LET(_xlpm.x,{choice},INDEX(_xlpm.x,{row},{column}))"
        for column, letter in enumerate("GH", 1)
        for row in range(1, 9)
    }
    found, expected, report = on_both({**TABLE, **items})
    assert found == expected
    assert not report.python_cells and not {"IF", "IFERROR", "IFNA"} & set(report.python_calls)


@pytest.mark.parametrize("cells", ["G3", "G2:G4"])
@pytest.mark.parametrize(
    "formula", ["IF({1,0},$D$1:$D$8,$E$1:$E$6)", "(CHOOSE({1,2},INDEX($D$1:$E$8,0,1),0))+0", "IFS({1},(D:D))"]
)
def test_a_plain_choice_by_an_array_intersects_in_a_group_of_any_size(cells, formula):
    for tier in (tiers.closures, tiers.tape):
        with tiers.using(tier):
            engine = engine_of({**TABLE, cells: "=" + formula.replace("IFS", "_xlfn.IFS")})
            engine.calculate()
        assert engine.book.sheets[0].peek(2, 6) == 5


@pytest.mark.parametrize(
    ("name", "cells", "statistic"),
    [("STDEV", "$A$1:$A$6000", statistics.stdev), ("MEDIAN", "$A:$B", statistics.median)],
)
def test_the_pieces_of_a_broken_column_share_a_statistic_until_its_cells_change(name, cells, statistic):
    numbers = [float(row * 7 % 1009) for row in range(6000)]
    pieces = {f"D{top}:D{top + 3}": f"=A{top}+{name}({cells})" for top in range(1, 2000, 5)}
    engine = engine_of({"A1:A6000": numbers, **pieces})
    sheet = engine.book.sheets[0]
    for row in (5999, 0, 3000):
        assert sum(engine.calculate().python_calls.values()) <= 1
        assert sheet.get(1995, 3) == pytest.approx(numbers[1995] + statistic(numbers), rel=1e-12)
        numbers[row] = 5000.0 - numbers[row]
        engine.set_values(0, Rect.cell(row, 0), engine.book.strings.box(numbers[row]))


@pytest.mark.parametrize("tier", [tiers.closures, tiers.tape, tiers.lanes])
def test_a_search_of_one_cell_gives_a_whole_line_which_has_no_room(tier):
    formula = Formula("_xlfn.XLOOKUP(A1,A$1:A1,$C$1:$C$3)", 0, 3)
    with tiers.using(tier):
        engine = engine_of({"A1": [1, 2, 3], "C1": [5, 6, 7]})
        engine.book.sheets[0].add_groups([Group(Rect.parse("D1:D3"), formula, Kind.EACH_ARRAY, dynamic=True)])
        engine.calculate()
    assert [engine.book.sheets[0].get(row, 3) for row in range(3)] == [CellError.SPILL, CellError.VALUE, 7]
