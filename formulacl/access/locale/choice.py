"""The locale that reproduces most of a file's stored results, and what even that one does not."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping

from formulacl.access.locale.suspects import Suspect
from formulacl.access.locale.trials import Match, Trial, Witness, samples
from formulacl.formula.nodes import Call, walk
from formulacl.functions.core.coercion import to_text
from formulacl.functions.core.declaration import Function
from formulacl.functions.core.formats.tags import Tag
from formulacl.functions.core.locales import EN_US
from formulacl.functions.core.locales.dialects import DIALECTS
from formulacl.sheet.book import Book, Settings
from formulacl.sheet.values import CellError

# Of those that do equally well, the first is taken.
CANDIDATES = (
    *("en-GB", "de-DE", "fr-FR", "es-ES", "pt-BR", "it-IT", "nl-NL", "es-MX", "en-AU", "en-IN", "en-CA"),
    *("ru-RU", "pl-PL", "ja-JP", "zh-CN", "zh-TW", "ko-KR", "tr-TR", "sv-SE", "da-DK", "nb-NO", "fi-FI"),
    *("cs-CZ", "hu-HU", "pt-PT", "de-CH", "de-AT", "fr-CA", "en-IE", "en-DE", "en-ZA"),
)
_OPTIONS = ("", "+yyyy", "+TRUE", "+mac", "+yyyy+TRUE")
_FIRST_TESTS = 8  # of the samples that fail so far: a candidate must do better on one to be tried on all


def reproducing_settings(book: Book, functions: Mapping[str, Function], cells: list[Suspect]) -> Settings:
    tried = samples(book, functions, cells)
    best = Trial(book, functions, EN_US.name)
    matches = [best.match(sample) for sample in tried]
    for name in _candidates(book) if _first_tests(tried, matches) else ():
        if not (tests := _first_tests(tried, matches)):
            break
        trial = Trial(book, functions, name)
        if any(trial.match(sample) > match for sample, match in tests):
            own = [trial.match(sample) for sample in tried]
            if sum(own) > sum(matches):
                best, matches = trial, own
    left = [sample for sample, match in zip(tried, matches, strict=True) if match is Match.NONE]
    is_current = not (book.settings.manual or book.settings.placeholders)
    foreign = frozenset(use for sample in left if is_current for use in _foreign_uses(best, sample))
    return best.settings._replace(unreproduced=foreign)


def _first_tests(tried: list[Witness], matches: list[Match]) -> list[tuple[Witness, Match]]:
    """The worst failures, of as many different formulas as there are."""
    failed = sorted(
        (pair for pair in zip(tried, matches, strict=True) if pair[1] < Match.EXACT), key=lambda pair: pair[1]
    )
    different = {pair[0].cell.group: pair for pair in failed}
    return [*different.values()][:_FIRST_TESTS] + failed[:1]


def _candidates(book: Book) -> Iterator[str]:
    """First those that the names of sheets and the tags of number formats hint at."""
    tags = {
        Tag.read(tag).region for code in book.number_formats for tag in re.findall(r"\[\$.*?-(.*?)\]", code)
    }

    def hints(name: str) -> tuple[bool, bool]:
        word = DIALECTS[name[:2]].sheet
        named = word != EN_US.dialect.sheet and any(sheet.name.startswith(word) for sheet in book.sheets)
        return named, name.lower() in tags

    ordered = sorted(CANDIDATES, key=hints, reverse=True)
    return (name + option for option in _OPTIONS for name in ordered if not (option and name[:2] == "en"))


def _foreign_uses(trial: Trial, sample: Witness) -> Iterator[tuple[str, str]]:
    """The conversions that Excel did in some other way. None, if the stored result may merely be stale."""
    ours, stored = trial.value(sample, sample.tree), sample.stored
    calls = [node for node in walk(sample.tree) if type(node) is Call and node.arguments]
    if isinstance(ours, CellError) and not isinstance(stored, CellError):
        for call in calls:
            if trial.functions[call.name].converts == "from text" and _fails_on_numeral(trial, sample, call):
                yield call.name, ""
    for call in calls:
        if trial.functions[call.name].converts == "to text" and isinstance(stored, str):
            code = trial.value(sample, call.arguments[-1]) if call.name == "TEXT" else ""
            if not isinstance(code, CellError) and _is_written_otherwise(trial, sample, call, ours, stored):
                yield call.name, to_text(code, trial.settings)


def _fails_on_numeral(trial: Trial, sample: Witness, call: Call) -> bool:
    text = trial.value(sample, call.arguments[0])
    is_numeral = isinstance(text, str) and any(map(str.isdigit, text))
    return is_numeral and isinstance(trial.value(sample, call), CellError)


def _is_written_otherwise(trial: Trial, sample: Witness, call: Call, ours: object, stored: str) -> bool:
    """Whether the call's share of the stored text has other words, or the same digits set out otherwise."""
    piece = trial.value(sample, call)
    if isinstance(piece, CellError):  # a code that we refuse, unless it is the value that has changed
        value = trial.value(sample, call.arguments[0])
        return isinstance(ours, CellError) and isinstance(value, float) and value >= 0
    if not isinstance(piece, str) or not isinstance(ours, str) or piece not in ours or piece in stored:
        return False
    before, _, after = ours.partition(piece)
    siblings = sum(type(node) is Call and node.name == call.name for node in walk(sample.tree)) > 1
    if not siblings and not (stored.startswith(before) and stored.endswith(after)):
        return False
    words = [re.findall(r"[^-\d\s\0.,()]+", trial.shape(text)) for text in (ours, stored)]
    digits = [re.findall(r"\d", text) for text in (ours, stored)]
    return set(words[0]) != set(words[1]) or digits[0] == digits[1] != []
