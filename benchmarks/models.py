"""Workbooks as functions, beside a loop over IronCalc, with the target of each figure.

    python benchmarks/models.py [--models FOLDER] [--only NAME...] [--device auto] [--cpu-time]

The inputs are up to 50 fractional constants that formulas read, and the outputs 20 cells that they change.
`model` has its growth rate and its present value. Answers are checked against setting and reading the cells.
"""

import argparse
import os
import statistics
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import workbooks

import formulacl
from formulacl.model.compiled import mixed_seed
from formulacl.model.tracing import places_in
from formulacl.sheet.address import Rect

INPUTS, OUTPUTS, SECONDS, CHECKED = 50, 20, 0.5, 2
RATIOS = {"tangle": 400, "oneoff": 400, "model": 1000}  # to the loop
REAL_RATIO, MEAN_RATIO, GRADIENT_COST = 30, 300, 5


def choose_ports(book):
    """Cells, as a sheet, a row and a column. The choice is random, but the same in every run."""
    engine, random = book._engine, np.random.default_rng(1)
    sheets, machine, fractions = engine.book.sheets, engine.scheduled()[0].machine, []
    for sheet in sheets:
        for number, column in sorted(sheet.columns.items()) if not sheet.external else ():
            rows = np.flatnonzero(np.nan_to_num(column.current().view(np.float64)) % 1) + column.top
            fractions += [(sheet.index, row, number) for row in rows.tolist()]
    unwatched = set(machine.readers((0, Rect.cell(2**20 - 1, 2**14 - 1))))  # these may read anything
    inputs = []
    for at in random.permutation(len(fractions)):
        sheet, *cell = fractions[at]
        if machine.at(sheet, *cell) < 0 and set(machine.readers((sheet, Rect.cell(*cell)))) - unwatched:
            inputs.append(fractions[at])
        if len(inputs) == INPUTS:
            break
    moved, changed = book.copy(), []
    for cell in inputs:
        moved[name_of(book, cell)] *= 1.01
    moved.calculate()
    for sheet, twin in zip(sheets, moved._engine.book.sheets, strict=True):
        for number, column in sorted(sheet.columns.items()):
            rect = Rect(column.top, number, column.bottom, number + 1)
            gaps = (sheet.read(rect).view(np.float64) - twin.read(rect).view(np.float64)).ravel()
            changed += [
                (sheet.index, column.top + row, number) for row in np.flatnonzero(np.abs(gaps) > 0).tolist()
            ]
    changed = sorted(set(changed) - set(inputs))
    return inputs, [changed[at] for at in random.permutation(len(changed))[:OUTPUTS]]


def name_of(book, cell):
    return book._engine.book.sheets[cell[0]].label(Rect.cell(*cell[1:]))


def timed(work):
    started = CLOCK()
    return work(), CLOCK() - started


def per_second(prepared, count=1):
    """`prepared` gives the work of so many scenarios. It is the best of two runs that are long enough."""
    while (seconds := timed(work := prepared(count))[1]) < SECONDS / 2:
        count = int(count * min(max(SECONDS / max(seconds, 1e-9), 2), 16))
    return count / (min(seconds, timed(work)[1]) if seconds < 4 * SECONDS else seconds), count


def ironcalc_figures(path, cells, values):
    """Seconds to load and calculate it, and scenarios a second."""
    import ironcalc

    def load():
        model = ironcalc.load_from_xlsx(str(path), "en", "UTC")
        model.evaluate()
        return model

    def loop(count):
        for scenario in range(count):
            for (sheet, row, column), value in zip(cells, values, strict=True):
                model.set_user_input(sheet, row + 1, column + 1, repr(value * (1 + scenario / 1e4)))
            model.evaluate()

    kept = os.dup(1)
    # It prints a line for each cell without a result.
    with open(os.devnull, "w", encoding="utf-8") as silence:
        os.dup2(silence.fileno(), 1)
        try:
            model, seconds = timed(load)
        except BaseException:  # it cannot read every workbook, and may panic
            return np.nan, np.nan
        finally:
            os.dup2(kept, 1)
    return seconds, per_second(lambda count: lambda: loop(count))[0]


