"""Arithmetic, rounding, trigonometry, combinatorics and random numbers."""
