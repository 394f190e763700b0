"""The next version of a package: the parts that are edited, added or removed."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

from formulacl.xlsx.archive import part_key
from formulacl.xlsx.editing import Editor, quote
from formulacl.xlsx.markup import parse, part_bytes, reading
from formulacl.xlsx.package import Package
from formulacl.xlsx.packing import Packed, as_it_is, pack
from formulacl.xlsx.relationships import CONTENT_TYPES, relationships_part


class Revision:
    def __init__(self, package: Package) -> None:
        self.package = package
        self._editors: dict[str, Editor] = {}
        self._replaced: dict[str, Packed | None] = {}  # None removes the part

    def edit(self, part: str) -> Editor:
        if part_key(part) not in self._editors:
            with reading(self.package.archive, part):
                data = part_bytes(self.package.archive, part)
                parse(data)
            self._editors[part_key(part)] = Editor(data)
        return self._editors[part_key(part)]

    def replace(self, packed: Packed) -> None:
        self._replaced[part_key(packed.name)] = packed

    def add_to_workbook(self, part: str, data: bytes, kind: str, content_type: str) -> None:
        """A new part that the workbook refers to. It lies in the workbook's folder."""
        self.replace(pack(part, [data]))
        self._unlist(part, kind)
        types = self.edit(CONTENT_TYPES)
        types.append(types.root, f'<Override PartName={quote("/" + part)} ContentType="{content_type}"/>')
        listing = self.edit(relationships_part(self.package.workbook_part))
        used = {node.attributes.get("Id") for node in listing.root.children}
        identifier = next(name for number in count(1) if (name := f"rId{number}") not in used)
        # Strict files have their own family of types.
        known = (node.attributes.get("Type", "") for node in listing.root.children)
        family = next(found for found in known if found.endswith("/worksheet")).removesuffix("worksheet")
        target = quote(part.rpartition("/")[2])
        listing.append(
            listing.root, f'<Relationship Id="{identifier}" Type={quote(family + kind)} Target={target}/>'
        )

    def remove_from_workbook(self, part: str, kind: str) -> None:
        self._replaced[part_key(part)] = None
        self._unlist(part, kind)

    def _unlist(self, part: str, kind: str) -> None:
        types = self.edit(CONTENT_TYPES)
        for node in types.root.children:
            if part_key(node.attributes.get("PartName", "")) == part_key(part):
                types.remove(node)
        listing = self.edit(relationships_part(self.package.workbook_part))
        for node in listing.root.children:
            if node.attributes.get("Type", "").endswith(f"/{kind}"):
                listing.remove(node)

    def parts(self) -> Iterator[Packed]:
        """In the source's order, and then the new ones."""
        archive = self.package.archive
        for key in {**archive.entries, **self._replaced}:
            if key in self._editors:
                yield pack(archive.entries[key].filename, [self._editors[key].result()])
            elif key not in self._replaced:
                yield as_it_is(archive, archive.entries[key])
            elif packed := self._replaced[key]:
                yield packed
