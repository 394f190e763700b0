"""The cache of binaries, and builds that fail."""

import json
import os
import re
import stat
import subprocess
import sys
from pathlib import Path

import pytest
from kernel_programs import scaled, scaling

from formulacl.cli import run_command
from formulacl.compiler.ir import Native
from formulacl.compiler.ir.builder import Builder
from formulacl.errors import DeviceError
from formulacl.runtime.opencl import cache
from formulacl.runtime.opencl.builds import Builds
from formulacl.runtime.opencl.environment import Environment

TRIPLED = [3 * k for k in range(11)]
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FORMULACL_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def restart(environment, folder):
    """Gives an environment with no kernel in memory, as a new process has."""
    return lambda **changes: Environment(Builds(environment.device._replace(**changes), environment.context))


def counts(environment, factor=3):
    assert scaled(environment, factor) == [factor * k for k in range(11)]
    return environment.kernels_built, environment.kernels_cached


def test_a_kernel_is_built_once_for_each_driver_and_set_of_options(restart, monkeypatch):
    assert [counts(restart()), counts(restart())] == [(1, 0), (0, 1)]
    assert counts(restart(driver="another version")) == (1, 0)
    monkeypatch.setenv("PYOPENCL_BUILD_OPTIONS", "-DSOMETHING")
    assert counts(restart()) == (1, 0)


def test_kernels_built_together_are_found_alone(restart):
    first = restart()
    first.prepare([scaling(3), scaling(4)])
    assert [(timing.kind, timing.runs) for timing in first.profile.timings()] == [("build", 1)]
    assert counts(restart(), 4) == (0, 1)


def test_a_cut_or_foreign_entry_is_rebuilt(restart, folder):
    counts(restart(), 4)
    (other,) = folder.glob("*/*.kernel")
    counts(restart())
    (entry,) = set(folder.glob("*/*.kernel")) - {other}
    for damaged in (entry.read_bytes()[:-100], other.read_bytes()):
        entry.write_bytes(damaged)
        assert counts(restart()) == (1, 0)
    assert counts(restart()) == (0, 1)


@posix_only
def test_the_cache_is_private_and_trusts_nothing_that_others_could_write(folder):
    path = cache.folder_of("Some/Device (R)") / f"{'0' * 32}.kernel"
    assert cache.write(path, b"binary") and cache.read(path) == b"binary"
    modes = [stat.S_IMODE(part.stat().st_mode) for part in (folder, folder / "Some-Device-R", path)]
    assert modes == [0o700, 0o700, 0o600]
    path.chmod(0o666)
    assert cache.read(path) is None


def test_a_cache_that_cannot_be_written_is_warned_of(restart, folder):
    folder.write_text("a file stands where the folder should be")
    with pytest.warns(RuntimeWarning, match="set FORMULACL_CACHE_DIR"):
        assert counts(restart()) == (1, 0)
    assert cache.files() == {}


def test_the_least_recently_used_kernels_go_first(folder, monkeypatch):
    paths = [cache.folder_of("device") / f"{age:032}.kernel" for age in range(4)]
    for age, path in enumerate(paths):
        cache.write(path, bytes(400_000))
        os.utime(path, (1000 - age, 1000 - age))
    cache.read(paths[3])
    monkeypatch.setenv("FORMULACL_CACHE_MB", "1")
    cache.evict()
    assert set(cache.files()) == {paths[0], paths[3]}


def test_info_and_clear_leave_other_files_alone(folder, capsys):
    cache.write(cache.folder_of("device") / f"{'0' * 32}.kernel", bytes(68))
    (folder / "device" / "notes.kernel").write_text("not ours")
    assert run_command(["cache", "info", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["devices"] == {"device": {"kernels": 1, "bytes": 100}}
    assert run_command(["cache", "clear"]) == run_command(["cache", "info"]) == 0
    assert "0 kernels" in capsys.readouterr().out
    assert [path.name for path in folder.glob("*/*")] == ["notes.kernel"]


def test_eight_processes_fill_the_cache_at_once(environment, folder):
    script = f"""
from kernel_programs import scaled
from formulacl.runtime.opencl.builds import Builds
from formulacl.runtime.opencl.discovery import devices
from formulacl.runtime.opencl.driver import cl
from formulacl.runtime.opencl.environment import Environment
device = next(device for device in devices() if device.identity == {environment.device.identity!r})
environment = Environment(Builds(device, cl.Context([device.handle])))
assert scaled(environment, 3) == {TRIPLED}
print(environment.kernels_built)
"""
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}

    def start():
        return subprocess.Popen(
            [sys.executable, "-c", script], env=variables, stdout=subprocess.PIPE, text=True
        )

    built = [int(child.communicate()[0]) for child in [start() for _ in range(8)]]
    assert max(built) == 1 and [path.suffix for path in folder.glob("*/*")] == [".kernel"]
    assert start().communicate()[0] == "0\n"


def test_a_build_failure_gives_its_log_and_saves_its_source(restart):
    b = Builder()
    broken = Native("broken", "long broken(void) { return no_such_name; }", ())
    b.store(0, b.const(0), b.native(broken, b.true))
    with pytest.raises(DeviceError, match="no_such_name") as caught:
        restart().prepare([b.finish(1, 0)])
    assert broken.source in Path(re.search(r"source is in (.*\.cl)", str(caught.value))[1]).read_text()
