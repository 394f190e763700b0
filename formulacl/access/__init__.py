"""How callers name cells, and how their Python values become cells and back."""
