"""A workbook with its plan: takes edits, and calculates what they make stale."""

from __future__ import annotations

import copy
import datetime
import functools
import os
import time
import weakref
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from formulacl import deadlines
from formulacl.collector import collector_paused
from formulacl.engine.calculation import Calculation, Progress
from formulacl.engine.cells import Cells
from formulacl.engine.circles import Cycle
from formulacl.engine.datatables import fill_table
from formulacl.engine.edits import clear_formulas
from formulacl.engine.findings import count_errors, unconverged, unsupported
from formulacl.engine.report import Report
from formulacl.engine.schedule import Schedule
from formulacl.engine.stored import Stored
from formulacl.engine.typed import spill_outgrown, typed_group
from formulacl.engine.unknown import count_unknown
from formulacl.engine.unused import UnusedTexts
from formulacl.engine.wide import WideStages
from formulacl.functions.core.context import mix
from formulacl.functions.core.serials import from_datetime
from formulacl.native.machine import Round
from formulacl.plan.analyses import Analyses
from formulacl.plan.staleness import Place
from formulacl.plugin.registry import Registry
from formulacl.runtime import costs
from formulacl.runtime.placement import Placement
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Formula, Group, Kind
from formulacl.sheet.sheet import Sheet
from formulacl.sheet.values import BLANK, Boxes, CellError, error_box

if TYPE_CHECKING:
    from formulacl.engine.explain import Explanation
    from formulacl.plan.planner import Plan

_SPILL_ROUNDS = 50  # after which a spill that still changes size is #SPILL!
_UNTIDY_EDITS = 256
_FEW_CELLS = 64  # whose former values are kept when they are set


