"""Overlaps stages that release the GIL. No thread outlives its iterator."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat, takewhile
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 4


def map_ahead(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads, never more than a few items ahead of the caller."""
    from concurrent.futures import Future, ThreadPoolExecutor

    workers = workers or min(_MOST_WORKERS, os.cpu_count() or 1)
    started: deque[Future[R]] = deque()
    pool = ThreadPoolExecutor(workers, "formulacl-xlsx")
    try:
        for item in items:
            started.append(pool.submit(function, item))
            if len(started) > workers + 2:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        # The collector may close an abandoned iterator on any thread, so this must not join one.
        pool.shutdown(wait=False, cancel_futures=True)


def read_ahead(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same chunks, none of them empty, produced on another thread."""
    return takewhile(bool, map_ahead(lambda source: next(source, b""), repeat(chunks), workers=1))
