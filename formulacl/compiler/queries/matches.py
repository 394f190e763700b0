"""The position of a key in a row or column, as IR. Each gives it as a box from 0, or BLANK."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TYPE_CHECKING

from formulacl.compiler.formulas.feeds import Launch
from formulacl.compiler.ir import Expr, NotCompilable, Op
from formulacl.compiler.queries import words
from formulacl.compiler.queries.answers import Search, Strategy, exact_positions, stepped_positions
from formulacl.compiler.queries.arguments import KnownRange, slides, stretch, varying_range
from formulacl.compiler.queries.carried import carried_position
from formulacl.compiler.queries.probes import FedTable
from formulacl.compiler.queries.records import Codes, Runs
from formulacl.formula import nodes as syntax
from formulacl.functions.core.indexes import BLANK_RANK, Window, own_index
from formulacl.sheet.column import Span
from formulacl.sheet.values import BLANK, TEXT

if TYPE_CHECKING:
    from formulacl.compiler.formulas.expressions import Lowering

_EXACT = (Strategy.LIKE, Strategy.EQUAL)


def position(
    lowering: Lowering,
    key: Expr,
    node: syntax.Node,
    search: Search,
    across: bool | None,
    matrix: bool = False,
) -> Expr:
    """`across` picks a table's first row or column; with None the range is a line itself."""
    b, frame = lowering.b, lowering.frame
    box = lowering.coerce.box(key)
    if not search.finds_blanks and box.op is not Op.AS_WORD:
        box = b.select(b.eq(box, BLANK), b.word(0), box)
    sliding = search.method in _EXACT and across is None and slides(lowering, node)
    if frame.varies(node) and not sliding:
        if search.method in _EXACT and across is None and type(node) is syntax.Area and frame.resumes(node):
            reading, word = _exact_word(lowering, box, search)
            return carried_position(
                frame, node, word, functools.partial(reading.word, frame), search.backward
            )
        return _by_loop(lowering, box, node, search, across, matrix)
    source = KnownRange.of(lowering, node, matrix)

    def cells(launch: Launch) -> Window:
        line = source.line(launch, across)
        return Window(own_index(line, launch.book), 0, line.shape[0] * line.shape[1])

    if search.method not in _EXACT:
        return _by_steps(lowering, box, (source, across, search), cells)
    reading, word = _exact_word(lowering, box, search)
    if sliding:
        return _within_stretch(lowering, word, source, reading, search.backward)

    def supply(launch: Launch) -> Span:
        line = cells(launch)
        return line.cells.remember(
            (reading, search.backward),
            lambda: exact_positions(launch.book, line, reading, search.backward),
            8 * line.stored,
        )

    return FedTable(frame, (source, across, reading, search.backward), supply).probe(word)


def _exact_word(lowering: Lowering, box: Expr, search: Search) -> tuple[words.Reading, Expr]:
    b = lowering.b
    reading = words.EXACT if search.method is Strategy.LIKE else words.COLLATED
    word = reading.word(lowering.frame, box)
    if search.method is Strategy.LIKE and box.op is not Op.AS_WORD:
        b.defer(b.both(lowering.coerce.is_text(word), b.eq(b.op(Op.AND, word, 1), 1)))
    return reading, word


def _within_stretch(
    lowering: Lowering, word: Expr, source: KnownRange, reading: words.Reading, last: bool
) -> Expr:
    b, frame = lowering.b, lowering.frame
    start, stop = stretch(lowering, [source.node])

    def tables(launch: Launch) -> tuple[Codes, Runs]:
        line = source.read(launch)
        index = own_index(line, launch.book, line.shape)

        def build() -> tuple[Codes, Runs]:
            codes = Codes.of(reading.words(launch.book, index.boxes[:-1]))
            return codes, Runs.of(codes, None, None)

        return index.remember((Runs, reading), build, 8 * index.size)

    code = b.op(
        Op.AS_REAL, FedTable(frame, (source, reading), lambda launch: tables(launch)[0].table).probe(word)
    )
    starts = FedTable(frame, (source, reading, "starts"), lambda launch: tables(launch)[1].starts)
    places = FedTable(frame, (source, reading, "places"), lambda launch: tables(launch)[1].positions)
    low, high = starts.real(code), starts.real(b.add(code, 1.0))
    place = places.search(b.op(Op.AS_WORD, stop if last else start), low, high)
    place = b.sub(place, 1.0) if last else place
    found = places.real(place)
    inside = b.both(b.le(low, place), b.lt(place, high), b.le(start, found), b.lt(found, stop))
    return b.select(inside, b.op(Op.AS_WORD, b.sub(found, start)), b.word(BLANK))


