"""Models that take every kind of step, and their comparison between a device and the host."""

import numpy as np
from model_checks import book_of

INPUTS = ["A1", "B1", "C1"]
# With zeros, near ties, odd roots, positions that are nearly whole, and sizes that overflow or vanish.
NUMBERS = [0, 1, 2, 3, -1, -8, 0.1, 0.3, 0.1 + 0.2, 1 / 3, 2.75, 2.9999999999, 12, 1e-160, 1e160, 1.7e308]
_TEXT = """
{x}+{y}  {x}-{y}  ({x}-{y})*{z}  ({x}+{y})/{z}  {x}^2  {x}={y}  {x}<>{y}  {x}<{y}  {x}<={y}  {x}>{y}  {x}>={y}
IF({x},{y},{z})  IF({x}>1,"big",{y})  IFERROR({x}/{y},{z})  IFNA({x},7)  CHOOSE({x},{y},{z},3)  SUM({r})
MAX({r})  AVERAGE({r})  AND({x}>0,{y})  ROUND({x}/7,2)  MOD({x},7)  SQRT({x})  @INDEX({r},{x})
@INDEX($H$1:$H$4,1+MOD({x},5))  VLOOKUP({x},$H$1:$I$4,2)  VLOOKUP({x},$H$1:$I$4,2,FALSE)  MATCH({x},{r},0)
MATCH({x},$K$1:$K$3)  1*INDEX($K$1:$K$3,1+MOD({x},4))  RAND()*{x}  DAY(EOMONTH(40000,{x}))  ROUND({x},{y})
LARGE({r},2)
"""
FORMULAS = _TEXT.split()
_CONSTANTS = {"A1:C1": 1.5, "A2": True, "C2": 2, "H1": [[0, 5], [1, 6], [2, 8], [10, 9]]}
_SORTED = {"K1": "=A1-2", "K2": "=B1", "K3": "=C1+2"}


def random_book(seed, rows=12, formulas=FORMULAS):
    """Each formula reads cells above it. They fill A3 to column C of the last row."""
    rng, cells = np.random.default_rng(seed), _CONSTANTS | _SORTED
    for place, formula in enumerate(np.resize(rng.permutation(formulas), 3 * (rows - 2))):
        row, above = 3 + place // 3, rng.choice([1, rng.integers(1, 3 + place // 3)], 4)
        names = {name: f"{rng.choice([*'ABC'])}{at}" for name, at in zip("xyz", above, strict=False)}
        cells[f"{'ABC'[place % 3]}{row}"] = "=" + formula.format(**names, r=f"A{above[3]}:C{above[3]}")
    return book_of(cells)


def scenarios(seed, count):
    return dict(zip(INPUTS, np.random.default_rng(seed).choice(NUMBERS, (3, count)), strict=True))


def compiled_twice(book, outputs, device):
    on_host = book.compile(INPUTS, outputs)
    book.device = device
    return on_host, book.compile(INPUTS, outputs)


def answered_alike(on_host, model, given):
    """The number of scenarios that the device answered."""
    before = model._compiled.counts["on a device"]
    expected, found = (each.run(given, errors="keep", dates=False, seed=3) for each in (on_host, model))
    for name, values in expected.items():
        assert found[name].tolist() == values.tolist()
    return model._compiled.counts["on a device"] - before


def runner_of(model):
    with model._compiled.workspace() as space:
        (runner,) = space.runners.values()
        return runner
