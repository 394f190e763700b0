"""How parts refer to each other. A target outside the package is never followed."""

from __future__ import annotations

import posixpath

from formulacl.records import NamedTuple
from formulacl.xlsx.archive import Archive
from formulacl.xlsx.markup import parse_part, skim_part

CONTENT_TYPES = "[Content_Types].xml"


class Relationship(NamedTuple):
    kind: str  # the last word of the type, which strict and transitional files share
    part: str


def relationships_part(part: str) -> str:
    folder, name = posixpath.split(part)
    return posixpath.join(folder, "_rels", f"{name}.rels")


def target_part(owner: str, target: str) -> str:
    path = posixpath.join("/", posixpath.dirname(owner), target.replace("\\", "/"))
    return posixpath.normpath(path).lstrip("/")


def read_relationships(archive: Archive, part: str) -> dict[str, Relationship]:
    """By id. The part "" is the package itself."""
    listing = relationships_part(part)
    if listing not in archive:
        return {}
    found = {}
    for element in skim_part(archive, listing, "Relationship Id Type Target TargetMode"):
        if element.get("TargetMode") != "External":
            path = target_part(part, element.get("Target", ""))
            found[element.get("Id", "")] = Relationship(element.get("Type", "").rpartition("/")[2], path)
    return found


def find_part(archive: Archive, relationships: dict[str, Relationship], kind: str) -> str | None:
    parts = (part for found, part in relationships.values() if found.lower() == kind.lower())
    return next((part for part in parts if part in archive), None)


def related_parts(archive: Archive, owner: str, *kinds: str) -> list[str]:
    found = read_relationships(archive, owner).values()
    return list({part: None for kind, part in found if kind in kinds and part in archive})


def parts_of_type(archive: Archive, *endings: str) -> list[str]:
    """Those whose content type ends so."""
    listed = parse_part(archive, CONTENT_TYPES) if CONTENT_TYPES in archive else ()
    parts = (each.get("PartName", "") for each in listed if each.get("ContentType", "").endswith(endings))
    return [part.lstrip("/") for part in parts if part in archive]
