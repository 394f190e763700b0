"""How Excel compares text."""

from __future__ import annotations


def fold(text: str) -> str:
    """Two texts are equal to Excel when their folds are."""
    return text.lower()


def sort_key(text: str) -> str:
    """Orders text as `<` and sorting do. Keys are equal exactly when the folds are."""
    return fold(text)
