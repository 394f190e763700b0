"""Every function that is listed as running on a device, in a kernel against the host.

Building some 300 kernels would take minutes, so most run on the kernel that interprets the IR, and a spread
of them on kernels of their own. FORMULACL_TEST_OWN_KERNELS=1 builds one for each.
"""

import functools
import os
import runpy
from pathlib import Path

import pytest

from formulacl.compiler.formulas import forms
from formulacl.compiler.queries import moments, samples
from formulacl.compiler.queries.dispatch import FORMS
from formulacl.compiler.support import runs_on_device
from formulacl.engine.kernels import Kernels
from formulacl.plugin.registry import Registry
from formulacl.testing import check_function

TESTS = Path(__file__).parents[1]
LIBREOFFICE = TESTS.parents[1] / "shared/cases/libreoffice-opencl-functions.txt"
FUNCTIONS = Registry(disabled=["*"]).functions
PROBING = FORMS.keys() - forms.FORMS.keys() - moments.FORMS.keys() - samples.FORMS.keys()
SAMPLES = {
    FUNCTIONS[name].name: arguments
    for path in sorted(TESTS.glob("functions/samples/*.py"))
    for name, arguments in runpy.run_path(str(path))["SAMPLES"].items()
}
OWN_KERNELS = {"ROUND", "NORM.S.INV", "RATE", "EDATE", "CORREL", "BITXOR", "GAMMA.DIST", "MEDIAN"}


@functools.cache
def compiled():
    return {name for name, function in FUNCTIONS.items() if runs_on_device(function)}


@pytest.mark.parametrize("name", SAMPLES)
def test_the_kernel_agrees_with_the_host(name, each_device, monkeypatch):
    if name not in OWN_KERNELS and not os.environ.get("FORMULACL_TEST_OWN_KERNELS"):
        monkeypatch.setattr(Kernels, "has_own_kernel", lambda *_: False)
    check_function(
        FUNCTIONS[name].body,
        SAMPLES[name],
        rows=64,
        fixed_ranges=FUNCTIONS[name].form in PROBING,
        devices=[each_device],
    )


def test_each_function_listed_for_the_device_is_checked():
    assert {FUNCTIONS[name].name for name in compiled()} == set(SAMPLES)
    assert len(compiled()) >= 300


@pytest.mark.skipif(not LIBREOFFICE.exists(), reason="needs the shared cases")
def test_all_that_libreoffice_compiles_is_compiled():
    assert set(LIBREOFFICE.read_text().split()) <= compiled()
