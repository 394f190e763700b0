"""What lookups and criteria know about a run of cells. Each table is made when it is first needed."""

from __future__ import annotations

import itertools
from bisect import bisect_left
from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from formulacl.functions.core.numerals import parse_number
from formulacl.functions.core.operators import round15_all
from formulacl.functions.core.ranges import Range, Reference
from formulacl.functions.core.wildcards import fold_in_place
from formulacl.records import NamedTuple
from formulacl.sheet.address import Rect
from formulacl.sheet.book import Book, Settings
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import (
    BLANK,
    PENDING,
    UNKNOWN,
    Boxes,
    Positions,
    Value,
    is_text,
    number_box,
)

if TYPE_CHECKING:
    from formulacl.functions.core.vocabulary import Texts

T = TypeVar("T")

ABSENT = PENDING + 1  # the key of a text that no cell holds
BLANK_RANK = PENDING  # blanks sort last
NEGATIVE_ZERO = -(1 << 63)
MAGNITUDE = (1 << 63) - 1

_SCANS = 32  # about what one sort costs
_REMEMBERED = 1 << 17
_OVERHEAD = 256  # of making an index, in cells
_FEW_CHANGES = 64
_serials = itertools.count()


def number_ranks(boxes: Boxes) -> Boxes:
    """Words that are ordered as the numbers are. Other boxes stay as they are."""
    return np.where(boxes < 0, -(boxes & MAGNITUDE), boxes)


class Keys:
    """One word for each cell. It is scanned at first, and sorted once that has come to pay."""

    def __init__(self, words: Boxes) -> None:
        self.words = words
        self._scans = 0
        self._scanned: dict[int, Positions] = {}

    @cached_property
    def order(self) -> Positions:
        return self.words.argsort(kind="stable")

    @cached_property
    def ascending(self) -> Boxes:
        return self.words[self.order]

    def worth_sorting(self) -> bool:
        self._scans += 1
        return self._scans > _SCANS

    def between(self, low: int, high: int) -> tuple[int, int]:
        """The part of `order` whose words are from `low` to below `high`."""
        words = self.ascending.data
        first = bisect_left(words, low)
        return first, bisect_left(words, high, first)

    def positions(self, word: int, start: int, stop: int) -> Positions:
        """Where the word is, in order and counted from `start`."""
        found = self._scanned.get(word)
        if found is None:
            if self.worth_sorting():
                found = self.order[slice(*self.between(word, word + 1))]
            else:
                found = self._scanned[word] = (self.words == word).nonzero()[0]
        places = found.data
        found = found[bisect_left(places, start) : bisect_left(places, stop)]
        return np.subtract(found, start) if start else found

    def find(self, word: int, start: int, stop: int, last: bool = False) -> int:
        """The first or last of `positions`, or -1."""
        if not self.worth_sorting():
            found = (self.words[start:stop] == word).nonzero()[0]
            return int(found[-last]) if len(found) else -1
        low, high = self.between(word, word + 1)
        order = self.order.data
        place = bisect_left(order, stop if last else start, low, high) - last
        return order[place] - start if low <= place < high and start <= order[place] < stop else -1


