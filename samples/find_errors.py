"""Finds where a workbook's errors begin, and what those cells read."""

from pathlib import Path

import formulacl

book = formulacl.load(Path(__file__).with_name("sales.xlsx"))
book["Prices!A2"] = "Ketle"
for origin in book.calculate().errors:
    print(f"{origin.error} begins in {origin.cells} cells of {origin.range}: {origin.formula}")
    print("They read", *book.precedents(origin.range))
