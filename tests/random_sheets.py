"""Small, irregular workbooks of what the tape does by itself, for the differential test and the fuzzer."""

import re

import tiers
from support import engine_of

from formulacl import CellError
from formulacl.formula.text import to_stored
from formulacl.sheet.address import Rect, column_name
from formulacl.sheet.book import DefinedName
from formulacl.sheet.groups import Formula, Group, Kind

ROWS, DATA, FORMULAS = 9, 4, 8  # the last two count columns
ODD = [None, None, True, False, "", "a", "A", "b", "ab", "a*", "2", " 2", "é", CellError.NA, CellError.DIV0]
ODD += [0.1 + 0.2, 0.3, -1.0, 2.5, 1e308, 1e-300]
# Each letter in braces is filled by `_Writer.part`.
FORMS = """
    VLOOKUP({v},{t},{i},{m}) VLOOKUP({v},{t},{i}) HLOOKUP({v},{t},{i},{m}) MATCH({v},{r},{m}) MATCH({v},{r})
    XMATCH({v},{r},{m}) XLOOKUP({v},{c},{c}) XLOOKUP({v},{r},{r},{v},{m}) XLOOKUP({v},{c},{c},,{m})
    LOOKUP({v},{c},{c}) LOOKUP({v},{r},{r}) INDEX({r},{i}) INDEX({t},{i},{i}) SUM(INDEX({t},{i},{i}))
    SUMIF({c},{q},{c}) SUMIF({r},{q}) SUMIF({r},{q},{r}) COUNTIF({r},{q}) COUNTIFS({c},{q},{c},{q})
    SUMIFS({c},{c},{q},{c},{q}) AVERAGEIF({c},{q},{c}) MAXIFS({c},{c},{q}) MINIFS({r},{r},{q})
    SUMPRODUCT({a}) SUMPRODUCT({a},{a}) SUM({a}) MAX({r},{v}) COUNT({r},{v}) AVERAGE({r}) COUNTA({r})
    SUMPRODUCT({c},{c},{a}) SUMPRODUCT(SUMIF({c},{c},{c})) SUM(COUNTIFS({c},{q},{c},{a})) MATCH({a},{c},{m})
    XLOOKUP({a},{c},{c},{v}) VLOOKUP({c},{t},{i},{m}) IF({a},{a},{r}) IFNA({a},{r})
    AND({r}) OR({a}) {a} {a} INDEX({a},{i}) MATCH({v},{a},0) ROWS({r}) COLUMN({r}) ROW()
    {d} {d} SUM({d}) SUM({d}) COUNTA({d}) {v}{o}{v} {v}{o}{v} {v}+{v}-{v} -{v}% {n}/2+1 {n}/4+{n}/4
    IF({v},{v},{v}) IF({v},{v}) IFERROR({v},{v}) IFNA({v},{v}) CHOOSE({i},{v},{r}) IFS({v},{v},{v},{v})
    SWITCH({v},{v},{v},{v}) LET(x,{a},SUM(x)+{v}) ROUND({v},{i}) LEN({v}) ISBLANK({v}) N({v}) MOD({v},{v})
""".split()  # noqa: SIM905
PARTS = {
    "m": "0 0 1 -1 TRUE FALSE 2 {n}",
    "i": "1 1 2 2 3 0 -1 1.9 99 {n} {v}",
    "o": "+ - * / ^ & = <> < >=",
    "q": '{v} {n} {n} ">1" "<=2" "<>" "=" "" "a*" "<>a" "?" ">a" "~*" "2" TRUE ">"&{n} "<>"&{n} "#N/A"',
    "a": "{r}{o}{v} {r}{o}{r} ({c}>{n})*{c} IF({c}{o}{v},{c},{v}) {{1,2,3}}{o}{c} IFERROR({r}+0,{v}) "
    "ABS({r}) --ISNUMBER({r}) ROW({r}) +{r} CHOOSE({{1,2}},{c},{c}) {r}",
    "d": 'OFFSET({n},{i},{i}) OFFSET({n},{i},0,{i},{i}) OFFSET({r},{i},,{i}) INDIRECT("B"&{i}) '
    'INDIRECT("F"&{n}) INDIRECT("A1:C"&{i}) INDIRECT(ADDRESS({i},{i})) {n}:INDEX({c},{i})',
}
# Leaves that the native splitter must take exactly as the parser does, or else leave alone.
SPELLINGS = [
    *("1", "2", "3", "0", "1.", ".5", "1e1", "1E+2", "2e-1", "007", "1e308", "1e-320", "0.30000000000000004"),
    *("123456789012345678", '"a"', '""', '"A1"', '"a""b"', '"2"', '"{1}"', "TRUE", "true", "#N/A", "#REF!"),
    *(
        "#DIV/0!",
        "#NULL!",
        "rate",
        "RATE",
        "above",
        "block",
        "a1",
        " A2 ",
        "\nB$2",
        "'O''k 1'!A2",
        "sheet!B3",
    ),
    *("Sheet!$C$3", "Gone!A1", "Sheet!#REF!", "$XFD$1", "$XFC$2", "(A1:B2 B2:C3)", "SUM(C3:A1)", "SUM(D:D)"),
    *("SUM(20:21)", "SUM((A1,B2))", "SUM(A1:B2:C1)", "SUM(Sheet:'O''k 1'!A1)", "LOG10(100)", "sum( 1 , A1 )"),
    *('{1,"}";-2,TRUE}', "LET(rate,3,rate)", "2 %", "A1:A1", "A$1:A1", "-2^2", "SUM('O''k 1'!A1:A3)"),
]
KINDS = [(Kind.FILLED, False)] * 5 + [(Kind.ARRAY, False), (Kind.SPILL, False)]
KINDS += [(Kind.EACH_ARRAY, False), (Kind.EACH_ARRAY, True)]


