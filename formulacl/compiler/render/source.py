"""Puts kernels together with the hand-written files that they need."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import resources
from typing import NamedTuple

from formulacl.compiler.ir import Op

WIDTHS = (1, 2, 4, 8, 16)

# Each file, in the order of inclusion, with the operations that need it. The driver's own library has the
# other real functions.
_EXPONENTIAL = {Op.EXP, Op.EXPM1, Op.LOG, Op.LOG1P, Op.LOG2, Op.LOG10, Op.POW}
_FILES = {
    "arithmetic": {*_EXPONENTIAL, Op.ERF, Op.ERFC, Op.ROUND15},
    "exponential": {*_EXPONENTIAL, Op.ERF, Op.ERFC},
    "erf": {Op.ERF, Op.ERFC},
    "decimal": {Op.ROUND15},
    "gamma": {Op.TGAMMA},
    "remainder": {Op.FMOD, Op.MOD, Op.FLOORDIV},
    "random": {Op.DRAW},
}
OWN_OPERATIONS = frozenset().union(*_FILES.values())


class Kernel(NamedTuple):
    """Without the hand-written files, so that several kernels of one width can share a build."""

    name: str
    width: int
    operations: frozenset[Op]
    definitions: tuple[str, ...]  # the kernel itself comes last


@cache
def library_file(name: str) -> str:
    return resources.files("formulacl.kernels").joinpath(f"{name}.cl").read_text("utf-8")


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def summarise_kernel(width: int) -> Kernel:
    return Kernel("summarise", width, frozenset(), (library_file("summarise"),))


def assemble(kernels: Sequence[Kernel]) -> str:
    (width,) = {kernel.width for kernel in kernels}
    used = frozenset().union(*(kernel.operations for kernel in kernels))
    files = ["values", "memory", *(name for name, operations in _FILES.items() if used & operations)]
    definitions = dict.fromkeys(text for kernel in kernels for text in kernel.definitions)
    return "\n".join([f"#define WIDTH {width}\n", *map(library_file, files), *definitions])
