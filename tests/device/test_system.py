"""The driver against the machine: new processors, full disks, cleaned folders and forks."""

import errno
import os
import sys
import tempfile
import time
from unittest.mock import Mock

import pyopencl as cl
import pytest
from children import linux_only, output_of

from formulacl.runtime.opencl import admission, cache, discovery, quirks, retarget, scratch

PATH = {"PYTHONPATH": os.pathsep.join(sys.path)}
AVX2 = {"avx2", "fma", "f16c", "bmi1", "bmi2", "abm", "movbe"}
AVX512 = AVX2 | {"avx512f", "avx512cd", "avx512bw", "avx512dq", "avx512vl"}
UNKNOWN_PROCESSOR = """
import ctypes, pytest
from formulacl.errors import DeviceError
from formulacl.runtime.opencl import discovery, retarget, selftest
from formulacl.runtime.opencl.builds import Builds
from formulacl.runtime.opencl.driver import cl
from formulacl.runtime.opencl.environment import Environment
device = next(each for each in discovery.devices() if each.driver == "3.0-rc2")
field = ctypes.c_char_p.from_address(device.handle.int_ptr + 640)
def environment(name, target):
    field.value = name
    return Environment(Builds(device._replace(target=target), cl.Context([device.handle])))
with pytest.raises(DeviceError, match="not laid out"):
    environment(b"something else", "haswell")
with pytest.raises(DeviceError, match="unknown target CPU 'generic'"):
    selftest.fault(environment(b"generic", ""))
print(selftest.fault(environment(b"generic", retarget.suitable_target())))
"""
CLEANED = """
import shutil, sys
from kernel_programs import scaled, scaling
from formulacl.runtime.opencl import choose, driver
environment = choose.open_device(sys.argv[1])
environment.prepare([scaling(2.0)])  # loaded, but not yet run
shutil.rmtree(driver.scratch().path)
print(scaled(environment, 2.0)[3], scaled(environment, float(sys.argv[2]))[1])
"""
FORKED = """
import os, sys, warnings
warnings.simplefilter("ignore", DeprecationWarning)
if sys.argv[2] == "used":
    import pyopencl
    [platform.get_devices() for platform in pyopencl.get_platforms()]
if not os.fork():
    import formulacl
    from formulacl.runtime.opencl.choose import open_device
    try:
        print(open_device(sys.argv[1]).is_open, flush=True)
    except formulacl.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.fixture
def pocl(environment, each_device):
    if not quirks.is_pocl_cpu(environment.device):
        pytest.skip("it is about PoCL")
    return each_device


def embedded(processor, driver="3.0-rc2"):
    handle = Mock(type=cl.device_type.CPU, preferred_vector_width_double=8, native_vector_width_double=8)
    handle.version = f"OpenCL 3.0 PoCL HSTR: pthread-x86_64-unknown-linux-gnu-{processor}"
    handle.name = handle.vendor = "some processor"
    handle.platform.name, handle.platform.version = quirks.POCL, "OpenCL 3.0 PoCL LLVM 14.0.6"
    handle.driver_version, handle.extensions = driver, "cl_khr_fp64"
    return discovery.describe(handle)


@pytest.mark.parametrize(
    ("features", "target", "width"), [(AVX2, "haswell", 4), (AVX512, "skylake-avx512", 8)]
)
def test_only_the_known_driver_is_told_a_processor(monkeypatch, features, target, width):
    monkeypatch.setattr(discovery, "suitable_target", lambda: retarget.target_for(features))
    device = embedded("generic")
    assert (device.target, device.width) == (target, width)
    assert device.identity != device._replace(target="").identity
    assert embedded("znver2").target == embedded("generic", driver="3.1").target == ""


def test_the_embedded_driver_builds_for_a_processor_that_it_does_not_know(environment, tmp_path):
    if environment.device.driver != "3.0-rc2" or not retarget.suitable_target():
        pytest.skip("it is about the embedded driver, with AVX2")
    assert output_of(UNKNOWN_PROCESSOR, FORMULACL_CACHE_DIR=str(tmp_path)) == "None\n"


@pytest.mark.parametrize(
    ("line", "is_full"),
    [("import os; os._exit(6)", True), ("print('\\nverdict: ld: No space left on device')", False)],
)
def test_a_full_disk_is_not_held_against_the_driver(environment, tmp_path, monkeypatch, line, is_full):
    monkeypatch.setenv("FORMULACL_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(admission, "SELF_TEST", ("-c", line))
    if is_full:
        full = OSError(errno.ENOSPC, "No space left on device")
        monkeypatch.setattr(scratch.tempfile, "TemporaryFile", Mock(side_effect=full))
    assert "No space left" in admission.objection(environment.device)
    assert cache.files() == {}


def test_kernels_run_and_build_after_the_temporary_folder_was_cleaned(pocl):
    fresh = int.from_bytes(os.urandom(4))  # so that no cache has its kernel
    assert output_of(CLEANED, pocl, fresh, **PATH).split() == ["6.0", f"{fresh}.0"]


@linux_only
def test_a_forked_child_leaves_no_folder(pocl, tmp_path):
    assert output_of(FORKED, pocl, "unused", TMPDIR=str(tmp_path)) == "True\n"
    for _ in range(1000):  # it goes just after the child has
        time.sleep(0.01 * any(tmp_path.iterdir()))
    assert not list(tmp_path.iterdir())


@linux_only
def test_a_child_of_a_parent_that_used_pyopencl_is_told_so(pocl):
    assert "before this process forked" in output_of(FORKED, pocl, "used")


def test_a_driver_that_loses_its_name_in_a_fork_counts_as_broken():
    from formulacl.runtime.opencl import forks

    class Nameless:
        name = property(Mock(side_effect=OSError))

    assert forks.has_broken(Mock(Error=OSError), [(Nameless(), [])])
    assert not forks.has_broken(Mock(Error=OSError), [(Mock(), [])])


@linux_only
def test_with_no_home_the_cache_is_a_private_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "home").write_text("not a folder")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    monkeypatch.delenv("FORMULACL_CACHE_DIR")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    assert cache.write(path := cache.folder_of("device") / "entry", b"kept") and cache.read(path) == b"kept"
    assert cache.root().parent == tmp_path and cache.root().stat().st_mode & 0o077 == 0
