"""Sets formulacl beside its peers on one workbook."""

import math
import random
from typing import NamedTuple

from engines import ENGINES, address, numbers
from processes import LONG, measured

PEERS = [engine for engine in ENGINES if engine != "formulacl"]
_SAMPLED_CELLS = 200
_AGREEING = 0.98  # of the sample: a real model has the odd cell that depends on the clock or on rounding


def sample(path):
    """Some of the formula cells for which a file stores a number, with that number."""
    import formulacl

    book, stored, found = formulacl.load(path, device="host"), list(numbers(path)), {}
    for cell, number in random.Random(1).sample(stored, min(len(stored), 50 * _SAMPLED_CELLS)):
        if len(found) < _SAMPLED_CELLS and book.formula(address(*cell)):
            found[cell] = number
    return found


def agrees(values, expected):
    def same(one, other):
        if isinstance(one, int | float) and isinstance(other, int | float):
            return math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-8)
        return (one or None) == (other or None)

    matches = [same(one, other) for one, other in zip(values, expected, strict=True)]
    return sum(matches) >= _AGREEING * len(matches)


class Outcome(NamedTuple):
    seconds: float
    note: str = ""  # "stopped" after so many seconds, "differs", "fails" or "not reached"
    megabytes: float = 0.0

    @property
    def counts(self):
        return self.note in ("", "stopped")

    @property
    def merit(self):
        """Less is better."""
        return not self.counts, bool(self.note), self.seconds

    def shown(self, scale=1):
        if self.note in ("fails", "not reached"):
            return self.note
        size = self.seconds * scale
        figure = f"{size:.3g}" if size < 1000 else f"{size:,.0f}"
        return figure + {"": "", "stopped": "+", "differs": " (differs)"}[self.note]


class Standing(dict):
    """Each engine's outcome."""

    @property
    def rival(self):
        """The faster peer. One whose answers differ, or are unknown, stands in only if none agrees."""
        peers = [self[peer] for peer in PEERS]
        counted = [each for each in peers if not each.note] or [
            each for each in peers if each.note in ("stopped", "differs")
        ]
        return min(counted, key=lambda each: each.seconds, default=None)

    @property
    def lead(self):
        ours = self["formulacl"]
        return self.rival.seconds / ours.seconds if self.rival and not ours.note else None

    def shown_lead(self):
        notes = {"": "", "stopped": "+", "differs": " (its answers differ)"}
        return "" if self.lead is None else f"{self.lead:.3g}x{notes[self.rival.note]}"


class Contest(NamedTuple):
    book: object
    expected: dict  # from `sample`
    patience: float
    rounds: int

    def processes(self, ours):
        """The peers' whole processes, which only load and calculate, against the `Run` that `ours` gives."""

        def attempt(engine, setting, patience):
            if engine == "formulacl":
                process, note = ours(), ""
            else:
                process, found = self._measured(engine, setting, patience)
                note = self._outcome("first", process, found, self.expected.values()).note
            return process.seconds, {"first": Outcome(process.seconds, note, process.megabytes)}

        return self._held(attempt)["first"]

    def stages(self, **task):
        """A `Standing` for each stage of measure.py. The result of an edit must be that of formulacl."""
        expected = dict.fromkeys(["first", *["second"] * task.get("again", 0)], self.expected.values())

        def attempt(engine, setting, patience):
            process, found = self._measured(engine, setting, patience, **task)
            if task.get("edit") and "edit" not in expected:
                expected["edit"] = found["edit"][1]
            outcomes = {name: self._outcome(name, process, found, each) for name, each in expected.items()}
            if outcomes["first"].note == "differs":
                outcomes = {
                    name: each._replace(note=each.note or "differs") for name, each in outcomes.items()
                }
            return process.seconds, outcomes

        return self._held(attempt)

    def _measured(self, engine, setting, patience, **task):
        ours = engine == "formulacl"
        process, found = measured(
            600 if ours else patience,
            engine=engine,
            setting=setting,
            book=self.book,
            cells=list(self.expected),
            **task,
        )
        if ours and not process.finished:
            raise SystemExit(process.fault or f"{self.book} took ten minutes")
        return process, found

    def _outcome(self, stage, process, found, expected):
        if stage in found:
            seconds, values = found[stage]
            return Outcome(seconds, "" if agrees(values, expected) else "differs", process.megabytes)
        note = "fails" if process.fault else "stopped" if stage == "first" else "not reached"
        return Outcome(process.seconds, note, process.megabytes)

    def _held(self, attempt):
        """Every setting gets one round, and those that win a stage get the rest, in turns."""
        tries, taken = {}, {}
        for engine, settings in ENGINES.items():
            patience = self.patience
            for setting in range(len(settings)):
                taken[engine, setting], outcomes = attempt(engine, setting, patience)
                tries[engine, setting] = [outcomes]
                if outcomes["first"].note:
                    break  # its other settings are at most a little faster, and give the same answers
                patience = min(patience, 1.5 * taken[engine, setting])
        best = {
            (stage, engine): min(
                (key for key in tries if key[0] == engine), key=lambda key: tries[key][0][stage].merit
            )
            for stage in outcomes
            for engine in ENGINES
        }
        repeated = {key: None for (stage, _), key in best.items() if not tries[key][0][stage].note}
        for _ in range(self.rounds - 1):
            for key in repeated:
                if taken[key] < LONG:
                    tries[key].append(attempt(*key, self.patience)[1])
        standings = {stage: Standing() for stage in outcomes}
        for (stage, engine), key in best.items():
            ranked = sorted((each[stage] for each in tries[key]), key=lambda each: each.merit)
            standings[stage][engine] = ranked[(len(ranked) - 1) // 2]
        return standings
