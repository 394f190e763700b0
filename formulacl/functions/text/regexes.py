"""Regular expressions. A pattern that is faulty, too large or too slow is #VALUE!."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from formulacl import limits
from formulacl.functions.core.declaration import function
from formulacl.functions.text.editing import lower, upper
from formulacl.functions.text.joining import joined
from formulacl.sheet.values import CellError, Value

_MOST_REPEATS = 65_535
_LARGEST_PATTERN = 200_000
_STRUCTURE = r"(?s)\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|\{ *(\d{1,9}) *(?:, *\d* *)?\}|."
_REFERENCE = r"(?s)\$(?:(\d+|[A-Za-z_]\w*|&)|\{(\w+)\}|(\$))?|\\(.)"
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_CASES: dict[str, Callable[[str], str]] = {"U": upper, "L": lower, "E": str}


def _unrolled_size(pattern: str) -> int:
    """The engine writes counted repeats out when it compiles, and no timeout covers that."""
    sizes, last = [0], 0
    for piece in re.finditer(_STRUCTURE, pattern):
        if piece[1]:
            count = max(int(piece[1]), 1)
            if count > _MOST_REPEATS:
                raise CellError.VALUE
            sizes[-1] += last * (count - 1)
            last *= count
        elif piece[0] == "(":
            sizes.append(0)
        elif not piece[0].isspace():
            last = sizes.pop() if piece[0] == ")" and len(sizes) > 1 else 1
            sizes[-1] += last
    return sum(sizes)


@lru_cache(maxsize=256)
def _compiled(pattern: str, case_sensitivity: int) -> Any:
    import regex

    if case_sensitivity not in (0, 1) or _unrolled_size(pattern) > _LARGEST_PATTERN:
        raise CellError.VALUE
    pattern = re.sub(r"(?s)\\Q(.*?)(?:\\E|\Z)|\\x\{([0-9A-Fa-f]{1,6})\}|\\k<(\w+)>|\\.", _respelled, pattern)
    try:
        return regex.compile(pattern, regex.IGNORECASE if case_sensitivity else 0)
    except (regex.error, RecursionError, ValueError, KeyError):
        raise CellError.VALUE from None


def _respelled(escape: re.Match[str]) -> str:
    """PCRE2's escapes that the engine spells differently."""
    quoted, code, name = escape.groups()
    if quoted is not None:
        return re.escape(quoted)
    if code:
        return rf"\U{code:0>8}"
    return f"(?P={name})" if name else {r"\Z": r"(?=\n?\Z)", r"\z": r"\Z"}.get(escape[0], escape[0])


@contextlib.contextmanager
def _time_limit() -> Iterator[int]:
    try:
        yield limits.REGEX_SECONDS
    except MemoryError:  # its TimeoutError goes to the caller, who counts those
        raise CellError.VALUE from None


def _first_match(text: str, pattern: str, case_sensitivity: int = 0) -> Any:
    with _time_limit() as seconds:
        return _compiled(pattern, case_sensitivity).search(text, timeout=seconds)


def _all_matches(text: str, pattern: str, case_sensitivity: int) -> list[Any]:
    with _time_limit() as seconds:
        return list(_compiled(pattern, case_sensitivity).finditer(text, timeout=seconds))


@function
def regextest(text: str, pattern: str, case_sensitivity: int = 0) -> bool:
    """Whether a pattern matches anywhere in the text. Case sensitivity 1 ignores case."""
    return _first_match(text, pattern, case_sensitivity) is not None


@function(spills=lambda arguments: "never" if len(arguments) == 2 else "sometimes")
def regexextract(
    text: str, pattern: str, return_mode: int = 0, case_sensitivity: int = 0
) -> str | list[list[Value]]:
    """The first match of a pattern; with mode 1 every match; with mode 2 the groups of the first."""
    if return_mode not in (0, 1, 2):
        raise CellError.VALUE
    first = _first_match(text, pattern, case_sensitivity)
    if first is None:
        raise CellError.NA
    if return_mode == 0:
        return str(first[0])
    if return_mode == 1:
        return [[found[0] for found in _all_matches(text, pattern, case_sensitivity)]]
    if not first.groups():
        raise CellError.VALUE
    return [list(first.groups(CellError.NA))]


def _expansion(replacement: str, found: Any) -> Iterator[str]:
    r"""The replacement, in pieces. `\U` and `\L` force the case until `\E`, and `\u` and `\l` once."""
    lasting = once = "E"
    for place, part in enumerate(_split_at_cases(replacement)):
        if place % 2:
            lasting, once = (part, once) if part.isupper() else (lasting, part.upper())
            continue
        for piece in filter(None, map(_CASES[lasting], _filled_in(part, found))):
            yield _CASES[once](piece[0]) + piece[1:]
            once = "E"


@lru_cache(maxsize=256)
def _split_at_cases(replacement: str) -> list[str]:
    """Texts, with the letter of an escape for case between each two."""
    parts, end = [], 0
    for escape in re.finditer(r"(?s)\\(.)", replacement):
        if escape[1] in "ULEul":
            parts += [replacement[end : escape.start()], escape[1]]
            end = escape.end()
    return [*parts, replacement[end:]]


def _filled_in(replacement: str, found: Any) -> Iterator[str]:
    r"""In pieces, with `$1`, `\1`, `${name}` and `$$` filled in."""
    end = 0
    for reference in re.finditer(_REFERENCE, replacement):
        yield replacement[end : reference.start()]
        end = reference.end()
        bare, braced, dollar, escaped = reference.groups()
        if dollar or (escaped and not escaped.isdecimal()):
            yield dollar or _ESCAPES.get(escaped, escaped)
            continue
        group = "0" if bare == "&" else bare or braced or escaped or ""
        try:
            yield found[int(group) if group.isdecimal() else group] or ""
        except (IndexError, ValueError, OverflowError):
            raise CellError.VALUE from None
    yield replacement[end:]


@function
def regexreplace(
    text: str, pattern: str, replacement: str, occurrence: int = 0, case_sensitivity: int = 0
) -> str:
    """The text with every match replaced, or only the one counted (from the end, if negative)."""
    matches = _all_matches(text, pattern, case_sensitivity)
    if occurrence:
        matches = matches[:: 1 if occurrence > 0 else -1][abs(occurrence) - 1 : abs(occurrence)]

    def pieces() -> Iterator[str]:
        end = 0
        for found in matches:
            yield text[end : found.start()]
            yield from _expansion(replacement, found)
            end = found.end()
        yield text[end:]

    return joined(pieces(), CellError.VALUE)
