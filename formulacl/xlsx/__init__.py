"""Package parts to sheets and back: the only code that knows XML."""
