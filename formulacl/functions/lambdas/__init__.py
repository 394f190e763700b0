"""LET, LAMBDA and the functions that call a LAMBDA."""
