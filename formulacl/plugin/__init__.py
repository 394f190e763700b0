"""Hook specifications and the registry of functions."""