class Engine:
    def __init__(
        self,
        book: Book,
        registry: Registry,
        *,
        device: Any = "auto",
        now: float | None = None,
        seed: int | None = None,
        calculated: bool = False,
    ) -> None:
        """`calculated` says that the values in the book are current."""
        self.book, self.registry = book, registry
        self._revision = registry.revision()  # of the plugins' data, as it was compiled in
        self.placement = Placement(device)
        self.timeout: float | None = None  # seconds, for each calculation
        self._fixed_now = now
        self._seed = mix(int.from_bytes(os.urandom(8)) if seed is None else seed)
        self._all_stale = not calculated
        self._changed: list[Place] = []  # values that formulas have yet to see
        self._redone: list[Place] = []  # formulas that are stale themselves
        # The former box of each changed cell, for as long as nothing else is stale.
        self._replaced: dict[Place, int] | None = None if self._all_stale else {}
        self._cycles: list[Cycle] = []
        self.analysis = Analyses(book, registry.functions)
        # Each of these is made when it is first needed.
        self._cells: Cells | None = None
        self._schedule: Schedule | None = None
        self._wide: WideStages | None = None
        self._plan: Plan | None = None
        self._last_report: weakref.ref[Report] | None = None
        self._unused_texts = UnusedTexts(book.strings)
        self._edits_until_tidying = _UNTIDY_EDITS

    @property
    def device(self) -> Any:
        return self.placement.device

    @device.setter
    def device(self, device: Any) -> None:
        self.placement.close()
        self.placement = Placement(device)
        if self._schedule and self._wide:
            self._schedule.machine.set_costs(self.placement.prices)
            self._wide.forget()

    @property
    def stale(self) -> bool:
        return self._all_stale or bool(self._changed or self._redone)

    @property
    def circular(self) -> list[Place]:
        """The cells that were found to lie on cycles without iteration."""
        return [place for cycle in self._cycles if not cycle.iterated for place in cycle.places]

    @property
    def plan(self) -> Plan:
        """Every group as a Python object, in steps. Calculating needs none of it."""
        if self._plan is None:
            from formulacl.plan.planner import Plan

            with collector_paused():
                self._plan = Plan(self.book, self.analysis)
        return self._plan

    @property
    def cells(self) -> Cells:
        """First used before any cell changes, since it takes note of the stored values."""
        if self._cells is None:
            evaluator = Evaluator(self.book, self.registry.functions, self._now(), self._seed)
            cells = Cells(self.book, evaluator, Stored(None))
            schedule, wide = self._new_schedule(cells)
            is_circular = not self.book.settings.iterate and (
                schedule.machine.on_circles() or wide.may_be_circular()
            )
            if schedule.may_need_stored or is_circular:
                cells.stored = Stored(self.book)
            self._cells, self._schedule, self._wide = cells, schedule, wide
        return self._cells

    def _new_schedule(self, cells: Cells) -> tuple[Schedule, WideStages]:
        schedule = Schedule(cells, self.analysis, self.placement.prices)
        return schedule, WideStages(schedule)

    def scheduled(self) -> tuple[Schedule, WideStages]:
        """As the formulas are now."""
        cells = self.cells
        if self._schedule is None or self._wide is None:
            self._schedule, self._wide = self._new_schedule(cells)
        schedule, self._schedule = self._schedule, None  # it is of no use if it is interrupted halfway
        schedule.follow()
        self._schedule = schedule
        return schedule, self._wide

    def _now(self) -> float:
        if self._fixed_now is not None:
            return self._fixed_now
        return from_datetime(datetime.datetime.now(), self.book.settings.date1904)

    @property
    def has_pending_edits(self) -> bool:
        """Whether cells were set that formulas have yet to see."""
        return bool(self._changed or self._redone)

    def restarted(self, book: Book) -> Engine:
        """Takes this engine's place, for a book of another structure whose values count as stored ones."""
        self.placement.close()
        successor = Engine(book, self.registry, device=self.device, now=self._fixed_now)
        successor._seed, successor.timeout = self._seed, self.timeout
        return successor

    def _forget_plan(self) -> None:
        self._replaced = self._plan = None

    def copy(self) -> Engine:
        twin = Engine(self.book.copy(), self.registry, device=self.device, now=self._fixed_now)
        twin._seed, twin._all_stale, twin.analysis = (
            self._seed,
            self._all_stale,
            self.analysis.copy(twin.book),
        )
        twin._changed, twin._redone, twin._cycles = self._changed[:], self._redone[:], self._cycles[:]
        twin._replaced, twin.timeout = copy.copy(self._replaced), self.timeout
        twin._unused_texts = copy.copy(self._unused_texts)
        if self._cells:
            twin._cells = self._fresh_cells(twin.book)
        return twin

    def _fresh_cells(self, book: Book) -> Cells:
        """The same state, with nothing compiled or remembered."""
        context, stored = self.cells.evaluator.context, copy.copy(self.cells.stored)
        stored.retyped = list(dict.fromkeys(stored.retyped))
        cells = Cells(book, Evaluator(book, self.registry.functions, context.now, context.seed), stored)
        cells.arrays.blocked = self.cells.arrays.blocked.copy()
        cells.given_up = self.cells.given_up.copy()
        return cells

    def tidy(self) -> None:
        """Free what many edits have left behind. Nothing may be stale, and no box be held elsewhere."""
        renew = self._unused_texts.collect(self.book)
        if self._edits_until_tidying <= 0:
            for sheet in self.book.sheets:
                sheet.edited = list(dict.fromkeys(sheet.edited))
            machine = self.scheduled()[0].machine
            kept = len(machine) + sum(len(sheet.edited) for sheet in self.book.sheets)
            self._edits_until_tidying = _UNTIDY_EDITS + kept
            formulas = max(len(self.analysis), len(machine.groups))
            renew |= formulas + len(self.cells.stored.retyped) > 3 * kept
        if renew:
            self.analysis, self._plan = Analyses(self.book, self.registry.functions), None
            self._compile_afresh()

    def _compile_afresh(self) -> None:
        self._cells, self._schedule, self._wide = self._fresh_cells(self.book), None, None

    def set_values(self, index: int, rect: Rect, boxes: Boxes | int) -> None:
        sheet = self.book.sheets[index]
        self._begin_edit(sheet, rect)
        if self._replaced is None or len(self._replaced) + rect.size > _FEW_CELLS:
            self._replaced = None
        else:
            for cell, box in zip(rect.cells(), sheet.read(rect).ravel().tolist(), strict=True):
                self._replaced.setdefault((index, Rect.cell(*cell)), box)
        sheet.write(rect, boxes)

    def set_formula(self, index: int, rect: Rect, text: str) -> None:
        """Fill a rectangle from the text of its first cell, as if that were typed in Excel 365."""
        sheet = self.book.sheets[index]
        plain = Group(rect, Formula(text, rect.top, rect.left))
        group = typed_group(plain, index, self.book, self.registry.functions)
        self._begin_edit(sheet, rect)
        sheet.write(rect, BLANK)
        self.add_groups(index, [group])

    def add_groups(self, index: int, groups: Sequence[Group]) -> None:
        """Put formulas in cells that were just set."""
        self.book.sheets[index].add_groups(groups)
        places = [(index, group.rect) for group in groups]
        self.cells.stored.retyped += places
        self._redone += places
        self._forget_plan()

    def redraw(self, seed: int, places: list[Place]) -> None:
        """Make these formulas stale, and have them draw from this seed."""
        self.cells.evaluator.context.seed = seed
        self._redone += places
        self._replaced = None

    def restructure(self) -> None:
        """Call before changing the book's tables or names. Everything is then stale."""
        self.cells.stored.edited = self._all_stale = True
        self.analysis = Analyses(self.book, self.registry.functions)
        self._compile_afresh()
        self._forget_plan()

    def _begin_edit(self, sheet: Sheet, rect: Rect) -> None:
        if report := self._last_report and self._last_report():
            report.find_now()
        stored = self.cells.stored
        sheet.reserve(rect)
        for group in clear_formulas(sheet, rect):
            if group.kind is Kind.SPILL:
                self._changed.append((sheet.index, group.rect))
                self._redone.append((sheet.index, group.rect))
            self._forget_plan()
        stored.edited = True
        sheet.edited.append(rect)
        self._edits_until_tidying -= 1
        self._changed.append((sheet.index, rect))
        self.book.next_epoch()

    def calculate(self, full: bool = False, progress: Progress | None = None) -> Report:
        with deadlines.within(self.timeout):
            return self._calculate(full, progress)

    def calculate_alone(self, place: Place) -> bool:
        """Calculate a cell that was just given a formula, if it awaits no other. Its readers stay stale."""
        if (
            self._all_stale
            or place[1].size > 1
            or len(self._changed) > _FEW_CELLS
            or place not in self._redone
        ):
            return False
        if (
            self.placement.forced
            or self.registry.observes_steps
            or self.registry.revision() != self._revision
        ):
            return False
        schedule, _ = self.scheduled()
        machine, (index, rect) = schedule.machine, place
        number, edited = machine.at(index, rect.top, rect.left), self._changed + self._redone
        if number < 0 or schedule.may_need_stored or not machine.has_settled_precedents(number, edited):
            return False
        self.book.next_epoch()
        with deadlines.within(self.timeout):
            machine.refresh()
            machine.run_places([place])
        return not (self.cells.given_up or self._cycles or self.book.may_hold_unknown)

    def _calculate(self, full: bool, progress: Progress | None) -> Report:
        started = time.perf_counter()
        if (revision := self.registry.revision()) != self._revision:
            self._revision = revision
            self._compile_afresh()
        cells, report = self.cells, Report(locale=self.book.settings.locale)
        if full and not self._all_stale:
            self._seed, self._all_stale = mix(self._seed + 1), True
            cells.evaluator.context.seed, cells.evaluator.context.now = self._seed, self._now()
        self.open_device()
        environment = self.placement.environment
        built, cached = (environment.kernels_built, environment.kernels_cached) if environment else (0, 0)
        rounds = cells.evaluator.context.overflows = cells.evaluator.context.timeouts = 0
        while self.stale:
            cells.arrays.may_grow = rounds < _SPILL_ROUNDS
            self._run_round(report, progress)
            rounds += 1
        if environment:
            environment.finish()
            report.device = environment.name if report.device_cells or self.placement.forced else None
            report.kernels_built = environment.kernels_built - built
            report.kernels_cached = environment.kernels_cached - cached
        schedule, _ = self.scheduled()
        report.formula_cells, report.groups = schedule.machine.cells, len(schedule.machine)
        report.python_cells, report.python_calls = (
            dict(schedule.python_cells),
            dict(schedule.callees.take_counts()),
        )
        schedule.python_cells.clear()
        report.host_cells = min(report.host_cells, max(0, report.formula_cells - report.device_cells))
        report.note, self.placement.note = self.placement.note, None
        report.unsupported = unsupported(schedule, self._cycles)
        report.unconverged = unconverged(self.book, self._cycles)
        report.unknown_cells = count_unknown(self.book)
        report._count_errors = functools.partial(count_errors, self.book)
        report.seconds["calculate"] = time.perf_counter() - started
        self._last_report = weakref.ref(report)
        return report

    def open_device(self) -> None:
        """Under `auto`, only if the long groups gain from one."""
        schedule, wide = self.scheduled()
        machine = schedule.machine
        self.placement.open(worth_it=False)
        if (
            self.device == "auto"
            and machine.cells > costs.DEVICE_CELLS
            and (self._all_stale or machine.is_ordered)
        ):
            self.placement.open_for(wide.steps, lambda steps: wide.kernels.programs(steps))

    def _run_round(self, report: Report, progress: Progress | None) -> None:
        """Calculate all that is stale. Spills that change size leave their readers stale."""
        schedule, wide = self.scheduled()
        machine, arrays, replaced, self._replaced = schedule.machine, self.cells.arrays, self._replaced, None
        if self._all_stale:
            stale, self._cycles, self.cells.given_up, replaced = machine.everything(), [], {}, None
        else:
            unblocked = [
                anchor
                for anchor, room in arrays.blocked.items()
                if any(sheet == anchor[0] and room.overlap(rect) for sheet, rect in self._changed)
            ]
            stale = machine.stale(self._changed, self._redone + unblocked)
            self._drop_findings(schedule, stale)
        calculation = Calculation(schedule, wide, self.placement, self.registry, report)
        schedule.cycles, schedule.iterated_cells = [], 0
        schedule.fill_table = functools.partial(fill_table, calculation)
        self.book.next_epoch()
        steps, self._all_stale = wide.stale_steps(stale), True  # which it stays if it is interrupted
        try:
            machine.rewatch(stale)
            calculation.run(stale, steps, progress, replaced)
            self._all_stale, self._changed, self._redone, self._replaced = False, [], [], {}
        finally:
            schedule.fill_table = None
            if arrays.resized:
                self._changed += arrays.resized
                arrays.resized = []
                self._forget_plan()
        self._cycles += schedule.cycles
        for number, *edges in machine.may_spill(stale):
            sheet, rect = self.book.sheets[machine.sheet_of(number)], Rect._make(edges)
            if error_box(CellError.SPILL) in sheet.read(rect) and schedule.unit(number).may_outgrow:
                self._redone += spill_outgrown(sheet, rect)
                self._forget_plan()

    def _drop_findings(self, schedule: Schedule, stale: Round) -> None:
        """Forget what was found about cells that have lost their formula, or are to be calculated again."""
        if not (self._cycles or self.cells.given_up):
            return
        again = {number: Rect._make(edges) for number, *edges in stale.parts()}

        def stands(place: Place) -> bool:
            number = schedule.machine.at(place[0], place[1].top, place[1].left)
            return number >= 0 and not (number in again and again[number].overlap(place[1]))

        self._cycles = [cycle for cycle in self._cycles if all(map(stands, cycle.places))]
        self.cells.given_up = {
            place: reason for place, reason in self.cells.given_up.items() if stands(place)
        }

    def explain(self, source: bool = False) -> Explanation:
        from formulacl.engine.explain import explain

        return explain(self, source)
