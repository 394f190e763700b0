"""Groups to ordered steps, as plain data. Nothing here calculates."""
