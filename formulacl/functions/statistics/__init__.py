"""Descriptive statistics, order statistics, paired samples and tests."""
