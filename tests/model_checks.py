"""Compiles small workbooks, and compares models with setting cells and recalculating."""

import math

import numpy as np
import pytest
from support import engine_of

from formulacl import Workbook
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
            assert not [pair for pair in pairs if not same(*pair)], (name, values)
    return model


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
