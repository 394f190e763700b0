"""The picture of a sweep: each output's histogram, beside its inputs ranked by influence."""

from __future__ import annotations

import os
from typing import Any

import numpy as np

from formulacl.frames.extras import require
from formulacl.frames.sweep.summary import Influence, Summary
from formulacl.xlsx.atomic import replacing

FORMATS = (".png", ".svg", ".pdf")

_MOST_OUTPUTS, _MOST_BARS = 8, 12
_BLUE, _ORANGE, _GREY, _INK = "#3b75af", "#d9822b", "#9aa0a6", "#202124"
_DIRECTIONS = {"raises it": _BLUE, "lowers it": _ORANGE, "no one direction": _GREY}
_STYLE = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "text.parse_math": False,
}


def draw(summary: Summary, path: str) -> None:
    numeric = [name for name, moments in summary.moments.items() if moments.count]
    outputs = [*numeric, *summary.counts][:_MOST_OUTPUTS]
    with require("matplotlib").rc_context(_STYLE):
        rows = max(len(outputs), 1)
        figure = require("matplotlib.figure").Figure((11, 0.4 + 3.4 * rows), layout="constrained")
        figure.get_layout_engine().set(h_pad=0.12, w_pad=0.12)
        failed = f", {summary.failed:,} with errors" if summary.failed else ""
        figure.suptitle(f"{summary.scenarios:,} scenarios{failed}", fontweight="bold")
        panels = figure.subplots(rows, 2, squeeze=False, width_ratios=(3, 2))
        for name, (left, right) in zip(outputs, panels, strict=False):
            if name in numeric:
                _histogram(left, summary, name)
                _ranking(right, summary.influences(name))
            else:
                texts, counts = zip(*summary.counts[name].most_common(_MOST_BARS) or [("", 0)], strict=True)
                _bars(left, texts, np.array(counts) / summary.scenarios, _BLUE)
                left.set(title=name, xlabel="Share of scenarios")
                right.axis("off")
        with replacing(path) as file:
            figure.savefig(file, format=os.path.splitext(path)[1][1:].lower(), dpi=120)


def _histogram(axes: Any, summary: Summary, name: str) -> None:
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
    axes.stairs(np.histogram(shown, edges)[0] / len(values), edges, fill=True, color=_BLUE, alpha=0.8)
    label = as_date if name in summary.dated else _short
    for key, words, dashes in (
        ("p5", "5th percentile", ":"),
        ("mean", "mean", "-"),
        ("p95", "95th percentile", "--"),
    ):
        axes.axvline(
            statistics[key],
            color=_INK,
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


def _short(number: float) -> str:
    for size, letter in ((1e9, "B"), (1e6, "M")):
        if size <= abs(number) < 1e12:
            return f"{number / size:,.5g}{letter}"
    return f"{number:,.0f}" if 1e5 <= abs(number) < 1e6 else f"{number:,.5g}"


def as_date(milliseconds: float) -> str:
    return str(np.datetime64(round(milliseconds), "ms").astype("datetime64[D]"))
