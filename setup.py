import compileall
import shutil
import sys
import sysconfig
import tomllib
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

NATIVE = Path("formulacl/native")
# One wheel serves Python 3.11 and later. A free-threaded Python has no such interface.
ABI3 = "bdist_wheel" in sys.argv and not sysconfig.get_config_var("Py_GIL_DISABLED")
OPTIONS = ["-std=c++17", "-O3", "-g0", "-fvisibility=hidden"]
# Results must not depend on the processor, so a multiply and an add are never fused.
OPTIONS += ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
if sys.platform == "win32":
    OPTIONS = ["/std:c++17", "/O2"]
elif sys.platform == "darwin":
    OPTIONS.append("-mmacosx-version-min=13.3")  # the first with std::to_chars for doubles

extensions = [
    Extension(
        f"formulacl.native.{source.stem}",
        [source.as_posix()],
        depends=[header.as_posix() for header in sorted(NATIVE.glob("*.hpp"))],
        include_dirs=[NATIVE.as_posix()],
        extra_compile_args=OPTIONS,
        language="c++",
        py_limited_api=ABI3,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] * ABI3,
    )
    for source in sorted(NATIVE.glob("*.pyx"))
]


class BuildExtensions(build_ext):
    def build_extensions(self):
        # On Windows, setuptools itself says what to install.
        for command in getattr(self.compiler, "compiler_so_cxx", [])[:1]:
            if not shutil.which(command):
                raise SystemExit(f"error: {command} was not found: install a C++17 compiler, or use a wheel")
        self.parallel = self.parallel or True  # on every core
        super().build_extensions()


def dependencies():
    """No marker tells musl from glibc, and the embedded driver has no wheel for it."""
    listed = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["tool"]["formulacl"][
        "dependencies"
    ]
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    return [name for name in listed if not (is_musl and name.startswith("pocl-"))]


# pip compiles what it copies, but not an editable install, whose start-up doubles if Python may not cache.
if "editable_wheel" in sys.argv:
    compileall.compile_dir(Path("formulacl").resolve(), quiet=1)

setup(
    packages=[*find_packages(include=["formulacl*"]), "formulacl.kernels"],
    package_dir={"formulacl.kernels": "kernels"},
    ext_modules=cythonize(extensions, build_dir="build/cython"),
    cmdclass={"build_ext": BuildExtensions},
    install_requires=dependencies(),
    options={"bdist_wheel": {"py_limited_api": "cp311"}} if ABI3 else {},
)
