"""A model of a random workbook gives what setting its cells and recalculating gives."""

import math
import random

import pytest
from random_books import constant, random_cell_of, random_cells
from support import engine_of

from formulacl import Workbook
from formulacl.engine.scenarios import runner, stages
from formulacl.sheet.address import Rect

SCENARIOS = 10
pytestmark = pytest.mark.filterwarnings("ignore::formulacl.UnsupportedWarning")


def same(one, two):
    if type(one) is not type(two):
        return one is None and type(two) is float and math.isnan(two)
    return math.isclose(one, two, rel_tol=1e-9, abs_tol=1e-9) if type(one) is float else one == two


def check(seed, device):
    rng = random.Random(seed)
    cells = random_cells(rng)
    book = Workbook(engine_of(cells))
    inputs = {str(random_cell_of(rng, cells)) for _ in range(4)}
    if rng.random() < 0.5:
        inputs = {rng.choice(list(cells)[:3])}
    outputs = [*list(cells)[-2:], str(random_cell_of(rng, cells))]
    if book.calculate().unsupported:
        return None
    book.device = device
    model = book.compile(sorted(inputs), outputs)
    book.device, oddness = "host", rng.choice([0, 0, 0.2])

    def value(name):
        shape = model.inputs[name]
        return [constant(rng, oddness) for _ in range(shape[0])] if shape else constant(rng, oddness)

    given = {name: [value(name) for _ in range(SCENARIOS)] for name in sorted(inputs)}
    found = model.run(given, errors="keep")
    for scenario in range(SCENARIOS):
        for name, values in given.items():
            book.set(name, values[scenario])
        for name in outputs:
            expected = book[name] if model.outputs[name] else [[book[name]]]
            actual = found[name][scenario : scenario + 1].ravel().tolist()
            pairs = zip(Rect.parse(name).cells(), sum(expected, []), actual, strict=True)  # noqa: RUF017
            assert not [pair for pair in pairs if not same(*pair[1:])], (seed, scenario, cells)
    return model


@pytest.mark.parametrize("seed", range(24))
def test_over_numpy(seed, monkeypatch):
    if seed % 3 == 0:  # so that values cross from program to program
        monkeypatch.setattr(stages, "_STAGE_NODES", 100)
    check(seed, "host")


def test_on_a_device(each_device, monkeypatch):
    monkeypatch.setattr(runner, "_QUICK_BUILD", 0)
    models = [check(seed, each_device) for seed in range(100, 112)]
    assert sum(model.explain().kernel_cells > 0 for model in models if model) > 6
