"""The host's share of the work: single steps between programs, and whole scenarios as a last resort."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Iterator, Sequence

import numpy as np

from formulacl.engine.engine import Engine
from formulacl.engine.report import Report
from formulacl.errors import UnsupportedError, UnsupportedWarning
from formulacl.functions.core.ranges import Range
from formulacl.model.extract import Extract, draws
from formulacl.model.layout import LIVE, Layout
from formulacl.model.stages import Hosted
from formulacl.plan.staleness import Place
from formulacl.plan.steps import Order, Step, extent, with_extent
from formulacl.plan.units import Part
from formulacl.runtime.reference.distinct import distinct
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import UNKNOWN, Boxes, CellError, error_box


class StepHost:
    """Calculates steps in a workbook of its own, whose pool holds the texts of the scenarios."""

    def __init__(self, extract: Extract) -> None:
        self._extract, self.engine = extract, extract.engine()
        self._book, self._cells = self.engine.book, self.engine.cells

    def run(self, stage: Hosted, layout: Layout, state: Boxes, seeds: Sequence[int], deferred: Boxes) -> None:
        """`state` has a row for each place and a column for each lane. Equal lanes are calculated once."""
        parts, lanes = stage.step.parts, np.flatnonzero(deferred == 0)
        if not len(lanes):
            return
        sheets, pieces = (
            self._book.sheets,
            [(part.unit.sheet, rect) for part in parts for rect in part.pieces()],
        )
        own = np.concatenate([layout.numbers(*piece) for piece in pieces])
        reads = []
        for sheet, rect in stage.reads:
            words = layout.words(sheet, rect)
            given = (words >= LIVE) & ~np.isin(words - LIVE, own)
            boxes = np.where(words >= LIVE, self._extract.book.sheets[sheet].read(rect), words)
            reads.append((sheet, rect, boxes, given, layout.places[words[given] - LIVE]))
        functions = self.engine.registry.functions
        if any(draws(unit.analysis.tree, unit.sheet, self._book, functions) for unit, _ in parts):
            chosen = numbers = np.arange(len(lanes))
        else:
            places = np.unique(np.concatenate([np.empty(0, np.int64), *(read[-1] for read in reads)]))
            chosen, numbers = distinct([state[place, lanes] for place in places], len(lanes))
        results, resized = np.zeros((len(chosen), len(own)), np.int64), np.zeros(len(chosen), np.int64)

        def each_lane() -> None:
            for row, lane in enumerate(lanes[chosen].tolist()):
                for sheet, rect, boxes, given, places in reads:
                    boxes[given] = state[places, lane]
                    sheets[sheet].write(rect, boxes)
                self._book.next_epoch()
                self._cells.evaluator.context.seed = seeds[lane]
                resized[row] = not self._calculate(stage.step)
                results[row] = np.concatenate([sheets[sheet].read(rect).ravel() for sheet, rect in pieces])

        if stage.step.order is Order.PARALLEL:
            self._cells.evaluator.batches.run(each_lane)
        else:
            each_lane()
        kept = layout.places[own] >= 0
        state[np.ix_(layout.places[own][kept], lanes)] = results[numbers][:, kept].T
        # Only a whole recalculation keeps the readers of an unknown cell from catching it.
        deferred[lanes] = (resized | (results == UNKNOWN).any(axis=1))[numbers]

    def _calculate(self, step: Step) -> bool:
        """False if a spill changes size, after which other cells than the live ones may change."""
        cells = self._cells
        if step.order is Order.RECURRENCE:
            for part in _line_by_line(step):
                cells.fill(part)
        elif step.order is Order.CYCLE:
            return False
        elif (unit := step.parts[0].unit).spills:
            cells.evaluator.context.move(self._book.sheets[unit.sheet], *unit.rect[:2])
            result = cells.closure(unit)()
            if (result.shape if isinstance(result, Range) else (1, 1)) != (unit.rect.height, unit.rect.width):
                return False
            cells.arrays.place(unit, result)
        else:
            cells.fill(step.parts[0])
        return not any(
            (self._book.sheets[unit.sheet].read(rect) == error_box(CellError.SPILL)).any()
            for unit, rect in step.parts
            if unit.may_outgrow
        )


def _line_by_line(step: Step) -> Iterator[Part]:
    ends = [end for part in step.parts for end in extent(part.rect, step.down)]
    for line in range(min(ends), max(ends))[:: -1 if step.backward else 1]:
        for unit, rect in step.parts:
            if cell := rect.overlap(with_extent(rect, step.down, line, line + 1)):
                yield Part(unit, cell)


class Recalculation:
    """Sets the cells of a workbook and recalculates it, for one scenario after another."""

    def __init__(self, extract: Extract, drawing: list[Place]) -> None:
        self._extract, self._drawing = extract, drawing

    @functools.cached_property
    def _cycles(self) -> list[Place]:
        steps = self._engine.plan.steps if self._extract.book.settings.iterate else []
        cyclic = [step for step in steps if step.order is Order.CYCLE]
        return [(unit.sheet, rect) for step in cyclic for unit, rect in step.parts]

    @functools.cached_property
    def _engine(self) -> Engine:
        return self._extract.engine()

    def run(self, inputs: Sequence[Boxes], seeds: Sequence[int], strings: StringPool) -> list[Boxes]:
        """Each input and each output has a row for each scenario. Their texts are those of this pool."""
        extract, engine = self._extract, self._engine
        sheets, own = engine.book.sheets, engine.book.strings
        if self._drawing:
            chosen = numbers = np.arange(len(seeds))
        else:
            chosen, numbers = distinct([column for boxes in inputs for column in boxes.T], len(seeds))
        inputs = [own.adopted(boxes[chosen], strings) for boxes in inputs]
        outputs = [np.empty((len(chosen), rect.size), np.int64) for _, rect in extract.outputs]
        for row, lane in enumerate(chosen.tolist()):
            for (sheet, rect), boxes in zip(extract.inputs, inputs, strict=True):
                engine.set_values(sheet, rect, boxes[row].reshape(rect.height, rect.width))
                sheets[sheet].edited.clear()
            for sheet, rect in self._cycles:  # so that no scenario starts from another's result
                sheets[sheet].write(rect, extract.book.sheets[sheet].read(rect))
            engine.redraw(seeds[lane], self._drawing + self._cycles)
            report = engine.calculate()
            for (sheet, rect), boxes in zip(extract.outputs, outputs, strict=True):
                boxes[row] = sheets[sheet].read(rect).ravel()
            self._tell(report, any((boxes[row] == UNKNOWN).any() for boxes in outputs))
        return [strings.adopted(boxes, own)[numbers] for boxes in outputs]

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
