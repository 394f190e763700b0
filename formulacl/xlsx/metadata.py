"""What a cell's `cm` and `vm` mean: that its array formula spills, and which error its #VALUE! stands for."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from formulacl.records import NamedTuple
from formulacl.sheet.values import ERROR_TEXTS
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.markup import flag, parse_part, reading
from formulacl.xlsx.relationships import Relationship, find_part

DYNAMIC_ARRAY = "XLDAPR"
_RICH_VALUE = "XLRICHVALUE"


class Metadata(NamedTuple):
    part: str | None
    spills: tuple[int, ...]  # the values of `cm` that mark a dynamic array
    errors: dict[int, int]  # error codes by `vm`


def read_metadata(archive: Archive, relationships: dict[str, Relationship]) -> Metadata:
    part = find_part(archive, relationships, "sheetMetadata")
    if part is None:
        return Metadata(None, (), {})
    root = parse_part(archive, part)
    spills = tuple(
        number
        for number, properties in _records(root, "cellMetadata", DYNAMIC_ARRAY, "dynamicArrayProperties")
        if flag(properties, "fDynamic")
    )
    with reading(archive, part):
        codes = _rich_errors(archive, relationships)
    errors = {
        number: codes[index]
        for number, value in _records(root, "valueMetadata", _RICH_VALUE, "rvb")
        if (index := value.get("i", "")) in codes
    }
    return Metadata(part, spills, errors)


def _records(root: Element, section: str, kind: str, detail: str) -> Iterator[tuple[int, Element]]:
    """The blocks of a section that are of one kind: their numbers from 1, and the details they point to."""
    kinds = {str(number): item.get("name") for number, item in enumerate(root.iterfind("metadataTypes/*"), 1)}
    blocks = root.iterfind(f"futureMetadata[@name='{kind}']/bk")
    details = {str(index): block.find(f".//{detail}") for index, block in enumerate(blocks)}
    for number, block in enumerate(root.iterfind(f"{section}/bk"), 1):
        for record in block.iterfind("rc"):
            found = details.get(record.get("v", ""))
            if kinds.get(record.get("t", "")) == kind and found is not None:
                yield number, found


def _rich_errors(archive: Archive, relationships: dict[str, Relationship]) -> dict[str, int]:
    """The error code of each rich value that is an error, by its index."""
    values = find_part(archive, relationships, "rdRichValue")
    structures = find_part(archive, relationships, "rdRichValueStructure")
    if not values or not structures:
        return {}
    keys = {
        str(index): [key.get("n") for key in structure]
        for index, structure in enumerate(parse_part(archive, structures).iterfind("s"))
        if structure.get("t") == "_error"
    }
    codes = {}
    for index, value in enumerate(parse_part(archive, values).iterfind("rv")):
        fields = dict(zip(keys.get(value.get("s", ""), ()), value.iterfind("v"), strict=False))
        # errorType counts from 0, and ERROR.TYPE from 1.
        if "errorType" in fields and (code := int(fields["errorType"].text or "") + 1) in ERROR_TEXTS:
            codes[str(index)] = code
    return codes
