"""Scenarios that are set in a workbook and recalculated, as a last resort or to be traced."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Sequence

import numpy as np

from formulacl.engine.engine import Engine
from formulacl.engine.report import Report
from formulacl.errors import UnsupportedError, UnsupportedWarning
from formulacl.model.chunks import Chunk
from formulacl.model.extract import Extract
from formulacl.model.tracing import Tracing, places_in
from formulacl.native.trace import Trace
from formulacl.sheet.distinct import distinct_rows
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import UNKNOWN, Boxes


class Recalculation:
    """`usual` is the trace of the workbook as it is. The texts of a chunk are those of `strings`."""

    def __init__(self, extract: Extract, usual: Trace) -> None:
        self._extract, self._iterates = extract, usual.iterates
        self._drawing, self._circles = places_in(usual.drawing), places_in(usual.circles)

    @functools.cached_property
    def _engine(self) -> Engine:
        return self._extract.engine()

    def _calculate(self, engine: Engine, inputs: Sequence[Boxes], seed: int) -> Report:
        sheets = engine.book.sheets
        for (sheet, rect), boxes in zip(self._extract.inputs, inputs, strict=True):
            engine.set_values(sheet, rect, boxes.reshape(rect.height, rect.width))
            sheets[sheet].edited.clear()
        for sheet, rect in self._circles:  # so that no scenario starts from another's result
            sheets[sheet].write(rect, self._extract.book.sheets[sheet].read(rect))
        engine.redraw(seed, self._drawing + self._circles)
        return engine.calculate()

    def traced(self, one: Chunk, strings: StringPool) -> Tracing | None:
        """None if it iterates, since it would start from other values, and end on other digits."""
        if self._iterates:
            return None
        engine = self._extract.engine()
        inputs = [engine.book.strings.adopted(column.boxes(1), strings) for column in one.inputs]
        self._calculate(engine, inputs, one.seeds[0])
        variant = Tracing(self._extract, engine, one.seeds[0])
        return None if variant.trace.iterates else variant

    def run(self, chunk: Chunk, strings: StringPool) -> None:
        """Fills the outputs."""
        engine, seeds, places = self._engine, chunk.seeds, self._extract.outputs
        inputs = [column.boxes(len(seeds)) for column in chunk.inputs]
        if self._drawing:
            chosen = numbers = np.arange(len(seeds))
        else:
            chosen, numbers = distinct_rows([column for boxes in inputs for column in boxes.T], len(seeds))
        outputs = [np.empty((len(chosen), rect.size), np.int64) for _, rect in places]
        for row, lane in enumerate(chosen.tolist()):
            # A calculation may renumber the texts of its pool.
            own = engine.book.strings
            report = self._calculate(
                engine, [own.adopted(each[lane], strings) for each in inputs], seeds[lane]
            )
            for (sheet, rect), boxes in zip(places, outputs, strict=True):
                boxes[row] = strings.adopted(engine.book.sheets[sheet].read(rect).ravel(), own)
            self._tell(report, any((boxes[row] == UNKNOWN).any() for boxes in outputs))
        for column, boxes in zip(chunk.outputs, outputs, strict=True):
            column.rows[:] = boxes[numbers]

    def _tell(self, report: Report, is_unknown: bool) -> None:
        faults = [
            f"iteration did not converge in {cells} in some scenarios" for cells in report.unconverged[:1]
        ]
        if is_unknown:
            faults += [
                f"cannot compute {item.range} in some scenarios ({item.reason})"
                for item in report.unsupported[:1]
            ]
        if faults and self._extract.strict:
            raise UnsupportedError("; ".join(faults))
        if faults:
            warnings.warn("; ".join(faults), UnsupportedWarning, stacklevel=3)
