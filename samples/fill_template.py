"""Fills a template with new orders and prices, and saves it with its results."""

from pathlib import Path

import pandas as pd

import formulacl

book = formulacl.load(Path(__file__).with_name("sales.xlsx"))
orders = pd.DataFrame(
    {
        "Region": ["North", "South", "North", "West"],
        "Product": ["Kettle", "Mixer", "Toaster", "Kettle"],
        "Quantity": [2, 1, 12, 5],
    }
)
book.tables["Orders"].replace(orders)  # Price and Net are formulas, and follow
book["Prices!B2"] = 36.0
book.save("report.xlsx")
print(book.to_pandas("Summary").round(2))
