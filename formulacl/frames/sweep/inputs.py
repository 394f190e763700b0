"""The columns that a sweep's inputs take, and the options that say how they vary."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from formulacl.access.notation import Notation, logical
from formulacl.access.references import choices
from formulacl.errors import InputError
from formulacl.frames.sweep.generated import Axis, read_numbers
from formulacl.frames.sweep.sampling import Law, read_law
from formulacl.model.compiled import Compiled
from formulacl.model.ports import Port
from formulacl.model.rules import Takes, takes
from formulacl.plugin.manager import Plugins
from formulacl.sheet.address import Rect


def single_cells(cells: Port) -> dict[str, Port]:
    """By the names of their columns: those of a range are `NAME_1`, `NAME_2` and so on, row by row."""
    if not cells.shape:
        return {cells.name: cells}
    named = {f"{cells.name}_{number}": cell for number, cell in enumerate(cells.rect.cells(), 1)}
    return {name: cells._replace(name=name, rect=Rect.cell(*cell), shape=()) for name, cell in named.items()}


def input_columns(model: Compiled) -> dict[str, Port]:
    columns: dict[str, Port] = {}
    for cells in model.inputs.values():
        own = single_cells(cells)
        if cells.shape and (shared := own.keys() & (model.inputs.keys() | model.outputs.keys())):
            raise InputError(f"{shared.pop()!r} also names a cell of the input {cells.name!r}")
        columns |= own
    return columns


class Variation:
    """Reads `--grid`, `--values`, `--draw` and `--correlate`. Each input may vary in one way."""

    def __init__(self, model: Compiled) -> None:
        self._model, self._known = model, model.inputs | input_columns(model)
        self._varied: set[tuple[int, Rect]] = set()
        self.axes: dict[str, Axis] = {}
        self.laws: dict[str, Law] = {}
        self.ranks: dict[tuple[str, str], float] = {}

    @contextlib.contextmanager
    def _option(self, flag: str, name: str, text: str) -> Iterator[Port]:
        if name not in self._known:
            raise InputError(f"{flag} {name}: no --input has that name{choices(name, self._model.inputs)}")
        places = {(cells.sheet, cells.rect) for cells in single_cells(self._known[name]).values()}
        if places & self._varied:
            raise InputError(f"{flag} {name}: another option varies it already")
        self._varied |= places
        try:
            yield self._known[name]
        except InputError as error:
            raise InputError(f"{flag} {name}={text}: {error}") from None

    def add_grid(self, name: str, text: str) -> None:
        with self._option("--grid", name, text) as cells:
            axis = self.axes[name] = Axis.spaced(text)
            for word, number in zip(text.split(":"), axis.at(np.array([0, axis.points - 1])), strict=False):
                check_percent(self._model, cells, word, number)

    def add_values(self, name: str, text: str) -> None:
        with self._option("--values", name, text) as cells:
            self.axes[name] = Axis.listed(self._typed(cells, [word.strip() for word in text.split(",")]))

    def add_draw(self, name: str, text: str, plugins: Plugins) -> None:
        with self._option("--draw", name, text) as cells:
            law = read_law(text, plugins)
            if "%" not in text and cells.shows_percent(self._model.book):
                check_percent(self._model, cells, text, law.at(np.array([0.5]))[0])
            self.laws |= dict.fromkeys(single_cells(cells), law)

    def add_correlation(self, pair: str, text: str) -> None:
        """Of two ranges, cell by cell."""
        given, names = f"--correlate {pair}={text}", pair.split(",")
        sides = [list(single_cells(self._known[name])) if name in self._known else [name] for name in names]
        if len(sides) != 2 or len(sides[0]) != len(sides[1]) or set(sides[0]) & set(sides[1]):
            raise InputError(f"{given}: expected A,B=RANK, of two inputs of one size")
        for name in (name for side in sides for name in side if name not in self.laws):
            raise InputError(f"{given}: no --draw names {name!r}{choices(name, self.laws)}")
        (rank,) = read_numbers([text], given.partition("=")[0] + "=RANK")
        if abs(rank) > 1:
            raise InputError(f"{given}: a correlation lies from -1 to 1")
        self.ranks |= dict.fromkeys(zip(*sides, strict=True), rank)

    def _typed(self, cells: Port, words: list[str]) -> list[Any]:
        book = self._model.book
        wanted = takes(book, book.sheets[cells.sheet], *cells.rect.first)
        if wanted in (Takes.TEXT, Takes.LOGICALS):
            return words if wanted is Takes.TEXT else list(map(logical, words))
        if any(word[:1] == "0" and word[1:2].isdigit() and word.isdigit() for word in words[1:]):
            raise InputError("commas separate the values: write numbers without them")
        try:
            numbers = list(map(Notation(book.settings.date1904, ".").number, words))
        except InputError:
            if wanted is Takes.ANYTHING:
                return words
            raise
        for word, number in zip(words, numbers, strict=True):
            check_percent(self._model, cells, word, number)
        return numbers


def check_percent(model: Compiled, cells: Port, text: str, number: float) -> None:
    """From 0 to 1 is a usual span for a share, so only a larger number is in doubt."""
    if abs(number) > 1 and "%" not in text and cells.shows_percent(model.book):
        raise InputError(f"{number:g} is ambiguous in a cell that shows percent: write the % sign")
