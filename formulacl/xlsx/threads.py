"""Overlaps stages that release the GIL. Each iterator has its own threads, which end with it."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat, takewhile
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Executor

T = TypeVar("T")
R = TypeVar("R")

_MOST_WORKERS = 4


def map_ahead(function: Callable[[T], R], items: Iterable[T], workers: int | None = None) -> Iterator[R]:
    """`map` on threads, never more than a few items ahead of the caller, who keeps a core."""
    workers = workers or max(1, min(_MOST_WORKERS, usable_cores() - 1))
    results: deque[Callable[[], R]] = deque()
    pool, refused = None, False
    try:
        for item in items:
            if not refused:
                try:
                    pool = pool or _new_pool(workers)
                    results.append(pool.submit(function, item).result)
                except RuntimeError:  # pools take no work once the main thread has ended
                    refused = True
            if refused:
                results.append(partial(function, item))
            if len(results) > workers + 2:
                yield results.popleft()()
        while results:
            yield results.popleft()()
    finally:
        if pool:
            # The collector may close an abandoned iterator on any thread, so this must not join one.
            pool.shutdown(wait=False, cancel_futures=True)


def map_on_all_cores(function: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """For a caller that has less to do than they."""
    cores = min(_MOST_WORKERS, usable_cores())
    return map_ahead(function, items, cores) if cores > 1 else map(function, items)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _new_pool(workers: int) -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(workers, "formulacl-xlsx")


def read_ahead(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The same chunks, none of them empty, produced on another thread."""
    return takewhile(bool, map_ahead(lambda source: next(source, b""), repeat(chunks), workers=1))
