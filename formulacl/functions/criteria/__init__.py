"""Counts and aggregates of the cells that meet conditions."""
