"""The groups of one sheet."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise, starmap

import numpy as np

from formulacl.sheet.address import Rect
from formulacl.sheet.groups import Group, RectIndex
from formulacl.sheet.packed import PackedGroups
from formulacl.sheet.values import Positions

_NONE_PACKED = PackedGroups(np.empty((0, 5), np.int32), np.empty((0, 4), np.int64), b"")


class GroupSet:
    """An ordered set, which also finds its groups by position. Only iterating makes a tuple of each."""

    def __init__(self, groups: Iterable[Group] = (), packed: PackedGroups = _NONE_PACKED) -> None:
        self.packed = packed
        self.loose = dict.fromkeys(groups)  # the others, among them all that are not FILLED
        self._gone: set[int] = set()  # of the packed ones
        self._index: RectIndex[Group] | None = None  # of the loose ones

    def copy(self) -> GroupSet:
        twin = GroupSet((), self.packed)
        twin.loose, twin._gone = self.loose.copy(), self._gone.copy()
        return twin

    def __reduce__(self) -> tuple[type[GroupSet], tuple[list[Group]]]:
        return GroupSet, (list(self),)

    def __len__(self) -> int:
        return len(self.packed) - len(self._gone) + len(self.loose)

    def __iter__(self) -> Iterator[Group]:
        return chain(*(self.packed.unpacked[begin:end] for begin, end in self.packed_runs()), self.loose)

    def __contains__(self, group: Group) -> bool:
        return group in self.loose or self._packed_at(*group.rect.first) == group

    def packed_runs(self) -> list[tuple[int, int]]:
        """The ranges of the packed groups that are still here."""
        ends = pairwise([-1, *sorted(self._gone), len(self.packed)])
        return [(before + 1, end) for before, end in ends if before + 1 < end]

    def add(self, group: Group) -> None:
        self.loose[group] = None
        if self._index is not None:
            self._index.add(group)

    def remove(self, group: Group) -> None:
        if group in self.loose:
            del self.loose[group]
            if self._index is not None:
                self._index.remove(group)
            return
        number = self.packed.at(*group.rect.first)
        if number is None or group not in self:
            raise KeyError(group)
        self._gone.add(number)

    def at(self, row: int, column: int) -> Group | None:
        return self._packed_at(row, column) or (self._loose_index().at(row, column) if self.loose else None)

    def overlapping(self, rect: Rect) -> list[Group]:
        """Column by column, from the top."""
        loose = self._loose_index().overlapping(rect) if self.loose else []
        numbers = self.packed.overlapping(rect) if self.packed else []
        found = [self.packed[number] for number in numbers if number not in self._gone]
        if not (found and loose):
            return found or loose
        return sorted(found + loose, key=lambda group: (max(group.rect.left, rect.left), group.rect.top))

    def count_covered(self, rows: Positions, column: int) -> int:
        """How many of these cells lie in a group. The rows ascend."""
        groups = self.overlapping(Rect(int(rows[0]), column, int(rows[-1]) + 1, column + 1))
        tops, bottoms = ([group.rect[edge] for group in groups] for edge in (0, 2))
        return int((rows.searchsorted(bottoms) - rows.searchsorted(tops)).sum())

    def first(self, count: int) -> list[Group]:
        """In the order of their rectangles."""
        numbers = islice(chain.from_iterable(starmap(range, self.packed_runs())), count)
        groups = [*map(self.packed.__getitem__, numbers), *self.loose]
        return sorted(groups, key=lambda group: group.rect)[:count]

    def texts(self) -> list[str]:
        """Those of all its formulas, and perhaps of some that have gone."""
        return self.packed.texts() + [group.formula.text for group in self.loose]

    def joined_texts(self) -> str:
        """The same with NULs between them, so that a search runs at the speed of C."""
        loose = "\0".join([group.formula.text for group in self.loose])
        return self.packed.text.decode(errors="surrogatepass") + loose

    def holder_of(self, formula: int) -> Group | None:
        """A group that holds the packed formula of that number."""
        number = int(self.packed.first_users[formula])
        return None if number == len(self.packed) or number in self._gone else self.packed[number]

    def _packed_at(self, row: int, column: int) -> Group | None:
        number = self.packed.at(row, column) if self.packed else None
        return None if number is None or number in self._gone else self.packed[number]

    def _loose_index(self) -> RectIndex[Group]:
        if self._index is None:
            self._index = RectIndex(self.loose)
        return self._index
