"""Compiles resolved syntax trees into closures: the reference semantics of the formula language."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from formulacl.formula import nodes
from formulacl.formula.nodes import Area, BoundName, Call, Literal, Node, Operation
from formulacl.formula.parser import BINDING, parse
from formulacl.formula.resolve import resolve, resolve_named
from formulacl.functions.core.context import Context
from formulacl.functions.core.declaration import SCALARS, STRICT, Function, Takes
from formulacl.functions.core.ranges import Array, Range, Reference
from formulacl.functions.core.traits import POSITIONS, Form
from formulacl.plan.intersection import taken
from formulacl.runtime.reference.batches import Batches
from formulacl.runtime.reference.calls import Caller
from formulacl.runtime.reference.indirect import reference_tree
from formulacl.runtime.reference.operands import (
    LAST,
    MISSING,
    VALUE_TYPES,
    Closure,
    Mode,
    Standing,
    dereferenced,
    first_value,
    intersected,
)
from formulacl.runtime.reference.references import cell_reader, combine, reference_maker
from formulacl.runtime.reference.scopes import Scopes, invocation
from formulacl.sheet.book import Book
from formulacl.sheet.values import CellError

if TYPE_CHECKING:
    from formulacl.runtime.reference.operators import Operators
    from formulacl.runtime.reference.repeats import Repeats

_NESTED_CHAIN = 12  # a longer run of operators becomes a loop
_KEPT_READERS = 4_096


def _constant(value: Any) -> Closure:
    return lambda: value


class Evaluator:
    """Move `context` to a cell, and then call a closure. Errors come as values; `NoValue` passes through."""

    def __init__(self, book: Book, functions: Mapping[str, Function], now: float, seed: int) -> None:
        self.context = Context(book, now, seed, self._indirect)
        self.context.compile = lambda sheet, group: self.cell(
            resolve(parse(group.formula), book, sheet.index, group.rect)
        )
        self._book, self.functions = book, functions
        self._scopes = Scopes(self.context)
        self._reader = functools.lru_cache(_KEPT_READERS)(self._new_reader)
        self._callers: dict[tuple[str, int], Caller | CellError] = {}
        self._named: dict[tuple[tuple[int | None, str], int], Any] = {}
        self._warned: set[str] = set()
        self.batches = Batches()

    # Most workbooks run wholly on the tape, which asks only for callers.

    @functools.cached_property
    def _operators(self) -> Operators:
        from formulacl.runtime.reference.operators import Operators

        return Operators(self._book)

    @functools.cached_property
    def _repeats(self) -> Repeats:
        from formulacl.runtime.reference.repeats import Repeats

        return Repeats(self.context, self._scopes, self.functions, self.operand)

    def cell(self, tree: Node) -> Closure:
        """A plain formula, which gives one storable value."""
        whole, context = self._root(tree, Mode.PLAIN), self.context

        def run() -> Any:
            result = whole()
            if type(result) is float:
                return result
            result = intersected(result, context) if type(result) is Reference else first_value(result)
            return 0.0 if result is None else result

        return run

    def array(self, tree: Node) -> Closure:
        """An array formula, which gives a value or a Range."""
        whole = self._root(tree, Mode.ARRAY)
        if type(tree) is Call and len(tree.arguments) == 1:
            caller = self._caller(tree.name, 1)
            if isinstance(caller, Caller) and caller.parameters[0].takes is Takes.VALUE:
                whole = caller.over_own_cells(whole)
        return lambda: CellError.CALC if callable(result := whole()) else dereferenced(result)

    def operand(self, tree: Node, array: bool = False) -> Closure:
        """A subexpression, which gives a value, a Range or a lambda."""
        return self._operand(tree, Mode.ARRAY if array else Mode.PLAIN)

    def _root(self, tree: Node, mode: Mode) -> Closure:
        if type(tree) is Operation and len(tree.operands) == 2 and tree.operator in LAST:
            return self._binary(tree, mode, LAST[tree.operator])
        return self._value(tree, mode) if type(tree) is Area else self._operand(tree, mode, read=True)

    def _new_reader(self, sheet: int, corners: nodes.Corners) -> Closure | None:
        return cell_reader(Area(sheet, corners), self.context) if corners.is_cell else None

    def _value(self, node: Node, mode: Mode) -> Closure:
        """Gives a value, or a Range of several cells."""
        if type(node) is Area:
            if reader := self._reader(node.sheet, node.corners):
                return reader
        elif type(node) is Literal:
            return _constant(node.value)
        elif type(node) is Operation:
            if len(node.operands) == 1 and node.operator != ",":
                return self._unary(node, mode)
            if node.operator in BINDING:
                return self._binary(node, mode, node.operator)
        elif type(node) is BoundName and mode is not Mode.PLAIN:
            return self._scopes.value_reader(node.name, dereferenced)
        operand, context = self._operand(node, mode, read=True), self.context
        if mode is Mode.PLAIN:
            return lambda: found if type(found := operand()) in VALUE_TYPES else intersected(found, context)
        return lambda: found if type(found := operand()) in VALUE_TYPES else dereferenced(found)

    def _operand(self, node: Node, mode: Mode, read: bool = False) -> Closure:
        """`read` says that the value of a single cell will do for a reference to it."""
        if type(node) is Call:
            return self._call(node, mode, read)
        if type(node) is Area:
            if read and node.corners.is_cell:
                return self._value(node, mode)
            return reference_maker(node, self.context)
        if type(node) is Literal:
            return _constant(node.value)
        if type(node) is Operation:
            is_wrapped = node.operator == "()"
            return self._operand(node.operands[0], mode, read) if is_wrapped else self._operation(node, mode)
        if type(node) is BoundName:
            return self._scopes.value_reader(node.name, lambda found: found)
        if type(node) is nodes.ArrayLiteral:
            return _constant(Array([[item.value for item in row] for row in node.rows]))
        if type(node) is nodes.Invoke:
            arguments = [self._argument(argument, Takes.OPERAND, Mode.ARRAY) for argument in node.arguments]
            return invocation(self._operand(node.callee, Mode.ARRAY), arguments)
        if type(node) is nodes.Named:
            return functools.partial(self._named_lambda, node.key)
        if type(node) is nodes.FunctionName:
            return _constant(self._function_value(node.name))
        if type(node) is Standing:
            return self._repeats.standing(node, mode, lambda part: self._operand(part, mode))
        raise TypeError(f"{node!r} has not been resolved")

    def _operation(self, node: Operation, mode: Mode) -> Closure:
        symbol = node.operator
        if symbol == "{}":
            return self._operand(node.operands[0], Mode.ARRAY)
        if symbol in (":", " ", ","):
            operands = [self._operand(operand, mode) for operand in node.operands]
            return lambda: combine(symbol, [operand() for operand in operands])
        if symbol == "+" and len(node.operands) == 1:
            value = self._value(node.operands[0], mode)
            return lambda: found.copy() if type(found := value()) is Reference else found
        return self._value(node, mode)

    def _unary(self, node: Operation, mode: Mode) -> Closure:
        if node.operator == "{}":
            operand, context = self._operation(node, mode), self.context
            return lambda: intersected(operand(), context) if mode is Mode.PLAIN else dereferenced(operand())
        if node.operator in ("{#}", "{1}"):
            whole = self.array(node.operands[0])
            if node.operator == "{1}":
                return lambda: first_value(whole())
            return lambda: CellError.SPILL if isinstance(found := whole(), Range) else found
        value = self._value(node.operands[0], mode)
        if node.operator == "-":
            return self._operators.binary("*", value, _constant(-1.0))
        if node.operator == "%":
            return self._operators.binary("/", value, _constant(100.0))
        return value

    def _binary(self, node: Operation, mode: Mode, symbol: str) -> Closure:
        left, right = node.operands
        steps = [(symbol, self._value(right, mode))]
        while type(left) is Operation and left.operator in BINDING and len(left.operands) == 2:
            steps.append((left.operator, self._value(left.operands[1], mode)))
            left = left.operands[0]
        result = self._value(left, mode)
        if len(steps) > _NESTED_CHAIN:
            return self._operators.chain(result, steps[::-1])
        for symbol, operand in reversed(steps):
            result = self._operators.binary(symbol, result, operand)
        return result

    def _caller(self, name: str, count: int) -> Caller | CellError:
        caller = self._callers.get((name, count))
        if caller is None:
            function = self.functions.get(name)
            if function is None or not function.accepts(count):
                caller = CellError.VALUE if function else CellError.NAME
            else:
                caller = self.caller(function, count)
            self._callers[name, count] = caller
        return caller

    def caller(self, function: Function, count: int) -> Caller:
        return Caller(function, count, self.context, self._warned, self.batches)

    def _call(self, node: Call, mode: Mode, read: bool) -> Closure:
        name, arguments = node.name, node.arguments
        caller = self._caller(name, len(arguments))
        if isinstance(caller, CellError):
            return _constant(caller)
        function = caller.function
        if function.branches:
            return self._branching(caller, arguments, mode, read)
        if function.first_cell:
            operand = self._operand(arguments[0], mode)
            return caller.closure([lambda: found[0, 0] if type(found := operand()) is Reference else found])
        if binder := _BINDERS.get(function.form):
            return binder(self, arguments)
        return self._repeats.call(node, mode, read, lambda call: self._declared_call(caller, call, mode))

    def _declared_call(self, caller: Caller, node: Call, mode: Mode) -> Closure:
        call = caller.closure(
            [
                self._argument(argument, taken(caller.function, position, argument, self.functions), mode)
                for position, argument in enumerate(node.arguments)
            ]
        )
        if mode is Mode.PLAIN and caller.function.form in POSITIONS:
            return lambda: first_value(call())
        return call

    def _argument(self, node: Node, takes: Takes, mode: Mode) -> Closure:
        if type(node) is Literal and node.value is None:
            return _constant(MISSING)
        if takes is Takes.LAZY:
            return _constant(self._operand(node, mode))
        if type(node) is BoundName:
            return self._scopes.reader(node.name)
        if takes in SCALARS and (takes not in STRICT or (type(node) is Area and node.corners.is_cell)):
            return self._value(node, mode)
        if takes is Takes.POOLED and type(node) is Area and node.corners.is_cell:
            # Only what is no number counts differently for being in a cell.
            value, reference = self._value(node, mode), self._operand(node, mode)
            return lambda: found if type(found := value()) is float else reference()
        return self._operand(node, Mode.FORCED if takes is Takes.MATRIX and mode is Mode.PLAIN else mode)

    def _branching(self, caller: Caller, arguments: Sequence[Node], mode: Mode, read: bool) -> Closure:
        function, count = caller.function, len(arguments)
        if mode is Mode.FORCED and function.form not in (Form.IFS, Form.SWITCH):
            mode = Mode.PLAIN
        closures = [
            self._operand(node, mode, read)
            if function.is_branch(position, count)
            else self._value(node, mode)
            for position, node in enumerate(arguments)
        ]

        def over_arrays(known: dict[int, Any]) -> Any:
            operands = [known[at] if at in known else each() for at, each in enumerate(closures)]
            if read and mode is Mode.PLAIN:  # one value is wanted, of whichever branch
                operands = [
                    intersected(each, self.context) if type(each) is Reference else each for each in operands
                ]
            return caller.call(operands)

        from formulacl.runtime.reference.branches import BRANCHING, choosing

        if build := BRANCHING.get(function.form):
            return build(closures, over_arrays, self.context.settings)
        return choosing(caller, closures, over_arrays)

    def _let(self, arguments: Sequence[Node]) -> Closure:
        *pairs, result = arguments
        names = [name.name for name in pairs[::2] if type(name) is BoundName]
        if 2 * len(names) != len(pairs):
            return _constant(CellError.VALUE)
        values = [self._operand(value, Mode.ARRAY) for value in pairs[1::2]]
        return self._scopes.let(list(zip(names, values, strict=True)), self._operand(result, Mode.ARRAY))

    def _lambda(self, arguments: Sequence[Node]) -> Closure:
        parameters = [parameter for parameter in arguments[:-1] if type(parameter) is BoundName]
        if len({parameter.name for parameter in parameters}) != len(arguments) - 1:
            return _constant(CellError.VALUE)
        from formulacl.compiler.formulas.rewriting import goes_by_value

        body = arguments[-1]
        return self._scopes.function(
            parameters, self._operand(body, Mode.ARRAY), goes_by_value(body, self.functions)
        )

    def _is_omitted(self, arguments: Sequence[Node]) -> Closure:
        argument = self._argument(arguments[0], Takes.OPERAND, Mode.ARRAY)
        return lambda: argument() is MISSING

    def _named_lambda(self, key: tuple[int | None, str]) -> Any:
        """Compiled on first use, since it may call itself."""
        place = key, self.context.sheet.index
        if place not in self._named:
            self._named[place] = self._operand(resolve_named(key, self._book, place[1]), Mode.ARRAY)
        return self._named[place]()

    def _function_value(self, name: str) -> Any:
        def call(*operands: Any) -> Any:
            caller = self._caller(name, len(operands))
            return caller if isinstance(caller, CellError) else caller.call(operands)

        if name not in self.functions:
            return CellError.NAME
        vars(call).update(name=name, by_value=self.functions[name].is_pure)
        return call

    def _indirect(self, context: Context, text: str) -> Range | CellError:
        tree = reference_tree(text, context)
        found = None if tree is None else self._operand(tree, Mode.ARRAY)()
        return found if isinstance(found, Range) else CellError.REF


_BINDERS: dict[Form | None, Callable[[Evaluator, Sequence[Node]], Closure]] = {
    Form.LET: Evaluator._let,
    Form.LAMBDA: Evaluator._lambda,
    Form.ISOMITTED: Evaluator._is_omitted,
}
