"""Functions that make references, or ask where they are."""
