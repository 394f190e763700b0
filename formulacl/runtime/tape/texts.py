"""What the tape asks about a text, once for each. It never reads one itself."""

from __future__ import annotations

from collections.abc import Callable

from formulacl.functions.core.coercion import to_logical, to_number
from formulacl.functions.core.collation import fold
from formulacl.functions.core.criteria import read_criterion
from formulacl.functions.core.numerals import parse_number
from formulacl.functions.core.operators import compare
from formulacl.functions.core.wildcards import fold_in_place, has_wildcards
from formulacl.native.machine import FACTS
from formulacl.sheet.book import Book
from formulacl.sheet.values import BLANK, TEXT, CellError, error_box, number_box

# As `Searches::Test` in native/searches.hpp. The first is `=` with a value, and the second with nothing.
TESTS = ("=", "", "<>", "<", "<=", ">", ">=", "other")


class TextFacts:
    """A key is a text's box in a numbering of its own, so that the workbook's pool does not grow."""

    def __init__(self, book: Book) -> None:
        self._strings, self._settings = book.strings, book.settings
        self._keys: dict[str, int] = {}

    def text_fact(self, fact: int, box: int) -> int:
        answer: Callable[[str], int] = getattr(self, "_" + FACTS[fact].lower())
        try:
            return answer(self._strings.texts[box - TEXT])
        except CellError as error:
            return error_box(error)

    def order_texts(self, left: int, right: int) -> int:
        return compare(self._strings.unbox(left), self._strings.unbox(right))

    def _numbered(self, text: str) -> int:
        return self._keys.setdefault(text, TEXT + len(self._keys))

    def _number(self, text: str) -> int:
        return number_box(to_number(text, self._settings))

    def _truth(self, text: str) -> int:
        return self._strings.box(to_logical(text, self._settings))

    def _fold(self, text: str) -> int:
        """Equal where `=` holds the texts equal."""
        return self._numbered(fold(text))

    def _key(self, text: str) -> int:
        """Equal where a lookup does."""
        return self._numbered(fold_in_place(text))

    def _is_pattern(self, text: str) -> int:
        return int(has_wildcards(text))

    def _loose_key(self, text: str) -> int:
        """Equal where a criterion does."""
        number = parse_number(text, self._settings)
        return number_box(number + 0.0) if number is not None else self._key(text) if text else BLANK

    def _test(self, text: str) -> int:
        criterion = read_criterion(text, self._settings)
        operator, operand = criterion
        if criterion.is_pattern or (operator not in ("=", "<>") and type(operand) is not float):
            return TESTS.index("other")
        return TESTS.index("" if operator == "=" and operand is None else operator)

    def _operand(self, text: str) -> int:
        operand = read_criterion(text, self._settings).operand
        if isinstance(operand, str):
            return self._key(operand) if operand else BLANK
        return self._strings.box(operand + 0.0 if type(operand) is float else operand)
