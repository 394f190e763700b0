"""Number formats, as cells and TEXT use them."""

from __future__ import annotations

import re

_LITERALS = re.compile(r'"[^"]*"?|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|e[-+]', re.IGNORECASE)


def is_date_format(code: str) -> bool:
    """Whether the format shows a number as a date or a time."""
    return any(letter in "ymdhs" for letter in _LITERALS.sub("", code).split(";")[0].lower())
