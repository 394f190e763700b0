"""One pass over a round's stages."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from formulacl import deadlines
from formulacl.engine.labels import places_label, step_label
from formulacl.engine.report import Report, StepTime
from formulacl.engine.schedule import Schedule
from formulacl.engine.unknown import could_meet_unknown
from formulacl.engine.wide import WideStages
from formulacl.errors import DeviceError
from formulacl.formula.reads import covered
from formulacl.native.machine import Round
from formulacl.plan.staleness import Place, widened
from formulacl.plan.steps import Order, Step
from formulacl.plan.units import Part
from formulacl.plugin.registry import Registry
from formulacl.runtime.placement import Placement
from formulacl.sheet.address import Rect
from formulacl.sheet.sheet import CannotCompute, Unknown
from formulacl.sheet.values import PENDING

if TYPE_CHECKING:
    from formulacl.engine.narrowing import Narrowing

Progress = Callable[[int, int], None]
Steps = Mapping[int, Sequence[tuple[Step, Step]]]

_WORTH_LISTING = 0.001  # seconds
_FEW_PARTS = 64  # of a narrow stage, which are named in its label or watched one by one
_PER_DISTINCT = "it works on text, once for each distinct input"


class Calculation:
    def __init__(
        self, schedule: Schedule, wide: WideStages, placement: Placement, registry: Registry, report: Report
    ) -> None:
        self.schedule, self.wide, self._placement, self._registry = schedule, wide, placement, registry
        self._machine, self._book, self._report = schedule.machine, schedule.book, report
        self._is_suspended = False
        self._done = 0

    def inner(self) -> Calculation:
        """One that counts for nothing in the report."""
        return Calculation(self.schedule, self.wide, self._placement, self._registry, Report())

    def run(
        self,
        stale: Round,
        steps: Steps,
        progress: Progress | None = None,
        replaced: Mapping[Place, int] | None = None,
    ) -> None:
        """`steps` are those of its wide stages. `replaced` has the former box of each cell that was set."""
        stages = stale.stages()
        total, self._done = sum(cells for _, cells in stages), 0
        stale.resume()
        if self._placement.environment and steps:
            self._prepare([pair for pairs in steps.values() for pair in pairs])
        narrowing, costly = self._narrowing(stale, steps, replaced)
        for index, (_, cells) in enumerate(stages):
            if index not in steps:
                places = self.schedule.places(stale.parts(index)) if costly else []
                with narrowing.watching(places) if narrowing and costly else contextlib.nullcontext():
                    self._run_narrow(
                        stale, index, cells, progress and (lambda more: progress(self._done + more, total))
                    )
            elif any(_is_dynamic(step) for _, step in steps[index]):
                self._machine.suspend(stale, index)
            self._is_suspended, end = stale.is_suspended, self._done + cells
            for planned, step in steps.get(index, ()):
                if narrowing and costly:
                    is_narrowed = id(step) in costly and not self._book.may_hold_unknown
                    needed = narrowing.narrowed(step) if is_narrowed else step
                    costly.discard(id(step))
                    with narrowing.watching(_places(needed)):
                        self._run_wide(planned, needed)
                else:
                    self._run_wide(planned, step)
                self._done = min(end, self._done + step.size)
                if progress and self._done < end:
                    progress(self._done, total)
            self._done = end
            if progress:
                progress(end, total)

    def _narrowing(
        self, stale: Round, steps: Steps, replaced: Mapping[Place, int] | None
    ) -> tuple[Narrowing | None, set[int]]:
        """With the steps that it is to cut down. From a dynamic formula on, no one can tell what is read."""
        if not steps or replaced is None or self._book.may_hold_unknown:
            return None, set()
        from formulacl.engine.narrowing import Narrowing, is_costly

        costly = set()
        for index, (number, _) in enumerate(stale.stages()):
            if number >= self._machine.LATE or (
                index not in steps and len(stale.parts(index, _FEW_PARTS + 1)) > _FEW_PARTS
            ):
                break
            costly |= {id(step) for _, step in steps.get(index, ()) if is_costly(step)}
        return Narrowing(self.schedule.cells.evaluator, replaced, self._placement.forced), costly

    def _run_narrow(
        self, stale: Round, index: int, cells: int, advance: Callable[[int], None] | None
    ) -> None:
        machine, schedule = self._machine, self.schedule
        started, before, outer = time.perf_counter(), machine.tape_cells, schedule.on_poll
        if advance:
            schedule.on_poll = lambda: advance(min(cells, machine.tape_cells - before))
        try:
            machine.run(stale, index)
        finally:
            schedule.on_poll = outer
        self._report.host_cells += cells
        if (seconds := time.perf_counter() - started) >= _WORTH_LISTING or self._registry.observes_steps:
            places = schedule.places(stale.parts(index, _FEW_PARTS + 1))
            label = places_label(self._book, places, len(places) <= _FEW_PARTS)
            self._record(StepTime(label, "host", cells, seconds))

    def _run_wide(self, planned: Step, stale: Step) -> None:
        if not stale.parts:
            return
        deadlines.check()
        started, size, on_device = time.perf_counter(), stale.size, 0
        if stale.order is Order.CYCLE:
            self._machine.run_tangled(_places(stale), self._is_suspended)
        elif _is_dynamic(stale):
            if stale.may_prove_regular and self._placement.executor(stale, self._book):
                regular = self.wide.kernels.regular_steps(stale)
                on_device = sum(self._launch(step, step) for step in regular if self._is_ready(step.parts[0]))
            self._machine.settle(_places(stale))
        else:
            on_device = min(size, self._launch(planned, stale))
        self._report.device_cells += on_device
        self._report.host_cells += size - on_device
        if (seconds := time.perf_counter() - started) >= _WORTH_LISTING or self._registry.observes_steps:
            environment = self._placement.environment
            where = environment.name if on_device and environment else "host"
            self._record(StepTime(step_label(self._book, stale.parts), where, size, seconds))

    def _record(self, timing: StepTime) -> None:
        self._report.steps.append(timing)
        if self._registry.observes_steps:
            self._registry.hook.formulacl_step_finished(**timing._asdict())

    def _prepare(self, steps: Sequence[tuple[Step, Step]]) -> None:
        placement = self._placement
        environment = placement.environment
        chosen = [step for step, stale in steps if placement.executor(stale, self._book) is environment]
        try:
            if chosen and environment:
                self.wide.kernels.prepare(chosen, environment)
        except DeviceError as error:
            placement.give_up(error)

    def _is_ready(self, part: Part) -> bool:
        """Whether all of it is pending, and nothing else that its text names."""
        if self._count_pending(part.unit.sheet, part.rect) < part.size:
            return False
        for area in part.unit.analysis.reads:
            rect = covered(area.corners, part.rect)
            own = rect.overlap(part.rect) if area.sheet == part.unit.sheet else None
            if self._count_pending(area.sheet, rect) > (self._count_pending(area.sheet, own) if own else 0):
                return False
        return True

    def _count_pending(self, index: int, rect: Rect) -> int:
        return sum(
            int(
                (
                    cells.current()[max(rect.top - cells.top, 0) : max(rect.bottom - cells.top, 0)] == PENDING
                ).sum()
            )
            for _, cells in self._book.sheets[index].columns_in(rect)
        )

    def _launch(self, planned: Step, stale: Step) -> int:
        """Gives the number of cells that a device calculated."""
        placement, book, cells = self._placement, self._book, self.schedule.cells
        executor = placement.executor(stale, book)
        launched = widened(planned, stale) if executor else stale
        if executor is None or (
            book.may_hold_unknown and any(could_meet_unknown(book, part) for part in launched.parts)
        ):
            self._cell_by_cell(stale)
            return 0
        kernels, given_up = self.wide.kernels, len(cells.given_up)
        try:
            done = kernels.run(planned, launched, executor, self._cell_by_cell)
            if len(cells.given_up) > given_up:  # the rest of the band may have read those cells
                raise Unknown
        except (CannotCompute, Unknown):
            book.next_epoch()
            self._cell_by_cell(launched)
            return 0
        except DeviceError as error:
            placement.give_up(error)
            return self._launch(planned, stale)
        placement.count_run(launched, executor)
        if kernels.per_distinct_cells:
            self.schedule.python_cells[_PER_DISTINCT] += kernels.per_distinct_cells
            kernels.per_distinct_cells = 0
        return done if executor is placement.environment else 0

    def _cell_by_cell(self, step: Step) -> None:
        if step.order is Order.RECURRENCE:
            self._machine.run_tangled(_places(step), False)
        else:
            self._machine.run_places(_places(step))


def _places(step: Step) -> list[Place]:
    return [(unit.sheet, rect) for unit, rect in step.parts]


def _is_dynamic(step: Step) -> bool:
    return any(part.unit.analysis.dynamic for part in step.parts)
