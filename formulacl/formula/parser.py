"""Formula text to a syntax tree. It takes what Excel stores, what users type and what scripts write."""

from __future__ import annotations

from formulacl import limits
from formulacl.errors import FormulaSyntaxError
from formulacl.formula.depth import SHALLOW, make_room
from formulacl.formula.nodes import (
    OMITTED,
    ArrayLiteral,
    Call,
    Corners,
    FunctionName,
    Invoke,
    Literal,
    Name,
    Node,
    Operation,
    Ref,
)
from formulacl.formula.structured import read_table_ref
from formulacl.formula.tokens import END, read_area, read_sheets, read_string, tokenize
from formulacl.formula.vocabulary import (
    FUNCTION_PREFIXES,
    FUNCTION_VALUE,
    PARAMETER,
    TRIMS,
    without_prefixes,
)
from formulacl.sheet.groups import Formula
from formulacl.sheet.values import ERROR_CODES, LARGEST, SMALLEST_NORMAL, CellError

__all__ = ["BINDING", "FormulaSyntaxError", "parse"]

# All of these associate to the left, `^` too, and bind more loosely than a sign.
BINDING = {"=": 1, "<>": 1, "<": 1, "<=": 1, ">": 1, ">=": 1, "&": 2, "+": 3, "-": 3, "*": 4, "/": 4, "^": 5}

_LOGICALS = {"TRUE": Literal(True), "FALSE": Literal(False)}
_SUFFIXES = frozenset(("", ":", "(", "#"))


def parse(formula: Formula) -> Node:
    """Raises FormulaSyntaxError, with the place of the fault."""
    if len(formula.text) > limits.FORMULA_LENGTH:
        raise FormulaSyntaxError(f"the formula is longer than {limits.FORMULA_LENGTH:,} characters")
    parser = _Parser(formula)
    tree = parser.formula()
    if len(parser.tokens) > 2 * SHALLOW:
        make_room(tree)
    return tree


def _may_be_reference(node: Node) -> bool:
    if type(node) is Literal:
        return isinstance(node.value, CellError)
    if type(node) is Operation:
        return node.operator in (":", " ", ",", "()")
    return type(node) is not ArrayLiteral


