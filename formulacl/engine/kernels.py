"""Runs steps as programs, on a device or on the tape."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING

import numpy as np

from formulacl.compiler.executor import Executor
from formulacl.compiler.formulas.feeds import Unsuitable
from formulacl.compiler.ir import Flag, Program
from formulacl.engine.jobs import Job, Jobs, KernelJob
from formulacl.engine.supply import StripLaunch, Supplier
from formulacl.functions.core.declaration import Function
from formulacl.identity import ByIdentity
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part
from formulacl.runtime import costs
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.sheet.address import Rect
from formulacl.sheet.values import PENDING, CellError, error_box

if TYPE_CHECKING:
    from formulacl.engine.regular import RegularRun
    from formulacl.runtime.opencl.environment import Environment

_TRACED_CELLS = 16


class Kernels:
    def __init__(
        self, steps: Iterable[Step], evaluator: Evaluator, functions: Mapping[str, Function]
    ) -> None:
        self._book = evaluator.context.book
        self._supplier = Supplier(evaluator, functions)
        self._divider = Jobs(functions, self._book.settings)
        self._jobs: ByIdentity[Step, list[Job]] = ByIdentity()
        self._regular: dict[Part, tuple[RegularRun | None, Step | None]] = {}
        self._largest = heapq.nlargest(costs.LARGEST_STEPS, steps, key=lambda step: step.size)
        self._own: set[Program] = set()
        self._traced: set[Program] = set()
        self.per_distinct_cells = 0  # that Python has calculated, once for each distinct input

    def jobs(self, planned: Step) -> list[Job]:
        if planned not in self._jobs:
            self._jobs[planned] = self._divider.divide(planned)
        return self._jobs[planned]

    def regular_steps(self, dynamic: Step) -> Iterator[Step]:
        """Steps with plain references, for the cells that they stand for at this moment."""
        from formulacl.engine.regular import plain_step, regular_run

        (part,), evaluator, functions = dynamic.parts, self._supplier.evaluator, self._supplier.functions
        for strip in part.strips(dynamic.down):
            run = regular_run(strip, dynamic.down, evaluator, functions)
            known, step = self._regular.get(strip, (None, None))
            if run != known:
                if step:
                    self._jobs.pop(step, None)
                step = run and plain_step(part.unit, run, dynamic.down, self._book, functions)
                self._regular[strip] = run, step
            if step:
                yield step

    def has_own_kernel(self, planned: Step, job: KernelJob) -> bool:
        large = any(planned is step for step in self._largest) and job.step.parts[0].rect.size > 1
        if job.step.size >= costs.KERNEL_CELLS or (large and len(self._own) < costs.MOST_KERNELS):
            self._own.add(job.program)
        return job.program in self._own

    def programs(self, steps: Iterable[Step]) -> list[tuple[Program, int]]:
        """Those that get kernels of their own, with their lanes."""
        return [
            (job.program, job.lanes)
            for step in steps
            for job in self.jobs(step)
            if isinstance(job, KernelJob) and self.has_own_kernel(step, job)
        ]

    def prepare(self, steps: Iterable[Step], environment: Environment) -> None:
        """A driver builds several kernels together sooner than one by one."""
        if wanted := self.programs([step for step in steps if step not in self._jobs]):
            environment.prepare(wanted)

    def run(self, planned: Step, stale: Step, executor: Executor, on_host: Callable[[Step], None]) -> int:
        """Gives the number of cells that the executor calculated."""
        rects = dict(stale.parts) if stale.order is Order.PARALLEL else None
        done = 0
        for job in self.jobs(planned):
            step = job.step
            if rects is not None:
                cut = [(unit, rect.overlap(rects[unit])) for unit, rect in step.parts]
                step = step._replace(parts=[Part(unit, rect) for unit, rect in cut if rect])
            if not step.parts:
                continue
            try:
                if isinstance(job, KernelJob):
                    interpret = not self.has_own_kernel(planned, job)
                    done += self._launch(job, step, executor, interpret, on_host)
                elif job.per_distinct:
                    self._per_distinct(step, executor)
                    self.per_distinct_cells += step.size
                else:
                    on_host(step)
            except Unsuitable:
                on_host(step)
        return done

    def _launch(
        self, job: KernelJob, step: Step, executor: Executor, interpret: bool, on_host: Callable[[Step], None]
    ) -> int:
        launches = [
            StripLaunch(
                self._supplier,
                executor,
                self._book.sheets[unit.sheet],
                rect,
                step.down,
                nodes=job.nodes,
                holes=unit.holes,
                arrays=not unit.filled,
                interpret=interpret,
            )
            for unit, rect in step.parts
        ]
        recurs = step.order is Order.RECURRENCE
        flags, spans = self._supplier.launch(
            job.frame, job.program, launches, 1 if recurs else launches[0].rect.size
        )
        for index, launch in enumerate(launches):
            span, whole, rect = (
                spans[job.frame.outputs[index]],
                job.frame.output_rect(index, launch),
                launch.rect,
            )
            if span.buffer is not launch.sheet.columns[rect.left]:
                start = rect.top - whole.top + rect.left - whole.left
                launch.sheet.write(
                    rect, span.current()[start : start + rect.size].reshape(rect.height, rect.width)
                )
        left_over = []
        if flags & Flag.DEFERRED:
            if recurs or not step.parts[0].unit.filled:
                raise Unsuitable
            left_over = self._holding(step, PENDING)
            on_host(Step(left_over, Order.CELLS))
        if flags & Flag.PLUGIN_FAILED and job.program not in self._traced and step.parts[0].unit.filled:
            # Only Python can give the traceback for the warning.
            self._traced.add(job.program)
            on_host(Step(self._holding(step, error_box(CellError.VALUE), _TRACED_CELLS), Order.CELLS))
        return step.size - len(left_over)

    def _holding(self, step: Step, box: int, most: int | None = None) -> list[Part]:
        """The cells that hold a box, or the first few of each part."""
        return [
            Part(unit, Rect.cell(rect.top + row, rect.left + column))
            for unit, rect in step.parts
            for row, column in np.argwhere(self._book.sheets[unit.sheet].read(rect) == box)[:most].tolist()
        ]

    def _per_distinct(self, step: Step, executor: Executor) -> None:
        (part,) = step.parts
        sheet, tree = self._book.sheets[part.unit.sheet], part.unit.analysis.tree
        assert tree is not None
        for rect in part.pieces():
            boxes = StripLaunch(self._supplier, executor, sheet, rect, step.down).formula_boxes(tree)
            sheet.write(rect, boxes.reshape(rect.height, rect.width))
