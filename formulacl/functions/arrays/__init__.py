"""Functions that make, reorder and reshape arrays."""
