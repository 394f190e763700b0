"""Builds the benchmark workbooks. No formula holds a stored value, so an engine must calculate them all."""

import io
import re
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

import everyday
import irregular
import numpy as np
import xlsxwriter
from openpyxl.utils import get_column_letter

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"

# A sheet is a list of rows, or a dict of columns under their headings. A column is an array of constants, or
# a formula that is filled down from the row `start`: `#` is its row, and `#-n` the row n above.
# In a list of rows, a formula in braces is an array formula.


def options(rows, rng):
    """Option prices and greeks: chained columns, heavy on exp, log and the normal distribution."""
    discounted = "B#*EXP(-Market!$B$1*C#)"
    book = {
        "spot": rng.uniform(60, 140, rows).round(2),
        "strike": rng.integers(12, 29, rows) * 5,
        "years": rng.uniform(0.1, 3, rows).round(3),
        "volatility": rng.uniform(0.1, 0.6, rows).round(3),
        "contracts": rng.integers(1, 400, rows),
        "d1": "=(LN(A#/B#)+C#*(Market!$B$1+0.5*D#^2))/D#/SQRT(C#)",
        "d2": "=F#-SQRT(C#)*D#",
        "call": f"=NORMSDIST(F#)*A#-NORMSDIST(G#)*{discounted}",
        "put": f"={discounted}+H#-A#",
        "delta": "=NORMSDIST(F#)",
        "gamma": "=EXP(-0.5*F#*F#)/(A#*D#*SQRT(2*PI()*C#))",
        "vega": "=K#*A#*A#*D#*C#*0.01",
        "theta": f"=(-0.5*K#*(A#*D#)^2-Market!$B$1*NORMSDIST(G#)*{discounted})/365",
        "position": "=ROUND(H#*E#,2)",
        "hedge": "=IF(AND(C#<1,J#>0.6),1,0)",
    }
    totals = [
        ["value", f"=SUM(Book!N2:N{rows + 1})"],
        ["delta", f"=SUMPRODUCT(Book!J2:J{rows + 1},Book!E2:E{rows + 1})"],
    ]
    return {"Book": book, "Market": [["rate", 0.035], *totals]}


def ledger(rows, rng):
    """Orders: lookups on text keys, dates, text results, and a report of SUMIFS over whole columns."""
    regions = ["Nord", "Sud", "Est", "Ouest", "Genève", "Québec"]
    codes = np.array([f"ART{number:05}" for number in range(2000)])
    prices = rng.uniform(3, 180, len(codes)).round(2)
    orders = {
        "date": rng.integers(45300, 46000, rows),
        "article": rng.choice(codes, rows),
        "region": rng.choice(regions, rows),
        "units": rng.integers(0, 130, rows),
        "price": "=VLOOKUP(B#,Articles!$A$2:$C$2001,2,0)",
        "gross": "=E#*D#",
        "rebate": "=VLOOKUP(D#,Terms!$C$1:$D$6,2)",
        "net": "=ROUND((1-G#)*F#,2)",
        "tax": "=ROUND(INDEX(Terms!$B$1:$B$6,MATCH(C#,Terms!$A$1:$A$6,0))*H#,2)",
        "month": "=MONTH(A#)",
        "due": "=EOMONTH(A#,2)",
        "class": '=IF(H#<400,"low",IF(H#<4000,"middle","high"))',
        "key": '=RIGHT(B#,4)&"/"&UPPER(LEFT(C#,2))',
        "margin": "=IFERROR((H#-VLOOKUP(B#,Articles!$A$2:$C$2001,3,0)*D#)/H#,0)",
    }
    report = [
        [
            month,
            *(
                f"=SUMIFS(Orders!$H:$H,Orders!$J:$J,$A{month + 1},Orders!$C:$C,{letter}$1)"
                for letter in "BCDEFG"
            ),
        ]
        for month in range(1, 13)
    ]
    return {
        "Orders": orders,
        "Articles": {"article": codes, "price": prices, "cost": (prices * 0.6).round(2)},
        "Terms": [
            [region, 0.04 + 0.03 * step, 20 * step, 0.02 * step] for step, region in enumerate(regions)
        ],
        "Report": [["month", *regions], *report],
    }


def series(rows, rng):
    """A price history: sliding windows, growing ranges, and columns that read their own last row."""
    days = np.arange(rows + 19)
    columns = {
        "close": (100 + 20 * np.sin(days / 500) + rng.normal(0, 1, len(days))).round(3),
        "return": "=(A#-A#-1)/A#-1",
        "mean": "=AVERAGE(A#-19:A#)",
        "deviation": "=STDEV(A#-19:A#)",
        "low": "=MIN(A#-19:A#)",
        "cumulative": "=SUM(B$21:B#)",
        "record": "=MAX(A$2:A#)",
        "fall": "=1-A#/G#",
        "smoothed": "=I#-1+0.2*(A#-I#-1)",
        "score": "=(A#-C#)/D#",
        "run": "=IF(B#<0,0,1+K#-1)",
    }
    return {"Prices": {**columns, "start": 21}}


