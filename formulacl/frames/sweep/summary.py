"""What is learnt from the scenarios as they pass, in bounded memory."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from formulacl.frames.extras import require
from formulacl.sheet.values import Floats

PERCENTILES = (5, 25, 50, 75, 95)

_SAMPLED_VALUES = 1 << 23
_SAMPLED_ROWS = 1 << 21
_RANKED_ROWS = 1 << 17
_COUNTED_TEXTS = 1_000
_MOST_BINS = 50
_ROWS_IN_A_BIN = 20
_ORDERED = ("double", "float", "int", "uint", "decimal", "bool", "date", "timestamp", "duration")


class Influence(NamedTuple):
    input: str
    share: float  # of the output's variance that this input explains alone
    correlation: float | None  # None for text


class _Moments:
    """Exact over all the batches, which are merged by Chan's formula."""

    def __init__(self) -> None:
        self.count, self.mean, self.squares = 0, 0.0, 0.0
        self.least, self.greatest = math.inf, -math.inf

    def add(self, numbers: Floats) -> None:
        if not len(numbers):
            return
        with np.errstate(over="ignore", invalid="ignore"):
            mean, squares = float((numbers / len(numbers)).sum()), float(numbers.var()) * len(numbers)
        gap, share = mean - self.mean, len(numbers) / (self.count + len(numbers))
        self.squares += squares + self.count * share * gap * gap
        self.count, self.mean = self.count + len(numbers), self.mean + gap * share
        self.least, self.greatest = (
            min(self.least, float(numbers.min())),
            max(self.greatest, float(numbers.max())),
        )


class Statistics:
    """Percentiles and influences come from a random sample of the rows, once there are too many to keep."""

    def __init__(self, are_draws: bool) -> None:
        """Only the mean of independent draws has a standard error."""
        self._are_draws, self.scenarios, self.failed = are_draws, 0, 0
        self.has_unknown = False  # whether an output of any scenario could not be computed
        self.first_failure: str | None = None
        self.missing = Counter[str]()
        self.moments: dict[str, _Moments] = {}
        self.counts: dict[str, Counter[str]] = {}  # of the values of outputs that are not numbers
        self.dated: set[str] = set()
        self._inputs: list[str] = []
        self._kept: list[Any] = []
        self._rate = 1.0
        self._random = np.random.default_rng(0)

    def add(self, inputs: Mapping[str, Any], outputs: Mapping[str, Any], errors: Any) -> None:
        """Each is of Arrow columns."""
        pa = require("pyarrow")
        if errors.null_count < len(errors) and not self.failed:
            row = errors.is_valid().index(True).as_py()
            self.first_failure = f"scenario {self.scenarios + row + 1:,} ({errors[row]})"
        self.scenarios += len(errors)
        self.failed += len(errors) - errors.null_count
        sampled, self._inputs = dict(inputs), list(inputs)
        for name, column in outputs.items():
            self.missing[name] += column.null_count
            if column.type == "string":
                self._count(name, column.drop_null())
                continue
            if pa.types.is_timestamp(column.type):
                self.dated.add(name)
            sampled[name] = column
            self.moments.setdefault(name, _Moments()).add(_floats(column.drop_null()))
        if sampled:
            self._kept.append(self._thinned(pa.table(sampled), self._rate))
            while sum(map(len, self._kept)) > min(_SAMPLED_ROWS, _SAMPLED_VALUES // len(sampled)):
                self._kept, self._rate = [self._thinned(self._sample, 0.5).combine_chunks()], self._rate / 2

    def _count(self, name: str, texts: Any) -> None:
        counts, found = self.counts.setdefault(name, Counter()), texts.value_counts()
        for text, count in zip(found.field(0).to_pylist(), found.field(1).to_pylist(), strict=True):
            if text in counts or len(counts) < _COUNTED_TEXTS:
                counts[text] += count

    def _thinned(self, table: Any, rate: float) -> Any:
        return table if rate >= 1 else table.filter(self._random.random(len(table)) < rate)

    @property
    def _sample(self) -> Any:
        return require("pyarrow").concat_tables(self._kept)

    @property
    def sampled(self) -> int:
        return self.scenarios if self._rate == 1 else sum(map(len, self._kept))

    def values(self, output: str) -> Floats:
        """Dates count milliseconds from 1970, and logicals are 0 and 1."""
        return _floats(self._sample[output].drop_null())

    def statistics(self, output: str) -> dict[str, float]:
        """Empty if the output never had a value."""
        moments, values = self.moments[output], self.values(output)
        if not moments.count:
            return {}
        found = {"mean": moments.mean, "sd": math.sqrt(moments.squares / max(moments.count - 1, 1))}
        if self._are_draws and moments.count > 1:
            found["se"] = found["sd"] / math.sqrt(moments.count)
        middle = np.percentile(values, PERCENTILES).tolist() if len(values) else []
        found |= {
            "min": moments.least,
            **{f"p{rank}": at for rank, at in zip(PERCENTILES, middle, strict=False)},
        }
        return found | {"max": moments.greatest}

    def described(self, output: str) -> dict[str, Any]:
        """Its statistics, with dates as text, or else the counts of its values."""
        errors = {"errors": self.missing[output]}
        if output in self.counts:
            return {"values": dict(self.counts[output].most_common()), **errors}
        found = self.statistics(output).items()
        if output in self.dated:
            return {**{key: as_date(value) for key, value in found if key not in ("sd", "se")}, **errors}
        return {**{key: value for key, value in found if math.isfinite(value)}, **errors}

    def influences(self, output: str) -> list[Influence]:
        """The greatest first. Unlike a correlation, a share also sees an effect that rises and falls."""
        rows = self._sample.select([*self._inputs, output])
        rows = rows.filter(rows[output].is_valid())
        step = np.random.default_rng(0).permutation(len(rows))[:_RANKED_ROWS]
        rows = rows.take(step)
        result = _floats(rows[output])
        if len(rows) < 3 or result.min() == result.max():
            return []
        result = result / np.abs(result).max()
        found = (
            _influence(name, rows[name].combine_chunks(), result - result.mean()) for name in self._inputs
        )
        return sorted(found, key=lambda influence: -influence.share)


def as_date(milliseconds: float) -> str:
    return str(np.datetime64(round(milliseconds), "ms").astype("datetime64[D]"))


def _floats(column: Any) -> Floats:
    numbers: Floats = column.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)
    return numbers


def _influence(name: str, column: Any, deviations: Floats) -> Influence:
    """The variance between bins of the input, less what chance alone would put there."""
    rows, correlation = len(deviations), None
    bins = column.dictionary_encode(null_encoding="encode").indices.to_numpy()
    if str(column.type).startswith(_ORDERED) and not column.null_count and bins.any():
        numbers = _floats(column)
        correlation = float(np.corrcoef(numbers / np.abs(numbers).max(), deviations)[0, 1])
        most = min(_MOST_BINS, max(rows // _ROWS_IN_A_BIN, 2))
        if bins.max() >= min(_MOST_BINS, rows // 2):
            bins = np.quantile(numbers, np.arange(1, most) / most).searchsorted(numbers)
    sizes = np.bincount(bins)
    between = (np.bincount(bins, deviations)[sizes > 0] ** 2 / sizes[sizes > 0]).sum()
    unexplained = (
        (1 - between / (deviations @ deviations)) * (rows - 1) / max(rows - np.count_nonzero(sizes), 1)
    )
    linear = 1 - (1 - (correlation or 0) ** 2) * (rows - 1) / (rows - 2)
    return Influence(name, float(np.clip(max(1 - unexplained, linear), 0, 1)), correlation)
