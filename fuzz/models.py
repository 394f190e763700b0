"""Fuzzes the tracer with small workbooks, and holds each scenario to setting cells and recalculating."""

import sys
import warnings

import atheris
from workbooks import Choices  # which puts the tests on the path

# isort: split
from model_checks import RANDOM_MODELS


def check(data):
    choices = Choices(data)
    if model := choices.choice(RANDOM_MODELS)(choices, "host"):
        for name, shape in model.outputs.items():
            if not shape:
                model.gradient(name, errors="nan")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
