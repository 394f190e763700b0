"""Seeded workbooks of mixed values and filled formulas, for comparing one way of calculating with another."""

import math

from formulacl import CellError
from formulacl.sheet.address import Rect, cell_name, column_name

ODD = [
    None,
    None,
    True,
    False,
    "",
    "x",
    "X",
    "y",
    "12",
    "TRUE",
    CellError.NA,
    CellError.DIV0,
    0.0,
    1e300,
    1e-300,
]
FIRST, DATA_COLUMNS = 100, 3  # the row at which formulas begin, from 0; the columns that hold constants
AGGREGATES = "SUM SUM AVERAGE MIN MAX COUNT COUNTA STDEV AVERAGEA PRODUCT AND".split()  # noqa: SIM905
CALLS = [
    "IF({},{},{})",
    "IF({}>{},{})",
    "IFERROR({},{})",
    "IFNA({},{})",
    "CHOOSE({},{},{})",
    "IFS({},{},{},{})",
    "SWITCH({},{},{},{})",
    "ABS({})",
    "INT({})",
    "ISNUMBER({})",
    "ISBLANK({})",
    "NOT({})",
    "OR({},{})",
    "MAX({},{})",
    "LEN({})",
    "UPPER({})",
    "LET(v,{},v+v*{})",
    "-{}",
    "({})%",
]
OPERATORS = ["+", "-", "*", "/", "+", "*", "=", "<>", "<", ">=", "&"]


def constant(rng, oddness):
    return (
        rng.choice(ODD)
        if rng.random() < oddness
        else rng.choice([float(rng.randint(-3, 9)), rng.randint(-40, 99) / 8])
    )


class Formulas:
    """Writes formulas for one cell, as if filled down; or, if `across`, with rows and columns swapped."""

    def __init__(self, rng, length, across):
        self.rng, self.length, self.across = rng, length, across

    def address(self, line, strip, fix_line=False, fix_strip=False):
        row, column, fix_row, fix_column = (
            (strip, line, fix_strip, fix_line) if self.across else (line, strip, fix_line, fix_strip)
        )
        return f"{'$' * fix_column}{column_name(column)}{'$' * fix_row}{row + 1}"

    def strip(self, strip, first, last):
        return f"{self.address(first, strip)}:{self.address(last, strip)}"

    def cell(self, own, strips):
        rng = self.rng
        if rng.random() < 0.12:
            return self.address(FIRST - rng.choice([1, 1, 2]), rng.randrange(strips))
        if rng.random() < 0.15:
            return self.address(FIRST + rng.randrange(self.length), rng.randrange(own), True, True)
        return self.address(
            FIRST + rng.choice([0, 0, 0, 0, -1, 1]), rng.randrange(own), False, rng.random() < 0.3
        )

    def range(self, own):
        rng, at, end = self.rng, self.address, FIRST + self.length - 1
        strip = rng.randrange(own)
        other = rng.choice([strip, strip, rng.randrange(strip, own)])
        return rng.choice(
            [
                f"{at(FIRST - rng.choice([2, 20, 70]), strip)}:{at(FIRST, other)}",
                f"{at(FIRST, strip, True)}:{at(FIRST, other)}",
                f"{at(FIRST, strip)}:{at(end, other, True)}",
                f"{at(FIRST + 5, strip, True)}:{at(FIRST, other)}",
                f"{at(FIRST, strip, True, True)}:{at(rng.choice([FIRST + 3, end]), other, True, True)}",
                f"{at(FIRST, 0)}:{at(FIRST, own - 1)}",
                f"{at(FIRST - 3, own)}:{at(FIRST - 1, own)}",
                f"{at(FIRST - 1, own, True)}:{at(FIRST - 1, own)}",
            ]
        )

    def expression(self, own, strips, depth):
        rng, choice = self.rng, self.rng.random()
        if not depth or choice < 0.15:
            literals = ["2", "0", "1.5", '"x"', '"7"', "TRUE", "ROW()", "COLUMN()"]
            return self.cell(own, strips) if rng.random() < 0.75 else rng.choice(literals)
        inner = [self.expression(own, strips, depth - 1) for _ in range(4)]
        if choice < 0.5:
            return f"({inner[0]}){rng.choice(OPERATORS)}({inner[1]})"
        if choice < 0.7:
            return f"{rng.choice(AGGREGATES)}({self.range(own)}{rng.choice(['', '', ',' + inner[0]])})"
        if choice < 0.73:
            first, second = (self.address(FIRST, 0, True, True), self.address(FIRST + 69, 0, True, True))
            return f"SUMPRODUCT(--ISNUMBER({first}:{second})*({inner[0]}))"
        return rng.choice(CALLS).format(*(f"({each})" if "(" in each else each for each in inner))


def random_cells(rng, strips=8):
    """What `engine_of` takes. Formulas read earlier strips, and any strip on earlier lines."""
    length, oddness = rng.choice([1, 5, 80, 130]), rng.choice([0, 0.01, 0.2])
    writer = Formulas(rng, length, across=rng.random() < 0.25)
    cells = {
        writer.strip(strip, FIRST - 5, FIRST + length): [constant(rng, oddness) for _ in range(length + 6)]
        for strip in range(DATA_COLUMNS)
    }
    for strip in range(DATA_COLUMNS, strips):
        formula = "=" + writer.expression(strip, strips, rng.randint(1, 3))
        cells[writer.strip(strip, FIRST, FIRST + length - 1 - (length > 5 and rng.random() < 0.15))] = formula
    return cells


def random_cell_of(rng, cells):
    rect = Rect.parse(rng.choice(list(cells)))
    return Rect.cell(rng.randrange(rect.top, rect.bottom), rng.randrange(rect.left, rect.right))


def differences(engine, other):
    """Cells of the first sheet whose values differ by more than rounding."""
    sheet, twin = engine.book.sheets[0], other.book.sheets[0]
    whole = Rect(0, 0, max(sheet.used_rows, twin.used_rows), max(sheet.used_columns, twin.used_columns))
    rows = zip(*(each.strings.unbox_all(each.read(whole)) for each in (sheet, twin)), strict=True)
    return [
        (cell_name(row, column), one, two)
        for row, (ones, twos) in enumerate(rows)
        if repr(ones) != repr(twos)
        for column, (one, two) in enumerate(zip(ones, twos, strict=True))
        if type(one) is not type(two)
        or not (math.isclose(one, two, rel_tol=1e-9, abs_tol=1e-9) if type(one) is float else one == two)
    ]
