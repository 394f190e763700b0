"""The cell styles of a sheet, as runs down each column."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping
from functools import cached_property
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from formulacl.records import NamedTuple
from formulacl.sheet.values import Integers

Runs: TypeAlias = tuple[Integers, Integers]  # the first row of each, and its style


class PackedStyles(NamedTuple):
    columns: Integers  # those that have cells
    ends: Integers  # of each one's runs in the next two
    starts: Integers
    styles: Integers
    defaults: Integers  # by column, for the others


class FileStyles(MutableMapping[int, Runs]):
    """Unpacked on first use, since a calculation seldom asks, and empty cells may run to the last column."""

    def __init__(self, packed: PackedStyles) -> None:
        self._packed = packed

    @cached_property
    def _runs(self) -> dict[int, Runs]:
        columns, ends, starts, styles, defaults = self._packed
        spans = dict(zip(columns.tolist(), pairwise([0, *ends.tolist()]), strict=True))
        runs = {
            number: (starts[begin:end], styles[begin:end])
            for number, (begin, end) in spans.items()
            if begin < end
        }
        first_row = np.zeros(1, np.int32)
        for number in set(np.flatnonzero(defaults).tolist()) - spans.keys():
            runs[number] = (first_row, defaults[number : number + 1])
        return runs

    def __copy__(self) -> FileStyles:
        twin = FileStyles(self._packed)
        if "_runs" in vars(self):
            twin._runs = self._runs.copy()
        return twin

    def __getitem__(self, column: int) -> Runs:
        return self._runs[column]

    def __setitem__(self, column: int, runs: Runs) -> None:
        self._runs[column] = runs

    def __delitem__(self, column: int) -> None:
        del self._runs[column]

    def __iter__(self) -> Iterator[int]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)
