"""Runs a plan: tracks what is stale and gives each step to the host or a device."""
