"""A model of a random workbook gives what setting its cells and recalculating gives."""

import random

import pytest
from model_checks import book_of, checked_model
from random_books import constant, random_cell_of, random_cells

from formulacl.model import workspace
from formulacl.sheet.address import Rect

SCENARIOS = 9
pytestmark = pytest.mark.filterwarnings("ignore::formulacl.UnsupportedWarning")


def check(seed, device):
    rng = random.Random(seed)
    cells = random_cells(rng)
    book = book_of(cells)
    if book.calculate().unsupported:
        return None
    inputs = sorted({str(random_cell_of(rng, cells)) for _ in range(4)})
    inputs = rng.choice([inputs, [rng.choice(list(cells)[:3])]])
    oddness = rng.choice([0, 0, 0.2])

    def value(size):
        return [constant(rng, oddness) for _ in range(size)] if size > 1 else constant(rng, oddness)

    given = {name: [value(Rect.parse(name).size) for _ in range(SCENARIOS)] for name in inputs}
    return checked_model(book, given, [*list(cells)[-2:], str(random_cell_of(rng, cells))], device)


@pytest.mark.parametrize("seed", range(24))
def test_on_the_host(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(workspace, "FEWEST_FOR_A_VARIANT", 1)
    assert check(seed, "host")


def test_on_a_device(each_device):
    models = [check(seed, each_device) for seed in range(100, 112)]
    assert sum(model._compiled.counts["on a device"] > 0 for model in models if model) > 6