def stock(rows, rng):
    """A warehouse, day by day: columns that feed each other through the row above."""
    columns = {
        "demand": rng.integers(0, 100, rows + 1),
        "morning": "=F#-1",
        "delivery": "=G#-1",
        "sales": "=MIN(C#+B#,A#)",
        "missed": "=A#-D#",
        "evening": "=C#+B#-D#",
        "order": "=IF(F#>=Rules!$B$1,0,CEILING(Rules!$B$2-F#,25))",
        "storage": "=Rules!$B$3*(F#+B#)/2",
        "profit": "=D#*11-C#*6-E#*2-H#",
        "cash": "=I#+J#-1*(1+Rules!$B$4)",
    }
    rules = [["reorder at", 90], ["fill to", 320], ["storage", 0.04], ["interest", 2e-6]]
    return {"Days": {**columns, "start": 3}, "Rules": [*rules, ["cash", f"=Days!J{rows + 2}"]]}


def joins(rows, rng):
    """Every row queries the whole table, which is quadratic for an engine that scans."""
    numbers, clients, amounts = (f"${letter}$2:${letter}${rows + 1}" for letter in "ABC")
    invoices = rng.choice(10 * rows, rows, replace=False)
    columns = {
        "invoice": invoices,
        "client": np.char.add("K", rng.integers(0, rows // 10 + 1, rows).astype(str)),
        "amount": rng.uniform(5, 8000, rows).round(2),
        "follows": np.where(rng.random(rows) < 0.1, -1, rng.choice(invoices, rows)),
        "invoices": f"=COUNTIF({clients},B#)",
        "turnover": f"=SUMIF({clients},B#,{amounts})",
        "share": "=100*C#/F#",
        "rank": f"=RANK(C#,{amounts})",
        "so far": "=COUNTIF(B$2:B#,B#)",
        "earlier": f"=IFERROR(INDEX({amounts},MATCH(D#,{numbers},0)),0)",
    }
    return {"Invoices": columns}


def loans(rows, rng):
    """A loan book: annuities, dates, and a solver in every row."""
    columns = {
        "amount": rng.integers(30, 900, rows) * 1000,
        "rate": rng.uniform(0.015, 0.085, rows).round(4),
        "months": rng.choice([48, 96, 180, 300, 360], rows),
        "charge": rng.integers(0, 25, rows) * 100,
        "signed": rng.integers(44000, 46000, rows),
        "instalment": "=PMT(B#/12,C#,-A#)",
        "first interest": "=-CUMIPMT(B#/12,C#,A#,1,12,0)",
        "owed": "=FV(B#/12,12,F#,-A#)",
        "effective": "=12*RATE(C#,F#,D#-A#,0,0,B#/12)",
        "ends": "=EDATE(E#,C#)",
        "term": "=YEARFRAC(E#,J#)",
        "worth": "=PV(0.04/12,C#,-F#)",
    }
    return {"Loans": columns}


def model(rows, rng):
    """A ten-year plan by month, filled to the right. Inputs!B2 is the growth, and Inputs!B8 the result."""
    lines = [  # a name, the first month if it differs, and the rest: `@` is this column and `<` the last
        ("month", "1", "<1+1"),
        ("users", "Inputs!$B$1", "<2*(1+Inputs!$B$2-MIN(<2/40000,2)*Inputs!$B$3)"),
        ("fee", "Inputs!$B$4", "IF(MOD(@1,12)=1,1.025*<3,<3)"),
        ("sales", None, "@3*@2"),
        ("costs", None, "VLOOKUP(@2,Inputs!$D$1:$E$4,2)+Inputs!$B$5*@4"),
        ("interest", "Inputs!$B$6*Inputs!$B$7/12", "Inputs!$B$6*<10/12"),
        ("earnings", None, "@4-@5-@6"),
        ("tax", None, "0.22*MAX(@7,0)"),
        ("cash flow", None, "@7-@8"),
        ("loan", "MAX(Inputs!$B$7-@9,0)", "MAX(<10-@9,0)"),
    ]
    plan = [[name] for name, _, _ in lines]
    for month in range(1, 121):
        for row, (_, first, rest) in zip(plan, lines, strict=True):
            text = first if first and month == 1 else rest
            row.append(
                "=" + text.replace("@", get_column_letter(month + 1)).replace("<", get_column_letter(month))
            )
    inputs = [
        ["users", 2500, None, 0, 35000],
        ["growth", 0.05, None, 6000, 70000],
        ["churn", 0.025, None, 25000, 160000],
        ["fee", 28, None, 70000, 380000],
        ["cost share", 0.4],
        ["interest", 0.07],
        ["loan", 1_800_000],
        ["npv", "=NPV(0.009,Plan!B9:DQ9)-B7"],
        ["months owing", '=COUNTIF(Plan!B10:DQ10,">0")'],
    ]
    return {"Inputs": inputs, "Plan": plan}


LONG = {make.__name__: make for make in (options, ledger, series, stock, joins, loans)}
WORKBOOKS = {**LONG, "model": model, **irregular.WORKBOOKS, **everyday.WORKBOOKS}


class _SheetWriter:
    def __init__(self, shared):
        self.shared, self.strings = shared, {}

    def cell(self, address, value):
        if not isinstance(value, str):
            return "" if value is None else f'<c r="{address}"><v>{value}</v></c>'
        if value.startswith("{="):
            return f'<c r="{address}"><f t="array" ref="{address}">{escape(value[2:-1])}</f></c>'
        if value.startswith("="):
            return f'<c r="{address}"><f>{escape(value[1:])}</f></c>'
        return f'<c r="{address}" t="s"><v>{self.strings.setdefault(value, len(self.strings))}</v></c>'

    def filled(self, letter, formula, start, last):
        pieces = re.split(r"#(-\d+)?", escape(formula[1:]))
        template, offsets = "%d".join(pieces[::2]), [int(offset or 0) for offset in pieces[1::2]]
        for row in range(2, last + 1):
            if row < start:
                yield ""
            elif self.shared and row > start:
                yield f'<c r="{letter}{row}"><f t="shared" si="{ord(letter)}"/></c>'
            else:
                sharing = f' t="shared" ref="{letter}{row}:{letter}{last}" si="{ord(letter)}"' * self.shared
                text = template % tuple(row + offset for offset in offsets)
                yield f'<c r="{letter}{row}"><f{sharing}>{text}</f></c>'

    def constants(self, letter, values):
        return (self.cell(f"{letter}{row}", value) for row, value in enumerate(values.tolist(), 2))

    def rows(self, sheet):
        listed = sheet if isinstance(sheet, list) else [[name for name in sheet if name != "start"]]
        for number, row in enumerate(listed, 1):
            yield [self.cell(f"{get_column_letter(at)}{number}", value) for at, value in enumerate(row, 1)]
        if isinstance(sheet, dict):
            columns = {get_column_letter(at): sheet[name] for at, name in enumerate(listed[0], 1)}
            start, last = sheet.get("start", 2), len(columns["A"]) + 1
            yield from zip(
                *(
                    self.filled(letter, column, start, last)
                    if isinstance(column, str)
                    else self.constants(letter, column)
                    for letter, column in columns.items()
                ),
                strict=True,
            )

    def write(self, sheet, part):
        part.write(f'<worksheet xmlns="{MAIN}"><sheetData>')
        for number, cells in enumerate(self.rows(sheet), 1):
            part.write(f'<row r="{number}">{"".join(cells)}</row>')
        part.write("</sheetData></worksheet>")


def write_small(path, plain):
    """100 formulas. Each family of functions that a workbook uses is more to import."""
    formulas = [
        "=ROUND(B#*1.2,2)",
        '=IF(D#>5,"high","low")',
        "=VLOOKUP(A#,$A$1:$B$14,2,FALSE)",
        '=TEXT(C#,"mmm yyyy")',
        "=EDATE(C#,1)-DATE(YEAR(C#),1,1)",
        "=SUM($B$1:B#)",
        "=B#*2+D#",
    ]
    if plain:
        formulas[2:5] = "=B#/D#", "=C#+30", "=(C#-45000)*B#"
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        for row in range(1, 15):
            filled = [formula.replace("#", str(row)) for formula in formulas]
            sheet.write_row(row - 1, 0, [f"item {row}", row * 1.5, 45_000 + row, *filled])
        sheet.write_row(
            "K1",
            ["=SUM(D1:D14)", "=K1/14"] if plain else ["=AVERAGE(B1:B14)", '=SUMIF(E1:E14,"high",B1:B14)'],
        )


def build(name, folder, rows=100_000, dialect="excel"):
    """Excel shares a filled formula between its cells. The `script` dialect spells out each one."""
    path = Path(folder, f"{name}-{dialect}-{rows}.xlsx")
    if path.exists():
        return path
    sheets, skeleton = WORKBOOKS[name](rows, np.random.default_rng(1)), io.BytesIO()
    with xlsxwriter.Workbook(skeleton) as empty:  # it cannot share formulas, so it only makes the package
        for title in sheets:
            empty.add_worksheet(title).write("A1", title)
    contents = {f"xl/worksheets/sheet{number}.xml": sheet for number, sheet in enumerate(sheets.values(), 1)}
    writer, result = _SheetWriter(dialect == "excel"), io.BytesIO()
    with zipfile.ZipFile(skeleton) as source, zipfile.ZipFile(result, "w", zipfile.ZIP_DEFLATED) as target:
        for member in source.namelist():
            if member in contents:
                with io.TextIOWrapper(target.open(member, "w"), encoding="utf-8") as part:
                    writer.write(contents[member], part)
            elif member != "xl/sharedStrings.xml":
                target.writestr(member, source.read(member))
        strings = "".join(f"<si><t>{escape(text)}</t></si>" for text in writer.strings)
        target.writestr("xl/sharedStrings.xml", f'<sst xmlns="{MAIN}">{strings}</sst>')
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(result.getvalue())
    return path
