"""Compiles small workbooks, and compares models with setting cells and recalculating."""

import math

import numpy as np
import pytest
from random_books import constant, random_cell_of, random_cells
from random_models import COLUMNS, SPILLS, Model
from random_sheets import DATA, ROWS, Script, any_value
from support import engine_of

from formulacl import Workbook, load
from formulacl.formula.text import to_stored
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Formula, Group, Kind


def book_of(cells, **options):
    """As `engine_of`. A formula in braces is an array formula, and one after `#` spills."""
    arrays = {at: text for at, text in cells.items() if isinstance(text, str) and text[:2] in ("{=", "#=")}
    engine = engine_of({at: content for at, content in cells.items() if at not in arrays}, **options)
    for at, text in arrays.items():
        rect, kind = Rect.parse(at), Kind.ARRAY if text[0] == "{" else Kind.SPILL
        formula = Formula(to_stored(text[2:-1] if kind is Kind.ARRAY else text[2:]), rect.top, rect.left)
        engine.book.sheets[0].add_groups([Group(rect, formula, kind)])
    return Workbook(engine)


def same(expected, actual):
    if type(expected) is not type(actual):
        return expected is None and type(actual) is float and math.isnan(actual)
    return actual == (pytest.approx(expected, rel=1e-9, abs=1e-9) if type(actual) is float else expected)


def as_typed(book, reference, values):
    """With an apostrophe before text that goes into a cell which holds none."""
    usual = np.array(book[reference], object).ravel()
    cells = np.array([np.array(each, object).ravel() for each in values], object)
    if not any(isinstance(value, str) for value in cells.flat):
        return values
    for (row, column), value in np.ndenumerate(cells):
        if isinstance(value, str) and not (isinstance(usual[column], str) and usual[column]):
            cells[row, column] = "'" + value
    return cells.reshape(np.array(values, object).shape)


def checked_model(book, given, outputs, device="host"):
    """`given` maps references to their values in each scenario. Each starts from the book as it is."""
    book.device = "host"
    book.calculate()
    book.device = device
    model = book.compile(list(given), outputs)
    book.device = "host"
    typed = {name: as_typed(book, name, values) for name, values in given.items()}
    found = model.run(typed, errors="keep", dates=False, missing="blank")
    for scenario, values in enumerate(zip(*given.values(), strict=True)):
        edited = book.copy()
        for reference, value in zip(given, values, strict=True):
            edited.set(reference, value)
        for name, shape in model.outputs.items():
            expected = [value for row in edited[name] for value in row] if shape else [edited[name]]
            actual = found[name][scenario : scenario + 1].ravel().tolist()
            pairs = zip(expected, actual, strict=True)
            wrong = [(at, *pair) for at, pair in enumerate(pairs) if not same(*pair)]
            assert not wrong, (wrong, name, values)
    return model


def filled_model(rng, device):
    """Checked on a few scenarios. None if the workbook cannot be computed."""
    cells = random_cells(rng)
    book = book_of(cells)
    if book.calculate().unsupported:
        return None
    inputs = sorted({str(random_cell_of(rng, cells)) for _ in range(4)})
    inputs = rng.choice([inputs, [rng.choice(list(cells)[:3])]])
    oddness = rng.choice([0, 0, 0.2])

    def value(size):
        return [constant(rng, oddness) for _ in range(size)] if size > 1 else constant(rng, oddness)

    given = {name: [value(Rect.parse(name).size) for _ in range(9)] for name in inputs}
    return checked_model(book, given, [*list(cells)[-2:], str(random_cell_of(rng, cells))], device)


def irregular_model(rng, device):
    """As `filled_model`, of lookups, criteria, arrays and references that are worked out."""
    script = Script(rng)
    book = Workbook(script.engine())
    report = book.calculate()
    if report.unsupported or report.unconverged:
        return None
    oddness = rng.choice([0, 0, 1])

    def value(usual):
        if oddness or type(usual) is not float:
            return any_value(rng) if rng.random() < 0.3 * oddness else usual
        return rng.choice([usual, usual + 0.25, float(rng.randrange(6))])

    cells = [Rect.cell(rng.randrange(ROWS), rng.randrange(DATA)) for _ in range(rng.choice([2, 8, 40]))]
    given = {f"Sheet!{cell}": [value(book[f"Sheet!{cell}"]) for _ in range(6)] for cell in cells}
    column = rng.choice(script.groups).rect._replace(top=0, bottom=ROWS)
    output = rng.choice([column, column, Rect.cell(rng.randrange(ROWS), column.left)])
    return checked_model(book, given, [f"Sheet!{output}"], device)


def everyday_model(rng, device):
    """As `filled_model`, with several sheets, names, a table and spills."""
    writer = Model(rng)
    book = load(writer.file(), device="host")
    for reference, formula in writer.spills():
        book[reference] = formula
    if book.calculate().unsupported:
        return None
    cells = [f"Data!{rng.choice('ABCC')}{rng.randint(2, writer.last)}" for _ in range(rng.choice([1, 6]))]
    cells += rng.sample(["rate", "size", "'My rates'!C2"], rng.randrange(3))
    given = {
        cell: [
            rng.randint(1, 4) if cell == "size" else writer.constant(text=cell.startswith("Data!A"))
            for _ in range(5)
        ]
        for cell in cells
    }
    sheet = rng.choice(["Calc", "Arrays"])
    letter = rng.choice(COLUMNS if sheet == "Calc" else SPILLS + "N")
    return checked_model(book, given, [f"{sheet}!{letter}2:{letter}{writer.last}"], device)


RANDOM_MODELS = [filled_model, irregular_model, everyday_model]


def host_reasons(model):
    return {stage.range: stage.reason for stage in model.explain().steps if stage.where == "host"}


def counted_work(model, inputs=None):
    """The steps that the host takes for a scenario, once they have proved to be near the model's estimate."""
    with model._compiled.workspace() as space:
        before, estimate = space.usual.steps_taken, space.usual.trace.work
    model.run(inputs, count=32, errors="nan")
    counted = (space.usual.steps_taken - before) / 32
    assert estimate / 3 <= counted <= estimate * 3
    return counted


def recalculated(model):
    """How many scenarios so far had to be set and recalculated on the host."""
    return model._compiled.counts["recalculated"]
