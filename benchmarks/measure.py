"""Runs one engine on one workbook in a process of its own, and writes what it saw as JSON.

measure.py ENGINE BOOK RESULT.json [DEVICE]
"""

import json
import os
import sys
import time

SAMPLED_ROWS = (25, 26, 100, 299)
SAMPLED_COLUMNS = range(1, 16)


def timed(action):
    started = time.perf_counter()
    result = action()
    return time.perf_counter() - started, result


def sampled(read):
    """The first sheet's values in a few rows."""
    return [read(row, column) for row in SAMPLED_ROWS for column in SAMPLED_COLUMNS]


def formulacl_calculation(path, device="auto"):
    """The command line is timed from outside. This is for what it cannot show."""
    import formulacl

    book = formulacl.load(path, device=device)
    book.calculate()
    found = {"calculate": min(timed(lambda: book.calculate(full=True))[0] for _ in range(7))}
    if "Report" in book.sheet_names:

        def edit(units):
            book["Orders!D50"] = units
            return book["Report!B2"]

        found["edit"] = sorted(timed(lambda units=units: edit(units))[0] for units in range(9))[4]
    return found


def formualizer(path):
    import formualizer

    book = formualizer.load_workbook(path)
    book.set_temporal_egress("serial")
    seconds, _ = timed(book.evaluate_all)
    sheet = book.sheet_names[0]
    return {"calculate": seconds, "values": sampled(lambda row, column: book.get_value(sheet, row, column))}


def ironcalc(path):
    import ironcalc

    book = ironcalc.load_from_xlsx(path, "en", "UTC", "en")
    seconds, _ = timed(book.evaluate)
    return {"calculate": seconds, "values": sampled(lambda row, column: book.get_cell_value(0, row, column))}


def saved(path):
    """What a saved file holds, as an independent reader sees it."""
    import python_calamine

    rows = python_calamine.load_workbook(path).get_sheet_by_index(0).to_python(nrows=max(SAMPLED_ROWS))
    return {"values": sampled(lambda row, column: (rows[row - 1] + [None] * 15)[column - 1])}


if __name__ == "__main__":
    engine, path, result, *options = sys.argv[1:]
    actions = {action.__name__: action for action in (formulacl_calculation, formualizer, ironcalc, saved)}
    with open(result, "w", encoding="utf-8") as file:
        json.dump(actions[engine](path, *options), file, default=str)
    # Leave at once, so that a peer is not charged for freeing its cells.
    os._exit(0)
