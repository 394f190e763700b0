"""Hand-written OpenCL C, read as package data."""
