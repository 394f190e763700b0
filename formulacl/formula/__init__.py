"""Formula text to syntax trees in relative form, and back."""
