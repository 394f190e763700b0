"""What one call of a model works in. It belongs to one thread at a time, so nothing in it needs a lock."""

from __future__ import annotations

import functools
from collections import Counter, deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from formulacl.model.chunks import Chunk, Numbers
from formulacl.model.extract import Extract
from formulacl.model.tracing import Tracing

if TYPE_CHECKING:
    from formulacl.model.recalculation import Recalculation
    from formulacl.runtime.opencl.environment import Environment
    from formulacl.runtime.opencl.flat import FlatRunner

FEWEST_FOR_A_VARIANT = 64  # scenarios, which take about as long to recalculate as one does to trace
_FEWEST_GAINED = 8
_MOST_VARIANTS = 32


class Workspace:
    """Scenarios go through the trace of the workbook as it is, and then through *variants*: traces of
    scenarios that took another course. The rest are set and recalculated.

    `needed` gives the extract without what the outputs do not need. `counts` is told how each scenario ends.
    """

    def __init__(self, extract: Extract, needed: Callable[[], Extract], counts: Counter[str]) -> None:
        self.usual, self._needed, self.counts = Tracing(extract, extract.engine()), needed, counts
        self.book = self.usual.engine.book
        self.runners: dict[Environment, FlatRunner] = {}
        self._variants: deque[Tracing] = deque(maxlen=_MOST_VARIANTS)
        self._price, self._recalculated = FEWEST_FOR_A_VARIANT, 0

    @functools.cached_property
    def _recalculation(self) -> Recalculation:
        from formulacl.model.recalculation import Recalculation

        return Recalculation(self._needed(), self.usual.trace)

    def run(self, chunk: Chunk) -> None:
        """Fills its outputs and slopes."""
        left = self.usual.run(chunk)
        self.counts["traced"] += len(chunk.numbers) - len(left)
        for variant in self._variants:
            left = self._through(variant, chunk, left)
        if not len(left := self._through_new_variants(chunk, left)):
            return
        few = chunk.picked(left)
        if chunk.weights:
            from formulacl.model.differences import fill_slopes

            fill_slopes(self.run, few)
        else:
            self._recalculation.run(few, self.book.strings)
            self._recalculated += len(left)
            self.counts["recalculated"] += len(left)
        chunk.put_back(left, few)

    def _through_new_variants(self, chunk: Chunk, left: Numbers) -> Numbers:
        """Each that gains little doubles the price of the next. Differences always cost more than one."""
        while len(left) and (chunk.weights or self._recalculated + len(left) >= self._price):
            variant = self._recalculation.traced(chunk.picked(left[:1]), self.book.strings)
            still = self._through(variant, chunk, left) if variant else left
            gained, self._recalculated = len(left) - len(still), 0
            if variant and gained:
                self._variants.appendleft(variant)
            if chunk.weights and not gained:
                break
            if not chunk.weights and gained < min(_FEWEST_GAINED, len(left)):
                self._price *= 2
            left = np.roll(still, -1)  # so that one without an answer does not come first again
        return left

    def _through(self, variant: Tracing, chunk: Chunk, lanes: Numbers) -> Numbers:
        if not len(lanes):
            return lanes
        few, strings = chunk.picked(lanes), self.book.strings
        left = variant.run(
            few._replace(inputs=[each.adopted(variant.strings, strings) for each in few.inputs])
        )
        chunk.put_back(
            lanes, few._replace(outputs=[each.adopted(strings, variant.strings) for each in few.outputs])
        )
        self.counts["in variants"] += len(lanes) - len(left)
        return lanes[left]
