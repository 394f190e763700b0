"""Formula text to tokens. Joining the fields of every token gives the text back."""

from __future__ import annotations

import functools
import re
from typing import TypeAlias

from formulacl.sheet.address import COLUMNS, ROWS, column_index, column_name

# space, symbol, sheet, area, literal, word, brackets, rest. Fields that do not apply are empty.
Token: TypeAlias = tuple[str, str, str, str, str, str, str, str]
END: Token = ("",) * 8

_LETTER = r"[^\s\x00-\x2d/:;<=>@\[\]^`{|}~]"  # of a name: digits, `_ . \ ?` and all scripts too
_COLUMN = r"\$?(?ai:[A-Z]{1,2}|[A-W][A-Z]{2}|X[A-E][A-Z]|XF[A-D])"
_ROW = r"\$?0*+(?a:\d{1,6}|10[0-3]\d{4}|104[0-7]\d{3}|1048[0-4]\d\d|10485[0-6]\d|104857[0-6])"
_COLON = r"\.?:\.?"  # the dots trim blank edges
_AREA = rf"(?:{_COLUMN}{_ROW}(?:{_COLON}{_COLUMN}{_ROW})?|{_COLUMN}{_COLON}{_COLUMN}|{_ROW}{_COLON}{_ROW})"
QUOTED = r"'[^']*+(?:''[^']*+)*'"
STRING = r'"[^"]*+(?:""[^"]*+)*"'
_SHEET = rf"(?:{QUOTED}|{_LETTER}++)"
_BRACKETS = r"\[(?:[^\[\]']|'.|\[(?:[^\[\]']|'.)*\])*\]"

_TOKEN = re.compile(
    rf"""(\s*+)(?:
        ([-+*/^&=(),%{{}};@:]|<[>=]?|>=?|\#(?![A-Za-z]))
        | ((?:\[[^\[\]]*\])?(?:(?![A-Za-z]{{1,3}}[0-9]+:){_SHEET}:)?{_SHEET}?!\s*+ | \#REF!(?=[\w$\#]))?
          (?:
            ({_AREA}(?!{_LETTER}|[(!\[]|(?<=[Ll][Oo][Gg]10)\s+\())
            | ((?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[Ee][-+]?[0-9]+)? | {STRING} | \#[A-Za-z_]+(?:/[0Aa])?[!?]?)
            | (?={_LETTER}|{_BRACKETS})({_LETTER}*+)({_BRACKETS})?
          )
        | (.+|\Z)
    )""",
    re.VERBOSE | re.DOTALL,
)
_CORNER = re.compile(r"(\$?)([A-Za-z]*)(\$?)([0-9]*)")
_column_index = functools.lru_cache(maxsize=1024)(column_index)


def tokenize(text: str) -> list[Token]:
    """The last token is empty. `rest` holds everything from the first character that fits no token."""
    return _TOKEN.findall(text)


def read_string(text: str) -> str:
    return text[1:-1].replace('""', '"')


def read_area(area: str) -> tuple[int, int, int, int, bool, bool, bool, bool]:
    """The fields of `Corners`, with positions in place of offsets."""
    first, _, last = area.replace(".", "").partition(":")
    top, left, top_fixed, left_fixed = _read_corner(first, 0, 0)
    if not last:
        return top, left, top, left, top_fixed, left_fixed, top_fixed, left_fixed
    bottom, right, bottom_fixed, right_fixed = _read_corner(last, ROWS - 1, COLUMNS - 1)
    return top, left, bottom, right, top_fixed, left_fixed, bottom_fixed, right_fixed


def _read_corner(text: str, edge_row: int, edge_column: int) -> tuple[int, int, bool, bool]:
    before = text.rstrip("0123456789")
    letters = before.strip("$")
    column, column_fixed = (_column_index(letters), text[0] == "$") if letters else (edge_column, True)
    if digits := text[len(before) :].lstrip("0"):
        return int(digits) - 1, column, before[-1:] == "$", column_fixed
    return edge_row, column, True, column_fixed


def move_area(area: str, down: int, across: int) -> str:
    """The text of an area in a formula that was copied this far. It wraps around the sheet's edges."""

    def move(corner: re.Match[str]) -> str:
        dollar, letters, row_dollar, digits = corner.groups()
        if letters and not dollar:
            letters = column_name((column_index(letters) + across) % COLUMNS)
        if digits and not (row_dollar if letters else dollar):
            digits = str((int(digits.lstrip("0")) - 1 + down) % ROWS + 1)
        return f"{dollar}{letters}{row_dollar}{digits}"

    return _CORNER.sub(move, area)


@functools.lru_cache(maxsize=1024)
def read_sheets(prefix: str) -> tuple[str | None, str | None]:
    """The first and last sheet of a prefix such as `'Jan 1:Dec 31'!`. No sheet has a colon in its name."""
    prefix = prefix.rstrip()[:-1]
    if "'" in prefix:
        prefix = re.sub(QUOTED, lambda quoted: quoted[0][1:-1].replace("''", "'"), prefix)
    book, bracket, sheets = prefix.rpartition("]")
    first, _, last = sheets.partition(":")
    if not first:  # no span, and no sheet that exists either
        first, last = sheets, ""
    book += bracket
    return book + first or None, book + last if last else None
