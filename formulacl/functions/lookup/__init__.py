"""Finding values in ranges."""
