"""The distinct texts of an index: their keys, their order, and those that a pattern covers."""

from __future__ import annotations

import itertools
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from formulacl.functions.core.collation import sort_key
from formulacl.functions.core.wildcards import fold_in_place, matches
from formulacl.sheet.strings import StringPool
from formulacl.sheet.values import TEXT, Boxes, is_text


def _distinct_texts(boxes: Boxes, pooled: int) -> Boxes:
    if pooled > 16 * len(boxes):
        return np.unique(boxes[is_text(boxes)])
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
        return [self.key_of[text] for text in self._candidates(pattern) if matches(pattern, text)]

    @cached_property
    def _joined(self) -> tuple[list[str], str, list[int]]:
        texts = sorted(self.key_of)
        return texts, "".join(texts), list(itertools.accumulate(map(len, texts)))

    def _candidates(self, pattern: str) -> Iterator[str]:
        """The texts that start as the pattern does, or else hold its longest literal piece."""
        texts, joined, ends = self._joined
        pieces = re.split(r"[*?~]", fold_in_place(pattern))
        piece = max(pieces, key=len)
        if pieces[0] or not piece:
            first = bisect_left(texts, pieces[0])
            yield from texts[
                first : bisect_left(texts, True, first, key=lambda t: not t.startswith(pieces[0]))
            ]
            return
        place = joined.find(piece)
        while place >= 0:
            number = bisect_right(ends, place)
            yield texts[number]
            place = joined.find(piece, ends[number])