class Index:
    """Cells in row order. The last box is an extra one, which stands for every cell past the end."""

    def __init__(self, boxes: Boxes, book: Book | Index, fill: Value = None) -> None:
        self.strings: StringPool = book.strings
        self.settings: Settings = book.settings
        self.size = boxes.size
        self.boxes = np.empty(self.size + 1, np.int64)
        self.boxes[:-1].reshape(boxes.shape)[...] = boxes
        self.boxes[-1] = self.strings.box(fill)
        if self.boxes.min() == NEGATIVE_ZERO:
            self.boxes[self.boxes == NEGATIVE_ZERO] = 0
        self.serial = next(_serials)
        self._remembered: dict[Hashable, Any] = {}
        self._weight = 0

    def updated(self, boxes: Boxes) -> Index:
        """The index of a column as it is now. What holds for all but a few cells is not found out again."""
        if len(boxes) != self.size:
            return Index(boxes, self)
        differs = boxes != self.boxes[:-1]
        count = np.count_nonzero(differs)
        if not count:
            return self
        index = Index(boxes, self)
        if count <= _FEW_CHANGES:
            fresh, known = Index(boxes[differs], self), vars(self)
            if known.get("_rounded", self) is None and fresh.rounded is fresh:
                index._rounded = None
            if "texts" in known and self.texts.holds(fresh.boxes):
                index.texts = self.texts
        return index

    def remember(self, key: Hashable, build: Callable[[], T], weight: int = 4) -> T:
        """`weight` is about how many words the result holds, unless it is one array.

        All is forgotten when that adds up to much.
        """
        if key not in self._remembered:
            built = build()
            weight += built.size if isinstance(built, np.ndarray) else 0
            self._weight += weight
            if self._weight > _REMEMBERED + 32 * self.size:
                self._remembered, self._weight = {}, weight
            self._remembered[key] = built
        found: T = self._remembered[key]
        return found

    @cached_property
    def has_text(self) -> bool:
        return bool(is_text(self.boxes).any())

    @cached_property
    def texts(self) -> Texts:
        from formulacl.functions.core.vocabulary import Texts

        return Texts(self.boxes, self.strings)

    @property
    def rounded(self) -> Index:
        """The same cells as a criterion sees them: with numbers of 15 digits."""
        return self._rounded or self

    @cached_property
    def _rounded(self) -> Index | None:
        numbers = self.boxes.view(np.float64)
        if self.boxes.min() >= BLANK:
            return None
        with np.errstate(invalid="ignore"):
            places = np.flatnonzero((self.boxes < BLANK) & (numbers != np.trunc(numbers.clip(-1e15, 1e15))))
        if not len(places):
            return None
        rounded = round15_all(numbers[places])
        if (rounded == numbers[places]).all():
            return None
        boxes = self.boxes.copy()
        boxes[places] = rounded.view(np.int64)
        return Index(boxes[:-1], self, self.strings.unbox(int(boxes[-1])))

    @cached_property
    def keys(self) -> Keys:
        """Equal where a lookup holds the cells equal."""
        if not self.has_text or len(self.texts.key_of) == len(self.texts.folds):
            return Keys(self.boxes)
        return Keys(
            self.texts.replaced(self.boxes.copy(), [self.texts.key_of[text] for text in self.texts.folds])
        )

    def key(self, value: Value) -> int:
        if isinstance(value, str):
            return self.texts.key_of.get(fold_in_place(value), ABSENT) if self.has_text else ABSENT
        return number_box(value + 0.0) if isinstance(value, float) else self.strings.box(value)

    @cached_property
    def loose_keys(self) -> Keys:
        """Equal where a criterion holds the cells equal: numeric text is its number, and "" is blank."""
        if self.has_text:
            numbers = [parse_number(text, self.settings) for text in self.texts.texts]
            if "" in self.texts.key_of or numbers.count(None) < len(numbers):
                keys = [
                    self.loose_key(text if number is None else number)
                    for text, number in zip(self.texts.texts, numbers, strict=True)
                ]
                return Keys(self.texts.replaced(self.boxes.copy(), keys))
        return self.keys

    def loose_key(self, value: Value) -> int:
        return BLANK if value == "" else self.key(value)

    @cached_property
    def ranks(self) -> Keys:
        """Ordered as sorting orders the cells: numbers, text, logicals, errors and blanks."""
        ranks = number_ranks(self.boxes)
        ranks[self.boxes == BLANK] = BLANK_RANK
        if self.has_text:
            self.texts.replaced(ranks, list(map(self.texts.rank, self.texts.texts)))
        return Keys(ranks)

    def rank(self, value: Value) -> int:
        if isinstance(value, str):
            return self.texts.rank(value)
        box = BLANK_RANK if value is None else self.strings.box(value)
        return -(box & MAGNITUDE) if box < 0 else box

    @cached_property
    def unreadable(self) -> Positions:
        return np.flatnonzero(self.boxes >= UNKNOWN)


class Window(NamedTuple):
    """A range's cells within an index. `stop` may lie past the index's end."""

    cells: Index
    start: int
    stop: int

    @property
    def stored(self) -> int:
        """How many of the cells the index holds."""
        return max(0, min(self.stop, self.cells.size) - self.start)

    @property
    def rounded(self) -> Window:
        return Window(self.cells.rounded, self.start, self.stop)

    def take(self, words: Boxes, positions: Positions) -> Boxes:
        """From an array that runs along the index, the entries at these positions of the window."""
        taken: Boxes = words[min(self.start, self.cells.size) :].take(positions, mode="clip")
        return taken


def remember(windows: Sequence[Window], key: Hashable, build: Callable[[], T], weight: int = 4) -> T:
    """Keep what is made from several windows with the newest index, the likeliest to change again."""
    places = [(cells.serial, start, stop) for cells, start, stop in windows]
    return windows[places.index(max(places))].cells.remember((key, *places), build, weight)


class _Ledger:
    """What was spent on indexes of parts of a column since it last changed, and the index of all of it."""

    def __init__(self) -> None:
        self.version, self.spent = -1, 0
        self.whole: Index | None = None
        self.is_current = False


def own_index(cells: Range, book: Book, shape: tuple[int, int] | None = None) -> Index:
    """An index of just the top left `shape` of a range; by default, of its used part."""
    return cells.derived((Index, shape), lambda: Index(cells.boxes(book.strings, shape), book, cells.fill))


def window(line: Range, book: Book) -> Window:
    """The index for a single row or column.

    A range that grows or slides is a new one in every row, so parts of a column share one index of the whole.
    """
    height, width = line.shape
    column = line.sheet.columns.get(line.rect.left) if type(line) is Reference and width == 1 else None
    if column is None or not isinstance(line, Reference):
        return Window(own_index(line, book), 0, height * width)
    ledger: _Ledger = book.column_indexes.get(column) or book.column_indexes.setdefault(column, _Ledger())
    if ledger.version != column.version:
        ledger.version, ledger.spent, ledger.is_current = column.version, 0, False
    top, left, bottom, right = line.rect
    if not (ledger.whole and ledger.is_current):
        ledger.spent += height + _OVERHEAD
        if ledger.spent < column.bottom or (ledger.spent <= 2 * _OVERHEAD and height < _OVERHEAD):
            return Window(own_index(line, book), 0, height)
        boxes = line.sheet.read(Rect(0, left, column.bottom, right))[:, 0]
        ledger.whole = ledger.whole.updated(boxes) if ledger.whole else Index(boxes, book)
        ledger.is_current = True
    unreadable = ledger.whole.unreadable.data
    if unreadable and bisect_left(unreadable, top) < bisect_left(unreadable, bottom):
        line.boxes()  # raises Pending or Unknown
    return Window(ledger.whole, top, bottom)
