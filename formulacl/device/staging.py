"""Large copies to and from a device, through pinned memory, which a GPU reaches without the driver's help."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from formulacl.device.driver import cl
from formulacl.sheet.values import Boxes

PIECE = 1 << 17  # boxes. The host copies one piece while the device copies another.


class Staging:
    """For one thread at a time. A copy has ended when its call returns."""

    def __init__(self) -> None:
        self._pinned: Any = None  # two halves, mapped at first use

    def to_device(self, queue: cl.CommandQueue, target: cl.Buffer, boxes: Boxes, start: int) -> None:
        if len(boxes) <= PIECE:
            cl.enqueue_copy(queue, target, boxes, dst_offset=8 * start)
            return
        copies: list[cl.Event] = []
        for at, piece, pinned in self._pieces(queue, boxes):
            if len(copies) > 1:
                copies[-2].wait()
            pinned[:] = piece
            offset = 8 * (start + at)
            copies.append(cl.enqueue_copy(queue, target, pinned, dst_offset=offset, is_blocking=False))
            queue.flush()
        copies[-1].wait()

    def to_host(self, queue: cl.CommandQueue, boxes: Boxes, source: cl.Buffer) -> None:
        if len(boxes) <= PIECE:
            cl.enqueue_copy(queue, boxes, source)
            return
        copies = (
            (cl.enqueue_copy(queue, pinned, source, src_offset=8 * at, is_blocking=False), piece, pinned)
            for at, piece, pinned in self._pieces(queue, boxes)
        )
        following = next(copies, None)
        while following:
            (copy, piece, pinned), following = following, next(copies, None)
            queue.flush()
            copy.wait()
            piece[:] = pinned

    def _pieces(self, queue: cl.CommandQueue, boxes: Boxes) -> Iterator[tuple[int, Boxes, Boxes]]:
        """Each with its place, and the half of the pinned memory that it goes through."""
        if self._pinned is None:
            memory = cl.Buffer(queue.context, cl.mem_flags.ALLOC_HOST_PTR, 2 * 8 * PIECE)
            access: Any = cl.map_flags.READ | cl.map_flags.WRITE
            self._pinned, _ = cl.enqueue_map_buffer(queue, memory, access, 0, (2, PIECE), np.dtype(np.int64))
        for number, at in enumerate(range(0, len(boxes), PIECE)):
            piece = boxes[at : at + PIECE]
            yield at, piece, self._pinned[number % 2, : len(piece)]
