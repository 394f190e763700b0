"""The syntax tree. It is in relative form, so one tree serves every cell of a group.

Nodes are never changed once made, and compare and hash by value. The parser makes `Ref`, `Name` and
`TableRef`; `resolve` turns them into `Area`, `BoundName` and `Named`, or into an error literal.
"""

from __future__ import annotations

import functools

from formulacl.records import NamedTuple, slotted
from formulacl.sheet.address import COLUMNS, ROWS, Rect
from formulacl.sheet.values import Value


class Node:
    __slots__ = ()

    @property
    def children(self) -> tuple[Node, ...]:
        return ()

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return self


@slotted
class Literal(Node):
    value: Value  # None is an omitted argument

    def __eq__(self, other: object) -> bool:
        # Python holds TRUE equal to 1.
        return type(other) is Literal and type(self.value) is type(other.value) and self.value == other.value

    def __hash__(self) -> int:
        return hash(self.value)


OMITTED = Literal(None)


@slotted
class ArrayLiteral(Node):
    rows: tuple[tuple[Literal, ...], ...]


class Side(NamedTuple):
    """The two rows of some `Corners`, or their two columns."""

    first: int
    last: int
    first_fixed: bool
    last_fixed: bool

    @property
    def is_fixed(self) -> bool:
        return self.first_fixed and self.last_fixed

    @property
    def length(self) -> int | None:
        """None if it grows or shrinks."""
        return abs(self.last - self.first) + 1 if self.first_fixed == self.last_fixed else None


class Corners(NamedTuple):
    """Two corner cells, both inside. Each coordinate is a position if fixed (`$`), else an offset.

    A whole column has the fixed rows 0 and ROWS - 1, and a whole row likewise.
    """

    top: int
    left: int
    bottom: int
    right: int
    top_fixed: bool
    left_fixed: bool
    bottom_fixed: bool
    right_fixed: bool

    @staticmethod
    def fixed(rect: Rect) -> Corners:
        return Corners(rect.top, rect.left, rect.bottom - 1, rect.right - 1, True, True, True, True)

    @staticmethod
    def written_at(
        positions: tuple[int, int, int, int, bool, bool, bool, bool], row: int, column: int
    ) -> Corners:
        """Of a reference that a formula in this cell spells with these positions."""
        top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed = positions
        return _shared_corners(
            top if top_fixed else top - row,
            left if left_fixed else left - column,
            bottom if bottom_fixed else bottom - row,
            right if right_fixed else right - column,
            top_fixed,
            left_fixed,
            bottom_fixed,
            right_fixed,
        )

    @property
    def is_cell(self) -> bool:
        return self[:2] == self[2:4] and self[4:6] == self[6:]

    @property
    def coordinates(self) -> tuple[int, int, int, int]:
        return self[:4]

    @property
    def flags(self) -> tuple[bool, bool, bool, bool]:
        """Whether each coordinate is fixed."""
        return self[4:]

    @property
    def is_fixed(self) -> bool:
        return all(self[4:])

    @property
    def keeps_shape(self) -> bool:
        return self[4:6] == self[6:]

    def along(self, down: bool) -> Side:
        """The rows, or else the columns."""
        return Side._make(self[not down :: 2])

    def at(self, row: int, column: int) -> Rect:
        """What a formula in this cell refers to. Offsets wrap around the sheet, as Excel's do.

        The cell's own row never wraps, since a dataframe's sheet can be taller than Excel's.
        """
        top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed = self
        if not top_fixed:
            top = (top + row) % ROWS if top else row
        if not bottom_fixed:
            bottom = (bottom + row) % ROWS if bottom else row
        if not left_fixed:
            left = (left + column) % COLUMNS
        if not right_fixed:
            right = (right + column) % COLUMNS
        if top > bottom:
            top, bottom = bottom, top
        if left > right:
            left, right = right, left
        return tuple.__new__(Rect, (top, left, bottom + 1, right + 1))


# Formulas that differ still have most of their references in common, and their trees are kept.
_shared_corners = functools.lru_cache(maxsize=4096)(Corners)


@slotted
class Ref(Node):
    corners: Corners
    sheet: str | None = None  # `[1]Sheet1` in another workbook
    last_sheet: str | None = None  # of a 3-D reference


@slotted
class Name(Node):
    name: str
    sheet: str | None = None


@slotted
class TableRef(Node):
    table: str | None  # None is the table that holds the formula
    items: frozenset[str]  # of "all", "data", "headers", "totals" and "this row"
    first_column: str | None = None
    last_column: str | None = None


@slotted
class Area(Node):
    """A resolved reference. A 3-D one becomes a call of the operator `,` on one area per sheet."""

    sheet: int
    corners: Corners


@slotted
class BoundName(Node):
    """A name bound by LET or LAMBDA, case-folded and without its prefix."""

    name: str
    optional: bool = False  # declared as `[name]`


@slotted
class Named(Node):
    """A defined name that holds a LAMBDA. It may call itself, so it is not written out in place."""

    key: tuple[int | None, str]  # into Book.names


@slotted
class FunctionName(Node):
    """A worksheet function passed as a value, as SUM is in `BYROW(A1:C9,SUM)`."""

    name: str


@slotted
class Operation(Node):
    """`+ - * / ^ & = <> < <= > >=` on two operands; `+`, `-`, `%` and the parentheses `()` on one.

    On references: `:` and the space on two, and the union `,` on any number.
    `{}` holds what a defined name stood for, which is calculated as an array formula.
    `{#}` and `{1}` hold a whole array formula of one cell. Several values give #SPILL!, or the first of them.
    """

    operator: str
    operands: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.operands

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return Operation(self.operator, children)

    def _links(self) -> list[object]:
        """A chain such as `a+b+c` laid flat, since comparing nested tuples would overflow the C stack."""
        links: list[object] = []
        node: Node = self
        while type(node) is Operation:
            links += (node.operator, node.operands[1:])
            node = node.operands[0]
        return [*links, node]

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is Operation and self.operator == other.operator and self._links() == other._links()
        )

    def __hash__(self) -> int:
        return hash(tuple(self._links()))


@slotted
class Call(Node):
    """A worksheet function, in capitals and without prefixes. `@x` is SINGLE and `x#` is ANCHORARRAY."""

    name: str
    arguments: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return self.arguments

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return Call(self.name, children)


@slotted
class Invoke(Node):
    """A call of whatever LAMBDA `callee` gives."""

    callee: Node
    arguments: tuple[Node, ...]

    @property
    def children(self) -> tuple[Node, ...]:
        return (self.callee, *self.arguments)

    def with_children(self, children: tuple[Node, ...]) -> Node:
        return Invoke(children[0], children[1:])


def walk(tree: Node) -> list[Node]:
    """Every node, parents first."""
    nodes = [tree]
    for node in nodes:
        nodes += node.children
    return nodes
