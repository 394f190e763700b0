"""Models that people built, compiled between their busiest constants and their deepest results."""

import functools
import warnings
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from model_checks import counted_work

import formulacl
from formulacl.formula.reads import covered
from formulacl.sheet.address import Rect

FOLDER = Path(__file__).parents[3] / "shared" / "corpus" / "models"
BOOKS = sorted(FOLDER.rglob("*.xls[xm]"))
CHOSEN = 5


def cell_precedents(engine):
    """For each formula cell, the rectangles that it reads."""
    reads = {}
    for unit in engine.plan.units:
        for row, column in unit.rect.cells():
            if row not in unit.holes:
                origin = Rect.cell(row, column) if unit.filled else Rect.cell(*unit.rect[:2])
                areas = unit.analysis.reads
                reads[unit.sheet, row, column] = [(a.sheet, covered(a.corners, origin)) for a in areas]
    return reads


def choose_ports(book):
    """The cells with the most precedents, and the constants that feed the most of those precedents."""
    engine = book._engine
    sheets, reads, bits = engine.book.sheets, cell_precedents(engine), {}
    for sheet in sheets:
        for number, column in sheet.columns.items():
            for row in range(column.top, column.bottom):
                if (sheet.index, row, number) in reads or type(sheet.get(row, number)) is float:
                    bits[sheet.index, row, number] = len(bits)
    behind = {}  # a bit for each cell that a formula depends on

    @functools.cache
    def within(sheet, rect):
        cells = ((sheet, *cell) for cell in sheets[sheet].used_part(rect).cells())
        found = (1 << bits[cell] | behind.get(cell, 0) for cell in cells if cell in bits)
        return functools.reduce(int.__or__, found, 0)

    for step in engine.plan.steps:
        cells = [(part.unit.sheet, *cell) for part in step.parts for cell in part.cells()]
        if step.order.name == "SWEEP":
            cells.sort(key=lambda cell: cell[1 if step.down else 2] * (-1 if step.backward else 1))
        for cell in cells:
            behind[cell] = functools.reduce(int.__or__, (within(*place) for place in reads[cell]), 0)

    def members(mask):
        packed = np.frombuffer(mask.to_bytes(len(bits) // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, bitorder="little")[: len(bits)]

    outputs = sorted(behind, key=lambda cell: -behind[cell].bit_count())[:CHOSEN]
    feeding = members(functools.reduce(int.__or__, (behind[cell] | 1 << bits[cell] for cell in outputs)))
    fed = np.zeros(len(bits), int)
    for mask, times in Counter(mask for cell, mask in behind.items() if feeding[bits[cell]]).items():
        fed += times * members(mask).astype(int)
    constants = [
        cell for cell in bits if cell not in reads and fed[bits[cell]] and not sheets[cell[0]].external
    ]
    inputs = sorted(constants, key=lambda cell: -fed[bits[cell]])[:CHOSEN]
    return ([sheets[sheet].label(Rect.cell(*at)) for sheet, *at in cells] for cells in (inputs, outputs))


def check_derivatives(model, point):
    """Of the first output, along one direction, against a central difference."""
    output, shares = next(iter(model.outputs)), np.array([-1e-6, 0, 1e-6])
    moved = model.run(
        {name: value * (1 + shares) for name, value in point.items()}, count=3, errors="nan", dates=False
    )
    if moved[output].dtype == float and not np.isnan(moved[output]).any():
        slopes, (low, middle, high) = model.gradient(output, point), moved[output]
        along = sum(slopes[name] * value for name, value in point.items())
        # A step on the host is differenced, and an ill-conditioned MINVERSE leaves that three digits.
        rel = 1e-3 if model.explain().host_cells else 1e-4
        assert along == pytest.approx((high - low) / 2e-6, rel=rel, abs=1e-7 * abs(middle) + 1e-12), output


def check(path, device="host", scenarios=3):
    """The model, once it has agreed with setting the cells and recalculating; None if it has no inputs."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", formulacl.UnsupportedWarning)
        book = formulacl.load(path, device="host", now="2024-01-15")
        book.calculate()
        inputs, outputs = choose_ports(book)
        if not inputs:
            return None
        book.device = device
        model = book.compile(inputs, outputs)
        book.device = "host"
        factors = np.random.default_rng(1).uniform(0.9, 1.1, (len(inputs), scenarios))
        factors[:, 0] = 1
        given = {name: book[name] * row for name, row in zip(inputs, factors, strict=True)}
        found = model.run(given, errors="keep", dates=False)
        check_derivatives(model, {name: values[-1] for name, values in given.items() if values[-1]})
        if device == "host":
            counted_work(model)
        for scenario in range(scenarios):
            for name, values in given.items():
                book[name] = values[scenario]
            for name in outputs:
                expected, actual = book[name], found[name].tolist()[scenario]
                assert actual == (pytest.approx(expected, 1e-9) if type(expected) is float else expected), (
                    name
                )
    return model


@pytest.mark.skipif(not BOOKS, reason="the corpus is absent")
def test_models_agree_with_recalculation_and_most_run_wholly_in_kernels():
    models = [model for model in map(check, BOOKS) if model]
    in_kernels = [model for model in models if not model.explain().host_cells]
    assert len(in_kernels) >= 0.8 * len(models) > 0
