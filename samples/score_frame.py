"""Prices a loan for each row of a dataframe, with the workbook as the pricing rule."""

from pathlib import Path

import pandas as pd

import formulacl

book = formulacl.load(Path(__file__).with_name("loan.xlsx"))
model = book.compile(
    inputs={"amount": "amount", "years": "years"},
    outputs={"payment": "payment", "interest": "total_interest"},
)
clients = pd.DataFrame(
    {"income": [4200, 3100, 9000], "amount": [180_000, 240_000, 410_000], "years": [25, 30, 15]},
    index=["Ada", "Bo", "Cy"],
)
scored = formulacl.evaluate(model(clients), {"affordable": "=[@payment]<=0.35*[@income]"})
print(scored.round(2))
