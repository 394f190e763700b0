"""Tells Python's cycle collector when to stay away, and when it is needed."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_UNCOLLECTED_BYTES = 64 << 20
_allocated = 0


@contextmanager
def collector_paused() -> Iterator[None]:
    """It would walk the new objects again and again, and they hold no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def note_arrays(size: int) -> None:
    """Count the bytes of a new workbook.

    A dropped one lies in reference cycles, and the collector counts objects, of which it has few. A loop
    over large workbooks would hold dozens at once.
    """
    global _allocated
    if _allocated > _UNCOLLECTED_BYTES and gc.isenabled():
        _allocated = 0
        gc.collect()
    _allocated += size
