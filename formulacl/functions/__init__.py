"""Every worksheet function, declared once."""
