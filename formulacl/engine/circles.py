"""True cycles: cells that turned out to read each other as they ran."""

from __future__ import annotations

from collections.abc import Sequence

from formulacl.engine.stored import Stored
from formulacl.plan.staleness import Place
from formulacl.plan.units import Part
from formulacl.records import NamedTuple
from formulacl.sheet.book import Book
from formulacl.sheet.sheet import Pending
from formulacl.sheet.values import BLANK, UNKNOWN, Boxes


class Cycle(NamedTuple):
    """Cells that read each other, and so have no result: they were not iterated, or did not settle."""

    places: list[Place]
    iterated: bool


def keep_stored(book: Book, stored: Stored, cycle: Sequence[Part]) -> None:
    """Without iteration a cycle keeps its stored values if all of them hold, and is otherwise unknown."""

    def write(part: Part, boxes: Boxes | int) -> None:
        book.sheets[part.unit.sheet].write_results(part.rect, boxes)
        book.next_epoch()

    for part in cycle:
        write(part, stored.own(part))
    try:
        holds = all((stored.values(book, part) != BLANK).all() for part in cycle)
    except Pending:
        holds = not stored.edited and all((stored.own(part) != BLANK).all() for part in cycle)
    for part in () if holds else cycle:
        write(part, UNKNOWN)
