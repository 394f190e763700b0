"""How far an output moves when each input alone is lowered and raised by a share of itself."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from formulacl.decisions.problem import Problem
from formulacl.decisions.surface import Surface
from formulacl.errors import InputError
from formulacl.frames.sweep.plot import BLUE, INK, ORANGE, figure_at, short
from formulacl.model.compiled import Compiled

_MOST_MOVED = 1_000  # inputs; their derivatives choose them
_BATCH = 128


class Effect(NamedTuple):
    cell: tuple[int, ...]  # a sheet, a row and a column
    value: float
    low: float  # the output with the input lowered; NaN if it is then no number
    high: float
    derivative: float

    @property
    def swing(self) -> float:
        return abs(self.high - self.low)


def effects(
    model: Compiled,
    output: str,
    change: float,
    seed: int,
    trials: int,
    advance: Callable[[int, int], None] | None,
) -> tuple[float, list[Effect], int]:
    """The output as it stands, the effects with the greatest first, and the number of inputs."""
    cells = [(each.sheet, *cell) for each in model.inputs.values() for cell in each.rect.cells()]
    problem = Problem(output, False, dict.fromkeys(model.inputs, (None, None)))
    with model.workspace() as space:
        surface = Surface(model, space, problem, {}, seed, trials)
        start = surface.start
        base = float(surface.values(start[None])[0, 0])
        if np.isnan(base):
            raise InputError(f"{output} is not a number")
        slopes = surface.jacobian(start)[0]
        chosen = np.argsort(-np.abs(slopes * start), kind="stable")[:_MOST_MOVED]
        found = []
        for first in range(0, len(chosen), _BATCH):
            places = chosen[first : first + _BATCH]
            points = np.tile(start, (2, len(places), 1))
            points[:, np.arange(len(places)), places] += np.outer([-change, change], np.abs(start[places]))
            lows, highs = surface.values(points.reshape(-1, len(start)))[:, 0].reshape(2, -1).tolist()
            found += [
                Effect(cells[place], float(start[place]), low, high, float(slopes[place]))
                for place, low, high in zip(places, lows, highs, strict=True)
            ]
            if advance:
                advance(len(found), len(chosen))
    return (
        base,
        sorted(found, key=lambda each: -np.ptp(np.nan_to_num([each.low, each.high], nan=base))),
        len(cells),
    )


def draw_tornado(path: str, title: str, base: float, named: dict[str, Effect], change: float) -> None:
    with figure_at(path, title, 1.6 + 0.34 * max(len(named), 3)) as figure:
        axes, rows = figure.subplots(), range(len(named))
        for side, colour, words in (("low", ORANGE, "lowered"), ("high", BLUE, "raised")):
            moves = [getattr(each, side) - base for each in named.values()]
            axes.barh(
                rows,
                moves,
                0.66,
                left=base,
                color=colour,
                alpha=0.85,
                label=f"input {words} by {100 * change:g}%",
            )
        axes.axvline(base, color=INK, linewidth=1)
        axes.set_yticks(rows, list(named))
        axes.invert_yaxis()
        axes.use_sticky_edges = False
        axes.xaxis.set_major_formatter(lambda value, _: short(value))
        figure.legend(loc="outside lower center", ncols=2, frameon=False)
