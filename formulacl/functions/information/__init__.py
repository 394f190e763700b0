"""What a value or a cell is."""
