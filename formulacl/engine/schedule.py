"""A workbook's formulas in the native machine, and Python's answers to what that asks.

The machine knows a group by its number. It asks Python once for each pattern of formulas, and for a group
only where its pattern does not tell all.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Callable, Iterable
from types import SimpleNamespace

from formulacl import deadlines, limits
from formulacl.collector import collector_paused
from formulacl.engine.cells import Cells
from formulacl.engine.circles import Cycle, keep_stored
from formulacl.formula.resolve import ANYWHERE
from formulacl.identity import ByIdentity
from formulacl.native.machine import Machine
from formulacl.plan.analyses import Analyses
from formulacl.plan.analysis import Analysis
from formulacl.plan.patterns import Pattern, Patterns
from formulacl.plan.staleness import Place
from formulacl.plan.units import Part, Unit
from formulacl.runtime.costs import Costs
from formulacl.runtime.tape.callees import Callees, awaiting
from formulacl.runtime.tape.emitter import Code, NotOnTape, emit
from formulacl.runtime.tape.shapes import IN_PYTHON, template
from formulacl.runtime.tape.texts import TextFacts
from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, Kind
from formulacl.sheet.sheet import Pending, Sheet
from formulacl.sheet.values import BLANK, PENDING

# As `Kind` in native/formulas.hpp, by a group's kind and whether it is dynamic.
_FILLED, _EACH_SPILL = 0, 5
_KINDS = {
    (kind.value, dynamic): _EACH_SPILL if dynamic and kind is Kind.EACH_ARRAY else number
    for number, kind in enumerate((Kind.FILLED, Kind.ARRAY, Kind.SPILL, Kind.DATA_TABLE, Kind.EACH_ARRAY))
    for dynamic in (False, True)
}
_DECLINED = "it met a long array, a spill that changes size, or a cell without a value"


class Schedule:
    def __init__(self, cells: Cells, analyses: Analyses, costs: Costs) -> None:
        self.cells, self.book, self._analyses = cells, cells.book, analyses
        book, settings = self.book, self.book.settings
        self.problems: dict[int, Unit] = {}
        self.may_need_stored = False  # for a cell that cannot be computed
        self.changes = 0  # how often its groups have changed
        # What the calculation under way has met, and how it fills a data table and is told of progress.
        self.cycles: list[Cycle] = []
        self.python_cells: Counter[str] = Counter()
        self.fill_table: Callable[[int, Unit], None] | None = None
        self.on_poll: Callable[[], None] | None = None
        self.iterated_cells = 0
        self._units: dict[int, Unit] = {}
        self._elements: dict[int, Analysis] = {}  # of the array formulas that are calculated as filled ones
        self._reasons: dict[int, str] = {}  # why a group is not on the tape
        self._own: set[int] = set()  # groups that no pattern serves
        self._searching: set[int] = set()  # groups whose precedents depend on other formulas
        self._journal: list[tuple[Sheet, Group, bool]] = []
        self._patterns = Patterns(book, cells.evaluator.functions)

        answers = SimpleNamespace()
        self.machine = Machine(
            answers,
            book.sheets,
            settings.iterate,
            min(settings.iterate_count, limits.ITERATIONS),
            settings.iterate_delta,
        )
        self.callees = Callees(weakref.proxy(self.machine), cells.evaluator)
        texts, patterns = TextFacts(book), self._patterns
        for answer in (
            *(patterns.find_sheet, patterns.find_name, patterns.box_text, texts.text_fact, texts.order_texts),
            *(self.callees.call, self.callees.promote, book.next_epoch),
        ):
            setattr(answers, answer.__name__, answer)
        for name in ("define_pattern", "define_group", "fetch", "fill", "close_cycle", "unsettled", "poll"):
            setattr(answers, name, _weakly(getattr(self, "_" + name)))
        self.machine.set_costs(costs)
        with collector_paused():
            for sheet in book.sheets:
                sheet.journal = self._journal
                for run in sheet.groups.packed_runs():
                    self.machine.add_packed(
                        sheet.index, sheet.groups.packed, *run, _FILLED, self._shares(sheet)
                    )
                self._add(sheet, sheet.groups.loose)
            self._split_circular_arrays()

    def follow(self) -> None:
        """Take in the groups that have come and gone."""
        if not self._journal:
            return
        may_close_a_cycle = False
        for sheet, group, has_come in self._journal:
            if has_come:
                self._add(sheet, [group])
            else:
                self._remove(self.machine.at(sheet.index, group.rect.top, group.rect.left))
            may_close_a_cycle |= has_come
        self._journal.clear()
        for number in list(self._searching):
            sheet, group = self.book.sheets[self.machine.sheet_of(number)], self.machine.groups[number]
            self._remove(number)
            self._add(sheet, [group])
        self.changes += 1
        if may_close_a_cycle and self.machine.has_arrays:
            self._split_circular_arrays()

    def _add(self, sheet: Sheet, groups: Iterable[Group]) -> None:
        self.machine.add(sheet.index, groups, _KINDS, self._shares(sheet))

    def _shares(self, sheet: Sheet) -> bool:
        return not (sheet.lotus_rules or self.book.settings.precision_as_displayed)

    def _remove(self, number: int) -> None:
        self.machine.remove(number)
        for known in (self._units, self._elements, self._reasons, self.problems):
            known.pop(number, None)
        self._searching.discard(number)
        self._own.discard(number)

    def _split_circular_arrays(self) -> None:
        """Excel calculates an array formula element by element, so it may read cells that read it."""
        for number in self.machine.circular_arrays():
            unit = self.unit(number)
            if element := unit.analysis.by_element and unit.analysis.by_element():
                self._remove(number)
                self._elements[len(self.machine.groups)] = element
                self.machine.add(unit.sheet, [unit.group], dict.fromkeys(_KINDS, _FILLED), False)

    def new_unit(self, number: int, sheet: int | None = None) -> Unit:
        sheet, group = self.machine.sheet_of(number) if sheet is None else sheet, self.machine.groups[number]
        unit = Unit(sheet, group, self._elements.get(number) or self._analyses(sheet, group))
        unit.filled |= number in self._elements
        return unit

    def unit(self, number: int) -> Unit:
        """For Python to calculate. The pieces of a formula share one analysis, and so one closure."""
        unit = self._units.get(number)
        if unit is None:
            group = self.machine.groups[number]
            if group.kind.is_filled and number not in self._own:
                sheet = self.machine.sheet_of(number)
                unit = Unit(sheet, group, self._analyses(sheet, group._replace(rect=ANYWHERE)))
            else:
                unit = self.new_unit(number)
            self._units[number] = unit
        return unit

    def places(self, parts: Iterable[tuple[int, ...]]) -> list[Place]:
        return [(self.machine.sheet_of(number), Rect._make(edges)) for number, *edges in parts]

    def reached(self, changed: Iterable[Place], redone: Iterable[Place] = ()) -> list[Place]:
        """For each group, a rectangle round its cells that are `redone` or depend on either kind of place."""
        return self.places(self.machine.reached(changed, redone))

    def in_python(self) -> list[Unit]:
        return [self.unit(number) for number in self._reasons]

    def why_in_python(self, sheet: int, rect: Rect) -> str | None:
        """Of the group at the corner of these cells."""
        return self._reasons.get(self.machine.at(sheet, rect.top, rect.left))

    def _define_pattern(self, text: str, sheet: int, is_plain: int) -> list[int] | None:
        pattern = self._patterns.analysed(text, sheet)
        if pattern is None or pattern.analysis.tree is None:
            return None
        try:
            return self._template(text, pattern, emit(pattern.analysis.tree, bool(is_plain), self.callees))
        except NotOnTape:
            return None

    def _define_group(self, number: int, sheet: int) -> list[int]:
        unit = self.new_unit(number, sheet)
        analysis, code = unit.analysis, IN_PYTHON
        self._own.add(number)
        if analysis.problem:
            self.problems[number] = unit
        if analysis.databases:
            self._searching.add(number)
        try:
            if analysis.tree is None or analysis.problem:
                raise NotOnTape(analysis.problem or "it is a what-if data table")
            if self.book.settings.precision_as_displayed and unit.filled:
                raise NotOnTape("the workbook rounds each result as it is displayed")
            code = emit(analysis.tree, unit.filled, self.callees)
        except NotOnTape as reason:
            self._reasons[number] = str(reason)
        return self._template(unit.group.formula.text, Pattern(analysis, ByIdentity(), []), code)

    def _template(self, text: str, pattern: Pattern, code: Code) -> list[int]:
        analysis = pattern.analysis
        may_be_circular = analysis.dynamic and not self.book.settings.iterate
        self.may_need_stored |= bool(analysis.problem or analysis.uncertain or may_be_circular)
        return template(text, pattern, code, self.book.strings, self.cells.evaluator.functions)

    def _fetch(self, sheet: int, column: int) -> None:
        self.book.sheets[sheet].columns[column].current()

    def _fill(self, number: int, *edges: int) -> list[int] | None:
        unit, rect = self.unit(number), Rect._make(edges)
        try:
            if unit.group.data_table and not unit.analysis.problem:
                assert self.fill_table
                self.fill_table(number, unit)
            elif unit.filled and rect.size > 1:
                self.cells.evaluator.batches.run(lambda: self.cells.fill(Part(unit, rect)))
            else:
                self.cells.fill(Part(unit, rect))
        except Pending as pending:
            return awaiting(pending)
        finally:
            self.machine.refresh()
        if unit.group.rect != unit.rect:
            self._leave_old_extent(number, unit)
        self.python_cells[self._reasons.get(number, _DECLINED)] += rect.size
        return None

    def _leave_old_extent(self, number: int, unit: Unit) -> None:
        """Until the round ends, the machine takes a spill to lie where it did."""
        self.machine.outgrow(number)
        sheet = self.book.sheets[unit.sheet]
        for rect in unit.rect.without(unit.group.rect):
            boxes = sheet.read(rect).copy()
            boxes[boxes == PENDING] = BLANK
            sheet.write(rect, boxes)

    def _close_cycle(self, *words: int) -> None:
        parts = [
            Part(self.unit(words[at]), Rect._make(words[at + 1 : at + 5])) for at in range(0, len(words), 5)
        ]
        if not self.book.settings.iterate:
            keep_stored(self.book, self.cells.stored, parts)
        self.cycles.append(Cycle([(unit.sheet, rect) for unit, rect in parts], self.book.settings.iterate))

    def _unsettled(self, sheet: int, row: int, column: int, cells: int) -> None:
        """Told of each iteration past the hundredth."""
        if self.book.settings.iterate_count > limits.ITERATIONS:
            self.iterated_cells += cells
        if self.iterated_cells > limits.ITERATED_CELLS:
            place = self.book.sheets[sheet].label(Rect.cell(row, column))
            asked = f"the file asks for more iterations than the {limits.ITERATIONS:,} that Excel allows"
            raise limits.passed("ITERATED_CELLS", f"{place}: {asked}, and its cycles do not settle")

    def _poll(self) -> None:
        deadlines.check()
        if self.on_poll:
            self.on_poll()


def _weakly(method: Callable[..., object]) -> Callable[..., object]:
    """So that a workbook is freed as soon as it is dropped."""
    owner, function = weakref.ref(method.__self__), method.__func__  # type: ignore[attr-defined]
    return lambda *arguments: function(owner(), *arguments)
