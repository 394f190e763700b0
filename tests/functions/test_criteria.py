import statistics

import openpyxl
import pytest
from support import calc, engine_of, values

import formulacl
from formulacl import CellError

DIV0, VALUE = CellError.DIV0, CellError.VALUE


def table(*rows):
    return {
        f"{chr(65 + column)}{row}": value
        for row, cells in enumerate(rows, 1)
        for column, value in enumerate(cells)
        if value is not None
    }


MIXED = table(
    *zip(
        [7, "7", 8, "Apple", "apples", None, '=""', True, "=NA()", "a*"],
        [1, 2, 4, 8, 16, 32, 64, 128, 256, 512],
        "xyxyxyxyxy",
        strict=True,
    )
)


@pytest.mark.parametrize(
    ("criterion", "rows"),
    [
        ("7", [1, 2]),
        ('"=7.0"', [1, 2]),
        ('"<>7"', [2, 3, 4, 5, 6, 7, 8, 9, 10]),
        ('">7"', [3]),
        ('"<=8"', [1, 3]),
        ('"APPLE"', [4]),
        ('"app*"', [4, 5]),
        ('"*ple?"', [5]),
        ('"a~*"', [10]),
        ('"*"', [2, 4, 5, 7, 10]),
        ('"<>a*"', [1, 2, 3, 6, 7, 8, 9]),
        ('">apple"', [5]),
        ('""', [6, 7]),
        ('"="', [6]),
        ('"<>"', [1, 2, 3, 4, 5, 7, 8, 9, 10]),
        ('">"', []),
        ("A6", []),
        ('"true"', [8]),
        ("NA()", [9]),
        ('"#N/A"', [9]),
    ],
)
def test_a_criterion_picks_these_rows(criterion, rows):
    assert calc(f"=SUMIF(A1:A10,{criterion},B1:B10)", **MIXED) == sum(2 ** (row - 1) for row in rows)
    assert calc(f"=COUNTIF(A1:A10,{criterion})", **MIXED) == len(rows)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('COUNTIF(A:A,"<>7")', 1_048_575),
        ('COUNTIF(A1:C10,"x")', 5),
        ('COUNTIF(C:C,{"x","z"})', [[5, 0]]),
        ("COUNTBLANK(A1:D10)", 12),
        ('COUNTIFS(C:C,"x",B:B,">1",B:B,"<256")', 3),
        ('COUNTIFS(C1:C9,"x",B1:B10,">1")', VALUE),
        ('SUMIF(B1:B10,"<8")', 7),
        ('SUMIF(C1:C4,"y",B1)', 10),
        ('SUMIF(C1:C10,"x",A1:A10)', CellError.NA),
        ('SUMIF(C1:C10,"y",A1:A10)', 0),
        ('SUMIFS(B1:B5,C2:C6,"y",A1:A5,"<>8")', 17),
        ('SUMIFS(B1:B5,C1:C6,"y")', VALUE),
        ('AVERAGEIF(B1:B10,"<3")', 1.5),
        ('AVERAGEIF(C1:C10,"z",B1:B10)', DIV0),
        ('AVERAGEIFS(B:B,C:C,"y",B:B,"<10")', 5),
        ('MINIFS(B:B,C:C,"y")', 2),
        ('MAXIFS(B:B,C:C,"x")', 256),
        ('MAXIFS(B:B,C:C,"z")', 0),
    ],
)
def test_conditional_aggregates(formula, expected):
    assert calc(f"={formula}", **MIXED) == expected


def test_criteria_see_15_digits_and_sums_see_all():
    cells = {"A1": 0.1 + 0.2, "A2": 0.3, "A3": 2 / 3}
    assert calc('=COUNTIF(A1:A3,{"<",">",""}&A1)', **cells) == [[0, 1, 2]]
    assert calc('=COUNTIF(A1:A3,"<"&A3)', **cells) == 2
    assert calc("=SUMIF(A1:A3,A3)", **cells) == 2 / 3


def test_a_report_over_two_keys_in_long_columns():
    rows = [(number % 3, "xy"[number % 2], number) for number in range(3000)]
    expected = [[sum(row[2] for row in rows if row[:2] == (key, text)) for text in "xy"] for key in range(3)]
    assert calc('=SUMIFS(C:C,A:A,{0;1;2},B:B,{"X","Y"})', A1=list(map(list, rows))) == expected


