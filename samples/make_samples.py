"""Writes the sample workbooks beside this script: python samples/make_samples.py

openpyxl stores formulas without results, as any script would. formulacl then calculates them.
"""

import datetime
import random
import sys
from pathlib import Path

import openpyxl
from openpyxl.styles import Font
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.table import Table

MONEY, PERCENT, DATE = "#,##0.00", "0.00%", "yyyy-mm-dd"


def add_inputs(book, title, lines):
    """One labelled and named cell for each line."""
    sheet = book.create_sheet(title)
    for row, (label, name, content, number_format) in enumerate(lines, 1):
        sheet.append([label, content])
        sheet.cell(row, 2).number_format = number_format
        book.defined_names[name] = DefinedName(name, attr_text=f"{title}!$B${row}")
    sheet.column_dimensions["A"].width = sheet.column_dimensions["B"].width = 20


def add_rows(book, title, formats, rows):
    """`formats` maps each heading to the number format of its column."""
    sheet = book.create_sheet(title)
    for row in [list(formats), *rows]:
        sheet.append(row)
    for (heading, *cells), number_format in zip(sheet.columns, formats.values(), strict=True):
        heading.font = Font(bold=True)
        sheet.column_dimensions[heading.column_letter].width = 14
        for cell in cells:
            cell.number_format = number_format
    sheet.freeze_panes = "A2"
    return sheet


def loan(book):
    """A mortgage of up to 30 years, with its monthly schedule."""
    add_inputs(
        book,
        "Loan",
        [
            ("Amount", "amount", 250_000, MONEY),
            ("Yearly rate", "rate", 0.045, PERCENT),
            ("Years", "years", 25, "0"),
            ("Start", "start", datetime.date(2026, 1, 1), DATE),
            ("Monthly payment", "payment", "=PMT(rate/12,years*12,-amount)", MONEY),
            ("Total interest", "total_interest", "=SUM(Schedule!C2:C361)", MONEY),
        ],
    )
    add_rows(
        book,
        "Schedule",
        {"Month": "0", "Due": DATE, "Interest": MONEY, "Repaid": MONEY, "Balance": MONEY},
        (
            [
                row - 1,
                f"=EDATE(start,A{row})",
                f"=IF(A{row}>years*12,0,IPMT(rate/12,A{row},years*12,-amount))",
                f"=IF(A{row}>years*12,0,payment-C{row})",
                f"=ROUND(amount-SUM(D$2:D{row}),2)",
            ]
            for row in range(2, 362)
        ),
    )


def sales(book):
    """A table of orders, priced by a lookup and summed by region."""
    prices = {"Kettle": 34.0, "Toaster": 27.5, "Blender": 59.9, "Mixer": 149.0}
    regions = ["North", "South", "East", "West"]
    draw = random.Random(1)
    add_rows(
        book,
        "Summary",
        {"Region": "General", "Revenue": MONEY, "Share": PERCENT},
        (
            [region, f"=SUMIFS(Orders[Net],Orders[Region],A{row})", f"=B{row}/SUM(B$2:B$5)"]
            for row, region in enumerate(regions, 2)
        ),
    )
    price = "=VLOOKUP(Orders[[#This Row],[Product]],Prices!$A$2:$B$5,2,FALSE)"
    quantity = "Orders[[#This Row],[Quantity]]"
    net = f"=ROUND({quantity}*Orders[[#This Row],[Price]]*IF({quantity}>=10,0.9,1),2)"
    orders = add_rows(
        book,
        "Orders",
        {"Region": "General", "Product": "General", "Quantity": "0", "Price": MONEY, "Net": MONEY},
        (
            [draw.choice(regions), draw.choice(list(prices)), draw.randint(1, 15), price, net]
            for _ in range(500)
        ),
    )
    orders.add_table(Table(displayName="Orders", ref=orders.dimensions))
    add_rows(book, "Prices", {"Product": "General", "Price": MONEY}, prices.items())


def bakery(book):
    """Five years of a shop by month. Demand takes a random step each month."""
    add_inputs(
        book,
        "Inputs",
        [
            ("Loaves a month", "loaves", 9_000, "#,##0"),
            ("Monthly growth", "growth", 0.004, PERCENT),
            ("Monthly volatility", "volatility", 0.03, PERCENT),
            ("Capacity", "capacity", 13_000, "#,##0"),
            ("Price", "price", 3.2, MONEY),
            ("Cost of a loaf", "unit_cost", 1.3, MONEY),
            ("Monthly overhead", "overhead", 14_000, MONEY),
            ("Outlay", "outlay", 150_000, MONEY),
            ("Net present value", "value", "=NPV(0.08/12,Months!D2:D61)-outlay", MONEY),
            ("Months at a loss", "losses", '=COUNTIF(Months!D2:D61,"<0")', "0"),
        ],
    )
    step = "(1+growth+volatility*NORMSINV(RAND()))"
    add_rows(
        book,
        "Months",
        {"Month": "0", "Demand": "#,##0", "Sold": "#,##0", "Profit": MONEY, "Cash": MONEY},
        (
            [
                row - 1,
                "=loaves" if row == 2 else f"=B{row - 1}*{step}",
                f"=MIN(B{row},capacity)",
                f"=C{row}*(price-unit_cost)-overhead",
                f"=SUM(D$2:D{row})-outlay",
            ]
            for row in range(2, 62)
        ),
    )


def write_samples(folder):
    for fill in (loan, sales, bakery):
        book = openpyxl.Workbook()
        book.remove(book.active)
        fill(book)
        book.save(Path(folder, f"{fill.__name__}.xlsx"))


if __name__ == "__main__":
    write_samples(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent)
