"""Conditions and logical operators."""