# The orchard of Microsoft's pages on the database functions.
ORCHARD = table(
    ["Tree", "Height", "Age", "Yield", "Profit", "Height"],
    ['="=Apple"', ">10", None, None, None, "<16"],
    ["Pe"],
    [],
    ["Tree", "Height", "Age", "Yield", "Profit", None, "Tall"],
    ["Apple", 18, 20, 14, 105, None, "=B6>13"],
    ["Pear", 12, 12, 10, 96],
    ["Cherry", 13, 14, 9, 105],
    ["Apple", 14, 15, 10, 75],
    ["Pear", 9, 8, 8, 76.8],
    ["Apple", 8, 9, 6, 45],
)
YIELDS = [14, 10, 10, 8, 6]


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ('DSUM(A5:E11,"Profit",A1:A2)', 225),
        ('DSUM(A5:E11,"profit",A1:F3)', 247.8),
        ('DSUM(A5:E11,"Profit",G5:G6)', 180),
        ('DAVERAGE(A5:E11,"Yield",A1:B2)', 12),
        ("DAVERAGE(A5:E11,3,A5:E11)", 13),
        ('DCOUNT(A5:E11,"Age",A1:F2)', 1),
        ("DCOUNT(A5:E11,,A1:A3)", 5),
        ('DCOUNTA(A5:E11,"Tree",A1:A2)', 3),
        ('DMAX(A5:E11,"Profit",A1:F3)', 96),
        ('DMIN(A5:E11,"Profit",A1:F3)', 75),
        ('DPRODUCT(A5:E11,"Yield",A1:F3)', 800),
        ('DVAR(A5:E11,"Yield",A1:A3)', statistics.variance(YIELDS)),
        ('DVARP(A5:E11,"Yield",A1:A3)', statistics.pvariance(YIELDS)),
        ('DSTDEV(A5:E11,"Yield",A1:A3)', statistics.stdev(YIELDS)),
        ('DSTDEVP(A5:E11,"Yield",A1:A3)', statistics.pstdev(YIELDS)),
        ('DGET(A5:E11,"Yield",A1:F2)', 10),
        ('DGET(A5:E11,"Yield",A1:A3)', CellError.NUM),
        ('DSUM(A5:E11,"Weight",A1:A2)', VALUE),
        ("DSUM(A5:E11,6,A1:A2)", VALUE),
    ],
)
def test_database_functions(formula, expected):
    assert calc(f"={formula}", **ORCHARD) == (
        pytest.approx(expected) if type(expected) is float else expected
    )


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("SUBTOTAL(9,A1:A6)", 10),
        ("SUBTOTAL(109,A1:A6)", 7),
        ("SUBTOTAL(1,A1:A2,A4)", 7 / 3),
        ("SUBTOTAL(103,A:A)", 5),
        ("SUBTOTAL(9,A:A)", DIV0),
        ("SUBTOTAL(9,B1:B10)", 1),
        ("SUBTOTAL(12,A1:A4)", VALUE),
        ("AGGREGATE(9,4,A1:A6)", 20),
        ("AGGREGATE(9,6,A:A)", 20),
        ("AGGREGATE(9,3,A:A)", 7),
        ("AGGREGATE(12,2,A:A)", 2.5),
        ("AGGREGATE(14,6,A1:A4/(A1:A4<4),1)", 3),
        ("AGGREGATE(15,6,A1:A4,{1,2})", [[1, 2]]),
        ("AGGREGATE(14,6,A1:A4)", VALUE),
        ("AGGREGATE(9,8,A1:A4)", VALUE),
    ],
)
def test_subtotals_skip_hidden_filtered_and_nested_cells(formula, expected):
    workbook = openpyxl.Workbook()
    data = workbook.active
    for value in [1, 2, 3, 4, "=SUBTOTAL(9,A1:A4)", '="SUBTOTAL("', "=1/0"]:
        data.append([value])
    data["B8"], data["B9"], data["B10"] = "Filtered", 1, 2
    data.auto_filter.ref = "B8:B10"
    data.auto_filter.add_filter_column(0, ["1"])
    data.row_dimensions[3].hidden = data.row_dimensions[10].hidden = True
    book = formulacl.load(workbook, device="host")
    book["Sheet!D1"] = f"={formula}"
    assert book["Sheet!D1:E1" if isinstance(expected, list) else "Sheet!D1"] == expected


@pytest.mark.parametrize(("number", "reduce"), [(1, statistics.mean), (2, len), (4, max), (5, min), (9, sum)])
def test_an_aggregate_that_grows_down_a_column(number, reduce):
    cells = [DIV0 if row % 50 == 49 else (row * 37 % 101) * row - 900 for row in range(400)]
    engine = engine_of({"A1": cells, "B1:B400": f"=AGGREGATE({number},7,A$1:A1)"})
    engine.book.sheets[0].hidden_rows = hidden = frozenset(range(5, 400, 7))
    engine.calculate()
    shown = [(row, cell) for row, cell in enumerate(cells) if row not in hidden and cell != DIV0]
    expected = [reduce([cell for row, cell in shown if row <= last]) for last in range(400)]
    assert values(engine, "B1:B400") == pytest.approx(expected, rel=1e-14)
