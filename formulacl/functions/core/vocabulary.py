"""The distinct texts of an index: their keys, their order, and those that a pattern covers."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from formulacl.functions.core.collation import sort_key
from formulacl.functions.core.wildcards import fold_in_place, matches
from formulacl.sheet.distinct import distinct
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import TEXT, Boxes, is_text

_EDGE = "E"  # no folded text holds a capital
_SPECIAL = re.compile("[*?~\ud800-\udfff]")  # SEARCH finds half of a surrogate pair too
_SCANS = 8  # about what one sort costs
_MOST_SORTED = 1 << 24  # characters, at 12 bytes each


def _distinct_texts(boxes: Boxes, pooled: int) -> Boxes:
    if pooled > 16 * len(boxes):
        return distinct(boxes[is_text(boxes)])
    seen = np.zeros(pooled + 2, np.bool_)  # what is no text falls on either end
    places = boxes.clip(TEXT - 1, TEXT + pooled)
    seen[np.subtract(places, TEXT - 1, out=places)] = True
    return seen[1:-1].nonzero()[0] + TEXT


class Texts:
    """The distinct texts among some boxes, and perhaps a few that were there before an edit."""

    def __init__(self, boxes: Boxes, strings: StringPool) -> None:
        self.boxes = _distinct_texts(boxes, len(strings))
        self.texts = [strings.texts[box - TEXT] for box in self.boxes.tolist()]
        self.folds = list(map(str.lower if self.are_ascii else fold_in_place, self.texts))
        self.key_of = dict(zip(self.folds, self.boxes.tolist(), strict=True))

    def replaced(self, words: Boxes, per_text: list[int]) -> Boxes:
        """`words`, with each text cell's changed to what its text maps to."""
        cells = is_text(words).nonzero()[0]
        words[cells] = np.array(per_text, np.int64)[self.boxes.searchsorted(words[cells])]
        return words

    def holds(self, boxes: Boxes) -> bool:
        """Whether it has every text among these."""
        texts = boxes[is_text(boxes)]
        return bool((self.boxes.searchsorted(texts) < self.boxes.searchsorted(texts, "right")).all())

    @cached_property
    def are_ascii(self) -> bool:
        return all(map(str.isascii, self.texts))

    @cached_property
    def _collated(self) -> list[str]:
        return sorted(set(map(sort_key, self.key_of)))

    def rank(self, text: str) -> int:
        """Odd for a text that is here, and even for one that falls between two."""
        key = sort_key(text)
        place = bisect_left(self._collated, key)
        return TEXT + 2 * place + (self._collated[place : place + 1] == [key])

    def matching(self, pattern: str) -> list[int]:
        """The keys of the texts that a wildcard pattern covers."""
        edged = (_EDGE + fold_in_place(pattern) + _EDGE).removeprefix(_EDGE + "*").removesuffix("*" + _EDGE)
        texts, is_one_piece = self._fragments.holding(edged), not _SPECIAL.search(edged)
        return [self.key_of[text] for text in texts if is_one_piece or matches(pattern, text)]

    def containing(self, sought: str) -> list[int]:
        """At least the keys of the texts in which SEARCH or FIND would find it."""
        return [self.key_of[text] for text in self._fragments.holding(fold_in_place(sought))]

    @cached_property
    def _fragments(self) -> _Fragments:
        return _Fragments(list(self.key_of))


class _Fragments:
    """Some texts, each between edges. They are scanned at first, and then sorted by each run of 8 bytes."""

    def __init__(self, texts: list[str]) -> None:
        self._texts, self._scans = texts, 0
        self._edged = [_EDGE + text + _EDGE for text in texts]
        self._size = sum(map(len, texts))

    def holding(self, pattern: str) -> list[str]:
        """Those that hold its longest literal piece."""
        piece, self._scans = max(_SPECIAL.split(pattern), key=len), self._scans + 1
        numbers: Iterable[int] = range(len(self._texts))
        if piece and self._scans > _SCANS and self._size <= _MOST_SORTED:
            spelled = _spelled(piece)
            rarest = min((self._owners(spelled[at : at + 8]) for at in range(0, len(spelled), 8)), key=len)
            numbers = dict.fromkeys(rarest) if len(rarest) < len(self._texts) else numbers
        return [self._texts[number] for number in numbers if piece in self._edged[number]]

    def _owners(self, start: bytes) -> memoryview:
        """The text of each run that starts so."""
        runs, owners = self._sorted
        low = bisect_left(runs, int.from_bytes(start.ljust(8, b"\0")))
        return owners[low : bisect_right(runs, int.from_bytes(start.ljust(8, b"\xff")), low)]

    @cached_property
    def _sorted(self) -> tuple[memoryview, memoryview]:
        spelled = list(map(_spelled, self._edged))
        joined = b"".join(spelled)
        runs = np.ndarray(len(joined), ">u8", joined + bytes(8), strides=(1,)).astype(np.uint64)
        owners, order = (
            np.arange(len(spelled), dtype=np.int32).repeat(list(map(len, spelled))),
            runs.argsort(),
        )
        return runs[order].data, owners[order].data


def _spelled(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
