"""Suspect cells calculated again from the stored values of their precedents, in one locale or another."""

from __future__ import annotations

import copy
import enum
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache

from formulacl.access.locale.suspects import Suspect
from formulacl.errors import FormulaclError
from formulacl.formula.nodes import Area, Call, FunctionName, Invoke, Named, Node, walk
from formulacl.formula.parser import FormulaSyntaxError, parse
from formulacl.formula.resolve import resolve
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.locales import ENGLISH, DateNames, locale_named
from formulacl.functions.core.serials import LAST_DAY, day_of, split_day
from formulacl.records import NamedTuple
from formulacl.runtime.reference.evaluator import Evaluator
from formulacl.runtime.reference.operands import first_value
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Kind
from formulacl.sheet.sheet import NoValue
from formulacl.sheet.values import CellError, Value

_MOST_CELLS_READ = 500_000
_FEW_CELLS = 200
_SOME_DAY = 40_000.5  # for NOW
_TOLERANCE = 1e-9


class Match(enum.IntEnum):
    NONE = 0
    SHAPE = 1  # the same but for digits, and for which month or weekday is named
    EXACT = 2


class Witness(NamedTuple):
    cell: Suspect
    tree: Node
    stored: Value
    volatile: bool


def samples(book: Book, functions: Mapping[str, Function], cells: Iterable[Suspect]) -> list[Witness]:
    """Those that are cheap and safe to calculate, cheapest first."""
    costed = []
    tree_of = cache(lambda sheet, group: resolve(parse(group.formula), book, sheet.index, group.rect))
    for cell in cells:
        try:
            tree = tree_of(cell.sheet, cell.group)
        except FormulaSyntaxError:
            continue
        nodes = walk(tree)
        called = [functions.get(node.name) for node in nodes if type(node) is Call]
        # A plugin's function may have effects, and the work of a lambda has no bound.
        if not all(each and each.builtin and each.name != "LAMBDA" for each in called):
            continue
        if any(type(node) in (Named, Invoke, FunctionName) for node in nodes):
            continue
        cost = sum(
            book.sheets[node.sheet].used_part(node.corners.at(cell.row, cell.column)).size
            for node in nodes
            if type(node) is Area
        )
        volatile = any(each and each.volatile for each in called)
        if cell.is_likely or (cost <= _FEW_CELLS and not volatile):
            costed.append((cost, Witness(cell, tree, cell.sheet.peek(cell.row, cell.column), volatile)))
    kept, total = [], 0
    for cost, sample in sorted(costed, key=lambda pair: pair[0]):
        if (total := total + cost) <= _MOST_CELLS_READ:
            kept.append(sample)
    return kept


class Trial:
    def __init__(self, book: Book, functions: Mapping[str, Function], locale: str) -> None:
        self.locale = locale_named(locale)
        twin = copy.copy(book)  # of the same cells, but with no index that was built in another locale
        twin.settings = book.settings._replace(locale=locale)
        twin.forget_derived()
        self.functions = functions
        self.settings, self._evaluator = twin.settings, Evaluator(twin, functions, _SOME_DAY, 0)

    def value(self, sample: Witness, node: Node) -> Value:
        """Of a sample's formula, or of a part of it. None if it has none."""
        sheet, group, row, column, _ = sample.cell
        self._evaluator.context.move(sheet, row, column)
        with suppress(NoValue, FormulaclError, RecursionError):
            closure = (self._evaluator.cell if group.kind is Kind.FILLED else self._evaluator.array)(node)
            value: Value = first_value(closure())
            return value
        return None

    def match(self, sample: Witness) -> Match:
        ours, stored = self.value(sample, sample.tree), sample.stored
        if ours is None or (type(ours) is type(stored) and ours == stored):
            return Match.EXACT
        if isinstance(ours, str) and isinstance(stored, str):
            alike = self.shape(ours) == self.shape(stored)
        elif isinstance(ours, float) and isinstance(stored, float):
            if math.isclose(ours, stored, rel_tol=_TOLERANCE) or self._differ_in_year(ours, stored):
                return Match.EXACT
            alike = sample.volatile
        else:
            alike = sample.volatile and not isinstance(ours, CellError)
        return Match.NONE if not alike else Match.EXACT if sample.volatile else Match.SHAPE

    def shape(self, text: str) -> str:
        text = _names_pattern(self.locale.names).sub("\0", text)
        text = re.sub(rf"-?\d+(?:{re.escape(self.locale.group)}\d{{3}}(?!\d))*", "0", text)
        return re.sub(r"\s", " ", text)

    def _differ_in_year(self, *serials: float) -> bool:
        """As a date does that was written without one."""
        if not all(366 < serial < LAST_DAY / 2 and serial.is_integer() for serial in serials):
            return False
        return len({split_day(day_of(serial, self.settings.date1904))[1:] for serial in serials}) == 1


@lru_cache(maxsize=64)
def _names_pattern(names: DateNames) -> re.Pattern[str]:
    words = {word for kind in names for word in kind} | set(ENGLISH.half_days)
    return re.compile(rf"(?i)(?<![^\W\d])(?:{'|'.join(map(re.escape, sorted(words)))})(?![^\W\d])")
