"""Criteria functions with an array of keys, such as `COUNTIF(A:A,A2:A999)`, for all of its items at once."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from formulacl.compiler.queries import words
from formulacl.compiler.queries.records import Codes, per_group
from formulacl.functions.core.indexes import Index
from formulacl.functions.core.ranges import Range
from formulacl.functions.core.traits import Fold
from formulacl.sheet.book import Book
from formulacl.sheet.values import TEXT, Boxes, Mask


def cell_words(book: Book, cells: Boxes) -> Boxes:
    return words.LOOSE.words(book, Index(cells, book).rounded.boxes[:-1])


def key_words(book: Book, criteria: Boxes) -> Boxes:
    """Equal to those of the cells that meet them, or UNKNOWN for a pattern or a comparison."""
    return words.after("").words(book, Index(criteria, book).rounded.boxes[:-1])


def by_keys(book: Book, fold: Fold, ranges: Sequence[Range], criteria: Sequence[Boxes]) -> tuple[Boxes, Mask]:
    """The results, and those that are not to be trusted. The last of the ranges holds the values."""
    shape: tuple[int, ...] = np.broadcast_shapes(*(each.shape for each in criteria))
    height, width = np.max([cells.used_shape for cells in ranges], 0).tolist()
    *tested, values = (cells.boxes(book.strings, (height, width)).ravel() for cells in ranges)
    keys = [key_words(book, np.broadcast_to(each, shape)) for each in criteria]
    columns = (np.append(cell_words(book, cells), own) for cells, own in zip(tested, keys, strict=True))
    codes = functools.reduce(Codes.paired, map(Codes.of, columns))
    is_record = np.arange(len(codes.of_records)) < len(values)
    results = per_group(fold, codes, is_record, values).current()[codes.of_records[len(values) :]]
    # The empty text is met by the blanks past the used part too.
    unsure = np.logical_or.reduce(np.isin(keys, (words.UNKNOWN, TEXT)))
    return np.reshape(results, shape), unsure.reshape(shape)
