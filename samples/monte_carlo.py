"""How likely is a bakery to pay for itself, if demand and costs are uncertain?"""

from pathlib import Path

import numpy as np

import formulacl

book = formulacl.load(Path(__file__).with_name("bakery.xlsx"))
model = book.compile(inputs=["loaves", "unit_cost"], outputs=["value"])
random, count = np.random.default_rng(1), 50_000
inputs = {"loaves": random.normal(9_000, 800, count), "unit_cost": random.triangular(1.1, 1.3, 1.7, count)}
value = model.run(inputs, seed=1)["value"]  # the workbook's own RAND draws afresh in each scenario
low, high = np.percentile(value, [5, 95])
print(f"It pays in {(value > 0).mean():.0%} of futures, and 90% are worth {low:,.0f} to {high:,.0f}.")
