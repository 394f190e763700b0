from collections.abc import Iterable, Sequence
from typing import Any, ClassVar, TypeAlias

from formulacl.native.tape import Tape

_Place: TypeAlias = tuple[int, tuple[int, int, int, int]]  # a sheet, and a rectangle's edges
_Part: TypeAlias = tuple[int, int, int, int, int]  # a group, and the edges of some of its cells

OPERATIONS: tuple[str, ...]  # of a cell's code, in the order of their numbers
FACTS: tuple[str, ...]  # that the machine asks of texts
MISSING: int  # the word for an argument that was left empty

def is_wide(stage: int) -> bool:
    """Whether the stage of this number holds long groups."""

class Round:
    """The stale parts of one pass, in stages. A stage is named by its place among them."""

    is_dynamic: bool  # of a data table's: it rests on a dynamic formula
    is_suspended: bool  # in this pass, the parts still to come are pending
    def stages(self) -> list[tuple[int, int]]:
        """The number of each in the order of all groups, which is odd if it is wide, and its cells."""
    def parts(self, stage: int | None = None, most: int = ...) -> list[_Part]: ...
    def resume(self) -> None:
        """Begin another pass."""

class Machine:
    LATE: ClassVar[int]  # the number of the first stage that may hold a dynamic formula
    groups: Sequence[Any]  # by number; None for one that has gone
    capsule: object  # of the native machine, for a trace
    cells: int
    tape_cells: int  # calculated so far
    is_ordered: bool
    has_arrays: bool
    def __init__(self, host: object, sheets: Iterable[Any], iterates: bool, count: int, delta: float) -> None:
        """`host` has a method for each question of host.hpp."""
    def __len__(self) -> int: ...
    def refresh(self) -> None:
        """Call after adding a column while the machine waits for an answer."""
    def add_packed(self, sheet: int, packed: Any, begin: int, end: int, kind: int, shares: bool) -> None:
        """As `add`, for a range of a `PackedGroups`."""

    def add(self, sheet: int, groups: Iterable[Any], kinds: dict[Any, int], shares: bool) -> None:
        """Unless it `shares` patterns, the host defines each group."""
    def remove(self, group: int) -> None: ...
    def at(self, sheet: int, row: int, column: int) -> int:
        """The cell's group, or -1."""
    def sheet_of(self, group: int) -> int: ...
    def outgrow(self, group: int) -> None:
        """Leave a spill to the host from now on, since it has changed size."""
    def set_costs(self, costs: tuple[float, ...]) -> None:
        """A named tuple with the fields of costs.hpp."""
    def callee(self, takes: Sequence[int], flags: int) -> int: ...
    def set_program(self, callee: int, tape: Tape, flags: int) -> None: ...
    def everything(self) -> Round: ...
    def stale(self, changed: Iterable[_Place], redone: Iterable[_Place]) -> Round: ...
    def between(self, inputs: Iterable[_Place], table: int) -> Round: ...
    def reached(self, changed: Iterable[_Place], redone: Iterable[_Place]) -> list[_Part]: ...
    def has_settled_precedents(self, group: int, changed: Iterable[_Place]) -> bool: ...
    def readers(self, place: _Place) -> list[int]: ...
    def naming_ranges(self) -> list[int]: ...
    def unforeseeable(self) -> list[_Part]: ...
    def may_spill(self, round: Round) -> list[_Part]: ...
    def on_circles(self) -> list[int]: ...
    def circular_arrays(self) -> list[int]: ...
    def rewatch(self, round: Round) -> None: ...
    def run(self, round: Round, stage: int) -> None: ...
    def suspend(self, round: Round, stage: int) -> None:
        """Make the cells of this stage and the later ones pending."""
    def run_places(self, places: Iterable[_Place]) -> None:
        """Calculate the formulas there, in this order."""
    def run_tangled(self, places: Iterable[_Place], are_pending: bool) -> None:
        """The same, in the order of their cells."""
    def settle(self, places: Iterable[_Place]) -> None:
        """Calculate what is pending there, and what that awaits."""
    def hold(self, places: Iterable[_Place], boxes: Sequence[int]) -> None: ...
    def save(self, round: Round) -> None: ...
    def restore(self, round: Round) -> None: ...
