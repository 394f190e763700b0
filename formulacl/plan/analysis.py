"""What the plan needs to know of one group's formula."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping

from formulacl.formula.nodes import Area, Call, Corners, FunctionName, Literal, Named, Node, Operation, Side
from formulacl.formula.parser import FormulaSyntaxError, parse
from formulacl.formula.reads import covered
from formulacl.formula.resolve import ANYWHERE, resolve, resolve_named
from formulacl.formula.vocabulary import needs_outside_data
from formulacl.functions.core.declaration import Function
from formulacl.plan.intersection import intersected
from formulacl.plan.properties import placing_properties
from formulacl.plan.spilling import in_each_cell
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.book import Book
from formulacl.sheet.groups import Group, Kind


class Analysis:
    """`problem` says why the formula cannot be computed.

    A `dynamic` one finds some of its precedents only as it runs. Any edit reaches one that is `always_stale`.
    One that calls `databases` reads what the formulas among their criteria read, so it holds while those do.
    An `uncertain` one may find as it runs that it cannot be computed.
    """

    __slots__ = (
        "always_stale",
        "by_element",
        "databases",
        "dynamic",
        "problem",
        "reads",
        "tree",
        "uncertain",
    )

    def __init__(self) -> None:
        self.tree: Node | None = None
        self.reads: list[Area] = []
        self.databases: tuple[Call, ...] = ()
        # Of an array formula of many cells: the filled formula that gives the same, if there is one.
        self.by_element: Callable[[], Analysis | None] | None = None
        self.problem: str | None = None
        self.dynamic = self.always_stale = self.uncertain = False


def analyse(group: Group, sheet: int, book: Book, functions: Mapping[str, Function]) -> Analysis:
    found = _analyse_alone(group, sheet, book, functions)
    if found.databases:
        origin = group.rect if group.kind.is_filled else Rect.cell(*group.rect.first)
        _read_criteria(found, origin, book, functions)
    if group.kind is Kind.ARRAY and group.rect.size > 1 and found.tree and not found.problem:
        split = functools.partial(_analyse_element, found.tree, group.rect, sheet, book, functions)
        found.by_element = functools.cache(split)
    return found


def _analyse_element(
    tree: Node, cells: Rect, sheet: int, book: Book, functions: Mapping[str, Function]
) -> Analysis | None:
    from formulacl.plan.elements import by_element

    element = by_element(tree, cells, functions)
    return None if element is None else analyse_tree(element, sheet, book, functions)


def analyse_tree(tree: Node, sheet: int, book: Book, functions: Mapping[str, Function]) -> Analysis:
    found = _inspect(tree, sheet, book, functions)
    _read_criteria(found, ANYWHERE, book, functions)
    return found


def _analyse_alone(group: Group, sheet: int, book: Book, functions: Mapping[str, Function]) -> Analysis:
    found = Analysis()
    if group.kind is Kind.DATA_TABLE:
        top, left, bottom, right = group.rect
        if not top or not left:
            found.problem = "a data table needs a row above it and a column to its left"
        else:
            edges = Rect(top - 1, left - 1, top, right), Rect(top, left - 1, bottom, left)
            found.reads = [Area(sheet, Corners.fixed(edge)) for edge in edges]
        return found
    try:
        tree = resolve(parse(group.formula), book, sheet, group.rect, placing_properties(functions))
    except FormulaSyntaxError as error:
        found.problem, found.always_stale = str(error), True
        return found
    if group.kind is Kind.FILLED and group.rect.size > 1:
        tree = intersected(tree, group.rect, functions)
    elif group.kind is Kind.EACH_ARRAY:
        tree = in_each_cell(tree, functions, group.dynamic)
    if book.sheets[sheet].lotus_rules:
        from formulacl.plan.lotus import by_lotus_rules

        tree = by_lotus_rules(tree, functions)
    return _inspect(tree, sheet, book, functions)


def _inspect(tree: Node, sheet: int, book: Book, functions: Mapping[str, Function]) -> Analysis:
    found = Analysis()
    found.tree = tree
    nodes, named = [tree], set()
    for node in nodes:
        if type(node) is Area:
            found.reads.append(node)
        elif type(node) is Call:
            found.problem = found.problem or _call_problem(node, functions)
            function = functions.get(node.name)
            nodes += _evaluated_arguments(found, node, function) if function else node.arguments
        elif type(node) is Named:
            if node.key not in named:
                named.add(node.key)
                nodes.append(resolve_named(node.key, book, sheet))
        elif type(node) is FunctionName:
            function = functions.get(node.name)
            found.dynamic |= function is not None and (function.dynamic or function.database)
        elif type(node) is not Literal:
            found.dynamic |= type(node) is Operation and node.operator == ":"
            nodes += node.children
    found.always_stale |= found.dynamic
    return found


def _read_criteria(found: Analysis, origin: Rect, book: Book, functions: Mapping[str, Function]) -> None:
    """A formula among the criteria of a database function is calculated again, moved down for each record."""
    for call in found.databases:
        database, _, criteria = call.arguments
        if type(criteria) is not Area:
            found.dynamic = True
            continue
        records = covered(database.corners, origin).height - 1 if type(database) is Area else ROWS
        cells = covered(criteria.corners, origin)
        for group in book.sheets[criteria.sheet].groups.overlapping(cells):
            part = group.rect.overlap(cells._replace(top=cells.top + 1))
            formula = _analyse_alone(group, criteria.sheet, book, functions)
            if part and not (type(formula.tree) is Operation and formula.tree.operator == "&"):
                moved = part._replace(bottom=min(part.bottom + max(records - 1, 0), ROWS))
                found.reads += [
                    Area(area.sheet, Corners.fixed(covered(area.corners, moved))) for area in formula.reads
                ]
                found.dynamic |= formula.dynamic or bool(formula.databases)
                found.always_stale |= formula.always_stale
    found.always_stale |= found.dynamic


def _call_problem(call: Call, functions: Mapping[str, Function]) -> str | None:
    function = functions.get(call.name)
    if function is None:
        if needs_outside_data(call.name):
            return f"{call.name} needs data from outside the file"
        return f"unknown function {call.name}"
    count = len(call.arguments)
    if not function.accepts(count):
        return f"{call.name} cannot take {count} argument{'s' * (count != 1)}"
    return function.refusal(call.arguments)


def _evaluated_arguments(found: Analysis, call: Call, function: Function) -> tuple[Node, ...]:
    arguments = call.arguments
    found.dynamic |= function.dynamic
    found.always_stale |= function.reads_formulas
    found.uncertain |= function.uncertain
    if (place := function.located(arguments)) is not None and type(arguments[place]) is Area:
        return arguments[:place] + arguments[place + 1 :]
    if function.database and len(arguments) == 3:
        found.databases += (call,)
    if function.stretched and max(function.stretched) < len(arguments):
        values, model = (arguments[place] for place in function.stretched)
        if function.overruns:
            found.dynamic |= type(values) is Area and _may_be_longer(model, values.corners)
        elif type(model) is Area and type(values) is Area:
            resized = Area(values.sheet, _resized(values.corners, model.corners))
            return arguments if resized == values else (*arguments, resized)
        else:
            found.dynamic |= type(values) is not Literal
    return arguments


def _may_be_longer(searched: Node, results: Corners) -> bool:
    """LOOKUP then reads on past the end of its results."""
    nodes = [searched]
    for node in nodes:
        if type(node) is Operation:
            nodes += node.operands
        elif type(node) is Area:
            grow_alike = any(node.corners.along(down) == results.along(down) for down in (True, False))
            if _length(node.corners, ROWS) > _length(results, ROWS if grow_alike else 1):
                return True
    return False


def _length(corners: Corners, if_growing: int) -> int:
    """Of the longer side."""
    top, left, bottom, right = corners.coordinates
    return max(abs(bottom - top), abs(right - left)) + 1 if corners.keeps_shape else if_growing


def _resized(values: Corners, tested: Corners) -> Corners:
    """At least the cells that `values` covers once it takes the shape of `tested`."""
    rows = _resized_side(values.along(True), tested.along(True), ROWS)
    columns = _resized_side(values.along(False), tested.along(False), COLUMNS)
    return values._replace(
        bottom=rows.last, bottom_fixed=rows.last_fixed, right=columns.last, right_fixed=columns.last_fixed
    )


def _resized_side(values: Side, tested: Side, size: int) -> Side:
    alike = (values.first_fixed, values.last_fixed) == (tested.first_fixed, tested.last_fixed)
    if alike and values.last - values.first == tested.last - tested.first:
        return values
    if tested.length is not None:
        end = values.first + tested.length - 1
        if values.first_fixed or end < size // 2:
            return values._replace(last=min(end, size - 1), last_fixed=values.first_fixed)
    return values._replace(last=size - 1, last_fixed=True)
