"""Approximate text matching, on the host.

Every installed plugin is imported for every workbook, so RapidFuzz is imported only when it is needed.
"""

import numpy as np

import formulacl
from formulacl import CellError, Range


@formulacl.function(name="FUZZY.DISTANCE")
def distance(first: str, second: str) -> float:
    """The fewest letters to insert, delete or change to turn one text into the other."""
    from rapidfuzz.distance import Levenshtein

    return Levenshtein.distance(first, second)


@formulacl.function(name="FUZZY.SIMILARITY", vectorized=True)
def similarity(first: str, second: str) -> np.ndarray:
    """The Jaro-Winkler similarity of two texts, from 0 to 1, whatever their case."""
    from rapidfuzz import process
    from rapidfuzz.distance import JaroWinkler

    return process.cpdist(first, second, scorer=JaroWinkler.similarity, processor=str.casefold, dtype=float)


@formulacl.function(name="FUZZY.MATCH")
def match(text: str, candidates: Range, least_similarity: float = 0.8) -> float:
    """The position, from 1, of the most similar text in a range. #N/A if none is similar enough."""
    from rapidfuzz import process
    from rapidfuzz.distance import JaroWinkler

    if not 0 <= least_similarity <= 1:
        raise CellError.NUM
    texts = {position: cell for position, cell in enumerate(candidates, 1) if isinstance(cell, str)}
    best = process.extractOne(
        text, texts, scorer=JaroWinkler.similarity, processor=str.casefold, score_cutoff=least_similarity
    )
    if best is None:
        raise CellError.NA
    return best[2]


@formulacl.hookimpl
def formulacl_functions():
    return [distance, similarity, match]