class _Writer:
    """Its references name the columns before `width`."""

    def __init__(self, rng, width):
        self.rng, self.width = rng, width

    def filled(self, form, depth):
        text = re.sub(r"{([a-z])}", lambda hole: self.part(hole[1], depth), form)
        return text.replace("{{", "{").replace("}}", "}")

    def column(self):
        return column_name(self.rng.randrange(self.rng.choice([DATA, self.width])))

    def cell(self):
        rng = self.rng
        return f"{rng.choice(['', '$'])}{self.column()}{rng.choice(['', '$'])}{rng.randint(1, ROWS)}"

    def part(self, letter, depth):
        rng = self.rng
        if letter in PARTS:
            return self.filled(rng.choice(PARTS[letter].split()), depth)
        if letter == "n":
            return self.cell()
        if letter == "c":
            return "${0}$1:${0}${1}".format(self.column(), ROWS)
        if letter == "t":
            return rng.choice([f"$A$1:$D${ROWS}", "$B$2:$C$6", "$A:$C", "A1:C3"])
        if letter == "r":
            forms = ["{c}", "{c}", "{t}", "{n}", "{n}:" + self.cell(), "$A$2:$D$2", "$B:$B", "A$1:A1", "{d}"]
            return self.filled(rng.choice(forms), 0)
        if depth and rng.random() < 0.4:
            return f"({self.filled(rng.choice(FORMS), depth - 1)})"
        return self.cell() if rng.random() < 0.6 else rng.choice(SPELLINGS)


def any_value(rng):
    return rng.choice(ODD) if rng.random() < 0.25 else float(rng.randrange(6))


def _group(rng, column, is_circular):
    writer = _Writer(rng, DATA + FORMULAS if is_circular else column)
    text = writer.filled(rng.choice(FORMS), rng.randrange(3))
    kind, dynamic = rng.choice(KINDS)
    if kind is Kind.SPILL:  # of a million rows, which would only be slow
        text = text.replace("$B:$B", "$B$1:$B$12").replace("$A:$C", "$A$1:$C$12")
    top = rng.choice([0, 0, 2])
    rect = Rect(top, column, top + 1 if kind is Kind.SPILL else rng.choice([top + 1, ROWS]), column + 1)
    return Group(rect, Formula(to_stored(text), top, column), kind, dynamic=dynamic)


class Script:
    """A workbook, and rounds of edits to it. An edit is a cell and its value or its formula."""

    def __init__(self, rng):
        self.iterate = rng.random() < 0.25
        is_circular = self.iterate or rng.random() < 0.1
        self.data = [[any_value(rng) for _ in range(DATA)] for _ in range(ROWS)]
        if rng.random() < 0.5:
            for number, row in enumerate(self.data):
                row[0] = float(number // 2)
        self.groups = [_group(rng, DATA + place, is_circular) for place in range(rng.randint(1, FORMULAS))]
        self.rounds = [[self._edit(rng, is_circular) for _ in range(rng.randint(1, 3))] for _ in range(3)]

    def _edit(self, rng, is_circular):
        filled = [group.rect.left for group in self.groups if group.kind.is_filled]
        if not filled or rng.random() < 0.75:
            return Rect.cell(rng.randrange(ROWS + 1), rng.randrange(DATA)), any_value(rng)
        group = _group(rng, column := rng.choice(filled), is_circular)
        return Rect.cell(rng.randrange(ROWS), column), rng.choice([group.formula, any_value(rng)])

    def __repr__(self):
        return "\n".join(map(str, [self.iterate, *self.data, *self.groups, *self.rounds]))

    def engine(self):
        engine = engine_of({"A1": self.data}, iterate=self.iterate, iterate_count=20)
        book, sheet = engine.book, engine.book.sheets[0]
        book.add_sheet("O'k 1").write(Rect(0, 0, 3, 1), book.strings.box(4.0))
        for name, text in (("rate", "Sheet!$B$1"), ("above", "Sheet!$A1"), ("block", "Sheet!$C$1:$C$9")):
            book.define(DefinedName(name, None, text))
        sheet.add_groups(self.groups)
        return engine

    def results(self, tier):
        """Every cell after each calculation, and how many of them the tape calculated."""
        engine, found, on_tape = self.engine(), [], 0
        book, sheet = engine.book, engine.book.sheets[0]
        with tiers.using(tier):
            for edits in [[], *self.rounds]:
                for cell, content in edits:
                    _apply(engine, cell, content)
                on_tape += engine.calculate().tape_cells
                whole = Rect(0, 0, 3 * ROWS, 3 * FORMULAS)
                found.append(
                    dict(zip(whole.cells(), book.strings.unbox_all(sheet.read(whole).ravel()), strict=True))
                )
        return found, on_tape

    def differences(self, tier=tiers.tape):
        """Between the closures and another tier, at the first calculation that has any."""
        (expected, _), (found, _) = self.results(tiers.closures), self.results(tier)
        for number, (ones, twos) in enumerate(zip(expected, found, strict=True)):
            if cells := [cell for cell in ones if repr(ones[cell]) != repr(twos[cell])]:
                return [(number, str(Rect.cell(*cell)), ones[cell], twos[cell]) for cell in cells]
        return []


def _apply(engine, cell, content):
    group = engine.book.sheets[0].groups.at(cell.top, cell.left)
    if group and not group.kind.is_filled:  # a spill has grown over it
        return
    is_formula = isinstance(content, Formula)
    engine.set_values(0, cell, engine.book.strings.box(None if is_formula else content))
    if is_formula:
        engine.add_groups(0, [Group(cell, content)])
