"""The picture of a sweep: each output's histogram, beside its inputs ranked by influence."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from formulacl.frames.extras import require
from formulacl.frames.sweep.points import Point
from formulacl.frames.sweep.summary import Influence, Statistics, as_date
from formulacl.xlsx.atomic import replacing

FORMATS = (".png", ".svg", ".pdf")

_MOST_OUTPUTS, _MOST_BARS = 8, 12
BLUE, ORANGE, _GREY, INK = "#3b75af", "#d9822b", "#9aa0a6", "#202124"
_DIRECTIONS = {"raises it": BLUE, "lowers it": ORANGE, "no one direction": _GREY}
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "text.parse_math": False,
}


@contextlib.contextmanager
def figure_at(path: str, title: str, height: float) -> Iterator[Any]:
    with require("matplotlib").rc_context(_STYLE):
        figure = require("matplotlib.figure").Figure((11, height), layout="constrained")
        figure.get_layout_engine().set(h_pad=0.12, w_pad=0.12)
        figure.suptitle(title, fontweight="bold")
        yield figure
        with replacing(path) as file:
            figure.savefig(file, format=os.path.splitext(path)[1][1:].lower(), dpi=120)


def draw(summary: Statistics, points: Sequence[Point], path: str) -> None:
    numeric = [name for name, moments in summary.moments.items() if moments.count]
    outputs = [*numeric, *summary.counts][:_MOST_OUTPUTS]
    rows, failed = max(len(outputs), 1), f", {summary.failed:,} with errors" if summary.failed else ""
    with figure_at(path, f"{summary.scenarios:,} scenarios{failed}", 0.4 + 3.4 * rows) as figure:
        panels = figure.subplots(rows, 2, squeeze=False, width_ratios=(3, 2))
        for name, (left, right) in zip(outputs, panels, strict=False):
            if name not in numeric:
                texts, counts = zip(*summary.counts[name].most_common(_MOST_BARS) or [("", 0)], strict=True)
                _bars(left, texts, np.array(counts) / summary.scenarios, BLUE)
                left.set(title=name, xlabel="Share of scenarios")
                right.axis("off")
                continue
            if points and name not in summary.dated:
                _by_point(left, points, name)
            else:
                _histogram(left, summary, name)
            _ranking(right, summary.influences(name))


def _by_point(axes: Any, points: Sequence[Point], name: str) -> None:
    """Against the first input of the grid, with a line for each combination of the others."""
    first, *others = points[0].inputs
    lines: dict[str, list[Point]] = {}
    for point in points:
        lines.setdefault(", ".join(f"{other}={point.inputs[other]}" for other in others), []).append(point)
    for label, line in list(lines.items())[:_MOST_OUTPUTS]:
        across = [point.inputs[first] for point in line]
        low, mean, high = (
            [each.outputs[name].get(key, np.nan) for each in line] for key in ("p5", "mean", "p95")
        )
        (drawn,) = axes.plot(across, mean, marker="o", markersize=3, label=label)
        axes.fill_between(across, low, high, color=drawn.get_color(), alpha=0.15, linewidth=0)
    axes.set(title=f"{name}: the mean, and the 5th to the 95th percentile", xlabel=first)
    axes.yaxis.set_major_formatter(lambda value, _: short(value))
    if others:
        axes.legend(frameon=False)


def _histogram(axes: Any, summary: Statistics, name: str) -> None:
    values, statistics = summary.values(name), summary.statistics(name)
    axes.set(title=name, ylabel="Share of scenarios")
    if not len(values):
        return
    low, high = np.percentile(values, (0.1, 99.9), method="nearest")
    shown = values[(values >= low) & (values <= high)]  # a few extremes would squeeze the rest into one bar
    count = int(np.clip(np.sqrt(len(shown)), 8, 60))
    if high - low < 150 and (shown == np.rint(shown)).all() and abs(high) < 1e15:
        edges = np.arange(low - 0.5, high + 1)
    else:
        margin = 0 if high - low > 1e-9 * abs(high) else max(abs(high) * 0.01, 1e-9)
        edges = np.linspace(low - margin, high + margin, count + 1)
    axes.stairs(np.histogram(shown, edges)[0] / len(values), edges, fill=True, color=BLUE, alpha=0.8)
    label = as_date if name in summary.dated else short
    for key, words, dashes in (
        ("p5", "5th percentile", ":"),
        ("mean", "mean", "-"),
        ("p95", "95th percentile", "--"),
    ):
        axes.axvline(
            statistics[key],
            color=INK,
            linestyle=dashes,
            linewidth=1,
            label=f"{words} {label(statistics[key])}",
        )
    axes.xaxis.set_major_formatter(lambda value, _: label(value))
    axes.locator_params("x", nbins=6)
    _in_percent(axes.yaxis)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=3, frameon=False)


def _ranking(axes: Any, influences: list[Influence]) -> None:
    if not influences:
        axes.axis("off")
        return
    influences = influences[:_MOST_BARS]
    directions = list(map(_direction, influences))
    names, shares, _ = zip(*influences, strict=True)
    _bars(axes, names, shares, [_DIRECTIONS[direction] for direction in directions])
    axes.set_title("Variance explained by each input")
    patch = require("matplotlib.patches").Patch
    keys = [patch(color=colour, label=words) for words, colour in _DIRECTIONS.items() if words in directions]
    axes.legend(handles=keys, loc="upper center", bbox_to_anchor=(0.5, -0.1), ncols=3, frameon=False)


def _direction(influence: Influence) -> str:
    correlation = influence.correlation or 0
    if correlation**2 < max(influence.share / 2, 1e-4):
        return "no one direction"
    return "raises it" if correlation > 0 else "lowers it"


def _bars(axes: Any, labels: Any, shares: Any, colours: Any) -> None:
    bars = axes.barh(
        range(len(labels)), shares, 0.6, color=colours, tick_label=[text[:30] for text in labels]
    )
    axes.bar_label(bars, [f"{share:.1%}" for share in shares], padding=3)
    axes.set(xlim=(0, max(*shares, 0.01) * 1.18), ylim=(max(len(labels), 4) - 0.5, -0.5))
    _in_percent(axes.xaxis)


def _in_percent(axis: Any) -> None:
    axis.get_major_locator().set_params(nbins=6, steps=(1, 2, 5, 10))
    axis.set_major_formatter(lambda share, _: f"{100 * share:.3g}%")


def short(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M")):
        if size <= abs(number) < 1e12:
            return f"{number / size:,.5g}{letter}"
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e6 else f"{number:,.5g}"
