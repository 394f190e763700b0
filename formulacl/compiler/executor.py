"""What runs programs: a device environment, or NumPy."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from formulacl.compiler.ir import Flag, Program
from formulacl.sheet.column import Span

# With the other arguments, this many pointers fit the smallest argument list that OpenCL allows.
MAX_BUFFERS = 120

SUMMARISED = ("total", "count", "least", "greatest", "error", "last")  # a Summary's measures, in its order


class Summary(NamedTuple):
    """Of the numbers among some boxes."""

    total: float  # as pooled.blocked_total, with other cells as 0
    numbers: int
    least: float  # infinite if there are none
    greatest: float
    error: int  # the first error box, or 0
    last: float  # 0 if there are none


class Executor(Protocol):
    def run(
        self,
        program: Program,
        spans: Sequence[Span],
        scalars: Sequence[int],
        lanes: int,
        *,
        interpret: bool = False,
    ) -> Flag:
        """Run a program, and raise the version of each buffer that it writes.

        `interpret` says that the work is too small to be worth building a kernel of its own.
        """

    def prepare(self, programs: Iterable[tuple[Program, int]]) -> None:
        """Get ready to run these programs over so many lanes, if doing them together is quicker."""

    def summarise(self, span: Span) -> Summary: ...

    def running(self, span: Span, measure: str) -> Span | None:
        """One of SUMMARISED for the boxes up to each in turn, or None if the host had better scan them."""
