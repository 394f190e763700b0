"""Text rewritten: its case, its spaces, and parts of it by content."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from typing import Annotated

from formulacl.functions.core.coercion import strict_number
from formulacl.functions.core.declaration import WhenEmpty, function
from formulacl.functions.text.units import check_length
from formulacl.sheet.values import CellError, Value

_EVERY = math.inf


def _recased(text: str, change: Callable[[str], str]) -> str:
    """Excel changes case letter for letter, so ß does not become SS."""
    changed = change(text)
    if len(changed) == len(text):
        return changed
    return "".join(new if len(new := change(old)) == 1 else old for old in text)


@function
def upper(text: str) -> str:
    """The text in capitals."""
    return _recased(text, str.upper)


@function
def lower(text: str) -> str:
    """The text in small letters."""
    return text.replace("İ", "i").lower()


@function
def proper(text: str) -> str:
    """The text with a capital at the start of each run of letters."""
    runs = ("".join(run) for _, run in itertools.groupby(text, str.isalpha))
    return "".join(upper(run[0]) + lower(run)[1:] for run in runs)


@function
def trim(text: str) -> str:
    """The text with single spaces between words, and none at its ends."""
    return " ".join(filter(None, text.split(" ")))


@function
def clean(text: str) -> str:
    """The text without its control characters."""
    return text if text.isprintable() else text.translate(dict.fromkeys((*range(32), *range(128, 160))))


@function
def substitute(
    text: str, old_text: str, new_text: str, instance: Annotated[Value, WhenEmpty(0.0)] = _EVERY
) -> str:
    """The text with every occurrence of a part replaced, or only the one counted."""
    if (count := strict_number(instance)) < 1:
        raise CellError.VALUE
    if not old_text:
        return text
    if count == _EVERY:
        check_length(len(text) + text.count(old_text) * (len(new_text) - len(old_text)))
        return text.replace(old_text, new_text)
    start = -1
    for _ in range(int(count)):
        start = text.find(old_text, start + 1)
        if start < 0:
            return text
    check_length(len(text) + len(new_text) - len(old_text))
    return text[:start] + new_text + text[start + len(old_text) :]


@function
def rept(text: str, times: float) -> str:
    """A text repeated."""
    if times < 0:
        raise CellError.VALUE
    check_length(len(text) * int(times))
    return text * int(times) if text else ""


@function
def exact(first: str, second: str) -> bool:
    """Whether two texts are the same, case included."""
    return first == second
