"""Runs a plan: staleness, cycles, spills, and which executor gets each step."""
