"""The tape, with its patterns and remembered references, gives the very same as closures of each group."""

import random

import pytest
import tiers
from random_sheets import Script

from formulacl.native import machine
from formulacl.runtime.tape.operations import Opcode


def test_python_numbers_the_operations_as_the_machine_does():
    assert [(op.value, op.name) for op in Opcode] == list(enumerate(machine.OPERATIONS))


def test_the_two_tiers_are_what_they_claim():
    script = Script(random.Random(1))
    assert script.results(tiers.tape)[1] > 0 == script.results(tiers.closures)[1]


@pytest.mark.parametrize("seed", range(40))
def test_irregular_workbooks_through_edits(seed):
    script = Script(random.Random(seed))
    assert not script.differences(), script
