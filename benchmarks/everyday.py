"""Common formulas that tempt an engine into quadratic work. Each fills column F of a list of payments."""

import functools
import re

# `#` is the row, and `#-n` and `#+n` are rows nearby. A capitalised word stands for a column's data.
_COLUMNS = {"Amounts": "B", "Payees": "C", "Days": "D", "Memos": "E"}
_SUBTOTAL = "=SUBTOTAL(9,F#-4:F#-1)"

# The formulas of a case take turns down the column.
CASES = {
    "plain": ["=2*B#"],
    "short_report": ["=_xlfn.XLOOKUP(D#&C#,Days&Payees,Amounts)"],
    "two_keys": ["{=MATCH(D#&C#,Days&Payees,0)}"],
    "max_if": ["{=MAX(IF(Payees=C#,Amounts))}"],
    "whole_columns": ["{=MAX(IF($C:$C=C#,$B:$B))}"],
    "joined": ['{=_xlfn.TEXTJOIN("; ",TRUE,IF(Payees=C#,Memos,""))}'],
    "extract": ['=IFERROR(INDEX(A:A,_xlfn.AGGREGATE(15,6,ROW(Amounts)/(Amounts>400),ROWS(F$2:F#))),"")'],
    "first_seen": ['=IF(COUNTIF(F$1:F#-1,C#),"",C#)'],
    "share": ["=100*B#/SUM($B:$B)"] * 4 + [_SUBTOTAL],
    "conditional": ["=SUMPRODUCT(Amounts*(Payees=C#))"] * 4 + [_SUBTOTAL],
    "score": ["=(B#-MEDIAN(Amounts))/STDEV(Amounts)"] * 4 + [_SUBTOTAL],
    "fees": ["=1.0002*N(F#-1)+B#"] * 4 + ["=1.0002*N(F#-1)-5+B#"],
    "alternating": ["=B#+N(F#-1)", "=0.5*N(F#-1)+SUM(F$1:F#-1)*1E-7"],
    "indirect_total": ['=SUM(INDIRECT("B2:B"&ROW()))'],
    "indirect_chain": ['=B#+N(INDIRECT("F"&(ROW()+1)))'],
    "remaining_value": ["=NPV(0.002,B#:B$Last)"],
    "growing_skew": ["=IFERROR(SKEW(B$2:B#),0)"],
    "either_key": ["=SUMPRODUCT(((Payees=C#)+(Days=D#)>0)*Amounts)"],
    "same_case": ["=SUMPRODUCT(--EXACT(Payees,C#))"],
    "mentions": ["=SUMPRODUCT(ISNUMBER(SEARCH(C#,Payees))*Amounts)"],
    "last_month": ["=SUMPRODUCT((Payees=C#)*(D#-Days>=0)*(D#-Days<=30)*Amounts)"],
    "last_row": ["{=MAX(IF($C:$C=C#,ROW($C:$C)))}"],
    "first_seen_broken": ['=IF(COUNTIF(F$1:F#-1,C#),"",C#)'] * 4 + [_SUBTOTAL],
    "distinct_list": ['{=IFERROR(INDEX(Payees,MATCH(0,COUNTIF(F$1:F#-1,Payees),0)),"")}'],
}
_REPORT_ROWS = 200


def _payments(name, rows, rng):
    def written(formula, row):
        return re.sub(r"#([-+]\d+)?", lambda found: str(row + int(found[1] or 0)), formula)

    formulas = [formula.replace("Last", str(rows + 1)) for formula in CASES[name]]
    for word, letter in _COLUMNS.items():
        formulas = [formula.replace(word, f"${letter}$2:${letter}${rows + 1}") for formula in formulas]
    amounts = rng.uniform(-150, 900, rows).round(2).tolist()
    payees, memos = rng.integers(0, max(1, rows // 5), rows), rng.integers(0, 10**6, rows)
    sheet = [["number", "amount", "payee", "day", "memo"]]
    for at in range(rows):
        sheet.append([at + 1, amounts[at], f"P{payees[at]}", 45000 + at // 4, f"memo {memos[at]}"])
        if name != "short_report" or at < _REPORT_ROWS:
            sheet[-1].append(written(formulas[at % len(formulas)], at + 2))
    return {"Payments": sheet}


WORKBOOKS = {name: functools.partial(_payments, name) for name in CASES}
