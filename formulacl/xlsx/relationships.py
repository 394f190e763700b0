"""How parts refer to each other. A target outside the package is never followed."""

from __future__ import annotations

import posixpath
from typing import NamedTuple

from formulacl.xlsx.archive import Archive
from formulacl.xlsx.markup import parse_part

CONTENT_TYPES = "[Content_Types].xml"


class Relationship(NamedTuple):
    kind: str  # the last word of the type, which strict and transitional files share
    part: str


def relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def read_relationships(archive: Archive, part: str) -> dict[str, Relationship]:
    """By id. The part "" is the package itself."""
    listing = relationships_part(part)
    if listing not in archive:
        return {}
    found = {}
    for element in parse_part(archive, listing):
        if element.get("TargetMode") != "External":
            target = element.get("Target", "").replace("\\", "/")
            path = posixpath.normpath(posixpath.join("/", posixpath.dirname(part), target)).lstrip("/")
            found[element.get("Id", "")] = Relationship(element.get("Type", "").rpartition("/")[2], path)
    return found


def find_part(archive: Archive, relationships: dict[str, Relationship], kind: str) -> str | None:
    parts = (part for found, part in relationships.values() if found.lower() == kind.lower())
    return next((part for part in parts if part in archive), None)
