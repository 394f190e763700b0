"""Runs programs on the host, in the native interpreter."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

import numpy as np

from formulacl.compiler.executor import Summary
from formulacl.compiler.ir import Flag, Program
from formulacl.compiler.render.bytecode import encode
from formulacl.functions.core.pooled import blocked_total
from formulacl.native.tape import Tape
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, ERROR

_tapes: WeakKeyDictionary[Program, Tape] = WeakKeyDictionary()


class TapeExecutor:
    def run(
        self,
        program: Program,
        spans: Sequence[Span],
        scalars: Sequence[int],
        lanes: int,
        *,
        interpret: bool = False,
    ) -> Flag:
        tape = _tapes.get(program) or _tapes.setdefault(program, Tape(encode(program).words))
        try:
            return Flag(tape.run([span.current() for span in spans], program.written, scalars, lanes))
        finally:
            for buffer in {spans[slot].buffer for slot in program.written}:
                buffer.version += 1

    def prepare(self, programs: Iterable[tuple[Program, int]]) -> None:
        """There is nothing to build."""

    def summarise(self, span: Span) -> Summary:
        boxes = span.current()
        highest = int(boxes.max(initial=0))
        numbers = addends = boxes.view(np.float64)
        if highest >= BLANK:
            counts = boxes < BLANK
            numbers, addends = numbers[counts], np.where(counts, numbers, 0.0)
        return Summary(
            blocked_total(addends),
            len(numbers),
            float(numbers.min(initial=math.inf)),
            float(numbers.max(initial=-math.inf)),
            int(boxes[(boxes >= ERROR).argmax()]) if highest >= ERROR else 0,
            float(numbers[-1]) if len(numbers) else 0.0,
        )

    def running(self, span: Span, measure: str) -> None:
        return None