class _Parser:
    __slots__ = ("column", "depth", "place", "row", "tokens")

    def __init__(self, formula: Formula) -> None:
        text, self.row, self.column = formula
        self.tokens = tokenize(text)
        self.place = self.depth = 0

    def fault(self, problem: str = "") -> FormulaSyntaxError:
        space, *fields = self.tokens[self.place]
        found = "".join(fields)
        if not found:
            return FormulaSyntaxError(problem or "the formula ends too soon")
        offset = sum(len(field) for token in self.tokens[: self.place] for field in token) + len(space)
        if not problem:
            unclosed = fields[-1][:1] in ('"', "'", "[")
            problem = f"unclosed or misplaced {found[0]}" if unclosed else f"unexpected {found[:20]!r}"
        return FormulaSyntaxError(f"{problem} at character {offset + 1}")

    def take(self, symbol: str) -> bool:
        found = self.tokens[self.place][1] == symbol
        self.place += found
        return found

    def expect(self, symbol: str) -> None:
        if not self.take(symbol):
            raise self.fault("" if any(self.tokens[self.place][1:]) else f"{symbol!r} is missing at the end")

    def deepen(self) -> None:
        self.depth += 1
        if self.depth > limits.FORMULA_NESTING:
            raise self.fault(f"nested more than {limits.FORMULA_NESTING} deep")

    def formula(self) -> Node:
        self.take("=")
        tree = self.union()
        if any(self.tokens[self.place][1:]):
            raise self.fault()
        return tree

    def union(self) -> Node:
        members = [self.expression()]
        while self.tokens[self.place][1] == "," and _may_be_reference(members[-1]):
            self.place += 1
            members.append(self.reference(self.place, self.expression()))
        return members[0] if len(members) == 1 else Operation(",", tuple(members))

    def reference(self, start: int, node: Node) -> Node:
        if not _may_be_reference(node):
            self.place = start
            raise self.fault()
        return node

    def expression(self) -> Node:
        tokens = self.tokens
        node = self.operand()
        waiting: list[tuple[int, str, Node]] = []
        while True:
            operator = tokens[self.place][1]
            binding = BINDING.get(operator, 0)
            while waiting and waiting[-1][0] >= binding:
                _, earlier, left = waiting.pop()
                node = Operation(earlier, (left, node))
            if not binding:
                return node
            waiting.append((binding, operator, node))
            self.place += 1
            node = self.operand()

    def operand(self) -> Node:
        """A value with its signs and suffixes, and the reference operators within."""
        tokens, depth = self.tokens, self.depth
        signs = ""
        while (symbol := tokens[self.place][1]) and symbol in "+-@":
            self.deepen()
            signs = symbol + signs
            self.place += 1
        node = self.primary()
        if tokens[self.place][1] in _SUFFIXES and tokens[self.place] != END:
            node = self.span(node)
            while self.at_intersection() and _may_be_reference(node):
                self.deepen()
                node = Operation(" ", (node, self.reference(self.place, self.span(self.primary()))))
        for sign in signs:
            node = Call("SINGLE", (node,)) if sign == "@" else Operation(sign, (node,))
        while tokens[self.place][1] == "%":
            self.deepen()
            self.place += 1
            node = Operation("%", (node,))
        self.depth = depth
        return node

    def at_intersection(self) -> bool:
        space, symbol, *operand, _ = self.tokens[self.place]
        return bool(space) and (symbol == "(" or any(operand))

    def span(self, node: Node) -> Node:
        node = self.suffixed(node)
        while _may_be_reference(node) and self.take(":"):
            self.deepen()
            node = Operation(":", (node, self.reference(self.place, self.suffixed(self.primary()))))
        return node

    def suffixed(self, node: Node) -> Node:
        while True:
            space, symbol = self.tokens[self.place][:2]
            if symbol == "#" and _may_be_reference(node):
                self.deepen()
                self.place += 1
                node = Call("ANCHORARRAY", (node,))
            elif symbol == "(" and not space and self.tokens[self.place - 1][1] == ")":
                self.deepen()
                node = Invoke(node, self.arguments())
            else:
                return node

    def primary(self) -> Node:
        _, symbol, sheet, area, literal, word, brackets, _ = self.tokens[self.place]
        if sheet == "#REF!":
            if literal[:1] == "#" and literal.upper() not in ERROR_CODES:
                raise self.fault()
            self.place += 1
            return Literal(CellError.REF)
        if area:
            self.place += 1
            return self.area(sheet, area)
        if brackets:
            # A table's name is unique in its workbook, so only another workbook's prefix matters.
            table = read_table_ref((sheet.rstrip() if "]" in sheet else "") + word or None, brackets)
            if table is None:
                raise self.fault("malformed table reference")
            self.place += 1
            return table
        if word:
            return self.word(sheet, word)
        if literal and (not sheet or literal[0] == "#"):
            return self.literal(literal)
        if symbol == "(":
            self.deepen()
            self.place += 1
            node = Operation("()", (self.union(),))
            self.expect(")")
            self.depth -= 1
            return node
        if symbol == "{":
            return self.array()
        raise self.fault()

    def area(self, sheet: str, area: str) -> Node:
        corners = Corners.written_at(read_area(area), self.row, self.column)
        node = Ref(corners, *read_sheets(sheet)) if sheet else Ref(corners)
        if "." in area:
            return Call(TRIMS["".join(mark for mark in area if mark in ".:")], (node,))
        return node

    def word(self, sheet: str, word: str) -> Node:
        first, last = read_sheets(sheet) if sheet else (None, None)
        name = without_prefixes(word).upper()
        if last and last.startswith(("\\", "/")):  # the colon of a path to an add-in, which no span has
            first, last = f"{first}:{last}", None
        if last or name[:1] in ".?0123456789":
            raise self.fault()
        self.place += 1
        space, symbol = self.tokens[self.place][:2]
        # `SUM (A1)` is a call, but `Sales (A:A)` is an intersection.
        if symbol == "(" and (not space or name in FUNCTION_PREFIXES):
            if first or (word[0] == "_" and PARAMETER in word.lower()):
                return Invoke(Name(word, first), self.arguments())
            return Call(name, self.arguments())
        if word.lower().startswith(FUNCTION_VALUE):
            return FunctionName(name)
        return _LOGICALS.get(word.upper()) or Name(word, first)

    def arguments(self) -> tuple[Node, ...]:
        self.deepen()
        self.place += 1
        tokens = self.tokens
        found = []
        more = tokens[self.place][1] != ")"
        while more:
            found.append(OMITTED if tokens[self.place][1] in (",", ")") else self.expression())
            more = self.take(",")
        self.expect(")")
        self.depth -= 1
        return tuple(found)

    def literal(self, text: str, sign: float = 1.0) -> Literal:
        if text[0] == '"':
            node = Literal(read_string(text))
        elif text[0] == "#":
            if text.upper() not in ERROR_CODES:
                raise self.fault()
            node = Literal(CellError(ERROR_CODES[text.upper()]))
        else:
            number = float(text)
            if number > LARGEST:
                raise self.fault("too large a number")
            node = Literal(sign * number if number >= SMALLEST_NORMAL else 0.0)
        self.place += 1
        return node

    def array(self) -> Node:
        self.place += 1
        rows: list[tuple[Literal, ...]] = []
        while not rows or self.take(";"):
            row = [self.element()]
            while self.take(","):
                row.append(self.element())
            if rows and len(row) != len(rows[0]):
                raise self.fault("rows of unequal length in an array")
            rows.append(tuple(row))
        self.expect("}")
        return ArrayLiteral(tuple(rows))

    def element(self) -> Literal:
        negative = self.take("-")
        signed = negative or self.take("+")
        _, _, sheet, _, literal, word, brackets, _ = self.tokens[self.place]
        if literal and not sheet and not (signed and literal[0] in '"#'):
            return self.literal(literal, -1.0 if negative else 1.0)
        if word.upper() not in _LOGICALS or signed or sheet or brackets:
            raise self.fault()
        self.place += 1
        return _LOGICALS[word.upper()]
