"""A model of a random workbook gives what setting its cells and recalculating gives."""

import random
from collections import Counter

import pytest
from model_checks import RANDOM_MODELS, filled_model

from formulacl.model import workspace

pytestmark = pytest.mark.filterwarnings("ignore::formulacl.UnsupportedWarning")


def endings(checked_model, seeds, device):
    """How the scenarios of some models were answered."""
    models = filter(None, (checked_model(random.Random(seed), device) for seed in seeds))
    return sum((model._compiled.counts for model in models), Counter())


@pytest.mark.parametrize("seed", range(24))
def test_filled_formulas_on_the_host(seed, monkeypatch):
    if seed % 3 == 0:
        monkeypatch.setattr(workspace, "FEWEST_FOR_A_VARIANT", 1)
    assert filled_model(random.Random(seed), "host")


def test_filled_formulas_on_a_device(each_device):
    models = [filled_model(random.Random(seed), each_device) for seed in range(100, 112)]
    assert sum(model._compiled.counts["on a device"] > 0 for model in models if model) > 6


@pytest.mark.parametrize("checked_model", RANDOM_MODELS)
@pytest.mark.parametrize("price", [1, workspace.FEWEST_FOR_A_VARIANT])
def test_on_the_host(checked_model, price, monkeypatch):
    monkeypatch.setattr(workspace, "FEWEST_FOR_A_VARIANT", price)
    counts = endings(checked_model, range(price, price + 16), "host")
    assert counts["traced"] > counts["recalculated"]


@pytest.mark.parametrize("checked_model", RANDOM_MODELS)
def test_on_a_device(checked_model, each_device):
    assert endings(checked_model, range(100, 110), each_device)["on a device"] > 15