def _by_steps(
    lowering: Lowering,
    box: Expr,
    key: tuple[KnownRange, bool | None, Search],
    cells: Callable[[Launch], Window],
) -> Expr:
    b, frame, search = lowering.b, lowering.frame, key[2]

    def tables(launch: Launch) -> tuple[Span, Span]:
        line = cells(launch)
        return line.cells.remember(
            search, lambda: stepped_positions(line, search, launch.rect.size), 3 * line.stored
        )

    rank = words.translated(
        frame,
        box,
        (key[:2], "ranks"),
        lambda launch: words.text_ranks(cells(launch).cells),
        b.word(BLANK_RANK),
    )
    if box.op is not Op.AS_WORD:
        unranked = b.eq(rank, BLANK)
        has_text = frame.feeds.word((key[:2], "has text"), lambda launch: int(cells(launch).cells.has_text))
        b.defer(b.both(unranked, b.ne(has_text, 0)))
        rank = b.select(unranked, b.word(TEXT), rank)
    steps = FedTable(frame, (key, "steps"), lambda launch: tables(launch)[0])
    place = steps.search(rank, b.const(0.0), steps.length)
    place = b.add(b.mul(place, 2.0), b.select(b.eq(steps.word(place), rank), 1.0, 0.0))
    return FedTable(frame, (key, "positions"), lambda launch: tables(launch)[1]).word(place)


def _by_loop(
    lowering: Lowering, box: Expr, node: syntax.Node, search: Search, across: bool | None, matrix: bool
) -> Expr:
    b = lowering.b
    cells, zero = varying_range(lowering, node, matrix), b.const(0.0)
    if across is None:
        if 1 not in (cells.height.constant, cells.width.constant):
            raise NotCompilable("its range is not one row or column")
        across = cells.width.constant != 1
    length = cells.width if across else cells.height

    def cell(step: Expr) -> Expr:
        return cells.at(zero, step) if across else cells.at(step, zero)

    if search.method not in _EXACT:
        return _loop_over_numbers(lowering, box, cell, length, search)
    reading, word = _exact_word(lowering, box, search)
    found = b.variable(b.word(BLANK))

    def visit(step: Expr) -> None:
        step = b.sub(b.sub(length, 1.0), step) if search.backward else step
        met = cell(step)
        met = (
            words.ordered(lowering.frame, met) if box.op is Op.AS_WORD else reading.word(lowering.frame, met)
        )
        b.write(found, b.op(Op.AS_WORD, step), b.both(b.active, b.eq(met, word)))

    b.repeat(lambda step: b.both(b.lt(step, length), b.eq(b.read(found), BLANK)), visit)
    return b.read(found)


def _loop_over_numbers(
    lowering: Lowering, box: Expr, cell: Callable[[Expr], Expr], length: Expr, search: Search
) -> Expr:
    """The nearest number on one side. Lanes in which that may not be the search's answer are deferred."""
    b, is_number, method = lowering.b, lowering.coerce.is_number, search.method
    if method is Strategy.BINARY:
        raise NotCompilable("it bisects a range that changes")
    b.defer(b.negate(is_number(box)))
    # Signs are turned so that the greatest number not above the key is sought.
    sign = -1.0 if method is Strategy.DESCENDING or search.side > 0 else 1.0
    key = b.mul(b.op(Op.AS_REAL, box), sign)
    found, best, previous = (
        b.variable(b.word(BLANK)),
        b.variable(b.const(-math.inf)),
        b.variable(b.const(-math.inf)),
    )

    def visit(step: Expr) -> None:
        met = cell(step)
        number, counts = b.mul(b.op(Op.AS_REAL, met), sign), is_number(met)
        if method is not Strategy.NEAREST:
            b.defer(b.both(counts, b.lt(number, b.read(previous))))
            b.write(previous, number, b.both(b.active, counts))
        better = b.lt(b.read(best), number)
        if method is Strategy.DESCENDING:
            better = b.lt(b.read(best), key)
        elif method is Strategy.ASCENDING or search.backward:
            better = b.le(b.read(best), number)
        better = b.both(b.active, counts, b.le(number, key), better)
        b.write(best, number, better)
        b.write(found, b.op(Op.AS_WORD, step), better)

    b.repeat(lambda step: b.lt(step, length), visit)
    if method is Strategy.NEAREST and search.side > 0:
        b.defer(b.eq(b.read(found), BLANK))  # text counts as larger than any number
    return b.read(found)
