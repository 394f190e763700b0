"""Runs a plan: staleness, cycles, spills, and which executor gets each step."""

from formulacl.engine.placement import warm_up

__all__ = ["warm_up"]
