"""Least squares, forecasts and matrices."""
