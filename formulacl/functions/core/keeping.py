"""Results that many formulas share."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from formulacl.functions.core.cells import cell_count
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.twins import compiled_as, leave_to_host

T = TypeVar("T")

# Below this many cells, working a result out again is cheaper than keeping it.
_WORTH_KEEPING = 256
# Above this many, the host's sorting and keeping beat a kernel, which starts afresh in every row.
LONGEST_IN_KERNEL = 1024


def _built_afresh(build: Callable[..., T], *ranges: Range) -> T:
    if cell_count(ranges[0]) > LONGEST_IN_KERNEL:
        leave_to_host()
    return build(*ranges)


@compiled_as(_built_afresh)
def kept(build: Callable[..., T], *ranges: Range) -> T:
    """`build(*ranges)`, worked out once for all the formulas that read the same long ranges."""
    if len(ranges[0].areas) > 1 or cell_count(ranges[0]) < _WORTH_KEEPING:
        return build(*ranges)
    # A marker is replaced when its range changes, and the key with it.
    markers = [cells.derived("marker", object) for cells in ranges[1:]]
    return ranges[0].derived((build, *markers), lambda: build(*ranges))
