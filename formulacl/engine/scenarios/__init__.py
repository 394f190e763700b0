"""Calculates the cells between some inputs and some outputs for many scenarios, one to a lane.

extract -> slicing -> schedule -> stages (programs, and parts for the host) -> runner
"""
