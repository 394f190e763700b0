"""Complex numbers, units, number bases, bits and special functions."""
