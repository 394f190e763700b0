"""Least squares and matrices."""
