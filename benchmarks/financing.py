"""A financing model with circular interest and six data tables, which no peer calculates."""

import math
import statistics
import time

import openpyxl
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.formula import DataTableFormula

_MONTHS, _PRODUCTS, _STEPS = 360, 10, 5
_INPUTS = {"price": 40.0, "growth": 0.002, "cost share": 0.55, "interest": 0.07, "fee": 0.02, "tax": 0.25}
_RESULT = "Inputs!B8"


def _lines(now, before):
    """A month's formulas. Interest is on the mean balance, which is circular."""
    lines = []
    for product in range(_PRODUCTS):
        row = len(lines) + 1
        lines += [
            f"{before}{row}*(1+Inputs!$B$2)" if before else f"{100 + 10 * product}",
            f"{now}{row}*Inputs!$B$1",
            f"{now}{row + 1}*Inputs!$B$3+MIN(500,{now}{row})",
            f"{now}{row + 1}-{now}{row + 2}" + (f"+{now}{row - 1}" if product else ""),
        ]
    margin, opening, interest, tax, repaid, closing = (f"{now}{len(lines) + each}" for each in range(6))
    return [
        *lines,
        f"{before}{len(lines) + 5}" if before else "2000000+Inputs!$B$7",
        f"AVERAGE({opening},{closing})*Inputs!$B$4/12",
        f"MAX(0,{margin}-{interest})*Inputs!$B$6",
        f"MIN({opening},{margin}-{interest}-{tax})",
        f"{opening}-{repaid}",
        f"{margin}-{interest}-{tax}-{repaid}",
    ]


def build(path):
    """Gives each table's last cell, with the inputs that it supposes."""
    book = openpyxl.Workbook()
    book.calculation.iterate = True
    inputs, plan = book.active, book.create_sheet("Plan")
    inputs.title = "Inputs"
    for month in range(1, _MONTHS + 1):
        lines = _lines(get_column_letter(month), month > 1 and get_column_letter(month - 1))
        for row, formula in enumerate(lines, 1):
            plan.cell(row, month, "=" + formula)
    last, flows = get_column_letter(_MONTHS), len(lines)
    for row in _INPUTS.items():
        inputs.append(row)
    inputs.append(["fees", "=B5*2000000"])
    inputs.append(["value", f"=NPV(0.008,Plan!A{flows}:{last}{flows})"])
    values, supposed = list(_INPUTS.values()), {}
    for across in range(len(values)):
        down, top = (across + 1) % len(values), 10 + across * (_STEPS + 2)
        inputs.cell(top, 1, "=B8")
        for step in range(1, _STEPS + 1):
            given = [values[each] * (0.85 + step / 20) for each in (across, down)]
            inputs.cell(top, 1 + step, given[0])
            inputs.cell(top + step, 1, given[1])
        corner, cells = f"{get_column_letter(1 + _STEPS)}{top + _STEPS}", (f"B{across + 1}", f"B{down + 1}")
        inputs[f"B{top + 1}"] = DataTableFormula(f"B{top + 1}:{corner}", dt2D="1", r1=cells[0], r2=cells[1])
        supposed[f"Inputs!{corner}"] = {
            f"Inputs!{cell}": value for cell, value in zip(cells, given, strict=True)
        }
    book.save(path)
    return supposed


def measure(path, rounds):
    """The seconds to load and calculate it, its formulas, and whether its tables agree with set-and-read."""
    import formulacl

    supposed, times = build(path), []
    for _ in range(rounds + 1):  # the first imports
        started = time.perf_counter()
        book = formulacl.load(path, strict=True)
        report = book.calculate()
        times.append(time.perf_counter() - started)

    def agrees(cell, inputs):
        other = book.copy()
        for name, value in inputs.items():
            other[name] = value
        return math.isclose(book[cell], other[_RESULT], rel_tol=1e-7)

    return statistics.median(times[1:]), report.formula_cells, all(map(agrees, supposed, supposed.values()))
