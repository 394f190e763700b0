"""Reads where a pivot table shows each of its totals. The totals themselves are cells of the sheet."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element

from formulacl.functions.core.numerals import parse_amount
from formulacl.functions.core.serials import from_datetime
from formulacl.sheet.address import Rect
from formulacl.sheet.annex import VALUES, Path, Pivot, PivotAxis, PivotField, PivotLine
from formulacl.xlsx.markup import flag, unescape

_COUNTED_GROUPS = ("days", "months", "quarters")
_HIDDEN = 1 << 20  # a field inside a collapsed one has a marker from here up in place of an item


def read_pivot(table: Element, cache: Element, date1904: bool) -> Pivot:
    """Raises ValueError if the parts are malformed, or do not fit each other."""
    location, sources = table.find("location"), cache.findall("cacheFields/cacheField")
    if location is None:
        raise ValueError("a pivot table has no location")
    rect = Rect.parse(location.get("ref", ""))
    fields: dict[str, PivotField] = {}
    for number, (field, source) in enumerate(zip(table.iterfind("pivotFields/*"), sources, strict=False)):
        found = PivotField(number, _items(field, source, date1904))
        name = _folded(source, "name")
        # A data model calls a field [Table].[Column].[Level], and formulas leave the level out.
        fields |= dict.fromkeys((name, re.sub(r"(?<=\])\.\[[^\]]*\]$", "", name)), found)
        fields[_folded(field, "name") or name] = found
    value_fields: dict[str, int] = {}
    for number, field in enumerate(table.iterfind("dataFields/*")):
        value_fields[_folded(field, "name").strip()] = number
        value_fields.setdefault(_folded(_at(sources, field.get("fld", "0")), "name").strip(), number)
    filters = {
        int(field.get("fld", "0")): _chosen(field, table.findall("pivotFields/*"))
        for field in table.iterfind("pageFields/*")
    }
    rows = _axis(table, "row", rect.top + int(location.get("firstDataRow", "1")), rect.bottom)
    columns = _axis(table, "col", rect.left + int(location.get("firstDataCol", "1")), rect.right)
    if filter_rows := int(location.get("rowPageCount", "0")):
        rect = rect._replace(top=max(rect.top - filter_rows - 1, 0), right=max(rect.right, rect.left + 2))
    return Pivot(rect, value_fields, fields, filters, rows, columns)


def _folded(element: Element, attribute: str) -> str:
    return unescape(element.get(attribute, "")).casefold()


def _at(elements: Sequence[Element], index: str) -> Element:
    if not 0 <= int(index) < len(elements):
        raise ValueError("a pivot table refers to a field or an item that it lacks")
    return elements[int(index)]


def _items(field: Element, source: Element, date1904: bool) -> dict[str | float, int]:
    members = source.findall("fieldGroup/groupItems/*") or source.findall("sharedItems/*")
    grouping = source.find("fieldGroup/rangePr")
    items: dict[str | float, int] = {}
    for number, item in enumerate(field.iterfind("items/*")):
        if index := item.get("x"):
            own, *others = _names(_at(members, index), date1904)
            items[own] = number
            for name in others:
                items.setdefault(name, number)
            if grouping is not None and 0 < int(index) < len(members) - 1:
                items |= dict.fromkeys(_group_numbers(grouping, int(index)), number)
            if "n" in item.attrib:
                items[_folded(item, "n")] = number
    return items


def _names(member: Element, date1904: bool) -> Iterator[str | float]:
    text = _folded(member, "v")
    if member.tag == "n":
        yield float(text)
    elif member.tag == "d":
        yield from_datetime(datetime.datetime.fromisoformat(text.upper()), date1904)
    elif member.tag == "b":
        yield "true" if flag(member, "v") else "false"
    elif member.tag == "m":
        yield from ("", "(blank)")
    else:
        yield text
        if (number := parse_amount(text)) is not None:
            yield number


def _group_numbers(grouping: Element, index: int) -> list[float]:
    """Formulas name a month by its number, and a band of numbers by its start. Group 0 lies before them."""
    kind = grouping.get("groupBy", "range")
    if kind == "range":
        return [
            float(grouping.get("startNum", "0")) + (index - 1) * float(grouping.get("groupInterval", "1"))
        ]
    if "groupInterval" in grouping.attrib or kind == "years":
        return []
    return [float(index if kind in _COUNTED_GROUPS else index - 1)]


def _chosen(page: Element, fields: Sequence[Element]) -> int | None:
    if "item" in page.attrib:
        return int(page.attrib["item"])
    items = enumerate(_at(fields, page.get("fld", "0")).iterfind("items/*"))
    shown = [number for number, item in items if "x" in item.attrib and not flag(item, "h")]
    return shown[0] if len(shown) == 1 else None


def _axis(table: Element, axis: str, first: int, end: int) -> PivotAxis:
    fields = [int(field.get("x", "0")) for field in table.iterfind(f"{axis}Fields/*")]
    lines: dict[frozenset[tuple[int, int]], PivotLine] = {}
    items: list[int] = []
    path: Path = ()
    listed = table.findall(f"{axis}Items/*") if fields else [Element("i")]
    for place, line in zip(range(first, end), listed, strict=False):
        kind, repeated = line.get("t", "data"), int(line.get("r", "0"))
        if repeated >= len(path) > 0 and kind == "data" and (above := lines.get(frozenset(path))):
            lines[frozenset(path)] = above._replace(is_heading=True)
        items[repeated:] = [int(item.get("v", "0")) for item in line]
        path = tuple(
            pair for pair in zip(fields, items, strict=False) if kind != "grand" and pair[1] < _HIDDEN
        )
        if VALUES in fields and VALUES not in dict(path) and kind not in ("data", "blank"):
            path += ((VALUES, int(line.get("i", "0"))),)
        if kind != "blank":
            lines[frozenset(path)] = PivotLine(place, path, False)
    return PivotAxis(frozenset(fields), lines)