def check(book, model, given, outputs):
    found = model.run(given, errors="nan", dates=False, seed=1)
    with model._compiled.workspace() as space:
        drawing = places_in(space.usual.trace.drawing)
    for scenario in range(CHECKED):
        edited = book.copy()
        for name, values in given.items():
            edited[name] = values[scenario]
        edited._engine.redraw(mixed_seed(1) + scenario, drawing)
        expected = [edited.to_numpy(name, errors="nan", dates=False).item() for name in outputs]
        np.testing.assert_allclose([found[name][scenario] for name in outputs], expected, 1e-9, 1e-9)


def show(work, ours, theirs, result, target, is_met):
    print(f"| {work} | {ours} | {theirs} | {result} | {target} | {'yes' if is_met else 'no'} |", flush=True)


def measure(name, path, device):
    """Gives the ratio to the loop."""
    book = formulacl.load(path, device="host")
    book.calculate()
    cells, results = ([(0, 1, 1)], [(0, 7, 1)]) if name == "model" else choose_ports(book)
    if not results:
        print(f"| `{name}` | no fractional constant changes a cell | | | | |")
        return np.nan
    inputs, outputs = ([name_of(book, cell) for cell in each] for each in (cells, results))
    usual = [book[each] for each in inputs]

    def given(count):
        factors = np.random.default_rng(2).uniform(0.99, 1.01, (len(inputs), count))
        return {each: value * row for each, value, row in zip(inputs, usual, factors, strict=True)}

    def calling(method, *arguments):
        return lambda count: (lambda own: lambda: method(*arguments, own, errors="nan"))(given(count))

    def start():
        model = book.compile(inputs, outputs)
        model.run(given(1), errors="nan")
        return model

    book.device = device
    model, set_up = timed(start)
    book.device = "host"
    check(book, model, given(32), outputs)
    rate, count = per_second(calling(model.run), 64)
    first_gradient = timed(calling(model.gradient, outputs[0])(1))[1]
    cost = rate / per_second(calling(model.gradient, outputs[0]), max(count // 4, 64))[0]
    loading, loop = ironcalc_figures(path, cells, usual)
    for work, seconds in (("`compile` and the first call", set_up), ("the first gradient", first_gradient)):
        if name != "model":
            figures = (
                f"{seconds:.2f} s",
                f"{2 * loading:.2f} s to load twice",
                f"{2 * loading / seconds:.1f}x",
            )
            show(f"{work}, `{name}`", *figures, "1x", seconds <= 2 * loading)
    ratio, target = rate / loop, RATIOS.get(name, REAL_RATIO)
    show(
        f"scenarios a second, `{name}`",
        f"{rate:,.0f}",
        f"{loop:,.1f}",
        f"{ratio:,.0f}x",
        f"{target:,}x",
        ratio >= target,
    )
    show(
        f"a gradient's cost, `{name}`",
        "",
        "",
        f"{cost:.1f} calls",
        f"{GRADIENT_COST} calls",
        cost <= GRADIENT_COST,
    )
    return ratio


def main(arguments, folder):
    real = sorted(arguments.models.glob("*.xls[xm]")) if arguments.models else []
    paths = dict.fromkeys(RATIOS) | {path.stem: path for path in real}
    print("| Work | formulacl | IronCalc | Result | Target | Met |\n" + "| --- " * 6 + "|", flush=True)
    ratios = {
        name: measure(name, path or workbooks.build(name, folder), arguments.device)
        for name, path in paths.items()
        if not arguments.only or name in arguments.only
    }
    if real := [ratio for name, ratio in ratios.items() if name not in RATIOS and ratio > 0]:
        mean = statistics.geometric_mean(real)
        show(
            f"scenarios a second, geometric mean of {len(real)} real models",
            "",
            "",
            f"{mean:,.0f}x",
            f"{MEAN_RATIO}x",
            mean >= MEAN_RATIO,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--models", type=Path, help="a folder of real workbooks")
    parser.add_argument("--only", nargs="+", metavar="NAME")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--folder", help="keeps the generated workbooks between runs")
    parser.add_argument(
        "--cpu-time", action="store_true", help="for a busy machine; rates are then of one core"
    )
    options = parser.parse_args()
    CLOCK = time.process_time if options.cpu_time else time.perf_counter
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(options, options.folder or scratch)
